from collections.abc import Iterator
from typing import Any

from mxinspect import ops
from mxinspect.checks import shared_fixes
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Fix, Rule
from mxinspect.checks.wording import INCOMPATIBLE, SHAPE_INCONSISTENT, named
from mxinspect.inference.shapes import Conflict, fits
from mxinspect.model import Array, Graph, Model, Node, NodeId, edit
from mxinspect.text import listed, shape_text

RULE = Rule(
    code="shape-operator",
    severity="error",
    title="Arrays do not have the shapes that their operators need",
    cause="An array does not fit its operator's attributes, such as `num_hidden`, `num_filter` or `kernel`, "
    "or the layer before it. Most often a head was retrained for another number of classes and the old "
    "symbol file was kept.",
    remedy="The unsafe fix takes the sizes from the arrays, or else transposes a matrix or drops axes of "
    "size 1. It is offered only if no conflict is left after it.",
    stock=(
        SHAPE_INCONSISTENT,
        "Failed loading Parameter '…' from saved params: shape incompatible expected … vs saved …",
    ),
    other_wordings=("from saved params: shape incompatible expacted", INCOMPATIBLE),
)


def find(facts: Facts) -> Iterator[Finding]:
    conflicts = facts.shapes.conflicts
    at_fault = [(conflict, _arrays_in(facts, conflict)) for conflict in conflicts]
    names = list(dict.fromkeys(name for _, arrays in at_fault for name in arrays))
    if not names:
        return
    clauses = [_clause(facts, conflict, arrays) for conflict, arrays in at_fault if arrays]
    more = f", and {len(clauses) - 4:,} more" if len(clauses) > 4 else ""
    headline = f"{named(names, 'does not have the shape', 'do not have the shapes')} that the graph needs."
    fix = _fix_attributes(facts) or _fix_arrays(facts)
    facts.explained.update(names)
    stock = SHAPE_INCONSISTENT if conflicts[0].position else ""
    yield RULE.finding(
        names, headline, f"{'; '.join(clauses[:4])}{more}.", fix, nodes=facts.nodes_of(names), stock=stock
    )


def _arrays_in(facts: Facts, conflict: Conflict) -> list[str]:
    """The saved arrays in the slots at fault, also behind the nodes that pack a Gluon RNN's weights."""
    edges = facts.graph.at(conflict.node).inputs
    blamed = edges if conflict.position is None else [edges[conflict.position]]
    level = {_outermost(facts.graph, (*conflict.node[:-1], edge.node)) for edge in blamed}
    found = []
    for _ in range(3):
        nodes = {node_id: facts.graph.at(node_id) for node_id in sorted(level)}
        found += [node.name for node_id, node in nodes.items() if node.is_variable and len(node_id) == 1]
        level = {
            _outermost(facts.graph, (*node_id[:-1], edge.node))
            for node_id, node in nodes.items()
            if ops.has(node, ops.PASSES_ON)
            for edge in node.inputs
        }
    found = [name for name in found if name in facts.saved and name not in facts.explained]
    declared = {
        name: facts.graph.at(node).declared_shape
        for name, node in zip(found, facts.nodes_of(found), strict=False)
    }
    return [name for name in declared if not fits(facts.saved[name].shape, declared[name])] or found


def _outermost(graph: Graph, node_id: NodeId) -> NodeId:
    """For a subgraph's variable, the node outside that feeds it; for any other node, itself."""
    if len(node_id) == 1 or not graph.at(node_id).is_variable:
        return node_id
    owner = graph.at(node_id[:-2])
    in_order = [(position, 0, variable) for position, variable in enumerate(owner.subgraphs[0].variables())]
    for position, *place in ops.subgraph_bindings(owner).inputs or in_order[: len(owner.inputs)]:
        if tuple(place) == node_id[-2:]:
            return _outermost(graph, (*node_id[:-3], owner.inputs[position].node))
    return node_id


def _clause(facts: Facts, conflict: Conflict, arrays: list[str]) -> str:
    node = facts.graph.at(conflict.node)
    if conflict.position is None or len(arrays) > 1:
        return f"{node.op} {node.name} {conflict.reason}"
    saved = shape_text(facts.saved[arrays[0]].shape)
    source = facts.graph.at((*conflict.node[:-1], node.inputs[conflict.position].node))
    is_direct = conflict.wanted and source.is_variable
    needs = f"needs {shape_text(conflict.wanted)}" if is_direct else conflict.reason
    return f"{arrays[0]} is saved as {saved}, but {node.op} {node.name} {needs}"


def _fix_if_consistent(facts: Facts, description: str, model: Model) -> Fix | None:
    after = Facts(model)
    if after.shapes.conflicts:
        return None
    declared = after.declared_shapes()
    stale = {name for name, array in after.saved.items() if not fits(array.shape, declared.get(name))}
    return Fix(description, False, lambda _: shared_fixes.with_declared_shapes(model, stale))


def _fix_attributes(facts: Facts) -> Fix | None:
    """Take the sizes from the arrays."""
    resized: dict[NodeId, Node] = {}
    changes = []
    for index, node in enumerate(facts.graph.nodes):
        keys = ops.weight_sizes(node)
        signature = ops.signature_of(node) if keys else None
        ports = zip(signature.inputs if signature else (), node.inputs, strict=False)
        weight = next((facts.shapes.shape(edge) for port, edge in ports if port.name == "weight"), None)
        sizes = {
            key: size
            for key, size in zip(keys, weight or (), strict=False)
            if size and size != node.number(key)
        }
        if sizes:
            resized[index,] = node.with_attrs(**{key: str(size) for key, size in sizes.items()})
        changes += [f"{key} of {node.name} to {size}" for key, size in sizes.items()]
    model = facts.model._replace(graph=edit.replace(facts.graph, resized).graph)
    return (
        _fix_if_consistent(facts, f"Make the graph fit the arrays: set {listed(changes)}.", model)
        if changes
        else None
    )


def _fix_arrays(facts: Facts) -> Fix | None:
    """Reshape or transpose the arrays, where they hold the right number of values."""
    changed, changes = {}, []
    for name, wanted in facts.wanted_shapes.items():
        array = facts.saved.get(name)
        if not array or not array.shape or not wanted or array.sparse or fits(array.shape, wanted):
            continue
        squeezed = tuple(size for size in array.shape if size != 1) or (1,)
        if fits(squeezed, wanted):
            changed[name] = array._replace(shape=squeezed)
            changes.append(f"reshape {name} to {shape_text(squeezed)}")
        elif len(wanted) == 2 and fits(array.shape[::-1], wanted):
            changed[name] = array._replace(shape=array.shape[::-1], source=_Transposed(array))
            changes.append(f"transpose {name}")
    model = edit.with_arrays(facts.model, lambda array: changed.get(array.name, array))
    return (
        _fix_if_consistent(facts, f"Make the arrays fit the graph: {listed(changes)}.", model)
        if changes
        else None
    )


class _Transposed:
    def __init__(self, array: Array) -> None:
        self.array = array

    def chunks(self) -> Iterator[Any]:
        return Array.of("", self.array.values().T).chunks()
