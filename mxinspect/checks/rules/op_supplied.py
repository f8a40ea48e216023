from collections.abc import Iterator

from mxinspect import ops
from mxinspect.checks import operator_nodes
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.text import listed

RULE = Rule(
    code="op-supplied",
    severity="warning",
    title="An operator comes from your own code",
    cause="`--operators` gave a replacement for it, or registered the real Custom operator. A replacement is "
    "inlined as stock operators, and only the real operator can show that it is right.",
    remedy="Have both in the file. `fix`, `run`, `cast` and `export` then prove the one against the other.",
    stock_note="It loads a pair that has the replacements inlined, whether they are right or not.",
)


def find(facts: Facts) -> Iterator[Finding]:
    if not (supplied := facts.model.supplied):
        return
    custom = operator_nodes.having(facts, ops.CUSTOM)
    if real := {at: x for at, x in custom.items() if x.attrs.get("op_type") in supplied.registered}:
        names = [node.name for node in real.values()]
        headline = f"Only MXNet can run {listed(names)}, with the code that {supplied.source} registers."
        detail = "Add a replacement to that file for any other engine, and for an export."
        yield RULE.finding(names, headline, detail, nodes=real, severity="note")
    if replaced := supplied.in_use(facts.model):
        names = [name for each in replaced for name in each.nodes]
        added = {name for each in replaced for name in each.added}
        nodes = [node_id for node_id, node in facts.graph.walk() if node.name in added]
        doubt = supplied.without_reference(replaced) or supplied.doubt
        if doubt or not supplied.proof:
            pending = f"The replacement of {listed(x.operator for x in replaced)} is not proved yet."
            detail = "" if doubt else "`fix`, `run`, `cast` and `export` hold it to the real operator."
            yield RULE.finding(names, doubt or pending, detail, nodes=nodes)
        else:
            yield RULE.finding(names, supplied.proof, nodes=nodes, severity="note")
