"""What shape inference finds."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from mxinspect.inference.shapes.equations import Equations
from mxinspect.model import Edge, NodeId, Tensor
from mxinspect.ops.shapes.call import BATCH, Call, Condition
from mxinspect.ops.shapes.sizes import Formula, Free, Shape, Size, Sizes

# With None for a size that is not known, and for the whole shape if even the number of axes is not.
PartialShape = tuple[int | None, ...] | None

# What the axes of an input are for when no operator says, by their number.
_USUAL_LETTERS = {3: "NTF", 4: "NCHW", 5: "NCTHW"}


def fits(a: PartialShape, b: PartialShape) -> bool:
    if a is None or b is None or a == b:
        return True
    return len(a) == len(b) and all(x is None or y is None or x == y for x, y in zip(a, b, strict=True))


def without_formulas(shape: Sequence[Size | None]) -> tuple[int | None, ...]:
    return tuple(size if isinstance(size, int) else None for size in shape)


class Conflict(NamedTuple):
    node: NodeId
    reason: str  # continues a sentence that starts with the node's name
    position: int | None = None  # the input at fault, if it is one alone
    wanted: PartialShape = None  # of that input, if that does not depend on what is fed


class Meaning(NamedTuple):
    """What an operator takes a size for: a letter such as `BATCH`."""

    size: Formula
    letter: str
    sure: bool


class InferredShapes:
    """A size here is an int, or a `Formula` in free sizes. One free size is one object wherever it occurs."""

    def __init__(
        self,
        shapes: Mapping[Any, Sizes],
        equations: Equations,
        conflicts: Sequence[Conflict],
        conditions: Mapping[Condition, NodeId],
        calls: Mapping[NodeId, Call],
        meanings: Iterable[Meaning],
    ) -> None:
        self._shapes, self._equations, self._meanings = shapes, equations, meanings
        self.conflicts = conflicts
        self.conditions = conditions  # what the free sizes must still satisfy, and the node that requires it
        self.calls = calls  # the constraints of each node's rule
        self.batch: Formula | None = None  # the free size of the inputs that is the batch's, if one is
        # A dense layer tells how many values an image has, though not its height and width.
        self._fixed_formulas = {
            a: b for relation, a, b, _ in conditions if relation == "equal" and isinstance(b, int)
        }

    def size(self, size: Size) -> Size:
        """A size from one of the `calls`, with all that was learnt after it."""
        return self._equations.size(size)

    def of(self, tensor: Tensor) -> Shape:
        shape = self._shapes.get(tensor)
        if shape is None:
            return None
        shape = self._equations.shape(shape)
        return (
            tuple(self._fixed_formulas.get(size, size) for size in shape) if self._fixed_formulas else shape
        )

    def shape(self, edge: Edge) -> PartialShape:
        """The sizes that are plain numbers, of a top-level tensor."""
        shape = self.of(Tensor((edge.node,), edge.output))
        return None if shape is None else without_formulas(shape)

    @cached_property
    def tensors(self) -> dict[Tensor, Sizes]:
        """Every tensor whose number of axes is known, in subgraphs too."""
        return {tensor: self.of(tensor) or () for tensor in map(Tensor._make, self._shapes)}

    @cached_property
    def known(self) -> dict[Tensor, tuple[int, ...]]:
        """The tensors whose every size is a number."""
        tensors: dict[Tensor, Any] = self.tensors
        return {tensor: shape for tensor, shape in tensors.items() if Formula not in map(type, shape)}

    def letters(self, inputs: Iterable[Tensor], *, usual_first: bool = False) -> dict[Free, str]:
        """What each free size of these inputs is for: as an operator says, or else as is usual."""
        stated: dict[Free, str] = {}
        for meaning in sorted(self._meanings, key=lambda meaning: meaning.sure == usual_first):
            size = self.size(meaning.size)
            if isinstance(size, Formula) and len(size.free) == 1 and (size.alone or meaning.letter != BATCH):
                stated.setdefault(next(iter(size.free)), meaning.letter)
        letters: dict[Free, str] = {}
        for shape in (self._equations.shape(self._shapes.get(tensor, ())) for tensor in inputs):
            usual = _USUAL_LETTERS.get(len(shape), "N" + "F" * len(shape))
            for size, letter in zip(shape, usual, strict=False):
                for free in sorted(size.free, key=lambda x: x.serial) if isinstance(size, Formula) else ():
                    letters.setdefault(free, stated.get(free, letter))
        if BATCH not in letters.values():  # a dense layer hides the shape of its input, but not the batch
            letters |= {free: BATCH for free, letter in stated.items() if letter == BATCH and not letters}
        return letters
