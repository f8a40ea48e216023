"""The inputs that an export is tried on beside the example: other sizes, signs and magnitudes, and masks."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mxinspect import inference
from mxinspect.backends.interface import Feeds
from mxinspect.compare.batches import Batch, without_values
from mxinspect.inference.inputs.dynamic_axes import BATCH, DynamicAxes
from mxinspect.inference.inputs.guessing import guess_shapes
from mxinspect.model import InputSpec, Model
from mxinspect.running.feeding import continuous_inputs, make_feeds

_LARGE = 8  # times the usual size, which is enough to wake a dead ReLU
_JITTER = 0.1


class Trial(NamedTuple):
    values: str  # what kind they are, for people
    feeds: Feeds
    # With values that the model was not made for: usual ones at these sizes, in case it cannot take them.
    fallback: Trial | None = None


def feeds_for(model: Model, batch: Batch) -> Feeds:
    """The batch's values, and made-up ones for the other inputs."""
    names = [entry.name for entry in inference.infer(model).inputs]
    values = {name: batch.values[name] for name in names if name in batch.values}
    if len(values) == len(names):
        return values
    given = {name: InputSpec(x.shape, None, x) for name, x in values.items()}
    fed = model._replace(inputs={**model.inputs, **given}) if given else model
    return make_feeds(model, fed.inputs, guess_shapes(fed), batch.seed, [])


def further_trials(example: Model, axes: DynamicAxes, dynamic: Collection[str]) -> Iterator[Trial]:
    """`example` has the user's values, if any. Each of the `dynamic` axes both grows and shrinks.

    The axes change by different amounts, and in turn, so that one that is taken for another shows.
    """
    if not axes.inputs:
        return
    others = [name for name in axes.example if name in dynamic and name != BATCH]

    def sizes(batch: int, eighths: int, order: list[str]) -> Mapping[str, tuple[int, ...]]:
        wanted = {name: max(axes.example[name] * eighths // 8, 1) + n for n, name in enumerate(order, 1)}
        return axes.resized({BATCH: batch, **wanted} if batch and BATCH in dynamic else wanted)

    rows = axes.example.get(BATCH, 1)
    yield _usual(example, sizes(rows + 1 if rows > 1 or not others else 0, 8, others[::-1]), 1001)
    yield _stretched(example, sizes(3, 3, others), 1002, _LARGE, "large, of both signs")
    yield _stretched(example, sizes(2, 3, others[::-1]), 1003, 1, "of both signs")


def _usual(example: Model, shapes: Mapping[str, tuple[int, ...]], seed: int) -> Trial:
    """Plain values are the user's, resized. A length or an id of theirs may not fit other sizes."""
    model = _resized(example, shapes)
    inferred = guess_shapes(model)
    feeds = make_feeds(model, model.inputs, inferred, seed, [], ragged=True)
    random, kind = np.random.default_rng(seed), "made up"
    for name in continuous_inputs(model, inferred):
        own = example.inputs.get(name, InputSpec()).values
        if own is not None and own.size:
            jitter = 1 - _JITTER * random.random(shapes[name], "float32")
            feeds[name], kind = (_tiled(own, shapes[name]) * jitter).astype(feeds[name].dtype), "like yours"
    return Trial(kind, feeds)


def _stretched(
    example: Model, shapes: Mapping[str, tuple[int, ...]], seed: int, factor: float, kind: str
) -> Trial:
    usual, model = _usual(example, shapes, seed), _resized(example, shapes)
    random, feeds = np.random.default_rng([seed, 1]), dict(usual.feeds)
    names = continuous_inputs(model, guess_shapes(model))
    for name in names:
        factors = random.choice(np.array([-factor, factor], "float32"), shapes[name])
        feeds[name] = np.asarray(feeds[name] * factors, feeds[name].dtype)
    return Trial(kind, feeds, usual) if names else usual


def _resized(model: Model, shapes: Mapping[str, tuple[int, ...]]) -> Model:
    specs = {name: model.inputs.get(name, InputSpec())._replace(shape=x) for name, x in shapes.items()}
    return without_values(model._replace(inputs=specs))


def _tiled(values: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    for axis, size in enumerate(shape):
        values = values.take(range(size), axis, mode="wrap")
    return values
