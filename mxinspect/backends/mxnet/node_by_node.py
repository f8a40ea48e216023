"""Running a graph one node at a time, so that a failure has a name and no tensor outlives its readers."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from mxinspect import formats
from mxinspect.backends.interface import NodeFailed, OutOfMemory
from mxinspect.backends.mxnet.calls import calling, mx, to_ndarray
from mxinspect.errors import RunFailed
from mxinspect.inference.shapes import with_known
from mxinspect.model import Edge, Graph, Model, Node, Tensor

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Stepper:
    def __init__(self, model: Model, ctx: Any, numpy_mode: bool) -> None:
        self._graph = model.require_graph("Running")
        self._saved = model.saved()
        self._ctx, self._numpy_mode = ctx, numpy_mode
        self._arrays: dict[str, Any] = {}
        self._operators: dict[tuple[int, tuple[int, ...], str | None], Any] = {}

    def trace(self, feeds: Mapping[str, Any], wanted: Sequence[Edge]) -> Iterator[NDArray[Any]]:
        """The values of `wanted`, in that order."""
        nodes = self._completed(feeds)
        order = sorted(self._graph._replace(heads=tuple(wanted)).visiting_order())
        uses = Counter([*wanted, *(edge for index in order for edge in nodes[index].inputs)])
        outputs = defaultdict(list)
        for edge in sorted(uses):
            outputs[edge.node].append(edge.output)
        alive: dict[Edge, Any] = {}

        def take(edge: Edge) -> Any:
            uses[edge] -= 1
            return alive[edge] if uses[edge] else alive.pop(edge)

        waiting = iter(order)
        for edge in wanted:
            while edge not in alive:
                index = next(waiting)
                node, numbers = nodes[index], tuple(outputs[index])
                values = self._step(index, node, numbers, [take(source) for source in node.inputs], feeds)
                alive.update(zip((Edge(index, number) for number in numbers), values, strict=True))
            # The mode must not span a yield: the caller may be stepping through another graph too.
            with calling(self._numpy_mode):
                result = take(edge).asnumpy()
            yield result

    def _step(
        self, index: int, node: Node, outputs: tuple[int, ...], inputs: list[Any], feeds: Mapping[str, Any]
    ) -> list[Any]:
        try:
            with calling(self._numpy_mode):
                if node.is_variable:
                    return [feeds[node.name] if node.name in feeds else self._array(node.name)]
                key = index, outputs, node.attrs.get("shape")
                if key not in self._operators:
                    self._operators[key] = self._alone(node, outputs)
                # An operator learns its context from its inputs, so one that has none is lent one.
                found = self._operators[key](*inputs or [mx.nd.zeros(1, self._ctx)])
                values = list(found) if isinstance(found, list | tuple) else [found]
                for value in values:
                    value.wait_to_read()
                return values[: len(outputs)]
        except OutOfMemory:
            raise
        except RunFailed as error:
            raise NodeFailed((index,), str(error).removeprefix(f"Error in operator {node.name}: ")) from error

    def share(self, arrays: Mapping[str, Any]) -> None:
        """Use these arrays, which are on the context already, in place of copies of its own."""
        self._arrays.update(arrays)

    def _array(self, name: str) -> Any:
        if name not in self._arrays:
            self._arrays[name] = to_ndarray(self._saved[name].values(), self._saved[name].dtype, self._ctx)
        return self._arrays[name]

    def _alone(self, node: Node, outputs: tuple[int, ...]) -> Any:
        variables = [Node("null", f"input{position}") for position in range(len(node.inputs) or 1)]
        reading = node._replace(inputs=tuple(map(Edge, range(len(node.inputs)))))
        heads = [*(Edge(len(variables), output) for output in outputs), *([] if node.inputs else [Edge(0)])]
        graph = Graph((*variables, reading), tuple(heads), self._graph.attrs)
        return mx.nd.CachedOp(mx.sym.load_json(formats.graph_json(graph)))

    def _completed(self, feeds: Mapping[str, Any]) -> list[Node]:
        """The nodes, with the sizes filled in that a constant such as an RNN's first state leaves open."""
        nodes = list(self._graph.nodes)
        unknown = -1 if self._numpy_mode else 0
        constants = [i for i, node in enumerate(nodes) if not node.inputs and "shape" in node.attrs]
        if open_ended := [i for i in constants if unknown in nodes[i].numbers("shape", (0,))]:
            known = {name: array.shape or () for name, array in {**self._saved, **feeds}.items()}
            shapes = with_known(self._graph, known)
            for index in open_ended:
                if shape := shapes.get(Tensor((index,))):
                    nodes[index] = nodes[index].with_attrs(shape=str(shape))
        return nodes
