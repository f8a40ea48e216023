"""The zoo nets that a file's arrays fit."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from mxinspect.checks.zoo import fingerprints, keys
from mxinspect.checks.zoo.fingerprints import Fingerprint, Net
from mxinspect.model import Array
from mxinspect.text import counted

_ZOOS = {fingerprints.MXNET: "Gluon's model zoo", fingerprints.GLUONCV: "GluonCV's model zoo"}
# One net may have a name for each data set. The number of classes picks the name to show, and nothing else.
_USUAL_CLASSES = {"voc": (20, 21), "coco": (80,), "ade": (150,), "citys": (19,), "mhpv1": (18,)}


class Match(NamedTuple):
    net: Net
    classes: int

    def __str__(self) -> str:
        count = (
            counted(self.classes, "joint")
            if "_pose_" in self.net.name
            else counted(self.classes, "class", "classes")
        )
        return f"{self.net.name} of {_ZOOS[self.net.zoo]}, with {count}"


def recognised(arrays: Iterable[Array]) -> list[Match]:
    """One match for each different net that fits."""
    shapes = _shapes(arrays)
    fitting = _fitting(shapes, fingerprints.shipped())
    # Keys that kept the net's prefix tell resnetv1c_ from resnetv1d_.
    prefix = keys.common_prefix(shapes)
    named = {
        x: n for x, n in fitting.items() if x.prefix and re.fullmatch(rf"{re.escape(x.prefix)}\d*_", prefix)
    }
    nets: dict[str, list[Match]] = {}
    for fingerprint, classes in (named or fitting).items():
        nets.setdefault(fingerprint.graph, []).append(Match(fingerprint.net, classes))
    return [min(names, key=_unusualness) for names in nets.values()]


def named(name: str, arrays: Iterable[Array]) -> Match | None:
    """The net of this name, if the arrays fit it. Where both zoos have the name, they say which is meant."""
    candidates = [x for x in fingerprints.shipped() if x.net.name == name]
    return next((Match(x.net, classes) for x, classes in _fitting(_shapes(arrays), candidates).items()), None)


def names() -> set[str]:
    return {fingerprint.net.name for fingerprint in fingerprints.shipped()}


def _shapes(arrays: Iterable[Array]) -> fingerprints.Shapes:
    return {array.name: array.shape or () for array in arrays}


def _fitting(shapes: fingerprints.Shapes, candidates: Iterable[Fingerprint]) -> dict[Fingerprint, int]:
    """With the number of classes."""
    learned = fingerprints.learned(shapes)
    return {x: classes for x in candidates for layout in x.layouts if (classes := layout.classes(learned))}


def _unusualness(match: Match) -> int:
    data_set = match.net.name.rpartition("_")[2]
    if data_set not in _USUAL_CLASSES:
        return 1
    return 0 if match.classes in _USUAL_CLASSES[data_set] else 2
