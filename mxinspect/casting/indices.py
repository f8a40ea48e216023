"""Finds what must stay exact: ids, positions and lengths, and everything on their way to and from a use."""

import math

from mxinspect import ops
from mxinspect.casting.flow import Flow, Group
from mxinspect.casting.widths import EXACT_UP_TO
from mxinspect.model import Tensor
from mxinspect.model.dtypes import FLOATS

USED = "it is used as an index, or computes one, and a rounded index points elsewhere"
MADE = "it makes or carries positions, ids or lengths, which must stay exact"


def exact_groups(flow: Flow, dtype: str) -> dict[Group, str]:
    """The groups that a cast to `dtype` must not narrow, each with the reason."""
    operators = (group.node for group in flow.groups if not group.node.is_variable)
    if not (
        flow.index_slots or flow.index_outputs or any(ops.has(x, ops.CASTS, ops.COUNTS) for x in operators)
    ):
        return {}  # there is nowhere to search from
    search = _Search(flow)
    for slot in flow.index_slots:
        if slot in flow.group_of:  # the operator ties its other ports to the index's dtype
            search.exact.setdefault(flow.group_of[slot], MADE)
        search.used.append(flow.source[slot])
    for tensor in flow.index_outputs:
        search.exact.setdefault(flow.group_of[tensor], MADE)
        search.made.append(tensor)
    for group in flow.groups:
        if ops.has(group.node, ops.CASTS) and group.dtype not in FLOATS:
            search.used += group.sources
        elif ops.has(group.node, ops.CASTS) and any(
            _counts(flow.group_of[tensor]) for tensor in group.sources
        ):
            search.exact.setdefault(group, MADE)
            search.made += group.outputs
        elif ops.has(group.node, ops.COUNTS):
            if _is_short_range(group, dtype):
                search.short.update(group.outputs)
            else:
                search.exact.setdefault(group, MADE)
            search.made += group.outputs
    search.run()
    return search.exact


def _counts(group: Group) -> bool:
    """Integers of 8 bits are pixels or flags, which every float holds."""
    return group.dtype is not None and "int" in group.dtype and not group.dtype.endswith("int8")


def _is_short_range(group: Group, dtype: str) -> bool:
    node = group.node
    bounds = [node.number("start", 0), node.number("stop", 0), node.number("step", 1)]
    whole = all(math.isfinite(bound) and bound == int(bound) for bound in bounds)
    return whole and not node.flag("infer_range") and max(map(abs, bounds)) <= EXACT_UP_TO[dtype]


class _Search:
    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.exact: dict[Group, str] = {}
        self.used: list[Tensor] = []  # to follow back to where they come from
        self.made: list[Tensor] = []  # to follow on to where they go
        self.indices: set[Tensor] = set()
        self.short: set[Tensor] = set()  # positions that the target holds: they follow their readers
        self.index_outputs = set(flow.index_outputs)
        self.constants = flow.constants
        self.readers: dict[Tensor, list[Group]] = {}
        self.weighted: set[Tensor] = set()  # computed from weights, and so only approximate anyway
        for group in flow.groups:
            for tensor in group.sources:
                self.readers.setdefault(tensor, []).append(group)
            if flow.is_saved(group) or (
                self.weighted.intersection(group.sources) and not ops.has(group.node, ops.COMPARES)
            ):
                self.weighted.update(set(group.outputs) - self.index_outputs)

    def run(self) -> None:
        traced: set[Group] = set()
        carrying: set[Group] = set()
        while self.used or self.made:
            if self.used:
                tensor = self.used.pop()
                group = self.flow.group_of[tensor]
                # What a layer with weights computes is an estimate, which has no exact value to keep.
                if group not in traced and not self.flow.is_learned(group):
                    traced.add(group)
                    self.exact[group] = USED
                    self.made += group.outputs
                    if tensor not in self.index_outputs:
                        self.used += group.sources
            elif (tensor := self.made.pop()) not in self.indices:
                self.indices.add(tensor)
                for group in self.readers.get(tensor, ()):
                    if group not in carrying and self._keeps_exact(group, tensor):
                        carrying.add(group)
                        if ops.has(group.node, ops.MOVES) and self.short.issuperset(group.sources):
                            self.short.update(group.outputs)
                        else:
                            self.exact.setdefault(group, MADE)
                        if ops.has(group.node, ops.COMPARES):
                            self.used += group.sources
                        elif not ops.has(group.node, ops.SQUASHES):
                            self.made += group.outputs

    def _keeps_exact(self, group: Group, index: Tensor) -> bool:
        """Whether an operator that reads an index is still counting, or has turned it into a feature."""
        node, group_of = group.node, self.flow.group_of
        if self.flow.is_learned(group):
            return False
        if ops.has(node, ops.COMPARES) or ops.has(node, ops.MOVES):
            return True
        others = [tensor for tensor in group.sources if tensor not in self.indices]
        if self.weighted.intersection(others):
            return False
        return group_of[index] not in self.constants or all(group_of[t] in self.constants for t in others)
