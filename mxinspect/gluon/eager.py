"""float16 in a block that is not hybridized, where MXNet calls one operator at a time."""

import ctypes
import functools
from typing import Any

import numpy as np

from mxinspect import ops
from mxinspect.gluon.calls import announce_emulation, is_on_gpu, outermost_call
from mxinspect.gluon.framework import import_mxnet
from mxinspect.gluon.parameters import dtype_of
from mxinspect.model import Node
from mxinspect.ops import kernels

mx = import_mxnet()

_stock_invoke = mx.nd.register._imperative_invoke


def invoke(handle: int, arrays: list[Any], keys: list[str], values: list[Any], out: Any, *rest: Any) -> Any:
    """Stands in for the function through which MXNet calls every operator, so it must start cheaply."""
    op = _doubtful_operators().get(handle)
    if op and arrays and arrays[0].dtype == np.float16 and out is None:
        node = Node(op, "", dict(zip(keys, map(str, values), strict=True)))
        if _needs_emulation(node, arrays):
            outputs = _stock_invoke(handle, _widened(arrays), keys, values, out, *rest)
            return _rounded(outputs, node)
    try:
        return _stock_invoke(handle, arrays, keys, values, out, *rest)
    except mx.MXNetError as error:
        if out is not None or not _would_work_widened(arrays, error):
            raise
    return _rounded(_stock_invoke(handle, _widened(arrays), keys, values, out, *rest))


@functools.cache
def _doubtful_operators() -> dict[int | None, str]:
    """By MXNet's handle: those whose float16 kernel is missing on a CPU, or loses more than rounding does."""
    found = {}
    for op in ops.OPERATORS:
        node, kernel, handle = Node(op, ""), kernels.KERNELS.get(op), ctypes.c_void_p()
        # A kernel that is not fixed depends on the attributes of the call.
        may_lose = kernel and (not isinstance(kernel, kernels.Kernel) or kernel.loses_on_cpu)
        is_doubtful = may_lose or ops.has(node, ops.BATCH_NORM) or ops.cpu_lacks(node, "float16")
        if is_doubtful and mx.base._LIB.NNGetOpHandle(op.encode(), ctypes.byref(handle)) == 0:
            found[handle.value] = op
    return found


def _needs_emulation(node: Node, arrays: list[Any]) -> bool:
    (block, fed), data = outermost_call(), arrays[0]
    if block is None or is_on_gpu(data):
        return False
    if not ops.has(node, ops.BATCH_NORM) and _has_given_float32(arrays, block, fed):
        return False
    if ops.cpu_lacks(node, "float16"):
        announce_emulation(block)
        return True
    # A block that stock MXNet can run keeps its kernels, and so its results.
    kernel = kernels.float16_kernel(node, data.ndim)
    loses = ops.has(node, ops.BATCH_NORM) or bool(kernel and kernel.loses_on_cpu)
    return loses and _multiplies_in_float16(block)


def _multiplies_in_float16(block: Any) -> bool:
    if isinstance(block, mx.gluon.nn.Embedding):
        return False
    if any(len(p.shape or ()) > 1 and dtype_of(p) == "float16" for p in block._reg_params.values()):
        return True
    return any(map(_multiplies_in_float16, block._children.values()))


def is_own_float32(arrays: list[Any]) -> bool:
    """Whether any float32 among these was made inside a float16 block, as by `arange` or a wide softmax."""
    block, fed = outermost_call()
    if block is None or not any(getattr(x, "dtype", None) == np.float16 for x in fed):
        return False
    is_cast = any(dtype_of(parameter) == "float16" for parameter in block.collect_params().values())
    return is_cast and not _has_given_float32(arrays, block, fed)


def _would_work_widened(arrays: list[Any], error: Exception) -> bool:
    found = [x.dtype for x in arrays]
    is_about_float16 = np.float16 in found and (np.float32 in found or "Unsupported data type" in str(error))
    return is_about_float16 and is_own_float32(arrays)


def _has_given_float32(arrays: list[Any], block: Any, fed: list[Any]) -> bool:
    """Wrong data, or a part of the block that was not cast: widening would hide the error."""
    wide = {id(x) for x in arrays if x.dtype == np.float32}
    held = (x for parameter in block.collect_params().values() for x in parameter._data or ()) if wide else ()
    return not wide.isdisjoint(map(id, [*fed, *held]))


def _widened(arrays: list[Any]) -> list[Any]:
    return [x.astype(np.float32) if x.dtype == np.float16 else x for x in arrays]


def _rounded(outputs: Any, node: Node | None = None) -> Any:
    if node and node.attrs.get("dtype", "None") not in ("None", "float16"):
        return outputs
    if not isinstance(outputs, list):
        return outputs.astype(np.float16) if outputs.dtype == np.float32 else outputs
    if node and ops.has(node, ops.BATCH_NORM):  # its mean and variance are float32 in any case
        return [_rounded(outputs[0]), *outputs[1:]]
    return [_rounded(output) for output in outputs]
