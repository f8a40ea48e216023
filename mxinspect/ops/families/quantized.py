"""Operators on 8-bit values. Each quantized tensor travels with two float32 scalars, its range."""

from mxinspect.model import Node
from mxinspect.ops import conflicts
from mxinspect.ops.catalogue import define, ports
from mxinspect.ops.families.shared import BATCH_NORM, CONVOLUTION, DENSE, EMBEDDING, POOLING
from mxinspect.ops.shapes import (
    quantized,
)
from mxinspect.ops.signature import Signature

EIGHT_BITS = ("int8", "uint8")
RANGE = "min_range:float32 max_range:float32"
OPERAND_RANGES = "lhs_min:float32 lhs_max:float32 rhs_min:float32 rhs_max:float32"
DATA_RANGE = "min_data:float32 max_data:float32"
WEIGHT_RANGES = "min_weight:float32 max_weight:float32 min_bias:float32[!no_bias] max_bias:float32[!no_bias]"


def with_range(dtype: str) -> str:
    return f"output:{dtype} min_output:float32 max_output:float32"


def is_calibrated(node: Node) -> bool:
    return node.number("min_calib_range") is not None and node.number("max_calib_range") is not None


def _chosen_dtype(node: Node, default: str) -> str:
    if node.attrs.get("out_type") == "auto":
        return "uint8" if is_calibrated(node) and node.number("min_calib_range") >= 0 else "int8"
    return node.dtype("out_type") or default


define(
    "_contrib_dequantize",
    "data min_range:float32 max_range:float32 -> output:float32",
    "out_type:float32=float32",
    shape=quantized.dequantize,
    accepts=EIGHT_BITS,
    traits="rescales",
)
define(
    "_contrib_quantize_asym",
    "data:float32 -> output:uint8 min_output:float32 max_output:float32",
    "min_calib_range:float?=None max_calib_range:float?=None",
    shape=quantized.unchanged,
    traits="quantized rescales",
)
define(
    "_contrib_calibrate_entropy",
    "hist:float32 hist_edges:float32 -> threshold:float32 divergence:float32",
    "num_quantized_bins:int=255",
)
define(
    "_contrib_quantized_flatten",
    "data min_data:float32 max_data:float32 -> output:T min_output:float32 max_output:float32",
    shape=quantized.flatten,
    traits="quantized",
    plain="Flatten",
)
define(
    "_contrib_quantized_pooling",
    "data min_data:float32 max_data:float32 -> output:T min_output:float32 max_output:float32",
    POOLING,
    shape=quantized.pooling,
    traits="quantized pooling",
    conflicts=conflicts.pooling_window,
    plain="Pooling",
)
define(
    "_contrib_quantized_act",
    "data:any min_data:float32 max_data:float32 -> output:int8 min_output:float32 max_output:float32",
    "act_type:relu|sigmoid|softrelu|softsign|tanh",
    shape=quantized.unchanged,
    traits="quantized",
    plain="Activation",
)
define(
    "_contrib_quantized_embedding",
    """#data:any weight:int8 min_weight:float32 max_weight:float32 -> output:int8 min_output:float32
    max_output:float32""",
    EMBEDDING,
    shape=quantized.embedding,
    traits="embedding quantized",
    plain="Embedding",
)
define(
    "_contrib_quantized_batch_norm",
    """data gamma:float32 beta:float32 moving_mean:float32 moving_var:float32 min_data:float32
    max_data:float32 -> output:int8 min_output:float32 max_output:float32""",
    BATCH_NORM,
    shape=quantized.batch_norm,
    accepts=EIGHT_BITS,
    traits="batch_norm quantized squashes",
    plain="BatchNorm",
)


def quantize(node: Node) -> Signature:
    return ports(node, f"data:float32 {RANGE} -> {with_range(_chosen_dtype(node, 'uint8'))}")


define(
    "_contrib_quantize",
    quantize,
    "out_type:int8|uint8=uint8",
    shape=quantized.unchanged,
    traits="quantized rescales",
)


def quantize_v2(node: Node) -> Signature:
    return ports(node, f"data -> {with_range(_chosen_dtype(node, 'int8'))}", accepts=("float32", *EIGHT_BITS))


define(
    "_contrib_quantize_v2",
    quantize_v2,
    "out_type:auto|int8|uint8=int8 min_calib_range:float?=None max_calib_range:float?=None",
    shape=quantized.unchanged,
    traits="quantized passes_on rescales",
)


def requantize(node: Node) -> Signature:
    return ports(node, f"data:int32 {RANGE} -> {with_range(_chosen_dtype(node, 'int8'))}")


define(
    "_contrib_requantize",
    requantize,
    "out_type:auto|int8|uint8=int8 min_calib_range:float?=None max_calib_range:float?=None",
    shape=quantized.unchanged,
    traits="rescales",
)


def quantized_layer(node: Node) -> Signature:
    accepts = None if node.op.endswith("conv") else EIGHT_BITS
    # Some builds requantize or dequantize inside the operator, and say so.
    output = "float32" if node.attrs.get("output_type") == "fp32" else node.dtype("output_type") or "int32"
    notation = f"data weight:int8 bias:int8[!no_bias] {DATA_RANGE} {WEIGHT_RANGES} -> {with_range(output)}"
    return ports(node, notation, accepts=accepts)


define(
    "_contrib_quantized_conv",
    quantized_layer,
    CONVOLUTION,
    shape=quantized.convolution,
    traits="convolution quantized",
    conflicts=conflicts.convolution_window,
    plain="Convolution",
)
define(
    "_contrib_quantized_fully_connected",
    quantized_layer,
    DENSE,
    shape=quantized.fully_connected,
    traits="dense quantized",
    plain="FullyConnected",
)


def quantized_concat(node: Node) -> Signature:
    # A damaged `num_args` may be huge.
    parts = range(min(node.integer("num_args", 1), len(node.inputs) + 8))
    values = " ".join(f"arg{number}:U{number}" for number in parts)
    ranges = " ".join(f"arg{number}_min:float32 arg{number}_max:float32" for number in parts)
    return ports(
        node,
        f"{values} {ranges} -> {with_range('promoted')}",
        promotion="signed_if_any",
        accepts=EIGHT_BITS,
    )


define(
    "_contrib_quantized_concat",
    quantized_concat,
    "num_args:int[1..] dim:int=1",
    shape=quantized.concat,
    traits="quantized",
    plain="Concat",
)


def quantized_add(node: Node) -> Signature:
    output = "promoted" if is_calibrated(node) else "int32"
    promotion = "signed_if_any" if is_calibrated(node) else None
    return ports(
        node, f"lhs:U rhs:V {OPERAND_RANGES} -> {with_range(output)}", promotion=promotion, accepts=EIGHT_BITS
    )


define(
    "_contrib_quantized_elemwise_add",
    quantized_add,
    "min_calib_range:float?=None max_calib_range:float?=None",
    shape=quantized.equal,
    traits="quantized",
    plain="elemwise_add",
)


def quantized_multiply(node: Node) -> Signature:
    quantized = with_range("int8" if is_calibrated(node) else "int32")
    outputs = "output:float32" if node.flag("enable_float_output") else quantized
    return ports(node, f"lhs:any rhs:any {OPERAND_RANGES} -> {outputs}")


define(
    "_contrib_quantized_elemwise_mul",
    quantized_multiply,
    "min_calib_range:float?=None max_calib_range:float?=None enable_float_output:bool=False",
    shape=quantized.equal,
    traits="quantized",
    plain="elemwise_mul",
)


def quantized_rnn(node: Node) -> Signature:
    inputs = f"data:uint8 parameters:float32 state:float32 state_cell:float32 {DATA_RANGE}"
    return ports(node, f"{inputs} -> output:float32*", 3 if node.flag("state_outputs") else 1)


define(
    "_contrib_quantized_rnn",
    quantized_rnn,
    """state_size:uint num_layers:uint bidirectional:bool=False mode:gru|lstm|rnn_relu|rnn_tanh
    p:float[0..1]=0 state_outputs:bool=False projection_size:int?=None lstm_state_clip_min:double?=None
    lstm_state_clip_max:double?=None lstm_state_clip_nan:bool=False use_sequence_length:bool=False ...""",
    shape=quantized.rnn,
    traits="recurrent quantized",
    plain="RNN",
    conflicts=conflicts.at_least(1, "state_size", "num_layers", "projection_size"),
)
