"""Translates a model into an ONNX graph, as plain data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from mxinspect.backends.binding import output_name
from mxinspect.backends.interface import NodeFailed
from mxinspect.backends.onnx.builder import Builder
from mxinspect.backends.onnx.translating import Translator, unsupported
from mxinspect.backends.onnx.values import Body, Size, Value
from mxinspect.inference.shapes import InferredShapes, solve
from mxinspect.model import Edge, Graph, Model, Tensor

OPSETS = range(13, 24)
DEFAULT_OPSET = 17


class InputType(NamedTuple):
    dtype: str
    shape: Sequence[Size | None]  # a free size is None, or a formula where several axes share it


def shapes_of(model: Model, inputs: Mapping[str, InputType]) -> InferredShapes:
    known: dict[str, Any] = {array.name: array.shape for array in model.arrays or ()}
    known |= {name: fed.shape for name, fed in inputs.items()}
    return solve(model.require_graph("ONNX"), known, lenient=True)


class Translated(NamedTuple):
    g: Builder
    inputs: list[Value]
    values: dict[Edge, Value]


def translate_tensors(
    model: Model,
    inputs: Mapping[str, InputType],
    opset: int,
    shapes: InferredShapes | None = None,
    edges: Sequence[Edge] | None = None,
) -> Translated:
    """All that the outputs, or else `edges`, depend on. Every variable that is not an input must be saved.

    Raises NodeFailed.
    """
    graph, saved, g = model.require_graph("ONNX"), model.saved(), Builder(opset)
    if edges is not None:
        graph = Graph(graph.nodes, tuple(edges), graph.attrs)
    if refused := unsupported(graph):
        raise NodeFailed(*min(refused.items()))
    shapes, nodes = shapes or shapes_of(model, inputs), set(graph.visiting_order())
    if conflict := next((x for x in shapes.conflicts if x.node[0] in nodes), None):
        raise NodeFailed(conflict.node, f"it {conflict.reason}")
    by_name: dict[str, Value] = {}
    for index in graph.variables():
        name = graph.nodes[index].name
        if name in inputs:
            value = Value(g, inputs[name].dtype, shapes.of(Tensor((index,))))
        else:
            value = Value(g, saved[name].dtype, saved[name].shape, saved[name].dense())
        by_name.setdefault(name, value).name = name
    variables = {index: by_name[graph.nodes[index].name] for index in graph.variables()}
    values = Translator(g, shapes).graph(graph, variables)
    return Translated(g, [by_name[name] for name in inputs if name in by_name], values)


def translate(
    model: Model, inputs: Mapping[str, InputType], opset: int, shapes: InferredShapes | None = None
) -> Body:
    graph = model.require_graph("ONNX")
    g, fed, values = translate_tensors(model, inputs, opset, shapes)
    results: dict[Value, None] = {}
    for edge in graph.heads:
        value, g.origin = values[edge], (edge.node,)
        # An output has a name of its own, even if it only hands on an input, a weight or another output.
        if value in results or not value.step or value.step.origin[0] != edge.node:
            value = g.add("Identity", value)
        value.name = output_name(graph.nodes[edge.node], edge.output)
        results[value] = None
    return Body(fed, g.steps, list(results))
