"""What a result, a message or a question came from. It is shown only while all of that is unchanged."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from mxinspect.formats.pictures import are_pictures


@dataclass
class Origin:
    settings: dict[str, Any] = field(default_factory=dict)  # those that were read, with their values then
    stamps: dict[str, object] = field(default_factory=dict)  # by absolute path
    changed_files: tuple[str, ...] = ()  # as of the last `check_files`

    @staticmethod
    def of_files(paths: Iterable[str]) -> Origin:
        origin = Origin()
        origin.add_files(paths)
        return origin

    def add_files(self, paths: Iterable[str]) -> None:
        """A file that was added before keeps its first stamp."""
        absolute = (os.path.abspath(os.path.expanduser(path)) for path in paths)
        self.stamps = self.stamps | {path: _stamp(path) for path in absolute if path not in self.stamps}

    def include(self, other: Origin) -> None:
        self.settings, self.stamps = self.settings | other.settings, self.stamps | other.stamps

    def check_files(self) -> None:
        """Separate from `is_current`, which runs at every keystroke: there may be thousands of pictures."""
        self.changed_files = tuple(path for path, stamp in self.stamps.items() if _stamp(path) != stamp)

    def is_current(self, settings: Mapping[str, Any]) -> bool:
        return not self.changed_files and all(settings[name] == was for name, was in self.settings.items())


def _stamp(path: str) -> object:
    """A folder changes only with its pictures and subfolders, so outputs can be saved into it."""
    try:
        if os.path.isdir(path):
            names = (name for name in os.listdir(path) if not name.startswith((".", "__")))
            return {name for name in names if are_pictures(os.path.join(path, name))}
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
