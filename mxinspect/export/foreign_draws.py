"""Somebody's file may draw the right distribution in another way, and then cannot be given the same draws."""

from __future__ import annotations

from contextlib import suppress

from mxinspect.compare.batches import Batch
from mxinspect.compare.layer_errors import layer_errors
from mxinspect.compare.trial_inputs import feeds_for
from mxinspect.errors import RunFailed
from mxinspect.export.file_program import FileProgram
from mxinspect.export.reference import Reference
from mxinspect.export.result import ExportResult
from mxinspect.model import Edge, Graph
from mxinspect.text import listed, printable
from mxinspect.transforms.draws import is_draw


def account_for_draws(result: ExportResult, files: FileProgram, reference: Reference) -> None:
    """After a proof. A difference that the file's way of drawing could explain leaves it unproved."""
    graph = files.graph
    draws = [index for index, node in enumerate(graph.nodes) if _draws(graph, index)]
    if not draws:
        return
    if result.proved:
        result.notes.append("It draws at random. For the proof, both sides were given the same draws.")
    if not (result.is_verification and result.first_broken):
        return
    unmatched = set(draws) - _matched(draws, files, reference, result.tolerance or 0)
    affected = set(unmatched)
    for index, node in enumerate(graph.nodes):
        if any(edge.node in affected for edge in node.inputs):
            affected.add(index)
    if result.first_broken in {graph.nodes[index].name for index in affected}:
        names = listed(graph.nodes[index].name for index in sorted(unmatched))
        result.doubt = printable(
            f"It runs, but differs from {result.first_broken} on. That follows the random draws of {names}, "
            "which the file may make in another way, so this shows no fault."
        )
        result.failure = result.first_broken = None
        result.runs = [run._replace(error=None) for run in result.runs]
        result.scores = result.remarks = ()


def _draws(graph: Graph, index: int) -> bool:
    node = graph.nodes[index]
    return is_draw(node) or any(is_draw(inner) for body in node.subgraphs for _, inner in body.walk())


def _matched(draws: list[int], files: FileProgram, reference: Reference, tolerance: float) -> set[int]:
    """Those that the file shows, with the reference's values."""
    values = {name: x.values for name, x in reference.example.inputs.items() if x.values is not None}
    feeds, matched = feeds_for(reference.example, Batch(0, values)), set()
    with suppress(RunFailed):
        for errors in layer_errors(files, reference.layers, feeds, map(Edge, draws)):
            matched |= {edge.node for edge, error in errors.items() if error <= tolerance}
    return matched
