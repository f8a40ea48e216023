"""Operators behind `mx.np` and `mx.npx` that move values."""

from mxinspect.model import Node
from mxinspect.ops import conflicts
from mxinspect.ops.catalogue import define, ports
from mxinspect.ops.shapes import (
    elementwise,
    reshaping,
    slicing,
)
from mxinspect.ops.signature import Signature

define("_np_copy", "a", shape=elementwise.unchanged, traits="moves numpy_mode")
define("_np_diag", "data", "k:int=0", shape=slicing.numpy_diag, traits="moves numpy_mode")
define("_np_diagflat", "data", "k:int=0", shape=slicing.flat_diag, traits="numpy_mode")
define("_npi_tril", "data", "k:int=0", shape=slicing.lower_triangle, traits="numpy_mode")
define(
    "_np_diagonal",
    "data",
    "offset:int=0 axis1:int=0 axis2:int=1",
    shape=slicing.diagonal,
    traits="numpy_mode",
)
define(
    "_np_moveaxis",
    "a",
    "source:shape destination:shape",
    shape=reshaping.move_axes,
    traits="numpy_mode",
    conflicts=conflicts.same_length("source", "destination"),
)
define(
    "_np_reshape",
    "a",
    "newshape:shape order:text=C",
    shape=reshaping.numpy_reshape,
    traits="moves numpy_mode",
)
define(
    "_np_roll",
    "data",
    "shift:shape?=None axis:shape?=None",
    shape=elementwise.roll,
    traits="numpy_mode",
    conflicts=conflicts.roll_shifts,
)
define("_np_squeeze", "a", "axis:ints?=None", shape=reshaping.numpy_squeeze, traits="moves numpy_mode")
define("_np_transpose", "a", "axes:shape=None", shape=reshaping.numpy_transpose, traits="moves numpy_mode")
define(
    "_npi_broadcast_to", "array", "shape:shape=()", shape=elementwise.numpy_broadcast_to, traits="numpy_mode"
)
define(
    "_npi_diff",
    "a",
    "n:int=1 axis:int=-1",
    shape=slicing.differences,
    traits="numpy_mode",
    conflicts=conflicts.at_least(0, "n"),
)
define(
    "_npi_flip",
    "data",
    "axis:ints",
    shape=elementwise.flip,
    traits="moves numpy_mode",
    conflicts=conflicts.at_least(0, "axis"),
)
define(
    "_npi_pad",
    "data",
    """pad_width:pairs mode:constant|edge|maximum|minimum|reflect|symmetric=constant
    constant_value:double=0 reflect_type:text=even""",
    shape=reshaping.numpy_pad,
    traits="numpy_mode",
)
define(
    "_npi_rot90",
    "data",
    "k:int=1 axes:shape?=None",
    shape=reshaping.rotate,
    traits="numpy_mode",
    conflicts=conflicts.rotation_plane,
)
define(
    "_npx_reshape|_npi_reshape",
    "a",
    "newshape:shape reverse:bool=False order:text=C",
    shape=reshaping.extended_reshape,
    traits="moves numpy_mode",
    conflicts=conflicts.not_none("newshape"),
)
define(
    "_npi_column_stack",
    "arg*num_args",
    "num_args:int[1..]",
    shape=reshaping.column_stack,
    traits="numpy_mode",
)
define(
    "_npi_vstack", "arg*num_args", "num_args:int[1..]", shape=reshaping.vertical_stack, traits="numpy_mode"
)
define(
    "_npi_concatenate",
    "data*num_args",
    "num_args:int[1..] axis:int?=0",
    shape=reshaping.numpy_concat,
    traits="moves merges numpy_mode",
)
define(
    "_npi_dstack",
    "data*num_args",
    "num_args:int[1..] dim:int=1",
    shape=reshaping.depth_stack,
    traits="numpy_mode",
)
define(
    "_npi_hstack",
    "data*num_args",
    "num_args:int[1..] dim:int=1",
    shape=reshaping.horizontal_stack,
    traits="numpy_mode",
)
define(
    "_npi_ediff1d",
    "arg*",
    """to_begin_arr_given:bool=False to_end_arr_given:bool=False to_begin_scalar:double?=None
    to_end_scalar:double?=None""",
    traits="numpy_mode",
)
define(
    "_npi_stack",
    "arg*num_args",
    "axis:int=0 num_args:int[1..]",
    shape=reshaping.stack,
    traits="moves merges numpy_mode",
)
define("_npi_diag_indices_from", "data:any -> #output:int64", traits="numpy_mode")
define("_npx_nonzero|_npi_nonzero", "x:any -> #output:int64", shape=slicing.nonzero, traits="numpy_mode")
define("_npi_where", "condition:any x y", shape=elementwise.broadcast, traits="moves merges numpy_mode")
define(
    "_npi_where_lscalar",
    "condition:any x",
    "scalar:double=0",
    shape=elementwise.broadcast,
    traits="numpy_mode",
)
define(
    "_npi_where_rscalar",
    "condition:any y",
    "scalar:double=0",
    shape=elementwise.broadcast,
    traits="numpy_mode",
)
define(
    "_npi_where_scalar2",
    "condition:any -> output:float32",
    "x:double=0 y:double=0",
    shape=elementwise.unchanged,
    traits="numpy_mode",
)
define(
    "_npi_boolean_mask_assign_scalar",
    "data mask:any",
    "value:text= start_axis:text= ...",
    shape=slicing.assign_where,
    traits="numpy_mode",
)
define(
    "_npi_boolean_mask_assign_tensor",
    "data mask:any value",
    "start_axis:text= ...",
    shape=slicing.assign_where,
    traits="numpy_mode",
)
define(
    "_npi_delete",
    "arr #obj:any*",
    "start:int?=None stop:int?=None step:int?=None int_ind:int?=None axis:int?=None",
    traits="numpy_mode",
)
define(
    "_npi_insert_scalar _npi_insert_slice",
    "arr values:any[val=None]",
    "val:double?=None start:int?=None stop:int?=None step:int?=None int_ind:int?=None axis:int?=None",
    traits="numpy_mode",
)
define(
    "_npi_insert_tensor",
    "arr values:any[val=None] #obj:int64",
    "val:double?=None start:int?=None stop:int?=None step:int?=None int_ind:int?=None axis:int?=None",
    traits="numpy_mode",
)


def at_least(node: Node) -> Signature:
    return ports(node, "ary*num_args -> output*", len(node.inputs))


define("_np_atleast_1d", at_least, "num_args:int[1..]", shape=reshaping.at_least_1d, traits="numpy_mode")
define("_np_atleast_2d", at_least, "num_args:int[1..]", shape=reshaping.at_least_2d, traits="numpy_mode")
define("_np_atleast_3d", at_least, "num_args:int[1..]", shape=reshaping.at_least_3d, traits="numpy_mode")
