"""Weights that are read and converted once, however many trials load them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from mxinspect.model import Array, Model


def with_weights_kept(model: Model) -> Model:
    """For the worker alone: each array stays in memory in every dtype that it has been read in."""
    arrays = model.arrays and tuple(_KeptArray(*x._replace(source=_KeptValues(x))) for x in model.arrays)
    return model._replace(arrays=arrays)


class _KeptValues:
    def __init__(self, array: Array) -> None:
        self._array = array
        self._conversions: dict[str, _KeptValues] = {}

    @cached_property
    def _chunks(self) -> list[NDArray[Any]]:
        return list(self._array.chunks())

    def chunks(self) -> Iterator[NDArray[Any]]:
        return iter(self._chunks)

    def converted(self, dtype: str) -> _KeptValues:
        """From the file, so that the float16 on the way to an emulation's float32 takes no memory."""
        if dtype not in self._conversions:
            self._conversions[dtype] = _KeptValues(self._array.astype(dtype))
        return self._conversions[dtype]


class _KeptArray(Array):
    def astype(self, dtype: str) -> Array:
        if dtype == self.dtype or not isinstance(self.source, _KeptValues):
            return super().astype(dtype)
        return self._replace(dtype=dtype, source=self.source.converted(dtype))
