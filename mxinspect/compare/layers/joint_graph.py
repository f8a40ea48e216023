"""One graph that runs two models side by side, so that a single pass measures every layer.

It has three strands: the reference; the other model; and each reference operator applied to the *other's*
inputs. The third is what the other's layer would give if it were exact, so the gap is the error that it adds.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from mxinspect import inference, ops
from mxinspect.backends.interface import Shape
from mxinspect.casting.flow import Flow
from mxinspect.casting.rewrite import CAST
from mxinspect.compare.layers.matching import match_nodes, only_converts
from mxinspect.model import Edge, GraphBuilder, InputSpec, Model, Node, Tensor
from mxinspect.model.dtypes import FLAGS, FLOATS, NARROW
from mxinspect.model.edit import Editor

OTHER = "other model/"  # in front of the names of its variables


class Probe(NamedTuple):
    """The tensors of the joint graph that measure one tensor of the other model."""

    got: Tensor
    reference: Tensor | None = None  # None: nothing in the reference corresponds
    exact: Tensor | None = None  # None: the layers differ too much to tell


class Pairing(NamedTuple):
    model: Model
    layers: dict[Edge, Probe]  # by the other model's tensors, in its order
    outputs: list[Probe]


def pair(
    reference: Model, other: Model, shapes: Mapping[Tensor, Shape], other_shapes: Mapping[Tensor, Shape]
) -> Pairing:
    """The joint graph takes the reference's inputs, and any that only the other has under OTHER + name."""
    builder = GraphBuilder()
    return _Joiner(_Strand(reference, shapes, builder), _Strand(other, other_shapes, builder, OTHER)).join()


class _Strand:
    """One of the two models, as it is copied into the joint graph. It is asked about its own edges."""

    def __init__(self, model: Model, shapes: Mapping[Tensor, Shape], builder: GraphBuilder, prefix: str = ""):
        self.model, self.shapes, self.prefix = model, shapes, prefix
        self.graph, self.inferred = model.require_graph("A comparison"), inference.infer(model)
        self.fed = {entry.name: entry.node[0] for entry in self.inferred.inputs}
        self.editor = Editor(self.graph, builder)
        self.arrays = [array._replace(name=prefix + array.name) for array in model.arrays or ()]

    def dtype(self, edge: Edge) -> str | None:
        return self.inferred.dtypes.get(edge.within(()))

    def shape(self, edge: Edge) -> Shape | None:
        return self.shapes.get(edge.within(()))

    def place(self, index: int) -> None:
        node = self.editor.rewired(self.editor.visit(index))
        if node.is_variable:  # declared, so that one model's dtypes cannot sway the other's
            flag = FLAGS[self.dtype(Edge(index)) or "float32"]
            node = node._replace(name=self.prefix + node.name).with_attrs(__dtype__=str(flag))
        self.editor.put(node)

    def place_with_sources(self, index: int) -> None:
        """A node, after whatever it needs that is not there yet, so that the strands keep in step."""
        placed, stack = self.editor.places, [index]
        while stack:
            missing = [edge.node for edge in self.graph.nodes[stack[-1]].inputs if edge.node not in placed]
            if missing:
                stack += reversed(missing)
            elif (ready := stack.pop()) not in placed:
                self.place(ready)


class _Joiner:
    def __init__(self, reference: _Strand, other: _Strand) -> None:
        self.reference, self.other = reference, other
        self.matches = match_nodes(reference.graph, other.graph)
        flow = Flow(other.model)
        varying = {group.id[0] for group in set(flow.groups) - flow.constants}
        self.constants = set(range(len(other.graph.nodes))) - varying  # the other's nodes that read no input
        self.casts: dict[tuple[Edge, str], Edge] = {}
        self.counterparts: dict[Edge, Edge] = {}  # of the other's tensors, in the reference
        self.layers: dict[Edge, Probe] = {}

    def join(self) -> Pairing:
        reference, other = self.reference, self.other
        for index in other.graph.visiting_order():
            node = other.graph.nodes[index]
            if node.is_variable and node.name in other.fed and node.name in reference.fed:
                self._share_input(Edge(index), Edge(reference.fed[node.name]))
                continue
            if index in self.matches:
                reference.place_with_sources(self.matches[index])
            other.place(index)
            if not node.is_variable and not (index in self.constants and ops.has(node, ops.MOVES)):
                self._add_probes(index, node)
        outputs = []
        for ours, theirs in zip(reference.graph.heads, other.graph.heads, strict=True):
            reference.place_with_sources(ours.node)
            outputs.append(Probe(self._readable(other, theirs), self._readable(reference, ours)))
        return Pairing(self._model([*self.layers.values(), *outputs]), self.layers, outputs)

    def _model(self, probes: list[Probe]) -> Model:
        reference, other = self.reference, self.other
        heads = dict.fromkeys(Edge(t.node[0], t.output) for probe in probes for t in probe if t)
        graph = reference.editor.builder.finish(heads)._replace(attrs=reference.graph.attrs)
        names = {node.name for node in graph.nodes if node.is_variable}
        fed = [strand.prefix + name for strand in (reference, other) for name in strand.fed]
        return reference.model._replace(
            graph=graph,
            arrays=tuple(array for array in reference.arrays + other.arrays if array.name in names),
            inputs={name: InputSpec() for name in fed if name in names},
        )

    def _share_input(self, edge: Edge, counterpart: Edge) -> None:
        reference, other = self.reference, self.other
        reference.place_with_sources(counterpart.node)
        other.editor.redirect(edge, self._as(reference, counterpart, other.dtype(edge)))
        self.counterparts[edge] = counterpart
        wanted = self._readable(reference, counterpart)
        self.layers[edge] = Probe(self._readable(other, edge), wanted, wanted)

    def _as(self, strand: _Strand, edge: Edge, dtype: str | None) -> Edge:
        placed = strand.editor.follow(edge)
        if dtype is None or dtype == strand.dtype(edge):
            return placed
        if (placed, dtype) not in self.casts:
            name = f"{strand.editor.visit(edge.node).name}_as_{dtype}"
            self.casts[placed, dtype] = strand.editor.append(Node(CAST, name, {"dtype": dtype}, (placed,)))
        return self.casts[placed, dtype]

    def _readable(self, strand: _Strand, edge: Edge) -> Tensor:
        """The engine widens narrow values many times faster than NumPy would."""
        return self._as(strand, edge, "float32" if strand.dtype(edge) in NARROW else None).within(())

    def _add_probes(self, index: int, node: Node) -> None:
        signature = self.other.inferred.signatures.get((index,))
        exact = self._add_exact(index, node) if index in self.matches else None
        for number in range(len(signature.outputs) if signature else 1):
            edge = Edge(index, number)
            self.layers[edge] = (
                self._probe_conversion(edge, node.inputs[number])
                if only_converts(node)
                else self._probe_operator(edge, exact)
            )

    def _probe_conversion(self, edge: Edge, source: Edge) -> Probe:
        """An exact conversion would give its input back."""
        got = self._readable(self.other, edge)
        if source not in self.counterparts or self.other.dtype(edge) not in FLOATS:
            return Probe(got)
        exact = self._readable(self.other, source)
        return Probe(got, self._reference_for(edge, self.counterparts[source]), exact)

    def _probe_operator(self, edge: Edge, exact: int | None) -> Probe:
        got, match = self._readable(self.other, edge), self.matches.get(edge.node)
        reference = None if match is None else self._reference_for(edge, Edge(match, edge.output))
        if reference is None or exact is None:
            return Probe(got, reference)
        is_exact_itself = exact == self.other.editor.places[edge.node]
        return Probe(got, reference, got if is_exact_itself else Tensor((exact,), edge.output))

    def _reference_for(self, edge: Edge, counterpart: Edge) -> Tensor | None:
        """Pairs the two tensors, if they can be compared."""
        if not self.reference.dtype(counterpart) or self.reference.shape(counterpart) != self.other.shape(
            edge
        ):
            return None
        self.counterparts[edge] = counterpart
        return self._readable(self.reference, counterpart)

    def _add_exact(self, index: int, node: Node) -> int | None:
        """The joint graph's node for the reference's operator, with its own weights, on the other's data."""
        reference, other, match = self.reference, self.other, self.matches[index]
        ours = reference.graph.nodes[match]
        if ours.op != node.op or list(map(reference.shape, ours.inputs)) != list(
            map(other.shape, node.inputs)
        ):
            return None
        if index in self.constants:
            return reference.editor.places[match]
        takes_weights = any(edge.node in self.constants for edge in node.inputs)
        if ops.has(node, ops.MOVES) and ours.attrs == node.attrs and not (takes_weights or node.subgraphs):
            return other.editor.places[index]
        inputs = [
            reference.editor.follow(own)
            if given.node in self.constants
            else self._as(other, given, reference.dtype(own))
            for own, given in zip(ours.inputs, node.inputs, strict=True)
        ]
        return reference.editor.append(reference.editor.visit(match).with_inputs(inputs)).node
