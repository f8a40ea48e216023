"""Arranges the parts of one block in ranks, top to bottom, with few crossings.

Pixels are left to the browser, which knows the panel's size and which blocks are open.
"""

import itertools
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

TIME_LIMIT = 1.5  # seconds that Graphviz gets for all the blocks of a model together
_WIDEST = 3  # parts side by side
_CHILD = Path(__file__).with_name("graphviz_child.py")


class Diagram(NamedTuple):
    """Parts are numbered from 0, and each link leads to a higher number. Like blocks have equal diagrams."""

    parts: int
    links: tuple[tuple[int, int], ...]


class Layout(NamedTuple):
    """A number past the parts' is a lane: the room that a long link takes as it passes a rank."""

    ranks: list[list[int]]
    routes: list[list[int]]  # for each link, what it touches in each rank from its source to its target

    def hops(self) -> list[tuple[int, int]]:
        return sorted({hop for route in self.routes for hop in itertools.pairwise(route)})

    def crossings(self) -> int:
        place = {slot: (level, at) for level, rank in enumerate(self.ranks) for at, slot in enumerate(rank)}
        ends = sorted((*place[upper], place[lower][1]) for upper, lower in self.hops())
        gaps = (itertools.combinations(gap, 2) for _, gap in itertools.groupby(ends, lambda end: end[0]))
        return sum(a[2] > b[2] for pairs in gaps for a, b in pairs)


def lay_out(diagrams: Iterable[Diagram]) -> list[Layout]:
    """Graphviz untangles what the quick layout leaves crossed. What it has no time for stays as it is."""
    layouts = [quick_layout(diagram) for diagram in diagrams]
    tangled = [at for at, layout in enumerate(layouts) if layout.crossings()]
    for at, ranks in zip(tangled, graphviz_ranks([layouts[at] for at in tangled]), strict=False):
        layouts[at] = min(layouts[at], layouts[at]._replace(ranks=ranks), key=Layout.crossings)
    return layouts


def graphviz_ranks(layouts: list[Layout]) -> list[list[list[int]]]:
    """Graphviz's order of each layout's ranks, for as many as it finishes in time.

    It runs in a child because it holds the interpreter's lock and ignores interrupts.
    """
    if not layouts:
        return []
    import subprocess

    jobs = json.dumps([(layout.ranks, layout.hops()) for layout in layouts]).encode()
    try:
        command = [sys.executable, "-P", str(_CHILD)]
        answers = subprocess.run(command, input=jobs, capture_output=True, timeout=TIME_LIMIT).stdout
    except subprocess.TimeoutExpired as late:
        answers = late.stdout or b""
    return [json.loads(line) for line in answers.split(b"\n")[:-1]]


def quick_layout(diagram: Diagram) -> Layout:
    level = _levels(diagram)
    ranks: list[list[int]] = [[] for _ in range(max(level, default=-1) + 1)]
    for part in range(diagram.parts):
        ranks[level[part]].append(part)
    # Long links share lanes: those from one source, or those to one target, whichever are more.
    long = [(source, target) for source, target in diagram.links if level[target] - level[source] > 1]
    leaving, arriving = Counter(source for source, _ in long), Counter(target for _, target in long)
    lanes: dict[tuple[str, int, int], int] = {}
    routes = []
    for source, target in diagram.links:
        owner = ("to", target) if arriving[target] > leaving[source] else ("from", source)
        passed = range(level[source] + 1, level[target])
        for rank in passed:
            if (*owner, rank) not in lanes:
                lanes[*owner, rank] = diagram.parts + len(lanes)
                ranks[rank].append(lanes[*owner, rank])
        routes.append([source, *(lanes[*owner, rank] for rank in passed), target])
    return _untangled(Layout(ranks, routes))


def _levels(diagram: Diagram) -> list[int]:
    """Each part as early as it can be; then side branches sink to just above what reads them."""
    sources: list[list[int]] = [[] for _ in range(diagram.parts)]
    targets: list[list[int]] = [[] for _ in range(diagram.parts)]
    for source, target in diagram.links:
        sources[target].append(source)
        targets[source].append(target)
    level = [0] * diagram.parts
    filled: Counter[int] = Counter()
    for part in range(diagram.parts):
        if sources[part] or not targets[part]:
            earliest = 1 + max((level[source] for source in sources[part]), default=0)
            level[part] = next(rank for rank in itertools.count(earliest) if filled[rank] < _WIDEST)
            filled[level[part]] += 1
    for part in reversed(range(diagram.parts)):
        if targets[part] and len(targets[part]) >= len(sources[part]):
            if sources[part]:
                filled[level[part]] -= 1
            latest = min(level[target] for target in targets[part]) - 1
            level[part] = next(rank for rank in itertools.count(latest, -1) if filled[rank] < _WIDEST)
            filled[level[part]] += 1
    used = {rank: at for at, rank in enumerate(sorted(set(level)))}
    return [used[rank] for rank in level]


def _untangled(layout: Layout) -> Layout:
    """Sweeps down and up, sorting each rank by where its neighbours are, and keeps the best."""
    above, below = defaultdict(list), defaultdict(list)
    for upper, lower in layout.hops():
        above[lower].append(upper)
        below[upper].append(lower)
    best, fewest = layout, layout.crossings()
    ranks = [[*rank] for rank in layout.ranks]
    for neighbours, sweep in [(above, ranks), (below, ranks[::-1])] * 2:
        if not fewest:
            break
        place: dict[int, float] = {}
        for rank in sweep:
            for at, slot in enumerate(rank):
                near = neighbours[slot]
                place[slot] = sum(place[other] for other in near) / len(near) if near else at
            rank.sort(key=place.__getitem__)
            place.update((slot, at) for at, slot in enumerate(rank))
        tried = layout._replace(ranks=[[*rank] for rank in ranks])
        if (crossings := tried.crossings()) < fewest:
            best, fewest = tried, crossings
    return best
