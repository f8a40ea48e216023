from collections import defaultdict
from collections.abc import Iterator

from mxinspect.checks.dtype_findings import dtype_finding
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.checks.wording import (
    CONCAT_TYPE,
    INCOMPATIBLE,
    TYPE_INCONSISTENT,
    UNIFORM_TYPE,
    by_count,
    named,
)
from mxinspect.text import counted, listed

RULE = Rule(
    code="dtype-array",
    severity="error",
    title="Arrays are saved in another dtype than their operators need",
    cause="An operator takes its data and its arrays in one dtype, except that BatchNorm keeps its four "
    "arrays in float32 beside float16 data. Some arrays were converted and others were not, or a cast "
    "narrowed BatchNorm's. MXNet stops at the first conflict; the finding lists them all.",
    remedy="The fix removes every mismatch with the least loss. It is safe when no value changes.",
    stock=(
        UNIFORM_TYPE,
        INCOMPATIBLE,
        CONCAT_TYPE,
        TYPE_INCONSISTENT,
        "Failed loading Parameter '…' from saved params: dtype incompatible expected … vs saved …",
    ),
    other_wordings=(
        "from saved params: dtype incompatible expacted",
        "Type inconsistent, Provided output type",
    ),
)


def find(facts: Facts) -> Iterator[Finding]:
    rows = facts.mismatches("array")
    if not rows:
        return
    groups = defaultdict(list)
    for row in rows:
        groups[row.saved, row.required].append(row.name)
    if len(groups) == 1:
        count = f"{counted(len(rows), 'array')} {by_count(rows, 'is', 'are')}"
        headline = f"{count} saved as {rows[0].saved} where the graph needs {rows[0].required}."
        others = f" The same goes for {listed(row.name for row in rows[1:])}." if rows[1:] else ""
        detail = f"{rows[0].name}: {rows[0].reason}{others}"
    else:
        headline = f"{len(rows):,} arrays are saved in other dtypes than the graph needs."
        parts = (
            f"{named(names, 'is', 'are')} {saved}, not {needed}" for (saved, needed), names in groups.items()
        )
        detail = f"{'; '.join(parts)}."
    yield dtype_finding(RULE, facts, rows, headline, detail)
