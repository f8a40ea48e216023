"""What a user says about inputs, in any of the ways that people say it, matched to the graph's inputs."""

import re
from collections.abc import Mapping
from numbers import Integral
from typing import Any

from mxinspect.errors import WrongCall
from mxinspect.inference.infer import infer
from mxinspect.model import InputSpec, Model, dtypes
from mxinspect.text import counted, listed

_SHAPE = re.compile(r"[(\[]?\s*\d+(\s*[x×,]\s*\d+)*\s*,?\s*[)\]]?", re.IGNORECASE)


def name_inputs(inputs: Any, model: Model | None) -> dict[str, InputSpec]:
    """`inputs` is a dict by name, a list in the order of the data inputs, or the only one.

    Without a model, unnamed inputs get the names that Gluon's `export` gives them.
    """
    graph = model.graph if model else None
    known = infer(model).inputs if model and graph else ()
    if not isinstance(inputs, Mapping):
        values = list(inputs) if isinstance(inputs, list | tuple) and not _is_shape(inputs) else [inputs]
        names = [found.name for found in known if found.role == "data"]
        if graph is None:
            names = ["data"] if len(values) == 1 else [f"data{number}" for number in range(len(values))]
        if len(values) != len(names):
            raise WrongCall(
                f"{counted(len(values), 'input')} given, but the graph takes {listed(names, 8) or 'none'}. "
                "A list or tuple holds an array for each input, or is a shape with every size in it."
            )
        inputs = dict(zip(names, values, strict=True))
    if graph is not None:
        variables = {graph.nodes[index].name for index in graph.variables()}
        if strangers := [name for name in inputs if name not in variables]:
            takes = listed((found.name for found in known), 8) or "none"
            raise WrongCall(f"The graph has no input named {listed(strangers)}; its inputs are {takes}.")
    specs = {name: _spec(name, value) for name, value in inputs.items()}
    if len({len(spec.pictures) for spec in specs.values() if spec.pictures}) > 1:
        raise WrongCall("Inputs that take pictures must each get the same number of batches.")
    return specs


def describes_input(text: object) -> bool:
    """Whether this is a shape or a dtype such as "1x3x224x224:float16", and so not the name of a file."""
    parts = text.split(":") if isinstance(text, str) else [""]
    return all(_SHAPE.fullmatch(part) or part in dtypes.FLAGS for part in parts)


def _is_shape(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(size, Integral) for size in value)


def _spec(name: str, value: Any) -> InputSpec:
    try:
        spec = _read_spec(value)
    except (TypeError, ValueError) as error:
        raise WrongCall(f"Input {name}: {error}") from None
    if spec.shape and min(spec.shape) < 1:
        raise WrongCall(f"Input {name}: every size must be at least 1, but the shape is {spec.shape}.")
    return spec


def _read_spec(value: Any) -> InputSpec:
    if isinstance(value, InputSpec):
        return value
    if isinstance(value, str):
        return _parse(value)
    if _is_shape(value):
        return InputSpec(tuple(map(int, value)))
    import numpy as np

    from mxinspect.formats.pictures import Images

    if isinstance(value, Images):  # they take whatever dtype the graph needs
        first = next(iter(value))
        return InputSpec(first.shape, None, first, value)
    if isinstance(value, type | np.dtype):
        return InputSpec(dtype=dtypes.name_of(value))
    if hasattr(value, "requires_grad"):  # PyTorch hands NumPy only plain tensors on the CPU
        value = value.detach().cpu()
    values = np.asarray(value.asnumpy() if hasattr(value, "asnumpy") else value)
    if values.dtype == object:
        raise WrongCall(f"this {type(value).__name__} is not an array of numbers, a shape or a dtype.")
    return InputSpec(values.shape, dtypes.name_of(values.dtype), values)


def _parse(text: str) -> InputSpec:
    """ "1x3x224x224:float16", or either half."""
    spec = InputSpec()
    for part in filter(None, map(str.strip, text.split(":"))):
        if _SHAPE.fullmatch(part) and spec.shape is None:
            spec = spec._replace(shape=tuple(map(int, re.findall(r"\d+", part))))
        elif part in dtypes.FLAGS and spec.dtype is None:
            spec = spec._replace(dtype=part)
        else:
            raise WrongCall(f"{text!r} is not a shape, a dtype or both, such as 1x3x224x224:float16.")
    return spec
