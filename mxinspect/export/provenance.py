"""What an export says of itself: its source, its proof, its inputs' scaling and its outputs.

An export is handed on, so this names no folder and no picture.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple, Self

from mxinspect.backends.binding import output_name
from mxinspect.formats.pictures import Images, are_pictures
from mxinspect.model import Graph, InputSpec, Model
from mxinspect.model.scaling import FeatureScaling, PixelScaling
from mxinspect.text import error_text, printable, shape_text
from mxinspect.transforms.draws import has_draws

if TYPE_CHECKING:
    from mxinspect.compare.batches import Batches
    from mxinspect.export.result import ExportResult

_CHUNK = 1 << 22


def source_files(model: Model) -> list[str]:
    """Its sources, less the files of inputs that are among them."""
    pictures = {os.path.realpath(file) for given in model.pictures().values() for file in given.files}
    params = os.path.realpath(model.params_path or "")
    others = (path for path in model.sources if path not in pictures)
    return [x for x in others if x == params or not (x.lower().endswith(".npz") or are_pictures(x))]


class SourceHashes:
    """Use it in a `with` block. The files are hashed on a thread, while the export is written and proved."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._paths, self._is_wanted = paths, True

    def __enter__(self) -> Self:
        self._thread = ThreadPoolExecutor(1)
        self._digests = {path: self._thread.submit(self._digest, path) for path in self._paths}
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_wanted = False
        self._thread.shutdown()

    def lines(self) -> list[str]:
        """As `sha256sum` prints them."""
        return [f"{digest.result()}  {os.path.basename(path)}" for path, digest in self._digests.items()]

    def _digest(self, path: str) -> str:
        digest, buffer = hashlib.sha256(), memoryview(bytearray(_CHUNK))
        try:
            with open(path, "rb") as file:
                while self._is_wanted and (count := file.readinto(buffer)):
                    digest.update(buffer[:count])
        except OSError:  # a graph is held in memory, and so outlives its file
            return "unreadable"
        return digest.hexdigest()


class Section(NamedTuple):
    key: str
    title: str
    lines: list[str]  # each is printable


class Provenance(NamedTuple):
    model: Model  # as it is exported
    batches: Batches
    result: ExportResult
    hashes: SourceHashes

    def sections(self) -> list[Section]:
        """It waits for the hashes."""
        graph = self.model.require_graph("An export")
        specs = self.batches.example.inputs
        scalings = [f"{name} {text}" for name, spec in specs.items() if (text := _scaling(spec))]
        scalings += self._public(self.batches.notes)  # the evidence, or that there is none
        outputs = [output_name(graph.nodes[head.node], head.output) for head in graph.heads]
        changes = list(dict.fromkeys(change.code for change in self.model.applied))
        sections = [
            ("outputs", "Its outputs, in order, under MXNet's names", outputs),
            ("scaling", "The inputs' scaling", scalings or ["Not known."]),
            ("source", "SHA-256 of its source", self.hashes.lines()),
            ("changes", "Fixes and casts made to that source", changes),
            ("proof", "Its proof", list(self._proof(graph))),
        ]
        return [Section(key, title, list(map(printable, lines))) for key, title, lines in sections if lines]

    def _proof(self, graph: Graph) -> Iterator[str]:
        result = self.result
        if result.proved and result.error is not None and result.tolerance is not None:
            measure = "The user's own measure" if result.is_users_measure else "The error"
            yield f"Proved in {result.runner}, against {result.reference}."
            yield f"{measure} is {error_text(result.error, result.tolerance)}, within {result.tolerance:g}."
            if has_draws(graph):
                yield "It draws at random, and both sides were given the same draws."
        else:
            yield "Unproved."
        yield from self._public(re.split(r"(?<=\.) (?=[A-Z])", result.doubt) if result.doubt else [])

    def _public(self, sentences: Sequence[str]) -> list[str]:
        """Those that quote no path and no file, as an engine's error or a note on pictures may."""
        given = (x for x in self.batches.example.pictures().values() if isinstance(x, Images))
        files = [*self.result.sources, *(file for pictures in given for file in pictures.skipped)]
        private = {"/", "\\", *(printable(os.path.basename(file)) for file in files)} - {""}
        return [x for x in sentences if not any(part in x for part in private)]


def _scaling(spec: InputSpec) -> str | None:
    pictures, scaling = spec.pictures, spec.scaling
    if isinstance(pictures, Images) and pictures.scale:
        size = f", at {shape_text(pictures.size)}" if pictures.size else ""
        channels = "grey" if pictures.channels == "L" else pictures.channels
        formula = _formula(pictures.scale, pictures.mean, pictures.std)
        return f"was given {channels} pictures in {pictures.layout}{size}, as {formula}."
    if isinstance(scaling, PixelScaling):
        formula = _formula(scaling.scale, scaling.mean, scaling.std)
        return f"seems to take {scaling.name}: {formula}."
    if isinstance(scaling, FeatureScaling):
        return "seems to take unscaled features: the network's first BatchNorm standardises them."
    return None


def _formula(scale: float, mean: float | Sequence[float], std: float | Sequence[float]) -> str:
    import numpy as np

    def numbers(values: float | Sequence[float]) -> str:
        texts = [f"{value:.7g}" for value in np.ravel(values)]
        return texts[0] if len(texts) == 1 else f"[{', '.join(texts)}]"

    return f"(pixel * {numbers(scale)} - {numbers(mean)}) / {numbers(std)}, for pixels from 0 to 255"
