from collections.abc import Iterator
from functools import partial

from mxinspect import inference
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Fix, Rule
from mxinspect.checks.wording import INCOMPATIBLE, NOT_IN_BLOCK, SHAPE_INCONSISTENT, named
from mxinspect.model import edit
from mxinspect.text import listed

RULE = Rule(
    code="input-saved",
    severity="warning",
    title="An input or a label was saved among the arrays",
    cause="An executor's `arg_dict` holds the last batch and its labels beside the weights, and all of it "
    "was saved. Gluon then refuses the input's array, and takes a label for a parameter that fixes the "
    "batch size.",
    remedy="The fix drops these arrays. It is unsafe for a label, which must then be fed.",
    stock=(NOT_IN_BLOCK, SHAPE_INCONSISTENT),
    other_wordings=(INCOMPATIBLE,),
)


def find(facts: Facts) -> Iterator[Finding]:
    found = [fed for fed in facts.inputs if fed.name in facts.saved]
    if any(fed.name in facts.model.inputs for fed in found):  # the user may feed a real parameter, too
        default_inputs = {fed.name for fed in inference.infer(facts.model._replace(inputs={})).inputs}
        found = [fed for fed in found if fed.name in default_inputs]
    if found:
        names = [fed.name for fed in found]
        facts.explained.update(names)
        labels = [fed.role == "label" for fed in found]
        one, several = ("a label", "labels") if all(labels) else ("an input", "inputs")
        headline = f"{named(names, f'is {one}', f'are {several}')}, but saved among the arrays."
        detail = "Stock MXNet then runs at the saved batch size only." if all(labels) else ""
        drop = partial(edit.replace_arrays, gone=set(names))
        fix = Fix(f"Drop the saved values of {listed(names)}.", not any(labels), drop)
        nodes = [fed.node for fed in found]
        yield RULE.finding(
            names, headline, detail, fix, nodes=nodes, stock=RULE.stock[1 if all(labels) else 0]
        )
