"""What the rules about operators share: finding nodes, and the attributes that MXNet refuses."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

from mxinspect import ops
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Fix, Rule
from mxinspect.model import Graph, Model, Node, NodeId, edit
from mxinspect.text import listed

Nodes = dict[NodeId, Node]


class Refusal(NamedTuple):
    node_id: NodeId
    node: Node
    error: ops.BadAttribute


class _Index:
    """One walk over the graph serves all the rules."""

    def __init__(self, facts: Facts) -> None:
        self.graph = facts.graph
        self.by_op: dict[str, Nodes] = defaultdict(dict)
        for node_id, node in self.graph.walk():
            if not node.is_variable:
                self.by_op[node.op][node_id] = node

    @cached_property
    def refusals(self) -> list[Refusal]:
        nodes = (item for found in self.by_op.values() for item in found.items())
        refused = {node_id: node for node_id, node in nodes if ops.bad_attributes(node)}
        parsed = in_use(self.graph, refused).items()
        return [
            Refusal(node_id, node, error) for node_id, node in parsed for error in ops.bad_attributes(node)
        ]


_indices: WeakKeyDictionary[Facts, _Index] = WeakKeyDictionary()


def _index(facts: Facts) -> _Index:
    if facts not in _indices:
        _indices[facts] = _Index(facts)
    return _indices[facts]


def by_name(facts: Facts, wanted: Callable[[str], object]) -> Nodes:
    """The operator nodes whose `op` is wanted, in subgraphs too, in the graph's order."""
    found = (item for op, nodes in _index(facts).by_op.items() if wanted(op) for item in nodes.items())
    return dict(sorted(found, key=lambda item: item[0]))


def having(facts: Facts, trait: str) -> Nodes:
    able = by_name(facts, lambda op: (operator := ops.describe(op)) and trait in operator.traits)
    return {node_id: node for node_id, node in able.items() if ops.has(node, trait)}


def in_use(graph: Graph, nodes: Nodes) -> Nodes:
    """In the graph's order. MXNet looks only at the name of a node that no output depends on."""
    used = set(graph.visiting_order()) if nodes else set()
    return {node_id: nodes[node_id] for node_id in sorted(nodes) if node_id[0] in used}


def refusals(facts: Facts, *faults: str) -> list[Refusal]:
    return [refusal for refusal in _index(facts).refusals if refusal.error.fault in faults]


def refusal_finding(rule: Rule, facts: Facts, found: list[Refusal], fix: Fix | None, stock: str) -> Finding:
    """The headline names the first refusal, and the rest follow, each kind once."""
    readers = defaultdict(list)
    for _, node, error in found:
        readers[node.op, str(error)].append(node.name)
    first, *others = (f"{op} {listed(names)}: {text}" for (op, text), names in readers.items())
    more = f"; and {len(others) - 4:,} more" if len(others) > 4 else ""
    detail = f"Also {'; '.join(others[:4])}{more}." if others else ""
    nodes = {refusal.node_id: refusal.node for refusal in found}
    explain_inputs(facts, nodes)
    names = [node.name for node in nodes.values()]
    headline = f"Stock MXNet refuses {first}."
    return rule.finding(names, headline, detail, fix, nodes=nodes, stock=stock, about=found[0].error.key)


def explain_inputs(facts: Facts, nodes: Nodes) -> None:
    """Mark the arrays of malformed nodes as explained, so that later rules do not report them too."""
    read = (
        facts.graph.at((*node_id[:-1], edge.node)) for node_id, node in nodes.items() for edge in node.inputs
    )
    facts.explained.update(node.name for node in read if node.name in facts.parameters)


def replacing(nodes: Mapping[NodeId, Node], changes: Iterable[str], safe: bool = False) -> Fix | None:
    """The fix that puts these nodes in place, if there are any. `changes` say what differs."""
    text = listed(dict.fromkeys(changes), 6)
    return Fix(f"{text[:1].upper()}{text[1:]}.", safe, partial(_replaced, nodes)) if nodes else None


def renaming(found: Nodes, new_name: Callable[[Node], str | None], safe: bool = False) -> Fix | None:
    """The fix that gives nodes another operator, where `new_name` knows one."""
    new = {node_id: node._replace(op=op) for node_id, node in found.items() if (op := new_name(node))}
    return replacing(new, (f"rename {found[at].op} to {node.op}" for at, node in new.items()), safe)


def _replaced(nodes: Mapping[NodeId, Node], model: Model) -> Model:
    return model._replace(graph=edit.replace(model.require_graph("This fix"), nodes).graph)
