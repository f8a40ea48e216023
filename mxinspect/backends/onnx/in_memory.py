"""A graph, or a stage of one, as a model that ONNX Runtime opens from memory."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from mxinspect.backends.onnx import kernels, sessions
from mxinspect.backends.onnx.models import DEFAULT_OPSET
from mxinspect.backends.onnx.protos import Protos
from mxinspect.backends.onnx.values import Body, Value
from mxinspect.model import Array, Graph

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Weights:
    """Reads each saved array once."""

    def __init__(self) -> None:
        self._read: dict[str, NDArray[Any]] = {}

    def of(self, array: Array) -> NDArray[Any]:
        if not array.name:  # a constant or a rearranged weight, which is made anew for other inputs
            return array.values()
        if array.name not in self._read:
            self._read[array.name] = array.values()
        return self._read[array.name]


class InMemoryModel:
    def __init__(self, body: Body, graph: Graph, device: str, weights: Weights) -> None:
        self.body, self._device, self._weights = body, device, weights
        self._maker = Protos(graph, DEFAULT_OPSET)
        self._proto = self._maker.model(body)

    def opened(self) -> Any:
        """A session for many passes, which holds the weights in the form that suits its kernels."""
        with self.calling():
            return sessions.session(
                self._maker.with_weights_outside(self._proto), self._device, self._arrays()
            )

    def run_once(self, values: Mapping[Value, NDArray[Any]]) -> dict[Value, NDArray[Any]]:
        with self.calling():
            session = sessions.session(
                self._maker.with_weights_fed(self._proto), self._device, optimised=False
            )
            outputs = session.run(None, self.named(values) | self._arrays())
        return dict(zip(self.body.outputs, outputs, strict=True))

    def named(self, values: Mapping[Value, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        return {self._maker.names[x]: values[x] for x in self.body.inputs}

    @contextlib.contextmanager
    def calling(self) -> Iterator[None]:
        try:
            with sessions.calling(self._maker.origins, self._device):
                yield
        except sessions.NoKernel as failure:
            raise kernels.without_kernel(self.body, failure.node, failure.cause) from None

    def _arrays(self) -> dict[str, NDArray[Any]]:
        return {name: self._weights.of(array) for name, array in self._maker.weights.items()}
