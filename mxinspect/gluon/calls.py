"""What is known of the call of a block that is under way."""

import os
import sys
import traceback
import warnings
import weakref
from types import FrameType
from typing import Any

from mxinspect.errors import MxinspectWarning
from mxinspect.gluon.framework import import_mxnet
from mxinspect.gluon.symbols import flattened

mx = import_mxnet()

CacheKey = tuple[list[Any], list[Any]]

_CALLS = {mx.gluon.Block.__call__.__code__, mx.gluon.HybridBlock.forward.__code__}
_LIBRARIES = (os.path.dirname(mx.__file__) + os.sep, os.path.dirname(__file__) + os.sep, "<string>")
_announced: weakref.WeakSet[Any] = weakref.WeakSet()


def outermost_call() -> tuple[Any, list[Any]]:
    """The outermost block that this thread is in, or None, and the arrays that it was fed.

    Read from the stack when it is needed, so that other calls pay nothing for it.
    """
    calls = [frame for frame in _frames() if frame.f_code in _CALLS]
    if not calls:
        return None, []
    local = calls[-1].f_locals
    return local["self"], flattened([local.get("x"), local["args"]])


def announce_emulation(block: Any) -> None:
    """Warns once for a whole cascade, at the user's line."""
    whole = outermost_call()[0]
    whole = block if whole is None else whole
    if whole not in _announced:
        _announced.add(whole)
        is_inside = [frame.f_code.co_filename.startswith(_LIBRARIES) for frame in _frames()]
        level = [*is_inside, False].index(False) + 1
        said = "Half precision is emulated: MXNet lacks CPU kernels for this graph."
        warnings.warn(said, MxinspectWarning, stacklevel=level)


def is_on_gpu(array: Any) -> bool:
    # An `mx.np` array's own `context` warns that it is now `ctx`, which MXNet 1.5 lacks.
    return (getattr(array, "ctx", None) or array.context).device_type == "gpu"


def cache_key(block: Any, args: Any) -> CacheKey:
    """Everything that a cached operator was built for, and that can change between two calls."""
    fed = [(x.dtype, is_on_gpu(x)) for x in flattened(args) if isinstance(x, mx.nd.NDArray)]
    return fed, [parameter.dtype for parameter in read_parameters(block)]


def read_parameters(block: Any) -> list[Any]:
    """Those that the cached operator reads, where this MXNet lists them."""
    read = [item for is_input, item in getattr(block, "_cached_op_args", ()) if not is_input]
    return read or list(block.collect_params().values())


def _frames() -> list[FrameType]:
    """The caller's frame, then those of its callers."""
    return [frame for frame, _ in traceback.walk_stack(sys._getframe(1))]
