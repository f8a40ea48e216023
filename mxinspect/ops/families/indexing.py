"""Operators that pick, place or order values by index."""

from mxinspect.model import Node
from mxinspect.ops import conflicts
from mxinspect.ops.catalogue import define, ports
from mxinspect.ops.families.shared import WIDE_FLOATS
from mxinspect.ops.shapes import (
    elementwise,
    reductions,
    slicing,
)
from mxinspect.ops.signature import Signature

define(
    "sort|_npi_sort",
    "data",
    "axis:int?=-1 is_ascend:bool=True",
    shape=reductions.sort,
    traits="moves",
    kernels=WIDE_FLOATS,
)
define("where|_sparse_where", "condition:any x y", shape=elementwise.where, traits="moves merges")
define(
    "take|_npi_take",
    "a #indices:any",
    "axis:int=0 mode:clip|raise|wrap=clip",
    shape=slicing.take,
    traits="moves",
)
define("batch_take", "a #indices:int32", shape=slicing.batch_take)
define("gather_nd|_npi_gather_nd|_npx_gather_nd", "data #indices:any", shape=slicing.gather, traits="moves")
define(
    "scatter_nd",
    "data #indices:any",
    "shape:shape",
    shape=slicing.scatter,
    conflicts=conflicts.all_of(conflicts.not_empty("shape"), conflicts.at_least(1, "shape")),
)
define("_sparse_retain", "data #indices:any", shape=elementwise.unchanged, traits="needs_sparse")
define(
    "pick|_npx_pick|choose_element_0index",
    "data #index:any",
    "axis:int?=-1 keepdims:bool=False mode:clip|wrap=clip",
    shape=slicing.pick,
    traits="moves",
    conflicts=conflicts.not_none("axis"),
)
define(
    "_contrib_boolean_mask|_npi_boolean_mask",
    "data index:any",
    "axis:int=0",
    shape=slicing.boolean_mask,
    traits="moves",
)
define("_contrib_index_copy", "old_tensor #index_vector:any new_tensor:any", shape=slicing.index_copy)
define(
    "_scatter_set_nd|_npi_scatter_set_nd",
    "lhs rhs #indices:any",
    "shape:shape",
    shape=slicing.scatter_into,
    conflicts=conflicts.all_of(conflicts.not_empty("shape"), conflicts.at_least(1, "shape")),
)
define("fill_element_0index", "lhs mhs #rhs", traits="unnamed_inputs")
define("_onehot_encode", "#lhs rhs", traits="unnamed_inputs")
define(
    "argmin argmax",
    "data -> #output",
    "axis:int?=None keepdims:bool=False",
    shape=reductions.arg_reduction,
    traits="axis_was_all ranks",
)
define("argmax_channel", "data -> #output", shape=reductions.argmax_channel, traits="ranks")
define(
    "_ravel_multi_index|ravel_multi_index",
    "#data -> #output",
    "shape:shape=None",
    shape=slicing.ravel,
    conflicts=conflicts.not_empty("shape"),
)
define(
    "_unravel_index|unravel_index",
    "#data -> #output",
    "shape:shape=None",
    shape=slicing.unravel,
    conflicts=conflicts.all_of(conflicts.not_empty("shape"), conflicts.at_least(1, "shape")),
)
define(
    "_contrib_index_array",
    "data:any -> #output:int64",
    "axes:ints?=None",
    shape=slicing.index_array,
    traits="reads_shape",
)
define(
    "argsort|_npi_argsort",
    "data:any -> #output:dtype=float32",
    "axis:int?=-1 is_ascend:bool=True dtype:float16|float32|float64|int32|int64|uint8=float32",
    shape=reductions.sort,
    traits="ranks",
    kernels=WIDE_FLOATS,
)


def topk(node: Node) -> Signature:
    returns = node.attrs.get("ret_typ", "indices")
    if returns == "indices":
        return ports(node, "data:any -> #output:dtype=float32")
    if returns == "both":
        return ports(node, "data -> values #indices:dtype=float32")
    return ports(node, "data")


define(
    "topk|_npx_topk",
    topk,
    """axis:int?=-1 k:int=1 ret_typ:both|indices|mask|value=indices is_ascend:bool=False
    dtype:float16|float32|float64|int32|int64|uint8=float32""",
    shape=reductions.top_k,
    traits="ranks",
)
define(
    "one_hot|_npx_one_hot",
    "#indices:any -> output:dtype=float32",
    "depth:int on_value:double=1 off_value:double=0 dtype:number_or_bfloat_dtype=float32",
    shape=slicing.one_hot,
    traits="names_bfloat16",
)
