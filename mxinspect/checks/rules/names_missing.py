from collections.abc import Iterator

from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.checks.wording import IS_MISSING, IS_MISSING_IN_DICT, NOT_PRESENTED, by_count
from mxinspect.ops import signature_of
from mxinspect.text import counted, listed

RULE = Rule(
    code="names-missing",
    severity="error",
    title="Arrays are missing",
    cause="The graph reads parameters that the params file does not hold under any name that mxinspect "
    "recognises. The two files come from different versions of the model, or only a part of it was saved.",
    remedy="Find the params file that goes with this graph. mxinspect never makes up values for a weight.",
    stock=(IS_MISSING, NOT_PRESENTED, "unknown storage type: -1"),
    other_wordings=(IS_MISSING_IN_DICT,),
)


def find(facts: Facts) -> Iterator[Finding]:
    if missing := facts.missing():
        count = len(facts.parameters)
        headline = f"The params file has no values for {listed(missing)}."
        if len(missing) == count > 1:
            headline = "The params file has none of the graph's parameters: it is another model's."
        detail = f"The graph reads {counted(count, 'parameter')}, and {len(missing):,} "
        detail += (
            f"{by_count(missing, 'is', 'are')} missing. No fix can supply {by_count(missing, 'it', 'them')}."
        )
        blank = any(name in facts.saved for name in missing)
        if blank:
            detail += " An array that is saved before it is initialised has a name and no values."
        if unsure := _possible_inputs(facts, missing):
            detail += f" If you feed {listed(unsure)}, say so with inputs= or --input."
        stock = RULE.stock[2 if blank else 0]
        yield RULE.finding(missing, headline, detail, nodes=facts.nodes_of(missing), stock=stock)


def _possible_inputs(facts: Facts, missing: list[str]) -> list[str]:
    """The variables that count as parameters only because of a name such as `sample_weight`."""
    readers = facts.graph.readers()

    def is_only_arithmetic(index: int) -> bool:
        signatures = ((signature_of(facts.graph.nodes[at]), slot) for at, slot in readers[index])
        return all(found and found.inputs[slot].name in ("lhs", "rhs") for found, slot in signatures)

    variables = ((name, facts.parameters[name][0]) for name in missing)
    return [name for name, at in variables if not facts.graph.nodes[at].attrs and is_only_arithmetic(at)]
