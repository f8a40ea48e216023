"""The graph that a block runs on a CPU in place of one that has float16 or bfloat16 operators."""

from mxinspect import casting, inference, ops
from mxinspect.casting.pooling_floors import with_pooling_floors
from mxinspect.casting.rewrite import CAST
from mxinspect.model import Edge, Graph, Model, Node, Tensor, edit
from mxinspect.model.dtypes import NARROW


def lacks_kernels(model: Model) -> bool:
    """Whether stock MXNet fails to run this on a CPU."""
    return any(ops.cpu_lacks(node, dtype) for node, dtype in _narrow_nodes(model))


def needs_emulation(model: Model) -> bool:
    # The float16 BatchNorm kernel exists, but it returns zeros where a variance is above 65504.
    return lacks_kernels(model) or any(ops.has(node, ops.BATCH_NORM) for node, _ in _narrow_nodes(model))


def _narrow_nodes(model: Model) -> list[tuple[Node, str]]:
    found = inference.infer(model).dtypes
    return [
        (node, dtype)
        for node_id, node in model.require_graph("Emulation").walk()
        if (dtype := found.get(Tensor(node_id))) and dtype in NARROW
    ]


def emulating_graph(model: Model) -> Graph:
    """Takes and gives the model's own dtypes, so that the block's parameters and gradients stay narrow."""
    model = with_pooling_floors(model).model
    graph, found = model.require_graph("Emulation"), inference.infer(model).dtypes
    narrow = {graph.nodes[index].name for index in graph.variables() if found[Tensor((index,))] in NARROW}
    emulation = casting.emulate(model).model
    wide, computed = emulation.require_graph("Emulation"), inference.infer(emulation).dtypes
    editor = edit.Editor(wide)
    for index in range(len(wide.nodes)):
        node = editor.rewired(editor.visit(index))
        if node.is_variable and node.name in narrow and computed[Tensor((index,))] == "float32":
            source = editor.put(node.with_attrs(__dtype__=...))
            editor.redirect(Edge(index), editor.add(CAST, f"{node.name}_widened", source, dtype="float32"))
        else:
            editor.put(node)
    heads = []
    for true, head in zip(graph.heads, wide.heads, strict=True):
        editor.visit(head.node)
        edge, dtype = editor.follow(head), found.get(true.within(()))
        name = f"{graph.nodes[true.node].name}_narrowed"
        heads.append(editor.add(CAST, name, edge, dtype=dtype) if dtype in NARROW else edge)
    return editor.finish(heads).graph
