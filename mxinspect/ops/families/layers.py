"""The layers of neural networks."""

from mxinspect.model import Node
from mxinspect.ops import conflicts
from mxinspect.ops.catalogue import canonical_name, define, ports
from mxinspect.ops.families.shared import CONVOLUTION, DENSE, EMBEDDING, FLOAT32, POOLING, RNN, SOFTMAX
from mxinspect.ops.shapes import (
    elementwise,
    layers,
    windows,
)
from mxinspect.ops.signature import Signature

define(
    "Activation|_npx_activation",
    "data",
    "act_type:relu|sigmoid|softrelu|softsign|tanh",
    shape=elementwise.unchanged,
    traits="""moves[act_type=relu] squashes[act_type=sigmoid|tanh|softsign]
    never_negative[act_type=relu|sigmoid|softrelu]""",
)
define(
    "BlockGrad|_sparse_stop_gradient|stop_gradient",
    "data",
    shape=elementwise.unchanged,
    traits="moves passes_on",
)
define(
    "Dropout|_npx_dropout",
    "data",
    "p:float[0..1]=0.5 mode:always|training=training axes:shape=() cudnn_off:bool?=False",
    shape=elementwise.dropout,
    traits="moves[!mode=always]",
    conflicts=conflicts.at_least(0, "axes"),
)
define(
    "Pooling_v1",
    "data",
    """kernel:shape=() pool_type:avg|max|sum=max global_pool:bool=False pooling_convention:full|valid=valid
    stride:shape=() pad:shape=()""",
    shape=windows.pooling_v1,
    conflicts=conflicts.pooling_v1_window,
    traits="pooling",
)
define(
    "SoftmaxActivation",
    "data",
    "mode:channel|instance=instance",
    shape=layers.softmax_activation,
    traits="squashes scores_classes",
    kernels=FLOAT32,
)
define(
    "_contrib_AdaptiveAvgPooling2D",
    "data",
    "output_size:ints=()",
    shape=windows.adaptive_pooling,
    traits="pooling",
    conflicts=conflicts.output_size,
)
define(
    "Pooling|_npx_pooling",
    "data",
    POOLING,
    shape=windows.pooling,
    traits="moves[pool_type=max] scores_classes pooling",
    conflicts=conflicts.pooling_window,
)
define(
    "im2col",
    "data",
    "kernel:shape stride:shape=() dilate:shape=() pad:shape=()",
    shape=windows.image_to_columns,
    conflicts=conflicts.column_window,
)
define(
    "col2im",
    "data",
    "output_size:shape kernel:shape stride:shape=() dilate:shape=() pad:shape=()",
    shape=windows.columns_to_image,
    conflicts=conflicts.all_of(conflicts.column_window, conflicts.same_length("kernel", "output_size")),
)
define(
    "Convolution|_npx_convolution",
    "data weight bias[!no_bias]",
    CONVOLUTION,
    shape=windows.convolution,
    traits="convolution multiplies_matrices channels_last[layout=NHWC|NDHWC] no_cpu_float16",
    conflicts=conflicts.convolution_window,
)
define(
    "Convolution_v1",
    "data weight bias[!no_bias]",
    """kernel:shape stride:shape=() dilate:shape=() pad:shape=() num_filter:uint[1..] num_group:uint=1
    workspace:ulong=1024 no_bias:bool=False cudnn_tune:fastest|limited_workspace|off?=None
    cudnn_off:bool=False layout:NCDHW|NCHW|NDHWC|NHWC?=None""",
    shape=windows.convolution,
    traits="convolution multiplies_matrices no_cpu_float16 channels_last[layout=NHWC|NDHWC]",
    conflicts=conflicts.convolution_v1_window,
)
define(
    "Deconvolution|_npx_deconvolution",
    "data weight bias[!no_bias]",
    """kernel:shape stride:shape=() dilate:shape=() pad:shape=() adj:shape=() target_shape:shape=()
    num_filter:uint[1..] num_group:uint=1 workspace:ulong=512 no_bias:bool=True
    cudnn_tune:fastest|limited_workspace|off?=None cudnn_off:bool=False
    layout:NCDHW|NCHW|NCW|NDHWC|NHWC?=None""",
    shape=windows.deconvolution,
    traits="deconvolution multiplies_matrices channels_last[layout=NHWC|NDHWC] no_cpu_float16",
    conflicts=conflicts.deconvolution_window,
)
define(
    "FullyConnected|_npx_fully_connected|_sparse_FullyConnected",
    "data weight bias[!no_bias]",
    DENSE,
    shape=layers.fully_connected,
    traits="dense scores_classes multiplies_matrices no_cpu_float16",
)
define(
    "_contrib_interleaved_matmul_selfatt_qk",
    "queries_keys_values",
    "heads:int",
    shape=layers.self_attention_scores,
    traits="multiplies_matrices no_cpu_float16",
    kernels=("float16", "bfloat16", "float32"),
    conflicts=conflicts.at_least(1, "heads"),
)
define(
    "_contrib_interleaved_matmul_selfatt_valatt",
    "queries_keys_values attention",
    "heads:int",
    shape=layers.self_attention_values,
    traits="multiplies_matrices no_cpu_float16",
    kernels=("float16", "bfloat16", "float32"),
    conflicts=conflicts.at_least(1, "heads"),
)
define(
    "_contrib_interleaved_matmul_encdec_qk",
    "queries keys_values",
    "heads:int",
    shape=layers.cross_attention_scores,
    traits="multiplies_matrices no_cpu_float16",
    kernels=("float16", "bfloat16", "float32"),
    conflicts=conflicts.at_least(1, "heads"),
)
define(
    "_contrib_interleaved_matmul_encdec_valatt",
    "keys_values attention",
    "heads:int",
    shape=layers.cross_attention_values,
    traits="multiplies_matrices no_cpu_float16",
    kernels=("float16", "bfloat16", "float32"),
    conflicts=conflicts.at_least(1, "heads"),
)
define(
    "SequenceLast",
    "data #sequence_length:any[use_sequence_length]",
    "use_sequence_length:bool=False axis:int=0",
    shape=layers.sequence_last,
    traits="moves",
    conflicts=conflicts.one_of("axis", 0, 1),
)
define(
    "SequenceReverse",
    "data #sequence_length:any[use_sequence_length]",
    "use_sequence_length:bool=False axis:int=0",
    shape=layers.sequence,
    traits="moves",
    conflicts=conflicts.one_of("axis", 0),
)
define(
    "SequenceMask|_npx_sequence_mask",
    "data #sequence_length:any[use_sequence_length]",
    "use_sequence_length:bool=False value:float=0 axis:int=0",
    shape=layers.sequence,
    conflicts=conflicts.one_of("axis", 0, 1),
)
define(
    "LeakyReLU|_npx_leaky_relu",
    "data gamma[act_type=prelu] -> output mask[act_type=rrelu]",
    """act_type:elu|gelu|leaky|prelu|rrelu|selu=leaky slope:float=0.25 lower_bound:float=0.125
    upper_bound:float=0.334""",
    shape=elementwise.leaky_relu,
    initializers={"gamma": '["Constant", {"value": 0.25}]'},
)


def embedding(node: Node) -> Signature:
    # The attribute is only the table's default: a table of another dtype overrides it.
    return ports(node, "#data:any weight", dtype_attr="dtype", default=node.dtype(default="float32"))


define(
    "Embedding|_npx_embedding|_sparse_Embedding",
    embedding,
    EMBEDDING,
    shape=layers.embedding,
    traits="embedding moves names_bfloat16",
)
define(
    "_contrib_SparseEmbedding",
    embedding,
    """input_dim:int[1..] output_dim:int[1..] dtype:float16|float32|float64|int32|uint8=float32
    deterministic:bool=False""",
    shape=layers.embedding,
    traits="embedding",
    portable="Embedding",
)


def rnn(node: Node) -> Signature:
    states = "state state_cell" if node.attrs.get("mode") == "lstm" else "state"
    outputs = states if node.flag("state_outputs") else ""
    return ports(
        node, f"data parameters {states} #sequence_length:any[use_sequence_length] -> output {outputs}"
    )


define(
    "RNN|_npx_rnn",
    rnn,
    RNN,
    shape=layers.rnn,
    traits="recurrent multiplies_matrices no_cpu_float16",
    conflicts=conflicts.at_least(1, "state_size", "num_layers", "projection_size"),
)


def softmax(node: Node) -> Signature:
    length = "#length:any[use_length]" if canonical_name(node.op) == "softmax" else ""
    return ports(node, f"data:any {length} -> output:dtype=float32" if node.dtype() else f"data {length}")


define(
    "softmax|_npx_softmax",
    softmax,
    SOFTMAX,
    shape=elementwise.softmax,
    traits="squashes scores_classes",
    conflicts=conflicts.not_none("use_length"),
)
define(
    "log_softmax|_npx_log_softmax",
    softmax,
    SOFTMAX,
    shape=elementwise.softmax,
    traits="scores_classes",
    conflicts=conflicts.one_of("use_length", False),
)
define(
    "softmin",
    softmax,
    SOFTMAX,
    shape=elementwise.softmax,
    traits="squashes",
    conflicts=conflicts.one_of("use_length", False),
)
