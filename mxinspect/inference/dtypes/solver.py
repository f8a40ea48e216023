"""Walks a graph once, tying tensors into groups and gathering the evidence for each group's dtype."""

from mxinspect import ops
from mxinspect.inference.dtypes import groups as kinds
from mxinspect.inference.dtypes.groups import Groups
from mxinspect.inference.dtypes.promoted_signature import promoted
from mxinspect.inference.dtypes.survey import Survey
from mxinspect.model import Graph, Node, NodeId, PlacedNode, Tensor
from mxinspect.model.dtypes import FLAGS, NARROW
from mxinspect.model.graph import VARIABLE
from mxinspect.ops import ANY, STATISTIC, Signature

FED_ROLES = ("data", "label", "state")

# The dtypes of data that suit a BatchNorm's array of this dtype.
_DATA_FOR_STATISTIC = {"float64": ("float64",), "float32": ("float32", *NARROW)}

# For each of a signature's letters, the first of the node's tensors that has it. The others are tied to that.
_FirstOfLetter = dict[str, Tensor]


def source_of(node_id: NodeId, node: Node, position: int) -> Tensor:
    """The tensor that a node reads at one of its inputs."""
    return node.inputs[position].within(node_id[:-1])


class Solver:
    def __init__(self, survey: Survey) -> None:
        self.model, self.graph, self.signatures, self.unknown, self.roles = survey
        self.saved, self.nodes = self.model.saved(), dict(self.graph.walk())
        self.groups = Groups()
        self.readers: dict[Tensor, tuple[NodeId, int]] = {}  # the first that cares about its dtype
        self.clashes: list[tuple[NodeId, int, tuple[str, ...]]] = []  # (node, input position, what it takes)
        self._first_named: dict[str, Tensor] = {}
        # BatchNorm's arrays and statistics, each with its position if it is an input.
        self._statistics: list[tuple[PlacedNode, int | None, Tensor]] = []
        self._visit_graph(self.graph, ())
        self._settle_statistics()

    def dtype(self, tensor: Tensor) -> str | None:
        return self.groups[tensor].dtype()

    def _visit_graph(self, graph: Graph, scope: NodeId) -> None:
        placed_nodes = graph.placed_nodes(scope)
        for index in graph.visiting_order():
            placed = placed_nodes[index]
            if placed.node.op == VARIABLE:
                self._visit_variable(placed)
                continue
            for source in placed.sources if self.unknown else ():
                if source.node in self.unknown:
                    self.groups[source].opaque = self.groups[source].fed = True
            if signature := self.signatures.get(placed.id):
                self._visit_operator(placed, signature)
            if placed.node.subgraphs:
                self._visit_subgraphs(placed)

    # ---- variables

    def _visit_variable(self, placed: PlacedNode) -> None:
        node_id, node, tensor, _ = placed
        if node.attrs and (declared := node.declared_dtype):
            self.groups.note(kinds.DECLARED, (declared,), tensor, node_id)
        if len(node_id) > 1:
            return
        first, role = self._first_named.setdefault(node.name, tensor), self.roles[node_id[0]]
        if first is not tensor:  # variables of one name get one array
            self.groups.tie(first, tensor, node_id)
        elif role in FED_ROLES:
            self.groups[tensor].fed |= role == "data"
            if (given := self.model.inputs.get(node.name)) and given.dtype:
                self.groups.note(kinds.GIVEN, (given.dtype,), tensor, node_id)
        elif array := self.saved.get(node.name):
            self.groups.note(kinds.SAVED, (array.dtype,), tensor, node_id)

    # ---- operators

    def _visit_operator(self, placed: PlacedNode, signature: Signature) -> None:
        if signature.promotion and placed.sources:
            signature = promoted(placed.node, signature, [self.groups[source] for source in placed.sources])
        firsts: _FirstOfLetter = {}
        self._visit_inputs(placed, signature, firsts)
        self._visit_outputs(placed, signature, firsts)
        if signature.accepts:
            for first_tensor in firsts.values():
                self.groups.note(kinds.LIMIT, signature.accepts, first_tensor, placed.id)
        if signature.default and "T" in firsts:
            self.groups.note(kinds.DEFAULT, (signature.default,), firsts["T"], placed.id)
        if (
            placed.sources
            and signature.inputs[0].is_index
            and signature.inputs[0].type == ANY
            and "T" in firsts
        ):
            self.groups[firsts["T"]].fed = True  # a look-up turns ids into data

    def _visit_inputs(self, placed: PlacedNode, signature: Signature, firsts: _FirstOfLetter) -> None:
        node_id, ports = placed.id, signature.inputs
        for position, source in enumerate(placed.sources):
            kind = ports[position].type
            if kind == ANY:
                continue
            self.readers.setdefault(source, (node_id, position))
            if kind in firsts:
                self._tie_input(firsts[kind], source, node_id, position)
            elif kind == STATISTIC:
                self._hint(source, placed.sources[0], node_id)
                self._statistics.append((placed, position, source))
            elif kind in FLAGS:
                self._demand(kind, source, node_id, position)
            else:
                firsts[kind] = source

    def _visit_outputs(self, placed: PlacedNode, signature: Signature, firsts: _FirstOfLetter) -> None:
        for number, port in enumerate(signature.outputs):
            output, kind = placed.output(number), port.type
            if kind in firsts:
                self.groups.tie(firsts[kind], output, placed.id)
            elif kind == STATISTIC:
                self._statistics.append((placed, None, output))
            elif kind in FLAGS:
                self.groups.note(_kind_of_evidence(placed.node, signature, kind), (kind,), output, placed.id)
            elif kind != ANY:
                firsts[kind] = output

    def _tie_input(self, first_tensor: Tensor, source: Tensor, node_id: NodeId, position: int) -> None:
        if not self.groups.tie(first_tensor, source, node_id):
            self.clashes.append((node_id, position, (self.dtype(first_tensor) or "float32",)))

    def _demand(self, dtype: str, source: Tensor, node_id: NodeId, position: int) -> None:
        group = self.groups[source]
        if group.fixed not in (None, dtype):
            self.clashes.append((node_id, position, (dtype,)))
            return
        # One demanding operator must not make every array upstream of it a mismatch.
        is_lone_variable = len(group.members) == 1 and self.nodes[source.node].is_variable
        self.groups.note(kinds.FIXED if is_lone_variable else kinds.LIMIT, (dtype,), source, node_id)

    # ---- BatchNorm's arrays, whose dtype follows from the data's but need not equal it

    def _hint(self, array: Tensor, data: Tensor, node_id: NodeId) -> None:
        suits = _DATA_FOR_STATISTIC.get(self.groups[array].winner() or "")
        if suits and (self.nodes[array.node].name in self.saved or not self.model.arrays):
            self.groups.note(kinds.HINT, suits, data, node_id)

    def _settle_statistics(self) -> None:
        for placed, position, tensor in self._statistics:
            data = self.dtype(placed.sources[0]) if placed.sources else None
            if data is None:
                continue
            dtype, group = "float32" if data in NARROW else data, self.groups[tensor]
            if position is None or (not group.fed and group.settled_on() in (None, dtype)):
                self.groups.note(kinds.FIXED, (dtype,), tensor, placed.id)
            elif group.winner() != dtype:
                self.clashes.append((placed.id, position, (dtype,)))

    # ---- subgraphs

    def _visit_subgraphs(self, placed: PlacedNode) -> None:
        node_id, node, _, sources = placed
        is_known = node_id in self.signatures
        bindings = ops.subgraph_bindings(node) if is_known else ops.Bindings()
        for position, number, variable in bindings.inputs:
            self.groups.tie(sources[position], Tensor((*node_id, number, variable)), node_id)
            self.readers.setdefault(sources[position], (node_id, position))
        for number, subgraph in enumerate(node.subgraphs):
            self._visit_graph(subgraph, (*node_id, number))
        for output, number, head in bindings.outputs:
            self._tie_head(
                placed.output(output), node.subgraphs[number].heads[head].within((*node_id, number)), node_id
            )
        if ops.has(node, ops.BRANCHES):  # MXNet's inference insists on this, though not for a while loop
            for condition in node.subgraphs[0].heads:
                self.groups.note(kinds.LIMIT, ("float32",), condition.within((*node_id, 0)), node_id)
        for output, position in bindings.carried:
            self._tie_input(placed.output(output), sources[position], node_id, position)

    def _tie_head(self, output: Tensor, head: Tensor, node_id: NodeId) -> None:
        self.groups[head].opaque |= head.node in self.unknown
        if not self.groups.tie(output, head, node_id):  # two branches disagree
            self.groups.note(kinds.LIMIT, (self.dtype(output) or "float32",), head, node_id)


def _kind_of_evidence(node: Node, signature: Signature, dtype: str) -> str:
    """Whether an attribute chose the output's dtype, or the operator can give no other."""
    if not signature.dtype_attr or dtype != node.dtype(signature.dtype_attr, dtype):
        return kinds.FIXED
    return kinds.CAST if ops.has(node, ops.CASTS) else kinds.CONSTANT
