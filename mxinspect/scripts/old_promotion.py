"""In NumPy 1 a narrow scalar and a Python number gave a wide result. In NumPy 2 they give a narrow one.

So `total += loss.asscalar()` would now sum in float32, or in float16, where it used to sum in float64.
"""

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
    """For what `asscalar` gives, and for the sums that MXNet's metrics keep."""
    if type(np.float32(1) + 1.0) is np.float64:
        return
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
