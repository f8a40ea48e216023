"""Passes that steer a graph round the CPU kernels of MXNet that give wrong results."""

from mxinspect import ops
from mxinspect.inference import infer
from mxinspect.inference.shapes import infer_shapes
from mxinspect.model import Edge, Model, Node, NodeId, Tensor, edit
from mxinspect.transforms.passes import Pass, Rewritten


def zero_skipped_regions(model: Model) -> Rewritten:
    """Makes ROIAlign give what it gives on a GPU, for a region whose image is -1: zeros.

    The CPU kernel leaves that region's output as it found the memory, and zeroes a value of another region.
    GluonCV's feature pyramids mask their regions in this way and add the levels up, so they would give noise.
    """
    graph = model.require_graph("Running")
    if not any(ops.has(node, ops.SKIPS_REGIONS) for _, node in graph.walk()):
        return Rewritten(model)
    edited = edit.rewrite(graph, _masked)
    return Rewritten(model._replace(graph=edited.graph), edited)


def _masked(editor: edit.Editor, node: Node) -> Node | list[Edge]:
    if not ops.has(node, ops.SKIPS_REGIONS) or len(node.inputs) != 2:
        return node

    def add(op: str, *inputs: Edge, **attrs: object) -> Edge:
        return editor.add(op, f"{node.name}_{op.strip('_').lower()}", *inputs, **attrs)

    data, regions = node.inputs
    image = add("slice_axis", regions, axis=1, begin=0, end=1)
    corners = add("slice_axis", regions, axis=1, begin=1, end=None)
    pooled = editor.put(
        node.with_inputs([data, add("Concat", add("relu", image), corners, dim=1, num_args=2)])
    )
    exists = add("_greater_scalar", add("Reshape", image, shape=(-1,)), scalar=-1)
    return [add("where", exists, pooled, add("zeros_like", pooled))]


def avoid_onednn(model: Model) -> Rewritten:
    """Computes what oneDNN gets wrong in float64, which only MXNet's own kernels take."""
    graph = model.require_graph("Running")
    faulty = {
        place
        for place, node in graph.walk()
        if _onednn_differs(model, place, node) and infer(model).dtypes.get(Tensor(place)) == "float32"
    }
    if not faulty:
        return Rewritten(model)

    def change(editor: edit.Editor, node: Node) -> Node | list[Edge]:
        if editor.node_id not in faulty:
            return node
        wide = [editor.add("Cast", f"{node.name}_wide", edge, dtype="float64") for edge in node.inputs]
        return [editor.add("Cast", f"{node.name}_back", editor.put(node.with_inputs(wide)), dtype="float32")]

    edited = edit.rewrite(graph, change)
    return Rewritten(model._replace(graph=edited.graph), edited)


def _onednn_differs(model: Model, place: NodeId, node: Node) -> bool:
    match ops.canonical_name(node.op):
        case "SoftmaxOutput":  # oneDNN normalises the last axis, where MXNet takes all but the first together
            if node.flag("multi_output") or node.flag("preserve_shape"):
                return False
            return len(infer_shapes(model).of(Tensor(place)) or ()) != 2
        case "Deconvolution":  # oneDNN ignores target_shape. MXNet has no 3D kernel, and dilates wrongly
            is_plain = len(node.numbers("kernel")) < 3 and max(node.numbers("dilate", (1,))) == 1
            return is_plain and any(node.numbers("target_shape"))
    return False


def flip_whole_pictures(model: Model) -> Rewritten:
    """The picture flips swap pairs of lines, and leave the middle one of an odd number unwritten."""
    graph, axes = (
        model.require_graph("Running"),
        {"_image_flip_top_bottom": "0", "_image_flip_left_right": "1"},
    )
    flips = {
        place: node._replace(op="reverse", attrs={"axis": axis})
        for place, node in graph.walk()
        if (axis := axes.get(ops.canonical_name(node.op)))
    }
    if not flips:
        return Rewritten(model)
    edited = edit.replace(graph, flips)
    return Rewritten(model._replace(graph=edited.graph), edited)


def plain_layout_for_callbacks(model: Model) -> Rewritten:
    """Passes each computed input of a Custom operator through a kernel that is not oneDNN's.

    Given a tensor in one of oneDNN's layouts, the operator's Python code reads wrong values, or crashes.
    """
    graph = model.require_graph("Running")
    if not any(ops.has(node, ops.CUSTOM) for _, node in graph.walk()):
        return Rewritten(model)

    def change(editor: edit.Editor, node: Node) -> Node:
        def plain(edge: Edge) -> Edge:
            if editor.builder.nodes[edge.node].is_variable:  # an auxiliary state must be read directly
                return edge
            return editor.add("_mul_scalar", f"{node.name}_plain", edge, scalar=1)

        return node.with_inputs(map(plain, node.inputs)) if ops.has(node, ops.CUSTOM) else node

    edited = edit.rewrite(graph, change)
    return Rewritten(model._replace(graph=edited.graph), edited)


PASSES: tuple[Pass, ...] = (
    zero_skipped_regions,
    avoid_onednn,
    flip_whole_pictures,
    plain_layout_for_callbacks,
)
