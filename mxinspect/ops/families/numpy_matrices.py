"""Linear algebra behind `mx.np`."""

from mxinspect.ops import conflicts
from mxinspect.ops.catalogue import define
from mxinspect.ops.families.shared import NOT_HALF, WIDE_FLOATS
from mxinspect.ops.shapes import (
    matrices,
    reductions,
    slicing,
)

define("_np_trace", "data", "offset:int=0 axis1:int=0 axis2:int=1", shape=slicing.trace, traits="numpy_mode")
define(
    "_npi_cholesky",
    "A",
    "lower:bool=True",
    shape=matrices.square_matrices,
    traits="numpy_mode",
    kernels=WIDE_FLOATS,
)
define(
    "_npi_norm",
    "data",
    "ord:double=2 axis:shape?=None keepdims:bool=False flag:int=-1",
    shape=reductions.numpy_norm,
    traits="squares_inside numpy_mode",
    kernels=WIDE_FLOATS,
    conflicts=conflicts.numpy_norm_axes,
)
define(
    "_np_dot",
    "a b",
    shape=matrices.numpy_dot,
    traits="multiplies_matrices numpy_mode no_cpu_float16",
    formula="a@b",
)
define("_npi_matmul", "a b", shape=matrices.matmul, traits="multiplies_matrices numpy_mode no_cpu_float16")
define(
    "_npi_tensordot",
    "a b",
    "a_axes_summed:ints b_axes_summed:ints",
    shape=matrices.tensor_dot,
    traits="numpy_mode no_cpu_float16",
    conflicts=conflicts.not_none("a_axes_summed", "b_axes_summed"),
)
define(
    "_npi_tensordot_int_axes",
    "a b",
    "axes:int",
    shape=matrices.tensor_dot_of_last_axes,
    traits="numpy_mode no_cpu_float16",
)
define(
    "_npi_einsum",
    "arg*num_args",
    "num_args:int[1..] subscripts:text= optimize:int=0",
    shape=matrices.einsum,
    traits="numpy_mode",
)
define("_npi_svd", "A -> UT L V", shape=matrices.singular_values, traits="numpy_mode", kernels=WIDE_FLOATS)
define(
    "_npi_eig",
    "A -> values vectors",
    shape=matrices.values_and_vectors,
    accepts=NOT_HALF,
    promotion="solver",
    traits="numpy_mode",
)
define(
    "_npi_eigh",
    "A -> values vectors",
    "UPLO:char=L",
    shape=matrices.values_and_vectors,
    accepts=NOT_HALF,
    promotion="solver",
    traits="numpy_mode",
)
define(
    "_npi_eigvals", "A", shape=matrices.eigenvalues, accepts=NOT_HALF, promotion="solver", traits="numpy_mode"
)
define(
    "_npi_eigvalsh",
    "A",
    "UPLO:char=L",
    shape=matrices.eigenvalues,
    accepts=NOT_HALF,
    promotion="solver",
    traits="numpy_mode",
)
define(
    "_npi_pinv_scalar_rcond",
    "A",
    "rcond:double=1e-15 hermitian:bool=False",
    shape=matrices.pseudo_inverse,
    accepts=NOT_HALF,
    promotion="solver",
    traits="numpy_mode",
)
define(
    "_npi_tensorinv",
    "a",
    "ind:int=2",
    shape=matrices.tensor_inverse,
    accepts=NOT_HALF,
    promotion="solver",
    traits="numpy_mode",
    conflicts=conflicts.at_least(1, "ind"),
)
define(
    "_npi_pinv",
    "A rcond:any",
    "hermitian:bool=False",
    shape=matrices.pseudo_inverse,
    accepts=NOT_HALF,
    promotion="solver",
    traits="numpy_mode",
)
define(
    "_npi_solve", "A B", shape=matrices.solution, accepts=NOT_HALF, promotion="solver", traits="numpy_mode"
)
define("_npi_tensorsolve", "a b", "a_axes:ints=()", accepts=NOT_HALF, promotion="solver", traits="numpy_mode")
