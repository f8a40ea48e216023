"""The layers of a `save_parameters` file and of a graph, and the order that each side gives them.

A set of the graph's layers is an int, with a bit for each.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mxinspect.checks.name_matching.prefixes import counter
from mxinspect.model import Graph


class Layer(NamedTuple):
    path: tuple[str, ...]  # ("features", "0") in the file, ("net", "conv0") in the graph
    members: Mapping[str, str]  # names by their last word, such as "weight"


class Order(NamedTuple):
    """For each of the graph's layers, those known to come before it and those known to come after."""

    before: Sequence[int]
    after: Sequence[int]


def bits(layers: int) -> Iterator[int]:
    while layers:
        lowest = layers & -layers
        yield lowest.bit_length() - 1
        layers ^= lowest


def group(keys: Sequence[str], variables: Sequence[str]) -> tuple[list[Layer], list[Layer]]:
    """The layers of the file and of the graph. A name whose last word the other side lacks stands alone."""
    leaves = sorted({key.rpartition(".")[2] for key in keys} - {""}, key=len, reverse=True)
    in_graph: dict[tuple[str, bool], dict[str, str]] = defaultdict(dict)
    for name in variables:
        # A symbol's BatchNorm says "moving" where Gluon's says "running", unless it is in a SymbolBlock.
        spelled = (
            name if any(_ends_in(name, leaf) for leaf in leaves) else name.replace("moving_", "running_")
        )
        leaf = next((leaf for leaf in leaves if _ends_in(spelled, leaf)), "")
        in_graph[spelled.removesuffix(leaf), not leaf][leaf] = name
    shared = {leaf for members in in_graph.values() for leaf in members}
    in_file: dict[tuple[str, bool], dict[str, str]] = defaultdict(dict)
    for key in keys:
        path, _, leaf = key.rpartition(".")
        alone = not leaf or leaf not in shared
        in_file[key if alone else path, alone]["" if alone else leaf] = key
    return (
        [Layer(tuple(filter(None, path.split("."))), members) for (path, _), members in in_file.items()],
        [
            Layer(tuple(filter(None, re.split("[_-]", stem))), members)
            for (stem, _), members in in_graph.items()
        ],
    )


def _ends_in(name: str, leaf: str) -> bool:
    return name.endswith(leaf if len(leaf) > 3 else f"_{leaf}") or name == leaf


def execution_order(graph: Graph, layers: Sequence[Layer], inputs: Iterable[str]) -> Order:
    """A layer runs before those that depend on the operator that first combines it with the data."""
    bit_of = {name: 1 << number for number, layer in enumerate(layers) for name in layer.members.values()}
    fed = set(inputs) - bit_of.keys()
    visits = graph.visiting_order()
    weights_only: dict[int, int] = {}  # for a node that no data reaches, the layers that it is made from
    first_used = dict.fromkeys(visits, 0)
    above, below, seen = dict(first_used), dict(first_used), 0
    for index in visits:
        node = graph.nodes[index]
        sources = [edge.node for edge in node.inputs]
        made_from = union(weights_only.get(source, 0) for source in sources)
        if node.is_variable and node.name not in fed:
            weights_only[index] = bit_of.get(node.name, 0)
        elif not node.is_variable and all(source in weights_only for source in sources):
            weights_only[index] = made_from
        else:
            first_used[index], seen = made_from & ~seen, seen | made_from
            above[index] = union(above[source] | first_used[source] for source in sources)
    before, after = [0] * len(layers), [0] * len(layers)
    for index in reversed(visits):
        for edge in graph.nodes[index].inputs:
            below[edge.node] |= below[index] | first_used[index]
        for layer in bits(first_used[index]):
            before[layer], after[layer] = above[index], below[index]
    return Order(before, after)


def creation_order(layers: Sequence[Layer]) -> Order:
    """Gluon counts the layers of one kind in one scope as they are made: `dense0` is older than `dense1`."""
    counted: dict[tuple[tuple[str, ...], str], dict[int, int]] = defaultdict(lambda: defaultdict(int))
    for index, layer in enumerate(layers):
        for depth, part in enumerate(layer.path):
            word, number = counter(part)
            if number is not None:
                counted[layer.path[:depth], word][number] |= 1 << index
    before, after = [0] * len(layers), [0] * len(layers)
    for siblings in counted.values():
        earlier, later = 0, union(siblings.values())
        for _, members in sorted(siblings.items()):
            later &= ~members
            for index in bits(members):
                before[index] |= earlier
                after[index] |= later
            earlier |= members
    return Order(before, after)


def children(layers: Sequence[Layer]) -> dict[tuple[str, ...], dict[str, list[int]]]:
    """For each block of the file, the layers inside each of its children, in the file's order."""
    blocks: dict[tuple[str, ...], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, layer in enumerate(layers):
        for depth, part in enumerate(layer.path):
            blocks[layer.path[:depth]][part].append(index)
    return blocks


def union(sets: Iterable[int]) -> int:
    every = 0
    for layers in sets:
        every |= layers
    return every
