from collections.abc import Iterator

from mxinspect.checks.dtype_findings import dtype_finding, dtypes_in
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.checks.wording import UNIFORM_TYPE
from mxinspect.text import listed

RULE = Rule(
    code="dtype-declared",
    severity="error",
    title="The graph declares stale dtypes",
    cause="A variable's `__dtype__` in the symbol file is not the dtype of its array, or of the data around "
    "it. Converting the arrays leaves the graph as it was, and so does `export` after a `cast`.",
    remedy="The safe fix declares the dtypes that the arrays have.",
    stock=(
        "Failed loading Parameter '…' from saved params: dtype incompatible expected … vs saved …",
        UNIFORM_TYPE,
    ),
    stock_note="`SymbolBlock.imports` overlooks it. `infer_type`, Module and loading into a SymbolBlock do "
    "not.",
    other_wordings=("from saved params: dtype incompatible expacted",),
)


def find(facts: Facts) -> Iterator[Finding]:
    rows = facts.mismatches("declared")
    if not rows:
        return
    needed, declared = dtypes_in(rows, "required"), dtypes_in(rows, "declared")
    if all(row.saved for row in rows):
        headline = f"The arrays are {needed}, but the graph declares {declared}."
    else:
        headline = f"The graph declares {declared} where it needs {needed}."
    detail = f"The `__dtype__` of {listed(row.name for row in rows)} is stale."
    yield dtype_finding(RULE, facts, rows, headline, detail, RULE.stock[0])
