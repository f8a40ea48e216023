"""Runs the narrow dtypes that a device lacks: each operator computes in float32, and rounds its outputs."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping

from mxinspect import casting, inference
from mxinspect.backends.interface import NodeFailed, Program
from mxinspect.backends.rewritten_program import RewrittenProgram
from mxinspect.casting.pooling_floors import with_pooling_floors
from mxinspect.model import Model, NodeId, Tensor, dtypes, edit
from mxinspect.transforms.passes import Rewritten


def refuse_mismatches(model: Model) -> None:
    """Emulation computes all in float32, which would hide these. A stale `__dtype__` does no harm."""
    for mismatch in inference.infer(model).mismatches:
        if mismatch.kind in ("array", "constant", "operator"):
            raise NodeFailed(mismatch.reader or mismatch.node, mismatch.reason)


def load_emulating(
    model: Model, native: Collection[str], load: Callable[[Model], Program], *, own_kernels: bool = False
) -> Program:
    """`load` computes in the `native` narrow dtypes. `own_kernels` is that of `casting.emulate`."""
    if set(dtypes.NARROW).intersection(inference.infer(model).dtypes.values()) <= set(native):
        return load(model)
    floored = with_pooling_floors(model)
    emulation = casting.emulate(floored.model, own_kernels=own_kernels)
    rewritten = floored.then(
        lambda _: Rewritten(emulation.model, _as_edit(emulation.model, emulation.tensors))
    )
    return RewrittenProgram(model, rewritten, load, emulation.emulated)


def _as_edit(emulated: Model, places: Mapping[Tensor, Tensor]) -> edit.Edited:
    """Emulation puts a node's rounding right after it, so each new node belongs to the next tensor placed."""
    graph = emulated.require_graph("Emulation")
    ends = sorted((new.node, old.node) for old, new in places.items())
    origins: dict[NodeId, NodeId] = {
        node: ends[min(bisect_left(ends, (node[:1],)), len(ends) - 1)][1] for node, _ in graph.walk()
    }
    return edit.Edited(graph, origins, {}, places)
