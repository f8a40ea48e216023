"""The first node at fault, found by running the graph one node at a time."""

from __future__ import annotations

from collections.abc import Container
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mxinspect import inference, ops
from mxinspect.backends.interface import Feeds, NodeFailed, Program
from mxinspect.backends.wording import node_text
from mxinspect.errors import ReferenceNotFinite
from mxinspect.model import Edge, Graph, Model, Node, Tensor, dtypes
from mxinspect.running.runtime import Runtime
from mxinspect.text import printable

if TYPE_CHECKING:
    from numpy.typing import NDArray

_DIVISIONS = ("a/b", "s/a", "a**-1", "a**-0.5")  # by the last input


class Span(NamedTuple):
    """The range of an array's finite values, and how many are not."""

    low: float | None
    high: float | None
    nans: int
    infs: int

    @staticmethod
    def of(values: NDArray[Any]) -> Span:
        wide = values.astype("float32") if values.dtype.name in dtypes.NARROW else values
        finite = wide[np.isfinite(wide)]
        nans = int(np.isnan(wide).sum())
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (None, None)
        return Span(low, high, nans, wide.size - finite.size - nans)

    @property
    def fault(self) -> str:
        """Empty when every value is finite."""
        return " and ".join(word for word, count in (("NaN", self.nans), ("inf", self.infs)) if count)


def first_at_fault(graph: Graph, faulty: Container[Edge], sound: Container[Edge] = ()) -> Edge | None:
    """The earliest faulty tensor that the outputs depend on, by a path through none that is `sound`."""
    trail = {head for head in graph.heads if head not in sound}
    nodes = {edge.node for edge in trail}
    for index in reversed(range(len(graph.nodes))):
        if index in nodes:
            sources = [edge for edge in graph.nodes[index].inputs if edge not in sound]
            trail.update(sources)
            nodes.update(edge.node for edge in sources)
    return min((edge for edge in trail if edge in faulty), default=None)


def first_not_finite(model: Model, program: Program, feeds: Feeds) -> NodeFailed | None:
    """Where the NaN or inf in the outputs comes from. None if there are only the infinities of a mask."""
    graph = model.require_graph("A run")
    spans: dict[Edge, Span] = {}
    masks: set[Edge] = set()
    for tensor, values in program.trace(feeds, needed_tensors(graph)):
        edge = Edge(tensor.node[0], tensor.output)
        spans[edge] = span = Span.of(values)
        node = graph.nodes[edge.node]
        sources = [source for source in node.inputs if source in spans and spans[source].fault]
        if (
            span.fault
            and not span.nans
            and (masks.issuperset(sources) if sources else _is_mask(node, values))
        ):
            masks.add(edge)
    # An inf that a softmax swallows is no fault, so the trail ends at finite values.
    finite = {edge for edge, span in spans.items() if not span.fault}
    first = first_at_fault(graph, spans.keys() - finite - masks, sound=finite)
    if first is None:
        return None
    node, name = graph.nodes[first.node], node_text(graph, (first.node,))
    if node.is_variable:
        kind = "input" if node.name in feeds else "saved array"
        return NodeFailed((first.node,), f"The {kind} {name} holds {spans[first].fault}.")
    dtype = inference.infer(model).dtypes.get(Tensor((first.node,), first.output))
    cause = _cause(node, dtype, spans[first], [spans[edge] for edge in node.inputs if edge in spans])
    return NodeFailed((first.node,), f"The first node to give {spans[first].fault} is {name}: {cause}.")


def require_finite_reference(model: Model, program: Program, feeds: Feeds) -> None:
    """For a reference whose outputs hold a NaN or an inf."""
    if fault := first_not_finite(model, program, feeds):
        name = model.require_graph("A run").at(fault.node).name
        raise ReferenceNotFinite(
            printable(
                f"The reference itself gives NaN or inf on these inputs, first in {name}, "
                "so it can prove nothing."
            )
        )


def _is_mask(node: Node, values: NDArray[Any]) -> bool:
    """Whether the infinities that start here are meant: the node is told to write them, or they are saved."""
    if node.is_variable:
        return not (values == np.inf).any()
    return any(text.strip().lstrip("+-") == "inf" for text in node.attrs.values())


def _cause(node: Node, dtype: str | None, output: Span, inputs: list[Span]) -> str:
    lows = [span.low or 0 for span in inputs]
    formula, is_logarithm = ops.formula(node), ops.has(node, ops.LOGARITHM)
    if (is_logarithm or "**" in formula) and output.nans and lows[0] < 0:
        return f"its input is negative, down to {lows[0]:.4g}"
    if is_logarithm:
        return "it takes the logarithm of 0"
    if ops.has(node, ops.BATCH_NORM) and len(lows) == 5 and lows[4] < 0:
        return "its variance is negative"
    if formula in _DIVISIONS and lows[-1] <= 0 <= (inputs[-1].high or 0):
        return "it divides by 0, or by too small a number"
    if any(span.infs for span in inputs):
        return "it computes with the infinities of a mask"
    if not inputs:
        return f"it is a constant that {dtype} cannot hold"
    largest = max(max(abs(span.low or 0), abs(span.high or 0)) for span in inputs)
    finite = f"its inputs are finite, up to {largest:.4g}"
    if output.infs and dtype in dtypes.LARGEST:
        advice = "; a proved cast of the original keeps such layers in float32" if dtype == "float16" else ""
        return (
            f"{finite}, but its result overflows {dtype}, which ends at {dtypes.LARGEST[dtype]:.5g}{advice}"
        )
    return f"{finite}, but its result is not"


def step_through(runtime: Runtime, model: Model) -> None:
    """Records each node before running it, so that a crash names the node."""
    graph = model.require_graph("A run")
    feeds, program = runtime.feeds(model), runtime.load(model)
    tensors = needed_tensors(graph)
    trace = program.trace(feeds, tensors)
    for tensor in tensors:
        runtime.step(tensor.node)
        next(trace, None)


def needed_tensors(graph: Graph) -> list[Tensor]:
    """The tensors that the outputs depend on, in the order of the nodes."""
    edges = {*graph.heads, *(edge for index in graph.visiting_order() for edge in graph.nodes[index].inputs)}
    return [Tensor((edge.node,), edge.output) for edge in sorted(edges)]
