import math
from collections.abc import Iterator

from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.checks.scanning import any_between, any_negative, variances
from mxinspect.checks.wording import named

RULE = Rule(
    code="values-negative-variance",
    severity="error",
    title="A BatchNorm's variance is negative",
    cause="Training never gives a negative variance. A converter swapped it with the mean, or the file is "
    "damaged.",
    remedy="Go back to the source of the file. Where no variance is below `-eps`, it is only a warning.",
    stock_note="MXNet loads the file without a warning, and the square root gives NaN.",
    reads_values=True,
)


def find(facts: Facts) -> Iterator[Finding]:
    negative = {node: array for node, array in variances(facts).items() if any_negative(array)}
    if not negative:
        return
    names = list(dict.fromkeys(array.name for array in negative.values()))
    margins = {node: facts.graph.at(node).number("eps", 1e-3) for node in negative}
    fatal = any(any_between(array, -math.inf, -margins[node]) for node, array in negative.items())
    headline = f"{named(names, 'holds', 'hold')} negative variances."
    detail = "BatchNorm takes their square root, which is NaN." if fatal else "BatchNorm's eps hides them."
    nodes = facts.nodes_of(names)
    yield RULE.finding(names, headline, detail, nodes=nodes, severity="error" if fatal else "warning")
