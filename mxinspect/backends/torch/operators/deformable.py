"""Convolutions that sample the picture at learned offsets."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from mxinspect.backends.torch.registry import Shape, operator, rounded_once


@operator("_contrib_DeformableConvolution", "_contrib_ModulatedDeformableConvolution")
@rounded_once
def deformable_convolution(
    x: Tensor,
    offsets: Tensor,
    *others: Tensor,
    kernel: Shape,
    stride: Shape,
    dilate: Shape,
    pad: Shape,
    num_group: int,
    num_deformable_group: int,
    no_bias: bool,
    layout: Literal["NCHW", None],
) -> Tensor:
    """`others` are the mask if it is modulated, the weight, and the bias if there is one."""
    mask = others[0] if len(others) == 3 - no_bias else None
    weight, *bias = others[mask is not None :]
    stride, dilate, pad = stride or (1, 1), dilate or (1, 1), pad or (0, 0)
    (batch, _, height, width), (rows, columns) = x.shape, offsets.shape[2:]

    def regular(axis: int, count: int) -> Tensor:
        taps = torch.arange(kernel[axis], device=x.device)[:, None] * dilate[axis] - pad[axis]
        return taps + torch.arange(count, device=x.device) * stride[axis]

    down, across = offsets.reshape(-1, *kernel, 2, rows, columns).unbind(3)
    down = (down + regular(0, rows)[:, None, :, None]).flatten(1, 3)
    across = (across + regular(1, columns)[:, None]).flatten(1, 3)
    edge = "zeros"
    if mask is None:  # it reads nothing before the first pixel, and repeats the last for one pixel more
        mask, edge = (down >= 0) & (down < height) & (across >= 0) & (across < width), "border"
    grid = torch.stack([(2 * across + 1) / width - 1, (2 * down + 1) / height - 1], -1)
    x = x.unflatten(1, (num_deformable_group, -1)).flatten(0, 1)
    samples = (
        F.grid_sample(x, grid, padding_mode=edge, align_corners=False) * mask.reshape(down.shape)[:, None]
    )
    samples = samples.reshape(batch, -1, rows, columns)
    return F.conv2d(samples, weight.flatten(1)[..., None, None], *bias, groups=num_group)
