"""What an engine implements. Engines live in the worker process, so they may crash, hang or print."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from mxinspect.errors import RunFailed
from mxinspect.model import Edge, Graph, Model, NodeId, Tensor

if TYPE_CHECKING:
    from numpy.typing import NDArray

Shape = tuple[int, ...]
# A value for each of the model's inputs, by name, in the dtype that inference gives it.
Feeds = Mapping[str, "NDArray[Any]"]


class Device(NamedTuple):
    name: str  # "cpu", "gpu:0", "gpu:1"...; or "gpu", to carry the reason why there is none
    label: str  # for people: "CPU", "NVIDIA H100", "Apple GPU (MPS)"
    unavailable: str | None = None  # why it cannot be used, as a sentence


class Measurement(NamedTuple):
    seconds: float  # of one pass, without loading
    peak_bytes: int | None = None  # of the GPU's memory


class NodeFailed(RunFailed):
    """One node is at fault. `cause` does not repeat its name: the caller words the whole."""

    def __init__(self, node: NodeId, cause: str) -> None:
        super().__init__(node, cause)  # all in args, so that it survives pickling
        self.node, self.cause = node, cause

    def __str__(self) -> str:
        return self.cause


class OutOfMemory(RunFailed):
    """The device has too little memory for this model and batch."""


class Program(Protocol):
    """A model on a device. Values come back in the graph's own dtypes, bfloat16 as ml_dtypes'.

    Each method raises NodeFailed, OutOfMemory or, when no node can be blamed, RunFailed.
    """

    # The narrow dtypes that this program computes in float32 and then rounds; empty when all is native.
    emulated: tuple[str, ...]

    def run(self, feeds: Feeds) -> list[NDArray[Any]]:
        """The graph's outputs. One that is not computed, as a dropped loss is not, is an empty array."""

    def trace(self, feeds: Feeds, tensors: Collection[Tensor]) -> Iterator[tuple[Tensor, NDArray[Any]]]:
        """These top-level tensors, in the order of the nodes, each freed once nothing else needs it.

        Whatever comes before a failing node is yielded before the failure is raised. What a pass has
        dropped (ranges, 8-bit weights, a loss branch) is left out, but for outputs, which are empty.
        """

    def measure(self, feeds: Feeds) -> Measurement:
        """Time a pass on a GPU: warmed up, synchronised, and with the feeds already there."""


def needed_edges(graph: Graph, tensors: Collection[Tensor]) -> list[Edge]:
    """For `trace`: in order, those of the top-level tensors that the outputs depend on."""
    needed = set(graph.visiting_order())
    return sorted({Edge(x.node[0], x.output) for x in tensors if len(x.node) == 1 and x.node[0] in needed})


class Engine(Protocol):
    """What `start()` in an engine's engine.py gives. registry.py says how that is found."""

    version: str  # the framework's

    def devices(self) -> list[Device]:
        """The CPU, then each GPU. Where there is none, one unavailable "gpu" says why."""

    def unsupported(self, graph: Graph, device: str) -> dict[NodeId, str]:
        """Each node whose operator or attribute value this engine cannot run there, with the reason."""

    def load(self, model: Model, device: str) -> Program:
        """Put a model that `checks.runnable` returned on an available device."""
