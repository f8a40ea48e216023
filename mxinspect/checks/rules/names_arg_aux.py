from collections.abc import Iterator

from mxinspect import inference
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Fix, Rule
from mxinspect.checks.wording import by_count
from mxinspect.text import counted

RULE = Rule(
    code="names-arg-aux",
    severity="warning",
    title="Keys lack arg: and aux:, or have the wrong one",
    cause="`export` and `save_checkpoint` start each key with `arg:` or `aux:`. `collect_params().save` and "
    "`mx.nd.save` do not. Gluon does not mind; `mx.model.load_checkpoint` and Module do.",
    remedy="The safe fix gives each key the prefix that the graph calls for.",
    stock=("not enough values to unpack (expected 2, got 1)", "{name} is not presented"),
)


def find(facts: Facts) -> Iterator[Finding]:
    keyed = inference.with_keys(facts.model).arrays or ()
    wrong = [
        array
        for array, right in zip(facts.arrays, keyed, strict=True)
        if array.kind != right.kind and array.name in facts.parameters and array.name not in facts.explained
    ]
    if wrong:
        names, bare = [array.name for array in wrong], any(array.kind is None for array in wrong)
        fault = (
            by_count(wrong, "lacks", "lack") if bare else f"{by_count(wrong, 'has', 'have')} the wrong one of"
        )
        yield RULE.finding(
            names,
            f"{counted(len(wrong), 'key')} {fault} arg: and aux:.",
            "Gluon loads the file, but load_checkpoint and Module do not.",
            Fix("Start each key with arg: or aux:, as the graph calls for.", True, inference.with_keys),
            stock=RULE.stock[0 if bare else 1],
        )
