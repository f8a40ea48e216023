"""Resizing and warping images."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Literal

from mxinspect.backends.onnx.builder import Builder
from mxinspect.backends.onnx.registry import Shape, operator, require, rounded_once
from mxinspect.backends.onnx.values import NeedsFixedSize, Size, Value
from mxinspect.ops.shapes.sizes import exact_quotient


def resized(g: Builder, x: Value, shape: Sequence[Size], **attrs: Any) -> Value:
    """Whole multiples are given as scales, which need no sizes at run time."""
    scales = [exact_quotient(after, before) for after, before in zip(shape, x.shape, strict=True)]
    if all(scale == 1 for scale in scales):
        return x
    if all(isinstance(scale, int) for scale in scales):
        return g.add("Resize", x, None, g.constant(scales, "float32"), shape=shape, **attrs)
    return g.add("Resize", x, None, None, shape, shape=shape, **attrs)


@operator("UpSampling")
def up_sampling(
    g: Builder,
    x: Value,
    *others: Value,
    scale: int,
    sample_type: Literal["nearest", "bilinear"],
    multi_input_mode: Literal["concat", "sum"],
) -> Value:
    if sample_type == "bilinear":  # a deconvolution, whose weight is saved like any other
        return g.add(
            "ConvTranspose",
            x,
            others[0],
            kernel_shape=[2 * scale - scale % 2] * 2,
            strides=[scale] * 2,
            pads=[math.ceil((scale - 1) / 2)] * 4,
            group=g.fixed(x.shape[1]),
        )
    parts = [_enlarged(g, part, x.shape[2] * scale, x.shape[3] * scale) for part in (x, *others)]
    return functools.reduce(Value.__add__, parts) if multi_input_mode == "sum" else g.concat(parts, 1)


def _enlarged(g: Builder, x: Value, height: Size, width: Size) -> Value:
    batch, channels, rows, columns = x.shape
    if all(isinstance(size, int) for size in (rows, columns, height, width)):
        scale = height // rows
        require(
            (rows * scale, columns * scale) == (height, width),
            f"{(rows, columns)} does not scale to {(height, width)}",
        )
    repeating = {"mode": "nearest", "nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"}
    return resized(g, x, (batch, channels, height, width), **repeating)


@operator("_contrib_BilinearResize2D", ignores=("height", "width"))
def bilinear_resize(
    g: Builder,
    x: Value,
    like: Value | None = None,
    *,
    scale_height: float | None,
    scale_width: float | None,
    mode: str,
    align_corners: bool,
) -> Value:
    # For a size of one, MXNet takes the first pixel rather than the middle, as PyTorch once did.
    places = "align_corners" if align_corners else "pytorch_half_pixel"
    attrs: dict[str, Any] = {"mode": "linear", "coordinate_transformation_mode": places}
    shape = g.output_shapes[0]
    assert shape is not None
    try:
        return resized(g, x, shape, **attrs)
    except NeedsFixedSize:
        if mode != "size" or scale_height is None:
            raise
    # MXNet multiplies in float32, which decides the size when the product is nearly whole.
    scales = g.constant([scale_height, scale_width or scale_height], "float32")
    extent = (g.sizes(x.shape[2:]).to("float32") * scales).to("int64")
    return g.add("Resize", x, None, None, [*x.shape[:2], extent], **attrs)


def grid_of(g: Builder, down: Value, across: Value) -> Value:
    """Height by width by (x, y), from the places along each axis."""
    shape = (*down.shape, *across.shape, 1)
    planes = g.unsqueeze(across, [0, 2]), g.unsqueeze(down, [1, 2])
    return g.concat([g.add("Expand", plane, shape, shape=shape) for plane in planes], 2)


def _even_grid(g: Builder, height: Size, width: Size, dtype: str) -> Value:
    """From -1 to 1 along both axes."""
    return grid_of(
        g, *(g.arange(size, dtype) * 2 / g.size(size - 1).to(dtype) - 1 for size in (height, width))
    )


def _affine_grid(g: Builder, x: Value, target_shape: Shape) -> Value:
    """Batch by height by width by (x, y)."""
    height, width = target_shape
    points = g.concat([_even_grid(g, height, width, x.dtype), g.full((height, width, 1), 1, x.dtype)], 2)
    matrices = g.transpose(g.reshape(x, (x.shape[0], 1, 2, 3)), [0, 1, 3, 2])
    return g.add("MatMul", points, matrices, shape=(x.shape[0], *target_shape, 2))


@operator("GridGenerator")
@rounded_once
def grid_generator(
    g: Builder, x: Value, *, transform_type: Literal["affine", "warp"], target_shape: Shape
) -> Value:
    if transform_type == "affine":
        return g.move_axis(_affine_grid(g, x, target_shape), 3, 1)
    height, width = x.shape[2:]
    spans = g.unsqueeze(g.sizes([width - 1, height - 1]).to(x.dtype), [1, 2])
    return g.move_axis(_even_grid(g, height, width, x.dtype), 2, 0) + x * 2 / spans


@operator("BilinearSampler")
@rounded_once
def bilinear_sampler(g: Builder, x: Value, grid: Value) -> Value:
    return g.add("GridSample", x, g.move_axis(grid, 1, 3), align_corners=1)


@operator("SpatialTransformer")
@rounded_once
def spatial_transformer(
    g: Builder,
    x: Value,
    affine: Value,
    *,
    target_shape: Shape,
    transform_type: Literal["affine"],
    sampler_type: Literal["bilinear"],
) -> Value:
    return g.add("GridSample", x, _affine_grid(g, affine, target_shape), align_corners=1)
