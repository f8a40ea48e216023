"""The caller's end of a worker process. The other end is serving.py."""

from __future__ import annotations

import atexit
import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

from mxinspect.backends.registry import backends
from mxinspect.errors import RunFailed
from mxinspect.model import NodeId
from mxinspect.progress import Progress
from mxinspect.running.wire import GREETING, read_message, write_message
from mxinspect.text import printable

IDLE_SECONDS = 120  # how long a worker waits for another job, with its framework imported
_POLL_SECONDS = 0.05
# A worker is used again only while these are as they were when it started.
_SETTINGS = ("CUDA", "MXNET", "OMP_", "MKL", "PYTHON", "PYTORCH", "LD_")
_EXACT_ARITHMETIC = {
    "MXNET_SUBGRAPH_BACKEND": "NONE",  # oneDNN's fused float32 results can be wrong
    "MXNET_USE_FUSION": "0",  # on a GPU, fused float16 operators do not round between them
    "NVIDIA_TF32_OVERRIDE": "0",  # from sm_80 on, cuBLAS and cuDNN would give float32 a 10-bit mantissa
}


class Crashed(RunFailed):
    """The worker died in the middle of a job."""


class TimedOut(RunFailed):
    """The worker was stopped at the time limit."""


class Worker:
    """A child process that runs one function at a time with one engine at hand."""

    def __init__(self, engine: str, starts_early: bool = False) -> None:
        self.engine = engine
        self.settings = settings()
        self.step: NodeId | None = None  # the node that the job last said it would run
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  (closed by stop)
        self._replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        # The current folder stays off the path: beside a downloaded checkpoint there may be a mxnet.py.
        path = dict.fromkeys([*filter(None, map(str, sys.path)), str(Path(__file__).parents[2])])
        self._process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                "mxinspect.running.serving",
                engine,
                *(["early"] if starts_early else []),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={
                **os.environ,
                "PYTHONPATH": os.pathsep.join(path),
                **_EXACT_ARITHMETIC,
            },
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        threading.Thread(target=self._listen, args=(self._process.stdout,), daemon=True).start()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(
        self, function: Callable[..., Any], args: tuple[Any, ...], deadline: float | None, progress: Progress
    ) -> Any:
        """The function's result. Unless it ends by returning or raising, the worker is stopped."""
        request = pickle.dumps((function, args), pickle.HIGHEST_PROTOCOL)
        self.step = None
        try:
            with contextlib.suppress(OSError, ValueError):  # a dead worker shows as the end of its replies
                assert self._process.stdin
                write_message(self._process.stdin, request)
            kind, value = self._outcome(deadline, progress)
        except BaseException:  # an interrupted notebook cell too
            self.stop()
            raise
        if kind == "error":
            raise value
        return value

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._log.close()
        with contextlib.suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()

    def _outcome(self, deadline: float | None, progress: Progress) -> tuple[str, Any]:
        while True:
            progress.report()
            if deadline is not None and time.monotonic() > deadline:
                raise TimedOut("The time limit ran out.")
            try:
                reply = self._replies.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            if reply is None:
                self._replies.put(None)  # for any later call
                raise Crashed(self._crash_message())
            kind, value = pickle.loads(reply)
            if kind == "progress":
                progress.report(*value)
            elif kind == "step":
                self.step = value
            else:
                return kind, value

    def _listen(self, replies: IO[bytes]) -> None:
        with replies:
            # A site's start-up hook may have printed before the worker took the pipe for itself.
            if any(line.endswith(GREETING) for line in replies):
                while (reply := read_message(replies)) is not None:
                    self._replies.put(reply)
        self._replies.put(None)

    def _crash_message(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        status = self._process.returncode or 0
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        if status == -getattr(signal, "SIGKILL", 9):
            how = "killed, which is what the system does when memory runs out"
        said = [] if self._log.closed else self._last_error()
        return f"The worker process crashed ({how})." + "".join(f" It said: {line}" for line in said)

    def _last_error(self) -> list[str]:
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 8192))
        lines = self._log.read().decode(errors="replace").splitlines()
        errors = [line for line in lines if any(word in line.lower() for word in ("error", "check failed"))]
        return [printable(line.strip()[-300:]) for line in errors[-1:]]


def settings() -> tuple[Any, ...]:
    variables = sorted(item for item in os.environ.items() if item[0].startswith(_SETTINGS))
    return os.getpid(), tuple(sys.path), tuple(variables)


_idle: dict[str, tuple[Worker, threading.Timer]] = {}
_lock = threading.Lock()


def borrow(engine: str) -> Worker:
    """The engine's idle worker, or a new one."""
    with _lock:
        worker, timer = _idle.pop(engine, (None, None))
    if worker and timer:
        timer.cancel()
        if worker.settings == settings() and worker.alive:
            return worker
        worker.stop()
    return Worker(engine)


def start_early(engine: str) -> None:
    """Let a worker import its framework while the caller reads the checkpoint."""
    installed = (name for name in backends() if find_spec(name))
    first = next(installed, None) if engine == "auto" else engine
    if first in backends() and first not in _idle:
        keep(Worker(str(first), starts_early=True))


def keep(worker: Worker) -> None:
    """Let a worker wait a while for the next job."""
    timer = threading.Timer(IDLE_SECONDS, stop_idle, [worker])
    timer.daemon = True
    with _lock:
        if worker.alive and _idle.setdefault(worker.engine, (worker, timer))[0] is worker:
            return timer.start()
    worker.stop()


@atexit.register
def stop_idle(only: Worker | None = None) -> None:
    with _lock:
        for engine, (worker, timer) in list(_idle.items()):
            if only in (None, worker):
                del _idle[engine]
                timer.cancel()
                worker.stop()
