"""Sums, extremes and other summaries of a tensor."""

from mxinspect.model import Node
from mxinspect.ops import conflicts
from mxinspect.ops.catalogue import define, ports
from mxinspect.ops.families.shared import REDUCTION, WIDE_FLOATS
from mxinspect.ops.shapes import (
    matrices,
    reductions,
)
from mxinspect.ops.signature import Signature

define(
    "min|min_axis max|max_axis",
    "data",
    REDUCTION,
    shape=reductions.reduction,
    traits="moves",
    conflicts=conflicts.distinct_axes,
)
define(
    "mean|_sparse_mean",
    "data",
    REDUCTION,
    shape=reductions.reduction,
    conflicts=conflicts.distinct_axes,
)
define(
    "nanprod nansum prod sum|_sparse_sum|sum_axis",
    "data",
    REDUCTION,
    shape=reductions.reduction,
    conflicts=conflicts.distinct_axes,
)
define("_square_sum", "data", REDUCTION, shape=reductions.reduction, traits="needs_sparse")
define(
    "_histogram|_npi_histogram",
    "data bins:any[bin_cnt=None] -> counts:int64 edges",
    "bin_cnt:int?=None range:doubles?=None",
    shape=reductions.histogram,
)
define(
    "moments",
    "data -> mean var",
    "axes:shape?=None keepdims:bool=False",
    shape=reductions.moments,
    traits="squares_inside",
    conflicts=conflicts.not_empty("axes"),
)
define("all_finite", "data:any -> output:float32", "init_output:bool=True", shape=reductions.one_value)
define(
    "multi_all_finite",
    "array_:any*num_arrays -> output:float32",
    "num_arrays:int=1 init_output:bool=True",
    shape=reductions.one_value,
)
define("multi_sum_sq", "array_:any*num_arrays -> output:float32", "num_arrays:int")
define(
    "_contrib_allclose",
    "a:any b:any -> output:uint8",
    "rtol:float=1e-05 atol:float=1e-08 equal_nan:bool=True",
    shape=reductions.scalar,
)
define(
    "_contrib_count_sketch",
    "data #h s",
    "out_dim:int processing_batch_size:int=32",
    shape=matrices.count_sketch,
    kernels=WIDE_FLOATS,
    conflicts=conflicts.at_least(1, "out_dim"),
)


def norm(node: Node) -> Signature:
    if node.dtype("out_dtype"):
        return ports(node, "data:any -> output:out_dtype=float32")
    return ports(node, "data")


define(
    "norm|_sparse_norm",
    norm,
    "ord:int=2 axis:shape?=None out_dtype:signed_dtype?=None keepdims:bool=False",
    shape=reductions.reduction,
    traits="squares_inside",
    conflicts=conflicts.one_of("ord", 1, 2),
)
