"""What MXNet asks of NumPy and Python that they have since removed. Both are left as they were found."""

import importlib.util
import math
import re
import sys
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

# MXNet only takes note of these while it is imported.
NUMPY_FUNCTIONS = "alltrue in1d mirr msort npv pmt ppmt product pv rate round_ sometrue trapz"
_NUMPY_CONSTANTS = {
    "bool": bool,
    "PZERO": 0.0,
    "NZERO": -0.0,
    "PINF": math.inf,
    "NINF": -math.inf,
    "Inf": math.inf,
    "NAN": math.nan,
    "NaN": math.nan,
}
# These it looks up much later: to index with booleans, to pad, or to stop training early.
_USED_LATER = {"bool": bool, "int": int, "Inf": math.inf, "compat": types.SimpleNamespace(basestring=str)}


@contextmanager
def old_numpy_names(np: types.ModuleType) -> Iterator[None]:
    functions = {name: _removed_function(np, name) for name in NUMPY_FUNCTIONS.split()}
    added = {name: value for name, value in (_NUMPY_CONSTANTS | functions).items() if name not in vars(np)}
    vars(np).update(added)
    try:
        yield
    finally:
        for name in added:
            del vars(np)[name]


def _removed_function(np: types.ModuleType, name: str) -> Callable[..., Any]:
    """Called after the import, it raises NumPy's own error, which names the successor."""
    return lambda *args, **options: getattr(np, name)(*args, **options)


def give_mxnet_its_own_numpy(np: types.ModuleType) -> None:
    """In MXNet's modules alone, the name of NumPy comes to mean NumPy with the old names as well."""
    own = types.ModuleType(np.__name__)
    vars(own).update(_USED_LATER, __getattr__=lambda name: getattr(np, name))
    for name, module in list(sys.modules.items()):
        if name.startswith("mxnet.") and module is not None:
            vars(module).update({key: own for key, value in vars(module).items() if value is np})


@contextmanager
def distutils_stand_in() -> Iterator[None]:
    """Python 3.12 removed `distutils.version`. MXNet only compares NumPy's version with it."""
    if "distutils" in sys.modules or importlib.util.find_spec("distutils"):
        yield
        return
    version = types.ModuleType("distutils.version")
    vars(version).update(LooseVersion=_release, StrictVersion=_release)
    sys.modules.update({"distutils": types.ModuleType("distutils"), "distutils.version": version})
    try:
        yield
    finally:
        del sys.modules["distutils"], sys.modules["distutils.version"]


def _release(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version))
