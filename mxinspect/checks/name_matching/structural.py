"""Match the paths that `save_parameters` writes, such as `features.0.weight`, to a graph's variables.

Each layer of the file starts with every layer of the graph that has its shapes as a candidate. Evidence then
removes candidates, the most trusted first: words that both names have, positions in a Sequential, the
file's own order, numbered attributes such as `fc1` and `fc2`, the sizes of name scopes, and last the edges
of the graph. If a layer ends with more than one candidate, or the evidence conflicts, there is no answer.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from mxinspect.checks.name_matching import similarity
from mxinspect.checks.name_matching.layers import (
    Layer,
    Order,
    bits,
    children,
    creation_order,
    execution_order,
    group,
    union,
)
from mxinspect.checks.name_matching.prefixes import counter
from mxinspect.errors import CannotRepair
from mxinspect.inference.shapes import PartialShape, fits
from mxinspect.model import Graph
from mxinspect.text import listed

# The work grows faster than the number of layers. DenseNet-201 has 402.
_MOST_LAYERS = 2000
_MOST_DEPTH = 64
_STOCK_LEAVES = ("weight", "bias", "gamma", "beta", "running_mean", "running_var")  # as Gluon writes them

Candidates = list[int]  # for each layer of the file, a set of the graph's


class _Sequence(NamedTuple):
    """Groups of the file's layers that should appear in the graph in this order."""

    groups: list[list[int]]
    order: Order


def match(
    graph: Graph, wanted: Mapping[str, PartialShape], saved: Mapping[str, PartialShape], inputs: Iterable[str]
) -> dict[str, str]:
    """The graph's name for each key. `saved` is in the file's order. Raises when there is no answer."""
    if max(len(saved), len(wanted)) > 4 * _MOST_LAYERS:
        raise CannotRepair("there are too many arrays to match")
    file_layers, graph_layers = group(list(saved), list(wanted))
    if max(len(file_layers), len(graph_layers)) > _MOST_LAYERS or any(
        len(x.path) > _MOST_DEPTH for x in file_layers + graph_layers
    ):
        raise CannotRepair("there are too many layers to match")
    fitting = _candidates_by_shape(file_layers, graph_layers, saved, wanted)
    # A layer that fits nowhere is one that the graph does not use, or the second name of a tied weight.
    file_layers = [layer for layer, found in zip(file_layers, fitting, strict=True) if found]
    fitting = [found for found in fitting if found]
    if lacking := [graph_layers[index] for index in bits(((1 << len(graph_layers)) - 1) & ~union(fitting))]:
        names = [name for layer in lacking for name in layer.members.values()]
        raise CannotRepair(f"no saved layer has the shapes of {listed(names)}")
    candidates = _narrowed(fitting, []) if len(file_layers) == len(graph_layers) else None
    if candidates is None:
        raise CannotRepair("the file and the graph do not have the same number of layers of each shape")
    if not _all_unique(candidates):
        runs, made = execution_order(graph, graph_layers, inputs), creation_order(graph_layers)
        candidates = _apply_evidence(candidates, file_layers, graph_layers, runs, made, list(saved))
    if unsure := [
        ".".join(x.path) for x, found in zip(file_layers, candidates, strict=True) if found & (found - 1)
    ]:
        raise CannotRepair(f"{listed(unsure)} have the same shapes, and nothing tells which layer is which")
    return {
        key: graph_layers[found.bit_length() - 1].members[leaf]
        for layer, found in zip(file_layers, candidates, strict=True)
        for leaf, key in layer.members.items()
    }


def _apply_evidence(
    by_shape: Candidates,
    file_layers: list[Layer],
    graph_layers: list[Layer],
    runs: Order,
    made: Order,
    keys: list[str],
) -> Candidates:
    """The candidates that all the evidence leaves, or `by_shape` when it conflicts."""
    either = Order(*([x | y for x, y in zip(a, b, strict=True)] for a, b in zip(runs, made, strict=True)))
    # The outermost Sequential is the model, so it runs in order. An inner one may be only a list.
    outermost = Order(
        [x & ~later for x, later in zip(either.before, runs.after, strict=True)],
        [x & ~earlier for x, earlier in zip(either.after, runs.before, strict=True)],
    )
    placed, numbered, declared = [], [], []
    for block, inside in children(file_layers).items():
        for word, groups in _numbered_children(inside).items():
            if word:
                numbered.append(_Sequence(groups, either))
            else:
                placed.append(_Sequence(groups, either if block else outermost))
        if not all(child.isdigit() for child in inside):
            declared.append(_Sequence(list(inside.values()), made))

    candidates = (
        _narrowed(_most_similar(by_shape, similarity.by_words(file_layers, graph_layers)), []) or by_shape
    )
    accepted = placed
    if (narrowed := _narrowed(candidates, accepted)) is None:
        return by_shape
    # Shapes may prove the file's order or the numbers misleading; then they are ignored.
    usable = [declared] if _in_saved_order(keys, file_layers) else []
    accepted = accepted + [
        x for some in [*usable, numbered] if _narrowed(narrowed, placed + some) for x in some
    ]
    if (narrowed := _narrowed(narrowed, accepted)) is None:
        return by_shape
    narrowed = (
        _narrowed(_most_similar(narrowed, similarity.by_scopes(file_layers, graph_layers)), accepted)
        or narrowed
    )
    while not _all_unique(narrowed):
        chained = _narrowed(_by_neighbours(narrowed, placed + numbered, runs), accepted)
        if chained is None or chained == narrowed:
            break
        narrowed = chained
    return narrowed


def _candidates_by_shape(
    file_layers: list[Layer],
    graph_layers: list[Layer],
    saved: Mapping[str, PartialShape],
    wanted: Mapping[str, PartialShape],
) -> Candidates:
    def form(
        layer: Layer, shapes: Mapping[str, PartialShape]
    ) -> tuple[tuple[str, ...], tuple[PartialShape, ...]]:
        leaves = tuple(sorted(layer.members))
        return leaves, tuple(shapes[layer.members[leaf]] for leaf in leaves)

    by_form: dict[tuple[tuple[str, ...], tuple[PartialShape, ...]], int] = defaultdict(int)
    for index, layer in enumerate(graph_layers):
        by_form[form(layer, wanted)] |= 1 << index
    forms = [form(layer, saved) for layer in file_layers]
    found = {
        (leaves, shapes): union(
            layers
            for other, layers in by_form.items()
            if other[0] == leaves and all(map(fits, shapes, other[1]))
        )
        for leaves, shapes in set(forms)
    }
    return [found[each] for each in forms]


def _numbered_children(inside: Mapping[str, list[int]]) -> dict[str, list[list[int]]]:
    """The children of a block that share a word, in the order of their numbers. Positions have no word."""
    runs = defaultdict(list)
    for child, layers in inside.items():
        word, number = counter(child)
        if number is not None:
            runs[word].append((number, layers))
    return {word: [layers for _, layers in sorted(run)] for word, run in runs.items() if len(run) > 1}


def _in_saved_order(keys: list[str], file_layers: list[Layer]) -> bool:
    """Whether the file is still as Gluon wrote it, which is the order in which attributes were set."""
    for inside in children([Layer(tuple(key.split(".")[:_MOST_DEPTH]), {}) for key in keys]).values():
        positions = [counter(child)[1] or 0 for child in inside if child.isdigit()]
        if positions != sorted(positions) or any(x[-1] - x[0] >= len(x) for x in inside.values()):
            return False
    ranks = [[_STOCK_LEAVES.index(x) for x in layer.members if x in _STOCK_LEAVES] for layer in file_layers]
    if any(order != sorted(order) for order in ranks):
        return False
    # With one array to a layer nothing shows a reordering, so trust the order only if it is not alphabetical.
    return any(len(order) > 1 for order in ranks) or keys not in (sorted(keys), sorted(keys, reverse=True))


def _most_similar(candidates: Candidates, score: similarity.Similarity) -> Candidates:
    kept = []
    for layer, found in enumerate(candidates):
        scores = {index: score(layer, index) for index in bits(found)}
        best = max(scores.values())
        kept.append(union(1 << index for index, score in scores.items() if score == best))
    return kept


def _by_neighbours(candidates: Candidates, sequences: Sequence[_Sequence], runs: Order) -> Candidates:
    """Next to a layer that is matched, prefer what is connected to it over what lies on another branch."""
    kept = list(candidates)
    for sequence in sequences:
        for first, second in pairwise(sequence.groups):
            if len(first) == len(second) == 1:
                a, b = first[0], second[0]
                for known, other, side in ((a, b, runs.after), (b, a, runs.before)):
                    if _all_unique([candidates[known]]):
                        kept[other] = kept[other] & side[candidates[known].bit_length() - 1] or kept[other]
    return kept


def _all_unique(candidates: Candidates) -> bool:
    return not any(found & (found - 1) for found in candidates)


def _narrowed(candidates: Candidates, sequences: Sequence[_Sequence]) -> Candidates | None:
    """Remove the candidates that break a sequence or that another layer needs. None if no match is left."""
    candidates, every = list(candidates), (1 << len(candidates)) - 1
    while True:
        start = list(candidates)
        for groups, (before, after) in sequences:
            _keep_in_order(candidates, groups, before, after)
            _keep_in_order(candidates, groups[::-1], after, before)
        layers_by_candidates = defaultdict(list)
        once = twice = 0
        for index, found in enumerate(candidates):
            layers_by_candidates[found].append(index)
            once, twice = once | found, twice | (once & found)
        if once != every or any(
            len(layers) > found.bit_count() for found, layers in layers_by_candidates.items()
        ):
            return None
        # Three layers with the same three candidates leave none of those to any other.
        taken = union(
            found for found, layers in layers_by_candidates.items() if len(layers) == found.bit_count()
        )
        for found, layers in layers_by_candidates.items():
            if len(layers) < found.bit_count():
                for index in layers:
                    candidates[index] = found & ~twice or found & ~taken
        if candidates == start:
            return candidates


def _keep_in_order(
    candidates: Candidates, groups: list[list[int]], before: Sequence[int], after: Sequence[int]
) -> None:
    """Each layer must be able to follow some candidate of every layer in the groups before its own.

    It can unless the graph has evidence against that order and none for it.
    """
    allowed = -1
    for layers in groups:
        for index in layers:
            candidates[index] &= allowed
        for found in {candidates[index] for index in layers}:
            allowed &= union(~(before[layer] & ~after[layer] | 1 << layer) for layer in bits(found))
