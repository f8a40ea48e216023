"""What an emulation needs first, so that a max-pooling window with no data in it stays finite."""

from itertools import zip_longest

from mxinspect import inference, ops
from mxinspect.model import Model, Node, Tensor, dtypes, edit
from mxinspect.transforms.passes import Rewritten


def with_pooling_floors(model: Model) -> Rewritten:
    """A window with no data in it gives its dtype's lowest value. Rounded, float32's would be -inf."""
    graph, inferred = model.require_graph("Emulation"), inference.infer(model).dtypes
    floors = {
        Tensor(place): Node("_maximum_scalar", f"{node.name}_floor", {"scalar": repr(-dtypes.LARGEST[dtype])})
        for place, node in graph.walk()
        if (dtype := inferred.get(Tensor(place))) in dtypes.NARROW and _may_pool_nothing(node)
    }
    if not floors:
        return Rewritten(model)
    edited = edit.insert(graph, floors)
    return Rewritten(model._replace(graph=edited.graph), edited)


def _may_pool_nothing(node: Node) -> bool:
    if ops.canonical_name(node.op) != "Pooling" or node.attrs.get("pool_type", "max") != "max":
        return False
    is_full = node.attrs.get("pooling_convention") == "full"
    axes = zip_longest(node.numbers("kernel"), node.numbers("pad"), node.numbers("stride"), fillvalue=0)
    return any(pad + (max(stride - 1, 0) if is_full else 0) >= kernel for kernel, pad, stride in axes)
