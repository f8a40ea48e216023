"""Functions of one tensor, element by element.

Those that ONNX has no node for are written in a form that is as accurate as a maths library's, also near 0.
"""

import math
from collections.abc import Callable, Sequence
from typing import Literal

from mxinspect.backends.onnx.builder import Builder
from mxinspect.backends.onnx.operators.conversions import as_float, as_number, as_truth, as_wide_float
from mxinspect.backends.onnx.registry import operator, rounded_once
from mxinspect.backends.onnx.values import Size, Unsupported, Value
from mxinspect.model.dtypes import FLOATS, LARGEST

Unary = Callable[[Builder, Value], Value]

# For w = -log(1 - x²) below 5 and above it, highest power first: Giles, "Approximating the erfinv function".
_ERFINV_CENTRE = (
    *(2.81022636e-08, 3.43273939e-07, -3.5233877e-06, -4.39150654e-06, 0.00021858087),
    *(-0.00125372503, -0.00417768164, 0.246640727, 1.50140941),
)
_ERFINV_TAILS = (
    *(-0.000200214257, 0.000100950558, 0.00134934322, -0.00367342844, 0.00573950773),
    *(-0.0076224613, 0.00943887047, 1.00167406, 2.83297682),
)
# Stirling's series in 1/x², and how far up x is moved for that to be as exact as a float64.
_STIRLING, _STIRLING_FROM = (1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12), 16


def _node(op: str) -> Unary:
    return lambda g, x: g.add(op, x)


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    total = x * coefficients[0] + coefficients[1]
    for coefficient in coefficients[2:]:
        total = total * x + coefficient
    return total


def _expm1(g: Builder, x: Value) -> Value:
    return g.add("Tanh", x * 0.5) * (g.add("Exp", x) + 1)


def _log1p(g: Builder, x: Value) -> Value:
    rounded = x + 1
    gained = g.add("Where", g.add("Abs", x) < 1, (rounded - 1 - x) / rounded, 0)
    return g.add("Log", rounded) - gained


def _truncated(g: Builder, x: Value) -> Value:
    return g.add("Where", x < 0, g.add("Ceil", x), g.add("Floor", x))


def _nearest(g: Builder, x: Value, at_halves: Value) -> Value:
    """ONNX rounds halves to even."""
    even = g.add("Round", x)
    return g.add("Where", g.add("Equal", g.add("Abs", x - even), 0.5), at_halves, even)


def _cube_root(g: Builder, x: Value) -> Value:
    x = x.to("float64")  # a float32 is too far from a third
    return g.add("Sign", x) * g.add("Pow", g.add("Abs", x), 1 / 3)


def _erfinv(g: Builder, x: Value) -> Value:
    if x.dtype == "float64":
        raise Unsupported("erfinv as exactly as float64 holds it")
    w = -g.add("Log", (1 - x) * (1 + x))
    centre, tails = _polynomial(w - 2.5, _ERFINV_CENTRE), _polynomial(g.add("Sqrt", w) - 3, _ERFINV_TAILS)
    return x * g.add("Where", w < 5, centre, g.add("Where", w < math.inf, tails, w))


def _log_gamma(g: Builder, x: Value) -> Value:
    x = x.to("float64")
    positive = g.add("Where", x > 0, x, 1 - x)
    steps = g.unsqueeze(positive, [-1]) + g.arange(_STIRLING_FROM, "float64")
    z = positive + _STIRLING_FROM
    series = _polynomial(1 / (z * z), _STIRLING) / z + math.log(2 * math.pi) / 2
    direct = (z - 0.5) * g.add("Log", z) - z + series - g.reduce("ReduceSum", g.add("Log", steps), [-1])
    sine = g.add("Sin", g.add("Abs", x - g.add("Round", x)) * math.pi)
    finite = g.add("Where", x > 0, direct, g.add("Log", math.pi / sine) - direct)
    return g.add("Where", g.add("IsInf", x), math.inf, finite)


def _gamma(g: Builder, x: Value) -> Value:
    x = x.to("float64")
    size, floor = g.add("Exp", _log_gamma(g, x)), g.add("Floor", x)
    signed = g.add("Where", g.add("Mod", floor, 2, fmod=1) < 0, -size, size)
    return g.add("Where", (x < 0) & g.add("Equal", x, floor), math.nan, signed)


def over_root_of(g: Builder, x: Value, size: Size) -> Value:
    if isinstance(size, int):
        return x / math.sqrt(size)
    return x / g.add("Sqrt", g.size(size).to("float64")).to(x.dtype)


# Each of these has a NumPy-mode twin of the same name.
_WITH_TWINS: dict[str, Unary] = {
    **{name: _node(name.capitalize()) for name in ("cos", "cosh", "sin", "sinh", "tan", "tanh")},
    **{f"arc{name}": _node(f"A{name}") for name in ("cos", "cosh", "sin", "sinh", "tan", "tanh")},
    **{name: _node(name.capitalize()) for name in ("exp", "log", "reciprocal", "sqrt")},
    "expm1": rounded_once(_expm1),
    "log1p": rounded_once(_log1p),
    "log10": rounded_once(lambda g, x: g.add("Log", x) / math.log(10)),
    "log2": rounded_once(lambda g, x: g.add("Log", x.to("float64")) / math.log(2)),  # whole at powers of 2
    "cbrt": _cube_root,
    "degrees": rounded_once(lambda g, x: x * (180 / math.pi)),
    "radians": rounded_once(lambda g, x: x * (math.pi / 180)),
}
_OF_FLOATS: dict[tuple[str, ...], Unary] = {
    **{(name, f"_npi_{name}"): function for name, function in _WITH_TWINS.items()},
    ("rcbrt",): lambda g, x: 1 / _cube_root(g, x),
    ("rsqrt",): rounded_once(lambda g, x: g.add("Reciprocal", g.add("Sqrt", x))),
    ("erf",): _node("Erf"),
    ("erfinv",): rounded_once(_erfinv),
    ("gamma",): _gamma,
    ("gammaln",): _log_gamma,
    ("sigmoid", "_npx_sigmoid"): _node("Sigmoid"),
    ("softsign",): _node("Softsign"),
    ("_contrib_div_sqrt_dim",): lambda g, x: over_root_of(g, x, x.shape[-1]),
}
_ROUNDINGS: dict[tuple[str, ...], Unary] = {
    ("ceil", "_npi_ceil"): _node("Ceil"),
    ("floor", "_npi_floor"): _node("Floor"),
    ("fix", "_npi_fix", "trunc", "_npi_trunc"): _truncated,
    ("rint", "_npi_rint"): lambda g, x: _nearest(g, x, g.add("Floor", x)),
    ("round",): lambda g, x: _nearest(g, x, x + g.add("Sign", x) * 0.5),
}
_OF_ANY_NUMBER: dict[tuple[str, ...], Unary] = {
    ("abs", "_npi_absolute"): _node("Abs"),
    ("negative", "_npi_negative"): _node("Neg"),
    ("sign", "_npi_sign"): _node("Sign"),
    ("square", "_npi_square"): lambda g, x: x * x,
    ("relu", "_npx_relu"): lambda g, x: g.add("Relu", x) if x.dtype in FLOATS else g.add("Max", x, 0),
    ("logical_not",): lambda g, x: ~as_truth(x),
}


def _register(names: tuple[str, ...], function: Unary, convert: Callable[[Value], Value]) -> None:
    @operator(*names)
    def unary(g: Builder, x: Value) -> Value:
        return function(g, convert(x)).to(x.dtype)


def _register_rounding(names: tuple[str, ...], function: Unary) -> None:
    @operator(*names)
    def rounded(g: Builder, x: Value) -> Value:
        return function(g, x) if x.dtype in FLOATS else x


for _names, _function in _ROUNDINGS.items():
    _register_rounding(_names, _function)
for _names, _function in _OF_FLOATS.items():
    _register(_names, _function, as_float)
for _names, _function in _OF_ANY_NUMBER.items():
    _register(_names, _function, as_number)


@operator("_npi_around")
def around(g: Builder, x: Value, *, decimals: Literal[0]) -> Value:
    return g.add("Round", x) if x.dtype in FLOATS else x


@operator("_npi_nan_to_num")
def nan_to_num(g: Builder, x: Value, *, nan: float, posinf: float | None, neginf: float | None) -> Value:
    if x.dtype not in FLOATS:
        return x
    largest = LARGEST[x.dtype]
    wide = as_wide_float(x)  # before opset 20, IsInf takes no narrow float
    y = g.add("Where", g.add("IsNaN", x), nan, x)
    y = g.add("Where", g.add("IsInf", wide, detect_negative=0), largest if posinf is None else posinf, y)
    return g.add("Where", g.add("IsInf", wide, detect_positive=0), -largest if neginf is None else neginf, y)
