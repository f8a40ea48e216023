from collections.abc import Iterator

from mxinspect import ops
from mxinspect.checks import operator_nodes
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.model import Node, NodeId

RULE = Rule(
    code="op-attribute-missing",
    severity="error",
    title="A required attribute is missing",
    cause="The JSON was edited by hand, or written by a converter or by a version of MXNet in which the "
    "attribute had a default.",
    remedy="Add it in the symbol file. The unsafe fix does so where the number of inputs, or the shape of a "
    "saved weight, tells the value.",
    stock=("Required parameter {name} of … is not presented",),
)


def find(facts: Facts) -> Iterator[Finding]:
    if found := operator_nodes.refusals(facts, "missing"):
        fixed: dict[NodeId, Node] = {}
        changes = []
        for node_id, node, error in found:
            if value := _deducible_attributes(facts, node_id, node).get(error.key):
                fixed[node_id] = fixed.get(node_id, node).with_attrs(**{error.key: str(value)})
                changes.append(f"set {error.key} of {node.name} to {value}")
        fix = operator_nodes.replacing(fixed, changes)
        yield operator_nodes.refusal_finding(RULE, facts, found, fix, RULE.stock[0])


def _deducible_attributes(facts: Facts, node_id: NodeId, node: Node) -> dict[str, object]:
    signature = ops.signature_of(node)
    if signature and signature.counted_by:
        return {signature.counted_by: len(node.inputs)}
    keys = ops.weight_sizes(node)
    ports = zip(
        signature.inputs if signature and keys and len(node_id) == 1 else (), node.inputs, strict=False
    )
    weight = next((facts.graph.nodes[edge.node] for port, edge in ports if port.name == "weight"), None)
    array = facts.saved.get(weight.name) if weight and weight.is_variable else None
    shape = (array and array.shape) or ()
    sizes: dict[str, object] = dict(zip(keys, shape, strict=False))
    return sizes if ops.has(node, ops.CHANNELS_LAST) else sizes | {"kernel": shape[2:]}
