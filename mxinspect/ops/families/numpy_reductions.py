"""Reductions behind `mx.np`."""

from mxinspect.model import Node
from mxinspect.ops import conflicts
from mxinspect.ops.catalogue import define, ports
from mxinspect.ops.families.shared import WIDE_FLOATS
from mxinspect.ops.shapes import (
    elementwise,
    reductions,
)
from mxinspect.ops.signature import Signature

define(
    "_np_min|_np_amin _np_max|_np_amax",
    "a",
    "axis:ints?=None keepdims:bool=False initial:double?=None",
    shape=reductions.numpy_reduction,
    traits="moves numpy_mode",
)
define(
    "_np_any|_np_sometrue _np_all",
    "data:any -> output:bool",
    "axis:ints?=None keepdims:bool=False",
    shape=reductions.numpy_reduction,
    traits="numpy_mode",
)
define(
    "_npi_argmax _npi_argmin",
    "data:any -> #output:int64",
    "axis:int?=None keepdims:bool=False",
    shape=reductions.numpy_reduction,
    traits="numpy_mode ranks",
)
define(
    "_npi_percentile",
    "a q:any[q_scalar=None]",
    """axis:ints?=None interpolation:higher|linear|lower|midpoint|nearest=linear keepdims:bool=False
    q_scalar:double?=None""",
    promotion="percentile",
    traits="numpy_mode",
    kernels=WIDE_FLOATS,
)


def reduction(node: Node) -> Signature:
    if node.dtype():
        return ports(node, "a:any -> output:dtype=float32")
    return ports(
        node, "a", promotion={"_npi_mean": "quotient", "_npi_full_like": None}.get(node.op, "scalar")
    )


# It is no sign of NumPy mode, since `mx.sym.cumsum` is saved under this name too.
define(
    "_np_cumsum|cumsum",
    reduction,
    "axis:int?=None dtype:signed_dtype?=None",
    shape=reductions.cumulative_sum,
    conflicts=conflicts.at_least(0, "axis"),
)
define(
    "_np_sum _np_prod|_np_product",
    reduction,
    """axis:ints?=None dtype:bool|float16|float32|float64|int32|int64|int8?=None keepdims:bool=False
    initial:double?=None""",
    shape=reductions.numpy_reduction,
    traits="numpy_mode",
)
define(
    "_npi_mean",
    reduction,
    """axis:ints?=None dtype:bool|float16|float32|float64|int32|int64|int8?=None keepdims:bool=False
    initial:double?=None""",
    shape=reductions.numpy_reduction,
    traits="numpy_mode",
)
define(
    "_npi_full_like",
    reduction,
    "fill_value:double ctx:text= dtype:any_dtype?=None",
    shape=elementwise.unchanged,
    traits="reads_shape numpy_mode",
)


def variance(node: Node) -> Signature:
    return ports(node, "a:any -> output:dtype=float32") if node.dtype() else ports(node, "a")


define(
    "_npi_var _npi_std",
    variance,
    "axis:ints?=None dtype:signed_dtype?=None ddof:int=0 keepdims:bool=False",
    shape=reductions.numpy_reduction,
    traits="squares_inside numpy_mode",
)
define(
    "_npi_average",
    "a weights[weighted] -> average total[returned]",
    "axis:ints?=None returned:bool=False weighted:bool=True",
    shape=reductions.average,
    traits="numpy_mode",
)


def bincount(node: Node) -> Signature:
    return ports(node, "#data:any weights" if node.flag("has_weights") else "#data")


define("_npi_bincount", bincount, "minlength:int=0 has_weights:bool=False", traits="numpy_mode")
define(
    "_npi_unique",
    "data -> output #index:int64[return_index] #inverse:int64[return_inverse] #counts:int64[return_counts]",
    "return_index:bool=False return_inverse:bool=False return_counts:bool=False axis:int?=None",
    traits="numpy_mode",
    kernels=WIDE_FLOATS,  # CUDA has no float16 kernel
)
