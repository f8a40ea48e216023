from collections.abc import Iterator

from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.checks.scanning import any_above_float16, variances
from mxinspect.checks.wording import named
from mxinspect.model import Tensor

RULE = Rule(
    code="values-large-variance",
    severity="warning",
    title="A variance is too large for the float16 BatchNorm kernel",
    cause="The variance is rightly kept in float32, but it is above 65504 and the data is float16.",
    remedy="Cast to float32 to run it with stock MXNet on a CPU. The forward test emulates BatchNorm.",
    stock_note="MXNet's CPU kernel treats the variance as inf, and silently ignores the data of that "
    "channel.",
    reads_values=True,
)


def find(facts: Facts) -> Iterator[Finding]:
    types = facts.inference.dtypes if facts.inference else {}
    names = [
        array.name
        for node, array in variances(facts).items()
        if types.get(Tensor(node)) == "float16" and any_above_float16(array)
    ]
    if names:
        headline = f"{named(names, 'holds', 'hold')} variances above 65504, beside float16 data."
        detail = "On a CPU, stock MXNet gives wrong results for those channels and says nothing."
        yield RULE.finding(names, headline, detail, nodes=facts.nodes_of(names))
