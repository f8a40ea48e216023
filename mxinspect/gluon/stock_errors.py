"""Our errors as a drop-in raises them: each is also of the class that stock MXNet raises in its place."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mxinspect.errors import UnreadableFile, WrongCall
from mxinspect.gluon.framework import import_mxnet

MXNetError: Any = import_mxnet().MXNetError


class CannotLoad(WrongCall, AssertionError):
    """Parameters do not fit a block. Stock raises AssertionError or ValueError."""


class CannotRun(WrongCall, MXNetError):
    """A block lacks values, or was fed what it cannot take."""


class CannotRead(UnreadableFile, MXNetError, ValueError):
    """A file is missing or damaged. Stock raises ValueError for a zeroed tail, and in NumPy mode."""


@contextmanager
def as_mxnet_error() -> Iterator[None]:
    try:
        yield
    except UnreadableFile as error:
        raise CannotRead(error.path, error.cause, error.code) from None
