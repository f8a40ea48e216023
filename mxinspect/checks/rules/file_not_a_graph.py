from collections.abc import Iterator

from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.checks.unreadable import file_finding
from mxinspect.checks.wording import NOT_A_GRAPH

RULE = Rule(
    code="file-not-a-graph",
    severity="error",
    title="The symbol file is not a graph",
    cause="The file is not JSON, or is JSON of another kind, such as a configuration, a signature or a list "
    "of classes.",
    remedy="Look for the JSON file with the keys `nodes` and `heads`.",
    stock=(NOT_A_GRAPH, "JSONReader"),
)


def find(facts: Facts) -> Iterator[Finding]:
    for error in facts.model.unreadable:
        if error.code == RULE.code:
            yield file_finding(RULE, error, RULE.stock[1 if error.cause.startswith("JSON") else 0])
