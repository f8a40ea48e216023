"""Shares out the error of the outputs among the layers, and ranks them by what widening buys.

Rounding errors are close to independent, so their squares add. Going back from the outputs, each layer keeps
the part of its blame that it added itself, and hands the rest to its inputs.
"""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from mxinspect import ops
from mxinspect.casting import Plan
from mxinspect.compare.layers.measuring import Measured
from mxinspect.compare.layers.tally import Tally
from mxinspect.model import Edge, Graph, NodeId, Tensor
from mxinspect.model.dtypes import SMALLEST
from mxinspect.search.holding import Candidates, weights_of

# The mean square of the relative error of one rounding.
_ROUNDING = {
    dtype: 0.045 * 4.0**-bits for dtype, bits in {"float16": 10, "bfloat16": 7, "float32": 23}.items()
}
_RUINED = 0.1
_MOST_OWN = 0.99


class Cause(NamedTuple):
    """A rounding that goes away once all of `nodes` are wide."""

    share: float  # of the outputs' squared error
    nodes: frozenset[NodeId]
    what: str


class Widening(NamedTuple):
    held: dict[NodeId, str]  # further nodes to keep wide, with the reason
    left: float  # the share of the squared error that should remain after it and all before it


def _originals(candidates: Candidates, plan: Plan) -> dict[Edge, Tensor]:
    """The tensor of the original that each tensor of the plan's graph holds, Casts' too."""
    graph = plan._model.require_graph("A search")
    kept = {old: new for old, new in plan._tensors.items() if old not in candidates.flow.dissolved}
    found = {Edge(new.node[0], new.output): old for old, new in kept.items()}
    for index, node in enumerate(graph.nodes):
        if ops.has(node, ops.CASTS) and node.inputs[0] in found:
            found.setdefault(Edge(index), found[node.inputs[0]])
    return found


def nan_sources(candidates: Candidates, plan: Plan, measured: Measured) -> dict[NodeId, str]:
    """Each layer where a NaN or an inf starts, and the ruined layers that lead to it."""
    graph, originals = plan._model.require_graph("A search"), _originals(candidates, plan)

    def error(edge: Edge) -> float:
        return (edge in measured.layers and measured.layers[edge].error) or 0.0

    held: dict[NodeId, str] = {}
    seen: set[Edge] = set()
    for start in measured.layers:
        if error(start) < math.inf or any(error(edge) == math.inf for edge in graph.nodes[start.node].inputs):
            continue
        name = candidates.graph.at(originals[start].node).name
        reason = f"in {plan.dtype} it leads to NaN or inf in {name}"
        stack = [start]
        while stack:
            if (edge := stack.pop()) in seen:
                continue
            seen.add(edge)
            # Where it starts, the right value fits the dtype, or its range would have told.
            nodes = {originals[edge].node} if edge == start else candidates.must_be_wide(originals[edge])
            held |= dict.fromkeys(nodes, reason)
            stack += [source for source in graph.nodes[edge.node].inputs if _is_suspect(measured, source)]
    return held


def _is_suspect(measured: Measured, edge: Edge) -> bool:
    """Ruined as a whole, or with values that have been flushed to zero."""
    tally = measured.layers.get(edge)
    return tally is not None and ((tally.error or 0) > _RUINED or 0 in (tally.low, tally.high))


@dataclass
class _Blame:
    """What a tensor answers for, as a share of the outputs' squared error."""

    share: float = 0.0
    # A slice may take only a tensor's small values, whose errors are not those of the whole. So an operator
    # that only moves values hands on the next two as it sees them, for the part of the share in `moved`.
    rate: float = 0.0  # the share per unit of relative squared error
    rounding: float = 0.0  # the share that one rounding of these values explains
    moved: float = 0.0

    def settle(self, tally: Tally, dtype: str) -> float:
        """Add the tensor's own figures for the rest of its share, and return the part that it caused."""
        added, total = (gap.energy if gap else 0.0 for gap in (tally.added, tally.total))
        if not 0 < total < math.inf:
            return self.share if added else 0.0
        direct, energy = self.share - self.moved, tally.energy or 1.0
        self.rate += direct * energy / total
        in_slices = self.rounding
        self.rounding += direct * min(_rounding_energy(tally, dtype) / total, 1.0)
        return min(max(added / energy * self.rate, in_slices), self.share) if added else 0.0


def causes(candidates: Candidates, plan: Plan, measured: Measured) -> list[Cause]:
    graph, originals = plan._model.require_graph("A search"), _originals(candidates, plan)
    blames: defaultdict[Edge, _Blame] = defaultdict(_Blame)
    errors = [min(tally.error or 0.0, 1e6) ** 2 for tally in measured.outputs]
    for head, error in zip(graph.heads, errors, strict=True):
        blames[head].share += error / (sum(errors) or 1)
    shares: defaultdict[tuple[Tensor, bool], float] = defaultdict(float)  # by tensor, and whether of weights
    for edge, tally in reversed(measured.layers.items()):
        node, blame = graph.nodes[edge.node], blames[edge]
        inputs, own = _shares_of_inputs(graph, edge, measured.layers), blame.settle(tally, plan.dtype)
        # Never all of it: once this layer is widened, the ranking of the rest is what matters.
        own = min(own, _MOST_OWN * blame.share) if inputs else blame.share
        for source, part in inputs.items():
            blames[source].share += (blame.share - own) * part
            if ops.has(node, ops.MOVES) and len(inputs) == 1 and not own:
                blames[source].moved += blame.share
                blames[source].rate += blame.rate
                blames[source].rounding += blame.rounding
        if own:
            of_values = 1.0
            if tally.added and tally.added.energy and not all(e in measured.layers for e in node.inputs):
                of_values = min(_rounding_energy(tally, plan.dtype) / tally.added.energy, 1.0)
            shares[originals[edge], False] += own * of_values
            shares[originals[edge], True] += own * (1 - of_values)
    return [
        _cause(candidates, tensor, of_weights, share)
        for (tensor, of_weights), share in shares.items()
        if share
    ]


def _cause(candidates: Candidates, tensor: Tensor, of_weights: bool, share: float) -> Cause:
    node, name = tensor.node, candidates.graph.at(tensor.node).name
    if of_weights:
        return Cause(share, frozenset([node, weights_of(node)]), f"the weights of {name}")
    return Cause(share, frozenset(candidates.must_be_wide(tensor)), f"the values of {name}")


def _rounding_energy(tally: Tally, dtype: str) -> float:
    """The sum of squared errors to expect from rounding this tensor once."""
    subnormal = min(tally.size * SMALLEST[dtype] ** 2 / 12, tally.energy)
    return max(_ROUNDING[dtype] * tally.energy, subnormal)


def _shares_of_inputs(graph: Graph, edge: Edge, layers: Mapping[Edge, Tally]) -> dict[Edge, float]:
    """In a sum the absolute error of each input counts, and elsewhere the relative one."""
    node, weights = graph.nodes[edge.node], {}
    for position, source in enumerate(node.inputs):
        tally = layers.get(source)
        if tally and tally.total and tally.total.energy and not ops.reads_only_shape(node, position):
            weight = tally.total.energy / (1.0 if ops.has(node, ops.MERGES) else tally.energy or 1.0)
            weights[source] = min(weight, 1e300)
    return {source: weight / sum(weights.values()) for source, weight in weights.items()}


def widenings(
    found: list[Cause], costs: Mapping[NodeId, float], already: Collection[NodeId]
) -> list[Widening]:
    """The widening that removes the most error for its cost, then the best after that, and so on."""
    wide = set(already)
    open_causes = {number for number, cause in enumerate(found) if not cause.nodes <= wide}
    touching: defaultdict[NodeId, list[int]] = defaultdict(list)
    for number in open_causes:
        for node in found[number].nodes:
            touching[node].append(number)

    def neighbours(nodes: Collection[NodeId]) -> set[int]:
        return {number for node in nodes for number in touching[node]} & open_causes

    def ended_by(nodes: frozenset[NodeId]) -> list[int]:
        return [
            number
            for number in neighbours(nodes)
            if all(n in wide or n in nodes for n in found[number].nodes)
        ]

    def priority(number: int) -> float:
        nodes = found[number].nodes.difference(wide)
        return -sum(found[other].share for other in sorted(ended_by(nodes))) / sum(
            costs[node] for node in nodes
        )

    current = {number: priority(number) for number in open_causes}
    heap = sorted((value, number) for number, value in current.items())
    left, ranked = sum(found[number].share for number in open_causes), []
    while heap:
        value, number = heapq.heappop(heap)
        if number not in open_causes or value != current[number]:
            continue
        nodes = found[number].nodes.difference(wide)
        ended = ended_by(nodes)
        share = sum(found[other].share for other in ended)
        main = max((found[other] for other in ended), key=lambda cause: cause.share)
        amount = f"about {share:.0%}" if share >= 0.01 else "under 1%"
        left = max(left - share, 0.0)
        ranked.append(
            Widening(dict.fromkeys(nodes, f"rounding {main.what} causes {amount} of the error"), left)
        )
        wide |= nodes
        open_causes.difference_update(ended)
        for other in neighbours(nodes):
            current[other] = priority(other)
            heapq.heappush(heap, (current[other], other))
    return ranked
