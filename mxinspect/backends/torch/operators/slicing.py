"""Operators that cut."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor

from mxinspect.backends.torch.registry import Shape, operator, require

Bounds = tuple[int | None, ...]


@operator("slice")
def slice_(x: Tensor, *, begin: Bounds, end: Bounds, step: Bounds) -> Tensor:
    for axis, (first, last, stride) in enumerate(itertools.zip_longest(begin, end, step)):
        size = x.shape[axis]
        if stride is not None and stride < 0:  # PyTorch has no negative steps
            first, last = (None if bound is None else -1 - bound for bound in (first, last))
            x, stride = x.flip(axis), -stride
        x = x[(slice(None),) * axis + (slice(first, last, stride),)]
        require(x.shape[axis] > 0, f"nothing is left of axis {axis}, whose size is {size}")
    return x


@operator("slice_axis")
def slice_axis(x: Tensor, *, axis: int, begin: int, end: int | None) -> Tensor:
    size = x.shape[axis]
    start, stop = (bound + size if bound < 0 else bound for bound in (begin, size if end is None else end))
    require(
        0 <= start < stop <= size, f"it cannot take {begin} to {end} of axis {axis}, whose size is {size}"
    )
    return x.narrow(axis, start, stop - start)


@operator("slice_like")
def slice_like(x: Tensor, like: Tensor, *, axes: Shape) -> Tensor:
    require(axes or x.ndim == like.ndim, "without axes, its inputs need the same number of dimensions")
    for axis in axes or range(x.ndim):
        x = x.narrow(axis, 0, like.shape[axis + x.ndim if axis < 0 else axis])
    return x


def _squeezed(parts: Sequence[Tensor], axis: int, squeeze: bool) -> Sequence[Tensor]:
    if not squeeze:
        return parts
    require(all(part.shape[axis] == 1 for part in parts), f"its parts are too long to squeeze axis {axis}")
    return [torch.atleast_1d(part.squeeze(axis)) for part in parts]


@operator("SliceChannel")
def split(x: Tensor, *, num_outputs: int, axis: int, squeeze_axis: bool) -> Sequence[Tensor]:
    size = x.shape[axis]
    require(
        size % num_outputs == 0, f"axis {axis}, of size {size}, does not split into {num_outputs} equal parts"
    )
    return _squeezed(x.tensor_split(num_outputs, axis), axis, squeeze_axis)


@operator("_split_v2")
def split_v2(x: Tensor, *, indices: Shape, axis: int, squeeze_axis: bool, sections: int) -> Sequence[Tensor]:
    if sections:
        return _squeezed(x.tensor_split(sections, axis), axis, squeeze_axis)
    return _squeezed(x.tensor_split(indices, axis)[1:], axis, squeeze_axis)


@operator("Crop")
def crop(x: Tensor, like: Tensor | None = None, *, offset: Shape, h_w: Shape, center_crop: bool) -> Tensor:
    height, width = h_w if like is None else like.shape[2:]
    top, left = ((x.shape[2] - height) // 2, (x.shape[3] - width) // 2) if center_crop else offset
    require(min(top, left) >= 0, f"it cannot crop {tuple(x.shape[2:])} to {(height, width)}")
    return x.narrow(2, top, height).narrow(3, left, width)


@operator("diag")
def diag(x: Tensor, *, k: int, axis1: int, axis2: int) -> Tensor:
    return x.diag(k) if x.ndim == 1 else x.diagonal(k, axis1, axis2)


@operator("_npi_tril")
def lower_triangle(x: Tensor, *, k: int) -> Tensor:
    return (x.expand(x.shape[0], -1) if x.ndim == 1 else x).tril(k)
