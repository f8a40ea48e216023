"""Activations, the softmax family and loss heads."""

import math
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from mxinspect.backends.torch.registry import Context, Shape, operator, require, rounded_once

_ACTIVATIONS = {
    "relu": torch.relu,
    "sigmoid": torch.sigmoid,
    "softrelu": F.softplus,
    "softsign": F.softsign,
    "tanh": torch.tanh,
}


@operator("Activation")
def activation(x: Tensor, *, act_type: Literal["relu", "sigmoid", "softrelu", "softsign", "tanh"]) -> Tensor:
    return _ACTIVATIONS[act_type](x)


@operator("LeakyReLU")
def leaky_relu(
    x: Tensor,
    gamma: Tensor | None = None,
    *,
    act_type: Literal["leaky", "prelu", "elu", "selu", "gelu", "rrelu"],
    slope: float,
    lower_bound: float,
    upper_bound: float,
) -> Tensor | tuple[Tensor, Tensor]:
    if act_type == "rrelu":  # only training draws the slopes, and fills the second output with them
        return F.leaky_relu(x, (lower_bound + upper_bound) / 2), torch.zeros_like(x)
    if gamma is not None and gamma.ndim == 1 and x.ndim > 1:
        return F.prelu(x, gamma)
    if gamma is not None:
        require(gamma.ndim <= min(x.ndim, 2), f"its gamma, {tuple(gamma.shape)}, is not by batch and channel")
        return torch.where(x > 0, x, x * gamma.reshape(*gamma.shape, *[1] * (x.ndim - gamma.ndim)))
    if act_type in ("selu", "gelu"):
        return F.selu(x) if act_type == "selu" else F.gelu(x)
    return F.elu(x, slope) if act_type == "elu" else F.leaky_relu(x, slope)


@operator("hard_sigmoid")
@rounded_once
def hard_sigmoid(x: Tensor, *, alpha: float, beta: float) -> Tensor:
    return (alpha * x + beta).clamp(0, 1)


@operator("_contrib_quadratic")
@rounded_once
def quadratic(x: Tensor, *, a: float, b: float, c: float) -> Tensor:
    return (a * x + b) * x + c


@operator("smooth_l1")
@rounded_once
def smooth_l1(x: Tensor, *, scalar: float) -> Tensor:
    knee = 1 / scalar**2
    return torch.where(x.abs() > knee, x.abs() - knee / 2, x * x / (2 * knee))


@operator("Dropout")
def dropout(x: Tensor, *, p: float, mode: Literal["training"], axes: Shape, context: Context) -> Tensor:
    if not context.training:
        return x
    return x * F.dropout(x.new_ones([1 if axis in axes else size for axis, size in enumerate(x.shape)]), p)


def _logits(x: Tensor, temperature: float | None, dtype: torch.dtype | None) -> Tensor:
    wide = x.to(torch.promote_types(x.dtype, torch.promote_types(dtype or x.dtype, torch.float32)))
    return wide if temperature in (None, 1) else wide / temperature


@operator("softmax")
def softmax(
    x: Tensor,
    length: Tensor | None = None,
    *,
    axis: int,
    temperature: float | None,
    dtype: torch.dtype | None,
    use_length: bool | None,
) -> Tensor:
    logits = _logits(x, temperature, dtype)
    if length is None:
        return logits.softmax(axis).to(dtype or x.dtype)
    beyond = (torch.arange(x.shape[axis], device=x.device) >= length.long()[..., None]).movedim(-1, axis)
    return logits.masked_fill(beyond, -math.inf).softmax(axis).masked_fill(beyond, 0).to(dtype or x.dtype)


@operator("log_softmax")
def log_softmax(
    x: Tensor,
    *,
    axis: int,
    temperature: float | None,
    dtype: torch.dtype | None,
    use_length: Literal[False] | None,
) -> Tensor:
    return _logits(x, temperature, dtype).log_softmax(axis).to(dtype or x.dtype)


@operator("softmin")
def softmin(x: Tensor, *, axis: int, temperature: float | None, dtype: torch.dtype | None) -> Tensor:
    return softmax(-x, axis=axis, temperature=temperature, dtype=dtype, use_length=False)


@operator("SoftmaxActivation")
def softmax_activation(x: Tensor, *, mode: Literal["instance", "channel"]) -> Tensor:
    return x.softmax(1 if mode == "channel" else -1)


@operator("SoftmaxOutput")
def softmax_output(x: Tensor, label: Tensor, *, multi_output: bool, preserve_shape: bool) -> Tensor:
    if multi_output or preserve_shape:
        return x.softmax(1 if multi_output else -1)
    return x.flatten(1).softmax(1).reshape(x.shape)


@operator("LinearRegressionOutput", "MAERegressionOutput", "SVMOutput")
def regression_output(x: Tensor, label: Tensor) -> Tensor:
    return x


@operator("IdentityAttachKLSparseReg")
def sparseness_penalty(x: Tensor, moving_average: Tensor) -> Tensor:
    return x


@operator("LogisticRegressionOutput")
def logistic_output(x: Tensor, label: Tensor) -> Tensor:
    return x.sigmoid()
