"""A checkpoint as an ordinary `torch.nn.Module`."""

import warnings

import torch

from mxinspect import checks, inference, transforms
from mxinspect.backends.emulating import refuse_mismatches
from mxinspect.backends.interface import NodeFailed
from mxinspect.backends.torch.interpreter import Interpreter, unsupported
from mxinspect.backends.torch.registry import Context
from mxinspect.backends.torch.tensors import DTYPES, to_tensor
from mxinspect.errors import MxinspectWarning, RunFailed, WrongCall
from mxinspect.model import Graph, Model
from mxinspect.text import counted, listed, printable


def module_of(model: Model) -> "GraphModule":
    model.require_graph("to_torch")
    model = checks.runnable(model)
    if transforms.can_dequantize(model.require_graph("to_torch")):
        model = transforms.dequantize(model)
        said = "PyTorch has no int8 or fused operators of MXNet, so the module is the dequantized model."
        warnings.warn(said, MxinspectWarning, stacklevel=4)
    if unsupported(model.require_graph("to_torch")):  # a loss, perhaps, which the prediction does not need
        model, notes = transforms.portable(model)
        for note in notes:
            warnings.warn(note, MxinspectWarning, stacklevel=4)
    model = transforms.without_output_stops(model).model
    try:
        refuse_mismatches(model)
        return GraphModule(model).eval()
    except NodeFailed as error:
        raise _named(error, model.require_graph("to_torch")) from error


def _named(error: NodeFailed, graph: Graph) -> RunFailed:
    node = graph.at(error.node)
    return RunFailed(printable(f"{node.name} ({node.op}): {error.cause}"))


class GraphModule(torch.nn.Module):
    """Call it with the data inputs in the order of `input_names`, or with any input by name.

    Labels and states that are not given are zeros. It returns a tensor, or a tuple of several. Arrays are
    parameters, or buffers if they are auxiliary states or integers, under their MXNet names.
    """

    def __init__(self, model: Model) -> None:
        super().__init__()
        inferred, saved = inference.infer(model), model.saved()
        self._interpreter = Interpreter(model.require_graph("to_torch"))
        self._inputs = sorted(inferred.inputs, key=lambda one: one.role != "data")
        self.input_names = tuple(one.name for one in self._inputs)
        self._keys: dict[str, str] = {}
        self._saved_dtypes = [DTYPES[saved[name].dtype] for name in inferred.parameters]
        self.register_buffer("_device_anchor", torch.empty(0), persistent=False)  # follows `.to(device)`
        for name in inferred.parameters:
            key = name.replace(".", "_")
            while not key or hasattr(self, key):
                key += "_"
            self._keys[name] = key
            tensor = to_tensor(saved[name].values())
            if name in inferred.aux or not tensor.is_floating_point():
                self.register_buffer(key, tensor)
            else:
                self.register_parameter(key, torch.nn.Parameter(tensor))

    def forward(
        self, /, *inputs: torch.Tensor, **named: torch.Tensor
    ) -> torch.Tensor | tuple[torch.Tensor, ...]:
        values = {name: getattr(self, key) for name, key in self._keys.items()}
        device = self._device_anchor.device
        # Whoever converts the module or turns autocast on has asked for PyTorch's rules for dtypes.
        as_saved = [value.dtype for value in values.values()] == self._saved_dtypes
        strict = as_saved and not (device.type != "meta" and torch.is_autocast_enabled(device.type))
        values.update(self._given(inputs, named))
        try:
            values.update(self._zeros(values, as_saved))
            outputs = self._interpreter.run(values, Context(device, self.training, strict))
        except NodeFailed as error:
            raise _named(error, self._interpreter.graph) from error
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def extra_repr(self) -> str:
        return f"{counted(len(self._interpreter.steps), 'operator')}, inputs={self.input_names}"

    def _given(
        self, inputs: tuple[torch.Tensor, ...], named: dict[str, torch.Tensor]
    ) -> dict[str, torch.Tensor]:
        given = {**dict(zip(self.input_names, inputs, strict=False)), **named}
        needed = {one.name for one in self._inputs if one.role == "data"}
        if len(given) != len(inputs) + len(named) or not needed <= given.keys() <= set(self.input_names):
            raise WrongCall(
                printable(f"The module takes {listed(self.input_names, 8) or 'no inputs'}, once each.")
            )
        for name, value in given.items():
            if not isinstance(value, torch.Tensor):
                raise WrongCall(printable(f"{name} must be a torch.Tensor, not {type(value).__name__}."))
        return given

    def _zeros(self, values: dict[str, torch.Tensor], as_saved: bool) -> dict[str, torch.Tensor]:
        """The labels and states that were not given."""
        absent = [one for one in self._inputs if one.name not in values]
        shapes = self._interpreter.shapes_of([one.node[0] for one in absent], values)
        zeros = {}
        for one in absent:
            # No loss head reads its label, so any shape serves for one that cannot be worked out.
            shape = shapes.get(one.node[0], (1,) if one.role == "label" else None)
            if shape is None:
                raise WrongCall(
                    printable(f"Give {one.name}: its shape does not follow from the other inputs'.")
                )
            zeros[one.name] = self._device_anchor.new_zeros(
                shape, dtype=DTYPES[one.dtype] if as_saved else None
            )
        return zeros
