"""The nodes that stock MXNet has no code for, as a replacement sees them."""

from collections import defaultdict

from mxinspect import ops
from mxinspect.model import Graph, Node, NodeId
from mxinspect.text import listed

Nodes = dict[NodeId, Node]


def operator_name(node: Node) -> str:
    """The name of the function that replaces it."""
    return node.attrs.get("op_type", "?") if ops.has(node, ops.CUSTOM) else node.op


def is_unknown(op: str) -> bool:
    """Whether it is a fork's or a plugin's."""
    return not (ops.describe(op) or ops.moved_name(op) or ops.is_of_mxnet2(op))


def is_foreign(node: Node) -> bool:
    return not node.is_variable and (ops.has(node, ops.CALLBACK) or is_unknown(node.op))


def keywords(node: Node) -> dict[str, str]:
    """Its attributes, without the hints for training that MXNet keeps among them."""
    own = "op_type" if ops.has(node, ops.CUSTOM) else None
    return {
        key: text
        for key, text in node.attrs.items()
        if key != own and key not in ops.HINTS and not (key.startswith("__") and key.endswith("__"))
    }


def by_operator(graph: Graph) -> dict[str, Nodes]:
    """In subgraphs too. An `op_type` such as "softmax" stands for the Custom nodes, not the stock ones."""
    found: dict[str, Nodes] = defaultdict(dict)
    custom: dict[str, Nodes] = defaultdict(dict)
    for node_id, node in graph.walk():
        if not node.is_variable:
            (custom if ops.has(node, ops.CUSTOM) else found)[operator_name(node)][node_id] = node
    return {**found, **custom}


def outputs_read(graph: Graph) -> dict[NodeId, set[int]]:
    """By node, in subgraphs too. A graph's file does not say how many outputs a foreign node has."""
    read: dict[NodeId, set[int]] = defaultdict(set)
    for edge in graph.heads:
        read[edge.node,].add(edge.output)
    for node_id, node in graph.walk():
        for edge in node.inputs:
            read[*node_id[:-1], edge.node].add(edge.output)
        for number, subgraph in enumerate(node.subgraphs):
            for edge in subgraph.heads:
                read[*node_id, number, edge.node].add(edge.output)
    return read


def without_form(nodes: list[Node], form: str) -> str:
    """What an export to `form` says of the foreign nodes that stop it."""
    alike: dict[str, list[str]] = defaultdict(list)
    for node in nodes:
        kind = "Custom operator" if ops.has(node, ops.CUSTOM) else "Operator"
        alike[f"{kind} `{operator_name(node)}`"].append(f"`{node.name}`")
    said = (f"{what} at {listed(names, len(names))} has no {form} form." for what, names in alike.items())
    return f"{' '.join(said)} Give one{' for each' if len(alike) > 1 else ''} with `--operators`."
