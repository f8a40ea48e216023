"""Everything that is in force under the extension and under `mxinspect python`."""

from __future__ import annotations

import functools
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import ModuleType
from typing import TYPE_CHECKING, Any

from mxinspect.gluon.replacing import replace
from mxinspect.scripts import old_distutils
from mxinspect.scripts.import_hook import Around, ImportHook
from mxinspect.scripts.old_python import RESTORERS

if TYPE_CHECKING:
    from mxinspect.scripts.explanation import Explanation

# The files that `nd.load` and `sym.load` were last given: nothing in an array or a symbol tells its file.
recent_files: dict[str, deque[str]] = {"params": deque(maxlen=8), "symbol": deque(maxlen=8)}


class Session:
    """In force from its creation until `close`. It imports neither NumPy nor MXNet, but waits for them."""

    def __init__(self) -> None:
        self._undo = ExitStack()
        self._is_patched = False
        self._imports_under_way = 0
        hook, distutils = ImportHook(self._around), old_distutils.Finder()
        sys.meta_path[:] = [hook, *sys.meta_path, distutils]
        self._undo.callback(_remove_finders, hook, distutils)
        for name, restore in RESTORERS.items():
            if module := sys.modules.get(name):
                restore(self._undo, module)
        with self._then_patch():  # MXNet may be there already
            pass

    def close(self) -> None:
        self._undo.close()

    def explanation_of(self, error: BaseException) -> Explanation | None:
        """What to show under a traceback. None for an error that is not a model's, or if explaining fails."""
        if isinstance(error, Exception) and (
            sys.modules.get("mxnet") or isinstance(error, ImportError | OSError)
        ):
            with suppress(Exception):  # a fault of ours must never take the place of the user's own error
                from mxinspect.scripts.diagnosing import diagnose

                return diagnose(error)
        return None

    def _around(self, name: str) -> Around | None:
        if name == "mxnet":
            return self._importing_mxnet
        if name.startswith("mxinspect.gluon.") and not self._is_patched:
            return self._then_patch
        return self._then_restore if name in RESTORERS else None

    @contextmanager
    def _then_restore(self, module: ModuleType) -> Iterator[None]:
        yield
        RESTORERS[module.__name__](self._undo, module)

    @contextmanager
    def _importing_mxnet(self, module: ModuleType) -> Iterator[None]:
        with self._then_patch():
            from mxinspect.gluon import framework

            if not hasattr(module, "nd"):  # as it has when it is reloaded
                framework.forget_failed_import()
            with framework.importing_mxnet():
                yield

    @contextmanager
    def _then_patch(self, _: ModuleType | None = None) -> Iterator[None]:
        """The patch needs MXNet and our Gluon modules whole, and any of those may be what imports MXNet."""
        self._imports_under_way += 1
        try:
            yield
        finally:
            self._imports_under_way -= 1
        if not (self._imports_under_way or self._is_patched) and (mx := sys.modules.get("mxnet")):
            from mxinspect import gluon
            from mxinspect.scripts import old_scalars

            self._is_patched = True
            self._undo.enter_context(gluon.patch())
            old_scalars.restore(self._undo, mx)
            for kind, module in ("params", mx.nd), ("symbol", mx.sym):
                replace(self._undo, module, {"load": _recording(module.load, recent_files[kind])})
                self._undo.callback(recent_files[kind].clear)


def _recording(load: Callable[[str], Any], files: deque[str]) -> Callable[[str], Any]:
    @functools.wraps(load)
    def recorded(fname: str) -> Any:
        loaded = load(fname)
        files.appendleft(os.path.abspath(fname))
        return loaded

    return recorded


def _remove_finders(hook: ImportHook, distutils: old_distutils.Finder) -> None:
    sys.meta_path[:] = [finder for finder in sys.meta_path if finder not in (hook, distutils)]
    for name in old_distutils.MODULES:
        if getattr(sys.modules.get(name), "__loader__", None) is distutils:
            del sys.modules[name]
