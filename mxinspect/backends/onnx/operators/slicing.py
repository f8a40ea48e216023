"""Operators that cut."""

import itertools
from collections.abc import Mapping, Sequence

from mxinspect.backends.onnx.builder import Builder
from mxinspect.backends.onnx.operators.conversions import chosen
from mxinspect.backends.onnx.registry import Shape, axis_of, operator, require
from mxinspect.backends.onnx.values import Size, Value
from mxinspect.ops.shapes.sizes import LARGEST, smaller

Bounds = tuple[int | None, ...]
# Beyond either end of any axis.
FIRST, LAST = -LARGEST, LARGEST


def sliced(g: Builder, x: Value, cuts: Mapping[int, tuple[Size, Size, Size]]) -> Value:
    """`cuts` has the start, end and step by axis. One that leaves its axis whole is not written."""
    whole = {axis: [(0, LAST, 1), (0, x.shape[axis], 1)] for axis in cuts}
    cuts = {axis: cut for axis, cut in cuts.items() if cut not in whole[axis]}
    if not cuts:
        return x
    starts, ends, steps = zip(*cuts.values(), strict=True)
    return g.add("Slice", x, starts, ends, list(cuts), *([] if set(steps) == {1} else [steps]))


@operator("slice")
def slice_(g: Builder, x: Value, *, begin: Bounds, end: Bounds, step: Bounds) -> Value:
    cuts = {}
    for axis, (first, last, stride) in enumerate(itertools.zip_longest(begin, end, step)):
        start, stop = (-1, FIRST) if (stride or 1) < 0 else (0, LAST)
        cuts[axis] = (start if first is None else first, stop if last is None else last, stride or 1)
    return sliced(g, x, cuts)


@operator("slice_axis")
def slice_axis(g: Builder, x: Value, *, axis: int, begin: int, end: int | None) -> Value:
    return sliced(g, x, {axis: (begin, end or LAST, 1)})


@operator("slice_like")
def slice_like(g: Builder, x: Value, like: Value, *, axes: Shape) -> Value:
    cut = [axis_of(axis, x.ndim) for axis in axes or range(x.ndim)]
    return sliced(g, x, {axis: (0, like.shape[axis], 1) for axis in cut})


def _parts(g: Builder, x: Value, axis: int, sizes: Sequence[Size]) -> list[Value]:
    if len(sizes) == 1:
        return [x]
    dtypes = [x.dtype] * len(sizes)
    if len(set(sizes)) > 1 or isinstance(sizes[0], int):
        return g.add_many("Split", x, sizes, axis=axis, dtypes=dtypes)
    return g.add_many("Split", x, axis=axis, num_outputs=len(sizes) if g.opset >= 18 else None, dtypes=dtypes)


def _squeezed(g: Builder, parts: Sequence[Value], axis: int, rank: int) -> Sequence[Value]:
    """Outside NumPy-shape mode MXNet has no scalars."""
    keeps_axis = g.output_shapes[0] is not None and len(g.output_shapes[0]) == rank
    return parts if keeps_axis else [g.squeeze(part, [axis]) for part in parts]


@operator("SliceChannel", ignores=("squeeze_axis",))
def split(g: Builder, x: Value, *, num_outputs: int, axis: int) -> Sequence[Value]:
    return _squeezed(g, _parts(g, x, axis, [x.shape[axis] // num_outputs] * num_outputs), axis, x.ndim)


@operator("_split_v2", ignores=("squeeze_axis",))
def split_v2(g: Builder, x: Value, *, indices: Shape, axis: int, sections: int) -> Sequence[Value]:
    size = x.shape[axis]
    if sections:  # the first parts take what is left over
        parts = _parts(g, x, axis, [(size + sections - 1 - part) // sections for part in range(sections)])
    else:
        require(indices[:1] == (0,), "its indices must start at 0")
        parts = _parts(g, x, axis, [end - begin for begin, end in itertools.pairwise([*indices, size])])
    return _squeezed(g, parts, axis, x.ndim)


@operator("Crop")
def crop(
    g: Builder, x: Value, like: Value | None = None, *, offset: Shape, h_w: Shape, center_crop: bool
) -> Value:
    height, width = h_w if like is None else like.shape[2:]
    top, left = ((x.shape[2] - height) // 2, (x.shape[3] - width) // 2) if center_crop else offset
    require(center_crop or min(offset) >= 0, f"it cannot crop from {offset}")
    return sliced(g, x, {2: (top, top + height, 1), 3: (left, left + width, 1)})


@operator("diag")
def diag(g: Builder, x: Value, *, k: int, axis1: int, axis2: int) -> Value:
    if x.ndim == 1:
        places = g.arange(x.shape[0] + abs(k))
        by_column = g.add("Pad", x, [max(k, 0), max(-k, 0)]) if k else x
        return chosen(g.add("Equal", g.unsqueeze(places, [1]) + k, places), by_column, g.constant(0, x.dtype))
    pair = [axis_of(axis, x.ndim) for axis in (axis1, axis2)]
    x = g.transpose(x, [axis for axis in range(x.ndim) if axis not in pair] + pair)
    *rest, rows, columns = x.shape
    start, count = k if k > 0 else columns * -k, smaller(rows - max(-k, 0), columns - max(k, 0))
    cut = start, start + count * (columns + 1), columns + 1
    return sliced(g, g.reshape(x, [*rest, rows * columns]), {-1: cut})


@operator("_npi_tril")
def lower_triangle(g: Builder, x: Value, *, k: int) -> Value:
    rows, columns = (x.shape * 2)[-2:]
    return chosen(g.unsqueeze(g.arange(rows), [1]) + k >= g.arange(columns), x, g.constant(0, x.dtype))
