"""The cost volume of optical flow and stereo networks."""

import torch
import torch.nn.functional as F
from torch import Tensor

from mxinspect.backends.torch.registry import operator, rounded_once


@operator("Correlation")
@rounded_once
def correlation(
    first: Tensor,
    second: Tensor,
    *,
    kernel_size: int,
    max_displacement: int,
    stride1: int,
    stride2: int,
    pad_size: int,
    is_multiply: bool,
) -> Tensor:
    """A channel for each shift of the second picture, with its mean product or distance in each window."""
    first, second = F.pad(first, [pad_size] * 4), F.pad(second, [pad_size] * 4)
    height, width = (size - 2 * max_displacement for size in first.shape[2:])
    first = first.narrow(2, max_displacement, height).narrow(3, max_displacement, width)
    starts = range(max_displacement % stride2, 2 * max_displacement + 1, stride2)
    shifted = (second.narrow(2, top, height).narrow(3, left, width) for top in starts for left in starts)
    costs = [(first * x if is_multiply else (first - x).abs()).mean(1) for x in shifted]
    return F.avg_pool2d(torch.stack(costs, 1), kernel_size, stride1)
