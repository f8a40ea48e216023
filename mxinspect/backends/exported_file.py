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

    def fix_draws(self) -> None:
        """From now on its random draws are those of transforms/fixed_draws.py."""

    def __call__(self, feeds: Feeds) -> list[NDArray[Any]]: ...

    def trace(self, feeds: Feeds, names: Collection[str]) -> dict[str, NDArray[Any]]:
        """Those of these inner tensors that it has."""


class WithFixedDraws:
    """A file that draws what every other program does. On its first feeds it must also run as it is."""

    def __init__(self, file: ExportedFile) -> None:
        self._file, self._is_fixed = file, False

    @property
    def dtypes(self) -> Collection[str]:
        return self._file.dtypes

    def __call__(self, feeds: Feeds) -> list[NDArray[Any]]:
        return self._fixed(feeds)(feeds)

    def trace(self, feeds: Feeds, names: Collection[str]) -> dict[str, NDArray[Any]]:
        return self._fixed(feeds).trace(feeds, names)

    def _fixed(self, feeds: Feeds) -> ExportedFile:
        if not self._is_fixed:
            self._file(feeds)
            self._file.fix_draws()
            self._is_fixed = True
        return self._file
