"""Element by element: functions of two tensors, and of a tensor and a scalar; and casts."""

import functools
from collections.abc import Callable

from mxinspect.backends.onnx.builder import Builder
from mxinspect.backends.onnx.operators.conversions import as_float, as_number, as_truth, chosen
from mxinspect.backends.onnx.registry import operator, rounded_once
from mxinspect.backends.onnx.values import Value
from mxinspect.model.dtypes import FLOATS

Binary = Callable[[Builder, Value, Value], Value]


def _node(op: str, convert: Callable[[Value], Value] = as_number) -> Binary:
    return lambda g, a, b: g.add(op, convert(a), convert(b))


def _not_equal(g: Builder, a: Value, b: Value) -> Value:
    return ~g.add("Equal", as_number(a), as_number(b))


@rounded_once
def _modulo(g: Builder, a: Value, b: Value) -> Value:
    """The result has the divisor's sign, and is 0 where that is 0."""
    a, b = as_number(a), as_number(b)
    by_zero = g.add("Equal", b, 0)
    if a.dtype not in FLOATS:
        return g.add("Mod", a, g.add("Where", by_zero, 1, b))
    rest = g.add("Mod", a, b, fmod=1)  # for floats ONNX has only the one with the dividend's sign
    return g.add("Where", by_zero, 0, g.add("Where", rest * g.add("Sign", b) < 0, rest + b, rest))


def _hypotenuse(g: Builder, a: Value, b: Value) -> Value:
    a, b = a.to("float64"), b.to("float64")  # the squares would overflow
    return g.add("Sqrt", a * a + b * b)


# By the stem of MXNet's names: `_mod` for equal shapes, `broadcast_mod`, `_mod_scalar` and `_rmod_scalar`.
BINARY: dict[str, Binary] = {
    "mod": _modulo,
    "power": _node("Pow", as_float),
    "maximum": _node("Max"),
    "minimum": _node("Min"),
    "hypot": _hypotenuse,
    "equal": _node("Equal"),
    "not_equal": _not_equal,
    "greater": _node("Greater"),
    "greater_equal": _node("GreaterOrEqual"),
    "lesser": _node("Less"),
    "lesser_equal": _node("LessOrEqual"),
    "logical_and": _node("And", as_truth),
    "logical_or": _node("Or", as_truth),
    "logical_xor": _node("Xor", as_truth),
}
# The four whose names follow no one stem: for tensors, for scalars, and in NumPy mode.
_ARITHMETIC: dict[tuple[str, str, str], Binary] = {
    ("add", "plus", "add"): _node("Add"),
    ("sub", "minus", "subtract"): _node("Sub"),
    ("mul", "mul", "multiply"): _node("Mul"),
    ("div", "div", "true_divide"): _node("Div"),
}
_NOT_COMMUTATIVE = ("minus", "subtract", "div", "true_divide", "mod", "power")


def _register_binary(function: Binary, *names: str) -> None:
    @operator(*names)
    def binary(g: Builder, a: Value, b: Value) -> Value:
        return function(g, a, b).to(a.dtype)


def _register_scalar(function: Binary, prefix: str, stem: str) -> None:
    """MXNet first rounds a scalar to the tensor's dtype, so that in float16 1e18 is inf."""

    @operator(f"{prefix}{stem}_scalar")
    def scalar_second(g: Builder, x: Value, *, scalar: float) -> Value:
        return function(g, x, g.constant(scalar, x.dtype)).to(x.dtype)

    def scalar_first(g: Builder, x: Value, *, scalar: float) -> Value:
        return function(g, g.constant(scalar, x.dtype), x).to(x.dtype)

    if stem in _NOT_COMMUTATIVE:
        operator(f"{prefix}r{stem}_scalar")(scalar_first)


for _stem, _binary in BINARY.items():
    _register_binary(_binary, f"broadcast_{_stem}", f"_{_stem}")
    _register_scalar(_binary, "_", _stem)
for (_stem, _scalar_stem, _numpy_stem), _binary in _ARITHMETIC.items():
    _register_binary(_binary, f"broadcast_{_stem}", f"elemwise_{_stem}", f"_npi_{_numpy_stem}")
    _register_scalar(_binary, "_", _scalar_stem)
    _register_scalar(_binary, "_npi_", _numpy_stem)
for _stem in ("mod", "power"):
    _register_binary(BINARY[_stem], f"_npi_{_stem}")
    _register_scalar(BINARY[_stem], "_npi_", _stem)
_register_binary(_hypotenuse, "_npi_hypot")


@operator("_copy", "_np_copy", "make_loss", "BlockGrad")
@operator("cast_storage")
@operator("MakeLoss")
def identity(g: Builder, x: Value) -> Value:
    return x


@operator("add_n")
def add_n(g: Builder, *terms: Value) -> Value:
    if terms[0].dtype in FLOATS and len(terms) > 2:
        return g.add("Sum", *terms)
    return functools.reduce(Value.__add__, map(as_number, terms)).to(terms[0].dtype)


@operator("clip")
def clip(g: Builder, x: Value, *, a_min: float, a_max: float) -> Value:
    bounds = [g.constant(bound, "float32") for bound in (a_min, a_max)]
    low, high = (g.folded(bound.to(x.dtype)) for bound in bounds)
    if x.dtype in FLOATS and a_min <= a_max:
        return g.add("Clip", x, low, high)
    # MXNet compares as floats, the upper bound first, so a bound that an integer cannot hold does no harm.
    wide = as_float(x)
    return chosen(bounds[1].to(wide.dtype) < wide, high, chosen(wide < bounds[0].to(wide.dtype), low, x))


@operator("Cast")
def cast(g: Builder, x: Value, *, dtype: str) -> Value:
    return x.to(dtype)


@operator("amp_cast", "amp_multicast")
def amp_cast(g: Builder, *inputs: Value) -> tuple[Value, ...]:
    """These cast only by promotion, which is applied to the inputs of any operator that has one."""
    return inputs
