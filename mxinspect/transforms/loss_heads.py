"""A graph that was saved for training, as it computes at inference."""

from collections.abc import Collection

from mxinspect import ops
from mxinspect.inference import infer
from mxinspect.inference.shapes import InferredShapes, PartialShape, infer_shapes
from mxinspect.model import Edge, Graph, Model, Node, edit
from mxinspect.text import counted, listed
from mxinspect.transforms.passes import Rewritten, pruned
from mxinspect.transforms.pruning import variable_names


def for_inference(model: Model) -> Rewritten:
    """Without loss heads, and without the outputs that need a label, unless there are no others."""
    graph = model.require_graph("Dropping the losses")
    nodes = [graph.nodes[index] for index in graph.visiting_order()]
    # With no loss, an input that is named like a label is data, as a conditional generator's is.
    if not any(ops.has(node, ops.LOSS) for node in nodes):
        return Rewritten(model)
    labels = [fed.name for fed in infer(model).inputs if fed.role == "label"]
    edited = _replace_loss_heads(graph, infer_shapes(model))
    notes = []
    if names := [node.name for node in nodes if _at_inference(node)]:
        notes.append(f"Replaced {counted(len(names), 'loss head')} as at inference: {listed(names)}.")
    heads = edited.graph.heads
    kept = _outputs_without_labels(edited.graph, labels) or list(heads)
    if names := [edited.graph.nodes[head.node].name for head in heads if head not in kept]:
        notes.append(f"Dropped {counted(len(names), 'output')} that only training uses: {listed(names)}.")
    edited = edited.then(edit.cut(edited.graph, kept))
    needed = variable_names(edited.graph)
    if names := [name for name in labels if name not in needed]:
        notes.append(f"Dropped {counted(len(names), 'label')} from the inputs: {listed(names)}.")
    if not notes:
        return Rewritten(model)
    return pruned(model, edited, *notes)


def without_loss_heads(graph: Graph, shapes: InferredShapes) -> Graph:
    """Each loss head gives way to what it computes when nothing is trained, which reads no label."""
    return _replace_loss_heads(graph, shapes).graph


def without_labels(graph: Graph, labels: Collection[str]) -> Graph:
    """Only the outputs that need no label, which may be none."""
    return edit.cut(graph, _outputs_without_labels(graph, labels)).graph


def _at_inference(node: Node) -> str | None:
    operator = ops.describe(node.op)
    return operator.at_inference if operator and node.inputs else None


def _replace_loss_heads(graph: Graph, shapes: InferredShapes) -> edit.Edited:
    def change(editor: edit.Editor, node: Node) -> Node:
        if not (op := _at_inference(node)):
            return node
        return _head(editor, op, node, shapes.shape(graph.nodes[editor.index].inputs[0]))

    return edit.rewrite(graph, change, subgraphs=False)


def _outputs_without_labels(graph: Graph, labels: Collection[str]) -> list[Edge]:
    labelled: set[int] = set()
    for index, node in enumerate(graph.nodes):
        if (node.is_variable and node.name in labels) or any(edge.node in labelled for edge in node.inputs):
            labelled.add(index)
    return [head for head in graph.heads if head.node not in labelled]


def _head(editor: edit.Editor, op: str, node: Node, shape: PartialShape) -> Node:
    data = node.inputs[0]
    if not ops.has(node, ops.SCORES_CLASSES):
        return Node(op, node.name, {}, (data,))
    if node.flag("multi_output"):
        return Node(op, node.name, {"axis": "1"}, (data,))
    if node.flag("preserve_shape") or len(shape or ()) == 2:
        return Node(op, node.name, {"axis": "-1"}, (data,))
    # By default SoftmaxOutput normalises over all the axes but the first, together.
    rows = editor.add(op, f"{node.name}_rows", editor.add("Flatten", f"{node.name}_flat", data), axis=-1)
    return Node("reshape_like", node.name, {}, (rows, data))
