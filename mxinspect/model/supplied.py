"""What a model keeps of the operators that its user has supplied."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from mxinspect.model.arrays import Array
from mxinspect.model.graph import Graph
from mxinspect.text import listed, printable

if TYPE_CHECKING:
    from mxinspect.model.model import Model


class Replaced(NamedTuple):
    """One function, which was inlined for every node of its operator."""

    operator: str  # its name, or a Custom operator's `op_type`
    place: str  # the function's file and line
    nodes: tuple[str, ...]  # the names of those that it replaced
    added: frozenset[str]  # the names of the nodes in their place
    has_reference: bool  # MXNet has the real operator, or the user's file registers it


class Probe(NamedTuple):
    """Two graphs that end at each replaced node, so that no later layer can hide a difference."""

    real: Graph
    inlined: Graph
    culprits: tuple[str, ...]  # for each output, the functions that are to blame for it, in words
    arrays: tuple[Array, ...]  # that only the real operators read


class Supplied(NamedTuple):
    source: str  # the file as the user named it, or what stands for a dict in messages
    path: str | None = None  # of that file, from any working folder
    registered: frozenset[str] = frozenset()  # the `op_type`s whose real code it has
    replaced: tuple[Replaced, ...] = ()
    probe: Probe | None = None  # None if no replacement has a reference
    proof: str | None = None  # how those that have one agreed with it
    doubt: str | None = None  # or why that could not be measured

    def in_use(self, model: Model) -> list[Replaced]:
        """Without those that a cut has left out."""
        if model.graph is None or all(step.code != "cut" for step in model.applied):
            return list(self.replaced)
        names = {node.name for _, node in model.graph.walk()}
        return [each for each in self.replaced if not names.isdisjoint(each.added)]

    def without_reference(self, replaced: list[Replaced]) -> str | None:
        """A sentence on those that nothing can be held to."""
        if not (names := [each.operator for each in replaced if not each.has_reference]):
            return None
        cause = f"{self.source} does not register the real operator"
        return printable(f"The replacement of {listed(names)} is itself unproved: {cause}.")
