"""A worker, held for a piece of work that may take several calls."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, Self, TypeVar

from mxinspect.errors import WrongCall
from mxinspect.model import NodeId
from mxinspect.progress import Progress
from mxinspect.running import worker
from mxinspect.running.runtime import Runtime

Result = TypeVar("Result")


class Session:
    """Use it in a `with` block, from one thread. `timeout` is for the whole block."""

    def __init__(
        self, engine: str, device: str, label: str, timeout: float | None, progress: Progress | None
    ) -> None:
        if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
            raise WrongCall(f"timeout must be a number of seconds above 0, not {timeout!r}.")
        self.engine, self.device, self.label = engine, device, label
        self.notes: list[str] = []  # why this engine and device, when they were not the first choice
        self.reusable = device == "cpu"  # an idle worker would sit on a GPU's memory
        self._timeout, self._progress = timeout, progress or Progress()

    def __enter__(self) -> Self:
        self._progress.report()
        self._deadline = None if self._timeout is None else time.monotonic() + self._timeout
        self._worker = worker.borrow(self.engine)
        self._used = False
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            may_wait = self.reusable and self._worker.alive
            if may_wait and self._worker.call(Runtime.release, (), time.monotonic() + 30, Progress()):
                return worker.keep(self._worker)
        except (worker.Crashed, worker.TimedOut):
            pass
        self._worker.stop()

    @property
    def step(self) -> NodeId | None:
        """What the last job said with `Runtime.step`."""
        return self._worker.step

    def call(self, function: Callable[..., Result], *args: Any) -> Result:
        """Run `function(runtime, *args)` in the worker. It must be importable there."""
        try:
            if not self._used:
                self._used = True
                self._worker.call(Runtime.reset, (self.device,), self._deadline, self._progress)
            return self._worker.call(function, args, self._deadline, self._progress)
        except worker.TimedOut:
            limit = f"its time limit of {self._timeout:g} s"
            raise worker.TimedOut(
                f"{self.label} was stopped at {limit}. A larger timeout allows more."
            ) from None
