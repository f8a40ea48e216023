"""What a survey keeps of one checkpoint: a few words and numbers, and nothing of its graph or arrays."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mxinspect.text import counted
from mxinspect.views.tables import Table

# Each status, the gravest first, with its tone and its words in a tally.
STATUSES = {
    "unreadable": ("error", "unreadable"),
    "errors": ("error", "with errors"),
    "fails": ("error", "failing the forward test"),
    "incomplete": ("warning", "incomplete"),
    "warnings": ("warning", "with warnings"),
    "headers ok": ("note", "ok in the headers"),
    "ok": ("ok", "ok"),
}


class Row(NamedTuple):
    """docs/api.md describes the columns. `load(row.path, row.params)` opens the checkpoint."""

    path: str
    status: str
    pair: str | None = None
    finding: str | None = None
    verdict: str = ""
    next_step: str = ""
    engines: str = ""
    exports: str = ""
    obstacles: str = ""
    forward: str | None = None
    same_arrays: int | None = None
    epochs: str = ""
    mxnet_version: str | None = None
    bytes: int | None = None
    parameters: int | None = None
    dtypes: str = ""
    inputs: str = ""
    params: str | None = None

    @property
    def tone(self) -> str:
        return STATUSES[self.status][0]


def gravest_first(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: list(STATUSES).index(row.status))


def table(rows: Sequence[Row]) -> Table:
    return Table(Row._fields, rows)


def tally(rows: Sequence[Row]) -> str:
    counts = Counter(row.status for row in rows)
    parts = (f"{counts[key]:,} {words}" for key, (_, words) in reversed(STATUSES.items()) if counts[key])
    return f"{counted(len(rows), 'checkpoint')}: {', '.join(parts)}"
