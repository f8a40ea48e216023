"""What every button starts from."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from typing import Any

import mxinspect
from mxinspect.errors import MxinspectWarning, WrongCall
from mxinspect.formats.pictures import are_pictures
from mxinspect.progress import Progress
from mxinspect.views.tables import Table
from mxinspect.widgets.calls import Call, Named
from mxinspect.widgets.history import Result, Snapshot
from mxinspect.widgets.origin import Origin
from mxinspect.widgets.paths import Finder
from mxinspect.widgets.workbench import Workbench

PACKAGE = Named("mxinspect", mxinspect)
FALSE = Named("False", False)  # for an option whose default is True, since Call leaves a plain False out
# The screen says these, so they need not be printed under some cell as well.
warnings.filterwarnings("ignore", category=MxinspectWarning, module=Call.__module__)


class Click:
    """One click, with the settings of its moment.

    Each setting and file that it reads is recorded in `origin`, which all that it shows then carries.
    """

    def __init__(self, workbench: Workbench, progress: Progress, settings: Mapping[str, Any]) -> None:
        self.workbench, self.progress, self._settings = workbench, progress, settings
        self.origin = Origin()
        current = workbench.history.current
        self.finder = Finder(current.source.folder if current else None)

    @property
    def snapshot(self) -> Snapshot:
        if self.workbench.history.current is None:
            raise WrongCall("Open a checkpoint first.")
        return self.workbench.history.current

    def _setting(self, name: str) -> Any:
        value = self.origin.settings[name] = self._settings[name]
        return value.strip() if isinstance(value, str) else value

    def _number(self, name: str, kind: type[float] = float) -> float | None:
        """None for an empty field, which leaves the call its default."""
        text = self._setting(name)
        try:
            return kind(text) if text else None
        except ValueError:
            raise WrongCall(f"The {name.replace('_', ' ')} must be a number, not {text!r}.") from None

    def _path(self, name: str) -> str:
        """The text of a field that holds a path."""
        text: str = self._setting(name)
        if text and not os.path.isabs(text):
            self._setting("folder")
        return text

    def _file(self, name: str, beside: str | None = None) -> str:
        """The file or folder to read that a field names, or "" if the field is empty."""
        path = self.finder.find(self._path(name), beside)
        self.origin.add_files([path] if path else [])
        return path

    def _inputs(self) -> object:
        """What "Run on" names. A shape that was refused, and is still in its field, stops the run."""
        snapshot = self.snapshot
        model = snapshot.checkpoint.with_inputs(snapshot.refused_shapes or None).check(quick=True).model
        path = self._file("inputs")
        if not (path and are_pictures(path)):
            return path or None
        from mxinspect.inference.inputs.picture_settings import picture_settings

        typed = {key: self._setting(key) for key in ("scale", "mean", "std", "channels", "white")}
        name, settings = picture_settings(model, **typed)
        call = Call(PACKAGE, "images", path, **settings)
        pictures = call.make()
        subfolders = set(map(os.path.dirname, pictures.files)) if os.path.isdir(path) else ()
        self.origin.add_files([*pictures.files, *subfolders])
        return Named(f"{{{name!r}: {call}}}", {name: pictures})

    def _labelled_inputs(self) -> dict[str, Any]:
        if self.snapshot.model.graph is None:  # nothing can run, and the two fields are hidden
            return {}
        return {"inputs": self._inputs(), "labels": self._file("labels") or None}

    def _device(self) -> dict[str, str | None]:
        engine, _, device = self._setting("device").partition(" ")
        return {"engine": engine or None, "device": device or None}

    def _node_name(self, version: int, node: list[int]) -> str:
        """What `cut` calls a top-level node that was clicked in the snapshot of this version."""
        from mxinspect.transforms import node_label

        if version != self.snapshot.version:
            raise WrongCall("The checkpoint has changed since that click.")
        return node_label(self.snapshot.model.require_graph("A selection"), node[0])

    def _earlier(self, name: str) -> Any:
        """The value of a result that is on screen, or None. This click then depends on all that it did."""
        result = self.snapshot.result(name, self._settings)
        if result:
            self.origin.include(result.origin)
        return result and result.value

    def _result(self, shown: dict[str, Any], value: Any = None, table: Table | None = None) -> Result:
        if "headline" in shown and not self.origin.is_current(self.workbench.settings.values):
            said = f"A setting changed meanwhile. With the earlier settings: {shown['headline']}"
            self.workbench.tell("error" if shown["tone"] == "error" else "note", said)
        return Result(shown, self.origin, value, table)

    def _push(self, snapshot: Snapshot) -> None:
        """The last point at which Cancel is heard, so a click is either cancelled or applied."""
        self.progress.report()
        self.workbench.push(snapshot)

    def _tell(self, tone: str, text: str, **more: Any) -> None:
        origin = Origin({"folder": self._settings["folder"]})
        origin.include(self.origin)
        if origin.is_current(self.workbench.settings.values):
            self.workbench.tell(tone, text, origin, **more)
        else:  # a field was edited during the work: its outcome is still news, but its question is void
            self.workbench.tell(tone, text, **more | {"replace": None})
