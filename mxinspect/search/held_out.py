"""Sets some of a search's inputs aside, and says what became of them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from mxinspect.compare.batch_files import BatchFiles
from mxinspect.compare.batches import Batch
from mxinspect.text import counted, error_text

_ONE_IN = 4


class Split(NamedTuple):
    """Batches by their numbers in the files."""

    seen: list[int]
    unseen: list[int]
    what: str  # the unseen ones, as a phrase
    has_rows: bool  # whether a batch may be cut along its first axis


def split(
    batches: Iterator[Batch], files: BatchFiles, has_independent_rows: Callable[[Batch], bool]
) -> Split:
    """Write the batches, and hold out the last and every fourth before it; or of one batch, such rows."""
    first = list(itertools.islice(batches, 2))
    rows = first[0].row_count
    has_rows = rows >= _ONE_IN and has_independent_rows(first[0].rows([0, 1]))
    if len(first) == 1 and has_rows:
        seen, unseen = _deal(rows)
        numbers = [[files.add(first[0].rows(part))] for part in (seen, unseen)]
        return Split(numbers[0], numbers[1], f"{len(unseen):,} of the {rows:,} inputs", has_rows)
    for batch in itertools.chain(first, batches):
        files.add(batch)
    seen, unseen = _deal(len(files)) if len(files) > 1 else ([0], [])
    return Split(seen, unseen, f"{len(unseen):,} of the {len(files):,} batches", has_rows)


def _deal(count: int) -> tuple[list[int], list[int]]:
    """Spread out, since inputs are often sorted."""
    seen = [number for number in range(count) if (count - 1 - number) % _ONE_IN]
    return seen, list(range((count - 1) % _ONE_IN, count, _ONE_IN))


def fresh_phrase(count: int) -> str:
    return f"{counted(count, 'batch', 'batches')} with fresh seeds"


def proof_remark(what: str, subject: str, error: float, tolerance: float) -> str:
    return f"On {what}, held out from the search, {subject} is {error_text(error, tolerance)}."


def miss_remark(what: str, subject: str, error: float, tolerance: float, is_near_overflow: bool) -> str:
    fault = f"{subject} was {error_text(error)}" if error > tolerance else "values came too near an overflow"
    if error <= tolerance and not is_near_overflow:
        fault = f"{subject} rose over the tolerance with the rest"
    return f"An earlier plan missed on {what}, which were held out: {fault}. The search went on with them."


NONE_LEFT = "No input is left that the search has not seen, so fresh ones may give a larger error."
TOO_FEW = (
    "Nothing was held out, so fresh inputs may give a larger error. That takes two batches, "
    f"or one of at least {_ONE_IN} rows that the model treats apart."
)
