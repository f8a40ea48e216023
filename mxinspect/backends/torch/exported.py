"""Runs exported PyTorch source as its owner would: import `model.py`, and call what `load()` gives."""

from __future__ import annotations

import functools
import inspect
import itertools
import os
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from types import ModuleType
from typing import Any

import torch
from numpy.typing import NDArray

from mxinspect.backends.exported_file import Port
from mxinspect.backends.interface import Feeds
from mxinspect.backends.torch.failures import failure
from mxinspect.backends.torch.fixed_draws import FixedDraws
from mxinspect.backends.torch.tensors import DTYPES, to_array, to_tensor
from mxinspect.errors import MissingDependency

_CPU = torch.device("cpu")
_serials = itertools.count()


def import_export(target: str) -> ModuleType:
    """Unlike `import`, this leaves no bytecode in the folder, and takes none that an earlier export left."""
    path = os.path.abspath(os.path.join(target, "model.py"))
    name = f"exported_model_{next(_serials)}"
    module = sys.modules[name] = ModuleType(name)  # where tracing and pickling look for its classes
    module.__file__ = path
    with open(path, "rb") as source:
        exec(compile(source.read(), path, "exec"), vars(module))
    return module


def open_export(target: str) -> SourceFolder:
    try:
        import safetensors  # noqa: F401
    except ImportError as error:
        raise MissingDependency("It needs safetensors: run pip install safetensors.") from error
    with _failing():
        return SourceFolder(target)


class SourceFolder:
    def __init__(self, target: str) -> None:
        sys.path.append(target)  # for what its owner has moved into other files
        try:
            source = import_export(target)
            self._model = source.load()
        finally:
            sys.path.remove(target)
        self._draws: AbstractContextManager[Any] = nullcontext()
        # Only the docstring says what to feed.
        stated = dict(re.findall(rf"^ +(\w+): ({'|'.join(DTYPES)})\b", source.__doc__ or "", re.MULTILINE))
        parameters = inspect.signature(self._model.forward).parameters.values()
        named = (x.name for x in parameters if x.kind in (x.POSITIONAL_ONLY, x.POSITIONAL_OR_KEYWORD))
        self.inputs = {name: Port(stated.get(name)) for name in named}
        self.dtypes = {str(x.dtype).removeprefix("torch.") for x in self._model.parameters()}

    def fix_draws(self) -> None:
        self._draws = FixedDraws()

    def __call__(self, feeds: Feeds) -> list[NDArray[Any]]:
        with _failing(), torch.inference_mode(), self._draws:
            outputs = self._model(*(to_tensor(values.copy()) for values in feeds.values()))
            return list(map(to_array, outputs if isinstance(outputs, tuple | list) else [outputs]))

    def trace(self, feeds: Feeds, names: Collection[str]) -> dict[str, NDArray[Any]]:
        """A tensor is named after the module that gives it."""
        found = {}

        def record(name: str, module: Any, inputs: Any, output: Any) -> None:
            if isinstance(output, torch.Tensor):
                found[name] = to_array(output.clone())  # the next layer may work in place

        with ExitStack() as hooks:
            for name, module in self._model.named_modules():
                if name in names:
                    hooks.enter_context(module.register_forward_hook(functools.partial(record, name)))
            self(feeds)
        return found


@contextmanager
def _failing() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise failure(error, _CPU) from error
