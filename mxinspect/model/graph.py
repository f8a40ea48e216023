"""The graph of a symbol file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from types import EllipsisType
from typing import Any, NamedTuple

from mxinspect.model import dtypes

# Names repeat, so a node is known by position: (7,) is node 7, (7, 0, 2) is node 2 of its first subgraph.
NodeId = tuple[int, ...]

VARIABLE = "null"  # in place of an operator

# `record(Edge, (7, 0))` is `Edge(7, 0)` in half the time, for loops that run once a node. It has no defaults.
record = tuple.__new__

_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
_NUMBER = re.compile(r"None|[-+]?(?:inf|nan|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)")
_DTYPE_SPELLINGS = {spelling: name for name, flag in dtypes.FLAGS.items() for spelling in (name, str(flag))}


class Edge(NamedTuple):
    """An output of a node in the same graph."""

    node: int
    output: int = 0

    def within(self, scope: NodeId) -> Tensor:
        """The tensor, if the edge is in the (sub)graph at this address."""
        return Tensor((*scope, self.node), self.output)


class Tensor(NamedTuple):
    """An output of a node anywhere in a graph or its subgraphs."""

    node: NodeId
    output: int = 0


class Node(NamedTuple):
    """An operator, or a variable (`op` is "null"). Attribute values are strings, as in the file.

    The readers of attributes never raise: a value that makes no sense counts as absent.
    """

    op: str
    name: str
    attrs: Mapping[str, str] = {}
    inputs: tuple[Edge, ...] = ()
    subgraphs: tuple[Graph, ...] = ()

    @property
    def is_variable(self) -> bool:
        return self.op == VARIABLE

    def flag(self, key: str, default: bool = False) -> bool:
        return _TRUTHS.get(self.attrs[key].strip().lower(), default) if key in self.attrs else default

    def numbers(self, key: str, default: tuple[Any, ...] = ()) -> tuple[Any, ...]:
        """A tuple such as `(3L, None, 0.5)`: whole numbers come back as int."""
        return (_numbers(self.attrs[key]) or default) if key in self.attrs else default

    def number(self, key: str, default: Any = None) -> Any:
        value = self.numbers(key, (None,))[0]
        return default if value is None else value

    def integer(self, key: str, default: int = 0) -> int:
        value = self.number(key)
        return value if isinstance(value, int) else default

    def dtype(self, key: str = "dtype", default: str | None = None) -> str | None:
        """A dtype attribute, spelled as a name or as a type flag."""
        return _DTYPE_SPELLINGS.get(self.attrs[key].strip(), default) if key in self.attrs else default

    @property
    def declared_dtype(self) -> str | None:
        return self.dtype("__dtype__")

    @property
    def declared_shape(self) -> tuple[int | None, ...] | None:
        """`__shape__`, with None for each size that is unknown."""
        return _declared_shape(self.attrs["__shape__"]) if "__shape__" in self.attrs else None

    def with_inputs(self, inputs: Iterable[Edge]) -> Node:
        return record(Node, (self.op, self.name, self.attrs, tuple(inputs), self.subgraphs))

    def with_attrs(self, **changes: str | EllipsisType) -> Node:
        """A copy with these attributes set; `...` removes one."""
        merged = {**self.attrs, **changes}
        attrs = {key: value for key, value in merged.items() if isinstance(value, str)}
        return record(Node, (self.op, self.name, attrs, self.inputs, self.subgraphs))


# A graph repeats a few texts many times.
@lru_cache(maxsize=1024)
def _numbers(text: str) -> tuple[int | float | None, ...]:
    return () if text.strip() == "None" else tuple(map(_number, _NUMBER.findall(text)))


@lru_cache(maxsize=1024)
def _declared_shape(text: str) -> tuple[int | None, ...] | None:
    return tuple(size if isinstance(size, int) and size > 0 else None for size in _numbers(text)) or None


def _number(word: str) -> int | float | None:
    if word == "None":
        return None
    return int(word) if len(word) < 21 and word.lstrip("+-").isdigit() else float(word)


class PlacedNode(NamedTuple):
    """A node where it stands: its address, its first output, and the tensors that it reads."""

    id: NodeId
    node: Node
    tensor: Tensor
    sources: tuple[Tensor, ...]

    def output(self, number: int) -> Tensor:
        return Tensor(self.id, number) if number else self.tensor


class _GraphFields(NamedTuple):
    nodes: tuple[Node, ...]
    heads: tuple[Edge, ...]
    attrs: Mapping[str, Any] = {}  # the file's own, such as {"mxnet_version": ["int", 10901]}
    legacy: bool = False  # read from the layout before 0.9, and upgraded


class Graph(_GraphFields):
    """Nodes in an order in which every edge points back, and the edges that are the outputs.

    A graph never changes, so it walks itself once, and every pass shares the result.
    """

    def __getstate__(self) -> None:
        """What is cached is quicker to work out again than to send to a worker."""

    def walk(self, scope: NodeId = ()) -> Iterator[tuple[NodeId, Node]]:
        """Every node, each followed by the nodes of its subgraphs."""
        return iter(self._walk(scope) if scope else self._walked)

    def placed_nodes(self, scope: NodeId = ()) -> Sequence[PlacedNode]:
        """By index, for the graph at this address."""
        return self._placed_nodes(scope) if scope else self._top_placed_nodes

    def at(self, node_id: NodeId) -> Node:
        node = self.nodes[node_id[0]]
        return node if len(node_id) == 1 else node.subgraphs[node_id[1]].at(node_id[2:])

    def readers(self) -> list[list[tuple[int, int]]]:
        """For each node, the (node, input position) pairs that read any of its outputs."""
        found: list[list[tuple[int, int]]] = [[] for _ in self.nodes]
        for index, node in enumerate(self.nodes):
            for position, edge in enumerate(node.inputs):
                found[edge.node].append((index, position))
        return found

    def visiting_order(self) -> list[int]:
        """The nodes that the heads depend on, in MXNet's order. Its inputs follow this order too."""
        return list(self._order)

    def variables(self) -> list[int]:
        """The variables that the heads depend on, as MXNet's `list_inputs` orders them."""
        return list(self._variables)

    @cached_property
    def _order(self) -> list[int]:
        nodes, order, seen = self.nodes, [], [False] * len(self.nodes)
        stack = [(-1, iter(self.heads))]
        while stack:
            for index, _ in stack[-1][1]:
                if not seen[index]:
                    seen[index] = True
                    if inputs := nodes[index].inputs:
                        stack.append((index, iter(inputs)))
                        break
                    order.append(index)
            else:
                order.append(stack.pop()[0])
        return order[:-1]

    @cached_property
    def _variables(self) -> list[int]:
        return [index for index in self._order if self.nodes[index].op == VARIABLE]

    @cached_property
    def _walked(self) -> list[tuple[NodeId, Node]]:
        return self._walk(())

    @cached_property
    def _top_ids(self) -> list[NodeId]:
        return list(zip(range(len(self.nodes))))

    @cached_property
    def _top_placed_nodes(self) -> list[PlacedNode]:
        return self._placed_nodes(())

    def _ids(self, scope: NodeId) -> list[NodeId]:
        return [(*scope, index) for index in range(len(self.nodes))] if scope else self._top_ids

    def _walk(self, scope: NodeId) -> list[tuple[NodeId, Node]]:
        found = []
        for entry in zip(self._ids(scope), self.nodes, strict=True):
            found.append(entry)
            if entry[1].subgraphs:
                for number, subgraph in enumerate(entry[1].subgraphs):
                    found += subgraph._walk((*entry[0], number))
        return found

    def _placed_nodes(self, scope: NodeId) -> list[PlacedNode]:
        ids = self._ids(scope)
        firsts = [record(Tensor, (node_id, 0)) for node_id in ids]
        sources = [
            tuple([Tensor(ids[index], output) if output else firsts[index] for index, output in node.inputs])
            if node.inputs
            else ()
            for node in self.nodes
        ]
        return [record(PlacedNode, row) for row in zip(ids, self.nodes, firsts, sources, strict=True)]


class GraphBuilder:
    """Makes a graph node by node."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []

    def append(self, node: Node) -> Edge:
        self.nodes.append(node)
        return record(Edge, (len(self.nodes) - 1, 0))

    def add(self, op: str, name: str, /, *inputs: Edge, **attrs: object) -> Edge:
        return self.append(Node(op, name, {key: str(value) for key, value in attrs.items()}, inputs))

    def variable(self, name: str, /, **attrs: object) -> Edge:
        return self.add(VARIABLE, name, **attrs)

    def finish(self, heads: Iterable[Edge]) -> Graph:
        return Graph(tuple(self.nodes), tuple(heads))
