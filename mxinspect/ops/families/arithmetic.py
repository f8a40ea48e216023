"""Element-wise mathematics."""

from mxinspect.ops.catalogue import define
from mxinspect.ops.families.shared import FLOAT32, SCALAR
from mxinspect.ops.shapes import elementwise, matrices

define("abs|_sparse_abs", "data", shape=elementwise.unchanged, traits="moves never_negative")
define(
    """arccos|_sparse_arccos arccosh|_sparse_arccosh arcsin|_sparse_arcsin arcsinh|_sparse_arcsinh
    arctanh|_sparse_arctanh cbrt|_sparse_cbrt cosh|_sparse_cosh
    degrees|_sparse_degrees erfinv|_npx_erfinv expm1|_sparse_expm1
    gamma|_npx_gamma|_sparse_gamma gammaln|_npx_gammaln|_sparse_gammaln radians|_sparse_radians rcbrt
    sinh|_sparse_sinh tan|_sparse_tan _contrib_div_sqrt_dim""",
    "data",
    shape=elementwise.unchanged,
)
define(
    """ceil|_sparse_ceil fix|_sparse_fix floor|_sparse_floor rint|_sparse_rint round|_sparse_round
    trunc|_sparse_trunc _contrib_round_ste|_sparse__contrib_round_ste
    _contrib_sign_ste|_sparse__contrib_sign_ste""",
    "data",
    shape=elementwise.unchanged,
    traits="steps",
)
define("sign|_sparse_sign", "data", shape=elementwise.unchanged, traits="squashes steps")
define(
    """arctan|_sparse_arctan cos|_sparse_cos erf|_npx_erf sigmoid|_sparse_sigmoid
    sin|_sparse_sin softsign tanh|_sparse_tanh""",
    "data",
    shape=elementwise.unchanged,
    traits="squashes",
)
define(
    "log|_sparse_log log10|_sparse_log10 log1p|_sparse_log1p log2|_sparse_log2",
    "data",
    shape=elementwise.unchanged,
    traits="squashes logarithm",
)
define(
    "clip|_npi_clip|_sparse_clip",
    "data",
    "a_min:float a_max:float",
    shape=elementwise.unchanged,
    traits="never_negative",
    formula="clip(a)",
)
define("exp|_sparse_exp", "data", shape=elementwise.unchanged, traits="squashes never_negative")
define(
    "hard_sigmoid", "data", "alpha:float=0.2 beta:float=0.5", shape=elementwise.unchanged, traits="squashes"
)
define("logical_not", "data", shape=elementwise.unchanged, traits="compares squashes")
define("negative|_sparse_negative relu|_sparse_relu", "data", shape=elementwise.unchanged, traits="moves")
define("reciprocal", "data", shape=elementwise.unchanged, formula="a**-1")
define("rsqrt|_sparse_rsqrt", "data", shape=elementwise.unchanged, formula="a**-0.5")
define("smooth_l1|_npx_smooth_l1 _contrib_gradientmultiplier", "data", SCALAR, shape=elementwise.unchanged)
define("sqrt|_sparse_sqrt", "data", shape=elementwise.unchanged, traits="never_negative", formula="a**0.5")
define("square|_sparse_square", "data", shape=elementwise.unchanged, traits="never_negative", formula="a**2")
define("_contrib_fft", "data", "compute_size:int=128", shape=matrices.fourier, kernels=FLOAT32)
define("_contrib_ifft", "data", "compute_size:int=128", shape=matrices.inverse_fourier, kernels=FLOAT32)
define("_contrib_quadratic", "data", "a:float=0 b:float=0 c:float=0", shape=elementwise.unchanged)
define(
    "elemwise_add|_Plus|_add|_plus|_sparse_elemwise_add",
    "lhs rhs",
    shape=elementwise.equal,
    traits="merges joins_branches",
    formula="a+b",
)
define(
    "broadcast_add|_sparse_broadcast_add|_sparse_broadcast_plus|broadcast_plus",
    "lhs rhs",
    shape=elementwise.broadcast,
    traits="merges joins_branches",
    formula="a+b",
)
define("elemwise_div|_Div|_div|_sparse_elemwise_div", "lhs rhs", shape=elementwise.equal, formula="a/b")
define("broadcast_div|_sparse_broadcast_div", "lhs rhs", shape=elementwise.broadcast, formula="a/b")
define("elemwise_mul|_Mul|_mul|_sparse_elemwise_mul", "lhs rhs", shape=elementwise.equal, formula="a*b")
define("broadcast_mul|_sparse_broadcast_mul", "lhs rhs", shape=elementwise.broadcast, formula="a*b")
define(
    "elemwise_sub|_Minus|_minus|_sparse_elemwise_sub|_sub",
    "lhs rhs",
    shape=elementwise.equal,
    traits="merges",
)
define(
    "broadcast_sub|_sparse_broadcast_minus|_sparse_broadcast_sub|broadcast_minus",
    "lhs rhs",
    shape=elementwise.broadcast,
    traits="merges",
)
define(
    """_equal|_Equal _greater|_Greater _greater_equal|_Greater_Equal _lesser|_Lesser
    _lesser_equal|_Lesser_Equal _logical_and|_Logical_And _logical_or|_Logical_Or
    _logical_xor|_Logical_Xor _not_equal|_Not_Equal""",
    "lhs rhs",
    shape=elementwise.equal,
    traits="compares squashes",
)
define(
    """broadcast_equal broadcast_greater broadcast_greater_equal broadcast_lesser broadcast_lesser_equal
    broadcast_logical_and broadcast_logical_or broadcast_logical_xor broadcast_not_equal""",
    "lhs rhs",
    shape=elementwise.broadcast,
    traits="compares squashes",
)
define("_grad_add _hypot|_Hypot _mod|_Mod _scatter_elemwise_div", "lhs rhs", shape=elementwise.equal)
define("broadcast_hypot broadcast_mod", "lhs rhs", shape=elementwise.broadcast)
define("_power|_Power", "lhs rhs", shape=elementwise.equal, formula="a**b")
define("broadcast_power", "lhs rhs", shape=elementwise.broadcast, formula="a**b")
define("_maximum|_Maximum", "lhs rhs", shape=elementwise.equal, traits="moves", formula="max(a,b)")
define(
    "broadcast_maximum|_npi_maximum",
    "lhs rhs",
    shape=elementwise.broadcast,
    traits="moves",
    formula="max(a,b)",
)
define("_minimum|_Minimum", "lhs rhs", shape=elementwise.equal, traits="moves")
define("broadcast_minimum|_npi_minimum", "lhs rhs", shape=elementwise.broadcast, traits="moves")
define(
    "_div_scalar|_DivScalar", "data", SCALAR, shape=elementwise.unchanged, promotion="scalar", formula="a/s"
)
define(
    """_equal_scalar|_EqualScalar _greater_equal_scalar|_GreaterEqualScalar _greater_scalar|_GreaterScalar
    _lesser_equal_scalar|_LesserEqualScalar _lesser_scalar|_LesserScalar
    _logical_and_scalar|_LogicalAndScalar _logical_or_scalar|_LogicalOrScalar
    _logical_xor_scalar|_LogicalXorScalar _not_equal_scalar|_NotEqualScalar""",
    "data",
    SCALAR,
    shape=elementwise.unchanged,
    promotion="scalar",
    traits="compares squashes",
)
define(
    """_hypot_scalar|_HypotScalar|_npi_hypot_scalar _minus_scalar|_MinusScalar _mod_scalar|_ModScalar
    _rminus_scalar|_RMinusScalar _rmod_scalar|_RModScalar _rpower_scalar|_RPowerScalar
    _scatter_minus_scalar _scatter_plus_scalar""",
    "data",
    SCALAR,
    shape=elementwise.unchanged,
    promotion="scalar",
)
define(
    "_maximum_scalar|_MaximumScalar|_npi_maximum_scalar",
    "data",
    SCALAR,
    shape=elementwise.unchanged,
    promotion="scalar",
    formula="max(a,s)",
)
define(
    "_minimum_scalar|_MinimumScalar|_npi_minimum_scalar",
    "data",
    SCALAR,
    shape=elementwise.unchanged,
    promotion="scalar",
    formula="min(a,s)",
)
define(
    "_mul_scalar|_MulScalar", "data", SCALAR, shape=elementwise.unchanged, promotion="scalar", formula="a*s"
)
define(
    "_plus_scalar|_PlusScalar", "data", SCALAR, shape=elementwise.unchanged, promotion="scalar", formula="a+s"
)
define(
    "_power_scalar|_PowerScalar",
    "data",
    SCALAR,
    shape=elementwise.unchanged,
    promotion="scalar",
    formula="a**s",
)
define(
    "_rdiv_scalar|_RDivScalar", "data", SCALAR, shape=elementwise.unchanged, promotion="scalar", formula="s/a"
)
define(
    "add_n|ElementWiseSum|_sparse_ElementWiseSum|_sparse_add_n",
    "arg*num_args",
    "num_args:int[1..]",
    shape=elementwise.equal,
    traits="merges",
)
