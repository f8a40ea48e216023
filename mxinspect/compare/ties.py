"""Judges a graph that ranks or thresholds its values, as a detector does, before and after each such node.

Two right programs round differently. Where two scores tie, or nearly do, they keep different boxes, and their
outputs cannot be compared. So the reference's rankings are given the other program's scores. Those must agree
with the reference's own, and the reference must then give the other program's outputs.
"""

from __future__ import annotations

from collections.abc import Generator, Mapping
from contextlib import closing
from typing import Any, NamedTuple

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

    program: ModelProgram  # its own scores are further outputs
    feeds: Feeds
    scores: Outputs  # the other program's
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
            gaps = list(map(Gap.between, outputs, results))
            before = error_between(attempt.scores, results[len(results) - len(attempt.scores) :])
            if max(before, *(gap.error for gap in gaps)) <= tolerance:
                names = (reference.graph.nodes[index].name for index in reversed(rankings(reference.graph)))
                return figures._replace(gaps=gaps, saturated={}, tie=Tie(tuple(names), error, before))
    return figures


def reranked(program: Program, reference: ModelProgram, feeds: Feeds) -> Generator[Reranked, None, None]:
    """Once for each order that equal scores may come in. Nothing, unless the two graphs rank alike."""
    ours, theirs = ([graph.nodes[n] for n in rankings(graph)] for graph in (reference.graph, program.graph))
    if not ours or [node.op for node in ours] != [node.op for node in theirs]:
        return
    counterparts = {
        edge: other
        for node, other_node in zip(ours, theirs, strict=True)
        for edge, other in zip(node.inputs, other_node.inputs, strict=True)
        if _sorts(node) or not reference.graph.nodes[edge.node].is_variable
    }
    own = reference.trace(feeds, list(counterparts))
    heads = program.graph.heads
    traced = program.trace(feeds, [*(counterparts[edge] for edge in own), *heads])
    outputs = {number: traced[head] for number, head in enumerate(heads) if head in traced}
    scores = {edge: rounded(traced.get(counterparts[edge], x), x.dtype.name) for edge, x in own.items()}
    if any(scores[edge].shape != own[edge].shape for edge in scores):
        return
    # MXNet's sort leaves equal scores in any order, and the other frameworks in the order of their indices.
    sorts = (node for node in ours if _sorts(node) and node.inputs[0] in scores)
    untied = {node.inputs[0]: _untied(node, scores[node.inputs[0]]) for node in sorts}
    dtypes_read = {edge: traced[other].dtype.name for edge, other in counterparts.items() if other in traced}
    opened, names = _with_scores_as_inputs(reference.model, scores, dtypes_read)
    with closing(ModelProgram(reference.session, opened)) as ranking_as_given:
        for given in [scores, scores | untied] if untied else [scores]:
            further = {names[edge]: values for edge, values in given.items()}
            yield Reranked(ranking_as_given, {**feeds, **further}, list(scores.values()), outputs)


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


def _with_scores_as_inputs(
    model: Model, scores: Traced, dtypes_read: Mapping[Edge, str]
) -> tuple[Model, Mapping[Edge, str]]:
    """The rankings read new inputs, whose names are returned, and what they read before is an output.

    A threshold is rounded to the dtype in which the other program reads the scores.
    """
    graph = model.require_graph("A proof")
    ranking, editor = set(rankings(graph)), edit.Editor(graph)
    given: dict[Edge, Edge] = {}
    for edge, x in scores.items():
        flag = dtypes.FLAGS[dtypes.name_of(x.dtype)]
        given[edge] = editor.add(VARIABLE, f"{editor.visit(edge.node).name}_given", __dtype__=flag)
    names = {edge: editor.builder.nodes[variable.node].name for edge, variable in given.items()}
    for index in range(len(graph.nodes)):
        node, stand_ins = editor.visit(index), given if index in ranking else {}
        if stand_ins and "scalar" in node.attrs and dtypes_read.get(node.inputs[0]) in dtypes.NARROW:
            threshold = rounded(np.array(node.number("scalar", 0.0)), dtypes_read[node.inputs[0]])
            node = node.with_attrs(scalar=repr(float(threshold)))
        editor.put(node.with_inputs(stand_ins.get(edge) or editor.follow(edge) for edge in node.inputs))
    opened = editor.finish(map(editor.follow, [*graph.heads, *scores])).graph
    specs = {names[edge]: InputSpec(x.shape, dtypes.name_of(x.dtype)) for edge, x in scores.items()}
    return edit.with_pruned_graph(model._replace(inputs={**model.inputs, **specs}), opened), names
