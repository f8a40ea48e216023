"""Runs a graph node by node, and drops each tensor after its last reader."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import torch

from mxinspect.backends.binding import unsupported_nodes
from mxinspect.backends.interface import NodeFailed
from mxinspect.backends.torch import tracing
from mxinspect.backends.torch.bound_node import BoundNode
from mxinspect.backends.torch.failures import failure
from mxinspect.backends.torch.registry import OPERATORS, Context, Shape
from mxinspect.inference.shapes import InferredShapes, solve
from mxinspect.model import Edge, Graph, NodeId, Tensor
from mxinspect.text import shape_text

_UNSETTLED = "its shape leaves a size open, and nothing that reads it settles it"


def unsupported(graph: Graph) -> dict[NodeId, str]:
    found = unsupported_nodes(graph, OPERATORS.bind)
    return {node: f"the PyTorch engine does not support {what}" for node, what in found.items()}


class Interpreter:
    """Making one raises NodeFailed for the first node that is not supported."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        if refused := unsupported(graph):
            raise NodeFailed(*min(refused.items()))
        self.order = sorted(graph.visiting_order())
        operators = (index for index in self.order if not graph.nodes[index].is_variable)
        self.steps = {index: BoundNode(graph.nodes[index], Interpreter) for index in operators}
        self.variables = [graph.nodes[index].name for index in graph.variables()]
        self._open = [index for index, step in self.steps.items() if step.is_open]
        self._inferred: tuple[Mapping[str, Shape], InferredShapes] | None = None
        last_reader = {edge: index for index in self.order for edge in graph.nodes[index].inputs}
        self._read = last_reader.keys()
        self._last_read_by: dict[int, list[Edge]] = {index: [] for index in self.order}
        for edge, index in last_reader.items():
            self._last_read_by[index].append(edge)

    def __reduce__(self) -> tuple[Any, ...]:
        return Interpreter, (self.graph,)

    def __call__(self, inputs: Sequence[torch.Tensor], context: Context) -> list[torch.Tensor]:
        """Run a subgraph, whose variables are known by position."""
        return self.run(dict(zip(self.variables, inputs, strict=True)), context)

    def run(self, values: Mapping[str, torch.Tensor], context: Context) -> list[torch.Tensor]:
        found = dict(self.trace(values, set(self.graph.heads), context))
        return [found[edge] for edge in self.graph.heads]

    def trace(
        self, values: Mapping[str, torch.Tensor], wanted: Collection[Edge], context: Context
    ) -> Iterator[tuple[Edge, torch.Tensor]]:
        """The wanted tensors in the order of the nodes, given a value for every variable."""
        # MXNet lets a constant, such as an RNN's first state, leave the batch size to its readers.
        changes = {index: {"shape": shape} for index, shape in self.shapes_of(self._open, values).items()}
        misfits = self._misfits(values) or {index: _UNSETTLED for index in self._open if index not in changes}
        # A plain (node, output) pair equals an Edge, and is quicker to make.
        live: dict[tuple[int, int], torch.Tensor] = {}
        for index in self.order:
            node = self.graph.nodes[index]
            if index in misfits:
                raise NodeFailed((index,), misfits[index])
            if index in self.steps:
                try:
                    outputs = self.steps[index](
                        [live[e] for e in node.inputs], context, **changes.get(index, {})
                    )
                except Exception as error:
                    raise failure(error, context.device, (index,), node.name) from error
                for edge in self._last_read_by[index]:
                    del live[edge]
            else:
                outputs = (values[node.name],)
            for output, tensor in enumerate(outputs):
                if (index, output) in self._read:
                    live[index, output] = tensor
                if (index, output) in wanted:
                    yield Edge(index, output), tensor

    def shapes_of(self, nodes: Collection[int], values: Mapping[str, torch.Tensor]) -> dict[int, Shape]:
        """Of variables and constants, as far as they follow from the values' own."""
        known = self._shapes(values).known if nodes else {}
        found = {index: known[Tensor((index,))] for index in nodes if Tensor((index,)) in known}
        return tracing.following(self.graph, values, found)

    def _shapes(self, values: Mapping[str, torch.Tensor]) -> InferredShapes:
        known, inferred = tracing.plain_shapes(values), self._inferred
        if inferred is None or inferred[0] != known:
            inferred = self._inferred = known, solve(self.graph, known)
        return inferred[1]

    def _misfits(self, values: Mapping[str, torch.Tensor]) -> dict[int, str]:
        """By node, the shapes that MXNet refuses. PyTorch would broadcast or cut many of them to fit."""
        shapes, causes = self._shapes(values), {}
        for (index, *inside), reason, position, wanted in shapes.conflicts:
            if inside:  # the subgraph's own interpreter will come to it
                continue
            causes[index] = f"it {reason}"
            if position is not None and wanted:
                step = self.steps[index]
                port, found = step.signature.inputs[position], shapes.shape(step.node.inputs[position])
                causes[index] = f"its {port.name} is {shape_text(found)}, but must be {shape_text(wanted)}"
        return causes
