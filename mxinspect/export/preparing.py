"""From a checkpoint as it was opened to the graph that a format is given, or to the reason why not."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from mxinspect import checks, inference, transforms
from mxinspect.errors import CannotRepair, RunFailed, WrongCall
from mxinspect.export.registry import Format
from mxinspect.inference.inputs.guessing import ShapesDoNotFit, guess_shapes
from mxinspect.model import Graph, InputSpec, Model, NodeId
from mxinspect.progress import Progress
from mxinspect.text import listed, printable
from mxinspect.transforms.replacements.foreign import is_foreign, without_form

# These errors are better said further on: with every node that has the operator, or the shape that is wrong.
_SAID_LATER = ("op-", "input-")


class Prepared(NamedTuple):
    repaired: Model  # after the safe fixes, and otherwise as MXNet would run it
    portable: Model  # in plain float operators, as at inference
    notes: list[str]


def prepare(model: Model, progress: Progress, to: Format | None = None) -> Prepared:
    """With no format, it is prepared only to be the reference of a proof."""

    def refusal(cause: str) -> str:
        return printable(f"{model.name}: nothing was {'exported' if to else 'verified'}. {cause}")

    model.require_graph(f"An export to {to.label}" if to else "A proof")
    if model.unreadable:
        raise model.unreadable[0]
    repair = checks.repair(model, progress=progress)
    for finding in repair.remaining:
        if finding.severity == "error" and not finding.code.startswith(_SAID_LATER):
            advice = " `fix --unsafe` repairs it, by a guess." if finding.fix else ""
            raise CannotRepair(refusal(finding.message + advice))
    portable, notes = transforms.portable(repair.model)
    graph = portable.require_graph("An export")
    if to and (refused := to.unsupported(graph)):
        raise CannotRepair(refusal(_without_form(to, graph, refused, repair.remaining)))
    try:
        prepared = Prepared(checks.runnable(repair.model), checks.runnable(portable), list(notes))
        guess_shapes(prepared.portable)
        return prepared
    except RunFailed as error:
        is_the_callers = isinstance(error, ShapesDoNotFit) and model.inputs
        raise (WrongCall if is_the_callers else CannotRepair)(refusal(str(error))) from error


def with_shapes(model: Model, shapes: Mapping[str, tuple[int, ...]]) -> Model:
    """With those of the shapes that it takes. Values that were given stay where they still fit."""
    specs = dict(model.inputs)
    for name in (item.name for item in inference.infer(model).inputs if item.name in shapes):
        given = specs.get(name, InputSpec())
        specs[name] = given if given.shape == shapes[name] else InputSpec(shapes[name], given.dtype)
    return model._replace(inputs=specs)


def _without_form(
    to: Format, graph: Graph, refused: Mapping[NodeId, str], findings: list[checks.Finding]
) -> str:
    foreign = [node for node in map(graph.at, refused) if is_foreign(node)]
    stock = {node_id: why for node_id, why in refused.items() if not is_foreign(graph.at(node_id))}
    said = [without_form(foreign, to.label)] if foreign else []
    guesses = (x.fix for x in findings if x.fix and x.code in ("op-custom", "op-unknown", "op-callback"))
    said += [f"Or `fix --unsafe` makes a guess: {guess.description}" for guess in guesses]
    said += [f"{to.label} has no form for {_by_operator(graph, stock)}."] if stock else []
    return " ".join(said)


def _by_operator(graph: Graph, refused: Mapping[NodeId, str]) -> str:
    alike: dict[tuple[str, str], list[str]] = {}
    for node_id, reason in refused.items():
        node = graph.at(node_id)
        alike.setdefault((node.op, reason.rstrip(".")), []).append(node.name)
    return "; nor for ".join(
        f"{op} ({why}), at {listed(names, len(names))}" for (op, why), names in alike.items()
    )
