"""The engine that the worker drives."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mxinspect import gluon, inference, ops
from mxinspect.backends import timing
from mxinspect.backends.emulating import load_emulating
from mxinspect.backends.interface import Device, Feeds, Measurement, OutOfMemory, Program
from mxinspect.backends.mxnet import cpu_faults, gpus, limits
from mxinspect.backends.mxnet.calls import calling, mx, registered_operators, to_ndarray
from mxinspect.backends.mxnet.node_by_node import Stepper
from mxinspect.backends.rewritten_program import RewrittenProgram
from mxinspect.errors import RunFailed
from mxinspect.inference.shapes.infer import in_numpy_mode
from mxinspect.model import Edge, Graph, Model, NodeId, Tensor
from mxinspect.transforms.passes import run_passes

if TYPE_CHECKING:
    from numpy.typing import NDArray


def start() -> MXNetEngine:
    return MXNetEngine()


class MXNetEngine:
    version = str(mx.__version__)

    def devices(self) -> list[Device]:
        return [Device("cpu", "CPU"), *gpus.listed()]

    def unsupported(self, graph: Graph, device: str) -> dict[NodeId, str]:
        registered = registered_operators()
        reason = f"this build of MXNet {self.version} has no such operator"
        refused = {node_id: reason for node_id, node in graph.walk() if node.op not in registered}
        return refused | limits.unsupported_on(device, graph)

    def load(self, model: Model, device: str) -> Program:
        if device == "cpu":
            return load_emulating(model, (), _on_cpu, own_kernels=True)
        ctx = mx.gpu(int(device.partition(":")[2]))
        return load_emulating(model, ("float16",), lambda x: MXNetProgram(x, ctx), own_kernels=True)


def _on_cpu(model: Model) -> Program:
    corrected = run_passes(model, cpu_faults.PASSES)
    return RewrittenProgram(model, corrected, lambda x: MXNetProgram(x, mx.cpu()))


class MXNetProgram:
    """A model on a context, in the very dtypes of its graph."""

    emulated: tuple[str, ...] = ()

    def __init__(self, model: Model, ctx: Any) -> None:
        self._model, self._graph, self._ctx = model, model.require_graph("Running"), ctx
        self._inputs = inference.infer(model).inputs
        self._numpy_mode = in_numpy_mode(self._graph, [a.shape for a in model.arrays or ()])
        self._stepper = Stepper(model, ctx, self._numpy_mode)
        self._used_before = gpus.used_bytes(ctx)

    def run(self, feeds: Feeds) -> list[NDArray[Any]]:
        try:
            with calling(self._numpy_mode):
                return [output.asnumpy() for output in self._pass(self._placed(feeds))]
        except OutOfMemory:
            raise
        except RunFailed:
            # MXNet's errors come late and seldom name their node. One node at a time, they come at once.
            for _ in self.trace(feeds, [head.within(()) for head in self._graph.heads]):
                pass
            raise

    def trace(self, feeds: Feeds, tensors: Collection[Tensor]) -> Iterator[tuple[Tensor, NDArray[Any]]]:
        order = sorted(set(tensors))
        with calling(self._numpy_mode):
            placed = self._placed(feeds)
        edges = [Edge(tensor.node[0], tensor.output) for tensor in order]
        yield from zip(order, self._stepper.trace(placed, edges), strict=True)

    def measure(self, feeds: Feeds) -> Measurement:
        with calling(self._numpy_mode):
            placed = self._placed(feeds)

            def one_pass() -> None:
                self._pass(placed)
                mx.nd.waitall()

            seconds = timing.median_seconds(one_pass)
            # MXNet's pool keeps what it has once allocated, so what is in use now is the peak.
            used = gpus.used_bytes(self._ctx)
        return Measurement(seconds, max(used - self._used_before, 0) if used else None)

    @cached_property
    def _block(self) -> Any:
        block = gluon.block_of_model(self._model, self._ctx)
        self._stepper.share({name: parameter.data(self._ctx) for name, parameter in block.params.items()})
        return block

    def _placed(self, feeds: Feeds) -> dict[str, Any]:
        return {fed.name: to_ndarray(feeds[fed.name], fed.dtype, self._ctx) for fed in self._inputs}

    def _pass(self, placed: Mapping[str, Any]) -> list[Any]:
        # A block cannot be called with nothing. And in a block, a Custom operator races with oneDNN for the
        # memory that they share, and gives other values on each run.
        if not placed or any(ops.has(node, ops.CUSTOM) for _, node in self._graph.walk()):
            return [
                to_ndarray(x, x.dtype.name, self._ctx) for x in self._stepper.trace(placed, self._graph.heads)
            ]
        outputs = self._block(*placed.values())
        return list(outputs) if isinstance(outputs, list | tuple) else [outputs]
