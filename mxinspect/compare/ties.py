"""Judges a graph that ranks or thresholds its values, as a detector does, before and after each such node.

Two right programs round differently. Where two scores tie, or nearly do, they keep different boxes, and their
outputs cannot be compared. So the reference's rankings are given the other program's scores. Those must agree
with the reference's own, and the reference must then give the other program's outputs.
"""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from mxinspect import ops
from mxinspect.backends.interface import Feeds
from mxinspect.compare.judge import Figures, Tie, plain_error
from mxinspect.compare.measure import Gap, Outputs, error_between, finite_peak
from mxinspect.compare.programs import ModelProgram, Program, Traced, rounded
from mxinspect.model import Edge, Graph, InputSpec, Model, Node, dtypes, edit
from mxinspect.model.graph import VARIABLE


def rankings(graph: Graph) -> list[int]:
    """The nodes at which a small error can become a large one."""
    traits = ops.RANKS, ops.COMPARES, ops.STEPS
    return [index for index in graph.visiting_order() if ops.has(graph.nodes[index], *traits)]


class Reranked(NamedTuple):
    """The reference, with another program's scores at its rankings."""

    program: ModelProgram  # its further outputs are what it would have had in place of `scores` and `choices`
    feeds: Feeds
    scores: Outputs  # the other program's
    choices: list[tuple[NDArray[Any], NDArray[Any]]]  # of its narrow comparisons, with where each is free
    # By number, its outputs in that very run. A runtime that must show a tensor may round it differently.
    outputs: dict[int, NDArray[Any]]


def past_ties(
    figures: Figures, got: Outputs, program: Program, reference: ModelProgram, feeds: Feeds, tolerance: float
) -> Figures:
    """`figures` as they are, unless they miss the tolerance through ties alone. `got` is what they are of."""
    error = plain_error([figures])
    if error <= tolerance:
        return figures
    with closing(reranked(program, reference, feeds)) as attempts:
        for attempt in attempts:
            results = attempt.program.run(attempt.feeds)
            outputs = [attempt.outputs.get(number, got[number]) for number in range(len(figures.gaps))]
            gaps, further = list(map(Gap.between, outputs, results)), results[len(reference.graph.heads) :]
            before = error_between(attempt.scores, further[: len(attempt.scores)])
            choices = zip(attempt.choices, further[len(attempt.scores) :], strict=True)
            are_right = all(((chosen == own) | is_free).all() for (chosen, is_free), own in choices)
            if are_right and max(before, *(gap.error for gap in gaps)) <= tolerance:
                names = (reference.graph.nodes[index].name for index in reversed(rankings(reference.graph)))
                return figures._replace(gaps=gaps, saturated={}, tie=Tie(tuple(names), error, before))
    return figures


def reranked(program: Program, reference: ModelProgram, feeds: Feeds) -> Generator[Reranked, None, None]:
    """Once for each order that equal scores may come in. Nothing, unless the two graphs rank alike."""
    ours, theirs = (
        {n: graph.nodes[n] for n in rankings(graph)} for graph in (reference.graph, program.graph)
    )
    if not ours or [node.op for node in ours.values()] != [node.op for node in theirs.values()]:
        return
    pairs = dict(zip(ours, theirs, strict=True))
    read = {
        edge: other
        for index, node in ours.items()
        for edge, other in zip(node.inputs, theirs[pairs[index]].inputs, strict=True)
        if _sorts(node) or not reference.graph.nodes[edge.node].is_variable
    }
    compared = {Edge(n): Edge(pairs[n]) for n, node in ours.items() if ops.has(node, ops.COMPARES)}
    heads, own = program.graph.heads, reference.trace(feeds, [*read, *compared])
    operands = (edge for other in compared.values() for edge in theirs[other.node].inputs)
    traced = program.trace(feeds, [*read.values(), *compared.values(), *operands, *heads])
    counterparts = {edge: other for edge, other in (read | compared).items() if edge in own}
    values = {x: rounded(traced.get(other, own[x]), own[x].dtype.name) for x, other in counterparts.items()}
    if any(values[edge].shape != own[edge].shape for edge in values):
        return
    scores = {edge: values[edge] for edge in read if edge in values}
    free = {
        edge: near
        for edge, other in compared.items()
        if edge in values and other in traced
        if (near := _near_ties(theirs[other.node], traced)) is not None
    }
    # MXNet's sort leaves equal scores in any order, and the other frameworks in the order of their indices.
    sorts = (node for node in ours.values() if _sorts(node) and node.inputs[0] in scores)
    untied = {node.inputs[0]: _untied(node, scores[node.inputs[0]]) for node in sorts}
    opened, score_names, choice_names = _opened(
        reference.model, scores, {edge: values[edge] for edge in free}
    )
    choices = [(values[edge], near) for edge, near in free.items()]
    outputs = {number: traced[head] for number, head in enumerate(heads) if head in traced}
    with closing(ModelProgram(reference.session, opened)) as as_given:
        for given in [scores, scores | untied] if untied else [scores]:
            further = {score_names[edge]: x for edge, x in given.items()}
            further |= {name: values[edge] for edge, name in choice_names.items()}
            yield Reranked(as_given, {**feeds, **further}, list(scores.values()), choices, outputs)


def _near_ties(comparison: Node, traced: Traced) -> NDArray[Any] | None:
    """Where a narrow comparison may go either way: a runtime may compare values before it rounds."""
    sides = [traced.get(edge) for edge in comparison.inputs]
    if not (shown := [x for x in sides if x is not None]) or len(shown) < len(sides):
        return None
    if shown[0].dtype.name not in dtypes.NARROW:
        return None
    a, b = (np.asarray(x, "float32") for x in [*shown, comparison.number("scalar", 0.0)][:2])
    with np.errstate(all="ignore"):
        return np.asarray(abs(a - b) <= ml_dtypes.finfo(shown[0].dtype).eps.astype("float32") * abs(b))


def _sorts(node: Node) -> bool:
    return "is_ascend" in ops.OPERATORS[node.op].attributes


def _untied(node: Node, scores: NDArray[Any]) -> NDArray[Any]:
    """The same scores, moved just enough that of two equal ones the earlier ranks first."""
    if scores.dtype.name not in dtypes.FLOATS or not scores.size:
        return scores
    said = ops.attributes(node)
    sign = 1 if said.is_ascend else -1
    keys = sign * (scores.ravel() if said.axis is None else np.moveaxis(scores, said.axis, -1)).astype(
        "float64"
    )
    order = np.argsort(keys, kind="stable")
    steps = np.arange(keys.shape[-1]) * 2 * float(np.spacing(scores.dtype.type(finite_peak(scores) or 1)))
    rising = np.maximum.accumulate(np.take_along_axis(keys, order, -1) - steps, -1) + steps
    np.put_along_axis(keys, order, rising, -1)
    placed = keys.reshape(scores.shape) if said.axis is None else np.moveaxis(keys, -1, said.axis)
    return np.ascontiguousarray(sign * placed, scores.dtype)


def _opened(model: Model, scores: Traced, choices: Traced) -> tuple[Model, dict[Edge, str], dict[Edge, str]]:
    """With new inputs, whose names are returned. What each stands in for becomes a further output.

    Only the rankings read those for `scores`, and every node those for `choices`.
    """
    graph = model.require_graph("A proof")
    ranking, editor = set(rankings(graph)), edit.Editor(graph)
    specs = dict(model.inputs)

    def inputs_for(tensors: Traced) -> tuple[dict[Edge, Edge], dict[Edge, str]]:
        variables, names = {}, {}
        for edge, x in tensors.items():
            dtype, name = dtypes.name_of(x.dtype), f"{editor.visit(edge.node).name}_given"
            variables[edge] = editor.add(VARIABLE, name, __dtype__=dtypes.FLAGS[dtype])
            names[edge] = editor.builder.nodes[variables[edge].node].name
            specs[names[edge]] = InputSpec(x.shape, dtype)
        return variables, names

    (given, score_names), (chosen, choice_names) = inputs_for(scores), inputs_for(choices)

    def read(edge: Edge) -> Edge:
        return chosen.get(edge) or editor.follow(edge)

    for index in range(len(graph.nodes)):
        node, stand_ins = editor.visit(index), given if index in ranking else {}
        editor.put(node.with_inputs(stand_ins.get(edge) or read(edge) for edge in node.inputs))
    opened = editor.finish([*map(read, [*graph.heads, *scores]), *map(editor.follow, choices)]).graph
    return edit.with_pruned_graph(model._replace(inputs=specs), opened), score_names, choice_names
