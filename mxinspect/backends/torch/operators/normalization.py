"""Normalisations."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from mxinspect.backends.torch.registry import Context, axis_of, operator, require, rounded_once
from mxinspect.backends.torch.tensors import scalar_of


@operator("BatchNorm", "BatchNorm_v1", "_contrib_SyncBatchNorm")
def batch_norm(
    x: Tensor,
    gamma: Tensor,
    beta: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    eps: float,
    momentum: float,
    fix_gamma: bool,
    use_global_stats: bool,
    output_mean_var: Literal[False],
    axis: int = 1,  # not every spelling of it has one
    context: Context,
) -> Tensor:
    gamma = torch.ones_like(gamma) if fix_gamma else gamma
    # PyTorch wants the channels second, so a vector of them becomes a batch of one.
    is_vector = x.ndim == 1
    x = x[None] if is_vector else x if axis == 1 else x.movedim(axis, 1)
    if context.training and not use_global_stats:
        with torch.no_grad():  # PyTorch would keep the unbiased variance; MXNet keeps the biased one
            spread, centre = torch.var_mean(x.to(mean.dtype), [0, *range(2, x.ndim)], correction=0)
            mean.lerp_(centre, 1 - momentum)
            variance.lerp_(spread, 1 - momentum)
        y = F.batch_norm(x, None, None, gamma, beta, training=True, eps=eps)
    else:
        y = torch.batch_norm(x, gamma, beta, mean, variance, False, 0.0, eps, torch.backends.cudnn.enabled)
    return y[0] if is_vector else y if axis == 1 else y.movedim(1, axis)


@operator("LayerNorm")
def layer_norm(
    x: Tensor, gamma: Tensor, beta: Tensor, *, axis: int, eps: float, output_mean_var: Literal[False]
) -> Tensor:
    return F.layer_norm(x.movedim(axis, -1), gamma.shape, gamma, beta, eps).movedim(-1, axis)


def _standardized(rows: Tensor, gamma: Tensor, beta: Tensor, eps: float) -> Tensor:
    return F.layer_norm(rows, rows.shape[2:], eps=eps) * gamma[:, None] + beta[:, None]


@operator("InstanceNorm")
@rounded_once
def instance_norm(x: Tensor, gamma: Tensor, beta: Tensor, *, eps: float) -> Tensor:
    return _standardized(x.flatten(2), gamma, beta, eps).reshape(x.shape)


@operator("GroupNorm")
@rounded_once
def group_norm(
    x: Tensor, gamma: Tensor, beta: Tensor, *, num_groups: int, eps: float, output_mean_var: Literal[False]
) -> Tensor:
    """MXNet 1.x has a gamma and a beta for each group, not for each channel."""
    return _standardized(x.unflatten(1, (num_groups, -1)).flatten(2), gamma, beta, eps).reshape(x.shape)


@operator("L2Normalization")
def l2_normalization(x: Tensor, *, eps: float, mode: Literal["instance", "channel", "spatial"]) -> Tensor:
    axes = [1] if mode == "channel" else list(range(axis_of(1 if mode == "instance" else 2, x.ndim), x.ndim))
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    return (wide / (wide.square().sum(axes, keepdim=True) + scalar_of(eps, x.dtype)).sqrt()).to(x.dtype)


@operator("LRN")
@rounded_once
def local_response_norm(x: Tensor, *, nsize: int, alpha: float, beta: float, knorm: float) -> Tensor:
    require(nsize % 2, "its nsize must be odd")
    return F.local_response_norm(x, nsize, alpha, beta, knorm)
