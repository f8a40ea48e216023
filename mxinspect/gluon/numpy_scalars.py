"""MXNet passes a tuple to its library as text, in which NumPy 2 writes `np.int64(2)` for 2."""

import ctypes
import re
from collections.abc import Sequence
from typing import Any

# The modules that pass on the attributes of operators, of variables and of data iterators.
MODULES = ("mxnet._ctypes.ndarray", "mxnet._ctypes.symbol", "mxnet.io.io")
_SCALAR = re.compile(r"\bnp\.(?:(?:u?int|float)\d+\(([^()]*)\)|(True|False)_)")


def c_str_array(strings: Sequence[str]) -> Any:
    """MXNet's function of this name, which also writes such numbers plainly."""
    array = (ctypes.c_char_p * len(strings))()
    array[:] = [(_SCALAR.sub(r"\1\2", text) if "np." in text else text).encode() for text in strings]
    return array
