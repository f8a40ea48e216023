"""Normalisations."""

import math
from collections.abc import Sequence
from typing import Literal

from mxinspect.backends.onnx.builder import Builder
from mxinspect.backends.onnx.registry import axis_of, operator, require, rounded_once
from mxinspect.backends.onnx.values import Value


@operator(
    "BatchNorm",
    "BatchNorm_v1",
    "_contrib_SyncBatchNorm",
    ignores=("momentum", "use_global_stats"),
)
@rounded_once
def batch_norm(
    g: Builder,
    x: Value,
    gamma: Value,
    beta: Value,
    mean: Value,
    variance: Value,
    *,
    eps: float,
    fix_gamma: bool,
    output_mean_var: Literal[False],
    axis: int = 1,  # not every spelling of it has one
) -> Value:
    if fix_gamma:
        gamma = g.folded(g.full(gamma.shape, 1, gamma.dtype))
    # ONNX wants the channels second, so a vector of them becomes a batch of one.
    is_vector = x.ndim == 1
    x = g.unsqueeze(x, [0]) if is_vector else g.move_axis(x, axis, 1)
    y = g.add("BatchNormalization", x, gamma, beta, mean, variance, epsilon=eps)
    return g.squeeze(y, [0]) if is_vector else g.move_axis(y, 1, axis)


@operator("LayerNorm")
def layer_norm(
    g: Builder, x: Value, gamma: Value, beta: Value, *, axis: int, eps: float, output_mean_var: Literal[False]
) -> Value:
    x = g.move_axis(x, axis, -1)
    if g.opset >= 17:
        y = g.add("LayerNormalization", x, gamma, beta, axis=-1, epsilon=eps, shape=x.shape)
    else:
        y = _standardized(g, x, gamma, beta, axes=[-1], eps=eps)
    return g.move_axis(y, -1, axis)


@rounded_once
def _standardized(
    g: Builder, x: Value, gamma: Value, beta: Value, *, axes: Sequence[int], eps: float
) -> Value:
    centred = x - g.reduce("ReduceMean", x, axes, keepdims=True)
    variance = g.reduce("ReduceMean", g.add("Pow", centred, 2), axes, keepdims=True)
    return centred / g.add("Sqrt", variance + eps) * gamma + beta


@operator("InstanceNorm")
def instance_norm(g: Builder, x: Value, gamma: Value, beta: Value, *, eps: float) -> Value:
    if x.dtype != "float64":
        return g.add("InstanceNormalization", x, gamma, beta, epsilon=eps, shape=x.shape)
    # ONNX Runtime has no kernel for that one.
    gamma, beta = (g.folded(g.unsqueeze(by_channel, range(1, x.ndim - 1))) for by_channel in (gamma, beta))
    return _standardized(g, x, gamma, beta, axes=range(2, x.ndim), eps=eps)


@operator("GroupNorm")
def group_norm(
    g: Builder,
    x: Value,
    gamma: Value,
    beta: Value,
    *,
    num_groups: int,
    eps: float,
    output_mean_var: Literal[False],
) -> Value:
    """MXNet 1.x has a gamma and a beta for each group, not for each channel as ONNX's has."""
    groups = g.reshape(x, [x.shape[0], num_groups, math.prod(x.shape[2:], start=x.shape[1] // num_groups)])
    return g.reshape(instance_norm(g, groups, gamma, beta, eps=eps), x.shape)


@operator("L2Normalization")
def l2_normalization(
    g: Builder, x: Value, *, eps: float, mode: Literal["instance", "channel", "spatial"]
) -> Value:
    """ONNX's LpNormalization has no eps."""
    axes = [1] if mode == "channel" else range(axis_of(1 if mode == "instance" else 2, x.ndim), x.ndim)
    wide = x if x.dtype == "float64" else x.to("float32")
    squares = g.reduce("ReduceSumSquare", wide, axes, keepdims=True)
    return (wide / g.add("Sqrt", squares + g.folded(g.constant(eps, x.dtype).to(wide.dtype)))).to(x.dtype)


@operator("LRN")
def local_response_norm(
    g: Builder, x: Value, *, nsize: int, alpha: float, beta: float, knorm: float
) -> Value:
    require(nsize % 2, "its nsize must be odd")
    return g.add("LRN", x, size=nsize, alpha=alpha, beta=beta, bias=knorm)
