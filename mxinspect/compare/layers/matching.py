"""Which operator of one model stands for which of another."""

from collections import Counter

from mxinspect import ops
from mxinspect.casting.flow import INSERTED
from mxinspect.model import Graph, Node


def match_nodes(reference: Graph, other: Graph) -> dict[int, int]:
    """The reference's node for each of the other's operators: by position if all agree, or else by name."""
    ours, theirs = _operators(reference), _operators(other)
    if [reference.nodes[index].op for index in ours] == [other.nodes[index].op for index in theirs]:
        return dict(zip(theirs, ours, strict=True))
    by_name = {key: index for index, key in _keys(reference, ours).items()}
    return {index: by_name[key] for index, key in _keys(other, theirs).items() if key in by_name}


def only_converts(node: Node) -> bool:
    """Such nodes come and go with a cast, and so match nothing."""
    return ops.has(node, ops.CASTS, ops.ALIGNS_DTYPES)


def _operators(graph: Graph) -> list[int]:
    nodes = ((index, graph.nodes[index]) for index in graph.visiting_order())
    return [index for index, node in nodes if not node.is_variable and not only_converts(node)]


def _keys(graph: Graph, indices: list[int]) -> dict[int, tuple[str, int]]:
    """Names repeat, so each comes with a count. A Cast at an output may have taken its operator's name."""
    lent = {
        node.inputs[0].node: node.name
        for node in graph.nodes
        if INSERTED in node.attrs and graph.nodes[node.inputs[0].node].name.startswith(f"{node.name}_in_")
    }
    seen: Counter[str] = Counter()
    keys = {}
    for index in indices:
        name = lent.get(index, graph.nodes[index].name)
        keys[index] = name, seen[name]
        seen[name] += 1
    return keys
