"""Declares the dtypes and shapes of a cut's inputs, which only the original graph can tell."""

from collections.abc import Mapping
from contextlib import suppress

from mxinspect.inference import infer
from mxinspect.inference.inputs.guessing import Shapes, ShapesDoNotFit, guess_shapes
from mxinspect.inference.shapes import in_numpy_mode, infer_shapes
from mxinspect.model import Edge, InputSpec, Model, Tensor, dtypes, edit
from mxinspect.ops.shapes.sizes import Formula


def with_inputs_stated(part: Model, original: Model, sources: Mapping[str, Edge]) -> Model:
    """`sources` has the tensor of the original that each variable of the part is.

    A shape is the one that the original's inputs give, as described or else as guessed, with the batch left
    open. To MXNet and to us it is a hint, which any shape that is fed overrules.
    """
    graph, old = part.require_graph("A cut"), original.require_graph("A cut")
    # A saved checkpoint keeps nothing of what the user said, so the part is judged without it.
    alone = part._replace(inputs={})
    shapes, unaided = _guessed(original).tensors, _guessed(alone).inputs
    is_described = any(spec.shape for spec in original.inputs.values())
    open_size = -1 if in_numpy_mode(old, ()) else 0
    variables, specs = {}, dict(part.inputs)
    for fed in infer(alone).inputs:
        tensor, node = sources[fed.name].within(()), graph.at(fed.node)
        is_new = not old.at(tensor.node).is_variable
        dtype, shape = infer(original).dtypes.get(tensor), shapes.get(tensor)
        if dtype and (is_new or dtype != fed.dtype):
            node = node.with_attrs(__dtype__=str(dtypes.FLAGS[dtype]))
        if shape and (is_new or (fed.role == "data" and not fed.shape and shape != unaided.get(fed.name))):
            batch_axes = _batch_axes(original, tensor)
            sizes = tuple(open_size if axis in batch_axes else size for axis, size in enumerate(shape))
            node = node.with_attrs(__shape__=str(sizes))
        if shape and is_new and is_described:
            specs[fed.name] = InputSpec(shape)
        variables[fed.node] = node
    return part._replace(graph=edit.replace(graph, variables).graph, inputs=specs)


def _guessed(model: Model) -> Shapes:
    with suppress(ShapesDoNotFit):  # cutting off the faulty layer may be the very aim
        return guess_shapes(model)
    return Shapes({}, {})


def _batch_axes(original: Model, tensor: Tensor) -> list[int]:
    """The axes that grow with the batch."""
    shapes = infer_shapes(original._replace(inputs={name: InputSpec() for name in original.inputs}))
    sizes, batch = shapes.of(tensor), shapes.batch
    if sizes is None or batch is None:
        return []
    return [axis for axis, size in enumerate(sizes) if isinstance(size, Formula) and size.free & batch.free]
