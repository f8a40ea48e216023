"""The engine that the worker drives."""

import contextlib
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import torch
from numpy.typing import NDArray

from mxinspect.backends import timing
from mxinspect.backends.emulating import load_emulating, refuse_mismatches
from mxinspect.backends.interface import Device, Feeds, Measurement, Program, needed_edges
from mxinspect.backends.torch import devices
from mxinspect.backends.torch.failures import failure
from mxinspect.backends.torch.interpreter import Interpreter, unsupported
from mxinspect.backends.torch.registry import Context
from mxinspect.backends.torch.tensors import to_array, to_tensor
from mxinspect.model import Graph, Model, NodeId, Tensor


def start() -> "TorchEngine":
    return TorchEngine()


class TorchEngine:
    version = str(torch.__version__)

    def devices(self) -> list[Device]:
        return devices.listed()

    def unsupported(self, graph: Graph, device: str = "cpu") -> dict[NodeId, str]:
        return unsupported(graph)

    def load(self, model: Model, device: str) -> Program:
        place = devices.named(device)
        return load(model, place, devices.native_dtypes(place))


def load(model: Model, device: torch.device, native: Collection[str]) -> Program:
    """On a device that computes in the `native` narrow dtypes, and emulates the others."""
    refuse_mismatches(model)
    return load_emulating(model, native, lambda computed: TorchProgram(computed, device))


class TorchProgram:
    """A model on a device, in the very dtypes of its graph."""

    emulated: tuple[str, ...] = ()

    def __init__(self, model: Model, device: torch.device) -> None:
        self._context = Context(device)
        saved = model.saved()
        with self._computing():
            self._interpreter = Interpreter(model.require_graph("Running"))
            self._parameters = {
                name: to_tensor(saved[name].values()).to(device)
                for name in self._interpreter.variables
                if name in saved
            }

    def run(self, feeds: Feeds) -> list[NDArray[Any]]:
        with self._computing():
            return list(map(to_array, self.compute(self.on_device(feeds))))

    def trace(self, feeds: Feeds, tensors: Collection[Tensor]) -> Iterator[tuple[Tensor, NDArray[Any]]]:
        edges = needed_edges(self._interpreter.graph, tensors)
        with self._computing():
            computed = self._interpreter.trace(self.on_device(feeds), set(edges), self._context)
        for _ in edges:
            # The caller's own code, and perhaps another trace, runs between steps: no setting may span one.
            with self._computing():
                edge, value = next(computed)
                array = to_array(value)
            yield edge.within(()), array

    def measure(self, feeds: Feeds) -> Measurement:
        device = self._context.device
        with self._computing():
            values = self.on_device(feeds)

            def one_pass() -> None:
                self.compute(values)
                devices.synchronize(device)

            def forget_peak() -> None:
                if device.type == "cuda":
                    torch.cuda.reset_peak_memory_stats(device)

            seconds = timing.median_seconds(one_pass, forget_peak)
        peak = torch.cuda.max_memory_allocated(device) if device.type == "cuda" else None
        return Measurement(seconds, peak)

    def compute(self, values: Mapping[str, torch.Tensor]) -> list[torch.Tensor]:
        """One pass, with no copy to or from the device."""
        with self._computing():
            return self._interpreter.run(values, self._context)

    def on_device(self, feeds: Feeds) -> dict[str, torch.Tensor]:
        """A value for every variable."""
        fed = {name: to_tensor(array).to(self._context.device) for name, array in feeds.items()}
        return self._parameters | fed

    @contextlib.contextmanager
    def _computing(self) -> Iterator[None]:
        try:
            with torch.inference_mode(), devices.full_precision():
                yield
        except (RuntimeError, TypeError, MemoryError) as error:
            raise failure(error, self._context.device) from error
