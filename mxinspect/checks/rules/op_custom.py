from collections.abc import Iterator

from mxinspect import ops
from mxinspect.checks import operator_nodes
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.checks.wording import by_count
from mxinspect.text import listed

RULE = Rule(
    code="op-custom",
    severity="warning",
    title="The graph has a Custom operator",
    cause="A Custom operator is Python code that the checkpoint does not hold. The graph loads only in a "
    "process that has registered the same `op_type`. mxinspect draws it, but does not run it.",
    remedy="Import the module that calls `mx.operator.register` for it before you load the graph.",
    stock=("Cannot find custom operator {name}",),
)


def find(facts: Facts) -> Iterator[Finding]:
    if found := operator_nodes.having(facts, ops.CUSTOM):
        names = [node.name for node in found.values()]
        kinds = list(dict.fromkeys(node.attrs.get("op_type", "?") for node in found.values()))
        headline = f"The graph needs Python code for the Custom {by_count(kinds, 'operator', 'operators')} "
        headline += f"{listed(kinds, 8)}, at {listed(names)}."
        detail = "That code is not in the checkpoint, and must be registered before the graph is loaded."
        yield RULE.finding(names, headline, detail, nodes=found, about=kinds[0])
