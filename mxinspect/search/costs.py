"""How much arithmetic each layer does, and what it costs to keep it wide."""

from collections import Counter
from collections.abc import Mapping

from mxinspect import ops
from mxinspect.inference import totals
from mxinspect.inference.shapes import solve
from mxinspect.model import Graph, NodeId, Tensor
from mxinspect.search.holding import Candidates, weights_of


def multiply_adds(graph: Graph, shapes: Mapping[Tensor, tuple[int, ...]]) -> dict[NodeId, float]:
    """For each top-level convolution, dense or recurrent layer and matrix product whose shapes are known."""
    known = {node.name: shapes.get(Tensor((n,))) for n, node in enumerate(graph.nodes) if node.is_variable}
    counts = totals.multiply_adds(solve(graph, known, lenient=True))
    return {node: count for node, count in counts.items() if not graph.at(node).subgraphs}


def narrow_share(counts: Mapping[NodeId, float], dtypes: Mapping[NodeId, str], dtype: str) -> float | None:
    """The share of the multiply-adds that is done in `dtype`; None if there are none."""
    total = sum(counts.values())
    return (
        sum(count for node, count in counts.items() if dtypes.get(node) == dtype) / total if total else None
    )


def widening_costs(candidates: Candidates, counts: Mapping[NodeId, float]) -> dict[NodeId, float]:
    """Weights cost their share of the file, and a node its share of the arithmetic and of the nodes."""
    flow = candidates.flow
    owners: dict[NodeId, NodeId] = {}  # a weight may reach its layer through a Reshape
    sizes: Counter[NodeId] = Counter()
    for group in reversed(flow.groups):
        owner = owners.get(group.id, group.id[:1])
        if flow.is_saved(group) and group.node.name in flow.saved:
            sizes[owner] += flow.saved[group.node.name].size
        for slot in group.slots:
            if slot not in flow.statistics and flow.group_of[flow.source[slot]] in flow.constants:
                owners[flow.source[slot].node] = owner
    size, work = sum(sizes.values()) or 1, sum(counts.values()) or 1
    costs = {}
    for node in candidates.nodes:
        costs[node] = 0.3 * counts.get(node, 0) / work + 0.1 / len(candidates.nodes)
        costs[weights_of(node)] = 1e-9
        is_apart = ops.has(candidates.graph.at(node), ops.MULTIPLIES_MATRICES)
        costs[weights_of(node) if is_apart else node] += 0.6 * sizes[node] / size
    return costs
