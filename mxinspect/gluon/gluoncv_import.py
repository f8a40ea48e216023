"""Importing GluonCV, which predates NumPy 2, PyTorch 2 and Python 3.12, and wants much that no net needs."""

import importlib.machinery
import importlib.util
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any
from unittest import mock

from mxinspect.errors import MissingDependency
from mxinspect.gluon.framework import import_mxnet, reason_of
from mxinspect.gluon.old_names import distutils_stand_in

INSTALL = "pip install --no-deps gluoncv==0.10.5.post0"
# Only its data sets and its downloads use these.
_NOT_FOR_NETS = ("portalocker", "scipy", "scipy.io", "tqdm", "yaml", "PIL")


def import_gluoncv() -> Any:
    if importlib.util.find_spec("gluoncv") is None:
        raise MissingDependency(f"GluonCV is not installed. To install it, run `{INSTALL}`.")
    with gluoncv_importable():
        try:
            return importlib.import_module("gluoncv")
        except MissingDependency:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {reason_of(error)}"
            raise MissingDependency(f"GluonCV is installed, but importing it failed: {cause}") from error


@contextmanager
def gluoncv_importable() -> Iterator[None]:
    """Within this, anybody's `import gluoncv` works, and NumPy has the old names that its nets use."""
    import numpy as np

    added = {name: kind for name, kind in (("float", float), ("int", int)) if name not in vars(np)}
    vars(np).update(added)
    sys.meta_path.insert(0, _Finder)
    try:
        yield
    finally:
        sys.meta_path.remove(_Finder)
        for name in added:
            del vars(np)[name]


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
        spec = importlib.machinery.PathFinder.find_spec(name) if name == "gluoncv" else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
        return spec


class _Loader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        import_mxnet()
        absent = [name for name in _NOT_FOR_NETS if not importlib.util.find_spec(name.partition(".")[0])]
        # It refuses to be imported beside PyTorch 2.
        stand_ins: dict[str, Any] = {name: mock.Mock() for name in absent} | {"torch": None}
        hidden = {name: sys.modules[name] for name in stand_ins if name in sys.modules}
        sys.modules.update(stand_ins)
        try:
            with warnings.catch_warnings(), distutils_stand_in():
                warnings.simplefilter("ignore")
                super().exec_module(module)
        finally:
            for name in stand_ins:
                del sys.modules[name]
            sys.modules.update(hidden)
