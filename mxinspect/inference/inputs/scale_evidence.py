"""What gives away the scale of an input: arithmetic at the start of the graph, or its first BatchNorm."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mxinspect import ops
from mxinspect.inference.inputs.pixel_scalings import RAW, UNIT
from mxinspect.model import Edge, Graph, Model, Node, edit
from mxinspect.model.scaling import PixelScaling

# A BatchNorm behind more than this is slow to reach, and says little of the input.
_MOST_NODES, _MOST_WEIGHTS = 48, 1 << 20
_SUBTRACTIONS = ("_minus_scalar", "_npi_subtract", "_npi_subtract_scalar", "broadcast_sub", "elemwise_sub")
_LEAST_CHANNELS_FOR_A_PATTERN = 4
_SIGNIFICANT_Z = 2.6  # which chance passes once in 200


class Evidence(NamedTuple):
    scaling: PixelScaling
    reason: str  # a clause, such as "the graph starts by subtracting 127.5"


def leading_arithmetic(model: Model, variable: int) -> Evidence | None:
    """A graph that centres or normalises its pixels itself shows the range that it expects them in."""
    graph, gain = model.require_graph("Finding the input scale"), 1.0
    for node in _sole_readers(graph, variable):
        if ops.has(node, ops.MOVES):
            continue
        formula, operand = ops.formula(node), _operand(model, graph, node)
        if not operand or not math.isfinite(operand):
            return None
        is_subtraction = ops.canonical_name(node.op) in _SUBTRACTIONS
        if is_subtraction or formula in ("a+s", "a+b"):
            centre = (operand if is_subtraction else -operand) / gain
            scaling = RAW if 64 <= centre <= 192 else UNIT if 0.25 <= centre <= 0.75 else None
            return scaling and Evidence(scaling, f"the graph starts by subtracting {centre:.4g}")
        if formula not in ("a*s", "a*b", "a/s", "a/b"):
            return None
        gain *= operand if "*" in formula else 1 / operand
        if any(math.isclose(gain, 1 / divisor, rel_tol=0.01) for divisor in (255, 127.5)):
            return Evidence(RAW, f"the graph starts by dividing by {1 / gain:.4g}")
        if math.isclose(gain, 255, rel_tol=0.01):
            return Evidence(UNIT, f"the graph starts by multiplying by {gain:.4g}")
    return None


def _sole_readers(graph: Graph, index: int) -> Iterator[Node]:
    """The chain of nodes from this one, for as long as each is all that reads the values before it."""
    readers = graph.readers()
    while True:
        found = [x for x in readers[index] if not ops.reads_only_shape(graph.nodes[x[0]], x[1])]
        if len(found) != 1 or found[0][1] != 0:
            return
        index = found[0][0]
        yield graph.nodes[index]


def _operand(model: Model, graph: Graph, node: Node) -> float | None:
    """The node's scalar, or the mean of the saved array that is its second input."""
    if len(node.inputs) != 2:
        return node.number("scalar")
    source = graph.nodes[node.inputs[1].node]
    while len(source.inputs) == 1 and ops.has(source, ops.MOVES):
        source = graph.nodes[source.inputs[0].node]
    array = model.saved().get(source.name) if source.is_variable else None
    if array is None or not 0 < array.size <= _MOST_WEIGHTS or ops.has(node, ops.MULTIPLIES_MATRICES):
        return None
    return float(array.values().astype("float64").mean())


class BatchNormProbe(NamedTuple):
    """The start of a model, whose one output is what a BatchNorm reads, and that BatchNorm's statistics."""

    name: str
    start: Model
    axis: int
    mean: NDArray[Any]
    variance: NDArray[Any]

    @property
    def reads_the_input(self) -> bool:
        """Whether the statistics are those of the input itself, but for casts and copies."""
        nodes = self.start.require_graph("Finding the input scale").nodes
        return all(
            x.is_variable or ops.has(x, ops.CASTS) or ops.canonical_name(x.op) == "_copy" for x in nodes
        )

    @property
    def takes_any_size(self) -> bool:
        """Whether a patch of a picture will do: only filters, pooling and arithmetic come first."""
        nodes = self.start.require_graph("Finding the input scale").nodes
        has_sized_array = any(
            len(x.shape or ()) >= 3 and min((x.shape or ())[-2:]) > 16 for x in self.start.arrays or ()
        )
        return not has_sized_array and not any(
            ops.has(x, ops.DENSE) or x.flag("global_pool") or "shape" in x.attrs for x in nodes
        )

    def distance(self, mean: NDArray[Any], variance: NDArray[Any]) -> float:
        """From the saved statistics, in the mean over channels: 1 is a deviation off, or e times as wide."""
        live = self._live_channels()
        with np.errstate(all="ignore"):
            width = np.abs(np.log(variance[live] / self.variance[live])) / 2
            shift = np.abs(mean - self.mean)[live] / np.sqrt(self.variance[live])
        distance = float(np.mean(width + shift))
        return math.inf if math.isnan(distance) else distance

    def follows(self, variance: NDArray[Any]) -> bool:
        """Whether the channels that vary most here are those that did in training.

        Statistics that were drawn at random may be of the right size by chance, but lack that pattern.
        """
        live = self._live_channels()
        if live.sum() < _LEAST_CHANNELS_FOR_A_PATTERN:
            return not self.start.arrays  # with no weights before it, there is no pattern to expect
        with np.errstate(all="ignore"):
            correlation = np.corrcoef(np.log(variance[live]), np.log(self.variance[live]))[0, 1]
        return bool(correlation > math.tanh(_SIGNIFICANT_Z / math.sqrt(live.sum() - 3)))  # Fisher's test

    def _live_channels(self) -> NDArray[Any]:
        """Weight decay leaves some filters at all but zero, where the ratios are noise."""
        return self.variance > 1e-5 * self.variance.max()


def first_batch_norm(model: Model, variable: int) -> BatchNormProbe | None:
    """The first BatchNorm that depends on this input, if it is near, trained, and needs no other input."""
    graph, saved = model.require_graph("Finding the input scale"), model.saved()
    reached = {variable}
    for index in graph.visiting_order():
        node = graph.nodes[index]
        if any(edge.node in reached for edge in node.inputs):
            if ops.has(node, ops.BATCH_NORM) and len(node.inputs) == 5:
                break
            reached.add(index)
    else:
        return None
    statistics = [saved.get(graph.nodes[edge.node].name) for edge in node.inputs[3:]]
    if not all(array and array.size for array in statistics):
        return None
    mean, variance = (array.values().astype("float64").ravel() for array in statistics if array)
    if mean.shape != variance.shape or not _are_trained(mean, variance):
        return None
    start = _start(model, graph, variable, node.inputs[0])
    return start and BatchNormProbe(node.name, start, node.integer("axis", 1), mean, variance)


def _are_trained(mean: NDArray[Any], variance: NDArray[Any]) -> bool:
    are_sound = np.isfinite([mean, variance]).all() and variance.min() >= 0 and variance.max() > 0
    return bool(are_sound and not np.all(variance == 1))


def _start(model: Model, graph: Graph, variable: int, end: Edge) -> Model | None:
    cut, saved = edit.cut(graph, [end]).graph, model.saved()
    names = {node.name for node in cut.nodes if node.is_variable} - {graph.nodes[variable].name}
    if len(cut.nodes) > _MOST_NODES or not names <= saved.keys():
        return None
    arrays = tuple(array for name, array in saved.items() if name in names)
    return Model(cut, arrays) if sum(array.dense_size for array in arrays) <= _MOST_WEIGHTS else None
