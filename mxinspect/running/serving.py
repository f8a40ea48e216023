"""The worker process: `python -m mxinspect.running.serving ENGINE`. The other end is worker.py."""

import gc
import os
import pickle
import queue
import signal
import sys
import threading
from contextlib import suppress
from typing import IO, Any

from mxinspect.errors import MxinspectError, RunFailed
from mxinspect.model import Model
from mxinspect.running.program_cache import KnownModels
from mxinspect.running.runtime import Runtime
from mxinspect.running.wire import GREETING, read_message, write_message
from mxinspect.text import printable

# A graph is many small objects and little garbage, so collecting often only costs time.
_OBJECTS_PER_COLLECTION = 50_000


def serve(engine: str, starts_early: bool) -> None:
    requests, replies = _take_pipes()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the caller decides
    waiting: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, waiting), daemon=True).start()

    def reply(kind: str, value: Any) -> None:
        write_message(replies, pickle.dumps((kind, value), pickle.HIGHEST_PROTOCOL))

    runtime, models = Runtime(engine, reply), KnownModels()
    if starts_early:
        with suppress(MxinspectError):  # the first job meets it again, and reports it
            runtime.engine  # noqa: B018
    while True:
        try:
            reply("result", _run(runtime, models, waiting.get()))
        except MxinspectError as error:
            reply("error", error)
        except MemoryError:
            reply("error", RunFailed("The worker process ran out of memory."))
        except Exception as error:  # unpickling a framework's own error would import it in the caller
            reply("error", RunFailed(printable(f"The worker failed with {type(error).__name__}: {error}")))


def _run(runtime: Runtime, models: KnownModels, request: bytes) -> Any:
    function, args = pickle.loads(request)
    return function(runtime, *(models.first_copy(x) if isinstance(x, Model) else x for x in args))


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Move the pipes off the standard streams, where frameworks print what they like."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    replies.write(GREETING)
    return requests, replies


def _listen(requests: IO[bytes], waiting: queue.SimpleQueue[bytes]) -> None:
    while (request := read_message(requests)) is not None:
        waiting.put(request)
    os._exit(0)  # the caller is gone, and a framework may be too busy to notice


if __name__ == "__main__":
    serve(sys.argv[1], starts_early=sys.argv[2:] == ["early"])
