"""Which axes of a model's inputs take other sizes than the example's. Every format and the proof ask here.

Axes share a name where the graph needs them equal, and an axis is dynamic where a second size fits.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from mxinspect.inference.caching import cached_by_model
from mxinspect.inference.inputs.guessing import Shape
from mxinspect.inference.inputs.size_search import BATCH, SizeSearch
from mxinspect.inference.shapes import InferredShapes
from mxinspect.model import Model
from mxinspect.ops.shapes.sizes import Formula, Free, Size, Sizes, free_size

__all__ = ["BATCH", "DynamicAxes", "NamedShape", "dynamic_axes", "named_shape", "size_names"]

NamedShape = tuple[int | str, ...]


class DynamicAxes:
    def __init__(self, search: SizeSearch) -> None:
        self._search = search
        self._axes: dict[str, Free] = {}
        counts: Counter[str] = Counter()
        for free in search.dynamic():
            word = search.axes[free].word
            counts[word] += 1
            self._axes[word if counts[word] == 1 else f"{word}_{counts[word]}"] = free
        names = {place: name for name, free in self._axes.items() for place in search.axes[free].places}
        self.example_shapes = search.examples
        self.inputs: dict[str, NamedShape] = {
            name: tuple(names.get((name, axis), size) for axis, size in enumerate(shape))
            for name, shape in search.examples.items()
        }
        self.example = {name: search.axes[free].example for name, free in self._axes.items()}
        self.guessed = {name for name, free in self._axes.items() if search.axes[free].is_guessed}

    def resized(self, wanted: Mapping[str, int]) -> dict[str, Shape]:
        """Every input's shape, with each axis in `wanted` at the nearest size that the graph takes.

        A size differs from the example's and from the other axes' wherever the graph allows. The other axes
        keep their example sizes, but one that is computed from others always follows them.
        """
        search = self._search
        pending = {self._axes[name]: size for name, size in wanted.items()}
        pending = {free: size for free, size in pending.items() if free in search.start}
        values = search.start
        for free in list(pending):
            size = pending.pop(free)
            taken = {values[x] for x in self._axes.values() if x in values and x not in (free, *pending)}
            values = search.moved(values, free, size, pending, taken)
        return search.shapes(values)

    def narrow_ranges(self) -> dict[str, tuple[int, int]]:
        """The least and greatest size of each axis that takes only a few, as behind a dense layer."""

        def nearest(name: str, wanted: int) -> int:
            fed, axis = self._search.axes[self._axes[name]].places[0]
            return self.resized({name: wanted})[fed][axis]

        ranges = {}
        for name, example in self.example.items():
            if name != BATCH and self._axes[name] in self._search.start:
                high = max(nearest(name, 4 * example), example)
                if high < 2 * example and (low := min(nearest(name, 1), example)) > example // 2:
                    ranges[name] = low, high
        return ranges

    def symbolic(self, fixed: Collection[str] = ()) -> tuple[dict[str, Any], dict[str, Formula]]:
        """The inputs' shapes for inference, and the new free size of each axis that is not `fixed`."""
        free = {name: free_size() for name in self.example if name not in fixed}
        sizes: dict[str, Size] = {**self.example, **free}
        shapes = {
            name: tuple(sizes[size] if isinstance(size, str) else size for size in shape)
            for name, shape in self.inputs.items()
        }
        return shapes, free


@cached_by_model
def dynamic_axes(model: Model) -> DynamicAxes:
    """A shape in `model.inputs` is taken as given, and the others are guessed."""
    return DynamicAxes(SizeSearch(model))


def size_names(
    shapes: InferredShapes, free: Mapping[str, Formula], outputs: Sequence[Sizes | None]
) -> dict[Size, str]:
    """A name for each free size of the inputs and outputs. One that no input has is like `output0_axis2`."""
    names: dict[Size, str] = {}
    for name, size in free.items():
        names.setdefault(shapes.size(size), name)
    for number, shape in enumerate(outputs):
        for axis, each in enumerate(shape or ()):
            names.setdefault(each, f"output{number}_axis{axis}")
    return {size: name for size, name in names.items() if isinstance(size, Formula)}


def named_shape(shape: Sizes, names: Mapping[Size, str]) -> NamedShape:
    return tuple(size if isinstance(size, int) else names[size] for size in shape)
