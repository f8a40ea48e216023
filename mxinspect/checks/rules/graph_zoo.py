from collections.abc import Iterator

from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Fix, Rule
from mxinspect.text import listed

RULE = Rule(
    code="graph-zoo",
    severity="warning",
    title="The arrays have no graph, and fit a net of a model zoo",
    cause="`save_parameters`, and the zoos of Gluon and GluonCV, store only arrays. The graph is in the "
    "Python class. These have the keys and shapes of a zoo net.",
    remedy="The unsafe fix builds that net with the MXNet or GluonCV that is installed. Where different nets "
    "fit there is no fix, and `--block NAME` picks one. `--block FILE.py:NAME` builds your own class.",
    stock_note="`SymbolBlock.imports` needs a symbol file.",
)


def find(facts: Facts) -> Iterator[Finding]:
    if facts.model.graph is not None or not facts.arrays:
        return
    from mxinspect.checks.zoo import matching

    matches = matching.recognised(facts.arrays)
    names = [match.net.name for match in matches]
    if len(matches) == 1:
        description = (
            f"Build the graph of {matches[0]}. This is a guess: arrays do not record strides or activations."
        )
        detail = "If the class or its options were changed, name your own with `--block FILE.py:NAME`."
        fix = Fix(description, False, lambda model: model, block=names[0])
        yield RULE.finding(names, f"The arrays fit {matches[0]}.", detail, fix)
    elif matches:
        headline = f"The arrays fit {len(matches)} different nets: {listed(names, len(names))}."
        detail = "Pick one with `--block NAME`, or name your own class with `--block FILE.py:NAME`."
        yield RULE.finding(names, headline, detail)
