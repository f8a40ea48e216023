"""Operators that have no inputs."""

from mxinspect.model import Node
from mxinspect.ops import conflicts
from mxinspect.ops.catalogue import define, ports
from mxinspect.ops.shapes import (
    creation,
)
from mxinspect.ops.signature import Signature

define(
    "_arange",
    "-> output:dtype=float32",
    """start:double stop:double?=None step:double=1 repeat:int=1 infer_range:bool=False ctx:text=
    dtype:number_or_bfloat_dtype=float32""",
    shape=creation.arange,
    traits="counts names_bfloat16",
    conflicts=conflicts.at_least(1, "repeat"),
)
define(
    "_eye",
    "-> output:dtype=float32",
    "N:long M:long=0 k:long=0 ctx:text= dtype:number_dtype=float32",
    shape=creation.eye,
)
define(
    "_full|_npi_full",
    "-> output:dtype=float32",
    "shape:shape=None ctx:text= dtype:any_dtype=float32 value:double",
    shape=creation.constant,
    traits="fills names_bfloat16",
)
define(
    "_linspace|_npi_linspace",
    "-> output:dtype=float32",
    "start:double stop:double num:int endpoint:bool=True ctx:text= dtype:number_or_bfloat_dtype=float32",
    shape=creation.spaced,
)
define(
    "_ones",
    "-> output:dtype=float32",
    "shape:shape=() ctx:text= dtype:any_dtype=float32",
    shape=creation.constant,
    traits="fills names_bfloat16",
    formula="1",
)
define(
    "_zeros",
    "-> output:dtype=float32",
    "shape:shape=() ctx:text= dtype:any_dtype=float32",
    shape=creation.constant,
    traits="fills names_bfloat16",
    formula="0",
)
define(
    "_npi_arange",
    "-> output:dtype=float32",
    """start:double stop:double?=None step:double=1 repeat:int=1 infer_range:bool=False ctx:text=
    dtype:number_or_bfloat_dtype=float32""",
    shape=creation.arange,
    traits="counts numpy_mode",
    conflicts=conflicts.numpy_range,
)
define(
    "_npi_blackman _npi_hamming _npi_hanning",
    "-> output:dtype=float32",
    "M:long?=None ctx:text= dtype:number_or_bfloat_dtype=float32",
    shape=creation.window,
    traits="numpy_mode",
    conflicts=conflicts.not_none("M"),
)
define(
    "_npi_eye",
    "-> output:dtype=float32",
    "N:long M:long?=None k:long=0 ctx:text= dtype:number_or_bfloat_dtype=float32",
    shape=creation.numpy_eye,
    traits="numpy_mode",
)
define(
    "_npi_identity",
    "-> output:dtype=float32",
    "shape:shape=() ctx:text= dtype:any_dtype=float32",
    shape=creation.constant,
    traits="moves numpy_mode",
)
define(
    "_npi_logspace",
    "-> output:dtype=float32",
    """start:double stop:double num:int endpoint:bool=True base:double=10 ctx:text=
    dtype:number_or_bfloat_dtype=float32""",
    shape=creation.spaced,
    traits="numpy_mode",
)
define(
    "_npi_ones",
    "-> output:dtype=float32",
    "shape:shape=() ctx:text= dtype:any_dtype=float32",
    shape=creation.constant,
    traits="fills numpy_mode",
    formula="1",
)
define(
    "_npi_zeros",
    "-> output:dtype=float32",
    "shape:shape=() ctx:text= dtype:any_dtype=float32",
    shape=creation.constant,
    traits="fills numpy_mode",
    formula="0",
)
define(
    "_npi_indices",
    "-> output:dtype=int32",
    "dimensions:shape dtype:number_or_bfloat_dtype=int32 ctx:text=",
    shape=creation.grid_indices,
    traits="numpy_mode",
    conflicts=conflicts.not_none("dimensions"),
)


def dtype_from_readers(node: Node) -> Signature:
    """Without the attribute, the output takes whatever dtype its readers need."""
    if node.dtype():
        return ports(node, "-> output:dtype=float32")
    return ports(node, "", dtype_attr="dtype", default="float32")


define(
    "_zeros_without_dtype",
    dtype_from_readers,
    "shape:shape=None ctx:text= dtype:dtype_flag=-1",
    shape=creation.constant,
)
define("_NoGradient _set_value", "")
