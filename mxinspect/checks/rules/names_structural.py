from collections.abc import Iterator

from mxinspect.checks import shared_fixes
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.checks.wording import IS_MISSING, IS_MISSING_IN_DICT
from mxinspect.errors import CannotRepair

RULE = Rule(
    code="names-structural",
    severity="error",
    title="The arrays were written by save_parameters",
    cause="`save_parameters` names an array by its place in the Python class, as in `features.0.weight`. "
    "The graph has the names that `export` writes, as in `net0_conv0_weight`.",
    remedy="The unsafe fix matches layers by their shapes, by words in their names, by their positions in a "
    "Sequential and by the order in which they were made, whatever the order of the file. Where two layers "
    "cannot be told apart there is no fix: load the file into its Python class, run that once and `export` "
    "it.",
    stock=(IS_MISSING,),
    other_wordings=(IS_MISSING_IN_DICT, "not enough values to unpack (expected 2, got 1)"),
)


def find(facts: Facts) -> Iterator[Finding]:
    missing, extra = facts.missing(), facts.extra()
    paths = [name for name in extra if "." in name and not facts.saved[name].kind]
    if not missing or not paths or all("." in name for name in missing):
        return
    from mxinspect.checks.name_matching import structural

    headline = (
        f"The arrays are named as save_parameters writes them ({paths[0]}), "
        f"not as the graph names them ({missing[0]})."
    )
    wanted = {name: facts.wanted_shapes[name] for name in missing}
    saved = {name: facts.saved[name].shape for name in extra}
    try:
        names = structural.match(facts.graph, wanted, saved, [fed.name for fed in facts.inputs])
    except CannotRepair as refusal:
        fix = None
        detail = f"They cannot be matched: {refusal}. Load them into their Python class and export that."
    else:
        fix, detail = shared_fixes.renaming(names), ""
        extra = list(names)
    facts.explained.update(missing, extra)
    yield RULE.finding(extra, headline, detail, fix, nodes=facts.nodes_of(missing), about=missing[0])
