"""Folding by structure, where folding by name leaves too many parts. Each block is a contiguous range."""

import itertools
from collections import Counter

from mxinspect import ops
from mxinspect.folding.blocks import CASTS, Block, Flow, Part, cards_of, grouped, is_layer

_LONGEST_TAIL = 4
_PERIODS_TRIED = 8
_SMALL_PIECE = 12  # cards


def units(flow: Flow, parts: list[Part]) -> list[Part]:
    """Cut where only one tensor crosses. That gives residual units, and layers with their activations."""
    cuts = [0, *(at for at, width in enumerate(flow.widths(parts)) if at and width <= 1)]
    found: list[list[Part]] = []
    tail = 0
    for start, end in itertools.pairwise(cuts):
        stretch = parts[start:end]
        work = [part for part in stretch if isinstance(part, Block) or flow.nodes[part].op not in CASTS]
        follows = found and isinstance(found[-1][-1], int) and tail < _LONGEST_TAIL
        if follows and len(work) <= 1 and all(_is_tail(flow, part) for part in work):
            found[-1] += stretch
            tail += 1
        else:
            found.append(stretch)
            tail = 0
    # Wrapping up named blocks would hide the names, and wrapping up nearly everything would gain nothing.
    return [
        part
        for unit in found
        for part in (unit if _has_names(unit) or len(unit) > 0.75 * len(parts) else [grouped(unit)])
    ]


def _has_names(parts: list[Part]) -> bool:
    return any(isinstance(part, Block) and part.scope for part in parts)


def _is_tail(flow: Flow, part: Part) -> bool:
    """A normalisation, an activation or the like, which belongs with the layer before it."""
    if isinstance(part, Block):
        return False
    node = flow.nodes[part]
    return not (is_layer(node) or node.is_variable or ops.has(node, ops.POOLING))


def equal_neighbours(flow: Flow, parts: list[Part]) -> list[Part]:
    """Neighbouring blocks that are alike become one."""
    found: list[Part] = []
    for _, alike in itertools.groupby(parts, flow.form):
        run = [*alike]
        is_repeat = len(run) > 1 and (isinstance(run[0], Block) or len(run) > 3)
        found += [Block(run, repeats=len(run))] if is_repeat else run
    return found


def periods(flow: Flow, parts: list[Part]) -> list[Part]:
    """The sequence that repeats most, such as the steps of an unrolled RNN, becomes a block of its copies."""
    forms = [flow.form(part) for part in parts]
    gaps: Counter[int] = Counter()
    seen: dict[int, int] = {}
    for at, form in enumerate(forms):
        gaps[at - seen.get(form, at)] += 1
        seen[form] = at
    # A form that comes once in each copy gives a gap of one period, and such gaps cover the most parts.
    likely = sorted((gap for gap in gaps if gap > 1), key=lambda gap: -gap * (gaps[gap] - 1))[:_PERIODS_TRIED]
    stretches = {period: _periodic_ranges(forms, period) for period in likely}
    if not any(stretches.values()):
        return parts
    period = max(likely, key=lambda p: sum(end - start - p for start, end in stretches[p]))
    widths = flow.widths(parts)
    found: list[Part] = []
    done = 0
    for start, end in stretches[period]:
        start = max(start, done)
        # Copies begin where the fewest tensors cross, unless that would cost one of them.
        spare = max(end - start, 0) % period
        start = min(
            range(start, start + spare + 1), key=lambda at: widths[at + period] if at + period <= end else 0
        )
        copies = [grouped(parts[at : at + period]) for at in range(start, end - period + 1, period)]
        if len(copies) > 1:
            found += [*parts[done:start], Block(copies, repeats=len(copies))]
            done = start + period * len(copies)
    return found + parts[done:]


def _periodic_ranges(forms: list[int], period: int) -> list[tuple[int, int]]:
    """The stretches that hold two or more copies of something `period` long."""
    found, at = [], 0
    for same, run in itertools.groupby(a == b for a, b in zip(forms, forms[period:], strict=False)):
        length = sum(1 for _ in run)
        if same and length >= period:
            found.append((at, at + length + period))
        at += length
    return found


def narrow_cuts(flow: Flow, parts: list[Part], most: int) -> list[Part]:
    """The fallback: keep halving the range with the most cards, at a cut that few tensors cross."""
    widths = flow.widths(parts)
    before = [0, *itertools.accumulate(len(cards_of(part)) for part in parts)]
    cuts = [0, len(parts)]
    while len(cuts) <= most:
        stretches = ((before[b] - before[a], a, b) for a, b in itertools.pairwise(cuts) if b - a > 1)
        weight, start, end = max(stretches, default=(0, 0, 0))
        if weight <= _SMALL_PIECE and len(cuts) > 2:
            break
        middle = before[start] + weight / 2
        inner = range(start + 1, end)
        narrowest = min(widths[at] for at in inner) + 1
        costs = [
            (min((widths[at] + 1) / narrowest, 2.5) + 8 * ((before[at] - middle) / weight) ** 2, at)
            for at in inner
        ]
        cuts = sorted([*cuts, min(costs)[1]])
    return [grouped(parts[start:end]) for start, end in itertools.pairwise(cuts)]


def grouped_copies(copies: list[Part], most: int) -> list[Part]:
    """Group the copies in round numbers, so that step 250 of 600 is easy to find."""
    sizes = (step * 10**power for power in itertools.count(1) for step in (1, 2, 5))
    size = next(size for size in sizes if size * most >= len(copies))
    runs = (copies[at : at + size] for at in range(0, len(copies), size))
    return [Block(run, repeats=len(run)) if len(run) > 1 else run[0] for run in runs]
