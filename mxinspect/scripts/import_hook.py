"""Doing something around the import of a module, without importing it."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Around = Callable[[ModuleType], AbstractContextManager[None]]


class ImportHook:
    """For the front of `sys.meta_path`. `around(name)` gives the context to run that module in, or None."""

    def __init__(self, around: Callable[[str], Around | None]) -> None:
        self._around = around
        self._searching: set[str] = set()  # another hook of this kind may ask all the finders again

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        around = self._around(name)
        if around is None or name in self._searching:
            return None
        self._searching.add(name)
        try:
            specs = (finder.find_spec(name, path, target) for finder in sys.meta_path)
            spec = next(filter(None, specs), None)
        finally:
            self._searching.remove(name)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader, around)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any, around: Around) -> None:
        self._loader, self._around = loader, around

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        with self._around(module):
            self._loader.exec_module(module)
