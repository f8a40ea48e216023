"""The widget: it carries synced traits to the browser, and requests back."""

from __future__ import annotations

import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anywidget
import traitlets

from mxinspect.checkpoint import Checkpoint
from mxinspect.errors import WrongCall
from mxinspect.progress import Progress
from mxinspect.text import html_text, printable
from mxinspect.views import bundle
from mxinspect.widgets import browser_requests
from mxinspect.widgets.actions import Actions
from mxinspect.widgets.calls import Named
from mxinspect.widgets.outbox import Outbox
from mxinspect.widgets.workbench import TRAITS, Workbench, described

if TYPE_CHECKING:
    from mxinspect.argument_types import Inputs
    from mxinspect.argument_types import Path as FilePath

_STATIC = Path(__file__).with_name("static")
_NOTHING_OPEN = "No checkpoint is open."
# Most requests end this soon, and their answers then need no second trip.
_GRACE_SECONDS = 0.03


class Inspector(anywidget.AnyWidget):
    """See what is wrong with a checkpoint, then fix, cast, test and save it.

    `source` is a path, as for `load`, or a Checkpoint. Without one the Inspector opens on its picker,
    and with a tree of checkpoints on their survey. `node` names a node or a variable to select.
    `params`, `inputs` and `block` are as for `load`.
    A file that cannot be read is explained on the screen, and raises nothing.
    """

    _esm = bundle.script() + bundle.module(_STATIC / "inspector.js")
    _css = "\n".join([bundle.styles(), *(path.read_text("utf-8") for path in sorted(_STATIC.glob("*.css")))])

    def __init__(
        self,
        source: FilePath | Checkpoint | None = None,
        params: FilePath | None = None,
        inputs: Inputs | None = None,
        *,
        node: str | None = None,
        block: str | None = None,
    ) -> None:
        is_path = isinstance(source, str | os.PathLike)
        if not (is_path or source is None or isinstance(source, Checkpoint)):
            raise WrongCall(f"Inspector takes a path or a Checkpoint, not {type(source).__name__}.")
        if not is_path and params is not None:
            raise WrongCall("Inspector takes params only with the path of a symbol file.")
        if not is_path and block is not None:
            raise WrongCall("Inspector takes block only with the path of a params file.")
        if source is None and (inputs is not None or node is not None):
            raise WrongCall("Inspector takes inputs and node only with a checkpoint.")
        self.add_traits(**{f"_{name}": traitlets.Any().tag(sync=True) for name in TRAITS})
        # The browser loads the script while the checkpoint is read.
        super().__init__()
        self._outbox, self._delivering = Outbox(), threading.Lock()
        self._workbench = workbench = Workbench(self._outbox.show)
        self.on_msg(self._hear)
        actions, given = Actions(workbench, Progress(), workbench.settings.values), _for_the_code(inputs)
        workbench.clear()
        if isinstance(source, Checkpoint):
            actions.adopt(source, given, node)
        elif source is not None:
            options = {"path": os.fspath(source), "params": params and os.fspath(params), "inputs": given}
            options |= {"node": node, "block": block}
            actions.carry_out("open", options)
            if actions.finder.misses and not actions.finder.lab_root:
                workbench.pending_open = options
        self._deliver()

    @property
    def checkpoint(self) -> Checkpoint | None:
        """The checkpoint on screen, with every fix and cast so far. None until one is open."""
        snapshot = self._workbench.history.current
        return snapshot.checkpoint if snapshot else None

    def close(self) -> None:
        if hasattr(self, "_workbench"):
            self._workbench.close()
        super().close()

    def _hear(self, _: object, message: dict[str, Any], buffers: list[memoryview]) -> None:
        """A message without a request only collects what is in the outbox."""
        threads, request = self._workbench.threads, message.get("request")
        if request in browser_requests.IMMEDIATE:
            self._answer(message, buffers)
        elif request:
            threads.start(lambda: self._answer(message, buffers))
        self._deliver(_GRACE_SECONDS if request else 0)

    def _answer(self, message: dict[str, Any], buffers: list[memoryview]) -> None:
        try:
            found = browser_requests.answer(self._workbench, message["request"], message["options"], buffers)
            self._outbox.answer(message["id"], found)
        except Exception as error:
            self._outbox.refuse(message["id"], described(error))

    def _deliver(self, grace_seconds: float = 0) -> None:
        """The one place that sends. It runs only in a cell, or on a message from the browser."""
        with self._delivering:  # in JupyterLab those two can be different threads
            # Asked first, or a thread could post its last news and end unseen.
            is_done = self._workbench.threads.end_within(grace_seconds)
            mail = self._outbox.take()
            with self.hold_sync():
                for name, value in mail.traits.items():
                    setattr(self, f"_{name}", value)
            self.send({"answers": mail.answers, "isWorking": not is_done}, mail.buffers)

    def _verdict(self) -> str:
        snapshot = self._workbench.history.current
        if snapshot is None:
            opened, survey, notice = map(self._workbench.shown.__getitem__, ("opened", "survey", "notice"))
            if opened.get("isSurveying"):
                return f"Surveying the checkpoints in {opened['path']}."
            if notice:
                return notice["text"]
            return survey["headline"] if survey else _NOTHING_OPEN
        changed = ", changed in memory" if snapshot.model.applied else ""
        return f"{snapshot.model.name}{changed}: {snapshot.diagnosis.verdict}"

    def __repr__(self) -> str:
        return printable(f"<Inspector {self._verdict()}>")

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """The HTML is what a viewer shows in which widgets do not run, such as GitHub's."""
        data, metadata = super()._repr_mimebundle_(**options)
        if snapshot := self._workbench.history.current:
            from mxinspect.views.summary import summary_html

            data["text/html"] = summary_html(snapshot.diagnosis)
        else:
            data["text/html"] = f'<p class="tex2jax_ignore mathjax_ignore">{html_text(self._verdict())}</p>'
        return data, metadata


def _for_the_code(inputs: Any) -> Any:
    """Arrays cannot be written out as code, so the Code tab calls them `inputs`."""

    def is_literal(value: Any) -> bool:
        if isinstance(value, dict | list | tuple):
            return all(map(is_literal, value.values() if isinstance(value, dict) else value))
        return value is None or type(value) in (str, int)

    if isinstance(inputs, os.PathLike):
        return os.fspath(inputs)
    return inputs if is_literal(inputs) else Named("inputs", inputs)
