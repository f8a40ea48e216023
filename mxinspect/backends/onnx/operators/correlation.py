"""The cost volume of optical flow and stereo networks."""

from mxinspect.backends.onnx.builder import Builder
from mxinspect.backends.onnx.registry import operator, rounded_once
from mxinspect.backends.onnx.values import Value

_END = (1 << 31) - 1  # of an axis, to Slice


@operator("Correlation")
@rounded_once
def correlation(
    g: Builder,
    first: Value,
    second: Value,
    *,
    kernel_size: int,
    max_displacement: int,
    stride1: int,
    stride2: int,
    pad_size: int,
    is_multiply: bool,
) -> Value:
    """A channel for each shift of the second picture, with its mean product or distance in each window."""
    margin = 2 * max_displacement

    def shifted(x: Value, top: int, left: int) -> Value:
        return g.add("Slice", x, [top, left], [start - margin or _END for start in (top, left)], [2, 3])

    if pad_size:
        first, second = (g.add("Pad", x, [0, 0, pad_size, pad_size] * 2) for x in (first, second))
    first = shifted(first, max_displacement, max_displacement)
    starts = range(max_displacement % stride2, margin + 1, stride2)
    others = (shifted(second, top, left) for top in starts for left in starts)
    costs = (first * x if is_multiply else g.add("Abs", first - x) for x in others)
    volume = g.concat([g.reduce("ReduceMean", x, [1], keepdims=True) for x in costs], 1)
    return g.add("AveragePool", volume, kernel_shape=[kernel_size] * 2, strides=[stride1] * 2)
