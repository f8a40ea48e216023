"""Operators that rearrange, join or repeat values."""

from collections.abc import Sequence

from mxinspect.ops.attribute_types import UNKNOWN_RANK
from mxinspect.ops.shapes.call import BATCH, OUTPUT, Call, Impossible, Outputs, inserted, replaced
from mxinspect.ops.shapes.sizes import Size, Sizes, product


def flatten(call: Call) -> Outputs:
    data = call.shapes[0]
    if data is None:
        call.means(OUTPUT, BATCH, sure=False)
        return [(None, None)]
    return [(data[0], product(data[1:]))]


def _with_open_size_inferred(
    call: Call, data: Sizes, sizes: Sequence[Size | None], codes: Sequence[int]
) -> Sizes:
    """`sizes` with its one None filled in. MXNet's inference does not check the number of values."""
    reason = f"cannot give {{0}} the shape {tuple(codes)}"
    if sizes.count(None) > 1:
        raise Impossible(f"leaves more than one size open in {tuple(codes)}")
    have, need = list(data), []
    for size in sizes:  # what is on both sides cancels, so that a free batch size does not hide a mismatch
        if size in have and size != 0:
            have.remove(size)
        elif size is not None:
            need.append(size)
    if None in sizes:
        left = call.divided(product(have), product(need), reason)
        return tuple(left if size is None else size for size in sizes)
    call.require(product(have), "equal", product(need), reason)
    return tuple(size for size in sizes if size is not None)


def _reshape_by_codes(call: Call, given: Sequence[int], meanings: dict[int, str]) -> Outputs:
    """A reshape whose special sizes each consume axes of the input."""
    if call.shapes[0] is None and all(meanings.get(code, "keep") in ("keep", "infer") for code in given):
        return [[None if code in meanings else code for code in given]]
    data, step = call.sizes(), -1 if call.attrs.reverse else 1
    codes, left = list(given[::step]), list(data[::step])
    reason = f"cannot give {{0}} the shape {tuple(given)}"

    def take() -> Size:
        if not left:
            raise Impossible(reason)
        return left.pop(0)

    sizes: list[Size | None] = []
    while codes:
        code = codes.pop(0)
        meaning = meanings.get(code)
        if meaning == "keep":
            sizes.append(take())
        elif meaning == "drop":
            call.require(take(), "equal", 1, reason)
        elif meaning == "rest":
            sizes += [take() for _ in range(len(left))]
        elif meaning == "merge":
            sizes.append(take() * take())
        elif meaning == "split":
            if len(codes) < 2:
                raise Impossible(reason)
            size, parts = take(), (codes.pop(0), codes.pop(0))
            sizes += _with_open_size_inferred(
                call, (size,), [None if part == -1 else part for part in parts], given
            )
        else:
            del left[:1]
            sizes.append(None if meaning == "infer" else code)
    return [_with_open_size_inferred(call, data, sizes[::step], given)]


def reshape(call: Call) -> Outputs:
    if call.attrs.shape:
        return _reshape_by_codes(
            call, call.attrs.shape, {0: "keep", -1: "infer", -2: "rest", -3: "merge", -4: "split"}
        )
    # The legacy attribute, in which 0 is the size to infer.
    target, data = call.attrs.target_shape, call.sizes()
    if not target:  # MXNet takes the shape from the node's readers, as it does for a constant
        return [None]
    sizes = [size or None for size in target]
    return [
        _with_open_size_inferred(
            call, data, [data[0], *sizes[1:]] if call.attrs.keep_highest else sizes, target
        )
    ]


def extended_reshape(call: Call) -> Outputs:
    meanings = {-1: "infer", -2: "keep", -3: "drop", -4: "rest", -5: "merge", -6: "split"}
    return _reshape_by_codes(call, call.attrs.newshape, meanings)


def numpy_reshape(call: Call) -> Outputs:
    sizes = [None if size == -1 else size for size in call.attrs.newshape]
    return [
        sizes
        if call.shapes[0] is None
        else _with_open_size_inferred(call, call.sizes(), sizes, call.attrs.newshape)
    ]


def _axis_range(begin: int | None, end: int | None, rank: int, position: int) -> slice:
    if (begin or 0) < -rank or (end or 0) > rank:
        raise Impossible(f"works on the axes from {begin or 0} to {end or rank}, and gets {{{position}}}")
    return slice(begin, end)


def reshape_like(call: Call) -> Outputs:
    attrs, like = call.attrs, call.sizes(1)
    taken = like[_axis_range(attrs.rhs_begin, attrs.rhs_end, len(like), 1)]
    if call.shapes[0] is None and not attrs.lhs_begin and attrs.lhs_end is None:
        return [taken]
    data = call.sizes()
    begin, end, _ = _axis_range(attrs.lhs_begin, attrs.lhs_end, len(data), 0).indices(len(data))
    call.require(product(data[begin:end]), "equal", product(taken), "cannot give {0} the shape of {1}")
    return [(*data[:begin], *taken, *data[end:])]


def transpose(call: Call) -> Outputs:
    axes = call.attrs.axes
    if not axes:
        return [call.sizes(extra=0)[::-1]]
    data = call.sizes(rank=len(axes))
    return [[data[axis] for axis in call.distinct_axes(axes, len(data))]]


def numpy_transpose(call: Call) -> Outputs:
    """Here only None reverses the axes, and `()` is for a scalar."""
    return transpose(call) if call.attrs.axes or call.attrs.axes is UNKNOWN_RANK else [call.sizes(rank=0)]


def swap_axes(call: Call) -> Outputs:
    shape = list(call.sizes(extra=0))
    first, second = (call.axis(axis, len(shape)) for axis in (call.attrs.dim1, call.attrs.dim2))
    shape[first], shape[second] = shape[second], shape[first]
    return [shape]


def move_axes(call: Call) -> Outputs:
    data = call.sizes(extra=0)
    sources = call.distinct_axes(call.attrs.source, len(data))
    targets = call.distinct_axes(call.attrs.destination, len(data))
    shape = [size for axis, size in enumerate(data) if axis not in sources]
    for target, source in sorted(zip(targets, sources, strict=True)):
        shape.insert(target, data[source])
    return [shape]


def rotate(call: Call) -> Outputs:
    shape = list(call.sizes(extra=0))
    first, second = call.distinct_axes(call.attrs.axes or (0, 1), len(shape))
    if call.attrs.k % 2:
        shape[first], shape[second] = shape[second], shape[first]
    return [shape]


def expand_dims(call: Call) -> Outputs:
    data = call.sizes(extra=-1)
    return [inserted(data, call.axis(call.attrs.axis, len(data) + 1), 1)]


def squeeze(call: Call) -> Outputs:
    outputs = numpy_squeeze(call)
    call.distinct_axes(call.attrs.axis or (), len(call.sizes()) or 1)
    return outputs


def numpy_squeeze(call: Call) -> Outputs:
    """This one may name an axis twice."""
    if call.attrs.axis is None:
        data = call.sizes()
        return [[size for size in data if size != 1] if all(isinstance(size, int) for size in data) else None]
    data = call.sizes(extra=len(call.attrs.axis))
    axes = {call.axis(axis, len(data) or 1) for axis in call.attrs.axis}
    for axis in axes if data else ():
        call.require(data[axis], "equal", 1, f"needs a size of 1 on axis {axis}, and gets {{0}}")
    return [[size for axis, size in enumerate(data) if axis not in axes]]


def _with_axes(shape: Sizes, least: int) -> Sizes:
    if least == 3 and len(shape) < 3:
        return (*_with_axes(shape, 2), 1)
    return (1,) * (least - len(shape)) + shape


def at_least_1d(call: Call) -> Outputs:
    return [None if shape is None else _with_axes(shape, 1) for shape in call.shapes]


def at_least_2d(call: Call) -> Outputs:
    return [None if shape is None else _with_axes(shape, 2) for shape in call.shapes]


def at_least_3d(call: Call) -> Outputs:
    return [None if shape is None else _with_axes(shape, 3) for shape in call.shapes]


def joined(call: Call, shapes: Sequence[Sizes], axis: int) -> Outputs:
    shown = ", ".join(f"{{{position}}}" for position in range(min(len(shapes), 4)))
    reason = f"cannot join {shown} along axis {axis}"
    axis = call.axis(axis, len(shapes[0]))
    rest = replaced(shapes[0], axis)
    for shape in shapes[1:]:
        rest = call.equal(rest, replaced(shape, axis), reason)
    return [inserted(rest, axis, sum(shape[axis] for shape in shapes))]


def concat(call: Call) -> Outputs:
    return joined(call, call.alike(range(call.count)), call.attrs.dim)


def packed_weights(call: Call) -> Outputs:
    """Gluon leaves the first layer's input width open, and it is the same in both directions."""
    parts = call.alike(range(call.count))
    if [at for at, part in enumerate(parts) if not isinstance(product(part), int)] == [0, 2]:
        call.equal(parts[0], parts[2], "needs the same weights in both directions, and gets {0} and {2}")
    return joined(call, parts, call.attrs.dim)


def numpy_concat(call: Call) -> Outputs:
    if call.attrs.axis is None:
        return [(sum(product(call.sizes(position)) for position in range(call.count)),)]
    return joined(call, call.alike(range(call.count)), call.attrs.axis)


def _shapes_with_axes(call: Call, least: int) -> list[Sizes]:
    return [_with_axes(call.sizes(position), least) for position in range(call.count)]


def vertical_stack(call: Call) -> Outputs:
    return joined(call, _shapes_with_axes(call, 2), 0)


def horizontal_stack(call: Call) -> Outputs:
    shapes = _shapes_with_axes(call, 1)
    return joined(call, shapes, min(1, len(shapes[0]) - 1))


def depth_stack(call: Call) -> Outputs:
    return joined(call, _shapes_with_axes(call, 3), 2)


def column_stack(call: Call) -> Outputs:
    return joined(
        call, [(*shape, 1) if len(shape) == 1 else shape for shape in _shapes_with_axes(call, 1)], 1
    )


def stack(call: Call) -> Outputs:
    shape, *others = call.alike(range(call.count), -1)
    for position, other in enumerate(others, 1):
        shape = call.should_equal(shape, other, f"needs equal shapes, and gets {{0}} and {{{position}}}")
    return [inserted(shape, call.axis(call.attrs.axis, len(shape) + 1), call.count)]


def tile(call: Call) -> Outputs:
    data, times = call.sizes(), call.attrs.reps
    if 0 in times and not call.numpy_mode:
        raise Impossible("repeats an axis of {0} 0 times, which only NumPy-shape mode allows")
    rank = max(len(data), len(times))
    data, times = ((1,) * (rank - len(sizes)) + sizes for sizes in (data, times))
    return [[size * count for size, count in zip(data, times, strict=True)]]


def repeat(call: Call) -> Outputs:
    if call.attrs.axis is None:
        return [(product(call.sizes()) * call.attrs.repeats,)]
    data = call.sizes(extra=0)
    axis = call.axis(call.attrs.axis, len(data))
    return [replaced(data, axis, data[axis] * call.attrs.repeats)]


def _padded(call: Call, widths: Sequence[tuple[int, int]]) -> Outputs:
    data = call.sizes(rank=len(widths))
    return [[before + size + after for size, (before, after) in zip(data, widths, strict=True)]]


def numpy_pad(call: Call) -> Outputs:
    return _padded(call, call.attrs.pad_width)


def pad(call: Call) -> Outputs:
    widths = list(zip(call.attrs.pad_width[::2], call.attrs.pad_width[1::2], strict=True))
    data = call.sizes(rank=len(widths))
    for axis in (2, 3) if call.attrs.mode == "reflect" else ():  # MXNet does not check a fifth axis
        width = max(widths[axis])
        call.require(
            data[axis], "at least", width + 1, f"cannot reflect {width} values of axis {axis} of {{0}}"
        )
    return _padded(call, widths)


def depth_to_space(call: Call) -> Outputs:
    (batch, channels, height, width), block = call.sizes(rank=4), call.attrs.block_size
    channels = call.divided(channels, block * block, f"cannot spread {{0}} over blocks of {block}")
    return [(batch, channels, height * block, width * block)]


def space_to_depth(call: Call) -> Outputs:
    (batch, channels, *extent), block = call.sizes(rank=4), call.attrs.block_size
    reason = f"cannot cut {{0}} into blocks of {block}"
    return [(batch, channels * block * block, *(call.divided(size, block, reason) for size in extent))]
