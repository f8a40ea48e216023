from collections.abc import Iterator

from mxinspect import ops
from mxinspect.checks import operator_nodes
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.model import Node, NodeId

RULE = Rule(
    code="op-attribute-unknown",
    severity="error",
    title="An attribute is not one of MXNet 1.9.1's",
    cause="The graph comes from a fork or another version of MXNet, or a name is misspelled.",
    remedy="Load it with the build that saved it. The unsafe fix corrects a name that is nearly right, and "
    "drops any other, with whatever it asked for. The fix is safe for a hint to training, such as "
    "`lr_mult`.",
    stock=("Cannot find argument '{name}'",),
)


def find(facts: Facts) -> Iterator[Finding]:
    if found := operator_nodes.refusals(facts, "unknown"):
        fixed: dict[NodeId, Node] = {}
        changes = []
        for node_id, node, error in found:
            node = fixed.get(node_id, node)
            intended = _intended_name(node, error.key)
            attrs = {intended if key == error.key else key: text for key, text in node.attrs.items()}
            fixed[node_id] = node._replace(
                attrs={key: text for key, text in attrs.items() if key is not None}
            )
            changes.append(f"rename {error.key} to {intended}" if intended else f"drop {error.key}")
        safe = all(refusal.error.key.endswith(ops.HINTS) for refusal in found)
        fix = operator_nodes.replacing(fixed, changes, safe)
        yield operator_nodes.refusal_finding(RULE, facts, found, fix, RULE.stock[0])


def _intended_name(node: Node, key: str) -> str | None:
    from difflib import get_close_matches

    if key.endswith(ops.HINTS):
        return f"__{key}__"
    absent = [name for name in ops.OPERATORS[node.op].attributes if name not in node.attrs]
    return next(iter(get_close_matches(key.lower(), absent, 1, 0.85)), None)
