import re
from collections.abc import Iterator

from mxinspect import ops
from mxinspect.checks import operator_nodes
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.model import Node, NodeId

RULE = Rule(
    code="op-attribute-value",
    severity="error",
    title="An attribute has a value that MXNet refuses",
    cause="The value is of the wrong type, is not among the choices, is out of range, or does not go with "
    "the kernel. The JSON was edited by hand, or written by a converter or another version of MXNet.",
    remedy="Correct it in the symbol file. The unsafe fix does so where only the spelling is off, as in "
    "`RELU` for `relu`, or `3.0` for `3`.",
    stock=(
        "Invalid Parameter format for {name}",
        "Invalid Input: '…', valid values are",
        "for Parameter {name} should be greater equal to",
        "for Parameter {name} exceed bound",
        "must have the same number of dimensions with kernel_size",
        "D … not supported",
    ),
)

_MESSAGES = dict(zip(("format", "choice", "minimum", "range", "rank", "kernel"), RULE.stock, strict=True))
_MESSAGES["other"] = ""  # each operator has its own message


def find(facts: Facts) -> Iterator[Finding]:
    if found := operator_nodes.refusals(facts, *_MESSAGES):
        fixed: dict[NodeId, Node] = {}
        changes = []
        for node_id, node, error in found:
            if (text := _valid_spelling(node, error.key)) is not None:
                fixed[node_id] = fixed.get(node_id, node).with_attrs(**{error.key: text})
                changes.append(f"write {error.key}={text} for {error.value}")
        fix = operator_nodes.replacing(fixed, changes)
        yield operator_nodes.refusal_finding(RULE, facts, found, fix, _MESSAGES[found[0].error.fault])


def _valid_spelling(node: Node, key: str) -> str | None:
    text = node.attrs.get(key, "").strip().strip("'\"")
    whole = re.sub(r"(?<=[0-9])(\.0*|L)(?![0-9eE])", "", text)
    for spelling in (text, text.lower(), text.upper(), whole, f"({whole})") if text else ():
        if all(error.key != key for error in ops.bad_attributes(node.with_attrs(**{key: spelling}))):
            return spelling
    return None
