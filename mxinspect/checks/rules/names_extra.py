from collections.abc import Iterator
from functools import partial

from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Fix, Rule
from mxinspect.checks.wording import NOT_IN_BLOCK
from mxinspect.model import edit
from mxinspect.text import counted, listed

RULE = Rule(
    code="names-extra",
    severity="warning",
    title="The graph does not read some arrays",
    cause="The arrays were saved from a larger graph, such as one with training heads.",
    remedy="Load with `ignore_extra=True`. The safe fix drops the arrays, but only when none is missing. "
    "It is unsafe when what looks like an input may be a parameter that was saved under another name.",
    stock=(NOT_IN_BLOCK,),
)


def find(facts: Facts) -> Iterator[Finding]:
    # An array that the user's own input replaces is not extra.
    extra = [name for name in facts.extra() if name not in facts.model.inputs]
    if extra:
        count = counted(len(extra), "saved array")
        complete = facts.parameters.keys() <= facts.saved.keys()
        possible_parameters = [fed.name for fed in facts.possible_parameters()]
        drop = Fix(
            f"Drop the {count}.", not possible_parameters, partial(edit.replace_arrays, gone=set(extra))
        )
        headline = f"The graph does not read {count}: {listed(x or '(no name)' for x in extra)}."
        detail = (
            f"Some may hold the values of {listed(possible_parameters)}, which would then be saved, not fed."
            if possible_parameters
            else ""
        )
        yield RULE.finding(extra, headline, detail, drop if complete else None)
