from collections.abc import Iterator

from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.checks.wording import IS_MISSING, IS_MISSING_IN_DICT, by_count
from mxinspect.text import listed

RULE = Rule(
    code="input-name",
    severity="note",
    title="An input is not named data",
    cause='Most examples pass `["data"]` to `SymbolBlock.imports`, which then takes the real inputs for '
    "parameters. Gluon names several inputs `data0`, `data1` and so on.",
    remedy="Pass the right names, in order. `check --code` and `loading_code()` write the lines for you.",
    stock=(IS_MISSING,),
    other_wordings=(IS_MISSING_IN_DICT, "input with name '{name}' is not found in symbol.list_arguments"),
)


def find(facts: Facts) -> Iterator[Finding]:
    inputs = [fed for fed in facts.inputs if fed.name not in facts.explained]
    if others := [fed for fed in inputs if fed.name != "data"]:
        names = listed([fed.name for fed in inputs], 8)
        headline = f'The {by_count(inputs, "input is", "inputs are")} named {names}, not just "data".'
        detail = "Importing with other names reports a missing parameter."
        yield RULE.finding([fed.name for fed in others], headline, detail, nodes=[fed.node for fed in others])
