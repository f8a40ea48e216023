"""The checkpoints that an Inspector has shown, for undo and redo, and the code that leads to each."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from mxinspect.formats.pairing import prefix_of
from mxinspect.widgets import paths
from mxinspect.widgets.calls import Named
from mxinspect.widgets.origin import Origin
from mxinspect.widgets.script import Script

if TYPE_CHECKING:
    from mxinspect.checkpoint import Checkpoint
    from mxinspect.checks import Diagnosis
    from mxinspect.model import Model
    from mxinspect.model.model import Pin
    from mxinspect.views.tables import Table

_numbers = itertools.count(1)


class Result(NamedTuple):
    shown: dict[str, Any]  # what the browser draws
    origin: Origin
    value: Any = None  # what the call returned, where a later click needs it
    table: Table | None = None


class Source:
    """One opening of files, shared by all the snapshots that began with it."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        path: str | None = None,
        params: str | None = None,
        options: Mapping[str, Any] = {},
        stem: str = "",
    ) -> None:
        """`path`, `params` and `options` are as `load` was given them. `stem` starts new files' names."""
        model = checkpoint.check(quick=True).model
        file, role = (model.symbol_path, "graph") if model.symbol_path else (model.params_path, "params")
        self.checkpoint, self.path, self.params, self.options = checkpoint, path, params, dict(options)
        self.stem = stem or prefix_of(file or "", role) or "model"
        self.origin = Origin.of_files(model.sources)
        self.folder = paths.working_folder()
        self.number = next(_numbers)
        self.location = paths.absolute(path, self.folder), paths.absolute(params, self.folder)

    def located(self, path: str | None) -> str | None:
        """One of the model's paths, as it must be written in today's working folder."""
        return path and paths.relocated(path, self.folder)


@dataclass(eq=False)
class Snapshot:
    """One checkpoint, and all that has been worked out about it."""

    checkpoint: Checkpoint
    label: str  # what led here, as in "Undo: the cast to float16"
    code: Script  # from opening the files to the last click on this checkpoint
    source: Source
    pins: tuple[Pin, ...] = ()  # the user's own, for the next cast
    saved: Origin = field(default_factory=Origin)  # the files of the last Save
    refused_shapes: dict[str, str] = field(default_factory=dict)  # as typed, by input
    suffix: str = ""  # for the name of its files, after a change that is no fix or cast
    is_scanned: bool = False  # its values have been checked too
    version: int = field(default_factory=lambda: next(_numbers))
    facts: dict[str, Any] = field(default_factory=dict)  # traits that depend on the checkpoint alone
    results: dict[str, Result] = field(default_factory=dict)  # by trait

    @property
    def diagnosis(self) -> Diagnosis:
        """The fullest that is at hand."""
        return self.checkpoint.check(quick=not self.is_scanned)

    @property
    def model(self) -> Model:
        return self.diagnosis.model

    @property
    def ckpt(self) -> Named:
        return Named("ckpt", self.checkpoint)

    @property
    def is_cast(self) -> bool:
        return self.checkpoint.uncast is not self.checkpoint

    @property
    def uncast(self) -> Named:
        """What every cast starts from, since one cast cannot give back what another has rounded away."""
        return Named("ckpt.uncast", self.checkpoint.uncast) if self.is_cast else self.ckpt

    @property
    def saved_as(self) -> list[str]:
        """The files that hold this checkpoint, unless one of them has changed or gone since."""
        return [] if self.saved.changed_files else [paths.short(path) for path in self.saved.stamps]

    @property
    def is_unsaved(self) -> bool:
        return bool(self.model.applied) and not self.saved_as

    def result(self, name: str, settings: Mapping[str, Any]) -> Result | None:
        """None unless the checkpoint's files, and the result's own files and settings, are as they were."""
        result = self.results.get(name)
        if result is None or self.source.origin.changed_files or self.refused_shapes:
            return None
        return result if result.origin.is_current(settings) else None

    def then(self, checkpoint: Checkpoint, label: str, *lines: str) -> Snapshot:
        return Snapshot(checkpoint, label, self.code.then(*lines), self.source, self.pins, suffix=self.suffix)


class History:
    def __init__(self) -> None:
        self._done: list[Snapshot] = []
        self._undone: list[Snapshot] = []

    @property
    def current(self) -> Snapshot | None:
        return self._done[-1] if self._done else None

    def find(self, version: int) -> Snapshot | None:
        return next((each for each in (*self._done, *self._undone) if each.version == version), None)

    def latest_of_each_source(self) -> list[Snapshot]:
        return list({snapshot.source: snapshot for snapshot in self._done}.values())

    def push(self, snapshot: Snapshot) -> None:
        self._done.append(snapshot)
        self._undone.clear()

    def resume(self, source: Source) -> None:
        """Return to earlier files with all their changes, which Undo then takes back one by one."""
        if self._done[-1].source is not source:
            self._done = sorted(self._done, key=lambda snapshot: snapshot.source is source)
            self._undone.clear()

    def undo(self) -> None:
        if len(self._done) > 1:
            self._undone.append(self._done.pop())

    def redo(self) -> None:
        if self._undone:
            self._done.append(self._undone.pop())

    def labels(self) -> dict[str, str | None]:
        """What undo would take back, and what redo would do again."""
        return {
            "undo": self._done[-1].label if len(self._done) > 1 else None,
            "redo": self._undone[-1].label if self._undone else None,
        }
