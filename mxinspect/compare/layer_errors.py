"""The error of each layer that a program can show, against the reference's."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from mxinspect.backends.interface import Feeds
from mxinspect.compare.layers.matching import match_nodes
from mxinspect.compare.layers.measuring import shaped_like
from mxinspect.compare.measure import Gap
from mxinspect.compare.programs import ModelProgram, Program
from mxinspect.inference.inputs.guessing import guess_shapes
from mxinspect.model import Edge, Graph
from mxinspect.running.first_fault import needed_tensors

_VALUES_AT_ONCE = 1 << 25


def layers_of(graph: Graph) -> list[Edge]:
    """The operators' outputs that the graph's outputs depend on, in order."""
    tensors = (tensor for tensor in needed_tensors(graph) if not graph.at(tensor.node).is_variable)
    return [Edge(tensor.node[0], tensor.output) for tensor in tensors]


def layer_errors(
    program: Program, reference: ModelProgram, feeds: Feeds, edges: Iterable[Edge]
) -> Iterator[dict[Edge, float]]:
    """By the program's own edges, as many at a time as fit in memory."""
    matches = match_nodes(reference.graph, program.graph)
    counterparts = {edge: Edge(matches[edge.node], edge.output) for edge in edges if edge.node in matches}
    shapes = guess_shapes(shaped_like(reference.model, feeds)).tensors

    def errors(portion: list[Edge]) -> dict[Edge, float]:
        got = program.trace(feeds, portion)
        wanted = reference.trace(feeds, [counterparts[edge] for edge in got]) if got else {}
        return {edge: Gap.between(values, wanted[counterparts[edge]]).error for edge, values in got.items()}

    portion: list[Edge] = []
    size = 0
    for edge, counterpart in counterparts.items():
        portion.append(edge)
        size += math.prod(shapes.get(counterpart.within(()), ()))
        if size > _VALUES_AT_ONCE:
            yield errors(portion)
            portion, size = [], 0
    if portion:
        yield errors(portion)
