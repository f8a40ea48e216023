"""Element by element, and products of matrices. Integers are left to the engine, for its rounding."""

from mxinspect.export.torch_source.program import DEVICE, Argument
from mxinspect.export.torch_source.rules import Code, Made, OperatorCall, rule
from mxinspect.export.torch_source.spelling import conversion, literal, number, short
from mxinspect.model.dtypes import FLOATS, LARGEST, NARROW

_SAME_NAME = """abs arccos arccosh arcsin arcsinh arctan arctanh ceil cos cosh erf erfinv exp expm1 fix
floor log log10 log1p log2 reciprocal rsqrt sigmoid sign sin sinh sqrt square tan tanh trunc"""
_ACTIVATIONS = {
    "relu": "F.relu({0})",
    "sigmoid": "torch.sigmoid({0})",
    "softrelu": "F.softplus({0})",
    "softsign": "F.softsign({0})",
    "tanh": "torch.tanh({0})",
    "selu": "F.selu({0})",
    "gelu": "F.gelu({0})",
}
_UNARY = {
    **{prefix + name: f"torch.{name}({{0}})" for name in _SAME_NAME.split() for prefix in ("", "_npi_")},
    **{prefix + name: _ACTIVATIONS[name] for name in ("relu", "sigmoid") for prefix in ("", "_npx_")},
    **dict.fromkeys(["negative", "_npi_negative"], "-{0}"),
    "_npi_absolute": "torch.abs({0})",
    "softsign": "F.softsign({0})",
    "degrees": "torch.rad2deg({0})",
    "radians": "torch.deg2rad({0})",
    "gammaln": "torch.lgamma({0})",
    "_contrib_div_sqrt_dim": "{0} / {0}.shape[-1] ** 0.5",
}
# Python's operator, with MXNet's words for it: between tensors, with a scalar, and in NumPy mode.
_INFIX = {
    "+": ("add", "plus", "add"),
    "-": ("sub", "minus", "subtract"),
    "*": ("mul", "mul", "multiply"),
    "/": ("div", "div", "true_divide"),
    "**": ("power", "power", "power"),
}
_COMPARISONS = {
    "equal": "==",
    "not_equal": "!=",
    "greater": ">",
    "greater_equal": ">=",
    "lesser": "<",
    "lesser_equal": "<=",
}


def _plain(form: str, *names: str) -> None:
    """`form` has `{0}` and `{1}` for the inputs, and `{scalar}`."""

    @rule(*names)
    def write(call: OperatorCall) -> Made:
        scalar = getattr(call.attrs, "scalar", 0)
        if not call.is_float or not _holds(call.dtypes[0], scalar):
            return None
        filled = form.replace("{scalar}", f"({number(scalar, call.dtypes[0])})")
        if "shape" in form:
            return filled.format(*call.inputs)
        return call.elementwise(filled, is_fresh=form in ("{0} + {1}", "{0} - {1}"))


def _holds(dtype: str, scalar: float) -> bool:
    """MXNet rounds a scalar to the tensor's dtype, which matters where it becomes inf or zero."""
    return dtype == "float64" or not scalar or 4 / LARGEST[dtype] <= abs(scalar) <= LARGEST[dtype]


for _name, _form in _UNARY.items():
    _plain(_form, _name)
for _sign, (_word, _scalar_word, _numpy_word) in _INFIX.items():
    _plain(
        f"{{0}} {_sign} {{1}}", f"elemwise_{_word}", f"broadcast_{_word}", f"_{_word}", f"_npi_{_numpy_word}"
    )
    _plain(f"{{0}} {_sign} {{scalar}}", f"_{_scalar_word}_scalar", f"_npi_{_numpy_word}_scalar")
    _plain(f"{{scalar}} {_sign} {{0}}", f"_r{_scalar_word}_scalar", f"_npi_r{_numpy_word}_scalar")
for _word, _sign in _COMPARISONS.items():
    _plain(f"({{0}} {_sign} {{1}}).to({{0}}.dtype)", f"_{_word}", f"broadcast_{_word}")
    _plain(f"({{0}} {_sign} {{scalar}}).to({{0}}.dtype)", f"_{_word}_scalar")
    _plain(f"{{0}} {_sign} {{1}}", f"_npi_{_word.replace('lesser', 'less')}")
    _plain(f"{{0}} {_sign} {{scalar}}", f"_npi_{_word.replace('lesser', 'less')}_scalar")
for _word, _bound in (("maximum", "min"), ("minimum", "max")):
    _plain(f"torch.{_word}({{0}}, {{1}})", f"_{_word}", f"broadcast_{_word}")
    _plain(f"{{0}}.clamp({_bound}={{scalar}})", f"_{_word}_scalar")


@rule("Activation", "LeakyReLU")
def activation(call: OperatorCall) -> Made:
    kind = call.attrs.act_type
    if kind in ("leaky", "elu"):
        function = "F.elu" if kind == "elu" else "F.leaky_relu"
        return call.elementwise(f"{function}({{0}}, {number(call.attrs.slope)})")
    if kind == "rrelu":
        slope = number((call.attrs.lower_bound + call.attrs.upper_bound) / 2)
        return [call.elementwise(f"F.leaky_relu({{0}}, {slope})"), call.elementwise("torch.zeros_like({0})")]
    if kind != "prelu":
        return call.elementwise(_ACTIVATIONS[kind]) if kind in _ACTIVATIONS else None
    if not (held := call.weights("weight")) or call.rank(1) != 1 or call.rank() < 2:
        return None
    arguments = [Argument("num_parameters", str(held["weight"].array.size))]
    return f"{call.layer('prelu', 'nn.PReLU', arguments, held)}({call.x})"


@rule("clip")
def clip(call: OperatorCall) -> Made:
    low, high = call.attrs.a_min, call.attrs.a_max
    if not (call.is_float and low <= high and _holds(call.dtypes[0], low) and _holds(call.dtypes[0], high)):
        return None
    bounds = f"{number(low)}, {number(high)}"
    return call.elementwise("F.relu6({0})" if bounds == "0, 6" else f"{{0}}.clamp({bounds})")


@rule("hard_sigmoid")
def hard_sigmoid(call: OperatorCall) -> Made:
    a = call.attrs
    return (
        None if call.dtypes[0] in NARROW else f"({call.x} * {number(a.alpha)} + {number(a.beta)}).clamp(0, 1)"
    )


@rule("add_n")
def add_n(call: OperatorCall) -> Made:
    if call.dtypes[0] in NARROW:
        return None
    return f"sum([{', '.join(call.inputs)}])" if call.inputs[3:] else " + ".join(call.inputs)


@rule("softmax", "log_softmax")
def softmax(call: OperatorCall) -> Made:
    a = call.attrs
    if len(call.inputs) > 1 or a.temperature not in (None, 1) or call.output_dtype != call.dtypes[0]:
        return None
    return f"{call.x}.{call.op}({a.axis})"


@rule("SoftmaxActivation")
def softmax_activation(call: OperatorCall) -> Made:
    return f"{call.x}.softmax({1 if call.attrs.mode == 'channel' else -1})"


@rule("_copy", "_np_copy", "make_loss", "MakeLoss", "amp_cast", "amp_multicast")
def identity(call: OperatorCall) -> Made:
    """AMP's casts are the promotion that every node's inputs have had."""
    return [operand.as_it_is() for operand in call.operands]


@rule("Cast")
def cast(call: OperatorCall) -> Made:
    x = call.operands[0]
    return (x if call.dtypes[0] == call.output_dtype else x.to(call.output_dtype)).as_it_is()


@rule("BlockGrad")
def block_gradient(call: OperatorCall) -> Made:
    return call.elementwise("{0}.detach()")


@rule("where")
def where(call: OperatorCall) -> Made:
    is_by_element = call.rank(0) == call.rank(1) >= 0
    return call.elementwise("torch.where({0} != 0, {1}, {2})") if is_by_element else None


@rule("zeros_like", "ones_like")
def filled_like(call: OperatorCall) -> Made:
    return Code(f"torch.{call.op}({call.x})", is_zero=call.op == "zeros_like")


@rule("_zeros", "_ones", "_npi_zeros", "_npi_ones")
def filled(call: OperatorCall) -> Made:
    shape = call.scope.open_shape(call) if call.is_open else literal(call.attrs.shape)
    function = call.op.rpartition("_")[2]
    code = f"torch.{function}({shape}, dtype=torch.{call.output_dtype}, device={DEVICE})"
    return Code(code, is_zero=function == "zeros")


@rule("_full")
def full(call: OperatorCall) -> Made:
    if call.is_open or call.output_dtype != "float32" or not _holds("float32", call.attrs.value):
        return None
    return f"torch.full({literal(call.attrs.shape)}, {literal(short(call.attrs.value))}, device={DEVICE})"


@rule("_arange", "_npi_arange")
def arange(call: OperatorCall) -> Made:
    a = call.attrs
    bounds = [a.start] if a.stop is None else [a.stop] if not a.start else [a.start, a.stop]
    is_whole = all(float(bound).is_integer() and 0 <= bound < 1e6 for bound in bounds)
    if call.is_open or a.step != 1 or a.repeat != 1 or not is_whole:
        return None
    return f"torch.arange({', '.join(map(number, bounds))}, device={DEVICE}){conversion(call.output_dtype)}"


@rule("_contrib_arange_like")
def arange_like(call: OperatorCall) -> Made:
    a, x = call.attrs, call.x
    if a.axis is None or (a.start, a.step, a.repeat) != (0, 1, 1):
        return None
    return f"torch.arange({x}.shape[{a.axis}], device={x}.device).to({x}.dtype)"


@rule("dot", "_np_dot", "batch_dot", "_npi_matmul")
def product(call: OperatorCall) -> Made:
    if call.dtypes[0] not in FLOATS or (
        call.op in ("dot", "_np_dot") and not call.rank(0) == call.rank(1) == 2
    ):
        return None
    left, right = (".mT" if getattr(call.attrs, f"transpose_{side}", False) else "" for side in "ab")
    return f"{call.inputs[0]}{left} @ {call.inputs[1]}{right}"
