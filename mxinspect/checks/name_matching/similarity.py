"""How similar the names of a layer in the file and of a layer in the graph are."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from mxinspect.checks.name_matching.layers import Layer
from mxinspect.checks.name_matching.prefixes import counter

Similarity = Callable[[int, int], int]  # from the index of a file layer and that of a graph layer

# Gluon makes these names up, so they tell nothing about the attribute that holds a layer.
_STOCK_WORDS = {"batchnorm", "conv", "dense", "embedding", "gru", "layernorm", "lstm", "rnn"}
_SHORTEST_WORD = 3


def by_words(file_layers: Sequence[Layer], graph_layers: Sequence[Layer]) -> Similarity:
    """The number of words in common: `proj_query` is like `query_`, and `enc` like `encoder0_`."""
    sides = [[_words(layer) for layer in side] for side in (file_layers, graph_layers)]
    in_file, in_graph = map(_numbers_by_word, sides)
    # Gluon's own counters start at 0, so `self.block1` may well be `block0`. Other numbers were chosen.
    chosen = {word for word, numbers in in_file.items() if numbers == in_graph.get(word) and 0 not in numbers}

    def root(word: str) -> str:
        starts = (word[:length] for length in range(_SHORTEST_WORD, min(len(word), 32)))
        return next((start for start in starts if start in in_file or start in in_graph), word)

    a, b = (
        [{(word, number) if word in chosen else (root(word), None) for word, number in each} for each in side]
        for side in sides
    )
    return lambda file_index, graph_index: len(a[file_index] & b[graph_index])


def _words(layer: Layer) -> list[tuple[str, int | None]]:
    parts = map(counter, "_".join(layer.path).lower().split("_"))
    return [(word, number) for word, number in parts if word and word not in _STOCK_WORDS]


def _numbers_by_word(layers: list[list[tuple[str, int | None]]]) -> dict[str, set[int | None]]:
    numbers = defaultdict(set)
    for words in layers:
        for word, number in words:
            numbers[word].add(number)
    return dict(numbers)


def by_scopes(file_layers: Sequence[Layer], graph_layers: Sequence[Layer]) -> Similarity:
    """Whether the layer sits in blocks of as many layers as each of the graph's name scopes around it has."""

    def sizes(layers: Sequence[Layer]) -> list[set[int]]:
        nests = [[layer.path[:depth] for depth in range(len(layer.path) + 1)] for layer in layers]
        counts = Counter(scope for nest in nests for scope in nest)
        return [{counts[scope] for scope in nest} for nest in nests]

    blocks, scopes = sizes(file_layers), sizes(graph_layers)
    return lambda file_index, graph_index: scopes[graph_index] <= blocks[file_index]
