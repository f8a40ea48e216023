from collections.abc import Iterator

from mxinspect.checks.dtype_findings import stock_message
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.checks.wording import CONCAT_TYPE, INCOMPATIBLE, UNIFORM_TYPE

RULE = Rule(
    code="input-dtype",
    severity="error",
    title="An input is fed in the wrong dtype",
    cause="MXNet takes the dtype of the data as given and blames the first weight that differs, though the "
    "checkpoint is sound. NumPy's default, float64, is the usual cause.",
    remedy="Convert the input, or cast the checkpoint to the input's dtype. `run` converts it and says so. "
    "The unsafe fix puts a Cast after the input.",
    stock=(UNIFORM_TYPE, INCOMPATIBLE, CONCAT_TYPE),
)


def find(facts: Facts) -> Iterator[Finding]:
    for row in facts.mismatches("input"):
        headline = f"The input {row.name} is fed as {row.saved}, but must be {row.required}."
        detail = f"{row.reason} Convert the input, or cast the checkpoint."
        fix = facts.dtype_fix and facts.dtype_fix._replace(safe=False)
        yield RULE.finding(
            [row.name], headline, detail, fix, nodes=[row.node], stock=stock_message(facts, row)
        )
