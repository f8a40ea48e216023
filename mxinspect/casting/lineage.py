"""Follows nodes and their pins between a graph and its casts, where positions shift and names repeat."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from mxinspect import ops
from mxinspect.casting.flow import INSERTED
from mxinspect.casting.pins import match_pins
from mxinspect.model import Graph, Node, NodeId
from mxinspect.model.model import NodeKey, Pin


def node_keys(graph: Graph | None) -> dict[NodeId, NodeKey]:
    """For each node that the outputs depend on, but the Casts that a cast put in."""
    seen = Counter[tuple[str, str]]()
    keys = {}
    for node_id, node in _own_nodes(graph, ()) if graph else ():
        kind = node.name, "cast" if ops.has(node, ops.CASTS) else node.op
        keys[node_id] = (*kind, seen[kind])
        seen[kind] += 1
    return keys


def _own_nodes(graph: Graph, scope: NodeId) -> Iterator[tuple[NodeId, Node]]:
    """Under the names that they had: a Cast at an output takes its operator's name over."""
    lent = {
        node.inputs[0].node: node.name
        for node in graph.nodes
        if INSERTED in node.attrs and node.inputs
        if graph.nodes[node.inputs[0].node].name.startswith(f"{node.name}_in_")
    }
    for index in graph.visiting_order():
        node = graph.nodes[index]
        if INSERTED not in node.attrs:
            yield (*scope, index), node._replace(name=lent.get(index, node.name))
        for number, subgraph in enumerate(node.subgraphs):
            yield from _own_nodes(subgraph, (*scope, index, number))


def counterparts(graph: Graph | None, other: Graph | None) -> dict[NodeId, NodeId]:
    """Where the nodes of `graph` are in `other`."""
    there = {key: node_id for node_id, key in node_keys(other).items()}
    return {node_id: there[key] for node_id, key in node_keys(graph).items() if key in there}


def pins_of(graph: Graph | None, pin: Mapping[Any, str]) -> tuple[Pin, ...]:
    """The `pin=` argument of a cast, as a Pin for each entry."""
    if graph is None or not pin:
        return ()
    keys, names = node_keys(graph), {node_id: node.name for node_id, node in graph.walk()}
    pins = []
    for pattern, dtype in pin.items():
        matched = {pattern: dtype} if pattern in names else match_pins(names, {pattern: dtype})
        nodes = tuple(keys[node_id] for node_id in matched if node_id in keys)
        pins.append(Pin(names.get(pattern, pattern), nodes, next(iter(matched.values()))))
    return tuple(pins)


def pin_argument(graph: Graph | None, pins: Iterable[Pin]) -> dict[str | NodeId, str]:
    """The `pin=` for a cast of `graph`. Nodes go by name, which reads well, unless it is repeated."""
    if graph is None:
        return {}
    places = {key: node_id for node_id, key in node_keys(graph).items()}
    uses = Counter(node.name for _, node in graph.walk())
    chosen: dict[str | NodeId, str] = {}
    for pin in pins:
        for node_id in filter(None, map(places.get, pin.nodes)):
            name = graph.at(node_id).name
            chosen[name if uses[name] == 1 else node_id] = pin.dtype
    return chosen
