from collections.abc import Iterator

from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule

RULE = Rule(
    code="format-gluonts",
    severity="warning",
    title="A GluonTS predictor, saved without its graph",
    cause="GluonTS's `serialize()` writes the arrays and `prediction_net-network.json`, which names a class. "
    "It writes a graph only after `as_symbol_block_predictor`.",
    remedy="Run the lines in the message where GluonTS is installed, and open the folder that they write. "
    "`deserialize` runs the classes that the folder names, so do that only with one that you trust.",
    stock_note="MXNet needs GluonTS and the network's class to load it.",
)


def find(facts: Facts) -> Iterator[Finding]:
    folder = facts.model.metadata.gluonts
    if folder and facts.model.graph is None:
        yield RULE.finding([], f"{folder.description}.", folder.advice)
