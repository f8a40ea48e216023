"""Tensors that must share a dtype form a group, and the evidence in a group votes on which.

MXNet pushes the first dtype that it meets through the graph, so one odd array makes all the others look
wrong. A vote singles out the odd one.
"""

from __future__ import annotations

from collections import Counter
from operator import itemgetter
from typing import NamedTuple

from mxinspect.model import NodeId, Tensor
from mxinspect.model.dtypes import FLOATS, ITEM_SIZES
from mxinspect.model.graph import record

# The kinds of evidence, strongest first.
FIXED = "fixed"  # an operator gives or takes no other dtype
CAST = "cast"  # it settles the group, unless data also enters the group some other way
SAVED = "saved"
CONSTANT = "constant"  # a node such as _zeros, with a dtype attribute
LIMIT = "limit"  # an operator takes only these dtypes
HINT = "hint"  # the dtypes of data that suit a BatchNorm's saved array
DECLARED = "declared"
GIVEN = "given"  # the user feeds it
DEFAULT = "default"
KINDS = (FIXED, CAST, SAVED, CONSTANT, LIMIT, HINT, DECLARED, GIVEN, DEFAULT)


class Evidence(NamedTuple):
    kind: str
    dtypes: tuple[str, ...]  # it allows any of these, and proposes the first
    tensor: Tensor
    node: NodeId  # the node that it comes from


_VOTE = itemgetter(0, 1)  # of evidence, its kind and its dtypes


class TiedTensors:
    # There is a group for every variable, and few of them ever change these.
    fixed: str | None = None
    has_cast = False
    fed = False  # data enters other than through a Cast
    opaque = False  # an unknown operator writes to it
    _counted = 0
    _cached_winner: tuple[int, bool, str] = (0, False, "")  # (evidence count, `fed`, winner)

    def __init__(self, tensor: Tensor) -> None:
        self.members = [tensor]
        self.evidence: list[Evidence] = []

    def absorb(self, other: TiedTensors) -> None:
        self.members += other.members
        self.evidence += other.evidence
        if other.fixed or other.has_cast or other.fed or other.opaque:
            self.fixed = self.fixed or other.fixed
            self.has_cast |= other.has_cast
            self.fed |= other.fed
            self.opaque |= other.opaque

    @property
    def votes(self) -> Counter[tuple[str, tuple[str, ...]]]:
        """How much evidence there is of each kind and dtypes. Lazy, as most groups get merged."""
        if not self._counted:
            self._votes: Counter[tuple[str, tuple[str, ...]]] = Counter()
        if self._counted < len(self.evidence):
            self._votes.update(map(_VOTE, self.evidence[self._counted :]))
            self._counted = len(self.evidence)
        return self._votes

    def count(self, dtype: str | None, *kinds: str) -> int:
        """The votes of these kinds for `dtype`, or for any dtype."""
        votes = self.votes.items()
        return sum(n for (kind, dtypes), n in votes if kind in kinds and (dtype is None or dtype in dtypes))

    def winner(self) -> str | None:
        if self.fixed or not self.evidence:
            return self.fixed
        if len(self.evidence) == 1:
            return self.evidence[0].dtypes[0]
        if self._cached_winner[:2] != (
            len(self.evidence),
            self.fed,
        ):  # every BatchNorm asks about the same group
            proposed = {dtypes[0]: None for _, dtypes in self.votes}
            winner = next(iter(proposed)) if len(proposed) == 1 else max(proposed, key=self._support)
            self._cached_winner = len(self.evidence), self.fed, winner
        return self._cached_winner[2]

    def dtype(self) -> str | None:
        return self.winner() or (None if self.opaque else "float32")

    def _support(self, dtype: str) -> tuple[int, ...]:
        has_arrays = self.count(None, SAVED) > 0
        voters = (CAST, SAVED, CONSTANT, LIMIT, HINT) + (() if has_arrays else (DECLARED,))
        return (
            not self.fed and self.count(dtype, CAST) > 0,
            self.count(dtype, *voters),
            self.count(dtype, CAST),
            self.count(dtype, DECLARED),
            self.count(dtype, GIVEN),
            self.count(dtype, SAVED, CONSTANT),
            self.count(dtype, DEFAULT),
            # On a tie, the dtype that the other can be turned into without loss.
            dtype in FLOATS,
            ITEM_SIZES[dtype],
        )

    def settled_on(self) -> str | None:
        """The dtype, if no vote can change it: it is fixed, or a Cast makes it and arrays confirm it."""
        if self.fixed or not self.has_cast:
            return self.fixed
        winner = self.winner()
        return winner if self.count(winner, CAST) and self.count(winner, SAVED) else None


class Groups(dict[Tensor, TiedTensors]):
    """The group of each tensor."""

    def __init__(self) -> None:
        self.links: list[tuple[Tensor, Tensor, NodeId]] = []  # which node tied which two tensors

    def __missing__(self, tensor: Tensor) -> TiedTensors:
        group = self[tensor] = TiedTensors(tensor)
        return group

    def note(self, kind: str, dtypes: tuple[str, ...], tensor: Tensor, node: NodeId) -> None:
        if (group := self.get(tensor)) is None:  # much quicker than by way of `__missing__`
            group = self[tensor] = TiedTensors(tensor)
        group.evidence.append(record(Evidence, (kind, dtypes, tensor, node)))
        if kind == FIXED:
            group.fixed = group.fixed or dtypes[0]
        elif kind == CAST:
            group.has_cast = True

    def tie(self, first: Tensor, second: Tensor, node: NodeId) -> bool:
        """Merge two tensors' groups, unless they are settled on different dtypes."""
        large, small = self[first], self.get(second)
        if small is None:
            self[second] = large
            large.members.append(second)
        elif large is not small:
            if len(large.members) < len(small.members):
                large, small = small, large
            settled = (small.fixed or small.has_cast) and small.settled_on()
            if settled and large.settled_on() not in (None, settled):
                return False
            for member in small.members:
                self[member] = large
            large.absorb(small)
        self.links.append((first, second, node))
        return True
