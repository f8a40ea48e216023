"""Finds other sizes that a graph takes for its inputs' axes.

Shape inference is run with a free size on each axis. That tells which axes are one, and leaves conditions on
the rest. Values that meet those are confirmed by inferring again.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from mxinspect.inference.infer import infer
from mxinspect.inference.inputs.free_sizes import Values, free_sizes_in, holds, meeting_size, value_of
from mxinspect.inference.inputs.guessing import Shape, guess_inputs
from mxinspect.inference.inputs.stated_shapes import followed
from mxinspect.inference.shapes import InferredShapes, parameter_shapes, solve
from mxinspect.inference.shapes.equations import Equations
from mxinspect.model import Model, Tensor
from mxinspect.ops.shapes import call
from mxinspect.ops.shapes.call import Condition
from mxinspect.ops.shapes.sizes import Formula, Free, Size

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

Place = tuple[str, int]  # an input's name, and one of its axes


class _Axis(NamedTuple):
    """One size, and all the places that have it."""

    places: list[Place]
    example: int
    word: str
    is_guessed: bool
    formula: Formula | None = None  # if it follows from other axes, as the length of flattened labels does


class SizeSearch:
    """`axes` has those that inference leaves free, and `start` the example of each independent one."""

    def __init__(self, model: Model) -> None:
        self._graph, self._arrays = model.require_graph("Inferring shapes"), parameter_shapes(model)
        self._inputs = sorted(infer(model).inputs, key=lambda item: item.role != "data")
        self.examples, inferred = guess_inputs(model)
        self._stated = followed(model, self.examples)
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
                values = self.moved(self.start, free, example, self.start, keep_ranks=False)
                found.update(x for x, size in values.items() if size != self.start[x])
        # One that follows from a dynamic axis is dynamic too, though a stride may hide a small change.
        return [free for free, axis in self.axes.items() if found & (axis.formula or free.size).free]

    def shapes(self, values: Values) -> dict[str, Shape]:
        sizes = {place: self._size(free, values) for free, axis in self.axes.items() for place in axis.places}
        return {
            name: tuple(sizes.get((name, axis), size) for axis, size in enumerate(shape))
            for name, shape in self.examples.items()
        }

    def moved(
        self,
        values: Values,
        free: Free,
        wanted: int,
        movable: Collection[Free],
        taken: Collection[int] = (),
        keep_ranks: bool = True,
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
                if found == values or self._is_confirmed(found, keep_ranks):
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

    def _is_confirmed(self, values: Values, keep_ranks: bool) -> bool:
        """Behind a `squeeze` of every axis, a size of 1 changes a tensor's rank, which no export follows."""
        shapes = solve(self._graph, self._arrays | self.shapes(values), lenient=True)
        if shapes.conflicts or not self._ranks.keys() <= shapes.known.keys():
            return False
        return not keep_ranks or all(len(shapes.known[x]) == rank for x, rank in self._ranks.items())

    def _size(self, free: Free, values: Values) -> int:
        return value_of(self.axes[free].formula or free.size, values)

    def _untied_axes(self) -> dict[Free, _Axis]:
        hints = {item.name: item.shape or () for item in self._inputs}
        hints |= {name: stated.sizes for name, stated in self._stated.items()}
        return {
            Free(): _Axis([(item.name, axis)], size, "", is_guessed=size not in hints[item.name][axis:][:1])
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
