"""A graph, its arrays and what is known of its inputs: what every layer passes around."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from mxinspect.errors import NeedsGraph, UnreadableFile
from mxinspect.model.arrays import Array
from mxinspect.model.graph import Graph
from mxinspect.model.metadata import Metadata
from mxinspect.model.scaling import Scaling
from mxinspect.model.supplied import Supplied

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Pictures(Protocol):
    """Image files, which give their batches when they are iterated."""

    @property
    def files(self) -> tuple[str, ...]: ...

    @property
    def batch_size(self) -> int: ...

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[NDArray[Any]]: ...

    def thumbnail(self, file: str) -> str: ...


class InputSpec(NamedTuple):
    """What the user says of one input. With `values`, the shape and dtype are theirs."""

    shape: tuple[int, ...] | None = None
    dtype: str | None = None
    values: NDArray[Any] | None = None
    pictures: Pictures | None = None  # where `values` are only their first batch
    scaling: Scaling | None = None  # of values that are made up; found in the checkpoint, not said


class Applied(NamedTuple):
    """A fix or a cast that a model has had since its files were read."""

    code: str  # the finding's, or "cast"
    description: str


# Finds a node again before or after a cast: its name, its operator, and how many such come before it.
NodeKey = tuple[str, str, int]


class Pin(NamedTuple):
    """Nodes that casts are to hold at a dtype."""

    label: str
    nodes: tuple[NodeKey, ...]
    dtype: str


class Model(NamedTuple):
    graph: Graph | None = None
    arrays: tuple[Array, ...] | None = None  # None: no params file; empty: a file that holds no arrays
    inputs: Mapping[str, InputSpec] = {}
    symbol_path: str | None = None  # where the two came from, for messages
    params_path: str | None = None
    unreadable: tuple[UnreadableFile, ...] = ()  # a file of the pair that is there, but could not be read
    epochs: tuple[int, ...] = ()  # every epoch saved beside the graph
    epoch: int | None = None  # the one that was opened
    sources: tuple[str, ...] = ()  # every file that it came from, by a path that needs no working folder
    likely_partners: tuple[str, ...] = ()  # with one half absent, the files nearby that may be that half
    is_one_of_several: bool = False  # the path named an archive that holds other checkpoints too
    applied: tuple[Applied, ...] = ()
    pins: tuple[Pin, ...] = ()  # of the last cast
    metadata: Metadata = Metadata()  # from the files beside it
    supplied: Supplied | None = None  # the user's own operators

    @property
    def name(self) -> str:
        return self.symbol_path or self.params_path or "live block"

    def pictures(self) -> dict[str, Pictures]:
        """By the input that takes them."""
        return {name: spec.pictures for name, spec in self.inputs.items() if spec.pictures}

    def picture_batches(self) -> Iterator[dict[str, NDArray[Any]]]:
        pictures = self.pictures()
        return (dict(zip(pictures, each, strict=True)) for each in zip(*pictures.values(), strict=True))

    def saved(self) -> dict[str, Array]:
        return {array.name: array for array in self.arrays or ()}

    def require_graph(self, job: str) -> Graph:
        """The graph, or an error that says why `job` (such as "A forward test") has none."""
        if self.graph is not None:
            return self.graph
        if self.unreadable:
            raise self.unreadable[0]
        if folder := self.metadata.gluonts:
            raise NeedsGraph(f"{self.params_path}: {folder.description}. {folder.advice}")
        raise NeedsGraph(
            f"{self.params_path}: {job} needs the graph too, and no symbol file was found. "
            "`--block FILE.py:NAME` builds it from the Gluon class, and `check` recognises a zoo net."
        )
