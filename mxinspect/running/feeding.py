"""Values for a graph's inputs: the user's, converted with a word about it, or valid ones made up."""

from __future__ import annotations

import math
import zlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mxinspect import inference, ops
from mxinspect.errors import WrongCall
from mxinspect.inference.caching import cached_by_model
from mxinspect.inference.inputs.guessing import Shapes
from mxinspect.inference.inputs.picture_settings import PictureLayout, picture_layout
from mxinspect.inference.inputs.pixel_scalings import made_up_pixels, scaled
from mxinspect.inference.inputs.stated_shapes import origin_notes
from mxinspect.inference.shapes import InferredShapes, parameter_shapes, solve
from mxinspect.model import Graph, InputSpec, Model, Node, dtypes
from mxinspect.model.scaling import FeatureScaling, Scaling
from mxinspect.text import listed, printable

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Above these, a float dtype skips whole numbers.
_LAST_EXACT = {"float16": 2048, "bfloat16": 256, "float32": 1 << 24, "float64": 1 << 53}


class _Use(NamedTuple):
    """What the graph takes an input's values for."""

    kind: str  # "values", "ids", "length", "mask", "image size", "regions", "transcript" or "index"
    limit: int | None = None  # how many ids there are, or the full length
    is_bound: bool = False  # a kernel that reads it goes past its array beyond the limit


def with_usable_dtypes(model: Model) -> Model:
    """MXNet has flags for more integer dtypes than it has kernels for, so those are fed as int64."""
    rare = ("int16", "uint16", "uint32", "uint64")
    widened = {
        name: spec._replace(dtype="int64") for name, spec in model.inputs.items() if spec.dtype in rare
    }
    return model._replace(inputs={**model.inputs, **widened}) if widened else model


def make_feeds(
    model: Model,
    given: Mapping[str, InputSpec],
    shapes: Shapes,
    seed: int,
    notes: list[str],
    ragged: bool = False,
) -> dict[str, NDArray[Any]]:
    """A value for every input, in the dtype that it must have. What was done is added to `notes`.

    Made-up lengths are full and made-up masks all ones, unless `ragged` asks for ones that hide something.
    """
    graph = model.require_graph("Making inputs")
    inferred = inference.infer(model)
    uses = _Uses(model, graph, shapes.inputs)
    feeds, made_up, zeros = {}, {}, []
    for item in inferred.inputs:
        spec, shape = given.get(item.name, InputSpec()), shapes.inputs[item.name]
        use = uses.of(item)
        if spec.dtype and spec.dtype != item.dtype:
            notes.append(
                f"{item.name} was converted from {spec.dtype} to {item.dtype}, which the graph needs."
            )
        if spec.values is not None:
            feeds[item.name] = _converted(item, spec.values, use, notes)
        elif use.kind == "transcript":  # on one that is all padding, MXNet's CTC loss reads stray memory
            feeds[item.name] = np.zeros(shape, dtypes.to_numpy(item.dtype))
            feeds[item.name][..., :1] = 1
            made_up[item.name] = shape
        elif item.role != "data":
            feeds[item.name] = np.zeros(shape, dtypes.to_numpy(item.dtype))
            zeros.append(item.name)
        else:
            random = np.random.default_rng([seed, zlib.crc32(item.name.encode(errors="replace"))])
            scaling = spec.scaling or model.inputs.get(item.name, spec).scaling
            if scaling and use.kind == "values":
                values = _at_scale(scaling, shape, random)
            elif ragged and use.kind == "length":
                values = random.integers(1, max(use.limit or 1, 2), shape)
            elif ragged and use.kind == "mask":
                values = _padding_mask(shape, random)
            else:
                values = _made_up(use, shape, item.dtype, shapes, random)
            feeds[item.name] = np.asarray(values).astype(dtypes.to_numpy(item.dtype))
            made_up[item.name] = shape
    guessed = {name: shape for name, shape in made_up.items() if given.get(name, InputSpec()).shape is None}
    notes += origin_notes(model._replace(inputs=given), guessed)
    if made_up:
        notes.append(
            f"The values of {listed(made_up)} are made up, so the outputs mean nothing in themselves."
        )
    if zeros:
        notes.append(f"Zeros were fed to {listed(zeros)}.")
    return feeds


def continuous_inputs(model: Model, shapes: Shapes) -> list[str]:
    """The float data inputs that hold plain values, which stay valid with any sign and size."""
    uses = _Uses(model, model.require_graph("Making inputs"), shapes.inputs)
    floats = (x for x in inference.infer(model).inputs if x.role == "data" and x.dtype in dtypes.FLOATS)
    return [item.name for item in floats if uses.of(item).kind == "values"]


def _at_scale(scaling: Scaling, shape: tuple[int, ...], random: np.random.Generator) -> NDArray[Any]:
    if isinstance(scaling, FeatureScaling):
        values = np.moveaxis(random.standard_normal(shape), scaling.axis, -1)
        return np.ascontiguousarray(np.moveaxis(values * scaling.std + scaling.mean, -1, scaling.axis))
    # A proof may vary the sizes until the shape is no longer a picture's.
    layout = picture_layout(shape) or PictureLayout("flat", 1, 1, math.prod(shape[1:]))
    pixels = made_up_pixels((shape[0], layout.height, layout.width, layout.channels), random)
    return layout.from_pictures(scaled(pixels, scaling))


def _padding_mask(shape: tuple[int, ...], random: np.random.Generator) -> NDArray[Any]:
    """Ones and then zeros along the last axis that is longer than 1, with some of each in every row."""
    *rows, width = [size for size in shape if size > 1] or [1]
    lengths = random.integers(1, max(width, 2), (*rows, 1))
    return (np.arange(width) < lengths).reshape(shape)


def _converted(item: inference.Input, values: NDArray[Any], use: _Use, notes: list[str]) -> NDArray[Any]:
    exact = values.astype("float32") if values.dtype.name in dtypes.NARROW else values
    with np.errstate(all="ignore"):
        converted = exact.astype(dtypes.to_numpy(item.dtype), order="C")
        back = converted.astype("float32") if item.dtype in dtypes.NARROW else converted
        if use.kind in ("ids", "length", "index") or item.dtype not in dtypes.FLOATS:
            spoiled = (back != exact) & (exact == exact)
            spoiled |= (exact != exact) & (item.dtype not in dtypes.FLOATS)
        else:
            spoiled = np.isfinite(exact) & ~np.isfinite(back)
    if spoiled.any():
        before, after = exact[spoiled].flat[0], back[spoiled].flat[0]
        change = f"which would turn {before} into {after}"
        raise WrongCall(printable(f"The graph needs the input {item.name} as {item.dtype}, {change}."))
    if use.is_bound and use.limit and exact.size and exact.max() > use.limit:
        longer = f"a length of {exact.max():g}, but the sequence has only {use.limit}"
        raise WrongCall(printable(f"The input {item.name} holds {longer}."))
    if use.kind == "ids" and use.limit and exact.size and not 0 <= exact.min() <= exact.max() < use.limit:
        span = f"from {exact.min():g} to {exact.max():g}"
        notes.append(f"{item.name} holds ids {span}, but only 0 to {use.limit - 1} exist.")
    return converted


def _made_up(
    use: _Use, shape: tuple[int, ...], dtype: str, shapes: Shapes, random: np.random.Generator
) -> Any:
    if use.kind == "ids":
        most = _LAST_EXACT.get(dtype) or (1 if dtype == "bool" else np.iinfo(dtype).max)
        return random.integers(0, min(use.limit or 1, most + 1), shape)
    if use.kind == "length":
        return np.full(shape, use.limit or 1)
    if use.kind == "mask":
        return np.ones(shape)
    if use.kind == "image size":
        image = max(shapes.inputs.values(), key=len)
        return np.resize([*image[-2:], 1], shape)
    if use.kind == "index":
        return np.zeros(shape)
    if dtype not in dtypes.FLOATS:
        return random.integers(0, {"uint8": 256, "int8": 128}.get(dtype, 2), shape)
    return random.random(shape, "float32")


@cached_by_model
def _solved(model: Model) -> InferredShapes:
    inputs = {name: spec.shape for name, spec in model.inputs.items()}
    return solve(model.require_graph("Making inputs"), {**parameter_shapes(model), **inputs}, lenient=True)


class _Uses:
    def __init__(self, model: Model, graph: Graph, inputs: Mapping[str, tuple[int, ...]]) -> None:
        self.graph, self.inputs, self.readers = graph, inputs, graph.readers()
        self.signatures = inference.infer(model).signatures
        self.shapes = _solved(model._replace(inputs={name: InputSpec(x) for name, x in inputs.items()}))

    def of(self, item: inference.Input) -> _Use:
        uses = []
        carriers, seen = [item.node[0]], {item.node[0]}
        for carrier in carriers:
            for reader, position in self.readers[carrier]:
                node, signature = self.graph.nodes[reader], self.signatures.get((reader,))
                if use := self._by(reader, position):
                    uses.append(use)
                elif signature and position < len(signature.inputs) and signature.inputs[position].is_index:
                    uses.append(_Use("index"))
                elif _passes_values_on(node, position) and reader not in seen:
                    seen.add(reader)
                    carriers.append(reader)
        if uses:
            return min(uses, key=lambda use: use.limit or float("inf"))
        if "mask" in item.name.lower():
            return _Use("mask")
        if "length" in item.name.lower() and len(self.inputs[item.name]) == 1:
            steps = [max(shape[:2]) for shape in self.inputs.values() if len(shape) > 1]
            return _Use("length", min(steps, default=1))
        return _Use("values")

    def _by(self, reader: int, position: int) -> _Use | None:
        node, call = self.graph.nodes[reader], self.shapes.calls.get((reader,))
        if call and position in call.uses:
            kind, limit = call.uses[position]
            limit = limit and self.shapes.size(limit)
            only_fills = "value" in ops.OPERATORS[node.op].attributes  # as a mask does
            is_bound = kind == "length" and not only_fills
            return _Use(kind, limit if isinstance(limit, int) else None, is_bound)
        if ops.has(node, ops.COMPARES) and len(node.inputs) == 2:
            # A mask is often made by comparing the positions 0, 1, 2... with a length.
            edge = node.inputs[1 - position]
            other = self.graph.nodes[edge.node]
            while _passes_values_on(other, 0) and other.inputs:
                other = self.graph.nodes[other.inputs[0].node]
            if _makes_range(other):
                return _Use("length", max(filter(None, self.shapes.shape(edge) or ()), default=1))
        return None


def _makes_range(node: Node) -> bool:
    """Whether it makes a range of numbers, of a stated length or along another tensor."""
    return ops.has(node, ops.COUNTS) or (
        ops.has(node, ops.READS_SHAPE) and "step" in ops.OPERATORS[node.op].attributes
    )


def _passes_values_on(node: Node, position: int) -> bool:
    moves = ops.has(node, ops.MOVES, ops.PASSES_ON) and not ops.has(node, ops.CONTROL_FLOW)
    return moves and not ops.reads_only_shape(node, position)
