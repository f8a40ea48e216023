from collections.abc import Iterator

from mxinspect import ops
from mxinspect.checks import operator_nodes
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.model import Node
from mxinspect.text import listed

RULE = Rule(
    code="op-shapes",
    severity="error",
    title="An operator cannot work, whatever is fed",
    cause="An attribute such as `axis` or `shape` does not fit the tensor that the node gets, or has a value "
    "that the kernel refuses, such as a stride of 0. Or two branches meet in shapes that differ. "
    "The graph loads, and no saved array is at fault.",
    remedy="Correct the node, or one before it, in the symbol file.",
    stock=("Error in operator {name}",),
)


def find(facts: Facts) -> Iterator[Finding]:
    if refused := operator_nodes.refusals(facts, "late"):
        stock = RULE.stock[0].replace("{name}", refused[0].node.name)
        yield operator_nodes.refusal_finding(RULE, facts, refused, None, stock)
    if not facts.shapes.conflicts:
        return
    # What follows an array or a node that is already blamed is only a consequence.
    downstream: set[int] = set()
    for index, node in enumerate(facts.graph.nodes):
        if (
            node.name in facts.explained
            or any(edge.node in downstream for edge in node.inputs)
            or _is_miscounted(node)
        ):
            downstream.add(index)
    if found := [conflict for conflict in facts.shapes.conflicts if conflict.node[0] not in downstream]:
        nodes = [facts.graph.at(conflict.node) for conflict in found]
        headline = f"Whatever is fed, {nodes[0].op} {nodes[0].name} {found[0].reason}."
        detail = f"Shapes also conflict at {listed(node.name for node in nodes[1:])}." if nodes[1:] else ""
        yield RULE.finding([node.name for node in nodes], headline, detail, nodes=[x.node for x in found])


def _is_miscounted(node: Node) -> bool:
    signature = ops.signature_of(node)
    return bool(signature and signature.is_miscounted)
