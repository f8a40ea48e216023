"""The three ways in which RNN weights are saved: an array per gate, per matrix, or one for all."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from mxinspect.inference.shapes import PartialShape
from mxinspect.model import Array, Node
from mxinspect.ops import RNN_GATES

if TYPE_CHECKING:
    from numpy.typing import NDArray

FUSED = "parameters"


class Regrouping(NamedTuple):
    used: list[Array]
    made: list[Array]


class _Joined(NamedTuple):
    parts: tuple[Array, ...]

    def chunks(self) -> Iterator[NDArray[Any]]:
        return (chunk for part in self.parts for chunk in part.dense().chunks())


class _Slice(NamedTuple):
    source: Array
    start: int
    stop: int

    def chunks(self) -> Iterator[NDArray[Any]]:
        at = 0
        for chunk in self.source.dense().chunks():
            if at >= self.stop:
                return
            if at + chunk.size > self.start:
                yield chunk[max(self.start - at, 0) : self.stop - at]
            at += chunk.size


def _matrices(prefix: str, layers: int, bidirectional: bool) -> list[str]:
    """In the order of the fused vector: all weights, then all biases."""
    return [
        f"{prefix}{direction}{layer}_{matrix}_{part}"
        for part in ("weight", "bias")
        for layer in range(layers)
        for direction in ("lr" if bidirectional else "l")
        for matrix in ("i2h", "h2h")
    ]


def _gates_of(name: str, saved: Mapping[str, Array]) -> list[Array]:
    stem, _, part = name.rpartition("_")
    for gates in (RNN_GATES["lstm"], RNN_GATES["gru"]):  # a plain RNN's one gate has no name
        keys = [f"{stem}{gate}_{part}" for gate in gates]
        if all(key in saved for key in keys):
            return [saved[key] for key in keys]
    return []


def _joined(name: str, parts: list[Array], flat: bool) -> Regrouping | None:
    shapes = [part.shape for part in parts if part.shape]
    if not parts or len(shapes) < len(parts) or len({part.dtype for part in parts}) > 1:
        return None
    if not flat and len(set(shapes)) > 1:
        return None
    shape = (sum(map(math.prod, shapes)),) if flat else (shapes[0][0] * len(parts), *shapes[0][1:])
    return Regrouping(parts, [Array(name, parts[0].dtype, shape, _Joined(tuple(parts)), "arg")])


def matrix_from_gates(name: str, saved: Mapping[str, Array]) -> Regrouping | None:
    return _joined(name, _gates_of(name, saved), flat=False)


def fused_from_parts(name: str, rnn: Node, saved: Mapping[str, Array]) -> Regrouping | None:
    layers = rnn.integer("num_layers")
    if layers > len(saved) or rnn.number("projection_size"):
        return None
    matrices = _matrices(name.removesuffix(FUSED), layers, rnn.flag("bidirectional"))
    found = [[saved[matrix]] if matrix in saved else _gates_of(matrix, saved) for matrix in matrices]
    return _joined(name, [part for parts in found for part in parts], flat=True) if all(found) else None


def matrices_from_fused(fused: Array, wanted: Mapping[str, PartialShape]) -> Regrouping | None:
    prefix, layers = fused.name.removesuffix(FUSED), 0
    while f"{prefix}l{layers}_h2h_weight" in wanted:
        layers += 1
    directions = 2 if f"{prefix}r0_h2h_weight" in wanted else 1
    names = _matrices(prefix, layers, directions == 2)
    recurrent = wanted.get(f"{prefix}l0_h2h_weight") or ()
    if len(recurrent) != 2 or not all(name in wanted for name in names):
        return None
    rows, hidden = recurrent
    if not rows or not hidden:
        return None
    # The first layer's width is the one size that the graph may not state: it is what the rest leave over.
    per_row, rest = divmod(fused.size, rows * directions)
    features = per_row - layers * (hidden + 2) - (layers - 1) * directions * hidden
    if rest or features < 1:
        return None
    made, start = [], 0
    for name in names:
        shape: tuple[int, ...] = (rows,)
        if name.endswith("i2h_weight"):
            shape = (rows, features if name.removeprefix(prefix)[1:3] == "0_" else directions * hidden)
        elif name.endswith("h2h_weight"):
            shape = (rows, hidden)
        made.append(Array(name, fused.dtype, shape, _Slice(fused, start, start + math.prod(shape)), "arg"))
        start += math.prod(shape)
    return Regrouping([fused], made)
