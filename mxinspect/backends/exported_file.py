"""What `open_export` in an engine's exported.py gives: written files, opened as their owner would."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from mxinspect.backends.interface import Feeds

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Port(NamedTuple):
    """What a file says of one of its inputs. None is what it does not say."""

    dtype: str | None = None
    shape: tuple[int | str, ...] | None = None  # a dynamic axis is its name


class ExportedFile(Protocol):
    """Its methods raise RunFailed, and take the feeds by the names and in the order of `inputs`."""

    inputs: Mapping[str, Port]
    dtypes: Collection[str]  # of its weights

    def __call__(self, feeds: Feeds) -> list[NDArray[Any]]: ...

    def trace(self, feeds: Feeds, names: Collection[str]) -> dict[str, NDArray[Any]]:
        """Those of these inner tensors that it has."""
