from collections.abc import Iterator

from mxinspect import ops
from mxinspect.checks import foreign_findings, operator_nodes
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.checks.wording import by_count
from mxinspect.text import listed

RULE = Rule(
    code="op-custom",
    severity="warning",
    title="The graph has a Custom operator",
    cause="A Custom operator is Python code that the checkpoint does not hold. The graph loads only in a "
    "process that has registered the same `op_type`.",
    remedy="Give `--operators` a file that registers it, or that replaces it with stock operators. The "
    "unsafe fix replaces Faster R-CNN's `proposal` with `_contrib_Proposal`, and cuts off an operator that "
    "is only a loss head.",
    stock=("Cannot find custom operator {name}",),
)


def find(facts: Facts) -> Iterator[Finding]:
    registered = facts.model.supplied.registered if facts.model.supplied else ()
    custom = operator_nodes.having(facts, ops.CUSTOM)
    if found := {at: node for at, node in custom.items() if node.attrs.get("op_type") not in registered}:
        names = [node.name for node in found.values()]
        kinds = list(dict.fromkeys(node.attrs.get("op_type", "?") for node in found.values()))
        headline = f"The graph needs Python code for the Custom {by_count(kinds, 'operator', 'operators')} "
        headline += f"{listed(kinds, 8)}, at {listed(names)}."
        detail = f"That code is not in the checkpoint. {foreign_findings.how_to_replace(facts, found)}"
        fix = foreign_findings.guessed_fix(facts, found)
        yield RULE.finding(names, headline, detail, fix, nodes=found, about=kinds[0])
