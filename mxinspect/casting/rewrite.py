"""Carries out a choice of dtypes: retypes nodes, arrays and inputs, and puts a Cast where two dtypes meet."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from mxinspect import ops
from mxinspect.casting.flow import INSERTED, Choice, Flow, Group, Slot
from mxinspect.model import Edge, InputSpec, Model, Node, NodeId, Tensor, edit
from mxinspect.model.dtypes import FLAGS, FLOATS
from mxinspect.model.edit import Edited, Editor

CAST = "Cast"  # the operator that we insert


class Retyped(NamedTuple):
    model: Model
    tensors: Mapping[Tensor, Tensor]  # where each top-level tensor has gone


class Rewriter:
    """`outputs` is a dtype for each of the graph's outputs that must have one."""

    def __init__(self, flow: Flow, choice: Choice, outputs: Mapping[int, str] = {}) -> None:
        self.flow, self.choice, self.outputs = flow, choice, outputs
        self._dissolved = {tensor.node for tensor in flow.dissolved}
        names = {node.name for node_id, node in flow.graph.walk() if node_id not in self._dissolved}
        self.editor = Editor(flow.graph, names=names)  # or that of the subgraph at hand
        self.edges: dict[Tensor, Edge] = {}
        self._casts: dict[tuple[Tensor, str], Edge] = {}
        self._made: defaultdict[NodeId, dict[Tensor, Group]] = defaultdict(dict)
        for group in flow.groups:
            for tensor in group.outputs:
                self._made[tensor.node][tensor] = group

    def run(self) -> Retyped:
        flow = self.flow
        graph = self._graph(self.editor).graph
        dtypes = {name: self.choice.get(group, group.dtype) for name, group in flow.variables.items()}
        arrays = flow.model.arrays and tuple(
            a.astype(dtypes.get(a.name) or a.dtype) for a in flow.model.arrays
        )
        inputs = {name: _retyped(spec, dtypes.get(name)) for name, spec in flow.model.inputs.items()}
        edges = self.edges | {cast: self.edges[source] for cast, source in flow.dissolved.items()}
        placed_nodes = graph.placed_nodes()
        tensors = {
            old: placed_nodes[new].output(output)
            for old, (new, output) in edges.items()
            if len(old.node) == 1
        }
        return Retyped(flow.model._replace(graph=graph, arrays=arrays, inputs=inputs), tensors)

    def declares(self, group: Group) -> bool:
        """Whether a variable that has no `__dtype__` is given one."""
        return self.choice.get(group, group.dtype) != group.dtype

    def place(self, tensor: Tensor, edge: Edge) -> None:
        """Called once for each tensor, after its node has been added."""
        self.edges[tensor] = edge

    def retype(self, node_id: NodeId, node: Node) -> Node:
        for group in self._made[node_id].values():
            dtype = self.choice.get(group, group.dtype)
            if dtype is None:
                continue
            if node.is_variable:
                if (len(node_id) == 1 and self.declares(group)) or node.declared_dtype:
                    node = node.with_attrs(__dtype__=str(FLAGS[dtype]))
            elif not group.attribute:
                continue
            elif _is_amp_cast(node) and dtype in FLOATS and not self._keeps_amp_cast(group):
                node = node._replace(op=CAST).with_attrs(dtype=dtype)
            elif dtype != self._named_now(group):
                spelled = str(FLAGS[dtype]) if _takes_a_flag(node, group.attribute) else dtype
                node = node.with_attrs(**{group.attribute: spelled})
        return node

    def _named_now(self, group: Group) -> str | None:
        """What the node's dtype attribute says, or implies by its absence."""
        signature = self.flow.inferred.signatures[group.id]
        return signature.default or signature.outputs[group.outputs[0].output].type

    def _keeps_amp_cast(self, group: Group) -> bool:
        """MXNet drops an amp_cast on saving, and lets float64 pass through it, so ours are plain Casts."""
        involved = [group, *(self.flow.group_of[tensor] for tensor in group.sources)]
        return not self.flow.dissolves and all(self.choice.get(g, g.dtype) == g.dtype for g in involved)

    def _graph(self, editor: Editor) -> Edited:
        flow, scope, graph = self.flow, editor.scope, editor.old
        if scope not in flow.slots:  # a subgraph that is never run, or of an unknown operator
            return edit.reorder(graph, range(len(graph.nodes)))
        outer, self.editor = self.editor, editor
        placed_nodes = graph.placed_nodes(scope)
        for index in sorted(graph.visiting_order()):
            node_id, node = placed_nodes[index].id, editor.visit(index)
            if node_id in self._dissolved:
                continue
            if node.inputs:
                node = node.with_inputs(map(self._read, flow.slots[node_id]))
            if node.subgraphs:
                node = editor.with_subgraphs(node, self._graph)
            added = editor.put(self.retype(node_id, node))
            for tensor in self._made.get(node_id, ()):
                self.place(tensor, Edge(added.node, tensor.output) if tensor.output else added)
        heads = []
        for position, head in enumerate(graph.heads):
            editor.visit(head.node)
            heads.append(self._read(Slot(scope, position)) if scope else self._output(position))
        self.editor = outer
        return editor.finish(heads)

    def _read(self, slot: Slot) -> Edge:
        return self._as(self.flow.source[slot], self.flow.dtype_at(slot, self.choice), slot)

    def _as(self, tensor: Tensor, dtype: str | None, slot: Slot) -> Edge:
        has = self.flow.dtype_at(tensor, self.choice)
        if has is None and slot in self.flow.group_of:  # past an unknown operator, its readers tell
            has = self.flow.dtype_at(slot, {})
        if dtype is None or dtype == has:
            return self.edges[tensor]
        if (tensor, dtype) not in self._casts:
            self._casts[tensor, dtype] = self.cast(self.edges[tensor], has, dtype)
        return self._casts[tensor, dtype]

    def cast(self, edge: Edge, has: str | None, dtype: str, op: str = CAST) -> Edge:
        name = f"{self.editor.builder.nodes[edge.node].name}{edge.output or ''}_to_{dtype}"
        return self.editor.add(op, name, edge, dtype=dtype, **{INSERTED: has or "unknown"})

    def _output(self, position: int) -> Edge:
        """An output is named after its node, so a Cast at the end takes that name over, and gives it back."""
        slot, nodes = Slot((), position), self.editor.builder.nodes
        tensor = self.flow.source[slot]
        maker, edge = self.edges[tensor].node, self._as(tensor, self.outputs.get(position), slot)
        name = self.flow.graph.nodes[self.flow.graph.heads[position].node].name
        signature = self.flow.inferred.signatures.get(tensor.node)
        if signature and len(signature.outputs) == 1 and nodes[edge.node].name != name:
            is_renamed = nodes[maker].name.startswith(f"{name}_in_")
            if edge.node != maker and (is_renamed or nodes[maker].name == name):
                self.editor.rename(Edge(maker), f"{name}_in_{self.flow.dtype_at(tensor, self.choice)}")
            if edge.node != maker or is_renamed:
                self.editor.rename(edge, name)
        return edge


def _is_amp_cast(node: Node) -> bool:
    return ops.has(node, ops.AMP) and ops.has(node, ops.CASTS)


def _takes_a_flag(node: Node, key: str) -> bool:
    attribute = ops.OPERATORS[node.op].attributes.get(key)
    return attribute is not None and attribute.kind == "dtype_flag"


def _retyped(spec: InputSpec, dtype: str | None) -> InputSpec:
    """Once the dtype has changed, the graph declares it. Values stay as given, and a run converts them."""
    return spec if dtype in (None, spec.dtype) else spec._replace(dtype=None)
