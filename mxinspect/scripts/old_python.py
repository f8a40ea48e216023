"""What programs from MXNet's time expect of NumPy and Python, by the module that no longer has it."""

import builtins
import math
import sys
import time
from collections import namedtuple
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from mxinspect.gluon.replacing import replace

_BUILT_IN_TYPES = {"bool": bool, "int": int, "float": float, "complex": complex, "object": object, "str": str}
NUMPY_VALUES = {
    **_BUILT_IN_TYPES,
    "long": int,
    "unicode": str,
    **dict.fromkeys(["Inf", "Infinity", "infty", "PINF"], math.inf),
    **dict.fromkeys(["NaN", "NAN"], math.nan),
    "NINF": -math.inf,
    "PZERO": 0.0,
    "NZERO": -0.0,
    "math": math,
}
NUMPY_SUCCESSORS = {
    "alltrue": "all",
    "sometrue": "any",
    "product": "prod",
    "cumproduct": "cumprod",
    "round_": "round",
    "trapz": "trapezoid",
    "row_stack": "vstack",
    "mat": "asmatrix",
    "float_": "float64",
    "complex_": "complex128",
    "cfloat": "complex128",
    "longfloat": "longdouble",
    "string_": "bytes_",
    "unicode_": "str_",
    "bool8": "bool_",
    "int0": "intp",
    "uint0": "uintp",
    "typeDict": "sctypeDict",
}


def _numpy(undo: ExitStack, np: Any) -> None:
    def asfarray(values: Any, dtype: Any = float) -> Any:
        return np.asarray(values, dtype if np.issubdtype(dtype, np.inexact) else float)

    old = {
        **NUMPY_VALUES,
        **{name: getattr(np, new) for name, new in NUMPY_SUCCESSORS.items() if name not in vars(np)},
        "alen": len,
        "asfarray": asfarray,
        "asscalar": lambda array: array.item(),
        "in1d": lambda values, *args, **options: np.isin(values, *args, **options).ravel(),
        "msort": lambda values: np.sort(values, axis=0),
        **{
            name: value
            for name, value in vars(getattr(np, "exceptions", object)).items()
            if name[0].isupper()
        },
    }
    lent = _lend(undo, np, old)
    starred = [name for name in lent if not hasattr(builtins, name)]
    replace(undo, np, {"__all__": [*np.__all__, *starred]})
    if not hasattr(np.ndarray, "tostring"):
        _restore_bytes(undo, np)


def _restore_bytes(undo: ExitStack, np: Any) -> None:
    """`array.tostring()`, which MXNet's own `recordio.pack` calls, and the binary mode of `fromstring`."""
    import ctypes
    import gc

    parse = np.fromstring

    def fromstring(string: Any, dtype: Any = float, count: int = -1, sep: str = "", **options: Any) -> Any:
        if sep:
            return parse(string, dtype, count, sep=sep, **options)
        return np.frombuffer(string.encode() if isinstance(string, str) else string, dtype, count).copy()

    replace(undo, np, {"fromstring": fromstring})
    # A class that is written in C refuses setattr, so this goes to the dict behind it.
    (methods,) = gc.get_referents(vars(np.ndarray))
    methods["tostring"] = methods["tobytes"]
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(np.ndarray))
    undo.callback(ctypes.pythonapi.PyType_Modified, ctypes.py_object(np.ndarray))
    undo.callback(methods.pop, "tostring")


def _collections(undo: ExitStack, collections: Any) -> None:
    from collections import abc

    _lend(undo, collections, {name: value for name, value in vars(abc).items() if name[0].isupper()})


def _inspect(undo: ExitStack, inspect: Any) -> None:
    ArgSpec = namedtuple("ArgSpec", "args varargs keywords defaults")
    _lend(undo, inspect, {"getargspec": lambda function: ArgSpec(*inspect.getfullargspec(function)[:4])})


def _multiprocessing(undo: ExitStack, context: Any) -> None:
    """Until Python 3.14 workers were forked on Linux, so old scripts have no main guard, and pass lambdas.

    Only the default changes: `set_start_method` still works.
    """
    if sys.platform == "linux":
        replace(undo, context._default_context, {"_default_context": context._concrete_contexts["fork"]})


def _gluoncv(undo: ExitStack, check: Any) -> None:
    """GluonCV refuses to be imported beside PyTorch 2, though its MXNet side has no use for PyTorch."""
    require = getattr(check, "_require_pytorch_version", None)

    def require_or_go_without(*args: Any, **options: Any) -> None:
        try:
            require(*args, **options)  # type: ignore[misc]
        except RuntimeError as error:
            raise ImportError(str(error)) from error

    if require:
        replace(undo, check, {"_require_pytorch_version": require_or_go_without})


def _lend(undo: ExitStack, module: Any, values: dict[str, Any]) -> list[str]:
    lacking = {name: value for name, value in values.items() if name not in vars(module)}
    replace(undo, module, lacking)
    return list(lacking)


RESTORERS: dict[str, Callable[[ExitStack, Any], object]] = {
    "numpy": _numpy,
    "collections": _collections,
    "inspect": _inspect,
    "fractions": lambda undo, module: _lend(undo, module, {"gcd": math.gcd}),
    "time": lambda undo, module: _lend(undo, module, {"clock": time.process_time}),
    "multiprocessing.context": _multiprocessing,
    "gluoncv.check": _gluoncv,
}
