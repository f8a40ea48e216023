"""The threads that work for one Inspector."""

import threading
from collections.abc import Callable


class Threads:
    """Counts them, because the browser must keep asking for news until the last has ended."""

    def __init__(self) -> None:
        self._running = 0
        self._ended = threading.Condition()

    def start(self, work: Callable[[], object]) -> threading.Thread:
        def run() -> None:
            try:
                work()
            finally:
                with self._ended:
                    self._running -= 1
                    self._ended.notify_all()

        thread = threading.Thread(target=run, name="mxinspect", daemon=True)
        with self._ended:
            thread.start()
            self._running += 1
        return thread

    def end_within(self, seconds: float) -> bool:
        with self._ended:
            return self._ended.wait_for(lambda: not self._running, seconds)
