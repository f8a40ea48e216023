"""What a forward test found."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mxinspect import formats
from mxinspect.display import Recorded
from mxinspect.errors import CannotSave
from mxinspect.model import Graph, NodeId
from mxinspect.model.model import Pictures
from mxinspect.running.first_fault import Span
from mxinspect.text import printable

if TYPE_CHECKING:
    from numpy.typing import NDArray


def output_names(graph: Graph) -> list[str]:
    outputs = Counter(head.node for head in set(graph.heads))
    return [
        graph.nodes[head.node].name + (f"[{head.output}]" if head.output or outputs[head.node] > 1 else "")
        for head in graph.heads
    ]


class Score(NamedTuple):
    name: str
    value: float
    before: float | None  # the original's own figure, where it has one
    text: str  # a whole sentence


class Picture(NamedTuple):
    file: str
    classes: tuple[tuple[int, float], ...]  # the best first, each with its score as the model gives it
    thumbnail: str  # a data URL; empty past the first few
    names: tuple[str, ...] = ()  # of those classes, if a synset.txt gives them

    def captions(self) -> list[str]:
        if not self.names:
            return [f"class {number} ({score:.3g})" for number, score in self.classes]
        named = zip(self.names, self.classes, strict=True)
        return [printable(f"{name} (class {number}, {score:.3g})") for name, (number, score) in named]


@dataclass(repr=False, eq=False)
class ForwardResult(Recorded):
    """One run of a checkpoint. docs/api.md describes the attributes."""

    engine: str
    device: str
    label: str  # the two, for people
    failure: str | None = None
    outputs: list[NDArray[Any]] = field(default_factory=list)
    inputs: dict[str, NDArray[Any]] = field(default_factory=dict)
    emulated: tuple[str, ...] = ()
    seconds: float | None = None
    peak_bytes: int | None = None
    notes: list[str] = field(default_factory=list)
    doubt: str | None = None  # why it may be wrong, though it ran
    first_broken: str | None = None
    agreement: str | None = None  # how close it is to the original, where that is close enough
    names: list[str] = field(default_factory=list)  # of the outputs
    errors: list[float] = field(default_factory=list)  # of each output, against the original
    error: float | None = None  # what the tolerance is for
    dropped: list[int] = field(default_factory=list)  # the numbers of outputs that the engine did not compute
    expected: list[NDArray[Any]] = field(default_factory=list)  # the original's outputs
    tolerance: float | None = None  # that the errors were held to
    scores: tuple[Score, ...] = ()  # such as the top-1 agreement with the original
    remarks: tuple[str, ...] = ()
    pictures: list[Picture] = field(default_factory=list)  # each file, with its top classes
    node: NodeId | None = None  # the node at fault
    given: dict[str, NDArray[Any]] = field(default_factory=dict)  # the user's own values, before any rounding
    fed_pictures: dict[str, Pictures] = field(default_factory=dict)  # by input, at the scale that was used
    warnings: list[str] = field(default_factory=list)  # of inputs that are far from the trained scale
    sources: tuple[str, ...] = ()

    @property
    def ran(self) -> bool:
        """Whether it gave finite outputs, however far off they are."""
        return self.failure in (None, self.doubt)

    @property
    def unrounded_inputs(self) -> dict[str, NDArray[Any]]:
        """Rounding the user's values is part of what a cast costs, so the original gets them as they were."""
        return self.inputs | self.given

    @property
    def ok(self) -> bool:
        return self.failure is None

    def without_dropped_outputs(self) -> ForwardResult:
        """An engine gives an empty array in place of an output that only training uses."""
        for number in reversed(self.dropped):
            for by_output in self.names, self.outputs, self.errors, self.expected:
                del by_output[number : number + 1]
        self.dropped = []
        return self

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> str:
        """Write the outputs to an .npz file as output0, output1 and so on, and return its path.

        After a run on pictures, `files` says which picture each row is for.
        """
        target = formats.path_of(path, "path")
        if not self.outputs:
            raise CannotSave(f"{target}: the run gave no outputs to save.")
        # An .npz cannot name bfloat16; float32 holds it exactly.
        arrays = [x.astype("float32") if x.dtype.name == "bfloat16" else x for x in self.outputs]
        named: dict[str, Any] = {f"output{number}": array for number, array in enumerate(arrays)}
        if self.pictures:
            named["files"] = np.array([picture.file for picture in self.pictures])
        formats.write_files({target: lambda file: np.savez(file, **named)}, overwrite, self.sources)
        return target

    def described_outputs(self) -> list[tuple[str, NDArray[Any], Span]]:
        return [(name, x, Span.of(x)) for name, x in zip(self.names, self.outputs, strict=True)]
