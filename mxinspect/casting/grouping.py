"""Sorts the tensors of a graph into groups that must share a dtype. Subgraphs join the graph around them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from mxinspect import inference, ops
from mxinspect.casting.tied_ports import TiedPorts, tied_ports
from mxinspect.model import Graph, Model, Node, NodeId, PlacedNode, Tensor
from mxinspect.model.dtypes import FLOATS
from mxinspect.model.graph import record

# On each Cast that we insert, so that a later cast can take it out. The value is the dtype that it read.
INSERTED = "__cast_from__"


class Slot(NamedTuple):
    """A place that reads a tensor: an input of a node, or a head of the (sub)graph at that address."""

    owner: NodeId
    position: int
    is_slot: bool = True  # or it would equal the Tensor with the same numbers


class Group:
    """The slots and outputs of one node that share a dtype. A slot in no group takes whatever comes."""

    __slots__ = ("attribute", "dtype", "fixed", "id", "is_entrance", "node", "outputs", "slots", "sources")

    def __init__(self, node_id: NodeId, node: Node, dtype: str | None, fixed: bool = False) -> None:
        self.id, self.node = node_id, node
        self.dtype = dtype  # as it is now
        self.fixed = fixed or dtype not in FLOATS
        self.slots: list[Slot] = []
        self.outputs: list[Tensor] = []
        self.sources: list[Tensor] = []  # the tensors whose values reach the outputs
        self.attribute: str | None = None  # the one that names its dtype
        self.is_entrance = False  # it only hands a tensor to a subgraph


class Grouping:
    """With `dissolve`, Casts between floats are looked through, to be put back only where they are needed."""

    def __init__(self, model: Model, *, dissolve: bool = False) -> None:
        self.model, self.dissolves = model, dissolve
        self.graph = model.require_graph("This")
        self.inferred = inference.infer(model)
        self.saved = model.saved()
        self.fed = {entry.name: entry for entry in self.inferred.inputs}
        self.groups: list[Group] = []  # sources before readers, but for the states of loops
        self.group_of: dict[Slot | Tensor, Group] = {}
        self.variables: dict[str, Group] = {}  # at the top level, by name
        self.slots: dict[NodeId, list[Slot]] = {}  # the inputs of each operator, the heads of each (sub)graph
        self.source: dict[Slot, Tensor] = {}
        self.readers: defaultdict[Tensor, list[Slot]] = defaultdict(list)
        self.dissolved: dict[Tensor, Tensor] = {}
        self.statistics: set[Slot | Tensor] = set()  # never narrower than float32
        self.index_slots: list[Slot] = []
        self.index_outputs: list[Tensor] = []
        self._in_fused_node = False
        self._tied_ports: dict[Hashable, TiedPorts] = {}  # a large graph repeats a few kinds of node
        self._add_graph(self.graph, ())

    def _add_graph(self, graph: Graph, scope: NodeId) -> None:
        placed_nodes, heads = graph.placed_nodes(scope), {edge.node for edge in graph.heads}
        for index in sorted(graph.visiting_order()):
            placed = placed_nodes[index]
            if placed.node.is_variable:
                self._add_variable(placed)
                continue
            read = list(map(self._resolve, placed.sources))
            if self.dissolves and self._is_dispensable(placed, read, index in heads):
                self.dissolved.update({placed.output(number): tensor for number, tensor in enumerate(read)})
            else:
                self._add_slots(placed.id, read)
                self._add_operator(placed, read)
        self._add_slots(scope, [self._resolve(edge.within(scope)) for edge in graph.heads])

    def _resolve(self, tensor: Tensor) -> Tensor:
        if self.dissolved:
            tensor = self.dissolved.get(tensor, tensor)
        if tensor not in self.group_of:  # an output that no signature shows
            self._add_fixed_output(self.graph.at(tensor.node), tensor)
        return tensor

    def _add_slots(self, owner: NodeId, read: list[Tensor]) -> None:
        slots = self.slots[owner] = []
        for position, tensor in enumerate(read):
            slots.append(slot := record(Slot, (owner, position, True)))
            self.source[slot] = tensor
            self.readers[tensor].append(slot)

    def _is_dispensable(self, placed: PlacedNode, read: list[Tensor], is_head: bool) -> bool:
        """A user's Cast stays where it names an output, or lets an input be fed in any dtype."""
        node = placed.node
        if len(read) == 1 and node.dtype() in FLOATS and ops.has(node, ops.CASTS):
            source = self.group_of[read[0]]
            if INSERTED in node.attrs:
                if source.dtype is None:  # past an unknown operator, only the Cast remembers
                    source.dtype = node.dtype(INSERTED)
                return source.dtype in FLOATS
            return source.dtype in FLOATS and not is_head and not self.is_fed(source)
        # A subgraph's variables are bound by their order, which this operator has a say in.
        if ops.has(node, ops.ALIGNS_DTYPES) and len(placed.id) == 1 and not is_head:
            return all(self.group_of[tensor].dtype in FLOATS for tensor in read)
        return False

    def is_fed(self, group: Group) -> bool:
        return group.node.name in self.fed and group.node.is_variable

    # ---- groups

    def _new_group(self, node_id: NodeId, node: Node, dtype: str | None, fixed: bool = False) -> Group:
        if self._in_fused_node and dtype in FLOATS:  # MKLDNN's kernels
            dtype, fixed = "float32", True
        self.groups.append(group := Group(node_id, node, dtype, fixed))
        return group

    def _join_output(self, group: Group, tensor: Tensor) -> None:
        self.group_of[tensor] = group
        group.outputs.append(tensor)

    def _join_slot(self, group: Group, slot: Slot) -> None:
        self.group_of[slot] = group
        group.slots.append(slot)
        group.sources.append(self.source[slot])

    def _add_fixed_output(self, node: Node, tensor: Tensor) -> None:
        group = self._new_group(tensor.node, node, self.inferred.dtypes.get(tensor), fixed=True)
        self._join_output(group, tensor)

    def _add_fixed_slot(self, placed: PlacedNode, slot: Slot, dtype: str | None) -> None:
        self._join_slot(self._new_group(placed.id, placed.node, dtype, fixed=True), slot)

    # ---- nodes

    def _add_variable(self, placed: PlacedNode) -> None:
        node_id, node, tensor, _ = placed
        if len(node_id) > 1:
            if tensor not in self.group_of:  # no input is bound to it
                self._add_fixed_output(node, tensor)
            return
        if node.name not in self.variables:
            dtype, array, fixed = self.inferred.dtypes.get(tensor), self.saved.get(node.name), False
            # An integer array is never made a float, nor the reverse: a Cast hands it to its reader.
            if (
                array
                and not (array.dtype in FLOATS and dtype in FLOATS)
                and node.name not in self.inferred.aux
            ):
                dtype, fixed = array.dtype, True
            self.variables[node.name] = self._new_group(node_id, node, dtype, fixed)
        self._join_output(self.variables[node.name], tensor)

    def _add_operator(self, placed: PlacedNode, read: list[Tensor]) -> None:
        signature = self.inferred.signatures.get(placed.id)
        if signature is None:  # it goes on reading what it reads now
            for slot, source in zip(self.slots[placed.id], placed.sources, strict=True):
                self._add_fixed_slot(placed, slot, self.inferred.dtypes.get(source))
            self._add_fixed_output(placed.node, placed.tensor)
        elif placed.node.subgraphs and (bindings := ops.subgraph_bindings(placed.node)).outputs:
            outside = self._in_fused_node
            self._in_fused_node |= ops.has(placed.node, ops.FUSED)
            self._add_subgraphs(placed, bindings)
            self._in_fused_node = outside
        else:
            self._add_ports(placed, signature, read)

    def _add_ports(self, placed: PlacedNode, signature: ops.Signature, read: list[Tensor]) -> None:
        slots, outputs = self.slots[placed.id], list(map(placed.output, range(len(signature.outputs))))
        ties, statistics, indices = self._ports_of(placed, signature, outputs)
        for tie in ties:
            group = self._new_group(placed.id, placed.node, tie.dtype, tie.fixed)
            group.attribute = tie.attribute
            group.outputs += map(outputs.__getitem__, tie.ports.outputs)
            group.slots += map(slots.__getitem__, tie.ports.inputs)
            group.sources += map(read.__getitem__, tie.sources)
            for tensor in group.outputs:
                self.group_of[tensor] = group
            for slot in group.slots:
                self.group_of[slot] = group
        if statistics.inputs or statistics.outputs:
            self.statistics.update(outputs[number] for number in statistics.outputs)
            self.statistics.update(slots[position] for position in statistics.inputs)
        if indices.inputs or indices.outputs:
            self.index_outputs += (outputs[number] for number in indices.outputs)
            self.index_slots += (slots[position] for position in indices.inputs)

    def _ports_of(self, placed: PlacedNode, signature: ops.Signature, outputs: Sequence[Tensor]) -> TiedPorts:
        node, now = placed.node, self.inferred.dtypes.get
        gives, reads = tuple(map(now, outputs)), tuple(map(now, placed.sources))  # not through the Casts
        key = (placed.id if node.subgraphs else node.op, tuple(node.attrs.items()), gives, reads)
        if (found := self._tied_ports.get(key)) is None:
            found = self._tied_ports[key] = tied_ports(node, signature, gives, reads)
        return found

    # ---- subgraphs

    def _add_subgraphs(self, placed: PlacedNode, bindings: ops.Bindings) -> None:
        entrances = self._add_entrances(placed, bindings)
        for number, subgraph in enumerate(placed.node.subgraphs):
            self._add_graph(subgraph, (*placed.id, number))
        # A state that a loop feeds back leaves by the group that it came in by.
        exits = {
            output: entrances[position] for output, position in bindings.carried if position in entrances
        }
        self._add_exits(placed, bindings, exits)
        for condition in self.slots[(*placed.id, 0)][:1]:
            if ops.has(placed.node, ops.LOOPS_WHILE):
                self.index_slots.append(condition)  # in float16, a counter would stop at 2048
            elif ops.has(placed.node, ops.BRANCHES):  # MXNet's inference insists
                self._add_fixed_slot(placed, condition, "float32")

    def _add_entrances(self, placed: PlacedNode, bindings: ops.Bindings) -> dict[int, Group]:
        """For each input, a group with the variables that it is bound to."""
        entrances: dict[int, Group] = {}
        for position, number, variable in bindings.inputs:
            inner = Tensor((*placed.id, number, variable))
            if position not in entrances:
                entrances[position] = self._new_group(placed.id, placed.node, self.inferred.dtypes.get(inner))
                entrances[position].is_entrance = True
                self._join_slot(entrances[position], Slot(placed.id, position))
            self._join_output(entrances[position], inner)
        return entrances

    def _add_exits(self, placed: PlacedNode, bindings: ops.Bindings, exits: dict[int, Group]) -> None:
        """For each output, a group with the heads that give it."""
        for output, number, head in bindings.outputs:
            tensor = placed.output(output)
            if output not in exits:
                exits[output] = self._new_group(placed.id, placed.node, self.inferred.dtypes.get(tensor))
            if tensor not in self.group_of:
                self._join_output(exits[output], tensor)
            exits[output].is_entrance = False
            self._join_slot(exits[output], Slot((*placed.id, number), head))
