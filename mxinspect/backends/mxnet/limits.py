"""The nodes that MXNet cannot run on a kind of device. Asking does not import it."""

from mxinspect import ops
from mxinspect.model import Graph, NodeId

_ON_A_CPU = {
    ops.CHANNELS_LAST: "it is channels-last, which takes a GPU. `fix` repairs it",  # MXNet names no layout
}
_ON_A_GPU = {ops.FUSED: "it was fused for MXNet on a CPU"}


def unsupported_on(device: str, graph: Graph) -> dict[NodeId, str]:
    reasons = _ON_A_CPU if device == "cpu" else _ON_A_GPU
    return {
        place: why for place, node in graph.walk() for trait, why in reasons.items() if ops.has(node, trait)
    }
