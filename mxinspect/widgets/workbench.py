"""What an Inspector holds: its history and settings, and the synced traits that follow from them."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from mxinspect import temporary
from mxinspect.errors import Cancelled, MxinspectError
from mxinspect.progress import Progress
from mxinspect.widgets import paths, screen
from mxinspect.widgets.history import History, Result, Snapshot
from mxinspect.widgets.origin import Origin
from mxinspect.widgets.settings import Settings
from mxinspect.widgets.surveys import Survey
from mxinspect.widgets.tasks import Tasks
from mxinspect.widgets.threads import Threads
from mxinspect.widgets.transfers import Transfers

# These belong to a snapshot, so undo brings them back.
_FACTS = ("scene", "checked", "shapes", "quantized", "pins")
RESULTS = ("plan", "forward", "values", "comparison", "diff", "export", "verification")
TRAITS = (
    *_FACTS,
    *RESULTS,
    *("opened", "disk", "code", "unsaved", "survey", "settings", "selected", "notice", "task", "choices"),
)


class Workbench:
    """`show(**traits)` is given the traits that have changed. Any thread may call any method."""

    def __init__(self, show: Callable[..., None]) -> None:
        self._show = show
        self.shown: dict[str, Any] = {}
        self._lock = threading.RLock()
        self._background = Progress()
        self._analysed: Snapshot | None = None
        self._without_checkpoint: dict[str, Any] | None = {}  # what `opened` holds while none is shown
        self._settings_are_for: object = None  # the files that the typed names are about
        self._edits_heard: dict[str, int] = {}  # by view, which ignores the echo of its older keystrokes
        temporary.watch_signals()  # the threads that do the work cannot
        self.history, self.settings, self.transfers = History(), Settings(), Transfers()
        self.threads = Threads()
        self.tasks = Tasks(self.show, self.threads)
        self.notice: Result | None = None
        self.survey: Survey | None = None  # the last one, which stays while its rows are opened
        self.pending_open: dict[str, Any] | None = None  # a path not found yet, perhaps under Lab's root

    @property
    def on_screen(self) -> Snapshot | None:
        return self.history.current if self._without_checkpoint is None else None

    def show(self, **traits: Any) -> None:
        with self._lock:
            changed = {
                name: x for name, x in traits.items() if name not in self.shown or self.shown[name] != x
            }
            self.shown |= changed
            self._show(**changed)

    def refresh(self, **traits: Any) -> None:
        """Show what is true now. This is the one place where results and messages come and go."""
        with self._lock:
            snapshot, settings = self.on_screen, self.settings.values
            if self.notice and not self.notice.origin.is_current(settings):
                self.notice = None
            results = {name: snapshot and snapshot.result(name, settings) for name in RESULTS}
            latest = self.history.latest_of_each_source()
            self.show(
                **{name: snapshot and snapshot.facts.get(name) for name in _FACTS},
                **{name: result and result.shown for name, result in results.items()},
                disk=snapshot and screen.disk(snapshot),
                code=snapshot and snapshot.code.text(settings["folder"]),
                unsaved=[screen.unsaved(each, settings["folder"]) for each in latest if each.is_unsaved],
                survey=self.survey and self.survey.head(latest),
                settings={"values": settings, "editsHeard": self._edits_heard},
                notice=self.notice and self.notice.shown,
                **traits,
            )

    def check_disk(self) -> None:
        """Notice files that have changed or gone, and a change of the working folder."""
        with self._lock:
            snapshot, latest = self.on_screen, self.history.latest_of_each_source()
            origins = [each.saved for each in latest]
            if snapshot:
                origins += [snapshot.source.origin, *(x.origin for x in snapshot.results.values())]
            elif self.survey:
                origins.append(self.survey.origin)
            if self.notice:
                origins.append(self.notice.origin)
        for origin in origins:
            origin.check_files()
        self.follow_working_folder()
        self.refresh()

    def follow_working_folder(self) -> None:
        with self._lock:
            if paths.working_folder() != self.settings.values["folder"]:
                self.settings.change(folder=paths.working_folder())
                if self.on_screen:
                    self.show_current()
                elif (self._without_checkpoint or {}).get("isSurvey"):
                    self.show_survey()

    def edit(self, changes: dict[str, Any], view: str = "", number: int = 0) -> None:
        """Change settings. A view numbers its edits."""
        with self._lock:
            self.settings.change(**changes)
            self._edits_heard = self._edits_heard | {view: number}
            self.refresh()

    def tell(self, tone: str, text: str, origin: Origin | None = None, **more: Any) -> None:
        """A message stays until the next click, or until something in its `origin` changes."""
        with self._lock:
            self.notice = Result({"tone": tone, "text": text, **more}, origin or Origin())
            self.refresh()

    def dismiss(self) -> None:
        with self._lock:
            self.notice = None
            self.refresh()

    def put(self, snapshot: Snapshot, *lines: str, **results: Result | None) -> None:
        """Keep results, and the code that gave them, with their snapshot. None removes a result."""
        with self._lock:
            snapshot.code = snapshot.code.then(*lines)
            snapshot.results = {name: x for name, x in (snapshot.results | results).items() if x}
            self.refresh()

    def put_facts(self, snapshot: Snapshot, **facts: Any) -> None:
        with self._lock:
            snapshot.facts |= facts
            self.refresh()

    @contextmanager
    def replacing(self, snapshot: Snapshot, name: str) -> Iterator[None]:
        """If the work fails, the earlier result goes: it would pass for the answer to what was just asked."""
        try:
            yield
        except BaseException:
            self.put(snapshot, **{name: None})
            raise

    @contextmanager
    def opening(self, path: str, params: str | None = None) -> Iterator[None]:
        """If the work fails, what was open goes: it would pass for what the path holds."""
        try:
            yield
        except Exception:
            self.clear(path=path, params=params)
            raise

    def show_survey(self) -> None:
        if self.survey:
            self.clear(path=self.survey.path, isSurvey=True)

    def clear(self, **opened: Any) -> None:
        """Show a path with no checkpoint under it. What was open can be gone back to."""
        with self._lock:
            self._without_checkpoint = opened
            previous = self.history.current and os.path.basename(self.history.current.model.name)
            self.refresh(opened={**opened, "previous": previous})

    def push(self, snapshot: Snapshot) -> None:
        snapshot.facts |= screen.first_facts(snapshot)
        with self._lock:
            self.history.push(snapshot)
            self.show_current()

    def show_current(self) -> None:
        with self._lock:
            if snapshot := self.history.current:
                if snapshot is not self._analysed:
                    self._background.cancel()
                    self._analysed = None
                has_graph = snapshot.model.graph is not None  # a fix can give lone arrays a graph
                if (snapshot.source, has_graph) != self._settings_are_for:
                    self._settings_are_for = snapshot.source, has_graph
                    self.settings.reset_for_other_files(has_graph)
                self.settings.suggest_names(*screen.suggested_names(snapshot))
                self._without_checkpoint = None
                self.refresh(opened={**screen.opened(snapshot), **self.history.labels()})

    def analyse(self, snapshot: Snapshot) -> None:
        """Start the slow work that follows the first drawing: the shapes, and the scan of the values."""
        with self._lock:
            if snapshot is self._analysed or snapshot is not self.history.current:
                return
            self._analysed = snapshot
            progress = self._background = Progress()

        def work() -> None:
            model = snapshot.model
            if "shapes" not in snapshot.facts:
                self.put_facts(snapshot, shapes=screen.shapes(model), quantized=screen.is_quantized(model))
            if not snapshot.diagnosis.values_are_read:
                snapshot.checkpoint.check(progress=progress)
                snapshot.is_scanned = True
                self.put_facts(snapshot, checked=screen.checked(snapshot.diagnosis))

        self.in_background(work)

    def in_background(self, work: Callable[[], None]) -> None:
        """An error goes on the screen, because a thread has nowhere else to report it."""

        def run() -> None:
            try:
                work()
            except Cancelled:
                pass
            except Exception as error:
                self.tell("error", **described(error))

        self.threads.start(run)

    def close(self) -> None:
        self.tasks.cancel()
        self._background.cancel()


def described(error: Exception) -> dict[str, Any]:
    """One line for the reader and, for a fault in mxinspect itself, the traceback for a bug report."""
    if isinstance(error, MxinspectError):
        return {"text": str(error)}
    if isinstance(error, OSError) and error.strerror:
        return {"text": f"{error.filename}: {error.strerror}" if error.filename else error.strerror}
    import traceback

    return {"text": f"A fault in mxinspect: {error!r}", "trace": "".join(traceback.format_exception(error))}
