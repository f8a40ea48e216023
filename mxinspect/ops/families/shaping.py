"""Operators that move values without computing new ones."""

from mxinspect.model import Node
from mxinspect.ops import conflicts
from mxinspect.ops.catalogue import define, ports
from mxinspect.ops.families.shared import SLICE
from mxinspect.ops.shapes import (
    creation,
    elementwise,
    reductions,
    reshaping,
    slicing,
)
from mxinspect.ops.signature import Signature

define("Flatten|_npx_batch_flatten|flatten", "data", shape=reshaping.flatten, traits="moves passes_on")
define("_copy|identity", "data", shape=elementwise.unchanged, traits="moves passes_on")
define(
    "Pad|pad",
    "data",
    "mode:constant|edge|reflect pad_width:shape constant_value:double=0",
    shape=reshaping.pad,
    conflicts=conflicts.pad_widths,
)
define(
    "Reshape|reshape",
    "data",
    "shape:ints=() reverse:bool=False target_shape:shape=() keep_highest:bool=False",
    shape=reshaping.reshape,
    traits="moves passes_on",
    conflicts=conflicts.reshape_target,
)
define(
    "SwapAxis|_npi_swapaxes|swapaxes",
    "data",
    "dim1:int=0 dim2:int=0",
    shape=reshaping.swap_axes,
    traits="moves passes_on",
)
define(
    "_CrossDeviceCopy _copyto|_npi_copyto _shuffle|_npi_shuffle|shuffle", "data", shape=elementwise.unchanged
)
define(
    "_slice_assign_scalar|_crop_assign_scalar|_npi_slice_assign_scalar",
    "data",
    "scalar:double=0 begin:bounds end:bounds step:bounds=()",
    shape=slicing.assign_slice,
    conflicts=conflicts.slice_bounds,
)
define(
    "broadcast_axis|broadcast_axes",
    "data",
    "axis:shape=() size:shape=()",
    shape=elementwise.broadcast_axis,
    traits="moves passes_on",
    conflicts=conflicts.all_of(conflicts.same_length("axis", "size"), conflicts.at_least(0, "axis")),
)
define("broadcast_to", "data", "shape:shape=()", shape=elementwise.broadcast_to, traits="moves passes_on")
define(
    "cast_storage|_sparse_cast_storage",
    "data",
    "stype:csr|default|row_sparse",
    shape=elementwise.cast_storage,
    traits="moves",
)
define(
    "depth_to_space",
    "data",
    "block_size:int",
    shape=reshaping.depth_to_space,
    traits="moves",
    conflicts=conflicts.at_least(1, "block_size"),
)
define(
    "space_to_depth",
    "data",
    "block_size:int",
    shape=reshaping.space_to_depth,
    traits="moves",
    conflicts=conflicts.at_least(1, "block_size"),
)
define("diag", "data", "k:int=0 axis1:int=0 axis2:int=1", shape=slicing.diag, traits="moves")
define(
    "expand_dims|_npi_expand_dims", "data", "axis:int", shape=reshaping.expand_dims, traits="moves passes_on"
)
define(
    "ones_like zeros_like|_sparse_zeros_like", "data", shape=elementwise.unchanged, traits="moves reads_shape"
)
define(
    "repeat|_np_repeat",
    "data",
    "repeats:int axis:int?=None",
    shape=reshaping.repeat,
    traits="moves",
    conflicts=conflicts.at_least(0, "repeats"),
)
define(
    "reverse|flip",
    "data",
    "axis:ints",
    shape=elementwise.flip,
    traits="moves",
    conflicts=conflicts.all_of(conflicts.not_none("axis"), conflicts.at_least(0, "axis")),
)
define(
    "slice|_npi_slice|_npx_slice|_sparse_slice|crop",
    "data",
    SLICE,
    shape=slicing.slice_,
    traits="moves passes_on",
    conflicts=conflicts.slice_bounds,
)
define(
    "slice_axis", "data", "axis:int begin:int end:int?", shape=slicing.slice_axis, traits="moves passes_on"
)
define("squeeze", "data", "axis:ints?=None", shape=reshaping.squeeze, traits="moves passes_on")
define(
    "tile|_npi_tile",
    "data",
    "reps:ints",
    shape=reshaping.tile,
    traits="moves",
    conflicts=conflicts.at_least(0, "reps"),
)
define(
    "transpose",
    "data",
    "axes:shape=()",
    shape=reshaping.transpose,
    traits="moves passes_on",
    conflicts=conflicts.all_of(conflicts.not_none("axes"), conflicts.at_least(0, "axes")),
)
define(
    "Concat|_sparse_concat|concat",
    "arg*num_args",
    "num_args:int[1..] dim:int=1",
    shape=reshaping.concat,
    traits="moves passes_on merges joins_branches",
)
define(
    "_rnn_param_concat|_npi_rnn_param_concat",
    "arg*num_args",
    "num_args:int[1..] dim:int=1",
    shape=reshaping.packed_weights,
    traits="moves passes_on",
)
define(
    "stack",
    "arg*num_args",
    "axis:int=0 num_args:int[1..]",
    shape=reshaping.stack,
    traits="moves passes_on merges",
)
define("_identity_with_attr_like_rhs", "lhs rhs", shape=elementwise.equal)
define(
    "_slice_assign|_crop_assign|_npi_slice_assign",
    "lhs rhs",
    SLICE,
    shape=slicing.assign_slice,
    conflicts=conflicts.slice_bounds,
)
define(
    "broadcast_like",
    "lhs rhs:any",
    "lhs_axes:shape?=None rhs_axes:shape?=None",
    shape=elementwise.broadcast_like,
    traits="moves reads_shape",
    conflicts=conflicts.broadcast_axes,
)
define(
    "reshape_like|_npx_reshape_like",
    "lhs rhs:any",
    "lhs_begin:int?=None lhs_end:int?=None rhs_begin:int?=None rhs_end:int?=None",
    shape=reshaping.reshape_like,
    traits="moves reads_shape",
)
define(
    "slice_like", "data shape_like:any", "axes:ints=()", shape=slicing.slice_like, traits="moves reads_shape"
)
define(
    "_contrib_arange_like|_npx_arange_like",
    "data -> #output",
    "start:double=0 step:double=1 repeat:int=1 ctx:text= axis:int?=None",
    shape=creation.arange_like,
    traits="reads_shape",
    conflicts=conflicts.at_least(1, "repeat"),
)
define(
    "shape_array|_npx_shape_array",
    "data:any -> #output:int64",
    shape=creation.shape_array,
    traits="reads_shape",
)
define("size_array", "data:any -> #output:int64", shape=reductions.one_value, traits="reads_shape")
define("_contrib_getnnz", "data:any -> #output:int64", "axis:int?=None")


def slice_channel(node: Node) -> Signature:
    return ports(node, "data -> output*", node.integer("num_outputs", 1))


define(
    "SliceChannel|split",
    slice_channel,
    "num_outputs:int[1..] axis:int=1 squeeze_axis:bool=False",
    shape=slicing.split,
    traits="moves passes_on",
)


def split(node: Node) -> Signature:
    return ports(node, "data -> output*", node.integer("sections") or len(node.numbers("indices")))


define(
    "_split_v2|_npi_split",
    split,
    "indices:shape axis:int=1 squeeze_axis:bool=False sections:int=0",
    shape=slicing.split_at,
    traits="moves",
    conflicts=conflicts.split_points,
)
define(
    "_npi_hsplit",
    split,
    "indices:shape axis:int=1 squeeze_axis:bool=False sections:int=0",
    shape=slicing.horizontal_split,
    traits="numpy_mode",
    conflicts=conflicts.split_points,
)
define(
    "_npi_dsplit",
    split,
    "indices:shape axis:int=1 squeeze_axis:bool=False sections:int=0",
    shape=slicing.depth_split,
    traits="numpy_mode",
    conflicts=conflicts.split_points,
)
