"""The entry points: infer from a model, or from the shapes of some variables."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal

from mxinspect import ops
from mxinspect.inference.infer import infer
from mxinspect.inference.shapes.result import InferredShapes, PartialShape
from mxinspect.inference.shapes.solver import Solver
from mxinspect.model import Graph, Model, Tensor
from mxinspect.ops.shapes.call import BATCH

# Every layer asks about the same few models, and models never change.
_recent: list[tuple[Model, InferredShapes]] = []


def solve(
    graph: Graph,
    known: Mapping[str, PartialShape],
    assume: Literal["nothing", "defaults", "likely"] = "defaults",
    *,
    lenient: bool = False,
) -> InferredShapes:
    """All that follows from the `known` shapes of variables, by name. `Solver` explains `assume`.

    `lenient` allows the few faults that MXNet runs with, so that they do not stop a forward test.
    """
    return Solver(in_numpy_mode(graph, known.values()), assume, lenient).solve(
        graph, graph.visiting_order(), known
    )


def in_numpy_mode(graph: Graph, shapes: Iterable[PartialShape]) -> bool:
    """In NumPy-shape mode a scalar has no axes, and a size of 0 does not mean "unknown"."""
    if graph.attrs.get("is_np_shape") not in (None, ["int", 0]) or () in shapes:
        return True
    kinds = {node.op: node for node in graph.nodes}
    subgraphs = (subgraph for node in graph.nodes for subgraph in node.subgraphs)
    return any(ops.has(x, ops.NUMPY_MODE) for x in kinds.values()) or any(
        in_numpy_mode(x, ()) for x in subgraphs
    )


def with_known(graph: Graph, known: Mapping[str, tuple[int, ...]]) -> dict[Tensor, tuple[int, ...]]:
    """Every tensor whose shape follows in full, such as a label or a constant with an open size."""
    declared = {node.name: node.declared_shape for node in graph.nodes if node.is_variable}
    return solve(graph, {**declared, **known}, lenient=True).known


def parameter_shapes(model: Model) -> dict[str, PartialShape]:
    """As saved, or else as declared."""
    graph, saved = model.require_graph("Inferring shapes"), model.saved()
    return {
        name: saved[name].shape if name in saved else graph.at(node).declared_shape
        for name, node in infer(model).parameters.items()
    }


def infer_shapes(model: Model) -> InferredShapes:
    """From the saved arrays, and the inputs as given or declared. The inputs' free sizes get names."""
    for seen, shapes in tuple(_recent):
        if seen.graph is model.graph and seen.arrays is model.arrays and seen.inputs is model.inputs:
            return shapes
    graph = model.require_graph("Inferring shapes")
    inputs = sorted(infer(model).inputs, key=lambda item: item.role != "data")
    shapes = solve(graph, parameter_shapes(model) | {item.name: item.shape for item in inputs})
    taken: Counter[str] = Counter()
    for free, letter in shapes.letters(Tensor(item.node) for item in inputs).items():
        taken[letter] += 1
        free.name = letter + (str(taken[letter]) if taken[letter] > 1 else "")
        if free.name == BATCH:
            shapes.batch = free.size
    _recent[:] = [(model, shapes), *_recent[:3]]
    return shapes
