"""What can be done about a foreign operator with no code from the user."""

from collections.abc import Collection

from mxinspect import ops
from mxinspect.errors import WrongCall
from mxinspect.inference.inputs.losses import depending_on
from mxinspect.model import Edge, Graph, NodeId, edit
from mxinspect.ops.well_known import WELL_KNOWN
from mxinspect.transforms.replacements.foreign import Nodes, operator_name, outputs_read
from mxinspect.transforms.replacements.inlining import expansion, inlined


def with_well_known(graph: Graph, nodes: Nodes) -> Graph | None:
    """None unless each node has the name, the inputs and the attributes of a well-known operator."""
    read, expansions = outputs_read(graph), {}
    try:
        for node_id, node in nodes.items():
            if not (known := WELL_KNOWN.get(operator_name(node))):
                return None
            least = max(read[node_id], default=0) + 1
            expansions[node_id] = expansion(known.function, node, least, ops.MOST_OUTPUTS)
        return edit.cut(inlined(graph, expansions).graph).graph
    except (TypeError, ValueError, WrongCall):  # somebody's variant
        return None


def before_losses(graph: Graph, nodes: Collection[NodeId], labels: Collection[int]) -> Graph | None:
    """The graph up to these nodes, if each reads a label and nothing but an output reads it.

    Each gives way to its first input, unless that needs a label too.
    """
    labelled = depending_on(graph, labels)
    if not all(len(node_id) == 1 and node_id[0] in labelled for node_id in nodes):
        return None
    heads: list[Edge] = []
    for head in graph.heads:
        if ((index := _before_markers(graph, head.node)),) not in nodes:
            heads.append(head)
            continue
        scores = graph.nodes[index].inputs[0]
        is_computed = not graph.nodes[scores.node].is_variable
        if is_computed and scores.node not in labelled and scores not in (*heads, *graph.heads):
            heads.append(scores)
    edited = edit.cut(graph, heads)
    return edited.graph if heads and edited.places.keys().isdisjoint(nodes) else None


def _before_markers(graph: Graph, index: int) -> int:
    """The node that computed an output, before any that only mark it as a loss or pass it on."""
    while len((node := graph.nodes[index]).inputs) == 1 and ops.has(node, ops.LOSS, ops.PASSES_ON):
        index = node.inputs[0].node
    return index
