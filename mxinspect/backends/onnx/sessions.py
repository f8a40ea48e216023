"""The one place that imports ONNX Runtime: its sessions, and its errors in the engines' terms."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import onnxruntime

from mxinspect.backends.interface import NodeFailed, OutOfMemory
from mxinspect.errors import MxinspectError, RunFailed
from mxinspect.model import NodeId

VERSION = str(onnxruntime.__version__)
CUDA = "CUDAExecutionProvider"

_EXHAUSTED = re.compile(r"Failed to allocate memory|bad_alloc|bad allocation|out of memory|_ALLOC_FAILED")
_NO_KERNEL = re.compile(r"Could not find an implementation for (\w+)\(\d+\) node with name '(.*)'", re.DOTALL)
_AT_NODE = re.compile(r"(?:Name:'(.*?)' Status Message:|Node \((.*?)\) Op \(\w+\)(?: \[\w+\])?) *", re.DOTALL)
_PREAMBLE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : |\S+\.(?:cc|h):\d+ .*?\)(?: const)?(?: \[with .*?\])? "
)


class NoKernel(NodeFailed):
    """`cause` is the name of the ONNX operator that has none for its dtype."""


def has_cuda() -> bool:
    return CUDA in onnxruntime.get_available_providers()


def session(
    model: bytes | str, device: str = "cpu", weights: Mapping[str, Any] = {}, optimised: bool = True
) -> Any:
    """`weights` are the values of the initializers that the model leaves out."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # Waiting threads would spin, and take the cores from a second session.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
    if values:
        options.add_external_initializers(list(weights), values)
    providers: list[Any] = ["CPUExecutionProvider"]
    if device != "cpu":
        _load_cuda_libraries()
        # By default it convolves float32 with a 10-bit mantissa.
        providers.insert(0, (CUDA, {"device_id": device.partition(":")[2], "use_tf32": "0"}))
    # After an error it would go on with the CPU. Version 1.20 ignores the argument, and heeds only the call.
    opened = onnxruntime.InferenceSession(model, options, providers, enable_fallback=False)
    opened.disable_fallback()
    if device != "cpu" and CUDA not in opened.get_providers():
        raise RunFailed(
            "its CUDA provider does not load. If CUDA or cuDNN is missing, run "
            'pip install "onnxruntime-gpu[cuda,cudnn]"'
        )
    opened.weights = values  # which it may go on reading
    return opened


@functools.cache
def _load_cuda_libraries() -> None:
    """Those of NVIDIA's wheels, which are on no search path."""
    if hasattr(onnxruntime, "preload_dlls"):  # from 1.21 on
        onnxruntime.preload_dlls()


def bound(opened: Any, feeds: Mapping[str, Any], device: str) -> Callable[[], None]:
    """One pass, with no copy to or from the device."""
    place = ("cpu", 0) if device == "cpu" else ("cuda", int(device.partition(":")[2]))
    binding = opened.io_binding()
    held = {name: onnxruntime.OrtValue.ortvalue_from_numpy(x, *place) for name, x in feeds.items()}

    def one_pass() -> None:
        for name, values in held.items():
            binding.bind_ortvalue_input(name, values)
        for output in opened.get_outputs():
            binding.bind_output(output.name, *place)
        opened.run_with_iobinding(binding)
        binding.synchronize_outputs()

    return one_pass


@contextlib.contextmanager
def calling(origins: Mapping[str, NodeId] = {}, device: str = "cpu") -> Iterator[None]:
    """ONNX Runtime's errors have no base class, and name a node only in their text."""
    try:
        yield
    except MxinspectError:
        raise
    except Exception as error:
        raise _failure(
            str(error) or type(error).__name__, isinstance(error, MemoryError), origins, device
        ) from error


def _failure(message: str, is_exhausted: bool, origins: Mapping[str, NodeId], device: str) -> RunFailed:
    if is_exhausted or _EXHAUSTED.search(message):
        where = "machine" if device == "cpu" else "GPU"
        return OutOfMemory(f"The {where} ran out of memory. Try a smaller batch or input.")
    if (missing := _NO_KERNEL.search(message)) and missing[2] in origins:
        return NoKernel(origins[missing[2]], missing[1])
    for place in reversed(list(_AT_NODE.finditer(message))):  # a Loop's error holds that of its body
        if (name := place[1] or place[2]) in origins:
            return NodeFailed(origins[name], _one_line(message[place.end() :]))
    return RunFailed(_one_line(message))


def _one_line(message: str) -> str:
    return " ".join(_PREAMBLE.sub("", message).split())
