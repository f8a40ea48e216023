"""The findings that bear on one call of Gluon, which names the inputs itself."""

from collections.abc import Sequence
from typing import Any

from mxinspect import checks, formats, inference
from mxinspect.checks import Finding
from mxinspect.checks.rules import RULES, input_label, input_name, input_state
from mxinspect.checks.wording import IS_MISSING, NOT_IN_BLOCK
from mxinspect.gluon.symbols import graph_of
from mxinspect.model import InputSpec, Model
from mxinspect.text import listed, printable

ABOUT_INPUT_NAMES = (input_label.RULE.code, input_state.RULE.code, input_name.RULE.code)


def of_misfit(block: Any, filename: Any, allow_missing: bool, ignore_extra: bool) -> str:
    """Why a params file does not fit a SymbolBlock, and what to do. Empty if no rule knows."""
    inputs, outputs = block._cached_graph
    path = formats.path_of(filename, "The params file")
    model = Model(graph_of(outputs), formats.read_arrays(path), params_path=path)
    names = [symbol.name for symbol in inputs]
    waived = [words for words, flag in ((IS_MISSING, allow_missing), (NOT_IN_BLOCK, ignore_extra)) if flag]
    rules = {module.RULE.code: module.RULE for module in RULES}
    for finding in findings_given_inputs(model, names):
        stock = [words for words in rules[finding.code].stock if words not in waived]
        if IS_MISSING in stock or NOT_IN_BLOCK in stock or finding.code.startswith("shape-"):
            is_named_wrongly = finding.code in ABOUT_INPUT_NAMES
            advice = f"The input names are {input_names(model, names)}." if is_named_wrongly else ""
            return printable(f"[{finding.code}] {finding.message} {advice}".strip())
    return ""


def findings_given_inputs(model: Model, names: Sequence[str]) -> list[Finding]:
    """A quick check, which speaks of the inputs' names only where `names` leaves one out."""
    model = _told(model, names)
    inputs = inference.infer(model).inputs
    unnamed = [fed for fed in inputs if fed.name not in names]
    left_out = {fed.name for fed in unnamed}
    findings = [
        finding
        for finding in checks.check(model, quick=True)
        if finding.code not in ABOUT_INPUT_NAMES or left_out.intersection(finding.names)
    ]
    if unnamed and not any(finding.code in ABOUT_INPUT_NAMES for finding in findings):
        headline = (
            f"The graph takes {listed(fed.name for fed in inputs)}, and the call names {listed(names)}."
        )
        nodes = [fed.node for fed in unnamed]
        findings.append(input_name.RULE.finding([fed.name for fed in unnamed], headline, nodes=nodes))
    return findings


def input_names(model: Model, names: Sequence[str]) -> list[str]:
    """What the call should name: the graph's inputs, with those that it does name in its own order."""
    needed = [fed.name for fed in inference.infer(_told(model, names)).inputs]
    named = (name for name in dict.fromkeys(names) if name in needed)
    return [next(named) if name in names else name for name in needed]


def _told(model: Model, names: Sequence[str]) -> Model:
    graph = model.require_graph("Naming the inputs")
    variables = {graph.nodes[index].name for index in graph.variables()}
    return model._replace(
        inputs={name: InputSpec() for name in names if name in variables} | {**model.inputs}
    )
