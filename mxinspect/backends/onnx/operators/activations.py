"""Activations, the softmax family and loss heads."""

import math
from typing import Literal

from mxinspect.backends.onnx.builder import Builder
from mxinspect.backends.onnx.registry import axis_of, operator, require, rounded_once
from mxinspect.backends.onnx.values import Value

_ACTIVATIONS = {
    "relu": "Relu",
    "sigmoid": "Sigmoid",
    "softrelu": "Softplus",
    "softsign": "Softsign",
    "tanh": "Tanh",
}


@operator("Activation")
def activation(
    g: Builder, x: Value, *, act_type: Literal["relu", "sigmoid", "softrelu", "softsign", "tanh"]
) -> Value:
    return g.add(_ACTIVATIONS[act_type], x)


@operator("LeakyReLU")
def leaky_relu(
    g: Builder,
    x: Value,
    gamma: Value | None = None,
    *,
    act_type: Literal["leaky", "prelu", "elu", "selu", "gelu", "rrelu"],
    slope: float,
    lower_bound: float,
    upper_bound: float,
) -> Value | list[Value]:
    if act_type == "rrelu":  # only training draws the slopes, and fills the second output with them
        return [g.add("LeakyRelu", x, alpha=(lower_bound + upper_bound) / 2), g.full(x.shape, 0, x.dtype)]
    if gamma is not None:
        require(gamma.ndim <= min(x.ndim, 2), f"its gamma, {gamma.shape}, is not by batch and channel")
        return g.add("PRelu", x, g.folded(g.unsqueeze(gamma, range(gamma.ndim, gamma.ndim + x.ndim - 2))))
    if act_type == "gelu":
        return g.add("Gelu", x) if g.opset >= 20 else _gelu(g, x)
    if act_type == "selu":
        return g.add("Selu", x)
    return g.add("Elu" if act_type == "elu" else "LeakyRelu", x, alpha=slope)


@rounded_once
def _gelu(g: Builder, x: Value) -> Value:
    """In the order that ONNX Runtime knows it by, and fuses."""
    return x * (g.add("Erf", x / math.sqrt(2)) + 1) * 0.5


@operator("hard_sigmoid")
def hard_sigmoid(g: Builder, x: Value, *, alpha: float, beta: float) -> Value:
    return g.add("HardSigmoid", x, alpha=alpha, beta=beta)


@operator("_contrib_quadratic")
@rounded_once
def quadratic(g: Builder, x: Value, *, a: float, b: float, c: float) -> Value:
    return (a * x + b) * x + c


@operator("smooth_l1")
@rounded_once
def smooth_l1(g: Builder, x: Value, *, scalar: float) -> Value:
    knee, magnitude = 1 / scalar**2, g.add("Abs", x)
    return g.add("Where", magnitude > knee, magnitude - knee / 2, x * x / (2 * knee))


@operator("Dropout", ignores=("p", "axes"))
def dropout(g: Builder, x: Value, *, mode: Literal["training"]) -> Value:
    return x


def _logits(x: Value, temperature: float | None, dtype: str | None) -> Value:
    """Widened only where the result is wider, or a step would round them."""
    if dtype in (None, x.dtype) and temperature in (None, 1):
        return x
    wide = x.to("float64" if "float64" in (x.dtype, dtype) else "float32")
    return wide / temperature if temperature and temperature != 1 else wide


@operator("softmax", ignores=("use_length",))
def softmax(
    g: Builder,
    x: Value,
    length: Value | None = None,
    *,
    axis: int,
    temperature: float | None,
    dtype: str | None,
) -> Value:
    logits, axis = _logits(x, temperature, dtype), axis_of(axis, x.ndim)
    if length is None:
        return g.add("Softmax", logits, axis=axis).to(dtype or x.dtype)
    places = g.unsqueeze(g.arange(x.shape[axis]), range(1, x.ndim - axis))
    within = places < g.unsqueeze(length.to("int64"), [axis])
    shares = g.add("Softmax", g.add("Where", within, logits, -math.inf), axis=axis)
    return g.add("Where", within, shares, 0).to(dtype or x.dtype)


@operator("log_softmax")
def log_softmax(
    g: Builder,
    x: Value,
    *,
    axis: int,
    temperature: float | None,
    dtype: str | None,
    use_length: Literal[False] | None,
) -> Value:
    return g.add("LogSoftmax", _logits(x, temperature, dtype), axis=axis).to(dtype or x.dtype)


@operator("softmin")
def softmin(g: Builder, x: Value, *, axis: int, temperature: float | None, dtype: str | None) -> Value:
    return softmax(g, -x, axis=axis, temperature=temperature, dtype=dtype)


@operator("SoftmaxActivation")
def softmax_activation(g: Builder, x: Value, *, mode: Literal["instance", "channel"]) -> Value:
    return g.add("Softmax", x, axis=1 if mode == "channel" else -1)


@operator("SoftmaxOutput")
def softmax_output(g: Builder, x: Value, label: Value, *, multi_output: bool, preserve_shape: bool) -> Value:
    if multi_output or preserve_shape or x.ndim == 2:
        return g.add("Softmax", x, axis=1 if multi_output else -1)
    return g.reshape(g.add("Softmax", g.add("Flatten", x), axis=1), x.shape)


@operator("LinearRegressionOutput", "MAERegressionOutput")
@operator("SVMOutput")
def regression_output(g: Builder, x: Value, label: Value) -> Value:
    return x


@operator("IdentityAttachKLSparseReg")
def sparseness_penalty(g: Builder, x: Value, moving_average: Value) -> Value:
    return x


@operator("LogisticRegressionOutput")
def logistic_output(g: Builder, x: Value, label: Value) -> Value:
    return g.add("Sigmoid", x)
