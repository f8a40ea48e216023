"""Reductions and sorting."""

from collections.abc import Callable, Sequence
from typing import Literal

from mxinspect.backends.onnx.builder import Builder
from mxinspect.backends.onnx.operators.conversions import as_float, as_number, as_wide_float
from mxinspect.backends.onnx.operators.creation import zeros_like
from mxinspect.backends.onnx.operators.reshaping import flat
from mxinspect.backends.onnx.operators.sorting import stable_order, top_k
from mxinspect.backends.onnx.registry import Shape, axis_of, operator, rounded_once
from mxinspect.backends.onnx.values import Size, Unsupported, Value
from mxinspect.backends.refusals import matrix_norm
from mxinspect.model.dtypes import FLOATS
from mxinspect.ops.shapes.sizes import product


def _without_nans(x: Value) -> Value:
    return x.g.add("Where", x.g.add("IsNaN", x), 0, x) if x.dtype in FLOATS else as_number(x)


# The node, what it is given, and MXNet's names outside NumPy mode and in it.
_REDUCTIONS: list[tuple[str, Callable[[Value], Value], str, str]] = [
    ("ReduceSum", as_number, "sum", "_np_sum"),
    ("ReduceSum", _without_nans, "nansum", ""),
    ("ReduceMax", as_number, "max", "_np_max"),
    ("ReduceMin", as_number, "min", "_np_min"),
    ("ReduceMean", lambda x: as_float(x, "float64"), "mean", "_npi_mean"),
    ("ReduceProd", as_number, "prod", "_np_prod"),
]


def named_axes(x: Value, axis: Shape | None) -> list[int]:
    return list(range(x.ndim)) if axis is None else sorted({axis_of(one, x.ndim) for one in axis})


def _never_scalar(g: Builder, op: str, x: Value, axes: Sequence[int], keepdims: bool) -> Value:
    """Outside NumPy mode, reducing every axis leaves one of size 1."""
    if keepdims or len(axes) < x.ndim:
        return g.reduce(op, x, axes, keepdims)
    return g.reduce(op, flat(g, x), [0], keepdims=True)


def _register(op: str, convert: Callable[[Value], Value], names: str, numpy_names: str) -> None:
    @operator(*names.split())
    def reduce(g: Builder, x: Value, *, axis: Shape | None, keepdims: bool, exclude: bool) -> Value:
        named = named_axes(x, axis or ())
        axes = [one for one in range(x.ndim) if not named or (one in named) != exclude]
        return _never_scalar(g, op, convert(x), axes, keepdims).to(x.dtype)

    @operator(*numpy_names.split())
    def numpy_reduce(
        g: Builder,
        x: Value,
        *,
        axis: Shape | None,
        keepdims: bool,
        dtype: str | None = None,
        initial: Literal[None],
    ) -> Value:
        x = x.to(dtype or x.dtype)
        return g.reduce(op, convert(x), named_axes(x, axis), keepdims).to(x.dtype)


for _row in _REDUCTIONS:
    _register(*_row)


@operator("norm")
def norm(
    g: Builder, x: Value, *, ord: Literal[1, 2], axis: Shape | None, out_dtype: str | None, keepdims: bool
) -> Value:
    wide = x.to("float64") if out_dtype == "float64" else as_wide_float(x)
    axes = named_axes(x, axis or None)
    return _never_scalar(g, f"ReduceL{ord}", wide, axes, keepdims).to(out_dtype or x.dtype)


@operator("_npi_norm", refuses=matrix_norm)
def numpy_norm(
    g: Builder,
    x: Value,
    *,
    ord: Literal[1, 2],
    axis: Shape | None,
    keepdims: bool,
    flag: Literal[-2, -1, 0, 1],
) -> Value:
    """The flag is -2 for the norm of all values, and 1 for Frobenius's."""
    axes = named_axes(x, None if flag == -2 else axis or (-2, -1)[-x.ndim :])
    op = "ReduceL1" if ord == 1 == len(axes) and flag != -2 else "ReduceL2"
    return g.reduce(op, as_wide_float(x), axes, keepdims).to(x.dtype)


def _deviations(g: Builder, x: Value, axes: Sequence[int]) -> Value:
    return x - g.reduce("ReduceMean", x, axes, keepdims=True)


def _variance(g: Builder, x: Value, axis: Shape | None, ddof: int, keepdims: bool) -> Value:
    if x.dtype not in FLOATS:
        raise Unsupported(f"a variance in {x.dtype}")
    axes = named_axes(x, axis)
    squares = g.reduce("ReduceSumSquare", _deviations(g, as_wide_float(x), axes), axes, keepdims)
    return g.add("Div", squares, product(x.shape[one] for one in axes) - ddof)


@operator("_npi_var")
def variance(
    g: Builder, x: Value, *, axis: Shape | None, dtype: str | None, ddof: int, keepdims: bool
) -> Value:
    return _variance(g, x.to(dtype or x.dtype), axis, ddof, keepdims).to(dtype or x.dtype)


@operator("_npi_std")
def deviation(
    g: Builder, x: Value, *, axis: Shape | None, dtype: str | None, ddof: int, keepdims: bool
) -> Value:
    return g.add("Sqrt", _variance(g, x.to(dtype or x.dtype), axis, ddof, keepdims)).to(dtype or x.dtype)


@operator("moments")
@rounded_once
def moments(g: Builder, x: Value, *, axes: Shape | None, keepdims: bool) -> list[Value]:
    over = named_axes(x, axes or None)
    deviations = _deviations(g, x, over)
    return [_never_scalar(g, "ReduceMean", values, over, keepdims) for values in (x, deviations * deviations)]


@rounded_once
def _running_sum(g: Builder, x: Value, *, axis: int) -> Value:
    return g.add("CumSum", as_number(x), g.size(axis)).to(x.dtype)


@operator("_np_cumsum")
def cumsum(g: Builder, x: Value, *, axis: int | None, dtype: str | None) -> Value:
    x = flat(g, x) if axis is None or not x.ndim else x
    return _running_sum(g, x.to(dtype or x.dtype), axis=axis or 0)


def _position(g: Builder, op: str, x: Value, axis: int | None, keepdims: bool) -> Value:
    """Of the first extreme."""
    if axis is not None:
        return g.add(op, as_number(x), axis=axis, keepdims=int(keepdims))
    found = g.add(op, as_number(flat(g, x)), axis=0, keepdims=0)
    return g.unsqueeze(found, range(x.ndim if keepdims else 0))


def _legacy_position(g: Builder, op: str, x: Value, axis: int | None, keepdims: bool) -> Value:
    if not keepdims and (axis is None or x.ndim == 1):
        return _position(g, op, flat(g, x), 0, keepdims=True).to(x.dtype)
    return _position(g, op, x, axis, keepdims).to(x.dtype)


@operator("argmax")
def argmax(g: Builder, x: Value, *, axis: int | None, keepdims: bool) -> Value:
    return _legacy_position(g, "ArgMax", x, axis, keepdims)


@operator("argmin")
def argmin(g: Builder, x: Value, *, axis: int | None, keepdims: bool) -> Value:
    return _legacy_position(g, "ArgMin", x, axis, keepdims)


@operator("_npi_argmax")
def numpy_argmax(g: Builder, x: Value, *, axis: int | None, keepdims: bool) -> Value:
    return _position(g, "ArgMax", x, axis, keepdims)


@operator("_npi_argmin")
def numpy_argmin(g: Builder, x: Value, *, axis: int | None, keepdims: bool) -> Value:
    return _position(g, "ArgMin", x, axis, keepdims)


@operator("argmax_channel")
def argmax_channel(g: Builder, x: Value) -> Value:
    return argmax(g, x, axis=1, keepdims=False)


def _ordered(g: Builder, x: Value, axis: int, count: Size, is_ascend: bool) -> list[Value]:
    """The values and their positions. Of equal values the earlier comes first, as in MXNet."""
    numbers, axis = as_number(x), axis_of(axis, x.ndim)
    values = top_k(g, numbers, axis, count, largest=not is_ascend)[0]
    return [values.to(x.dtype), stable_order(g, numbers, axis, count, largest=not is_ascend)]


@operator("sort")
def sort(g: Builder, x: Value, *, axis: int, is_ascend: bool) -> Value:
    return _ordered(g, x, axis, x.shape[axis], is_ascend)[0]


@operator("argsort")
def argsort(g: Builder, x: Value, *, axis: int, is_ascend: bool, dtype: str) -> Value:
    return _ordered(g, x, axis, x.shape[axis], is_ascend)[1].to(dtype)


@operator("topk")
def topk(
    g: Builder,
    x: Value,
    *,
    axis: int,
    k: int,
    ret_typ: Literal["indices", "value", "both", "mask"],
    is_ascend: bool,
    dtype: str,
) -> list[Value]:
    values, order = _ordered(g, x, axis, k if k > 0 else x.shape[axis], is_ascend)
    if ret_typ == "mask":
        ones = g.full(g.add("Shape", order), 1, x.dtype)
        return [g.add("ScatterElements", zeros_like(g, x), order, ones, axis=axis)]
    both = [values, order.to(dtype)]
    return {"value": both[:1], "indices": both[1:], "both": both}[ret_typ]
