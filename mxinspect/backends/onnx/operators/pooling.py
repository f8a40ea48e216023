"""Pooling, with MXNet's conventions for the last window."""

import math
from typing import Any, Literal, NamedTuple

from mxinspect.backends.onnx.builder import Builder
from mxinspect.backends.onnx.operators.layers import Layout, channels_first, in_layout
from mxinspect.backends.onnx.registry import Shape, operator, rounded_once
from mxinspect.backends.onnx.values import Size, Value
from mxinspect.backends.refusals import unusual_pooling, unusual_pooling_v1
from mxinspect.model import dtypes


@operator("Pooling", refuses=unusual_pooling)
def pooling(
    g: Builder,
    x: Value,
    *,
    kernel: Shape,
    pool_type: Literal["max", "avg", "sum", "lp"],
    global_pool: bool,
    pooling_convention: Literal["valid", "full", "same"],
    stride: Shape,
    pad: Shape,
    p_value: int | None,
    count_include_pad: bool | None,
    layout: Layout | None,
) -> Value:
    x, window = channels_first(g, x, layout), None
    if not global_pool:
        window = _window(g, x, kernel, stride, pad, pooling_convention)
    if pool_type == "max":
        y = window.largest(x) if window else _global(g, x, "GlobalMaxPool", "ReduceMax")
    elif pool_type == "avg":
        y = window.mean(x, count_include_pad is not False) if window else _mean_of_all(g, x)
    else:
        y = _norm(g, x, window=window, power=p_value if pool_type == "lp" and p_value else 1)
    return in_layout(g, y, layout)


@operator("Pooling_v1", refuses=unusual_pooling_v1)
@rounded_once
def pooling_v1(
    g: Builder,
    x: Value,
    *,
    kernel: Shape,
    pool_type: Literal["max", "avg", "sum"],
    global_pool: bool,
    pooling_convention: Literal["valid", "full"],
    stride: Shape,
    pad: Shape,
) -> Value:
    """It pads with zeros even for a maximum, and divides a mean by the whole kernel even at the edge."""
    if global_pool:
        reduction = {"max": "ReduceMax", "avg": "ReduceMean", "sum": "ReduceSum"}[pool_type]
        return g.reduce(reduction, x, [2, 3], keepdims=True)
    window = _window(g, x, kernel, stride, pad, pooling_convention)
    if pool_type == "max":
        return window.largest_with_zeros(x)
    return window.mean_with_zeros(x) if pool_type == "avg" else window.sum(x)


def _window(g: Builder, x: Value, kernel: Shape, stride: Shape, pad: Shape, convention: str) -> "_Window":
    stride, pad = stride or (1,) * len(kernel), pad[: len(kernel)] or (0,) * len(kernel)
    axes = zip(x.shape[2:], kernel, stride, pad, strict=True)
    overhang = [_overhang(size + 2 * p - k, k, s, convention) for size, k, s, p in axes]
    return _Window(g, kernel, stride, pad, tuple(overhang))


def _overhang(room: Size, kernel: int, stride: int, convention: str) -> int:
    """How far the last window reaches past the padding: at most, where the size is free."""
    if convention == "valid":
        return 0
    if convention == "same":  # a window starts at every stride, and nothing is padded before the first
        return kernel - 1
    return -room % stride if isinstance(room, int) else stride - 1


def _global(g: Builder, x: Value, pool: str, reduction: str) -> Value:
    if x.dtype in ("float32", "float16"):  # ONNX Runtime pools no others
        return g.add(pool, x)
    return g.reduce(reduction, x, range(2, x.ndim), keepdims=True)


def _mean_of_all(g: Builder, x: Value) -> Value:
    return _global(g, x, "GlobalAveragePool", "ReduceMean")


@rounded_once
def _norm(g: Builder, x: Value, *, window: "_Window | None", power: int) -> Value:
    """ONNX's LpPool sums magnitudes, where MXNet keeps the signs."""
    powers = x if power == 1 else x * x if power == 2 else x * x * x
    total = window.sum(powers) if window else g.reduce("ReduceSum", powers, range(2, x.ndim), keepdims=True)
    if power == 3:
        return g.add("Sign", total) * g.add("Pow", g.add("Abs", total), 1 / 3)
    return total if power == 1 else g.add("Sqrt", total)


class _Window(NamedTuple):
    """ONNX wants some of the data in every window, so anything else is padded by a node of its own."""

    g: Builder
    kernel: Shape
    stride: Shape
    pad: Shape
    overhang: Shape

    @property
    def ends(self) -> Shape:
        return tuple(p + more for p, more in zip(self.pad, self.overhang, strict=True))

    @property
    def meets_data(self) -> bool:
        return all(end < k for end, k in zip(self.ends, self.kernel, strict=True))

    def largest(self, x: Value) -> Value:
        if self.meets_data:
            return self._pooled("MaxPool", x, self.pad, self.ends)
        return self._pooled("MaxPool", self._padded(x, self.pad, self.ends, _lowest(x.dtype)))

    def largest_with_zeros(self, x: Value) -> Value:
        none = (0,) * len(self.pad)
        x = self._padded(x, self.pad, self.pad, 0)
        return self._pooled("MaxPool", self._padded(x, none, self.overhang, -math.inf))

    def mean(self, x: Value, count_padding: bool) -> Value:
        """The overhang is never counted."""
        if self._is_symmetric:
            counts_all = count_padding and any(self.pad)
            return self._pooled("AveragePool", x, self.pad, self.pad, count_include_pad=counts_all)
        counted = self.g.full([1, 1, *x.shape[2:]], 1, x.dtype)
        counted = self._padded(counted, self.pad, self.pad, 1 if count_padding else 0)
        shares = self._replace(pad=(0,) * len(self.pad)).mean_with_zeros(counted)
        return self.mean_with_zeros(x) / self.g.add("Max", shares, 1 / math.prod(self.kernel))

    def sum(self, x: Value) -> Value:
        return self.mean_with_zeros(x) * math.prod(self.kernel)

    @property
    def _is_symmetric(self) -> bool:
        """Before July 2026, ONNX Runtime's CUDA provider took AveragePool's end pads to be its start pads."""
        return self.meets_data and not any(self.overhang)

    def mean_with_zeros(self, x: Value) -> Value:
        if self._is_symmetric:
            return self._pooled("AveragePool", x, self.pad, self.pad, count_include_pad=True)
        return self._pooled("AveragePool", self._padded(x, self.pad, self.ends, 0))

    def _pooled(self, op: str, x: Value, starts: Shape = (), ends: Shape = (), **attrs: Any) -> Value:
        pads = starts + ends or None
        return self.g.add(op, x, kernel_shape=self.kernel, strides=self.stride, pads=pads, **attrs)

    def _padded(self, x: Value, starts: Shape, ends: Shape, value: float) -> Value:
        if not any(starts + ends):
            return x
        # ONNX Runtime moves a Pad of +0 into the pooling after it, which it then refuses or miscounts.
        return self.g.add("Pad", x, [0, 0, *starts, 0, 0, *ends], value or -0.0)


def _lowest(dtype: str) -> float:
    import ml_dtypes

    limits: Any = ml_dtypes.finfo if "float" in dtype else ml_dtypes.iinfo
    return limits(dtypes.to_numpy(dtype)).min


@operator("_contrib_AdaptiveAvgPooling2D")
def adaptive_average(g: Builder, x: Value, *, output_size: Shape) -> Value:
    counts = (output_size[0], output_size[-1]) if output_size else (1, 1)
    if counts == (1, 1):
        return _mean_of_all(g, x)
    axes = list(zip(x.shape[2:], counts, strict=True))
    kernel = [size // count for size, count in axes if isinstance(size, int) and size % count == 0]
    if len(kernel) == 2:
        return g.add("AveragePool", x, kernel_shape=kernel, strides=kernel)
    return _in_uneven_bins(g, x, counts=counts)


@rounded_once
def _in_uneven_bins(g: Builder, x: Value, *, counts: Shape) -> Value:
    rows, columns = (_shares(g, *axis, x.dtype) for axis in zip(x.shape[2:], counts, strict=True))
    return g.add("MatMul", g.add("MatMul", rows, x), g.folded(g.transpose(columns, [1, 0])))


def _shares(g: Builder, size: Size, count: int, dtype: str) -> Value:
    """A row for each bin, with the share that each place has in its mean."""
    import numpy as np

    def inside(bins: Any, places: Any, size: Any) -> Any:
        return ((places + 1) * count > bins * size) & (places * count < (bins + 1) * size)

    bins = np.arange(count)[:, None]
    if isinstance(size, int):
        members = inside(bins, np.arange(size), size)
        return g.constant(members / members.sum(1, keepdims=True), dtype)
    flags = inside(g.constant(bins, "int64"), g.arange(size), g.size(size)).to(dtype)
    return flags / g.reduce("ReduceSum", flags, [1], keepdims=True)
