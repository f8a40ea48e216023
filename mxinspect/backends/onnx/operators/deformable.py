"""Convolutions that sample the picture at learned offsets.

ONNX's DeformConv needs opset 19, and treats the picture's edge otherwise than MXNet's first version does. So
the samples are taken by GridSample, and weighed by a 1×1 Conv.
"""

import itertools
from typing import Literal

from mxinspect.backends.onnx.builder import Builder
from mxinspect.backends.onnx.operators.resampling import grid_of
from mxinspect.backends.onnx.registry import Shape, operator, rounded_once
from mxinspect.backends.onnx.values import Value


@operator("_contrib_DeformableConvolution", "_contrib_ModulatedDeformableConvolution")
@rounded_once
def deformable_convolution(
    g: Builder,
    x: Value,
    offsets: Value,
    *others: Value,
    kernel: Shape,
    stride: Shape,
    dilate: Shape,
    pad: Shape,
    num_filter: int,
    num_group: int,
    num_deformable_group: int,
    no_bias: bool,
    layout: Literal["NCHW", None],
) -> Value:
    mask = others[0] if len(others) == 3 - no_bias else None
    weight, *bias = others[mask is not None :]
    stride, dilate, pad = stride or (1, 1), dilate or (1, 1), pad or (0, 0)
    (batch, channels, height, width), (rows, columns) = x.shape, offsets.shape[2:]
    images, taps = batch * num_deformable_group, kernel[0] * kernel[1]
    shifts = [
        [[(j * dilate[1] - pad[1], i * dilate[0] - pad[0])]]
        for i, j in itertools.product(*map(range, kernel))
    ]
    regular = grid_of(g, g.arange(rows, x.dtype) * stride[0], g.arange(columns, x.dtype) * stride[1])
    offsets = g.move_axis(g.reshape(offsets, (images, taps, 2, rows, columns)), 2, 4)
    points = g.add("Gather", offsets, [1, 0], axis=4, shape=offsets.shape)
    points = g.reshape(points + (regular + g.constant(shifts, x.dtype)), (images, taps * rows, columns, 2))
    extent = g.sizes([width, height]).to(x.dtype)
    edge = "zeros"
    if mask is None:  # it reads nothing before the first pixel, and repeats the last for one pixel more
        inside = ((points >= 0) & (points < extent)).to(x.dtype)
        mask, edge = g.reduce("ReduceMin", inside, [3]), "border"
    x = g.reshape(x, (images, g.fixed(channels) // num_deformable_group, height, width))
    shape = (*x.shape[:2], taps * rows, columns)
    samples = g.add("GridSample", x, (points * 2 + 1) / extent - 1, padding_mode=edge, shape=shape)
    samples = samples * g.reshape(mask, (images, 1, *shape[2:]))
    weight = g.folded(g.reshape(weight, (num_filter, channels // num_group * taps, 1, 1)))
    samples = g.reshape(samples, (batch, channels * taps, rows, columns))
    return g.add("Conv", samples, weight, *bias, kernel_shape=[1, 1], group=num_group)
