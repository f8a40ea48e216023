"""The one way to change a graph. Nothing is changed in place, and no array is read.

`replace`, `insert`, `remove`, `rename` and `cut` each make one kind of change. `rewrite` asks a function
about every node. All of them drive an `Editor`, which a pass with an order of its own uses directly.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from mxinspect.errors import WrongCall
from mxinspect.model.arrays import Array
from mxinspect.model.graph import Edge, Graph, GraphBuilder, Node, NodeId, Tensor
from mxinspect.model.model import Model


class Edited(NamedTuple):
    """A new graph, and how it corresponds to the old one, subgraphs included."""

    graph: Graph
    origins: Mapping[NodeId, NodeId]  # for each new node, the old one that it is, or was added for
    places: Mapping[NodeId, NodeId]  # for each old node that is still there, the new one
    redirects: Mapping[Tensor, Tensor | None]  # the old tensors whose readers now read another

    def tensor(self, old: Tensor) -> Tensor | None:
        """What stands for an old tensor, or None if it is gone."""
        if old in self.redirects:
            return self.redirects[old]
        return Tensor(self.places[old.node], old.output) if old.node in self.places else None

    def then(self, later: Edited) -> Edited:
        """This edit and a later one of its graph, as one."""
        came_from = {new: old for old, new in self.places.items()}
        redirects = {
            Tensor(came_from[between.node], between.output): new
            for between, new in later.redirects.items()
            if between.node in came_from
        }
        return Edited(
            later.graph,
            {new: self.origins[between] for new, between in later.origins.items() if between in self.origins},
            {old: later.places[between] for old, between in self.places.items() if between in later.places},
            redirects | {old: between and later.tensor(between) for old, between in self.redirects.items()},
        )


class Editor:
    """Makes a new graph from an old one, node by node, sources first.

    `visit` an old node, and then `put` a node in its place or `redirect` its outputs; one that gets neither
    is dropped. Indices and the edges called `old` are the old graph's, and all other edges the new one's.
    Editors of two graphs that share a `builder` merge them. `names` are those that `add` must avoid.
    """

    def __init__(self, graph: Graph, builder: GraphBuilder | None = None, names: set[str] | None = None):
        self.old, self.builder = graph, builder or GraphBuilder()
        self.scope: NodeId = ()  # the address of `old`, if it is a subgraph
        self.index = 0  # of the node last visited
        self.places: dict[int, int] = {}
        self._names = names
        self._outer: Editor | None = None
        self._redirects: dict[Edge, Edge] = {}
        self._origins: dict[int, int] = {}
        self._inner: dict[NodeId, Edited] = {}  # by (index, number), the subgraphs that were edited
        self._inlined: dict[NodeId, tuple[Edited, Editor]] = {}

    @property
    def node_id(self) -> NodeId:
        return (*self.scope, self.index)

    def visit(self, index: int) -> Node:
        """The old node as it is. Whatever is added from now on comes from it."""
        self.index = index
        return self.old.nodes[index]

    def follow(self, old: Edge) -> Edge:
        return self._redirects.get(old) or Edge(self.places[old.node], old.output)

    def rewired(self, node: Node) -> Node:
        """An old node, reading what now stands for its inputs."""
        return node.with_inputs(map(self.follow, node.inputs)) if node.inputs else node

    def append(self, node: Node) -> Edge:
        """Add a node under the very name that it has, as a variable with an array needs."""
        edge = self.builder.append(node)
        self._origins[edge.node] = self.index
        return edge

    def add(self, op: str, name: str, /, *inputs: Edge, **attrs: object) -> Edge:
        """Add a node under a name that no other has."""
        return self.append(Node(op, self.unused(name), {key: str(x) for key, x in attrs.items()}, inputs))

    def put(self, node: Node) -> Edge:
        """Add the node that takes the place of the visited one."""
        edge = self.append(node)
        self.places[self.index] = edge.node
        return edge

    def redirect(self, old: Edge, new: Edge) -> None:
        self._redirects[old] = new

    def rename(self, edge: Edge, name: str) -> None:
        self.builder.nodes[edge.node] = self.builder.nodes[edge.node]._replace(name=name)

    def unused(self, name: str) -> str:
        """`name`, with a number after it if it is taken anywhere in the graph. It is taken from then on."""
        if self._outer:
            return self._outer.unused(name)
        if self._names is None:
            self._names = {node.name for _, node in self.old.walk()}
        while name in self._names:  # names repeat by the thousand, so do not count up from 2
            name = f"{name}_{len(self._names)}"
        self._names.add(name)
        return name

    def inline(self, number: int, inputs: Sequence[Edge]) -> list[Edge]:
        """Add the operators of a subgraph of the visited node, with `inputs` for its variables: its heads."""
        address = (self.index, number)
        edited = self._inner.get(address) or _unchanged(self.old.nodes[self.index].subgraphs[number])
        inner = Editor(edited.graph, self.builder)
        for variable, edge in zip(inner.old.variables(), inputs, strict=True):
            inner.redirect(Edge(variable), edge)
        for index in inner.old.visiting_order():
            if not (node := inner.visit(index)).is_variable:
                inner.put(inner.rewired(node))
        self._inlined[address] = edited, inner
        return list(map(inner.follow, inner.old.heads))

    def with_subgraphs(
        self, node: Node, run: Callable[[Editor], Edited], rebind: Rebind | None = None
    ) -> Node:
        """The visited node, with each subgraph as `run` leaves it when given an editor for it.

        MXNet binds a subgraph's variables and heads by their order, and would not notice a swap. So an edit
        that drops or reorders the variables needs a `rebind`, and none may add one.
        """
        subgraphs = []
        for number, subgraph in enumerate(node.subgraphs):
            inner = Editor(subgraph)
            inner.scope, inner._outer = (*self.node_id, number), self
            edited = self._inner[self.index, number] = run(inner)
            before = {edited.places.get((index,)): rank for rank, index in enumerate(subgraph.variables())}
            order = [before.get((index,), -1) for index in edited.graph.variables()]
            if -1 in order or len(edited.graph.heads) != len(subgraph.heads):
                raise WrongCall(f"This edit would change what a subgraph of {node.name!r} takes or gives.")
            if order != list(range(len(subgraph.variables()))):
                if not (rebound := rebind and rebind(node, number, order)):
                    raise WrongCall(f"This edit would drop or reorder inputs of a subgraph of {node.name!r}.")
                node = rebound
            subgraphs.append(edited.graph)
        return node._replace(subgraphs=tuple(subgraphs))

    def finish(self, heads: Iterable[Edge] | None = None) -> Edited:
        """The new graph, with what stands for the old outputs unless `heads` are given."""
        heads = map(self.follow, self.old.heads) if heads is None else heads
        return self._traced(self.old._replace(nodes=tuple(self.builder.nodes), heads=tuple(heads)))

    def _traced(self, graph: Graph) -> Edited:
        origins: dict[NodeId, NodeId] = {(new,): (old,) for new, old in self._origins.items()}
        places: dict[NodeId, NodeId] = {(old,): (new,) for old, new in self.places.items()}
        redirects: dict[Tensor, Tensor | None] = {
            old.within(()): new.within(()) for old, new in self._redirects.items()
        }

        def include(inner: Edited, old: NodeId, new: NodeId) -> None:
            origins.update({new + x: old + y for x, y in inner.origins.items()})
            places.update({old + x: new + y for x, y in inner.places.items()})
            for before, after in inner.redirects.items():
                moved = after and Tensor(new + after.node, after.output)
                redirects[Tensor(old + before.node, before.output)] = moved

        for index, origin in self._origins.items():
            for number, subgraph in enumerate(graph.nodes[index].subgraphs):
                edited = self._inner.get((origin, number))
                if edited and edited.graph is subgraph:
                    include(edited, (origin, number), (index, number))
                elif self.old.nodes[origin].subgraphs[number : number + 1] == (subgraph,):
                    include(_unchanged(subgraph), (origin, number), (index, number))
                else:
                    origins.update({node_id: (origin,) for node_id, _ in subgraph.walk((index, number))})
        for address, (edited, editor) in self._inlined.items():
            include(edited.then(editor._traced(graph)), address, ())
        return Edited(graph, origins, places, redirects)


def _unchanged(graph: Graph) -> Edited:
    same = {node_id: node_id for node_id, _ in graph.walk()}
    return Edited(graph, same, same, {})


# Given a node that already reads the new graph: the node for its place, or an edge for each of its outputs.
Change = Callable[[Editor, Node], Node | list[Edge]]
# Given a node, the number of a subgraph, and for each variable of that now its rank before: the node that
# binds them as before, or None if there is none. That takes knowledge of the operator.
Rebind = Callable[[Node, int, Sequence[int]], Node | None]


def rewrite(graph: Graph, change: Change, *, subgraphs: bool = True, rebind: Rebind | None = None) -> Edited:
    """`change` applied to every node. Nodes that are no longer read stay, until `cut` drops them."""

    def run(editor: Editor) -> Edited:
        for index in range(len(editor.old.nodes)):
            node = editor.rewired(editor.visit(index))
            if subgraphs and node.subgraphs:
                node = editor.with_subgraphs(node, run, rebind)
            outcome = change(editor, node)
            if isinstance(outcome, Node):
                editor.put(outcome)
            else:
                for output, edge in enumerate(outcome):
                    editor.redirect(Edge(index, output), edge)
        return editor.finish()

    return run(Editor(graph))


def replace(graph: Graph, nodes: Mapping[NodeId, Node]) -> Edited:
    """Other nodes in these places. Their inputs name the old graph's nodes, and must point back."""

    def change(editor: Editor, node: Node) -> Node:
        if (new := nodes.get(editor.node_id)) is None:
            return node
        keeps_subgraphs = new.subgraphs == editor.old.nodes[editor.index].subgraphs  # and the edits in them
        return editor.rewired(new._replace(subgraphs=node.subgraphs) if keeps_subgraphs else new)

    return rewrite(graph, change)


def insert(graph: Graph, after: Mapping[Tensor, Node]) -> Edited:
    """Each of these nodes between a tensor and all that read it, under a name of its own."""
    by_node: dict[NodeId, dict[int, Node]] = {}
    for tensor, node in after.items():
        by_node.setdefault(tensor.node, {})[tensor.output] = node

    def change(editor: Editor, node: Node) -> list[Edge]:
        placed = editor.put(node).node
        for output, new in by_node.get(editor.node_id, {}).items():
            added = editor.add(new.op, new.name, Edge(placed, output), **new.attrs)
            editor.redirect(Edge(editor.index, output), added)
        return []

    return rewrite(graph, change)


def remove(graph: Graph, nodes: Collection[NodeId]) -> Edited:
    """Without these operators: whatever read the nth output of one reads its nth input."""
    return rewrite(graph, lambda editor, node: list(node.inputs) if editor.node_id in nodes else node)


def rename(graph: Graph, names: Mapping[NodeId, str]) -> Edited:
    """Only the graph: `rename_variables` takes the arrays along."""
    return replace(graph, {node_id: graph.at(node_id)._replace(name=name) for node_id, name in names.items()})


def reorder(graph: Graph, order: Iterable[int]) -> Edited:
    """Only these nodes, in this order, which must have each after those that it reads."""
    editor = Editor(graph)
    for index in order:
        editor.put(editor.rewired(editor.visit(index)))
    return editor.finish()


def cut(graph: Graph, outputs: Iterable[Edge] | None = None, start: Mapping[Edge, Node] = {}) -> Edited:
    """Only what `outputs` (or else the heads) depend on, in MXNet's order.

    Each tensor of `start` gives way to that variable, under a name that no other variable has.
    """
    if outputs is not None:
        graph = graph._replace(heads=tuple(outputs))
    if not start:
        return reorder(graph, graph.visiting_order())
    kept = (node for index, node in enumerate(graph.nodes) if node.is_variable and Edge(index) not in start)
    editor = Editor(graph, names={node.name for node in kept})
    for edge, variable in start.items():
        editor.visit(edge.node)
        editor.redirect(edge, editor.add(variable.op, variable.name, **variable.attrs))
    for index in graph.visiting_order():
        editor.put(editor.rewired(editor.visit(index)))
    opened = editor.finish()
    return opened.then(cut(opened.graph))


def with_pruned_graph(model: Model, graph: Graph) -> Model:
    """With what the heads of `graph` depend on. Forgets what the user said of inputs that are gone."""
    graph = cut(graph).graph
    names = {node.name for node in graph.nodes if node.is_variable}
    return model._replace(graph=graph, inputs={name: x for name, x in model.inputs.items() if name in names})


def with_nodes(model: Model, change: Callable[[Node], Node]) -> Model:
    """`change` applied to every node, in subgraphs too."""
    return model._replace(graph=model.graph and rewrite(model.graph, lambda _, node: change(node)).graph)


def with_arrays(model: Model, change: Callable[[Array], Array]) -> Model:
    return model._replace(arrays=model.arrays and tuple(map(change, model.arrays)))


def replace_arrays(model: Model, gone: Collection[str], new: Iterable[Array] = ()) -> Model:
    kept = (array for array in model.arrays or () if array.name not in gone)
    return model._replace(arrays=(*kept, *new))


def rename_variables(model: Model, names: Mapping[str, str]) -> Model:
    """In the graph, the arrays and the inputs alike. A subgraph's variables are bound by order, and stay."""
    graph = model.require_graph("Renaming")
    variables = {(index,): node.name for index, node in enumerate(graph.nodes) if node.is_variable}
    before = {*variables.values(), *model.saved()}
    if len({names.get(name, name) for name in before}) < len(before):
        raise WrongCall("Renaming would give two variables one name, and so one array.")
    graph = rename(
        graph, {node_id: names[name] for node_id, name in variables.items() if name in names}
    ).graph
    model = with_arrays(model, lambda array: array._replace(name=names.get(array.name, array.name)))
    inputs = {names.get(name, name): spec for name, spec in model.inputs.items()}
    stated = {names.get(name, name): shape for name, shape in model.metadata.shapes.items()}
    return model._replace(graph=graph, inputs=inputs, metadata=model.metadata._replace(shapes=stated))
