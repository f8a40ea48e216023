from collections.abc import Iterator

from mxinspect.checks import foreign_findings, operator_nodes
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.checks.wording import NOT_REGISTERED
from mxinspect.text import listed
from mxinspect.transforms.replacements.foreign import is_unknown

RULE = Rule(
    code="op-unknown",
    severity="error",
    title="An operator is not one of MXNet 1.9.1's",
    cause="The graph comes from a fork, a plugin or a later version of MXNet. mxinspect draws it and shows "
    "the operator's dtypes as unknown.",
    remedy="Give `--operators` a file that replaces it with stock operators, or load it with the build of "
    "MXNet that saved it. The unsafe fix replaces WarpCTC with a softmax, and cuts off an operator that is "
    "only a loss head.",
    stock=(NOT_REGISTERED,),
)


def find(facts: Facts) -> Iterator[Finding]:
    if found := operator_nodes.by_name(facts, is_unknown):
        names = [node.name for node in found.values()]
        kinds = list(dict.fromkeys(node.op for node in found.values()))
        headline = f"MXNet 1.9.1 has no operator {listed(kinds, 8)}, which the graph uses at {listed(names)}."
        detail, fix = (
            foreign_findings.how_to_replace(facts, found),
            foreign_findings.guessed_fix(facts, found),
        )
        yield RULE.finding(names, headline, detail, fix, nodes=found, about=kinds[0])
