"""Folding by name: `stage1_unit2_conv1` lies in `unit2`, which lies in `stage1`."""

import heapq
from collections import defaultdict

from mxinspect import ops
from mxinspect.folding.blocks import CASTS, Block, Flow, Part

Scope = tuple[str, ...]

_MOST_UNFOLDED = 14  # so few cards are easier to read than blocks of them
_SMALLEST = 3
_DEEPEST = 16
_JOINS = ops.names_with(ops.JOINS_BRANCHES)


def by_scope(flow: Flow, cards: list[int], depth: int = 0) -> list[Part]:
    """The cards, with those whose names agree up to word `depth` gathered into blocks, and so on inside."""
    if len(cards) <= _MOST_UNFOLDED or depth > _DEEPEST:
        return [*cards]
    scopes = _scopes(flow, cards, depth)
    if not scopes:
        return [*cards]
    scope_of = _with_unnamed_cards(flow, cards, scopes)
    stems = [_without_number(scope) for scope in scopes]
    parts: list[Part] = []
    for scope, run in _contiguous_runs(flow, cards, scope_of):
        if scope is None or len(run) < _SMALLEST:
            parts += run
        elif len(run) > 0.75 * len(cards) and stems.count(_without_number(scope)) == 1:
            parts += by_scope(flow, run, depth + 1)  # a scope around nearly everything only hides it
        else:
            inside = by_scope(flow, run, depth + 1)
            parts.append(inside[0] if len(inside) == 1 else Block(inside, _common_prefix(flow, run, scope)))
    return parts


def _without_number(scope: Scope) -> str:
    return scope[-1].rstrip("0123456789")


def _common_prefix(flow: Flow, cards: list[int], scope: Scope) -> Scope:
    """The scope, and any further words that all the cards named after it have in common."""
    names = [flow.words[card] for card in cards if flow.words[card][: len(scope)] == scope] or [scope]
    first, last = min(names), max(names)
    size = len(scope)
    while size < min(len(first), len(last)) - 1 and first[size] == last[size]:
        size += 1
    return first[:size]


def _scopes(flow: Flow, cards: list[int], depth: int) -> dict[Scope, list[int]]:
    named = defaultdict(list)
    for card in cards:
        node = flow.nodes[card]
        words = flow.words[card]
        is_placed = len(words) > depth and node.op not in CASTS and not node.is_variable
        if is_placed and words[depth] not in node.op.lower().split("_"):
            named[words[: depth + 1]].append(card)
    # In `broadcast_add0` or `relu_conv1`, the first word names a kind of operator, not a scope.
    return {
        scope: members
        for scope, members in named.items()
        if len(members) >= _SMALLEST and len({flow.nodes[card].op for card in members}) > 1
    }


def _with_unnamed_cards(
    flow: Flow, cards: list[int], scopes: dict[Scope, list[int]]
) -> dict[int, Scope | None]:
    """Each card's scope, once cards such as `_plus0` and `down1_conv0` have joined the scope around them."""
    place = {card: at for at, card in enumerate(cards)}
    named = {card: scope for scope, members in scopes.items() for card in members}
    scope_of = {card: named.get(card) for card in cards}
    for card in reversed(cards):
        own = named.get(card)
        sources = [source for source in flow.sources[card] if source in place]
        readers = {scope_of[reader] for reader in flow.readers[card] if reader in place}
        around = readers.pop() if len(readers) == 1 else None
        is_cast = flow.nodes[card].op in CASTS
        if around and (place[scopes[around][0]] < place[card] or is_cast):
            if own is None or 3 * len(scopes[own]) <= len(scopes[around]):
                scope_of[card] = around
        elif own is None and 0 < len(sources) <= 4 and (is_cast or flow.nodes[card].op in _JOINS):
            scope_of[card] = named.get(max(sources, key=place.__getitem__))  # the sum that ends a unit
    return scope_of


def _contiguous_runs(
    flow: Flow, cards: list[int], scope_of: dict[int, Scope | None]
) -> list[tuple[Scope | None, list[int]]]:
    """An order with each scope in as few unbroken runs as its edges allow, so blocks form no cycle."""
    place = {card: at for at, card in enumerate(cards)}
    waiting = {card: sum(source in place for source in flow.sources[card]) for card in cards}
    pending_edges: dict[Scope | None, int] = defaultdict(int)  # edges that have yet to come into each scope
    ready: dict[Scope | None, list[int]] = defaultdict(list)
    for card, scope in scope_of.items():
        pending_edges[scope] += sum(scope_of.get(source, scope) != scope for source in flow.sources[card])
        if not waiting[card]:
            ready[scope].append(place[card])
    # Start with a scope that can be finished in one run. Split a scope only when there is none.
    starts = [(bool(scope and pending_edges[scope]), at) for scope, places in ready.items() for at in places]
    heapq.heapify(starts)
    runs = []
    while starts:
        start = heapq.heappop(starts)[1]
        if cards[start] not in waiting:
            continue
        scope, run = scope_of[cards[start]], []
        queue = ready[scope] if scope else [start]
        while queue:
            card = cards[heapq.heappop(queue)]
            run.append(card)
            del waiting[card]
            for reader in filter(place.__contains__, flow.readers[card]):
                other = scope_of[reader]
                waiting[reader] -= 1
                if not waiting[reader]:
                    heapq.heappush(ready[other], place[reader])
                    heapq.heappush(starts, (bool(other), place[reader]))
                if other and other != scope:
                    pending_edges[other] -= 1
                    if not pending_edges[other] and ready[other]:
                        heapq.heappush(starts, (False, ready[other][0]))
        runs.append((scope, run))
    return runs
