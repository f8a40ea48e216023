"""What the files beside a checkpoint say of it, as SageMaker, Model Server and GluonTS write them."""

from collections.abc import Mapping
from typing import NamedTuple


class StatedShape(NamedTuple):
    """An example of an input's shape. It may be out of date, so it is tried and not trusted."""

    sizes: tuple[int | None, ...]  # None is a free size
    file: str  # the bare name


class GluonTSFolder(NamedTuple):
    """Where a GluonTS predictor saved its arrays, with the name of a class in place of a graph."""

    path: str
    network: str  # the class, which is never imported
    archive: str | None = None  # that the folder is in


class Metadata(NamedTuple):
    shapes: Mapping[str, StatedShape] = {}  # by input
    class_names: tuple[str, ...] = ()
    gluonts: GluonTSFolder | None = None
    unusable: tuple[tuple[str, str], ...] = ()  # each such file, and why
