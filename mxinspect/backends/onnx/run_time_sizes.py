"""Computes a free size at run time, from the shapes of the tensors that are there."""

from __future__ import annotations

import functools
import operator
from collections import ChainMap
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, NamedTuple

from mxinspect.backends.onnx.values import NeedsFixedSize, Size, Value
from mxinspect.ops.shapes.sizes import Applied, Formula, Free, floor_divided, smaller, stretched

if TYPE_CHECKING:
    from mxinspect.backends.onnx.builder import Builder


class RunTimeSizes(NamedTuple):
    g: Builder
    places: ChainMap[Size, tuple[Value, int]]  # by a size without its constant term: a tensor's axis
    vectors: ChainMap[Hashable, Value]  # the sizes, and the shapes of tensors, that are written already

    def inside(self) -> RunTimeSizes:
        return RunTimeSizes(self.g, self.places.new_child(), self.vectors.new_child())

    def note(self, x: Value) -> None:
        for axis, size in enumerate(x.sizes or ()):
            if isinstance(size, Formula):
                self.places.setdefault(_varying(size), (x, axis))

    def once(self, key: Hashable, write: Callable[[], Value]) -> Value:
        """Every layer of a transformer asks for the same sizes and ranges."""
        if key not in self.vectors:
            self.vectors[key] = write()
        return self.vectors[key]

    def vector(self, size: Size) -> Value:
        """An int64 vector of this one size."""
        if not isinstance(size, Formula):
            return self.g.constant([size], "int64")
        return self.once(size, lambda: self._computed(size))

    def _computed(self, size: Formula) -> Value:
        if place := self.places.get(_varying(size)):
            x, axis = place
            if gap := size - x.shape[axis]:
                return self.vector(x.shape[axis]) + self.vector(gap)
            return self.g.add("Gather", self.once(x, lambda: self.g.add("Shape", x)), [axis], shape=[1])
        if size.alone:
            return self._factor(size.alone)
        terms = [
            [factor.size for factor in factors] + ([] if count == 1 and factors else [count])
            for factors, count in size.terms.items()
        ]
        products = (functools.reduce(operator.mul, map(self.vector, term)) for term in terms)
        return functools.reduce(operator.add, products)

    def _factor(self, factor: Free | Applied) -> Value:
        if isinstance(factor, Free) or factor.function not in (floor_divided, smaller, stretched):
            raise NeedsFixedSize(factor.size)
        arguments = [self.vector(argument) for argument in factor.arguments]
        if factor.function is floor_divided:  # Div rounds towards zero
            return (arguments[0] - self.g.add("Mod", *arguments)) / arguments[1]
        return self.g.add("Min" if factor.function is smaller else "Max", *arguments)


def _varying(size: Formula) -> Size:
    return size - size.terms.get((), 0)
