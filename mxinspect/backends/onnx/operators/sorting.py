"""Sorting in which equal values keep their order, as in MXNet, whichever runtime runs the file.

ONNX says that TopK breaks ties by position, but OpenVINO does not. So TopK's positions are used only where
its keys are distinct, or where a second sort puts the ties in order.
"""

from mxinspect.backends.onnx.builder import Builder
from mxinspect.backends.onnx.values import Size, Value


def top_k(g: Builder, keys: Value, axis: int, count: Size, largest: bool = True) -> list[Value]:
    """The first `count` keys, and their positions, which are in any order where keys are equal."""
    found = g.add_many("TopK", keys, [count], axis=axis, largest=int(largest), dtypes=[keys.dtype, "int64"])
    for each in found:
        each.sizes = (*keys.shape[:axis], count, *keys.shape[axis + 1 :])
    return found


def stable_order(g: Builder, keys: Value, axis: int, count: Size, largest: bool = True) -> Value:
    """The positions of the first `count` keys. `axis` is not negative."""
    if count == keys.shape[axis]:
        return _order_of_all(g, keys, axis, largest)
    # Choosing first keeps the two sorts short. Of the keys that tie for the last place, the earliest get in.
    last = g.narrow(top_k(g, keys, axis, count, largest)[0], axis, count - 1, 1)
    ahead, not_behind = (keys > last, keys >= last) if largest else (keys < last, keys <= last)
    chosen = order_by_grade(g, ahead.to("int64") + not_behind.to("int64"), axis, count)
    return _gathered(g, chosen, _order_of_all(g, _gathered(g, keys, chosen, axis), axis, largest), axis)


def order_by_grade(g: Builder, grades: Value, axis: int, count: Size) -> Value:
    """`stable_order` of a few small whole numbers, the largest first."""
    length = grades.shape[axis]
    positions = g.unsqueeze(g.arange(length), range(1, grades.ndim - axis))
    return top_k(g, grades * g.size(length) - positions, axis, count)[1]


def _order_of_all(g: Builder, keys: Value, axis: int, largest: bool) -> Value:
    count = keys.shape[axis]
    values, order = top_k(g, keys, axis, count, largest)
    if count == 1:
        return order

    def neighbours(x: Value, distance: int) -> Value:
        """For each place, the value that lies `distance` further on, going round at the ends."""
        places = g.add("Mod", g.arange(count) + g.size(count + distance), count)
        return g.add("Gather", x, places, axis=axis, shape=x.shape)

    # The second sort gives each run of ties `count` keys, and any other value one. Keys so stay small enough
    # for a runtime that computes int64 in 32 bits.
    continues = g.add("Equal", values, neighbours(values, -1)).to("int64")
    is_tied = g.add("Max", continues, neighbours(continues, 1))
    gaps = (1 - continues) * (1 + neighbours(continues, -1) * g.size(count))
    distinct = g.add("CumSum", gaps, g.size(axis)) + is_tied * order
    return _gathered(g, order, top_k(g, distinct, axis, count, largest=False)[1], axis)


def _gathered(g: Builder, x: Value, positions: Value, axis: int) -> Value:
    return g.add("GatherElements", x, positions, axis=axis, shape=positions.shape)


def distinct_values(g: Builder, x: Value) -> Value:
    """Of a vector of integers, as Unique gives them, which TensorRT lacks."""
    values = top_k(g, x, 0, x.shape[0], largest=False)[0]
    before = g.narrow(g.concat([g.narrow(values, 0, 0, 1) - 1, values], 0), 0, 0, x.shape[0])
    return g.add("Gather", values, g.add("Squeeze", g.add("NonZero", values > before), [0]))
