"""The argument of a shape rule: the inputs' shapes, and the methods with which it states constraints.

A rule is written forwards, from inputs to outputs, and the solver propagates its constraints in both
directions. A rule depends on nothing but its call, so equal nodes share one result.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from mxinspect.model import Node
from mxinspect.ops.shapes.sizes import Shape, Size, Sizes, exact_quotient, least

Pattern = Sequence[Size | None]  # a shape with None for each size of which the rule says nothing
Outputs = Sequence[Pattern | None]
Rule = Callable[["Call"], Outputs]
# "stretches" means that the two sizes broadcast: they are equal, or one of them is 1.
Relation = Literal["equal", "at least", "multiple", "stretches"]

# What an axis is for. The letters name the free sizes of a graph's inputs.
BATCH, STEPS, HEIGHT, WIDTH, CHANNELS, FEATURES = "N", "T", "H", "W", "C", "F"
OUTPUT = -1  # in place of an input's position: the first output
MOST_AXES = 32


class Impossible(Exception):
    """The operator cannot take these shapes.

    The reason continues a sentence that starts with the node's name; `{0}` is the first input's shape.
    """


class Waiting(Exception):
    """The rule cannot go on until it knows how many axes an input has."""


class Condition(NamedTuple):
    relation: Relation
    a: Size
    b: Size
    reason: str

    def verdict(self) -> bool | None:
        """None while it depends on free sizes."""
        relation, a, b, _ = self
        if a == b or (relation == "stretches" and 1 in (a, b)):
            return True
        if relation == "multiple":
            is_settled = isinstance(a, int) and isinstance(b, int)
            return exact_quotient(a, b) is not None or (False if is_settled else None)
        if relation == "stretches":
            return False if isinstance(a, int) and isinstance(b, int) else None
        if least(b - a) > 0:
            return False
        if relation == "at least":
            return least(a - b) >= 0 or None
        return False if least(a - b) > 0 else None


class Use(NamedTuple):
    """What an input's values mean to an operator."""

    kind: Literal["ids", "length", "image size", "regions", "transcript"]
    limit: Size | None = None  # how many ids there are, or the full length


class Inside(NamedTuple):
    """Where a subgraph's tensors are among a call's shapes, after the node's own inputs."""

    variables: Mapping[int, int]  # by node, in MXNet's order of inputs
    heads: Sequence[int]


class Call:
    def __init__(
        self,
        node: Node,
        attrs: Any,
        shapes: Sequence[Shape],
        output_ranks: Mapping[int, int],
        numpy_mode: bool,
        inside: Sequence[Inside] = (),
        lenient: bool = False,
    ) -> None:
        self.attrs, self.shapes, self.numpy_mode = attrs, shapes, numpy_mode
        self.node, self.count = node, len(node.inputs)
        self.output_ranks = output_ranks  # what readers have demanded already
        self.inside = inside
        self.lenient = lenient  # allow the faults that MXNet does not check for, and runs with
        self.wants: list[tuple[int, tuple[Size | None, ...]]] = []
        self.suggestions: list[tuple[int, tuple[Size | None, ...]]] = []
        self.likely_ranks: list[tuple[int, int]] = []
        self.conditions: list[Condition] = []
        self.meanings: list[tuple[int, int, str, bool]] = []
        self.uses: dict[int, Use] = {}  # by position
        self.multiply_adds: Sizes | None = None  # as factors
        self.repeats: Size = 1  # how often the subgraphs run

    def sizes(self, position: int = 0, rank: int | None = None, *, extra: int | None = None) -> Sizes:
        """An input's shape. It must have `rank` axes, or else has `extra` more than the outputs."""
        shape = self.shapes[position]
        if shape is not None:
            if rank is not None and len(shape) != rank:
                raise Impossible(f"needs {rank} ax{'i' if rank == 1 else 'e'}s, and gets {{{position}}}")
            return shape
        if rank is None and extra is not None and self.output_ranks:
            given = self.output_ranks.get(0, max(self.output_ranks.values()))
            # Outside NumPy-shape mode, one axis may also stand for none.
            rank = given + extra if given > 1 or extra == 0 or self.numpy_mode else None
        if rank is not None and rank >= (not self.numpy_mode):
            self.want(position, [None] * rank)
        raise Waiting

    def alike(self, positions: Sequence[int], extra: int = 0) -> list[Sizes]:
        """The shapes of inputs that have one number of axes: `extra` more than the outputs."""
        known = next((shape for at in positions if (shape := self.shapes[at]) is not None), None)
        rank = len(self.sizes(positions[0], extra=extra) if known is None else known)
        for position in positions:
            if self.shapes[position] is None:
                self.want(position, [None] * rank)
        return [self.sizes(position, rank) for position in positions]

    def ranked(self, ranks: Sequence[int], position: int = 0, *, extra: int | None = 0) -> Sizes:
        """The shape of an input that must have one of these numbers of axes."""
        shape = self.sizes(position, extra=extra)
        if len(shape) not in ranks:
            raise Impossible(f"needs {' or '.join(map(str, ranks))} axes, and gets {{{position}}}")
        return shape

    def at_least(self, rank: int, position: int = 0, *, extra: int | None = 0) -> Sizes:
        """The shape of an input that must have this many axes, or more."""
        shape = self.sizes(position, extra=extra)
        if len(shape) < rank:
            raise Impossible(f"needs at least {rank} axes, and gets {{{position}}}")
        return shape

    def axis(self, axis: int, rank: int, position: int = 0) -> int:
        if not -rank <= axis < rank:
            raise Impossible(f"works on axis {axis}, and gets {{{position}}}")
        return axis % rank

    def distinct_axes(self, axes: Iterable[int], rank: int, position: int = 0) -> list[int]:
        found = [self.axis(axis, rank, position) for axis in axes]
        if len(set(found)) < len(found):
            raise Impossible(f"names an axis of {{{position}}} twice")
        return found

    def want(self, position: int, shape: Pattern) -> None:
        """An input must have this shape, if the node has that input."""
        if position < len(self.shapes) and tuple(shape) != self.shapes[position]:
            self.wants.append((position, tuple(shape)))

    def suggest(self, position: int, shape: Pattern) -> None:
        """An input may have several shapes, and MXNet gives it this one when it is not given one."""
        if position < len(self.shapes) and self.shapes[position] is None:
            self.suggestions.append((position, tuple(shape)))

    def require(self, a: Size, relation: Relation, b: Size, reason: str) -> None:
        condition = Condition(relation, a, b, reason)
        verdict = condition.verdict()
        if verdict is False:
            raise Impossible(reason)
        if verdict is None:
            self.conditions.append(condition)

    def equal(self, a: Sizes, b: Sizes, reason: str) -> Sizes:
        """Require two sequences of sizes to be equal, and return what is known of them."""
        if len(a) != len(b):
            raise Impossible(reason)
        for x, y in zip(a, b, strict=True):
            self.require(x, "equal", y, reason)
        return tuple(y if isinstance(y, int) else x for x, y in zip(a, b, strict=True))

    def should_equal(self, a: Sizes, b: Sizes, reason: str) -> Sizes:
        """As `equal`, for a limit that MXNet does not check. A lenient call lets it pass."""
        try:
            return self.equal(a, b, reason)
        except Impossible:
            if self.lenient:
                return a
            raise

    def divided(self, size: Size, divisor: Size, reason: str) -> Size:
        """The quotient, which must be exact."""
        self.require(size, "multiple", divisor, reason)
        return size // divisor

    def means(self, position: int, letters: str, sure: bool = True) -> None:
        """What the first axes of a tensor are for, a letter each. Without `sure`, they usually are."""
        self.meanings += [(position, axis, letter, sure) for axis, letter in enumerate(letters)]


def replaced(shape: Pattern, axis: int, *sizes: Size | None) -> tuple[Any, ...]:
    """The shape with one axis (not a negative one) replaced by any number of others."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def inserted(shape: Pattern, axis: int, size: Size) -> tuple[Any, ...]:
    return (*shape[:axis], size, *shape[axis:])
