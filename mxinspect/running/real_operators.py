"""The Custom operators that a user's file registers with MXNet. All of this runs in a worker."""

from __future__ import annotations

import functools
import importlib.abc
import importlib.machinery
import os
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import Any

from mxinspect import inference, ops
from mxinspect.errors import MissingDependency
from mxinspect.gluon.framework import import_mxnet
from mxinspect.inference.inputs.guessing import guess_shapes
from mxinspect.model import InputSpec, Model
from mxinspect.model.supplied import Supplied
from mxinspect.running.user_code import DEFAULT_TIMEOUT, TIMEOUT_VARIABLE, UserCode, UserCodeFailed
from mxinspect.text import printable

Prepare = Callable[[type], type]


def import_operators(
    code: UserCode, prepare: Prepare = lambda prop: prop
) -> tuple[ModuleType, dict[str, type | None]]:
    """The file's module, and the class that it registers for each `op_type`: None if MXNet is absent."""
    registered: dict[str, type | None] = {}
    try:
        operator = import_mxnet().operator
    except MissingDependency:
        _AbsentMXNet(registered).install()
        return code.imported(), registered
    register = operator.register

    def recording(name: str) -> Callable[[type], type]:
        def decorate(prop: type) -> type:
            registered[name] = prop
            register(name)(prepare(prop))
            return prop

        return decorate

    operator.register = recording
    try:
        return code.imported(), registered
    finally:
        operator.register = register


def needs_real_operators(model: Model) -> bool:
    nodes = model.require_graph("Running").walk()
    return bool(model.supplied and model.supplied.registered) and any(
        ops.has(x, ops.CUSTOM) for _, x in nodes
    )


class RealOperators:
    """Registers a file's operators in an engine's worker, and watches MXNet's calls into them.

    MXNet prints their exceptions and reports only that a callback failed, and it waits for ever on a hang.
    `abort` ends the worker's job from another thread.
    """

    def __init__(self, supplied: Supplied, abort: Callable[[Exception], None]) -> None:
        self.supplied, self._abort = supplied, abort
        self._failure: str | None = None
        self._code = UserCode(str(supplied.path))
        self._seconds = float(os.environ.get(TIMEOUT_VARIABLE) or DEFAULT_TIMEOUT)
        import_operators(self._code, self._watched_class)

    def take_failure(self) -> str | None:
        """What the user's code raised last, with its file and line."""
        failure, self._failure = self._failure, None
        return failure

    def with_input_shapes(self, model: Model) -> Model:
        """With the shapes that the operators ask for, of inputs such as a label that only they read."""
        from mxinspect.gluon.symbols import symbol_of

        graph, inputs = model.require_graph("Running"), inference.infer(model).inputs
        readers = graph.readers()
        unsized = [
            fed.name
            for fed in inputs[1:]
            if model.inputs.get(fed.name, InputSpec()).shape is None
            and all(ops.has(graph.nodes[reader], ops.CUSTOM) for reader, _ in readers[fed.node[0]])
        ]
        if not unsized:
            return model
        known = {name: shape for name, shape in guess_shapes(model).inputs.items() if name not in unsized}
        symbol, specs = symbol_of(graph), dict(model.inputs)
        with suppress(import_mxnet().MXNetError):  # one that needs every shape leaves them to a guess
            shapes = symbol.infer_shape_partial(**known)[0]
            for name, shape in zip(symbol.list_arguments(), shapes, strict=True):
                if name in unsized and shape and min(shape) > 0:
                    specs[name] = specs.get(name, InputSpec())._replace(shape=shape)
        self.take_failure()
        return model._replace(inputs=specs)

    def _watched_class(self, prop: Any) -> type:
        def create_operator(*args: Any) -> Any:
            operator = self._watched(prop.create_operator)(*args)
            operator.forward = self._watched(operator.forward)
            return operator

        names = "infer_shape", "infer_type", "declare_backward_dependency"
        methods = {name: self._watched(getattr(prop, name)) for name in names}
        return type(prop.__name__, (prop,), {**methods, "create_operator": create_operator})

    def _watched(self, method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def watched(*args: Any, **kwargs: Any) -> Any:
            timer = threading.Timer(self._seconds, self._stop, [threading.get_ident(), method])
            timer.start()
            try:
                with self._code.running(method):
                    return method(*args, **kwargs)
            except UserCodeFailed as error:
                self._failure = self._as_named(str(error))
                raise
            finally:
                timer.cancel()

        return watched

    def _stop(self, thread: int, method: Any) -> None:
        file = method.__code__.co_filename
        stack = traceback.walk_stack(sys._current_frames()[thread])
        line = next((line for frame, line in stack if frame.f_code.co_filename == file), 0)
        cause = f"it was stopped after {self._seconds:g} s. To allow more seconds, set {TIMEOUT_VARIABLE}."
        self._abort(UserCodeFailed(self._as_named(printable(f"{file}:{line}: {cause}"))))

    def _as_named(self, message: str) -> str:
        return message.replace(self._code.source, printable(self.supplied.source), 1)


class _Placeholder(ModuleType):
    """Any part of an MXNet that is not there: enough to import, subclass and decorate with."""

    __path__: list[str] = []  # noqa: RUF012  (it makes this a package)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return _Placeholder(f"{self.__name__}.{name}")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self

    def __mro_entries__(self, bases: object) -> tuple[type, ...]:
        return (object,)


class _AbsentMXNet(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Lets a file import MXNet for its real operator where only its replacement is wanted."""

    def __init__(self, registered: dict[str, type | None]) -> None:
        self._registered = registered

    def install(self) -> None:
        sys.modules.pop("mxnet", None)
        sys.meta_path.insert(0, self)
        importlib.import_module("mxnet.operator").register = self._register  # type: ignore[attr-defined]

    def _register(self, name: str) -> Callable[[type], type]:
        self._registered[name] = None
        return lambda prop: prop

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        return importlib.machinery.ModuleSpec(name, self) if name.partition(".")[0] == "mxnet" else None

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType:
        return _Placeholder(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """There is nothing to run."""
