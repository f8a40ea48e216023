"""Single numbers that come out of MXNet behave as they did under NumPy 1."""

import functools
import operator
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np

from mxinspect.gluon.replacing import replace

_OPERATIONS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
_WIDER: dict[Any, Any] = {
    np.float16: np.float64,
    np.float32: np.float64,
    np.int8: np.int64,
    np.uint8: np.int64,
    np.int32: np.int64,
}


def restore(undo: ExitStack, mx: Any) -> None:
    if int(np.__version__.partition(".")[0]) >= 2:
        _restore_promotion(undo, mx)
        _restore_conversion(undo, mx)


def _restore_conversion(undo: ExitStack, mx: Any) -> None:
    """Old code calls `float(loss.asnumpy())` on an array of shape (1,), which NumPy now refuses."""
    asnumpy = mx.nd.NDArray.asnumpy

    @functools.wraps(asnumpy)
    def convertible_asnumpy(self: Any) -> Any:
        values = asnumpy(self)
        return values.view(_OneValue) if values.size == 1 and values.ndim else values

    replace(undo, mx.nd.NDArray, {"asnumpy": convertible_asnumpy})


class _OneValue(np.ndarray):
    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __array_wrap__(self, result: Any, context: Any = None, return_scalar: bool = False) -> Any:  # type: ignore[override]
        if return_scalar:
            return result[()]
        return result.view(_OneValue if result.size == 1 else np.ndarray)

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: Any) -> Any:  # a pickle must open without mxinspect
        return np.asarray(self).__reduce_ex__(protocol)


def _restore_promotion(undo: ExitStack, mx: Any) -> None:
    """A narrow scalar and a Python number gave a wide result, and in NumPy 2 they give a narrow one.

    So `total += loss.asscalar()` and MXNet's metrics would sum in float32, or float16, and not in float64.
    """
    asscalar, metric = mx.nd.NDArray.asscalar, mx.metric.EvalMetric

    @functools.wraps(asscalar)
    def promoting_asscalar(self: Any) -> Any:
        value = asscalar(self)
        kind: Any = type(value)
        return _promoting(kind)(value) if kind in _WIDER else value

    replace(undo, mx.nd.NDArray, {"asscalar": promoting_asscalar})
    resets = [name for name in ("reset", "reset_local") if name in vars(metric)]
    replace(undo, metric, {name: _with_wide_sums(vars(metric)[name]) for name in resets})


@functools.cache
def _promoting(narrow: Any) -> Any:
    def method(name: str, is_reflected: bool) -> Callable[[Any, Any], Any]:
        def apply(self: Any, other: Any) -> Any:
            own = _WIDER[narrow](self) if type(other) in (int, float) else narrow(self)
            return getattr(operator, name)(*((other, own) if is_reflected else (own, other)))

        return apply

    methods = {f"__{side}{name}__": method(name, side == "r") for name in _OPERATIONS for side in ("", "r")}
    return type(narrow.__name__, (narrow,), methods)


def _with_wide_sums(reset: Callable[[Any], None]) -> Callable[[Any], None]:
    @functools.wraps(reset)
    def wide_reset(self: Any) -> None:
        reset(self)
        for name in {"sum_metric", "global_sum_metric"} & vars(self).keys():
            setattr(self, name, np.float64(getattr(self, name)))

    return wide_reset
