"""Turns the evidence that lost its vote into mismatches, and the evidence that won into reasons."""

from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cached_property

from mxinspect.inference.dtypes import groups as kinds
from mxinspect.inference.dtypes.groups import Evidence, TiedTensors
from mxinspect.inference.dtypes.solver import FED_ROLES, Solver, source_of
from mxinspect.inference.result import Mismatch, Why
from mxinspect.model import NodeId, Tensor
from mxinspect.ops import STATISTIC
from mxinspect.text import counted

# A tensor's nearest cause, and the first step towards it: a tensor, and the node that ties the two.
_Route = tuple[Evidence, tuple[Tensor, NodeId] | None]


class Blame:
    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self._fed = {index for index, role in solver.roles.items() if role in FED_ROLES}
        self._routes: dict[TiedTensors, dict[Tensor, _Route]] = {}

    def mismatches(self) -> list[Mismatch]:
        found: dict[tuple[NodeId, int | None], Mismatch] = {}
        for group in dict.fromkeys(list(self.solver.groups.values())):
            required = group.winner()
            for evidence in group.evidence:
                if required and required not in evidence.dtypes and (row := self._blame(evidence, required)):
                    found.setdefault((row.node, row.position), row)
        for node_id, position, takes in self.solver.clashes:
            found.setdefault((node_id, position), self._operator(node_id, position, takes))
        return sorted(found.values(), key=lambda row: row.node)

    def _blame(self, evidence: Evidence, required: str) -> Mismatch | None:
        if evidence.kind in (kinds.SAVED, kinds.DECLARED, kinds.GIVEN):
            return self._variable(evidence.tensor, required)
        if evidence.kind in (kinds.CAST, kinds.CONSTANT):
            made = evidence.dtypes[0]
            fault = f"This {self.solver.nodes[evidence.node].op} makes {made}"
            return self._row("constant", evidence.tensor, None, made, required, fault)
        if evidence.kind in (kinds.LIMIT, kinds.FIXED):
            node = self.solver.nodes[evidence.node]
            sources = [source_of(evidence.node, node, position) for position in range(len(node.inputs))]
            position = sources.index(evidence.tensor) if evidence.tensor in sources else None
            return self._operator(evidence.node, position, evidence.dtypes, required)
        return None

    def _variable(self, tensor: Tensor, required: str) -> Mismatch:
        solver, node = self.solver, self.solver.nodes[tensor.node]
        kind, held = "declared", None
        if len(tensor.node) == 1 and tensor.node[0] in self._fed:
            kind, held = "input", given.dtype if (given := solver.model.inputs.get(node.name)) else None
        elif len(tensor.node) == 1 and (array := solver.saved.get(node.name)):
            kind, held = "array", array.dtype
        if held in (None, required):
            kind, fault = "declared", f"The graph declares {node.declared_dtype}"
        else:
            fault = f"It is {'fed' if kind == 'input' else 'saved'} as {held}"
        return self._row(kind, tensor, held, node.declared_dtype, required, fault)

    def _row(
        self, kind: str, tensor: Tensor, saved: str | None, declared: str | None, required: str, fault: str
    ) -> Mismatch:
        solver = self.solver
        reader, position = solver.readers.get(tensor) or self._any_reader.get(tensor) or (None, None)
        operator, slot = (solver.nodes[reader].name, self._slot(reader, position)) if reader else ("", "")
        if saved == required and tensor.node[0] not in self._fed:
            because = f"its array is saved as {saved}"
        else:
            because = self._because(tensor, self._nearest(tensor)[0])
        reason = f"{fault}, but {because}."
        name = solver.nodes[tensor.node].name
        return Mismatch(
            kind, name, operator, slot, saved, declared, required, reason, tensor.node, reader, position
        )

    def _operator(
        self, node_id: NodeId, position: int | None, takes: tuple[str, ...], gets: str | None = None
    ) -> Mismatch:
        node, slot = self.solver.nodes[node_id], self._slot(node_id, position)
        source = None if position is None else source_of(node_id, node, position)
        gets = gets or (source and self.solver.dtype(source))
        origin = f" from {self.solver.nodes[source.node].name}" if source else ""
        reason = f"This {node.op} needs {' or '.join(takes)} for its {slot}, but gets {gets}{origin}."
        return Mismatch(
            "operator", node.name, node.name, slot, None, gets, takes[0], reason, node_id, node_id, position
        )

    def _slot(self, node_id: NodeId, position: int | None) -> str:
        if position is None:
            return "subgraph's output" if self.solver.nodes[node_id].subgraphs else "output"
        signature = self.solver.signatures.get(node_id)
        return signature.inputs[position].name if signature else f"input{position}"

    def _causes(self, group: TiedTensors) -> dict[Tensor, Evidence]:
        """All the evidence of the strongest kind that there is for the group's dtype."""
        supporters = list(self._supporters(group))
        strongest = min({evidence.kind for evidence in supporters}, key=kinds.KINDS.index, default=None)
        return {evidence.tensor: evidence for evidence in reversed(supporters) if evidence.kind == strongest}

    @staticmethod
    def _supporters(group: TiedTensors) -> Iterator[Evidence]:
        winner = group.winner()
        for evidence in group.evidence:
            # An operator that takes several dtypes explains none of them, if anything else does.
            if evidence.dtypes == (winner,) or (evidence.kind == kinds.HINT and evidence.dtypes[0] == winner):
                yield evidence

    def _statistic_of(self, evidence: Evidence) -> Tensor | None:
        """The data of the BatchNorm that fixed this dtype, if one did."""
        signature = self.solver.signatures.get(evidence.node)
        if evidence.kind == kinds.FIXED and signature and any(p.type == STATISTIC for p in signature.inputs):
            return source_of(evidence.node, self.solver.nodes[evidence.node], 0)
        return None

    def _because(self, tensor: Tensor, cause: Evidence | None) -> str:
        dtype = self.solver.dtype(tensor)
        if cause is None:
            return f"nothing says otherwise, and {dtype} is the default"
        node = self.solver.nodes[cause.node]
        if data := self._statistic_of(cause):
            return f"{node.op} {node.name} keeps its arrays in {dtype} for {self.solver.dtype(data)} data"
        if cause.kind == kinds.SAVED:
            count = self.solver.groups[tensor].count(dtype, kinds.SAVED)
            if cause.tensor == tensor:
                return f"its array is saved as {dtype}"
            others = f" and {counted(count - 1, 'other array')} used with it are" if count > 1 else " is"
            return f"{node.name}{others} saved as {dtype}"
        return {
            kinds.DECLARED: f"the graph declares {node.name} as {dtype}",
            kinds.GIVEN: f"the input {node.name} is fed as {dtype}",
            kinds.HINT: f"the arrays of {node.op} {node.name} are {dtype}",
        }.get(
            cause.kind,
            f"{node.op} {node.name} {'makes' if cause.tensor.node == cause.node else 'takes'} {dtype}",
        )

    def why(self, tensor: Tensor) -> Why:
        if self.solver.dtype(tensor) is None:
            return Why(
                "Unknown, because it comes from an operator that mxinspect does not know.", (tensor.node,)
            )
        cause, path = self._nearest_cause(tensor)
        text = f"{self.solver.dtype(tensor)}, because {self._because(tensor, cause)}."
        if cause and (data := self._statistic_of(cause)):
            path += self._nearest_cause(data)[1]
        return Why(text, tuple(dict.fromkeys(path)))

    def _nearest(self, tensor: Tensor) -> tuple[Evidence | None, dict[Tensor, _Route]]:
        """The cause that a mismatch's reason and `why` both cite, and the routes that lead to it."""
        group, node = self.solver.groups[tensor], self.solver.nodes[tensor.node]
        if group not in self._routes:
            self._routes[group] = self._routes_to(self._causes(group))
        routes = self._routes[group]
        if tensor not in routes:
            return None, routes
        # A consistent variable is better explained by the rest of the graph than by its own array.
        is_consistent = node.is_variable and node.declared_dtype in (None, group.dtype())
        if is_consistent and routes[tensor][1] is None and len(causes := self._causes(group)) > 1:
            del causes[tensor]
            routes = self._routes_to(causes)
        return routes[tensor][0], routes

    def _routes_to(self, causes: dict[Tensor, Evidence]) -> dict[Tensor, _Route]:
        """One search from all the causes at once, so that many mismatches cost no more than one."""
        routes: dict[Tensor, _Route] = {tensor: (cause, None) for tensor, cause in causes.items()}
        queue = deque(sorted(causes))
        while queue:
            tensor = queue.popleft()
            for neighbour, node_id in self._neighbours[tensor]:
                if neighbour not in routes:
                    routes[neighbour] = routes[tensor][0], (tensor, node_id)
                    queue.append(neighbour)
        return routes

    def _nearest_cause(self, tensor: Tensor) -> tuple[Evidence | None, list[NodeId]]:
        """With the nodes from the tensor to it."""
        cause, routes = self._nearest(tensor)
        path = [tensor.node]
        while cause and (step := routes[tensor][1]):
            tensor = step[0]
            path += [step[1], tensor.node]
        return cause, [*path, cause.node] if cause else path

    @cached_property
    def _neighbours(self) -> dict[Tensor, list[tuple[Tensor, NodeId]]]:
        """Tensors that one node ties together are all a step apart, whichever was tied to which."""
        tied: dict[tuple[NodeId, Tensor], list[Tensor]] = {}
        for first, second, node_id in self.solver.groups.links:
            tied.setdefault((node_id, first), [first]).append(second)
        neighbours: dict[Tensor, list[tuple[Tensor, NodeId]]] = defaultdict(list)
        for (node_id, first), tensors in tied.items():
            for tensor in tensors:
                # A Concat of thousands of inputs would make this quadratic; there, go by way of the first.
                others = tensors if len(tensors) < 8 or tensor == first else [first]
                neighbours[tensor] += [(other, node_id) for other in others]
        return neighbours

    @cached_property
    def _any_reader(self) -> dict[Tensor, tuple[NodeId, int]]:
        return {
            source_of(node_id, node, position): (node_id, position)
            for node_id, node in reversed(self.solver.nodes.items())
            for position in range(len(node.inputs))
        }
