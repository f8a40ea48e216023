"""Pooling, with MXNet's conventions for the last window."""

import math
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from mxinspect.backends.refusals import unusual_pooling, unusual_pooling_v1
from mxinspect.backends.torch.registry import Shape, operator, require, rounded_once

_MAX = {1: F.max_pool1d, 2: F.max_pool2d, 3: F.max_pool3d}
_MEAN = {1: F.avg_pool1d, 2: F.avg_pool2d, 3: F.avg_pool3d}


@operator("Pooling", refuses=unusual_pooling)
def pooling(
    x: Tensor,
    *,
    kernel: Shape,
    pool_type: Literal["max", "avg", "sum", "lp"],
    global_pool: bool,
    pooling_convention: Literal["valid", "full", "same"],
    stride: Shape,
    pad: Shape,
    p_value: int | None,
    count_include_pad: bool | None,
    layout: Literal["NCW", "NCHW", "NCDHW", "NWC", "NHWC", "NDHWC"] | None,
) -> Tensor:
    require(3 <= x.ndim <= 5, f"its data has {x.ndim} dimensions, but needs 3 to 5")
    channels_last = layout is not None and layout.endswith("C")
    x = x.movedim(-1, 1) if channels_last else x
    power = p_value if pool_type == "lp" and p_value else 1
    if global_pool:
        y = _global_pool(x, pool_type, power)
    else:
        stride, pad = stride or (1,) * len(kernel), pad[: len(kernel)] or (0,) * len(kernel)
        window = _Window(x, kernel, stride, pad, pooling_convention)
        if pool_type == "max":
            y = window.largest(x)
        elif pool_type == "avg":
            y = window.mean(x, count_include_pad is not False)
        else:
            y = _norm(x, window=window, power=power)
    return y.movedim(1, -1) if channels_last else y


@operator("Pooling_v1", refuses=unusual_pooling_v1)
@rounded_once
def pooling_v1(
    x: Tensor,
    *,
    kernel: Shape,
    pool_type: Literal["max", "avg", "sum"],
    global_pool: bool,
    pooling_convention: Literal["valid", "full"],
    stride: Shape,
    pad: Shape,
) -> Tensor:
    """It pads with zeros even for a maximum, and divides a mean by the whole kernel even at the edge."""
    if global_pool:
        return _global_pool(x, pool_type, 1)
    stride, pad = stride or (1, 1), pad or (0, 0)
    x = F.pad(x, [pad[1], pad[1], pad[0], pad[0]])
    down, across = _Window(x, kernel, stride, (0, 0), pooling_convention).overhang
    if pool_type == "max":
        return F.max_pool2d(F.pad(x, [0, across, 0, down], value=-math.inf), kernel, stride)
    mean = F.avg_pool2d(F.pad(x, [0, across, 0, down]), kernel, stride)
    return mean if pool_type == "avg" else mean * math.prod(kernel)


def _global_pool(x: Tensor, pool_type: str, power: int) -> Tensor:
    axes = list(range(2, x.ndim))
    if pool_type in ("max", "avg"):
        return x.amax(axes, keepdim=True) if pool_type == "max" else x.mean(axes, keepdim=True)
    return _norm(x, window=_Window(x, x.shape[2:], (1,) * len(axes), (0,) * len(axes)), power=power)


@rounded_once
def _norm(x: Tensor, *, window: "_Window", power: int) -> Tensor:
    total = window.sum(x**power)
    return total.sign() * total.abs() ** (1 / power)


class _Window:
    """PyTorch pads by at most half a kernel and drops a last window that starts in the padding, so
    anything but the plain case is padded here."""

    def __init__(
        self, x: Tensor, kernel: Shape, stride: Shape, pad: Shape, convention: str = "valid"
    ) -> None:
        require(x.ndim == len(kernel) + 2, f"its data has {x.ndim} dimensions, but needs {len(kernel) + 2}")
        slack = [size + 2 * p - k for size, p, k in zip(x.shape[2:], pad, kernel, strict=True)]
        require(min(slack) >= 0, f"its kernel {kernel} is larger than its data {tuple(x.shape[2:])}")
        self.kernel, self.stride, self.pad = kernel, stride, pad
        self.overhang = [0] * len(kernel)
        if convention == "full":
            self.overhang = [-room % s for room, s in zip(slack, stride, strict=True)]
        elif convention == "same":  # a window starts at every stride, and nothing is padded before the first
            self.overhang = [k - 1 for k in kernel]
        self.plain = not any(self.overhang) and all(2 * p <= k for p, k in zip(pad, kernel, strict=True))

    def largest(self, x: Tensor) -> Tensor:
        if self.plain:
            return _MAX[len(self.kernel)](x, self.kernel, self.stride, self.pad)
        lowest = (torch.finfo if x.is_floating_point() else torch.iinfo)(x.dtype).min
        return _MAX[len(self.kernel)](self._padded(x, self.pad, lowest), self.kernel, self.stride)

    def mean(self, x: Tensor, count_padding: bool) -> Tensor:
        if self.plain:
            return _MEAN[len(self.kernel)](x, self.kernel, self.stride, self.pad, False, count_padding)
        wide = x.to(torch.promote_types(x.dtype, torch.float32))
        counted = torch.ones_like(wide[:1, :1])
        if count_padding:  # but never the overhang
            counted = F.pad(counted, [p for p in reversed(self.pad) for _ in range(2)], value=1)
        return (self.sum(wide) / self.sum(counted, padded=count_padding).clamp(min=1)).to(x.dtype)

    def sum(self, x: Tensor, padded: bool = False) -> Tensor:
        x = self._padded(x, (0,) * len(self.pad) if padded else self.pad, 0)
        return _MEAN[len(self.kernel)](x, self.kernel, self.stride) * math.prod(self.kernel)

    def _padded(self, x: Tensor, pad: Shape, value: float) -> Tensor:
        sides = [(p, p + more) for p, more in zip(pad, self.overhang, strict=True)]
        return F.pad(x, [width for side in reversed(sides) for width in side], value=value)


def _bin_means(x: Tensor, axis: int, bins: int) -> Tensor:
    size = x.shape[axis]
    edges = [(number * size // bins, ((number + 1) * size + bins - 1) // bins) for number in range(bins)]
    return torch.stack([x.narrow(axis, start, end - start).mean(axis) for start, end in edges], axis)


@operator("_contrib_AdaptiveAvgPooling2D")
@rounded_once
def adaptive_average(x: Tensor, *, output_size: Shape) -> Tensor:
    """On Apple's MPS, PyTorch's own adaptive pooling raises for sizes that do not divide."""
    height, width = (output_size[0], output_size[-1]) if output_size else (1, 1)
    return _bin_means(_bin_means(x, 2, height), 3, width)
