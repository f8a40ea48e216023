"""The data that folding works on. A card is a node that is drawn, and a block is a group of cards."""

import re
from collections.abc import Collection, Sequence

from mxinspect import ops
from mxinspect.model import Graph, Node

CASTS = ops.names_with(ops.CASTS, ops.ALIGNS_DTYPES)

_SEPARATORS = re.compile(r"[_./]+")


def words_of(name: str) -> tuple[str, ...]:
    """A name's scopes, then its own word. Gluon's suffix `_fwd` is dropped."""
    return tuple(filter(None, _SEPARATORS.split(name.removesuffix("_fwd"))))


def is_layer(node: Node) -> bool:
    """An operator that people would count when they say how deep a model is."""
    sized = "num_filter" in node.attrs or "num_hidden" in node.attrs
    return sized or bool(node.subgraphs) or ops.has(node, ops.EMBEDDING, ops.RECURRENT)


class Block:
    """Cards that are drawn as one until it is opened. No path leaves a block and comes back into it."""

    def __init__(self, parts: list["Part"], scope: tuple[str, ...] = (), repeats: int = 0) -> None:
        self.parts = parts  # every edge among them points forward
        self.scope = scope  # the name that its cards share, if that is what made it
        self.repeats = repeats  # how many copies of one structure it holds, if that is what made it
        self.cards: list[int] = [card for part in parts for card in cards_of(part)]


Part = int | Block  # a card is its node's index


def cards_of(part: Part) -> Sequence[int]:
    return part.cards if isinstance(part, Block) else (part,)


def grouped(parts: list[Part]) -> Part:
    return parts[0] if len(parts) == 1 else Block(parts)


class Flow:
    """The edges among a graph's cards. A parameter is drawn inside the cards that read it."""

    def __init__(self, graph: Graph, parameters: Collection[int]) -> None:
        self.nodes = graph.nodes
        self.words = [words_of(node.name) for node in graph.nodes]
        self.sources: list[list[int]] = []
        self.readers: list[list[int]] = [[] for _ in graph.nodes]
        for index, node in enumerate(graph.nodes):
            sources = [*dict.fromkeys(edge.node for edge in node.inputs if edge.node not in parameters)]
            self.sources.append(sources)
            for source in sources:
                self.readers[source].append(index)
        self.order = self._reading_order([i for i in range(len(graph.nodes)) if i not in parameters])
        self._forms = [_form(node) for node in graph.nodes]

    def _reading_order(self, cards: list[int]) -> list[int]:
        """The main line first, and each side branch just before the card that needs it."""
        depth = [0] * len(self.nodes)
        for card in cards:
            depth[card] = 1 + max((depth[source] for source in self.sources[card]), default=0)
        order: list[int] = []
        seen: set[int] = set()
        stack = [(card, False) for card in reversed(cards) if not self.readers[card]]
        while stack:
            card, ready = stack.pop()
            if ready:
                order.append(card)
            elif card not in seen:
                seen.add(card)
                stack.append((card, True))
                sorted_sources = sorted(self.sources[card], key=depth.__getitem__, reverse=True)
                stack += [(s, False) for s in reversed(sorted_sources)]
        return order

    def form(self, part: Part) -> int:
        """A hash that is equal for parts of equal structure. Casts are ignored, so they change no block."""
        if isinstance(part, Block):
            return hash(tuple(sorted(self._forms[c] for c in part.cards if self.nodes[c].op not in CASTS)))
        return self._forms[part]

    def widths(self, parts: list[Part]) -> list[int]:
        """For each position in `parts`, from 0 to its length, how many tensors cross a cut there."""
        place = {card: at for at, part in enumerate(parts) for card in cards_of(part)}
        first, last = dict(place), {}
        for card, at in place.items():
            for source in self.sources[card]:
                first.setdefault(source, at)
                last[source] = at
        change = [0] * (len(parts) + 1)
        for source, end in last.items():
            change[first[source] + 1] += 1
            change[end + 1] -= 1
        for at in range(len(parts)):
            change[at + 1] += change[at]
        return change


def _form(node: Node) -> int:
    inside = tuple(_form(inner) for subgraph in node.subgraphs for inner in subgraph.nodes)
    return hash((node.op, node.attrs.get("num_filter"), node.attrs.get("num_hidden"), inside))
