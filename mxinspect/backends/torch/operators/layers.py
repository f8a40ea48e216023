"""The layers that hold most of a model's weights."""

from typing import Literal

import torch.nn.functional as F
from torch import Tensor

from mxinspect.backends.refusals import unusual_kernel
from mxinspect.backends.torch.registry import Shape, operator, require

_CONVOLUTIONS = {1: F.conv1d, 2: F.conv2d, 3: F.conv3d}
_DECONVOLUTIONS = {1: F.conv_transpose1d, 2: F.conv_transpose2d, 3: F.conv_transpose3d}


@operator("FullyConnected")
def fully_connected(x: Tensor, weight: Tensor, bias: Tensor | None = None, *, flatten: bool) -> Tensor:
    return F.linear(x.reshape(x.shape[0], -1) if flatten and x.ndim != 2 else x, weight, bias)


@operator("Embedding")
def embedding(ids: Tensor, weight: Tensor, *, input_dim: int) -> Tensor:
    return F.embedding(ids.long().clamp(0, input_dim - 1), weight)


def _channels_first(x: Tensor, layout: str | None) -> Tensor:
    """A kernel has its channels where the data has them."""
    return x.movedim(-1, 1) if layout and layout.endswith("C") else x


def _in_layout(y: Tensor, layout: str | None) -> Tensor:
    return y.movedim(1, -1) if layout and layout.endswith("C") else y


@operator("Convolution", "Convolution_v1", refuses=unusual_kernel)
def convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    kernel: Shape,
    stride: Shape,
    dilate: Shape,
    pad: Shape,
    num_group: int,
    layout: Literal["NCW", "NCHW", "NCDHW", "NHWC", "NDHWC"] | None,
) -> Tensor:
    x, weight = _channels_first(x, layout), _channels_first(weight, layout)
    y = _CONVOLUTIONS[len(kernel)](x, weight, bias, stride or 1, pad or 0, dilate or 1, num_group)
    return _in_layout(y, layout)


@operator("Deconvolution", refuses=unusual_kernel)
def deconvolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    kernel: Shape,
    stride: Shape,
    dilate: Shape,
    pad: Shape,
    adj: Shape,
    target_shape: Shape,
    num_group: int,
    layout: Literal["NCW", "NCHW", "NCDHW", "NHWC", "NDHWC"] | None,
) -> Tensor:
    x, weight = _channels_first(x, layout), _channels_first(weight, layout)
    stride, dilate = stride or (1,) * len(kernel), dilate or (1,) * len(kernel)
    if any(target_shape):
        axes = zip(x.shape[2:], kernel, stride, dilate, target_shape, strict=True)
        excess = [s * (size - 1) + d * (k - 1) + 1 - target for size, k, s, d, target in axes]
        require(min(excess) >= 0, "its target_shape is too big")
        pad, adj = tuple((e + 1) // 2 for e in excess), tuple(e % 2 for e in excess)
    y = _DECONVOLUTIONS[len(kernel)](x, weight, bias, stride, pad or 0, adj or 0, num_group, dilate)
    return _in_layout(y, layout)
