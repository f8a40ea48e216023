"""Runs the work of the buttons off the kernel's main thread, one task after another."""

from __future__ import annotations

import threading
from collections.abc import Callable

from mxinspect.progress import Progress
from mxinspect.widgets.threads import Threads


class Tasks:
    """`show(task=...)` puts the running task's label and progress on the screen."""

    def __init__(self, show: Callable[..., None], threads: Threads) -> None:
        self._show, self._threads = show, threads
        self._lock = threading.Lock()
        self._progress = Progress()
        self._last_request: object = None  # while it waits or runs
        self.last_thread: threading.Thread | None = None

    def start(self, label: str | None, work: Callable[[Progress], None], request: object) -> None:
        """Run `work` once the tasks before it have ended. With a label, show its progress meanwhile.

        A labelled `request` that equals the one before it, which has not ended, is a double click.
        """

        def report(message: str, share: float | None) -> None:
            self._show(task={"label": label, "message": message, "share": share})

        def run() -> None:
            if before:
                before.join()
            self._progress = progress = Progress(report if label else None)
            self._show(task=label and {"label": label})
            try:
                work(progress)
            finally:
                with self._lock:
                    if self._last_request is request:
                        self._last_request = None
                self._show(task=None)

        with self._lock:
            if not (label and request == self._last_request):
                before, self._last_request = self.last_thread, request
                self.last_thread = self._threads.start(run)

    def cancel(self) -> None:
        self._progress.cancel()
