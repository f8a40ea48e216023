from collections.abc import Iterator

from mxinspect.checks import shared_fixes
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.checks.wording import IS_MISSING, IS_MISSING_IN_DICT, NOT_PRESENTED, by_count
from mxinspect.text import counted

RULE = Rule(
    code="names-prefix",
    severity="error",
    title="The names differ by a prefix or a counter",
    cause="MXNet numbers the blocks and layers that one process makes, so a net built twice is `resnetv10_` "
    "and then `resnetv11_`, and its `dense0` comes back as `dense3`. The graph and the arrays come from "
    "different instances, or one was wrapped in a block with a prefix of its own.",
    remedy="The unsafe fix renames the arrays, when one change of prefix or numbering fits their shapes.",
    stock=(IS_MISSING, NOT_PRESENTED),
    other_wordings=(
        IS_MISSING_IN_DICT,
        "restore_prefix is … but Parameters name '{name}' does not start with",
    ),
)


def find(facts: Facts) -> Iterator[Finding]:
    possible_parameters = {fed.name: fed.shape for fed in facts.possible_parameters()}
    missing = [*facts.missing(), *possible_parameters]
    if not missing or not facts.extra():
        return
    from mxinspect.checks.name_matching import prefixes

    wanted = {name: shape for name, shape in facts.wanted_shapes.items() if name not in facts.explained}
    saved = {name: array.shape for name, array in facts.saved.items() if name not in facts.explained}
    if names := (
        prefixes.match(wanted | possible_parameters, saved) if possible_parameters else {}
    ) or prefixes.match(wanted, saved):
        facts.explained.update(names, names.values())
        old, new = next(iter(names.items()))
        headline = (
            f"{counted(len(names), 'array')} {by_count(names, 'has', 'have')} another prefix or number "
        )
        headline += f"than in the graph, such as {old} for {new}."
        fix = shared_fixes.renaming(names)
        nodes = facts.nodes_of(names.values())
        yield RULE.finding([*names, *names.values()], headline, fix=fix, nodes=nodes, about=missing[0])
