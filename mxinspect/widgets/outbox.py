"""What waits to go to the browser.

Some hosts, such as Colab, deliver only what a kernel sends while it handles a message from the browser.
So no thread sends anything. It leaves its news here, and the next message from the browser takes it along.
"""

import threading
from typing import Any, NamedTuple

from mxinspect.widgets.screen import plain


class Mail(NamedTuple):
    traits: dict[str, Any]  # only the latest value of each
    answers: list[dict[str, Any]]
    buffers: list[bytes]  # an answer names one by its index


class Outbox:
    """Any thread may call any method."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._mail = Mail({}, [], [])

    def show(self, **traits: Any) -> None:
        traits = plain(traits)
        with self._lock:
            self._mail.traits.update(traits)

    def answer(self, request_id: str, found: Any) -> None:
        found = plain(found)
        with self._lock:
            if isinstance(found, bytes):
                self._mail.answers.append({"id": request_id, "buffer": len(self._mail.buffers)})
                self._mail.buffers.append(found)
            else:
                self._mail.answers.append({"id": request_id, "answer": found})

    def refuse(self, request_id: str, refusal: dict[str, Any]) -> None:
        with self._lock:
            self._mail.answers.append({"id": request_id, "refusal": plain(refusal)})

    def take(self) -> Mail:
        with self._lock:
            mail, self._mail = self._mail, Mail({}, [], [])
            return mail
