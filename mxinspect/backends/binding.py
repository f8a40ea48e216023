"""What every back end does with a node before its operator's function is called."""

from collections.abc import Callable, Sequence

from mxinspect import ops
from mxinspect.backends.attributes import Unsupported, dtype_misfit
from mxinspect.model import Graph, Node, NodeId
from mxinspect.text import counted


def unsupported_nodes(graph: Graph, bind: Callable[[Node], object]) -> dict[NodeId, str]:
    """Each node that the outputs depend on and that a back end lacks, subgraphs included.

    `bind` raises Unsupported for such a node. The text is what is lacking, such as "the operator CTCLoss".
    """
    found: dict[NodeId, str] = {}
    operators = [index for index in graph.visiting_order() if not graph.nodes[index].is_variable]
    for index in operators:
        try:
            bind(graph.nodes[index])
        except Unsupported as what:
            found[index,] = str(what)
            continue
        for number, subgraph in enumerate(graph.nodes[index].subgraphs):
            found |= {(index, number, *at): what for at, what in unsupported_nodes(subgraph, bind).items()}
    # A graph can read an output that MXNet hides, such as BatchNorm's mean.
    for index, output in (*graph.heads, *(edge for each in operators for edge in graph.nodes[each].inputs)):
        signature = ops.signature_of(graph.nodes[index]) if output else None
        if signature and output >= len(signature.outputs):
            found.setdefault((index,), f"output {output} of {graph.nodes[index].op}")
    return found


def input_dtypes(
    node: Node, signature: ops.Signature, given: Sequence[str], strict: bool = True
) -> list[str]:
    """The dtype to convert each input to. Raises ValueError where MXNet would refuse the inputs.

    Unless `strict`, dtypes that do not fit together are left for the framework to promote.
    """
    if signature.expected is not None and len(given) != len(signature.expected):
        has = counted(len(given), "input")
        raise ValueError(f"it has {has}, but its attributes call for {len(signature.expected)}")
    if signature.promotion:
        given = [ops.PROMOTIONS[signature.promotion](node, given, index) for index in range(len(given))]
    if strict and (misfit := dtype_misfit(node, signature, given)):
        raise ValueError(misfit)
    return list(given)


def subgraphs_of(node: Node) -> list[tuple[Graph, list[int]]]:
    """Each subgraph, with the position among the node's inputs of each of its variables."""
    bound = ops.subgraph_bindings(node).inputs
    return [
        (graph, [position for position, inside, _ in bound if inside == number])
        for number, graph in enumerate(node.subgraphs)
    ]


def output_name(node: Node, number: int) -> str:
    """As MXNet's `list_outputs` has it."""
    signature = None if node.is_variable else ops.signature_of(node)
    if signature is None:
        return node.name
    return f"{node.name}_{signature.outputs[number].name}"
