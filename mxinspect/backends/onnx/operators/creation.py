"""Constants and ranges."""

from mxinspect.backends.onnx.builder import Builder
from mxinspect.backends.onnx.operators.reshaping import output_shape
from mxinspect.backends.onnx.registry import operator
from mxinspect.backends.onnx.values import Size, Sizes, Value
from mxinspect.model.dtypes import FLOATS, NARROW
from mxinspect.ops.shapes.sizes import product


@operator("_full")
def full(g: Builder, *, shape: Sizes, value: float, dtype: str) -> Value:
    return g.full(shape, value, dtype)


@operator("_zeros", "_npi_zeros")
def zeros(g: Builder, *, shape: Sizes, dtype: str) -> Value:
    return g.full(shape, 0, dtype)


@operator("_ones", "_npi_ones")
def ones(g: Builder, *, shape: Sizes, dtype: str) -> Value:
    return g.full(shape, 1, dtype)


@operator("zeros_like")
def zeros_like(g: Builder, x: Value) -> Value:
    return g.full(shape_array(g, x), 0, x.dtype)


@operator("ones_like")
def ones_like(g: Builder, x: Value) -> Value:
    return g.full(shape_array(g, x), 1, x.dtype)


@operator("_npi_full_like")
def full_like(g: Builder, x: Value, *, fill_value: float, dtype: str | None) -> Value:
    return g.full(shape_array(g, x), fill_value, dtype or x.dtype)


def _range(g: Builder, count: Size, start: float, step: float, repeat: int, dtype: str) -> Value:
    """Not a Range of floats, which adds up its steps and their errors."""
    exact = "float32" if dtype in NARROW else dtype if dtype in FLOATS else "int64"
    values = g.arange(count, exact) if repeat == 1 else (g.arange(count) / repeat).to(exact)
    if step != 1:
        values = values * g.folded(g.constant(step, dtype).to(exact))
    if start != 0:
        values = values + g.folded(g.constant(start, dtype).to(exact))
    return values.to(dtype)


@operator("_arange", "_npi_arange")
def arange(
    g: Builder,
    *,
    start: float,
    stop: float | None,
    step: float,
    repeat: int,
    infer_range: bool,
    dtype: str,
    shape: Sizes = (),
) -> Value:
    """`shape` is no attribute. It is given for a range that leaves its length to its readers."""
    if infer_range and stop is None:
        return _range(g, shape[0], start, step, repeat, dtype)
    return _range(g, output_shape(g)[0], 0 if stop is None else start, step, repeat, dtype)


@operator("_contrib_arange_like")
def arange_like(g: Builder, x: Value, *, start: float, step: float, repeat: int, axis: int | None) -> Value:
    shape = x.shape if axis is None else (x.shape[axis],)
    return g.reshape(_range(g, product(shape), start, step, repeat, x.dtype), shape)


@operator("_linspace")
def linspace(g: Builder, *, start: float, stop: float, num: int, endpoint: bool, dtype: str) -> Value:
    step = (stop - start) / max(num - endpoint, 1)
    return g.constant([start + position * step for position in range(num)], dtype)


@operator("_eye", "_npi_eye")
def eye(g: Builder, *, N: int, M: int | None, k: int, dtype: str) -> Value:
    return g.add("Equal", g.unsqueeze(g.arange(N), [1]) + k, g.arange(M or N)).to(dtype)


@operator("shape_array")
def shape_array(g: Builder, x: Value) -> Value:
    is_known = x.sizes is not None and all(isinstance(size, int) for size in x.sizes)
    return g.sizes(x.shape) if is_known else g.add("Shape", x)


@operator("size_array")
def size_array(g: Builder, x: Value) -> Value:
    count = product(x.shape)
    return g.sizes([count]) if isinstance(count, int) else g.unsqueeze(g.add("Size", x), [0])
