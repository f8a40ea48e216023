"""Keeps the last few models, so that another run of one neither reads its weights nor studies it again."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

from mxinspect.formats.files import File
from mxinspect.model import InputSpec, Model, dtypes
from mxinspect.transforms.pruning import variable_names

Loaded = TypeVar("Loaded")

# A model, its reference, and the first layers of each, which tell the scale of their inputs.
MOST_PROGRAMS = 4
MOST_BYTES = 512 << 20  # of weights, in all


class _Entry(NamedTuple, Generic[Loaded]):
    key: Model
    size: int
    program: Loaded


class _NotInAFile(Exception):
    """Values that are in memory, or in a file that has changed, cannot be recognised again."""


class ProgramCache(Generic[Loaded]):
    def __init__(self) -> None:
        self._entries: list[_Entry[Loaded]] = []  # the most recently used is last

    def get(self, model: Model, load: Callable[[Model], Loaded]) -> Loaded:
        """`load` is given the model without its inputs' values, which a kept program must not hold on to."""
        if any(spec.values is not None or spec.pictures for spec in model.inputs.values()):
            model = model._replace(inputs={name: InputSpec(*spec[:2]) for name, spec in model.inputs.items()})
        key, size = _key(model), _weight_bytes(model)
        keys = [entry.key for entry in self._entries]
        if key in keys:
            self._entries.append(self._entries.pop(keys.index(key)))
            return self._entries[-1].program
        while self._entries and sum(x.size for x in self._entries) + size > MOST_BYTES:
            del self._entries[0]  # before loading, so that the old weights do not add to the peak
        program = load(model)
        if key is not None and size <= MOST_BYTES:
            self._entries = [*self._entries, _Entry(key, size, program)][-MOST_PROGRAMS:]
        return program


class KnownModels:
    """Each call brings the worker a new copy of its model, and all that is known of one goes by identity."""

    def __init__(self) -> None:
        self._recent: list[tuple[Model, Model]] = []  # each with its key

    def first_copy(self, model: Model) -> Model:
        if (key := _key(model)) is None:
            return model
        for seen, first in self._recent:
            if seen.graph == key.graph and seen.arrays == key.arrays:
                return model._replace(graph=first.graph, arrays=first.arrays)
        first = Model(model.graph, model.arrays)
        self._recent = [(key._replace(inputs={}), first), *self._recent[: MOST_PROGRAMS - 1]]
        return model


def _weight_bytes(model: Model) -> int:
    """A CPU holds narrow and 8-bit weights as float32."""
    read = variable_names(model.require_graph("Running"))
    arrays = (array for array in model.arrays or () if array.name in read)
    return sum(array.dense_size * max(dtypes.ITEM_SIZES[array.dtype], 4) for array in arrays)


def _key(model: Model) -> Model | None:
    """Equal for two copies of one model, as the calls of two sessions bring them."""

    @cache
    def stamp(file: File) -> tuple[bytes, int]:
        if not file.is_unchanged():
            raise _NotInAFile
        return pickle.dumps(file), os.stat(file.path).st_ctime_ns

    def described(part: Any) -> Any:
        """An array's source is a tuple of plain values and other sources, which ends in a File."""
        if isinstance(part, tuple):
            return type(part), *map(described, part)
        if isinstance(part, File):
            return stamp(part)
        if part is None or isinstance(part, str | int | float):
            return part
        raise _NotInAFile

    try:
        return model._replace(arrays=described(model.arrays))
    except _NotInAFile:
        return None
