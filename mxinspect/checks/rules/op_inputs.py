from collections.abc import Iterator
from functools import partial

from mxinspect import ops
from mxinspect.checks import operator_nodes
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Fix, Rule
from mxinspect.model import Model, Node, NodeId, edit
from mxinspect.text import counted, listed

RULE = Rule(
    code="op-inputs",
    severity="error",
    title="An operator has the wrong number of inputs",
    cause="The inputs do not go with the attributes, as when a layer has a bias and `no_bias=True`. The "
    "JSON was edited by hand, or written by a converter or a fork of MXNet. It loads, and fails once it is "
    "bound.",
    remedy="The unsafe fix changes an attribute to fit the inputs, where one change is enough. It gives "
    "a loss head the label that it lacks.",
    stock=("Check failed: …size() == ",),
    stock_note="Under Gluon it may instead die of a segmentation fault.",
)


def find(facts: Facts) -> Iterator[Finding]:
    signatures = facts.inference.signatures if facts.inference else {}
    wrong = {
        node_id: facts.graph.at(node_id) for node_id, signature in signatures.items() if not _fits(signature)
    }
    # A refused attribute leaves it open how many inputs it should have.
    wrong = {node_id: node for node_id, node in wrong.items() if not ops.bad_attributes(node)}
    if found := operator_nodes.in_use(facts.graph, wrong):
        operator_nodes.explain_inputs(facts, found)
        first, *others = found
        headline = _headline(found[first], signatures[first])
        detail = f"The number is also wrong at {listed([found[at].name for at in others])}." if others else ""
        names = [node.name for node in found.values()]
        yield RULE.finding(
            names, headline, detail, _fix_from_inputs(found) or _fix_with_labels(found), nodes=found
        )


def _fits(signature: ops.Signature | None) -> bool:
    return not (signature and signature.is_miscounted)


def _headline(node: Node, signature: ops.Signature) -> str:
    has = f"{node.op} {node.name} has {counted(len(node.inputs), 'input')}"
    if key := signature.counted_by:
        return f"{has}, but {key}={ops.OPERATORS[node.op].value(node, key)}."
    names = signature.expected or ()
    return f"{has}, but takes {len(names)}" + (f": {listed(names, 9)}." if names else ".")


def _fix_from_inputs(found: operator_nodes.Nodes) -> Fix | None:
    fixed, changes = {}, []
    for node_id, node in found.items():
        operator, signature = ops.OPERATORS[node.op], ops.signature_of(node)
        flags = [key for key, attribute in operator.attributes.items() if attribute.kind == "bool"]
        trials = {key: str(not operator.value(node, key)) for key in flags}
        if signature and signature.counted_by and node.inputs:
            trials[signature.counted_by] = str(len(node.inputs))
        fitting = [
            key for key, text in trials.items() if _fits(ops.signature_of(node.with_attrs(**{key: text})))
        ]
        if len(fitting) == 1:
            (key,) = fitting
            fixed[node_id] = node.with_attrs(**{key: trials[key]})
            changes.append(f"set {key} of {node.name} to {trials[key]}")
    return operator_nodes.replacing(fixed, changes)


def _fix_with_labels(found: operator_nodes.Nodes) -> Fix | None:
    heads = {
        node_id: node.name
        for node_id, node in found.items()
        if ops.OPERATORS[node.op].at_inference and len(node.inputs) == len(node_id) == 1
    }
    return (
        Fix(f"Give {listed(heads.values())} a label.", False, partial(_labelled, set(heads)))
        if heads
        else None
    )


def _labelled(heads: set[NodeId], model: Model) -> Model:
    def change(editor: edit.Editor, node: Node) -> Node:
        if editor.node_id not in heads:
            return node
        return node.with_inputs([*node.inputs, editor.add("null", f"{node.name}_label")])

    return model._replace(graph=edit.rewrite(model.require_graph("This fix"), change, subgraphs=False).graph)
