"""How large a model is, and how much work one forward pass is."""

import math
from collections import Counter
from typing import NamedTuple

from mxinspect.errors import RunFailed
from mxinspect.inference.infer import infer
from mxinspect.inference.inputs.guessing import guess_inputs
from mxinspect.inference.inputs.stated_shapes import followed
from mxinspect.inference.shapes.infer import infer_shapes
from mxinspect.inference.shapes.result import InferredShapes
from mxinspect.model import Model, NodeId, Tensor
from mxinspect.model.dtypes import ITEM_SIZES


class Totals(NamedTuple):
    """A count is None when a shape that it needs is unknown."""

    parameters: int | None  # the values of the arrays that the graph reads, auxiliary states included
    multiply_adds: int | None  # of convolutions, dense and recurrent layers, and products of matrices
    activation_bytes: int | None  # of every top-level operator's outputs, as if none were freed
    inputs: dict[str, tuple[int, ...]]  # the shapes of the data inputs that the last two are for
    guessed: tuple[str, ...]  # those of them that were neither given nor stated in a file
    stated: dict[str, str]  # the file that states each of the others that were not given


def totals(model: Model) -> Totals:
    if model.graph is None:
        return Totals(
            sum(math.prod(x.shape) for x in model.arrays or () if x.shape is not None), None, None, {}, (), {}
        )
    graph, inferred = model.graph, infer(model)
    try:
        inputs, shapes = guess_inputs(model)
    except RunFailed:
        return Totals(_parameters(model, infer_shapes(model)), None, None, {}, (), {})
    data = {item.name: inputs[item.name] for item in inferred.inputs if item.role == "data"}
    stated = {name: shape.file for name, shape in followed(model, data).items()}
    not_given = (name for name in data if name not in model.inputs or model.inputs[name].shape is None)
    guessed = tuple(name for name in not_given if name not in stated)
    made = {x: dtype for x, dtype in inferred.dtypes.items() if not graph.at(x.node).is_variable}
    if not all(tensor in shapes.known for tensor in made):
        return Totals(_parameters(model, shapes), None, None, data, guessed, stated)
    activations = sum(
        math.prod(shapes.known[tensor]) * ITEM_SIZES[dtype or "float32"]
        for tensor, dtype in made.items()
        if len(tensor.node) == 1
    )
    return Totals(
        _parameters(model, shapes), sum(multiply_adds(shapes).values()), activations, data, guessed, stated
    )


def _parameters(model: Model, shapes: InferredShapes) -> int | None:
    found = [shapes.known.get(Tensor(node)) for node in infer(model).parameters.values()]
    return None if None in found else sum(math.prod(shape or ()) for shape in found)


def multiply_adds(shapes: InferredShapes) -> dict[NodeId, int]:
    """By top-level node, where its shapes are known. Loops count at their longest; both branches count."""
    counts: Counter[NodeId] = Counter()
    for node_id, call in shapes.calls.items():
        if call.multiply_adds is not None:
            around = (shapes.calls.get(node_id[:depth]) for depth in range(1, len(node_id), 2))
            factors = [*call.multiply_adds, *(outer.repeats for outer in around if outer)]
            numbers = [size for size in map(shapes.size, factors) if isinstance(size, int)]
            if len(numbers) == len(factors):
                counts[node_id[:1]] += math.prod(numbers)
    return dict(counts)
