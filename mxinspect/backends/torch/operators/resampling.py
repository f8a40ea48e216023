"""Resizing and warping images."""

import functools
import math
import struct
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from mxinspect.backends.torch.registry import Shape, operator, require, rounded_once


@operator("UpSampling")
def up_sampling(
    x: Tensor,
    *others: Tensor,
    scale: int,
    sample_type: Literal["nearest", "bilinear"],
    multi_input_mode: Literal["concat", "sum"],
) -> Tensor:
    if sample_type == "bilinear":  # a deconvolution, whose weight is saved like any other
        return F.conv_transpose2d(x, others[0], None, scale, math.ceil((scale - 1) / 2), groups=x.shape[1])
    height, width = x.shape[2] * scale, x.shape[3] * scale
    parts = [_enlarged(part, height, width) for part in (x, *others)]
    if multi_input_mode == "sum" or not others:
        return functools.reduce(torch.add, parts)
    return torch.cat(parts, 1)


def _enlarged(x: Tensor, height: int, width: int) -> Tensor:
    batch, channels, rows, columns = x.shape
    scale = height // rows
    require(
        (rows * scale, columns * scale) == (height, width),
        f"{(rows, columns)} does not scale to {(height, width)}",
    )
    return (
        x[:, :, :, None, :, None].expand(-1, -1, -1, scale, -1, scale).reshape(batch, channels, height, width)
    )


def _scaled_size(size: int, scale: float, keeps_odd: bool) -> int:
    """MXNet multiplies in float32, which decides the size when the product is nearly whole."""

    def single(number: float) -> float:
        return struct.unpack("f", struct.pack("f", number))[0]

    odd = size % 2 if keeps_odd else 0
    if scale == int(scale):
        return (size - odd) * int(scale) + odd
    return int(single(single(scale) * int(size - odd))) + odd


@operator("_contrib_BilinearResize2D")
def bilinear_resize(
    x: Tensor,
    like: Tensor | None = None,
    *,
    height: int,
    width: int,
    scale_height: float | None,
    scale_width: float | None,
    mode: Literal["size", "like", "odd_scale", "to_even_down", "to_even_up", "to_odd_down", "to_odd_up"],
    align_corners: bool,
) -> Tensor:
    if like is not None:
        height, width = like.shape[2:]
    elif mode.startswith("to_"):
        parity, step = "odd" in mode, 1 if mode.endswith("up") else -1
        height, width = (size + step * ((size + parity) % 2) for size in x.shape[2:])
    elif scale_height is not None:
        height = _scaled_size(x.shape[2], scale_height, mode == "odd_scale")
        width = _scaled_size(x.shape[3], scale_width or scale_height, mode == "odd_scale")
    # For a size of one, MXNet takes the first pixel rather than the middle.
    x = x[:, :, : 1 if height == 1 else None, : 1 if width == 1 else None]
    return F.interpolate(x, (height, width), mode="bilinear", align_corners=align_corners)


@operator("GridGenerator")
@rounded_once
def grid_generator(x: Tensor, *, transform_type: Literal["affine", "warp"], target_shape: Shape) -> Tensor:
    height, width = target_shape if transform_type == "affine" else x.shape[2:]
    spans = [torch.linspace(-1, 1, size, dtype=x.dtype, device=x.device) for size in (width, height)]
    across, down = torch.meshgrid(spans, indexing="xy")
    if transform_type == "warp":
        return torch.stack([across + x[:, 0] * 2 / (width - 1), down + x[:, 1] * 2 / (height - 1)], 1)
    points = torch.stack([across, down, torch.ones_like(down)]).flatten(1)
    return (x.unflatten(1, (2, 3)) @ points).unflatten(2, (height, width))


@operator("BilinearSampler")
@rounded_once
def bilinear_sampler(x: Tensor, grid: Tensor) -> Tensor:
    return F.grid_sample(x, grid.movedim(1, -1), align_corners=True)


@operator("SpatialTransformer")
@rounded_once
def spatial_transformer(
    x: Tensor,
    affine: Tensor,
    *,
    target_shape: Shape,
    transform_type: Literal["affine"],
    sampler_type: Literal["bilinear"],
) -> Tensor:
    return bilinear_sampler(x, grid_generator(affine, transform_type="affine", target_shape=target_shape))
