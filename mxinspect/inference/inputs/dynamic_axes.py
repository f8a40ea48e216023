"""Which axes of a model's inputs take other sizes than the example's, and which sizes those are.

Every export format and the proof ask here. Shape inference is run with a free size on each axis. Axes share a
name where it finds them equal, and an axis is dynamic where a second value is found that fits.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from mxinspect.inference.caching import cached_by_model
from mxinspect.inference.infer import infer
from mxinspect.inference.inputs.free_sizes import Values, free_sizes_in, holds, meeting_size, value_of
from mxinspect.inference.inputs.guessing import Shape, guess_inputs
from mxinspect.inference.shapes import InferredShapes, parameter_shapes, solve
from mxinspect.inference.shapes.equations import Equations
from mxinspect.model import Model, Tensor
from mxinspect.ops.shapes import call
from mxinspect.ops.shapes.call import Condition
from mxinspect.ops.shapes.sizes import Formula, Free, Size, Sizes, free_size

BATCH = "batch"
_WORDS = {
    call.BATCH: BATCH,
    call.HEIGHT: "height",
    call.WIDTH: "width",
    call.STEPS: "sequence",
    call.CHANNELS: "channels",
    call.FEATURES: "features",
}
_REACH = 128  # how far round a size others are tried: the largest stride of a usual network
_MOST_REFUSALS = 6  # of values that meet every known condition, and then fail inference

NamedShape = tuple[int | str, ...]
Place = tuple[str, int]  # an input's name, and one of its axes


class _Axis(NamedTuple):
    """One size, and all the places that have it."""

    places: list[Place]
    example: int
    word: str
    is_guessed: bool
    formula: Formula | None = None  # if it follows from other axes, as the length of flattened labels does


class DynamicAxes:
    def __init__(self, search: _Search) -> None:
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
    return DynamicAxes(_Search(model))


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


class _Search:
    """Looks for sizes that meet the conditions of shape inference, and confirms them by inferring again."""

    def __init__(self, model: Model) -> None:
        self._graph, self._arrays = model.require_graph("Inferring shapes"), parameter_shapes(model)
        self._inputs = sorted(infer(model).inputs, key=lambda item: item.role != "data")
        self.examples, inferred = guess_inputs(model)
        self._ranks = {tensor: len(shape) for tensor, shape in inferred.known.items()}
        self.axes = self._untied_axes()
        shapes = self._solve_free()
        if self._tie_broadcast_axes(shapes):
            shapes = self._solve_free()
        self._merge_equal_axes(shapes)
        self.start = {free: axis.example for free, axis in self.axes.items() if axis.formula is None}
        self._conditions = list(dict.fromkeys(self._usable_conditions(shapes)))

    def dynamic(self) -> list[Free]:
        found: set[Free] = set()
        for free, example in self.start.items():
            if free not in found:
                values = self.moved(self.start, free, example, self.start)
                found.update(x for x, axis in self.axes.items() if self._size(x, values) != axis.example)
        return [free for free in self.axes if free in found]

    def shapes(self, values: Values) -> dict[str, Shape]:
        sizes = {place: self._size(free, values) for free, axis in self.axes.items() for place in axis.places}
        return {
            name: tuple(sizes.get((name, axis), size) for axis, size in enumerate(shape))
            for name, shape in self.examples.items()
        }

    def moved(
        self, values: Values, free: Free, wanted: int, movable: Collection[Free], taken: Collection[int] = ()
    ) -> Values:
        """The values with one axis as near to `wanted` as fits. Those that are `movable` may move with it."""
        axis = self.axes[free]
        inputs = {name for name, _ in axis.places}
        # The batch is never traded against another size.
        alike = [x for x in movable if x != free and (self.axes[x].word == BATCH) == (axis.word == BATCH)]
        elsewhere = [x for x in alike if inputs.isdisjoint(name for name, _ in self.axes[x].places)]
        # A dense layer settles only a picture's area, so a guessed height may be wrong with its width.
        guessed = [x for x in alike if axis.is_guessed and self.axes[x].is_guessed and x not in elsewhere]
        for helpers in [elsewhere, elsewhere + guessed] if guessed else [elsewhere]:
            for found in islice(self._fitting(values, free, wanted, helpers, taken), _MOST_REFUSALS):
                if found == values or self._is_confirmed(found):
                    return found
        return values

    def _fitting(
        self, values: Values, free: Free, wanted: int, helpers: Sequence[Free], taken: Collection[int]
    ) -> Iterator[Values]:
        """Values that meet the conditions, with the axis not at its example's size, the best first."""
        example = self.start[free]
        near = {example // 2, 2 * example, 1, self._last_fitting(values, free, wanted)}
        for centre in (wanted, example, values[free]):
            near.update(range(centre - _REACH, centre + _REACH + 1))
        sizes = (size for size in near if size > 0 and size != example)
        for size in sorted(sizes, key=lambda size: (size in taken, abs(size - wanted), -size)):
            if found := self._repaired(values | {free: size}, size, helpers):
                yield found

    def _last_fitting(self, values: Values, free: Free, wanted: int) -> int:
        """Bisects for the end of a range of sizes, which may be far from both the example and `wanted`."""
        good, bad = values[free], wanted
        while abs(good - bad) > 1:
            middle = (good + bad) // 2
            good, bad = (good, middle) if self._broken(values | {free: middle}) else (middle, bad)
        return good

    def _repaired(self, values: Values, size: int, helpers: Sequence[Free]) -> Values | None:
        """Meets each broken condition by moving one helper: to `size`, or to where the two sides meet."""
        unused = list(helpers)
        while broken := self._broken(values):
            involved = free_sizes_in(broken)
            changes = (
                (helper, value)
                for helper in unused
                if helper in involved
                for value in (size, meeting_size(broken, values, [helper], 4 * max(values.values())))
                if value and holds(broken, values | {helper: value})
            )
            if (change := next(changes, None)) is None:
                return None
            values = values | dict([change])
            unused.remove(change[0])
        return values

    def _broken(self, values: Values) -> Condition | None:
        for position, condition in enumerate(self._conditions):
            if not holds(condition, values):  # it goes first, since the next values will likely break it too
                self._conditions = [
                    condition,
                    *self._conditions[:position],
                    *self._conditions[position + 1 :],
                ]
                return condition
        return None

    def _is_confirmed(self, values: Values) -> bool:
        """No tensor may gain or lose an axis either, as one does behind a `squeeze` of every axis."""
        shapes = solve(self._graph, self._arrays | self.shapes(values), lenient=True)
        known = shapes.known
        return not shapes.conflicts and all(
            tensor in known and len(known[tensor]) == rank for tensor, rank in self._ranks.items()
        )

    def _size(self, free: Free, values: Values) -> int:
        return value_of(self.axes[free].formula or free.size, values)

    def _untied_axes(self) -> dict[Free, _Axis]:
        return {
            Free(): _Axis([(item.name, axis)], size, "", is_guessed=size not in (item.shape or ())[axis:][:1])
            for item in self._inputs
            for axis, size in enumerate(self.examples[item.name])
        }

    def _solve_free(self) -> InferredShapes:
        sizes = {place: free.size for free, axis in self.axes.items() for place in axis.places}
        inputs: dict[str, Any] = {
            name: tuple(sizes[name, axis] for axis in range(len(shape)))
            for name, shape in self.examples.items()
        }
        shapes = solve(self._graph, self._arrays | inputs, lenient=True)
        letters = shapes.letters(Tensor(item.node) for item in self._inputs)
        for free, axis in self.axes.items():
            letter = letters.get(_alone(shapes.size(free.size)) or free, call.FEATURES)
            self.axes[free] = axis._replace(word=_WORDS[letter])
        return shapes

    def _tie_broadcast_axes(self, shapes: InferredShapes) -> bool:
        """Axes that broadcast are equal unless one is 1. Equal guesses tie none of them but the batch."""
        examples, equations = {free: axis.example for free, axis in self.axes.items()}, Equations(smallest=1)
        for condition in shapes.conditions:
            relation, a, b, _ = condition
            involved = free_sizes_in(condition)
            if relation == "stretches" and involved <= examples.keys():
                is_sure = all(self.axes[x].word == BATCH or not self.axes[x].is_guessed for x in involved)
                if is_sure and value_of(a, examples) == value_of(b, examples):
                    equations.equate(equations.size(a), equations.size(b))
        count = len(self.axes)
        for free in list(self.axes):
            self._merge(free, _alone(equations.size(free.size)))
        return len(self.axes) < count

    def _merge_equal_axes(self, shapes: InferredShapes) -> None:
        """Also drops the axes that the graph settles, and notes those that follow from others."""
        sizes = {free: shapes.size(free.size) for free in self.axes}
        roots = {free: self.axes[free].example for free, size in sizes.items() if size == free.size}
        first: dict[Size, Free] = {free.size: free for free in roots}
        for free, size in sizes.items():
            axis = self.axes[free]
            if isinstance(size, int):
                del self.axes[free]
            elif first.setdefault(size, free) != free:
                self._merge(free, first[size])
            elif free not in roots and size.free <= roots.keys() and value_of(size, roots) == axis.example:
                self.axes[free] = axis._replace(formula=size)

    def _merge(self, free: Free, into: Free | None) -> None:
        if into in self.axes and into and into != free and self.axes[into].example == self.axes[free].example:
            kept, merged = self.axes[into], self.axes.pop(free)
            is_guessed = kept.is_guessed and merged.is_guessed
            self.axes[into] = kept._replace(places=kept.places + merged.places, is_guessed=is_guessed)

    def _usable_conditions(self, shapes: InferredShapes) -> Iterator[Condition]:
        for condition in shapes.conditions:
            if free_sizes_in(condition) <= self.start.keys() and holds(condition, self.start):
                is_equality = condition.relation == "stretches" and not self._may_be_one(condition)
                yield Condition("equal" if is_equality else condition.relation, condition.a, condition.b, "")

    def _may_be_one(self, broadcast: Condition) -> bool:
        """Whether a size of 1 on one side is a real use, as it is for a mask that was guessed too large.

        It is not for a given size, nor for a length or a picture that meets a table of positions.
        """
        sides, axes = (broadcast.a, broadcast.b), [self.axes[free] for free in free_sizes_in(broadcast)]
        if any(value_of(side, self.start) == 1 for side in sides):
            return True
        are_both_free = all(isinstance(side, Formula) for side in sides)
        return any(x.is_guessed and (are_both_free or x.word in ("channels", "features")) for x in axes)


def _alone(size: Size) -> Free | None:
    return size.alone if isinstance(size, Formula) and isinstance(size.alone, Free) else None
