"""From plain data to onnx's messages."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import onnx
from onnx import helper

from mxinspect import __version__
from mxinspect.backends.interface import NodeFailed
from mxinspect.backends.onnx.models import OPSETS
from mxinspect.backends.onnx.values import Body, DType, Size, Step, Value
from mxinspect.model import Array, Graph, NodeId, dtypes

NEWEST_OPSET: int = onnx.defs.onnx_opset_version()
SMALL = 64  # a constant of up to this many values may be a size or an axis, which shape inference reads


def element_type(dtype: str) -> int:
    return getattr(onnx.TensorProto, {"float32": "FLOAT", "float64": "DOUBLE"}.get(dtype, dtype.upper()))


def tensor_without_values(name: str, array: Array) -> Any:
    return onnx.TensorProto(name=name, data_type=element_type(array.dtype), dims=array.shape)


def tensor(name: str, array: Array) -> Any:
    proto = tensor_without_values(name, array)
    proto.raw_data = array.values().tobytes()
    return proto


def refer(proto: Any, **place: str | int) -> None:
    """Say that a tensor's values lie outside the model."""
    proto.data_location = onnx.TensorProto.EXTERNAL
    for key, value in place.items():
        proto.external_data.add(key=key, value=str(value))


def dtype_remedy(dtype: str) -> str:
    if dtype in dtypes.FLOATS:
        return "cast the checkpoint to float32 first (mxinspect cast --to float32)"
    return "give it float32 in place of that"


def needed(body: Body) -> tuple[list[Step], set[Value]]:
    """The steps that the outputs depend on, and all that they read."""
    read, steps = set(body.outputs), []
    for step in reversed(body.steps):
        if not read.isdisjoint(step.outputs):
            steps.append(step)
            read.update(x for x in step.inputs if x)
            for attribute in step.attrs.values():
                if isinstance(attribute, Body):
                    read |= needed(attribute)[1]
    return steps[::-1], read


class _Names:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.counts = dict.fromkeys(taken, 1)

    def unique(self, wanted: str) -> str:
        name = wanted = wanted.encode(errors="replace").decode()  # protobuf takes no lone surrogate
        while name in self.counts:
            self.counts[wanted] += 1
            name = f"{wanted}_{self.counts[wanted]}"
        self.counts[name] = 1
        return name


class Protos:
    """Makes one model. Raises NodeFailed for a node that the opset has no form of."""

    def __init__(self, source: Graph, opset: int, size_names: Mapping[Size, str] = {}) -> None:
        self.source, self.opset, self.size_names = source, opset, size_names
        self.arrays: dict[str, Array] = {}  # the initializers, which `model` leaves to the caller
        self.origins: dict[str, NodeId] = {}  # by the name of each ONNX node
        self.names: dict[Value, str] = {}
        self._tensor_names, self._node_names = _Names([""]), _Names([""])

    def model(self, body: Body, name: str = "model") -> Any:
        for value in (*body.inputs, *body.outputs):  # these have first choice
            self._name(value, "tensor")
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(
            self._graph(body, name),
            opset_imports=opsets,
            ir_version=helper.find_min_ir_version_for(opsets),
            producer_name="mxinspect",
            producer_version=__version__,
        )

    def with_weights_fed(self, model: Any) -> bytes:
        """The model, with an input for each of `weights`."""
        fed = self._with_constants(model)
        for name, x in self.weights.items():
            fed.graph.input.append(helper.make_tensor_value_info(name, element_type(x.dtype), x.shape))
        return fed.SerializeToString()

    def with_weights_outside(self, model: Any) -> bytes:
        """The model, with an initializer for each of `weights` that a session is given the values of."""
        hollow = self._with_constants(model)
        for name, array in self.weights.items():
            hollow.graph.initializer.append(tensor_without_values(name, array))
            refer(hollow.graph.initializer[-1], location="memory")
        return hollow.SerializeToString()

    @property
    def weights(self) -> dict[str, Array]:
        """The arrays that are too large to copy about."""
        return {name: x for name, x in self.arrays.items() if x.size > SMALL and x.dtype != "bfloat16"}

    def _with_constants(self, model: Any) -> Any:
        copy, weights = onnx.ModelProto(), self.weights
        copy.CopyFrom(model)
        copy.graph.initializer.extend(
            tensor(name, x) for name, x in self.arrays.items() if name not in weights
        )
        return copy

    def _name(self, value: Value, otherwise: str) -> str:
        if value not in self.names:
            self.names[value] = self._tensor_names.unique(value.name or otherwise)
            if value.array is not None:
                self.arrays[self.names[value]] = value.array
        return self.names[value]

    def _graph(self, body: Body, name: str) -> Any:
        inputs = [self._described(value, f"{name}/input") for value in body.inputs]
        steps = needed(body)[0]
        nodes = [
            self._node(step, node_name) for step, node_name in zip(steps, self._named(steps), strict=True)
        ]
        return helper.make_graph(nodes, name, inputs, [self._described(x, name) for x in body.outputs])

    def _described(self, value: Value, otherwise: str) -> Any:
        shape = value.sizes and [x if isinstance(x, int) else self.size_names.get(x) for x in value.sizes]
        return helper.make_tensor_value_info(self._name(value, otherwise), element_type(value.dtype), shape)

    def _named(self, steps: list[Step]) -> Iterator[str]:
        """Of the steps for one node, the last that does more than move values about takes its name."""
        main_steps: dict[NodeId, Step] = {}
        for step in steps:
            if step.op not in _DATA_MOVERS or main_steps.setdefault(step.origin, step).op in _DATA_MOVERS:
                main_steps[step.origin] = step
        for step in steps:
            name = self.source.at(step.origin).name
            name = self._node_names.unique(name if main_steps[step.origin] is step else f"{name}/{step.op}")
            self.origins[name] = step.origin
            yield name

    def _node(self, step: Step, name: str) -> Any:
        schema = self._schema(step)
        inputs = [self._name(x, f"{name}/constant") if x else "" for x in step.inputs]
        attrs = {key: self._attribute(value, f"{name}/{key}") for key, value in step.attrs.items()}
        node = helper.make_node(step.op, inputs, [self._name(x, name) for x in step.outputs], name)
        for key, value in attrs.items():
            kind = int(schema.attributes[key].type)
            node.attribute.append(helper.make_attribute(key, _AS.get(kind, _same)(value), attr_type=kind))
        return node

    def _attribute(self, value: Any, name: str) -> Any:
        if isinstance(value, Body):
            return self._graph(value, name)
        if isinstance(value, Value) and value.array:
            return tensor("", value.array)
        return element_type(value) if isinstance(value, DType) else value

    def _schema(self, step: Step) -> Any:
        if (missing := _missing(step, self.opset)) is None:
            return onnx.defs.get_schema(step.op, self.opset)
        later = (x for x in range(self.opset, min(NEWEST_OPSET, OPSETS[-1]) + 1) if not _missing(step, x))
        cause = f"ONNX's opset {self.opset} has no {missing.description}"
        if first := next(later, None):
            cause += f"; export with opset {first}"
        elif missing.dtype:
            cause += f"; {dtype_remedy(missing.dtype)}"
        raise NodeFailed(step.origin, cause)


_DATA_MOVERS = frozenset({"Cast", "Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze"})
_AS: dict[int, Callable[[Any], Any]] = {
    onnx.AttributeProto.FLOAT: float,
    onnx.AttributeProto.INT: int,
    onnx.AttributeProto.FLOATS: lambda values: [float(x) for x in values],
    onnx.AttributeProto.INTS: lambda values: [int(x) for x in values],
}
_TYPE_NAMES = {
    x: f"tensor({ {'float32': 'float', 'float64': 'double'}.get(x, x) })" for x in dtypes.ITEM_SIZES
}


def _same(value: Any) -> Any:
    return value


class _Missing(NamedTuple):
    description: str
    dtype: str | None = None  # if the operator is there, but not for this dtype


def _missing(step: Step, opset: int) -> _Missing | None:
    """What the step needs that this opset does not have."""
    if not onnx.defs.has(step.op, opset):
        return _Missing(step.op)
    schema = onnx.defs.get_schema(step.op, opset)
    if len(step.inputs) > schema.max_input:
        return _Missing(f"{step.op} with {len(step.inputs)} inputs")
    if unknown := step.attrs.keys() - schema.attributes.keys():
        return _Missing(f"{step.op} with {min(unknown)}")
    ports = schema.inputs
    for position, x in enumerate(step.inputs):
        if x and _TYPE_NAMES[x.dtype] not in ports[min(position, len(ports) - 1)].types:
            return _Missing(f"{step.op} for {x.dtype}", x.dtype)
    return None
