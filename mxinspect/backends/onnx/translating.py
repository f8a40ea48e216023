"""Writes a graph node by node, with each operator's function."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mxinspect import ops
from mxinspect.backends import binding
from mxinspect.backends.interface import NodeFailed
from mxinspect.backends.onnx import operators  # noqa: F401  (fills the table)
from mxinspect.backends.onnx.builder import Builder
from mxinspect.backends.onnx.registry import OPERATORS, Subgraph, require
from mxinspect.backends.onnx.values import NeedsFixedSize, Unsupported, Value
from mxinspect.inference.shapes import InferredShapes
from mxinspect.model import Edge, Graph, Node, NodeId, Tensor
from mxinspect.ops.shapes.sizes import Formula


class SizeNotFixed(NodeFailed):
    """The node can be written once the free sizes in `size` are numbers."""

    size: Formula


def unsupported(graph: Graph) -> dict[NodeId, str]:
    """Each node that the outputs depend on and that cannot be written, with the reason."""
    found = binding.unsupported_nodes(graph, OPERATORS.bind)
    return {node: _inexpressible(what) for node, what in found.items()}


def _inexpressible(what: object) -> str:
    return f"ONNX cannot express {what}"


class Translator(NamedTuple):
    g: Builder
    shapes: InferredShapes

    def graph(self, graph: Graph, variables: Mapping[int, Value], scope: NodeId = ()) -> dict[Edge, Value]:
        """A Value for every tensor, given one for each variable. Raises NodeFailed."""
        values = {Edge(index): value for index, value in variables.items()}
        for value in variables.values():
            self.g.run_time.note(value)
        for index in sorted(graph.visiting_order()):
            node = graph.nodes[index]
            if not node.is_variable:
                outputs = self.node((*scope, index), node, [values[edge] for edge in node.inputs])
                values.update({Edge(index, number): value for number, value in enumerate(outputs)})
        return values

    def node(self, node_id: NodeId, node: Node, inputs: Sequence[Value]) -> list[Value]:
        outside = self.g.origin, self.g.output_shapes
        try:
            return self._node(node_id, node, inputs)
        except NeedsFixedSize as reason:
            failure = SizeNotFixed(node_id, _inexpressible(reason))
            failure.size = reason.size
            raise failure from None
        except Unsupported as what:
            raise NodeFailed(node_id, _inexpressible(what)) from what
        except ValueError as reason:
            raise NodeFailed(node_id, str(reason)) from reason
        finally:
            self.g.origin, self.g.output_shapes = outside

    def _node(self, node_id: NodeId, node: Node, inputs: Sequence[Value]) -> list[Value]:
        g, (operator, signature, keywords) = self.g, OPERATORS.bind(node)
        shapes = [self.shapes.of(Tensor(node_id, number)) for number in range(len(signature.outputs))]
        g.origin, g.output_shapes = node_id, shapes
        required = binding.input_dtypes(node, signature, [x.dtype for x in inputs])
        inputs = [x.to(dtype) for x, dtype in zip(inputs, required, strict=True)]
        # MXNet lets a constant, such as an RNN's first state, leave the batch size to its readers.
        if ops.leaves_shape_open(node):
            require(shapes[0] is not None, "its shape is left open, and nothing that reads it settles it")
            keywords["shape"] = shapes[0]
        if "subgraphs" in operator.parameters:
            keywords["subgraphs"] = [
                Subgraph(functools.partial(self._subgraph, graph, (*node_id, number)), positions)
                for number, (graph, positions) in enumerate(binding.subgraphs_of(node))
            ]
        result = operator.function(g, *inputs, **keywords)
        outputs = [result] if isinstance(result, Value) else list(result)
        for number, (value, shape) in enumerate(zip(outputs, shapes, strict=False)):
            if value.step and value.step.origin[: len(node_id)] == node_id:
                value.name = binding.output_name(node, number)
                value.sizes = value.sizes if shape is None else shape
                g.run_time.note(value)
        return outputs

    def _subgraph(self, graph: Graph, scope: NodeId, inputs: Sequence[Value]) -> list[Value]:
        values = self.graph(graph, dict(zip(graph.variables(), inputs, strict=True)), scope)
        return [values[head] for head in graph.heads]
