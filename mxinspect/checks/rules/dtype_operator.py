from collections.abc import Iterator

from mxinspect.checks.dtype_findings import dtype_finding, dtypes_in
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.checks.wording import by_count
from mxinspect.text import listed

RULE = Rule(
    code="dtype-operator",
    severity="error",
    title="An operator cannot take the dtype that reaches it",
    cause="Some operators take only certain dtypes. InstanceNorm and Crop, for instance, take only float32.",
    remedy="The fix gives the operator a dtype that it takes, behind Cast nodes.",
    stock=("Unsupported data type",),
)


def find(facts: Facts) -> Iterator[Finding]:
    if rows := facts.mismatches("operator"):
        names = list(dict.fromkeys(row.name for row in rows))
        given = dtypes_in(rows, "declared")
        headline = f"{listed(names)} cannot take the {given} that reaches {by_count(names, 'it', 'them')}."
        # The quantized operators each have their own message.
        stock = RULE.stock[0] if rows[0].required == "float32" else ""
        yield dtype_finding(RULE, facts, rows, headline, f"{rows[0].name}: {rows[0].reason}", stock)
