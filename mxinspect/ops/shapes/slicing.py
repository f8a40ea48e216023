"""Operators that take parts of a tensor, by position or by index."""

from itertools import pairwise, zip_longest

from mxinspect.ops.shapes.call import Call, Impossible, Outputs, Use, replaced
from mxinspect.ops.shapes.sizes import Size, Sizes, applied, least, product, smaller

# Above any real node; it keeps a damaged count from exhausting memory.
_MAX_OUTPUTS = 100_000


def _equal_parts(call: Call, axis: int, count: int) -> Outputs:
    data = call.sizes(extra=int(call.attrs.squeeze_axis))
    axis = call.axis(axis, len(data))
    reason = f"cannot cut axis {axis} of {{0}} into {count} equal parts"
    if call.attrs.squeeze_axis:
        call.require(data[axis], "equal", count, f"{reason} of size 1")
        return [replaced(data, axis)] * min(count, _MAX_OUTPUTS)
    return [replaced(data, axis, call.divided(data[axis], count, reason))] * min(count, _MAX_OUTPUTS)


def split(call: Call) -> Outputs:
    return _equal_parts(call, call.attrs.axis, call.attrs.num_outputs)


def split_at(call: Call, axis: int | None = None) -> Outputs:
    attrs = call.attrs
    data = call.sizes(extra=int(attrs.squeeze_axis))
    axis = call.axis(attrs.axis if axis is None else axis, len(data))
    if attrs.sections:  # the first parts take what is left over
        count = attrs.sections
        sizes = [(data[axis] + count - 1 - part) // count for part in range(min(count, _MAX_OUTPUTS))]
    else:
        sizes = [end - begin for begin, end in pairwise([*attrs.indices, data[axis]])]
        reason = f"cannot cut axis {axis} of {{0}} at {attrs.indices}"
        call.require(data[axis], "at least", max(attrs.indices), reason)
    if not attrs.squeeze_axis:
        return [replaced(data, axis, size) for size in sizes]
    call.require(
        data[axis], "equal", len(sizes), f"cannot cut axis {axis} of {{0}} into {len(sizes)} parts of size 1"
    )
    return [replaced(data, axis)] * len(sizes)


def horizontal_split(call: Call) -> Outputs:
    return split_at(call, min(1, len(call.sizes(extra=0)) - 1))


def depth_split(call: Call) -> Outputs:
    if call.attrs.axis not in (
        2,
        2 - len(call.sizes(extra=0)),
    ):  # MXNet infers the shapes for axis 2, and then cuts along the attribute's
        raise Impossible(f"must cut axis 2, not axis {call.attrs.axis}")
    return split_at(call, 2)


def _slice_length(size: Size, begin: int | None, end: int | None, step: int | None) -> Size:
    if isinstance(size, int):
        return len(range(size)[begin:end:step])
    if end is None and (begin, step) in ((None, None), (0, None), (None, 1), (0, 1), (None, -1)):
        return size
    # A range that is counted from one end and fits in any size, such as the first step or the last.
    first, last, smallest = begin or 0, end or 0, least(size)
    if (step or 1) > 0 and end != 0 and (0 <= first < last <= smallest or -smallest <= first < last <= 0):
        return len(range(first, last, step or 1))
    return applied(_slice_length, size, begin, end, step)


def slice_(call: Call) -> Outputs:
    data, attrs = call.at_least(len(call.attrs.begin)), call.attrs
    return [[_slice_length(*cut) for cut in zip_longest(data, attrs.begin, attrs.end, attrs.step or ())]]


def assign_slice(call: Call) -> Outputs:
    (part,) = slice_(call)
    if call.count > 1 and call.shapes[1] is not None and 0 in (part or ()) and not call.numpy_mode:
        raise Impossible("cannot assign {1} to an empty slice of {0}")
    call.want(1, part or ())
    return [call.sizes()]


def slice_axis(call: Call) -> Outputs:
    data, begin, end = call.sizes(extra=0), call.attrs.begin, call.attrs.end
    axis = call.axis(call.attrs.axis, len(data))
    size, reason = data[axis], f"cannot take {begin}:{'' if end is None else end} from axis {axis} of {{0}}"
    first = size + begin if begin < 0 else begin
    last = size if end is None else size + end if end < 0 else end
    call.require(first, "at least", 0, reason)
    call.require(size, "at least", last, reason)
    call.require(last, "at least", first + 1, reason)
    return [replaced(data, axis, last - first)]


def slice_like(call: Call) -> Outputs:
    data, like = (call.sizes(extra=0), call.sizes(1)) if call.attrs.axes else call.alike([0, 1])
    shape = list(data)
    for axis in call.attrs.axes or range(len(data)):
        axis = call.axis(axis, len(data))
        call.axis(axis, len(like), 1)
        call.require(data[axis], "at least", like[axis], "cannot cut {0} down to {1}")
        shape[axis] = like[axis]
    return [shape]


def take(call: Call) -> Outputs:
    data = call.sizes()
    axis = call.axis(call.attrs.axis, len(data))
    call.uses[1] = Use("ids", data[axis])
    return [replaced(data, axis, *call.sizes(1, extra=1 - len(data)))]


def batch_take(call: Call) -> Outputs:
    data = call.at_least(2, extra=None)
    call.suggest(1, data[:-1])
    call.uses[1] = Use("ids", data[-1])
    call.require(product(call.sizes(1)), "equal", product(data[:-1]), "cannot pick from {0} by {1}")
    return [call.sizes(1)]


def pick(call: Call) -> Outputs:
    data = call.sizes(extra=int(not call.attrs.keepdims))
    axis = call.axis(call.attrs.axis, len(data))
    call.uses[1] = Use("ids", data[axis])
    call.suggest(1, replaced(data, axis) or (1,))
    if (index := call.shapes[1]) is not None:
        wanted = replaced(data, axis, 1) if len(index) == len(data) else replaced(data, axis)
        call.equal(index, wanted, "cannot pick from {0} by {1}")
    return [replaced(data, axis, 1) if call.attrs.keepdims else replaced(data, axis) or (1,)]


def one_hot(call: Call) -> Outputs:
    call.uses[0] = Use("ids", call.attrs.depth)
    return [(*call.sizes(extra=-1), call.attrs.depth)]


def gather(call: Call) -> Outputs:
    data, (depth, *picked) = call.sizes(), call.at_least(1 if call.numpy_mode else 2, 1, extra=None)
    if not isinstance(depth, int):
        return [None]
    if depth > len(data):
        raise Impossible("has indices of {1}, for more axes than {0} has")
    return [(*picked, *data[depth:])]


def scatter(call: Call) -> Outputs:
    return _scattered(call, 0, 1)


def scatter_into(call: Call) -> Outputs:
    call.want(0, call.attrs.shape)
    return _scattered(call, 1, 2)


def _scattered(call: Call, values: int, indices: int) -> Outputs:
    shape = call.attrs.shape
    if call.shapes[indices] is not None:
        depth, *picked = call.at_least(2, indices)
        call.require(
            len(shape), "at least", depth, f"has indices of {{{indices}}}, for more axes than {shape}"
        )
        if isinstance(depth, int):
            call.want(values, (*picked, *shape[depth:]))
    return [shape]


def index_copy(call: Call) -> Outputs:
    data, (rows,) = call.sizes(extra=0), call.sizes(1, 1)
    call.want(2, (rows, *data[1:]))
    call.require(data[0], "at least", rows, "cannot copy {2} into {0}")
    return [data]


def boolean_mask(call: Call) -> Outputs:
    """How many rows are left depends on the values."""
    data = call.sizes(extra=0)
    axis = call.axis(call.attrs.axis, len(data))
    call.want(1, (data[axis],))
    return [replaced(data, axis, None)]


def assign_where(call: Call) -> Outputs:
    """The mask covers the axes from `start_axis` on. The values are one, or a row for each true."""
    data, mask, start = call.sizes(extra=0), call.sizes(1), int(call.attrs.start_axis or 0)
    call.equal(data[start : start + len(mask)], mask, "cannot mask {0} with {1}")
    if call.count > 2 and len(mask) == len(data):
        call.ranked((0, 1), 2, extra=None)
    return [data]


def nonzero(call: Call) -> Outputs:
    return [(None, len(call.sizes()) or 1)]


def _diagonal_length(rows: Size, columns: Size, offset: int) -> Size:
    length = smaller(rows - max(-offset, 0), columns - max(offset, 0))
    return max(length, 0) if isinstance(length, int) else length


def _diagonal(call: Call, offset: int, axes: tuple[int, int]) -> Sizes:
    data = call.sizes()
    first, second = call.distinct_axes(axes, len(data))
    rest = (size for axis, size in enumerate(data) if axis not in (first, second))
    return (*rest, _diagonal_length(data[first], data[second], offset))


def numpy_diag(call: Call) -> Outputs:
    data = call.ranked((1, 2), extra=None)
    return flat_diag(call) if len(data) == 1 else [_diagonal(call, call.attrs.k, (0, 1))]


def diag(call: Call) -> Outputs:
    attrs = call.attrs
    if len(call.sizes()) == 1:
        return flat_diag(call)
    shape = _diagonal(call, attrs.k, (attrs.axis1, attrs.axis2))
    rows, columns = (call.sizes()[axis] for axis in (attrs.axis1, attrs.axis2))
    if attrs.k:
        side = columns if attrs.k > 0 else rows
        call.require(side, "at least", abs(attrs.k), f"finds no diagonal {attrs.k} in {{0}}")
    return [shape]


def flat_diag(call: Call) -> Outputs:
    return [(product(call.sizes()) + abs(call.attrs.k),) * 2]


def diagonal(call: Call) -> Outputs:
    return [_diagonal(call, call.attrs.offset, (call.attrs.axis1, call.attrs.axis2))]


def trace(call: Call) -> Outputs:
    return [_diagonal(call, 0, (call.attrs.axis1, call.attrs.axis2))[:-1]]


def lower_triangle(call: Call) -> Outputs:
    data = call.sizes()
    return [data * 2 if len(data) == 1 else data]


def differences(call: Call) -> Outputs:
    data = call.sizes(extra=0)
    axis = call.axis(call.attrs.axis, len(data))
    return [replaced(data, axis, _slice_length(data[axis], call.attrs.n, None, None))]


def index_array(call: Call) -> Outputs:
    data = call.sizes(extra=-1)
    return [(*data, len(call.attrs.axes or data))]


def ravel(call: Call) -> Outputs:
    call.want(0, (len(call.attrs.shape), None))
    return [call.sizes(rank=2)[1:]]


def unravel(call: Call) -> Outputs:
    return [(len(call.attrs.shape), *call.sizes(extra=-1))]
