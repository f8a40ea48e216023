"""The part of a training graph that only its losses need."""

from collections.abc import Collection

from mxinspect import ops
from mxinspect.model import Edge, Graph


def depending_on(graph: Graph, sources: Collection[int]) -> set[int]:
    """These top-level nodes, and all that are computed from them."""
    found = set(sources)
    for index, node in enumerate(graph.nodes):
        if any(edge.node in found for edge in node.inputs):
            found.add(index)
    return found


def read_only_by_losses(graph: Graph, labels: Collection[int]) -> set[int]:
    """The variables that no prediction depends on.

    Where every output is a loss, the whole net leads only to losses. Then only a variable that is combined
    with a label counts.
    """
    labelled = depending_on(graph, labels)
    ends: list[Edge] = []
    for head in graph.heads:
        node = graph.nodes[head.node]
        operator = ops.describe(node.op)
        if not operator or ops.has(node, ops.CALLBACK):  # a foreign loss takes the prediction first
            ends += node.inputs[:1] if head.node in labelled else [head]
        elif operator.at_inference or not ops.has(node, ops.LOSS):
            ends.append(head)
    if ends:
        return set(graph.variables()) - set(graph._replace(heads=tuple(ends)).variables())
    readers = graph.readers()
    return {index for index in graph.variables() if all(reader in labelled for reader, _ in readers[index])}
