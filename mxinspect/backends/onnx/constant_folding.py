"""Constant folding, for the nodes that only rearrange or cast weights."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from mxinspect.backends.onnx.values import Step, Value
from mxinspect.inference.shapes.result import without_formulas
from mxinspect.model import Array, dtypes

if TYPE_CHECKING:
    from numpy.typing import NDArray

_MOVES = frozenset(
    {"Cast", "Concat", "Expand", "Flatten", "Gather", "Identity", "Reshape", "Slice", "Split", "Squeeze"}
    | {"Transpose", "Unsqueeze"}
)


def is_known(x: Value) -> bool:
    return all(value.array is not None or (value.step and value.step.op in _MOVES) for value in _sources(x))


def recipe(x: Value) -> Hashable:
    """Equal for two Values that are made in the same way from the same arrays."""
    places: dict[Value | None, int] = {value: place for place, value in enumerate(_sources(x))}
    return tuple(
        (step.op, repr(step.attrs), step.outputs.index(value), *map(places.get, step.inputs))
        if (step := value.step)
        else value
        for value in _sources(x)
    )


def as_array(x: Value) -> Array:
    """Of a known Value. It is worked out when it is read, so that an export holds one weight at a time."""
    shape = without_formulas(x.sizes) if x.sizes is not None else (None,)
    sizes = tuple(size for size in shape if size is not None)
    return Array("", x.dtype, sizes if sizes == shape else _values(x).shape, _Folded(x))


class _Folded(NamedTuple):
    value: Value

    def chunks(self) -> Iterator[NDArray[Any]]:
        return Array.of("", _values(self.value)).chunks()


def known(x: Value) -> NDArray[Any] | None:
    return _values(x) if is_known(x) else None


def _values(x: Value) -> NDArray[Any]:
    found: dict[Value | None, Any] = {None: None}
    for value in _sources(x):
        if value.array is not None:
            found[value] = value.array.values()
        elif value.step and value not in found:
            results = _moved(value.step, *(found[source] for source in value.step.inputs))
            found.update(zip(value.step.outputs, results, strict=True))
    return found[x]


def first_weight(x: Value) -> str:
    return next((value.array.name for value in _sources(x) if value.array and value.array.name), "")


def _sources(x: Value) -> Iterator[Value]:
    """In topological order, back to the first node that does more than rearrange values."""
    seen, stack = set(), [(x, False)]
    while stack:
        value, is_ready = stack.pop()
        if is_ready:
            yield value
        elif value not in seen:
            seen.add(value)
            stack.append((value, True))
            if value.step and value.step.op in _MOVES:
                stack += [(source, False) for source in reversed(value.step.inputs) if source]


def _moved(step: Step, x: Any, *others: Any) -> list[Any]:
    import numpy as np

    axis = step.attrs.get("axis", 0)
    match step.op:
        case "Cast":
            with np.errstate(over="ignore", invalid="ignore"):
                return [x.astype(dtypes.to_numpy(step.outputs[0].dtype))]
        case "Concat":
            return [np.concatenate([x, *others], axis)]
        case "Expand":
            return [np.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(others[0])))]
        case "Flatten":
            return [x.reshape(np.prod(x.shape[: step.attrs.get("axis", 1)], dtype=int), -1)]
        case "Gather":
            return [np.take(x, others[0], axis)]
        case "Reshape":
            copies = not step.attrs.get("allowzero")
            return [
                x.reshape([x.shape[n] if copies and not size else size for n, size in enumerate(others[0])])
            ]
        case "Slice":
            (starts, ends), (axes, steps) = others[:2], [*others[2:], None, None][:2]
            index = [slice(None)] * x.ndim
            for n, (start, end) in enumerate(zip(starts, ends, strict=True)):
                index[n if axes is None else axes[n]] = slice(start, end, 1 if steps is None else steps[n])
            return [x[tuple(index)]]
        case "Split":
            return list(np.split(x, np.cumsum(others[0])[:-1] if others else len(step.outputs), axis))
        case "Squeeze":
            return [x.squeeze(tuple(others[0]) if others else None)]
        case "Transpose":
            return [x.transpose(step.attrs.get("perm"))]
        case "Unsqueeze":
            return [np.expand_dims(x, tuple(others[0]))]
    return [x]
