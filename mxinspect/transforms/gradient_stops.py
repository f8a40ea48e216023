"""Lets gradients through a graph's outputs, so that its export can be trained.

Beside a loss, MXNet needs a BlockGrad on every other output. One further in, which freezes a part, stays.
"""

from mxinspect import ops
from mxinspect.model import Model, Node, NodeId, edit
from mxinspect.transforms.passes import Rewritten


def without_output_stops(model: Model) -> Rewritten:
    """Each BlockGrad from which only operators of one input lead to the outputs becomes a copy."""
    graph = model.require_graph("An export")
    inner: set[int] = set()  # the nodes that reach an output through an operator of several inputs
    stops: dict[NodeId, Node] = {}
    for index in sorted(graph.visiting_order(), reverse=True):
        node = graph.nodes[index]
        if index in inner or len(node.inputs) > 1:
            inner.update(edge.node for edge in node.inputs)
        elif ops.canonical_name(node.op) == "BlockGrad":
            stops[index,] = node._replace(op="_copy")
    if not stops:
        return Rewritten(model)
    edited = edit.replace(graph, stops)
    return Rewritten(model._replace(graph=edited.graph), edited)
