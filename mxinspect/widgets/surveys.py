"""The survey of a folder tree, as the screen shows it."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import mxinspect
from mxinspect.formats.pairing import prefix_of, role_by_name
from mxinspect.text import listed, printable
from mxinspect.views.tables import Table
from mxinspect.widgets import paths
from mxinspect.widgets.calls import Call, Named
from mxinspect.widgets.origin import Origin

if TYPE_CHECKING:
    from mxinspect.fleet import Row
    from mxinspect.widgets.history import Snapshot

# The long texts come last, because a narrow screen must scroll to the last columns.
_COLUMNS = (
    *("finding", "pair", "forward", "parameters", "bytes", "dtypes", "engines", "exports"),
    *("same_arrays", "inputs", "epochs", "mxnet_version", "next_step", "verdict", "obstacles"),
)
_MARKS = {"error": "✕", "warning": "!", "note": "·", "ok": "✓"}  # the gravest first
_numbers = itertools.count(1)


class Survey:
    def __init__(self, path: str, rows: list[Row], forward: bool) -> None:
        self._path, self._rows, self._forward, self._folder = path, rows, forward, paths.working_folder()
        self._row_at = {
            (paths.absolute(row.path, self._folder), paths.absolute(row.params, self._folder)): index
            for index, row in enumerate(rows)
        }
        files = (path, *(file for row in rows for file in (row.path, row.params) if file))
        self.origin = Origin.of_files(filter(os.path.isfile, files))
        self.number = next(_numbers)

    @property
    def path(self) -> str:
        return paths.relocated(self._path, self._folder)

    def files(self, index: int) -> tuple[str, str | None]:
        row = self._rows[index]
        return paths.relocated(row.path, self._folder), row.params and paths.relocated(
            row.params, self._folder
        )

    def stem(self, index: int) -> str:
        """The start of the names of a row's new files, which no other row shares."""
        prefixes = [prefix_of(row.path, role_by_name(row.path) or "graph") or "model" for row in self._rows]
        if prefixes.count(prefixes[index]) == 1:
            return prefixes[index]
        folders = (os.path.dirname(self._short_path(row)).split(os.sep) for row in self._rows)
        stems = ["-".join(filter(None, [*names, x])) for names, x in zip(folders, prefixes, strict=True)]
        return stems[index] if stems.count(stems[index]) == 1 else f"{stems[index]}-{index + 1}"

    def changes(self, latest: Iterable[Snapshot]) -> dict[int, Snapshot]:
        """By row, the checkpoints that were opened from it and then changed."""
        opened = (each for each in latest if each.source.location in self._row_at)
        return {self._row_at[each.source.location]: each for each in opened if each.model.applied}

    def head(self, latest: Iterable[Snapshot]) -> dict[str, Any]:
        from mxinspect import fleet

        tones = {row.tone for row in self._rows} | ({"warning"} if self.origin.changed_files else set())
        return {
            "number": self.number,
            "path": self.path,
            "headline": fleet.tally(self._rows),
            "tone": next((tone for tone in _MARKS if tone in tones), "note"),
            "changedFiles": printable(listed(map(paths.short, self.origin.changed_files))),
            "savedAs": [[row, *each.saved_as] for row, each in self.changes(latest).items()],
            "code": str(Call(Named("mxinspect", mxinspect), "survey", self.path, forward=self._forward)),
        }

    def table(self, latest: Iterable[Snapshot]) -> dict[str, Any]:
        """`ranks` has the order that a column sorts in, where that is not the order of its text."""
        from mxinspect.fleet.rows import STATUSES

        changes = {
            index: f"saved as {listed(each.saved_as)}" if each.saved_as else "not saved"
            for index, each in self.changes(latest).items()
        }
        rows = [
            (
                *(printable(self._short_path(row)), f"{_MARKS[row.tone]} {row.status}", changes.get(index)),
                *(getattr(row, column) for column in _COLUMNS),
            )
            for index, row in enumerate(self._rows)
        ]
        ranks = {"status": [list(STATUSES).index(row.status) for row in self._rows]}
        return {**Table(("path", "status", "your_changes", *_COLUMNS), rows)._asdict(), "ranks": ranks}

    def csv(self, order: list[int]) -> str:
        from mxinspect import fleet

        return fleet.table([self._rows[index] for index in order]).csv()

    def _short_path(self, row: Row) -> str:
        return row.path.removeprefix(os.path.join(os.path.expanduser(self._path), ""))
