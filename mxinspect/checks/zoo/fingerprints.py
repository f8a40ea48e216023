"""What each zoo net's arrays look like. `python -m mxinspect.gluon.make_fingerprints` writes the file."""

from __future__ import annotations

import functools
import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from mxinspect.checks.zoo import keys

PATH = os.path.join(os.path.dirname(__file__), "fingerprints.jsonl")
MXNET, GLUONCV = "mxnet", "gluoncv"

Shapes = Mapping[str, tuple[int, ...]]


class Net(NamedTuple):
    zoo: str
    name: str  # as its zoo's `get_model` spells it
    aux: bool | None = None  # whether it has the auxiliary head, for the nets that take that option


class ClassAxis(NamedTuple):
    """An axis whose size is `per_class * classes + extra`. `array` counts in the canonical order."""

    array: int
    axis: int
    per_class: int
    extra: int


class Layout(NamedTuple):
    """The learned arrays of a net, under one style of key."""

    arrays: int
    digest: str  # of the keys and of every size but those of `class_axes`
    class_axes: tuple[ClassAxis, ...]

    @staticmethod
    def of(shapes: Shapes, class_axes: Iterable[ClassAxis]) -> Layout:
        """`shapes` are what `learned` gives."""
        class_axes = tuple(class_axes)
        sizes = [list(shape) for shape in shapes.values()]
        for each in class_axes:
            sizes[each.array][each.axis] = 0
        return Layout(len(shapes), digest(list(zip(shapes, sizes, strict=True))), class_axes)

    def classes(self, shapes: Shapes) -> int | None:
        """With how many classes the net has these arrays, if it does."""
        sizes = list(shapes.values())
        if len(sizes) != self.arrays or any(x.axis >= len(sizes[x.array]) for x in self.class_axes):
            return None
        (count, rest), *others = {
            divmod(sizes[x.array][x.axis] - x.extra, x.per_class) for x in self.class_axes
        }
        fits = count > 0 and not rest and not others and Layout.of(shapes, self.class_axes) == self
        return count if fits else None


class Fingerprint(NamedTuple):
    net: Net
    graph: str  # a digest, which is equal for nets that compute the same
    prefix: str  # of its parameters' names, without the counter
    layouts: tuple[Layout, ...]


def learned(shapes: Shapes) -> Shapes:
    """The shapes of the learned arrays by canonical key, in the canonical order."""
    forms = keys.canonical(list(filter(keys.is_learned, shapes)))
    return {form: shapes[key] for form, key in forms.items()}


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]


def as_line(fingerprint: Fingerprint) -> str:
    return json.dumps(fingerprint, separators=(",", ":")) + "\n"


@functools.cache
def shipped() -> tuple[Fingerprint, ...]:
    """MXNet's own nets come first."""
    with open(PATH, encoding="utf-8") as file:
        return tuple(
            Fingerprint(Net(*net), graph, prefix, tuple(_layout(*layout) for layout in layouts))
            for net, graph, prefix, layouts in map(json.loads, file)
        )


def _layout(arrays: int, digest: str, class_axes: list[list[int]]) -> Layout:
    return Layout(arrays, digest, tuple(ClassAxis(*each) for each in class_axes))
