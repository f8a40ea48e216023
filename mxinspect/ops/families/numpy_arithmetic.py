"""Element-wise mathematics behind `mx.np` and `mx.npx`."""

from mxinspect.ops.catalogue import define
from mxinspect.ops.families.shared import IEEE_FLOATS, INTEGERS, NOT_HALF, SCALAR
from mxinspect.ops.shapes import elementwise, matrices, reductions

define("_npi_absolute|_npi_abs _npi_negative", "x", shape=elementwise.unchanged, traits="moves numpy_mode")
define(
    """_npi_arccos _npi_arccosh _npi_arcsin _npi_arcsinh _npi_arctanh _npi_bitwise_not _npi_cbrt
    _npi_cosh _npi_degrees _npi_expm1 _npi_radians _npi_sinh _npi_tan""",
    "x",
    shape=elementwise.unchanged,
    traits="numpy_mode",
)
define(
    "_npi_ceil _npi_fix _npi_floor _npi_rint _npi_trunc",
    "x",
    shape=elementwise.unchanged,
    traits="steps numpy_mode",
)
define("_npi_sign", "x", shape=elementwise.unchanged, traits="squashes steps numpy_mode")
define(
    "_npi_arctan _npi_cos _npi_exp _npi_log _npi_log10 _npi_log1p _npi_log2 _npi_sin _npi_tanh",
    "x",
    shape=elementwise.unchanged,
    traits="squashes numpy_mode",
)
define(
    "_npi_nan_to_num",
    "data",
    "copy:bool=True nan:double=0 posinf:double?=None neginf:double?=None",
    shape=elementwise.unchanged,
    traits="numpy_mode",
)
define("_npi_reciprocal", "x", shape=elementwise.unchanged, traits="numpy_mode", formula="a**-1")
define("_npi_sqrt", "x", shape=elementwise.unchanged, traits="numpy_mode", formula="a**0.5")
define("_npi_square", "x", shape=elementwise.unchanged, traits="numpy_mode", formula="a**2")
define("_npx_relu", "data", shape=elementwise.unchanged, traits="moves numpy_mode")
define("_npx_sigmoid", "data", shape=elementwise.unchanged, traits="squashes numpy_mode")
define(
    "_npi_around",
    "x",
    "decimals:int=0",
    shape=elementwise.unchanged,
    accepts=NOT_HALF,
    traits="steps numpy_mode",
)
define(
    "_npx_constraint_check",
    "input",
    "msg:text=Constraint~violated.",
    shape=reductions.scalar,
    accepts=("bool",),
    traits="numpy_mode",
)
define("_npi_copysign _npi_ldexp", "lhs rhs", shape=elementwise.broadcast, traits="numpy_mode")
define("_npi_polyval", "p x", shape=matrices.polynomial, traits="numpy_mode")
define(
    "_npi_arctan2 _npi_hypot", "x1 x2", shape=elementwise.broadcast, accepts=IEEE_FLOATS, traits="numpy_mode"
)
define(
    "_npi_bitwise_and _npi_bitwise_or _npi_bitwise_xor _npi_lcm",
    "lhs rhs",
    shape=elementwise.broadcast,
    accepts=INTEGERS,
    traits="numpy_mode",
)
define(
    "_npi_bitwise_and_scalar _npi_bitwise_or_scalar _npi_bitwise_xor_scalar _npi_lcm_scalar",
    "data",
    SCALAR,
    shape=elementwise.unchanged,
    accepts=INTEGERS,
    traits="numpy_mode",
)
define(
    "_npi_add_scalar",
    "data",
    SCALAR,
    shape=elementwise.unchanged,
    promotion="scalar",
    traits="numpy_mode",
    formula="a+s",
)
define(
    """_npi_arctan2_scalar _npi_copysign_scalar _npi_ldexp_scalar _npi_mod_scalar _npi_rarctan2_scalar
    _npi_rcopysign_scalar _npi_rldexp_scalar _npi_rmod_scalar _npi_rpower_scalar _npi_rsubtract_scalar
    _npi_subtract_scalar""",
    "data",
    SCALAR,
    shape=elementwise.unchanged,
    promotion="scalar",
    traits="numpy_mode",
)
define(
    "_npi_multiply_scalar",
    "data",
    SCALAR,
    shape=elementwise.unchanged,
    promotion="scalar",
    traits="numpy_mode",
    formula="a*s",
)
define(
    "_npi_power_scalar",
    "data",
    SCALAR,
    shape=elementwise.unchanged,
    promotion="scalar",
    traits="numpy_mode",
    formula="a**s",
)
define(
    "_npi_add",
    "lhs rhs",
    shape=elementwise.broadcast,
    promotion="widest",
    traits="merges numpy_mode",
    formula="a+b",
)
define("_npi_mod _npi_power", "lhs rhs", shape=elementwise.broadcast, promotion="widest", traits="numpy_mode")
define(
    "_npi_multiply",
    "lhs rhs",
    shape=elementwise.broadcast,
    promotion="widest",
    traits="numpy_mode",
    formula="a*b",
)
define(
    "_npi_subtract", "lhs rhs", shape=elementwise.broadcast, promotion="widest", traits="merges numpy_mode"
)
define(
    "_npi_true_divide",
    "lhs rhs",
    shape=elementwise.broadcast,
    promotion="quotient",
    traits="numpy_mode",
    formula="a/b",
)
define(
    "_npi_true_divide_scalar",
    "data",
    SCALAR,
    shape=elementwise.unchanged,
    promotion="quotient",
    traits="numpy_mode",
    formula="a/s",
)
define(
    "_npi_rtrue_divide_scalar",
    "data",
    SCALAR,
    shape=elementwise.unchanged,
    promotion="quotient",
    traits="numpy_mode",
    formula="s/a",
)
define(
    "_npi_equal _npi_greater _npi_greater_equal _npi_less _npi_less_equal _npi_not_equal",
    "lhs rhs -> output:bool",
    shape=elementwise.broadcast,
    traits="compares squashes numpy_mode",
)
define(
    """_npi_equal_scalar _npi_greater_equal_scalar _npi_greater_scalar _npi_less_equal_scalar
    _npi_less_scalar _npi_not_equal_scalar""",
    "data:any -> output:bool",
    SCALAR,
    shape=elementwise.unchanged,
    traits="compares squashes numpy_mode",
)
define(
    "_npi_isfinite _npi_isinf _npi_isnan _npi_isneginf _npi_isposinf",
    "x:any -> output:bool",
    shape=elementwise.unchanged,
    traits="numpy_mode",
)
define(
    "_npi_logical_not",
    "x:any -> output:bool",
    shape=elementwise.unchanged,
    traits="compares squashes numpy_mode",
)
define("_npi_share_memory", "a:any b:any -> output:bool", shape=reductions.scalar, traits="numpy_mode")
