"""Matrix products and linear algebra."""

from mxinspect.ops.catalogue import define
from mxinspect.ops.families.shared import DOT, WIDE_FLOATS
from mxinspect.ops.shapes import matrices

define(
    "dot|_sparse_dot",
    "lhs rhs",
    DOT,
    shape=matrices.dot,
    traits="multiplies_matrices no_cpu_float16",
    formula="a@b",
)
define(
    "batch_dot|_npx_batch_dot",
    "lhs rhs",
    DOT,
    shape=matrices.batch_dot,
    traits="multiplies_matrices no_cpu_float16",
    formula="a@b",
)
define("khatri_rao", "arg*num_args", "num_args:int[1..]", shape=matrices.khatri_rao, kernels=WIDE_FLOATS)
define(
    "_linalg_extractdiag|linalg_extractdiag",
    "A",
    "offset:int=0",
    shape=matrices.extract_diagonal,
    kernels=WIDE_FLOATS,
)
define(
    "_linalg_makediag|linalg_makediag", "A", "offset:int=0", shape=matrices.make_diagonal, kernels=WIDE_FLOATS
)
define(
    "_linalg_extracttrian|linalg_extracttrian",
    "A",
    "offset:int=0 lower:bool=True",
    shape=matrices.extract_triangle,
    kernels=WIDE_FLOATS,
)
define(
    "_linalg_maketrian|linalg_maketrian",
    "A",
    "offset:int=0 lower:bool=True",
    shape=matrices.make_triangle,
    kernels=WIDE_FLOATS,
)
define("_linalg_inverse|_npi_inv|linalg_inverse", "A", shape=matrices.square_matrices, kernels=WIDE_FLOATS)
define("_linalg_sumlogdiag|linalg_sumlogdiag", "A", shape=matrices.determinant, kernels=WIDE_FLOATS)
define(
    "_linalg_potrf|linalg_potrf _linalg_potri|linalg_potri",
    "A",
    "lower:bool=True",
    shape=matrices.square_matrices,
    kernels=WIDE_FLOATS,
)
define(
    "_linalg_syrk|linalg_syrk",
    "A",
    "transpose:bool=False alpha:double=1",
    shape=matrices.gram,
    kernels=WIDE_FLOATS,
)
define(
    "_linalg_gemm|linalg_gemm",
    "A B C",
    "transpose_a:bool=False transpose_b:bool=False alpha:double=1 beta:double=1 axis:int=-2",
    shape=matrices.batch_dot,
    traits="multiplies_matrices",
    kernels=WIDE_FLOATS,
)
define(
    "_linalg_gemm2|linalg_gemm2",
    "A B",
    "transpose_a:bool=False transpose_b:bool=False alpha:double=1 axis:int=-2",
    shape=matrices.batch_dot,
    traits="multiplies_matrices",
    kernels=WIDE_FLOATS,
)
define(
    "_linalg_trmm|linalg_trmm _linalg_trsm|linalg_trsm",
    "A B",
    "transpose:bool=False rightside:bool=False lower:bool=True alpha:double=1",
    shape=matrices.triangular_product,
    kernels=WIDE_FLOATS,
)
define("_linalg_gelqf|linalg_gelqf", "A -> first second", shape=matrices.lq_factors, kernels=WIDE_FLOATS)
define("_linalg_syevd", "A -> first second", shape=matrices.vectors_and_values, kernels=WIDE_FLOATS)
define(
    "_linalg_det|_npi_det|linalg_det",
    "A",
    shape=matrices.determinant,
    accepts=WIDE_FLOATS,
    kernels=WIDE_FLOATS,
)
define(
    "_linalg_slogdet|_npi_slogdet|linalg_slogdet",
    "A -> sign logabsdet",
    shape=matrices.sign_and_log_determinant,
    accepts=WIDE_FLOATS,
    kernels=WIDE_FLOATS,
)
