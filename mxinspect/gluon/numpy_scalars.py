"""MXNet passes a tuple to its library as text, in which NumPy 2 writes `np.int64(2)` for 2."""

import ctypes
import re
from collections.abc import Sequence
from typing import Any

from mxinspect.gluon.framework import import_mxnet

_stock_set_attr = import_mxnet().sym.Symbol._set_attr

# The modules that pass on the attributes of operators and of data iterators.
MODULES = ("mxnet._ctypes.ndarray", "mxnet._ctypes.symbol", "mxnet.io.io")
_SCALAR = re.compile(r"\bnp\.(?:(?:u?int|float)\d+\(([^()]*)\)|(True|False)_)")


def c_str_array(strings: Sequence[str]) -> Any:
    """MXNet's function of this name, which also writes such numbers plainly."""
    array = (ctypes.c_char_p * len(strings))()
    array[:] = [(_plain(text) if "np." in text else text).encode() for text in strings]
    return array


def set_attr(symbol: Any, **attributes: Any) -> None:
    """`Symbol._set_attr`, through which a variable gets its shape."""
    _stock_set_attr(symbol, **{key: _plain(x) if isinstance(x, str) else x for key, x in attributes.items()})


def _plain(text: str) -> str:
    return _SCALAR.sub(r"\1\2", text)
