"""A model with the user's replacements inlined, and with what it takes to prove them."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from mxinspect import ops
from mxinspect.errors import WrongCall
from mxinspect.inference.shapes import infer_shapes
from mxinspect.model import Edge, Graph, Model, NodeId, edit
from mxinspect.model.model import Applied
from mxinspect.model.supplied import Probe, Replaced, Supplied
from mxinspect.text import listed, printable, shape_text
from mxinspect.transforms.pruning import with_graph
from mxinspect.transforms.replacements.foreign import outputs_read
from mxinspect.transforms.replacements.inlining import inlined


class Replacement(NamedTuple):
    """What one function made of each node of its operator."""

    operator: str
    place: str  # its file and line
    expansions: Mapping[NodeId, Graph]


def with_replacements(model: Model, replacements: list[Replacement], supplied: Supplied) -> Model:
    if not replacements:
        return model._replace(supplied=supplied)
    graph = model.require_graph("Replacing an operator")
    for replacement in replacements:
        _require_inputs_in_subgraphs(graph, replacement)
    edited = inlined(graph, _expansions(replacements))
    edited = edited.then(edit.cut(edited.graph))
    result = with_graph(model, edited.graph)._replace(graph=edited.graph)
    _require_shapes_fit(model, result, edited, replacements)

    def record(replacement: Replacement) -> Replaced:
        nodes = [graph.at(node_id) for node_id in replacement.expansions]
        added = (
            edited.graph.at(new).name for new, old in edited.origins.items() if old in replacement.expansions
        )
        is_registered = ops.has(nodes[0], ops.CUSTOM) and replacement.operator in supplied.registered
        is_stock = ops.describe(nodes[0].op) is not None and not ops.has(nodes[0], ops.CALLBACK)
        names = tuple(node.name for node in nodes)
        return Replaced(
            replacement.operator, replacement.place, names, frozenset(added), is_registered or is_stock
        )

    replaced = tuple(map(record, replacements))
    provable = [x for x, kept in zip(replacements, replaced, strict=True) if kept.has_reference]
    probe = _probe(model, result, replacements, provable) if provable else None
    what = listed((f"{x.operator} at {listed(x.nodes)}" for x in replaced), 8)
    step = Applied("op-supplied", printable(f"Replace {what} with stock operators, from {supplied.source}."))
    return result._replace(
        supplied=supplied._replace(replaced=replaced, probe=probe), applied=(*model.applied, step)
    )


def _expansions(replacements: Iterable[Replacement]) -> dict[NodeId, Graph]:
    return {node_id: body for each in replacements for node_id, body in each.expansions.items()}


def _require_inputs_in_subgraphs(graph: Graph, replacement: Replacement) -> None:
    """MXNet feeds a subgraph by position, so it cannot lose a variable."""
    if inner := {node_id: body for node_id, body in replacement.expansions.items() if len(node_id) > 1}:
        try:
            inlined(graph, inner)
        except WrongCall as error:
            cause = f"{replacement.operator} must use every input, since it is inside a subgraph."
            raise WrongCall(printable(f"{replacement.place}: {cause}")) from error


def _require_shapes_fit(
    before: Model, after: Model, edited: edit.Edited, replacements: list[Replacement]
) -> None:
    """Blames a new conflict on the last replacement that leads to it."""
    graph, shapes = before.require_graph("Replacing an operator"), infer_shapes(after)
    known = {conflict.node for conflict in infer_shapes(before).conflicts} if shapes.conflicts else set()
    by_node = {node_id: each for each in replacements for node_id in each.expansions}
    for conflict in shapes.conflicts:
        origin = edited.origins[conflict.node]
        sources = set(graph._replace(heads=(Edge(origin[0]),)).visiting_order())
        causes = [origin] if origin in by_node else [x for x in by_node if x[0] in sources]
        if origin in known or not causes:
            continue
        cause, node = max(causes), edited.graph.at(conflict.node)
        replacement, name = by_node[cause], graph.at(cause).name
        if origin == cause:
            fault = f"{replacement.operator} does not fit the inputs of {name}: its {node.op}"
        else:
            given = edited.tensor(Edge(cause[-1]).within(cause[:-1]))
            shape = shape_text(shapes.of(given) if given else None)
            fault = f"{replacement.operator} gives {shape} at {name}, and then {node.name} ({node.op})"
        raise WrongCall(printable(f"{replacement.place}: {fault} {conflict.reason}."))


def _probe(
    before: Model, after: Model, replacements: list[Replacement], provable: list[Replacement]
) -> Probe:
    """A replacement inside a subgraph is judged by the outputs of the node that holds it."""
    graph = before.require_graph("Replacing an operator")
    read, used = outputs_read(graph), set(graph.visiting_order())
    ends = [
        Edge(index, output)
        for index in sorted({node_id[0] for node_id in _expansions(provable)} & used)
        for output in sorted(read[index,])
    ]

    def culprit(end: Edge) -> str:
        first, *others = (x for x in provable if any(node_id[0] == end.node for node_id in x.expansions))
        names = " or ".join([first.operator, *(x.operator for x in others)])
        return f"{first.place}: {names} differs from the real operator at {graph.nodes[end.node].name}"

    def ending_there(applied: Iterable[Replacement]) -> Graph:
        return edit.cut(inlined(graph._replace(heads=tuple(ends)), _expansions(applied)).graph).graph

    kept = after.saved()
    return Probe(
        ending_there(x for x in replacements if x not in provable),
        ending_there(replacements),
        tuple(map(culprit, ends)),
        tuple(array for array in before.arrays or () if array.name not in kept),
    )
