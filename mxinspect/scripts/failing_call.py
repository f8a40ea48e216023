"""What a traceback tells of the call that failed: its files, its block or module, and what it was fed."""

from __future__ import annotations

import dataclasses
import linecache
import os
import re
import sys
import traceback
from types import FrameType
from typing import Any

# MXNet computes in the background, and raises at the next call that waits for a result.
_WAITS = {"asnumpy", "wait_to_read", "waitall"}
_LOADS = {"imports", "imported", "load", "load_parameters", "load_params", "load_checkpoint", "load_dict"}


@dataclasses.dataclass
class Call:
    entry: str = ""  # the function of MXNet that the user's code called
    symbol_file: str | None = None
    params_file: str | None = None
    input_names: list[str] | None = None
    subject: Any = None  # a block, a module, an executor or a symbol
    fed: dict[str, Any] | list[Any] = dataclasses.field(default_factory=dict)  # arrays or DataDescs
    arrays: dict[str, Any] = dataclasses.field(default_factory=dict)  # given as the parameters
    parameters: Any = None  # the ParameterDict whose `load` the user called
    is_loading: bool = False
    is_late: bool = False
    in_scope: list[Any] = dataclasses.field(default_factory=list)  # models in the user's variables


def failing_call(error: BaseException) -> Call | None:
    """None if the error was raised by the user's own code."""
    steps = list(traceback.walk_tb(error.__traceback__))
    frames = [frame for frame, _ in steps]
    inside = [frame for frame in frames if _is_library(frame)]
    if not inside or inside[-1] is not frames[-1]:
        return None
    call = Call(entry=inside[0].f_code.co_name)
    for frame in inside:
        _read(frame, call)
    call.is_late = any(frame.f_code.co_name in _WAITS for frame in inside)
    if call.is_late or call.parameters is not None:
        call.in_scope = [
            x for frame, line in reversed(steps) if not _is_library(frame) for x in _models(frame, line)
        ]
    return call


def _is_library(frame: FrameType) -> bool:
    module = str(frame.f_globals.get("__name__"))
    return module.startswith(("mxnet.", "mxinspect.")) or module == "contextlib"


def _read(frame: FrameType, call: Call) -> None:
    """Outer frames come first, and what they tell stands."""
    function, local, module = frame.f_code.co_name, frame.f_locals, frame.f_globals["__name__"]
    if function in _LOADS:
        call.is_loading = True
        symbol, params = _files(function, module, local)
        call.symbol_file, call.params_file = call.symbol_file or symbol, call.params_file or params
        if names := local.get("input_names"):
            call.input_names = [names] if isinstance(names, str) else list(names)
        if call.subject is None and module == "mxnet.gluon.parameter":
            call.parameters = local["self"]
    elif function == "__init__" and "data_names" in local:  # of a Module
        call.input_names = [*(local["data_names"] or ()), *(local.get("label_names") or ())]
    subject = next((x for x in map(local.get, ("self", "block", "sym")) if _is_model(x)), None)
    if call.subject is None:
        call.subject = subject
    for name in "arg_params", "aux_params":
        if isinstance(local.get(name), dict):
            call.arrays = local[name] | call.arrays
    if subject is not None and subject is call.subject and not call.fed:
        call.fed = _fed(function, local)


def _files(function: str, module: str, local: dict[str, Any]) -> tuple[str | None, str | None]:
    if isinstance(local.get("prefix"), str) and isinstance(local.get("epoch"), int):
        return f"{local['prefix']}-symbol.json", f"{local['prefix']}-{local['epoch']:04d}.params"
    if "symbol_file" in local:
        return _path(local["symbol_file"]), _path(local.get("param_file"))
    path = _path(local.get("filename") or local.get("fname"))
    return (path, None) if module.startswith("mxnet.symbol") else (None, path)


def _path(value: Any) -> str | None:
    return os.fspath(value) if isinstance(value, str | os.PathLike) else None


def _fed(function: str, local: dict[str, Any]) -> dict[str, Any] | list[Any]:
    mx = sys.modules["mxnet"]
    subject: Any = local.get("self")
    if isinstance(subject, mx.gluon.Block):
        from mxinspect.gluon.symbols import flattened

        is_call = function in ("__call__", "forward")
        return flattened([local.get("x"), local.get("args")]) if is_call else []
    if isinstance(subject, mx.mod.BaseModule):
        if batch := local.get("data_batch"):
            return dict(zip(subject.data_names, batch.data, strict=False))
        return {
            x[0]: x if hasattr(x, "shape") else mx.io.DataDesc(*x) for x in local.get("data_shapes") or ()
        }
    given: dict[str, Any] = {}
    if function == "bind":  # which has made lists of its dicts
        given |= zip(subject.list_arguments(), local["args"], strict=False)
        given |= zip(subject.list_auxiliary_states(), local["aux_states"] or (), strict=False)
        given = {name: x for name, x in given.items() if isinstance(x, mx.nd.NDArray)}
    for values in map(local.get, ("kwargs", "args", "aux_states")):
        given |= values if isinstance(values, dict) else {}
    return given


def _is_model(value: Any) -> bool:
    mx = sys.modules["mxnet"]
    return isinstance(value, mx.gluon.Block | mx.mod.BaseModule | mx.executor.Executor | mx.sym.Symbol)


def _models(frame: FrameType, line: int) -> list[Any]:
    """The models that a frame can see: those that its failing line names, then the newest."""
    named = re.findall(r"\w+", linecache.getline(frame.f_code.co_filename, line))
    variables = {**frame.f_globals, **getattr(frame.f_locals.get("self"), "__dict__", {}), **frame.f_locals}
    models = [(name, value) for name, value in reversed(variables.items()) if _is_model(value)]
    return [value for name, value in sorted(models, key=lambda item: item[0] not in named)]
