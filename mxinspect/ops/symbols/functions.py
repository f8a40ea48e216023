"""`F`: every operator under its name in `mx.sym`, and the functions that MXNet writes in Python."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import partial
from typing import Any

from mxinspect.ops.catalogue import OPERATORS
from mxinspect.ops.symbols.symbol import Recorder, Symbol, arithmetic


class _Namespace:
    """The operators whose names have one of these prefixes."""

    def __init__(self, recorder: Recorder, label: str, *prefixes: str) -> None:
        self._recorder, self._label, self._prefixes = recorder, label, prefixes

    def __getattr__(self, name: str) -> Callable[..., Symbol]:
        for prefix in self._prefixes:
            if prefix + name in OPERATORS:
                return partial(self._recorder.call, prefix + name)
        names = [op.removeprefix(x) for x in self._prefixes for op in OPERATORS if op.startswith(x)]
        advice = "".join(f"; did you mean {close}?" for close in get_close_matches(name, names, 1, 0.8))
        raise AttributeError(f"{self._label} has no {name}{advice}")


class Functions(_Namespace):
    """It makes no variables: a replacement has only the inputs of its node."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__(recorder, "F", "")
        self.op = self._internal = self.sparse = _Namespace(recorder, "F", "")
        self.contrib = _Namespace(recorder, "F.contrib", "_contrib_")
        self.linalg = _Namespace(recorder, "F.linalg", "_linalg_")
        self.image = _Namespace(recorder, "F.image", "_image_")
        self.random = _Namespace(recorder, "F.random", "_random_", "_sample_", "_")

    pow = power = staticmethod(arithmetic("_power", "_power_scalar", "_rpower_scalar"))
    maximum = staticmethod(arithmetic("_maximum", "_maximum_scalar"))
    minimum = staticmethod(arithmetic("_minimum", "_minimum_scalar"))
    hypot = staticmethod(arithmetic("_hypot", "_hypot_scalar"))
    split_v2 = staticmethod(Symbol.split_v2)

    def Group(self, symbols: Iterable[Symbol]) -> Symbol:
        return Symbol(self._recorder, [edge for symbol in symbols for edge in symbol.edges])

    def zeros(self, shape: Any, dtype: Any = None, **others: Any) -> Symbol:
        return self._constant("_zeros", dtype, shape=shape, **others)

    def ones(self, shape: Any, dtype: Any = None, **others: Any) -> Symbol:
        return self._constant("_ones", dtype, shape=shape, **others)

    def full(self, shape: Any, val: float, dtype: Any = None, **others: Any) -> Symbol:
        return self._constant("_full", dtype, shape=shape, value=float(val), **others)

    def eye(self, N: int, M: int = 0, k: int = 0, dtype: Any = None, **others: Any) -> Symbol:
        return self._constant("_eye", dtype, N=N, M=M, k=k, **others)

    def arange(
        self, start: float, stop: float | None = None, step: float = 1.0, repeat: int = 1, **others: Any
    ) -> Symbol:
        return self._constant("_arange", start=start, stop=stop, step=step, repeat=repeat, **others)

    def linspace(self, start: float, stop: float, num: int, endpoint: bool = True, **others: Any) -> Symbol:
        return self._constant("_linspace", start=start, stop=stop, num=num, endpoint=endpoint, **others)

    def _constant(self, op: str, dtype: Any = None, **attributes: Any) -> Symbol:
        return self._recorder.call(op, dtype=dtype or "float32", **attributes)
