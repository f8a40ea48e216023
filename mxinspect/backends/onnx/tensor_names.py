"""What a checkpoint's tensors are called in an ONNX file.

A variable keeps its name. A node's output is called as MXNet's `list_outputs` calls it: `NODE_output`, or
`NODE_output0` and so on. A name that is taken already gets `_2`, `_3` and so on.
"""

from collections import Counter

from mxinspect import ops
from mxinspect.backends.onnx.translating import output_name
from mxinspect.model import Model, Tensor


def tensor_names(model: Model) -> dict[Tensor, str]:
    """For each top-level tensor whose name no other has. A file lacks those that were folded or fused."""
    names = mxnet_names(model)
    counts = Counter(names.values())
    return {tensor: name for tensor, name in names.items() if counts[name] == 1}


def mxnet_names(model: Model) -> dict[Tensor, str]:
    graph = model.require_graph("ONNX")
    names = {}
    for index in graph.visiting_order():
        node = graph.nodes[index]
        signature = None if node.is_variable else ops.signature_of(node)
        for number in range(len(signature.outputs) if signature else 1):
            names[Tensor((index,), number)] = output_name(node, number)
    return names
