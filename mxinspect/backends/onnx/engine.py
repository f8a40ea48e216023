"""The engine that the worker drives. It writes the graph as an export does, for the shapes that it is fed."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mxinspect.backends import timing
from mxinspect.backends.emulating import load_emulating, refuse_mismatches
from mxinspect.backends.interface import Device, Feeds, Measurement, NodeFailed, Program, needed_edges
from mxinspect.backends.onnx import devices, models, sessions
from mxinspect.backends.onnx.in_memory import InMemoryModel, Weights
from mxinspect.backends.onnx.stages import Stages
from mxinspect.backends.onnx.translating import unsupported
from mxinspect.backends.onnx.values import Body
from mxinspect.model import Edge, Graph, Model, NodeId, Tensor

if TYPE_CHECKING:
    from numpy.typing import NDArray


def start() -> OnnxEngine:
    return OnnxEngine()


class OnnxEngine:
    version = sessions.VERSION

    def devices(self) -> list[Device]:
        return [Device("cpu", "CPU"), *devices.gpus()]

    def unsupported(self, graph: Graph, device: str = "cpu") -> dict[NodeId, str]:
        return unsupported(graph)

    def load(self, model: Model, device: str) -> Program:
        # On a CPU it would compute float16 in float32 by itself, and not round between the operators.
        return load(model, device, native=() if device == "cpu" else ("float16",))


def load(model: Model, device: str, native: Collection[str]) -> Program:
    """On a device that computes in the `native` narrow dtypes, and emulates the others."""
    refuse_mismatches(model)
    return load_emulating(model, native, lambda computed: OnnxProgram(computed, device))


class OnnxProgram:
    """A model on a device, in the very dtypes of its graph."""

    emulated: tuple[str, ...] = ()

    def __init__(self, model: Model, device: str) -> None:
        self._model, self._graph, self._device = model, model.require_graph("Running"), device
        self._weights = Weights()
        # Each for the last inputs, since the next batch is most often like the last.
        self._session: tuple[Any, InMemoryModel, Any] | None = None
        self._stages: tuple[Any, Stages] | None = None

    def run(self, feeds: Feeds) -> list[NDArray[Any]]:
        model, session, fed = self._opened(feeds)
        with model.calling():
            return list(session.run(None, fed))

    def trace(self, feeds: Feeds, tensors: Collection[Tensor]) -> Iterator[tuple[Tensor, NDArray[Any]]]:
        left, failure = deque(needed_edges(self._graph, tensors)), None
        while left:
            try:
                for values in self._traced(_contiguous(feeds), list(left)):
                    yield left.popleft().within(()), values
            except NodeFailed as error:  # the tensors before that node must still be yielded
                earlier = [edge for edge in left if edge.node < error.node[0]]
                left, failure = deque(earlier if len(earlier) < len(left) else []), error
        if failure:
            raise failure

    def measure(self, feeds: Feeds) -> Measurement:
        model, session, fed = self._opened(feeds)
        with model.calling():
            return Measurement(timing.median_seconds(sessions.bound(session, fed, self._device)))

    def _opened(self, feeds: Feeds) -> tuple[InMemoryModel, Any, dict[str, NDArray[Any]]]:
        feeds = _contiguous(feeds)
        inputs = _described(feeds)
        if self._session is None or self._session[0] != inputs:
            self._session = None  # two sessions would hold the weights twice
            model = self._in_memory(models.translate(self._model, inputs, models.DEFAULT_OPSET))
            self._session = inputs, model, model.opened()
        _, model, session = self._session
        return model, session, model.named({x: feeds[x.name] for x in model.body.inputs})

    def _traced(self, feeds: Feeds, edges: Sequence[Edge]) -> Iterator[NDArray[Any]]:
        key = _described(feeds), edges
        if self._stages is None or self._stages[0] != key:
            made = models.translate_tensors(self._model, key[0], models.DEFAULT_OPSET, edges=edges)
            body = Body(made.inputs, made.g.steps, [made.values[edge] for edge in edges])
            self._stages = key, Stages(body, self._in_memory)
        return self._stages[1].run(feeds)

    def _in_memory(self, body: Body) -> InMemoryModel:
        return InMemoryModel(body, self._graph, self._device, self._weights)


def _contiguous(feeds: Feeds) -> dict[str, NDArray[Any]]:
    return {name: np.asarray(x, order="C") for name, x in feeds.items()}


def _described(feeds: Feeds) -> dict[str, models.InputType]:
    return {name: models.InputType(x.dtype.name, x.shape) for name, x in feeds.items()}
