"""Calls a replacement for a node, and puts the operators that it makes in the node's place."""

from collections.abc import Callable, Mapping
from typing import Any

from mxinspect.errors import WrongCall
from mxinspect.model import Edge, Graph, Node, NodeId, edit
from mxinspect.ops.rebinding import rebind
from mxinspect.ops.symbols import Functions, Recorder, Symbol
from mxinspect.text import counted
from mxinspect.transforms.replacements.foreign import keywords, operator_name


def expansion(function: Callable[..., Any], node: Node, least: int, most: int) -> Graph:
    """What the function makes of the node, as a graph whose first nodes are the node's inputs.

    It must give between `least` and `most` outputs.
    """
    recorder = Recorder(len(node.inputs))
    returned = function(Functions(recorder), *recorder.inputs, **keywords(node))
    symbols = returned if isinstance(returned, list | tuple) else [returned]
    for symbol in symbols:
        if not isinstance(symbol, Symbol):
            kind = "nothing" if symbol is None else type(symbol).__name__
            raise WrongCall(f"{operator_name(node)} returns {kind}; it must return symbols made with F.")
    outputs = [output for symbol in symbols for output in symbol]
    if not least <= len(outputs) <= most:
        wanted = least if len(outputs) < least else most
        raise WrongCall(
            f"{operator_name(node)} returns {counted(len(outputs), 'output')}, "
            f"but the graph takes {wanted} from {node.name}."
        )
    return recorder.finish(outputs)


def inlined(graph: Graph, expansions: Mapping[NodeId, Graph]) -> edit.Edited:
    """A node's first output keeps its name. What only the replaced nodes read stays, unread."""

    def change(editor: edit.Editor, node: Node) -> Node | list[Edge]:
        if (body := expansions.get(editor.node_id)) is None:
            return node
        places = dict(enumerate(node.inputs))
        for index in body.visiting_order():
            if not (inner := body.nodes[index]).is_variable:
                is_first = index == body.heads[0].node
                name = node.name if is_first else editor.unused(f"{node.name}_{inner.name}")
                inputs = (Edge(places[x.node].node, x.output or places[x.node].output) for x in inner.inputs)
                added = inner._replace(name=name).with_inputs(inputs)
                places[index] = editor.put(added) if is_first else editor.append(added)
        return [places[head.node] for head in body.heads]

    return edit.rewrite(graph, change, rebind=rebind)
