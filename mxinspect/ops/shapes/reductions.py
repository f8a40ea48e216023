"""Operators that sum, search or sort along axes."""

from collections.abc import Collection

from mxinspect.ops.shapes.call import Call, Outputs, replaced
from mxinspect.ops.shapes.elementwise import along_axes
from mxinspect.ops.shapes.sizes import Sizes, product


def _reduced(call: Call, axes: Collection[int] | int | None, exclude: bool = False) -> Sizes:
    """None reduces every axis."""
    keep = call.attrs.keepdims
    if axes is None:
        return (1,) * len(call.sizes(extra=0)) if keep else ()
    axes = [axes] if isinstance(axes, int) else axes
    data = call.sizes(extra=0 if keep else None if exclude else len(axes))
    named = call.distinct_axes(axes, len(data) or 1)
    if keep:
        return tuple(size if (axis in named) == exclude else 1 for axis, size in enumerate(data))
    return tuple(size for axis, size in enumerate(data) if (axis in named) == exclude)


def reduction(call: Call) -> Outputs:
    """Reducing every axis gives the shape (1,), even in NumPy-shape mode."""
    return [_reduced(call, call.attrs.axis or None, getattr(call.attrs, "exclude", False)) or (1,)]


def numpy_reduction(call: Call) -> Outputs:
    return [_reduced(call, call.attrs.axis)]


def numpy_norm(call: Call) -> Outputs:
    """With no axis it is a matrix's norm, unless the flag says to flatten."""
    is_of_matrices = call.attrs.axis is None and call.attrs.flag != -2 and len(call.sizes()) > 1
    return [_reduced(call, (-2, -1) if is_of_matrices else call.attrs.axis)]


def arg_reduction(call: Call) -> Outputs:
    return [_reduced(call, call.attrs.axis) or (1,)]


def argmax_channel(call: Call) -> Outputs:
    data = call.sizes(extra=1)
    return [replaced(data, call.axis(1, len(data)))]


def moments(call: Call) -> Outputs:
    return [_reduced(call, call.attrs.axes or None) or (1,)] * 2


def average(call: Call) -> Outputs:
    data, axes = call.sizes(), call.attrs.axis
    reduced = range(len(data)) if axes is None else call.distinct_axes(axes, len(data))
    shape = [size for axis, size in enumerate(data) if axis not in reduced]
    total = shape if call.attrs.weighted else ()
    return [shape, total] if call.attrs.returned else [shape]


def one_value(call: Call) -> Outputs:
    return [(1,)]


def scalar(call: Call) -> Outputs:
    return [()]


def cumulative_sum(call: Call) -> Outputs:
    if call.attrs.axis is None:
        return [(product(call.sizes()),)]
    data = call.sizes(extra=0) or (1,)
    call.axis(call.attrs.axis, len(data))
    return [data]


def sort(call: Call) -> Outputs:
    return [(product(call.sizes()),)] if call.attrs.axis is None else along_axes(call, [call.attrs.axis])


def top_k(call: Call) -> Outputs:
    attrs = call.attrs
    data = (product(call.sizes()),) if attrs.axis is None else call.sizes(extra=0)
    axis = call.axis(attrs.axis or 0, len(data))
    call.require(data[axis], "at least", attrs.k, f"cannot take the top {attrs.k} of {{0}}")
    if attrs.ret_typ == "mask":
        return [call.sizes()]
    top = replaced(data, axis, attrs.k) if attrs.k > 0 else data
    return [top, top] if attrs.ret_typ == "both" else [top]


def histogram(call: Call) -> Outputs:
    bins = call.attrs.bin_cnt or call.sizes(1, 1)[0] - 1
    call.require(bins, "at least", 1, "needs at least one bin")
    return [(bins,), (bins + 1,)]
