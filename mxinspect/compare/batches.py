"""The user's inputs, in any of their forms, as a stream of checked batches."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mxinspect import formats, inference
from mxinspect.compare.labels import Labels, misfit, numbers_of
from mxinspect.errors import WrongCall
from mxinspect.formats.pictures import Images
from mxinspect.inference.inputs.guessing import guess_shapes, stated_shape_notes
from mxinspect.model import InputSpec, Model
from mxinspect.model.model import Pictures
from mxinspect.running import Session
from mxinspect.running.trained_scale import at_trained_scale
from mxinspect.text import counted, listed, printable

# Random inputs: a small model gets several batches, since one would say little and costs nothing.
_RANDOM_VALUES, _MOST_RANDOM_BATCHES = 2_000_000, 8


class Batch(NamedTuple):
    seed: int  # for the inputs that have no values
    values: dict[str, NDArray[Any]]
    labels: NDArray[Any] | None = None
    needs_labels: bool = False  # a loader's own may be for anything, so they count only where they fit
    class_count: int = 0  # of labels from named subfolders, which fit only a model with as many classes
    padding: int = 0  # rows at the end that an iterator added to fill the batch, which have no labels

    @property
    def row_count(self) -> int:
        """The length that all its arrays share, or 0."""
        arrays = [*self.values.values(), *([] if self.labels is None else [self.labels])]
        lengths = {len(array) if array.ndim else 0 for array in arrays}
        return lengths.pop() if len(lengths) == 1 and not self.padding else 0

    def rows(self, chosen: Sequence[int]) -> Batch:
        labels = None if self.labels is None else self.labels[chosen]
        return self._replace(values={name: x[chosen] for name, x in self.values.items()}, labels=labels)


class Batches:
    """Iterate once, since a generator cannot do more, or else `replay` what was kept."""

    def __init__(self, model: Model, inputs: Any, labels: Any = None, *, allows_nan: bool = False) -> None:
        """A NaN is most often a mistake, but a few models take it for a missing value."""
        self._allows_nan = allows_nan
        source = "your inputs"
        self.files = [os.path.realpath(labels)] if isinstance(labels, str | os.PathLike) else []
        self._labels = None if labels is None else Labels(labels)
        if inference.describes_input(inputs):
            inputs = inference.name_inputs(inputs, model)
        elif isinstance(inputs, str | os.PathLike):
            source, inputs = os.fspath(inputs), self._read(inputs)
        self._data = [entry.name for entry in inference.infer(model).inputs if entry.role == "data"]
        self._source = f"of {os.path.basename(source)}"  # results are handed on, so they name no folder
        is_single = inputs is None or is_one_batch(inputs, model)
        self.expected = len(inputs) if not is_single and isinstance(inputs, Sized) else None
        self.count = 0
        self.notes: list[str] = []  # on the scale and the shapes of the inputs
        self.warnings: list[str] = []
        self._made_up: dict[str, None] = {}
        self._kept: Iterable[Batch] | None = None
        # A dtype that comes with values is no fact about the graph.
        given = inference.name_inputs(inputs, model) if inputs is not None and is_single else {}
        self._given = _with_inputs(model, given)
        self._values = self._checked(self._given.inputs, source)
        self.files += [os.path.realpath(file) for x in self._given.pictures().values() for file in x.files]
        self._stream: Iterator[Batch] | None = None
        self._first: dict[str, InputSpec] = {}
        if not is_single:
            stream = (self._named(batch, number) for number, batch in enumerate(inputs, 1))
            if (first := next(stream, None)) is None:
                raise WrongCall("inputs holds no batches. A generator can be read only once.")
            self._stream = itertools.chain([first], stream)
            self._first = {name: InputSpec(x.shape, None, x) for name, x in first.values.items()}

    @property
    def model(self) -> Model:
        """With what is known of the inputs, but for their values, which travel in the batches."""
        return without_values(self._given)

    @property
    def example(self) -> Model:
        """With the first batch as its inputs."""
        return _with_inputs(self._given, self._first)

    def scale(self, session: Session, runnable: Model | None = None) -> None:
        """Put pictures and made-up values at the scale that the model, or this form of it, was trained on."""
        probed = self.example if runnable is None else with_inputs_of(runnable, self.example)
        scaled, self.notes, self.warnings = at_trained_scale(session, probed)
        self.notes += stated_shape_notes(probed)
        changed = {name: x for name, x in scaled.inputs.items() if x is not probed.inputs.get(name)}
        self._given = _with_inputs(self._given, changed)
        self._values = self._checked(self._given.inputs, "your inputs")

    def replay(self, kept: Iterable[Batch]) -> None:
        """The next stream gives these again."""
        self._kept = kept

    def _read(self, path: str | os.PathLike[str]) -> Mapping[str, NDArray[Any]]:
        self.files.append(os.path.realpath(path))
        return formats.read_inputs(os.fspath(path))

    def stream(self, least_random: int = 1) -> Iterator[Batch]:
        if self._kept is not None:
            yield from self._kept
            return
        batches: Iterable[Batch] = self._stream or [Batch(0, self._values)]
        if pictures := self._pictures():
            self.expected, self._source = len(pictures[0]), f"from {listed(map(repr, pictures))}"
            batches = self._picture_batches(pictures[0])
        elif self.are_all_made_up:
            self.expected = max(_random_batch_count(self._given), least_random)
            batches = [Batch(0, self._values)] * self.expected
        for batch in batches:
            self._made_up |= dict.fromkeys(name for name in self._data if name not in batch.values)
            self.count += 1
            yield self._labelled(batch._replace(seed=self.count - 1))
        if self._labels:
            self._labels.require_all_taken()

    def _pictures(self) -> list[Pictures]:
        return [] if self._stream else list(self._given.pictures().values())

    def _picture_batches(self, first: Pictures) -> Iterator[Batch]:
        for number, values in enumerate(self._given.picture_batches()):
            rows = slice(number * first.batch_size, (number + 1) * first.batch_size)
            yield labelled_by_folder(Batch(0, self._values | values), first, rows)

    def fresh(self, count: int) -> list[Batch]:
        """Further batches after the stream, which only random inputs can give."""
        seeds = range(self.count, self.count + count if self.are_all_made_up else 0)
        self.count += len(seeds)
        return [Batch(seed, self._values) for seed in seeds]

    @property
    def are_all_made_up(self) -> bool:
        return self._stream is None and bool(self._data) and self._values.keys().isdisjoint(self._data)

    def _labelled(self, batch: Batch) -> Batch:
        if self._labels is None:
            return batch
        data = next((batch.values[name] for name in self._data if name in batch.values), None)
        if data is None:
            raise misfit("the inputs are random, so give the inputs that they belong to")
        count = len(np.atleast_1d(data)) - batch.padding if self._stream or self._pictures() else None
        return batch._replace(labels=self._labels.take(count), needs_labels=True, class_count=0)

    def _named(self, batch: Any, number: int) -> Batch:
        where, labels, padding = f"batch {number}", None, 0
        if isinstance(batch, str | os.PathLike):  # one of several .npz files
            where, batch = os.fspath(batch), self._read(batch)
        elif hasattr(batch, "provide_data"):  # MXNet's DataBatch
            labels, padding = numbers_of((batch.label or [None])[0]), int(batch.pad or 0)
            batch = batch.data
        elif isinstance(batch, list | tuple) and len(batch) == len(self._data) + 1:
            batch, labels = batch[:-1], numbers_of(batch[-1])  # a data loader's labels come last
        if labels is not None:
            labels = np.atleast_1d(labels)[: -padding or None]
        try:
            specs = inference.name_inputs(batch, self._given)
        except WrongCall as error:
            raise WrongCall(f"{where}: {error}") from None
        if any(spec.values is None for spec in specs.values()):
            raise WrongCall(f"{where}: it must hold arrays.")
        if any(spec.pictures for spec in specs.values()):
            raise WrongCall(f"{where}: images() is many batches already. Give it the list of paths instead.")
        return Batch(0, self._values | self._checked(specs, where), labels, padding=padding)

    def _checked(self, specs: Mapping[str, InputSpec], where: str) -> dict[str, NDArray[Any]]:
        values = {name: spec.values for name, spec in specs.items() if spec.values is not None}
        for name, array in values.items():
            if not self._allows_nan and (nans := int(np.isnan(array).sum())):
                raise WrongCall(printable(f"{where}: the input {name} holds {counted(nans, 'NaN')}."))
        return values

    @property
    def are_random(self) -> bool:
        return bool(self._made_up)

    def description(self) -> str:
        """A phrase, once the stream has been read."""
        batches = counted(self.count, "batch", "batches")
        if self._data and len(self._made_up) == len(self._data):
            return f"{batches} of seeded random inputs"
        rest = f", with seeded random values for {listed(self._made_up)}" if self._made_up else ""
        return printable(f"{batches} {self._source}{rest}")


def is_one_batch(inputs: Any, model: Model) -> bool:
    """Whether `with_inputs` would take them. Pictures count as one, however many they are."""
    if isinstance(inputs, str | Mapping | Images) or _is_array(inputs) or not isinstance(inputs, Iterable):
        return True
    if not isinstance(inputs, list | tuple) or not inputs:
        return False
    count = sum(entry.role == "data" for entry in inference.infer(model).inputs)
    is_each_input = len(inputs) == count and all(_is_array(x) or isinstance(x, Images) for x in inputs)
    return is_each_input or all(isinstance(size, Number) for size in inputs)


def labelled_by_folder(batch: Batch, pictures: Pictures, rows: slice = slice(None)) -> Batch:
    """With the labels that the subfolders of these pictures give, if they give any."""
    if not isinstance(pictures, Images) or not pictures.labels or not pictures.classes:
        return batch
    are_numbers = all(name.isdecimal() for name in pictures.classes)
    count = 0 if are_numbers else len(pictures.classes)
    return batch._replace(labels=np.array(pictures.labels[rows]), class_count=count)


def without_values(model: Model) -> Model:
    return model._replace(
        inputs={name: x._replace(values=None, pictures=None) for name, x in model.inputs.items()}
    )


def with_inputs_of(model: Model, other: Model) -> Model:
    """With what `other` knows of the inputs that both take, but for their dtypes."""
    names = {entry.name for entry in inference.infer(model).inputs}
    return _with_inputs(model, {name: spec for name, spec in other.inputs.items() if name in names})


def _with_inputs(model: Model, specs: Mapping[str, InputSpec]) -> Model:
    """Only the dtypes that the model had count as facts."""
    typed = {name: x._replace(dtype=model.inputs.get(name, InputSpec()).dtype) for name, x in specs.items()}
    return model._replace(inputs={**model.inputs, **typed}) if specs else model


def _is_array(value: Any) -> bool:
    return hasattr(value, "shape") and hasattr(value, "dtype")


def _random_batch_count(model: Model) -> int:
    size = sum(math.prod(shape) for shape in guess_shapes(model).tensors.values())
    return max(1, min(_RANDOM_VALUES // max(size, 1), _MOST_RANDOM_BATCHES))
