"""Operators whose output has the shape of their inputs, broadcast or not."""

from collections.abc import Iterable
from itertools import zip_longest

from mxinspect.ops.shapes.call import Call, Condition, Impossible, Outputs, Use
from mxinspect.ops.shapes.sizes import Size, Sizes, stretched


def unchanged(call: Call) -> Outputs:
    return [call.sizes(extra=0)]


def along_axes(call: Call, axes: Iterable[int] | None) -> Outputs:
    """The input's shape, which must have these axes."""
    data = call.sizes(extra=0)
    for axis in axes or ():
        call.axis(axis, len(data) or 1)
    return [data]


def dropout(call: Call) -> Outputs:
    return along_axes(call, call.attrs.axes)


def flip(call: Call) -> Outputs:
    return along_axes(call, call.attrs.axis)


def roll(call: Call) -> Outputs:
    data = call.sizes(extra=0)
    call.distinct_axes(call.attrs.axis or (), len(data) or 1)
    return [data]


def cast_storage(call: Call) -> Outputs:
    return [call.sizes(rank=2) if call.attrs.stype == "csr" else call.sizes(extra=0)]


def each_unchanged(call: Call) -> Outputs:
    for position, rank in call.output_ranks.items():
        call.want(position, [None] * rank)
    return call.shapes


def equal(call: Call) -> Outputs:
    known = [position for position, shape in enumerate(call.shapes) if shape is not None] or [0]
    shape = call.sizes(known[0], extra=0)
    for position in known[1:]:
        reason = f"needs equal shapes, and gets {{{known[0]}}} and {{{position}}}"
        shape = call.equal(shape, call.sizes(position), reason)
    for position, other in enumerate(call.shapes):
        if other is None:
            call.want(position, shape)
    return [shape]


def require_broadcast(call: Call, shape: Sizes, target: Sizes, reason: str) -> None:
    """Broadcasting in one direction: each size is the target's, or 1."""
    if len(shape) > len(target):
        raise Impossible(reason)
    for size, wanted in zip(reversed(shape), reversed(target), strict=False):
        call.require(size, "stretches", wanted, reason)
        if wanted == 1:
            call.require(size, "equal", 1, reason)
        elif size != 1:
            call.require(wanted, "at least", size, reason)


def broadcast_together(call: Call, a: Sizes, b: Sizes, reason: str) -> Sizes:
    pairs = list(zip_longest(reversed(a), reversed(b), fillvalue=1))[::-1]
    for x, y in pairs:
        call.require(x, "stretches", y, reason)
    return tuple(stretched(x, y) for x, y in pairs)


def broadcast(call: Call) -> Outputs:
    unknown = [position for position, shape in enumerate(call.shapes) if shape is None]
    known, demanded = max(len(shape or ()) for shape in call.shapes), call.output_ranks.get(0, 0)
    if len(unknown) == 1 and demanded > known:  # no other input can give the output its axes
        call.want(unknown[0], [None] * demanded)
    elif max(known, demanded) > 1:
        call.likely_ranks += [(position, max(known, demanded)) for position in unknown]
    shape = call.sizes(0)
    for position in range(1, call.count):
        reason = f"cannot broadcast {{{position - 1}}} with {{{position}}}"
        shape = broadcast_together(call, shape, call.sizes(position), reason)
    return [shape]


def where(call: Call) -> Outputs:
    """The condition has the values' shape, or picks whole rows."""
    if call.shapes[1] is None and call.shapes[2] is None and len(call.shapes[0] or ()) > 1:
        call.want(1, call.sizes(0))
    x, y = call.alike([1, 2])
    shape = call.equal(x, y, "needs equal shapes, and gets {1} and {2}")
    call.suggest(0, shape)
    if (condition := call.shapes[0]) is not None:
        reason = "cannot choose from {1} by a condition of {0}"
        axes = 1 if all(size == 1 for size in condition[1:]) else None
        call.should_equal(condition[:axes], shape[:axes], reason)
    return [shape]


def softmax(call: Call) -> Outputs:
    data = call.sizes(extra=0)
    if data:
        axis = call.axis(call.attrs.axis, len(data))
        call.want(1, data[:axis] + data[axis + 1 :] or (1,))
        call.uses[1] = Use("length", data[axis])
    return [data]


def leaky_relu(call: Call) -> Outputs:
    data = call.sizes(extra=0)
    call.suggest(1, data[1:2] or (1,))  # PReLU's slope is broadcast, so it has no one right shape
    if call.count > 1 and (slope := call.shapes[1]) is not None and not _slope_fits(slope, data):
        raise Impossible("cannot broadcast a slope of {1} to {0}")
    return [data, data] if call.attrs.act_type == "rrelu" else [data]


def broadcast_to(call: Call) -> Outputs:
    target = call.attrs.shape
    keep = -1 if call.numpy_mode else 0
    data = call.sizes(rank=len(target))
    return [
        _broadcast_axes(call, data, {axis: size for axis, size in enumerate(target) if size not in (0, keep)})
    ]


def numpy_broadcast_to(call: Call) -> Outputs:
    """A size of -2 keeps the input's."""
    target, data = call.attrs.shape, call.sizes()
    if len(data) > len(target):
        raise Impossible(f"needs at most {len(target)} axes, and gets {{0}}")
    if -2 in target[: len(target) - len(data)]:
        raise Impossible("keeps an axis that {0} does not have")
    data = (1,) * (len(target) - len(data)) + data
    return [_broadcast_axes(call, data, {axis: size for axis, size in enumerate(target) if size != -2})]


def broadcast_axis(call: Call) -> Outputs:
    shape = list(call.sizes(extra=0))
    for axis, size in zip(call.attrs.axis, call.attrs.size, strict=True):
        axis = call.axis(axis, len(shape))
        call.require(shape[axis], "equal", 1, f"needs a size of 1 on axis {axis}, and gets {{0}}")
        shape[axis] = size
    return [shape]


def broadcast_like(call: Call) -> Outputs:
    if call.attrs.lhs_axes is None or call.attrs.rhs_axes is None:
        data, like = call.alike([0, 1])
        return [_broadcast_axes(call, data, dict(enumerate(like)))]
    data, like = call.sizes(extra=0), call.sizes(1)
    shape = list(data)
    for ours, theirs in zip(call.attrs.lhs_axes, call.attrs.rhs_axes, strict=True):
        axis = call.axis(ours, len(data))
        call.require(data[axis], "equal", 1, f"needs a size of 1 on axis {axis}, and gets {{0}}")
        shape[axis] = like[call.axis(theirs, len(like), 1)]
    return [shape]


def _broadcast_axes(call: Call, data: Sizes, sizes: dict[int, Size]) -> Sizes:
    for axis, size in sizes.items():
        require_broadcast(call, (data[axis],), (size,), f"cannot broadcast axis {axis} of {{0}}")
    return tuple(sizes.get(axis, size) for axis, size in enumerate(data))


def _slope_fits(slope: Sizes, data: Sizes) -> bool:
    """MXNet gives each axis of the slope, from the last, to the next of the first two axes that it fits."""
    unplaced = list(slope)
    for size in reversed(data[:2]):
        if unplaced and (
            unplaced[-1] == 1 or Condition("equal", unplaced[-1], size, "").verdict() is not False
        ):
            unplaced.pop()
    return not unplaced
