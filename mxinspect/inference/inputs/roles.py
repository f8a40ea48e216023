"""Which variables are fed (data, labels, states), and which are parameters, saved or not."""

import re
from collections.abc import Container, Mapping

from mxinspect import ops
from mxinspect.inference.inputs.losses import read_only_by_losses
from mxinspect.model import Graph, Model, Node, NodeId
from mxinspect.ops import Signature

_DATA_NAME = re.compile(r"(data|input)_?\d*")
_LABEL_NAME = re.compile(r"(^|_)labels?\d*(_|$)")
_STATE_NAME = re.compile(r"begin_state|(^|_)init_(h|c|state)\d*$|(^|_)[hc]0$")
_PARAMETER_NAME = re.compile(
    r"(^|[_.])(weight|bias|gamma|beta|parameters|(moving|running)_(mean|var))(_quantize)?(_min|_max)?$"
)
# Gluon writes these on every parameter, and on no input.
_PARAMETER_ATTRIBUTES = ("__lr_mult__", "__wd_mult__", "__init__")
_FED_USES = {"data", "label"}
_ROW_SPARSE = "1"  # the storage of weights; sparse data is CSR


def variable_roles(model: Model, graph: Graph, signatures: Mapping[NodeId, Signature]) -> dict[int, str]:
    """ "data", "label", "state", "parameter" or "aux" for each variable, in MXNet's order of inputs."""
    order = graph.visiting_order()
    uses: dict[int, set[str]] = {index: set() for index in order}
    for head in graph.heads:
        uses[head.node].add("data")
    for index in reversed(order):
        node = graph.nodes[index]
        if not node.inputs:
            continue
        signature = signatures.get((index,))
        passes_on = bool(signature) and ops.has(node, ops.PASSES_ON)
        for position, edge in enumerate(node.inputs):
            if passes_on:  # MXNet lists a variable as aux only when the operator reads it directly
                uses[edge.node] |= {"parameter" if use == "aux" else use for use in uses[index]}
            else:
                uses[edge.node].add(signature.inputs[position].role if signature else "data")
    saved = model.saved()
    roles = {
        index: _role(graph.nodes[index], uses[index], saved, model.inputs) for index in graph.variables()
    }
    # An executor's arguments, saved whole, include the last batch and its labels. Where some data is not
    # saved, that is not what happened, and an array named like data is a constant.
    lacks_data = not any(
        role == "data" and graph.nodes[index].name not in saved for index, role in roles.items()
    )
    for index, role in roles.items():
        node = graph.nodes[index]
        could_be_fed = role == "parameter" and uses[index] <= _FED_USES
        if could_be_fed and not any(key in node.attrs for key in _PARAMETER_ATTRIBUTES):
            is_named_as_data = lacks_data and _DATA_NAME.fullmatch(node.name.lower())
            if uses[index] == {"label"} and (is_named_as_data or _LABEL_NAME.search(node.name.lower())):
                roles[index] = "label"
            elif is_named_as_data:
                roles[index] = "data"
    # A data loader feeds the weights of a loss, such as `bbox_weight`, with the labels.
    unsaved = {
        index
        for index, role in roles.items()
        if role == "parameter"
        and uses[index] <= _FED_USES
        and graph.nodes[index].name not in saved
        and not any(key in graph.nodes[index].attrs for key in _PARAMETER_ATTRIBUTES)
    }
    if unsaved:
        labels = [index for index, role in roles.items() if role == "label"]
        roles |= dict.fromkeys(unsaved & read_only_by_losses(graph, labels), "label")
    return roles


def _role(node: Node, uses: set[str], saved: Container[str], given: Container[str]) -> str:
    is_saved, is_given = node.name in saved, node.name in given
    if not is_given and "aux" in uses:
        return "aux"
    if not is_given and is_saved:
        return "parameter"
    if uses == {"label"}:  # even one that is named like data, or like a weight, as `label_weight` is
        return "label"
    name = node.name.lower()
    if _DATA_NAME.fullmatch(name):
        return "data"
    is_weight = "parameter" in uses or node.attrs.get("__storage_type__") == _ROW_SPARSE
    if not is_given and (is_weight or _PARAMETER_NAME.search(name)):
        return "parameter"
    if _LABEL_NAME.search(name):
        return "label"
    if uses == {"state"} or _STATE_NAME.search(name):
        return "state"
    return "parameter" if not is_given and any(key in node.attrs for key in _PARAMETER_ATTRIBUTES) else "data"
