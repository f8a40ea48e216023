"""The parts of distutils that MXNet's toolkits and examples use. Python 3.12 removed it."""

import functools
import os
import re
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


@functools.total_ordering
class LooseVersion:
    def __init__(self, text: str) -> None:
        self.vstring = text
        self.version = [int(part) if part.isdigit() else part for part in re.findall(r"\d+|[a-zA-Z]+", text)]

    def __str__(self) -> str:
        return self.vstring

    def __eq__(self, other: object) -> bool:
        return self._key() == type(self)(str(other))._key()

    def __lt__(self, other: object) -> bool:
        return self._key() < type(self)(str(other))._key()

    def _key(self) -> list[tuple[bool, Any]]:
        return [(isinstance(part, int), part) for part in self.version]


class StrictVersion(LooseVersion):
    """Here 1.6 is 1.6.0."""

    def __init__(self, text: str) -> None:
        super().__init__(f"{text}.0" if re.fullmatch(r"\d+\.\d+", text) else text)


def strtobool(text: str) -> int:
    if text.lower() in ("y", "yes", "t", "true", "on", "1"):
        return 1
    if text.lower() in ("n", "no", "f", "false", "off", "0"):
        return 0
    raise ValueError(f"invalid truth value {text!r}")


MODULES: dict[str, dict[str, Any]] = {
    "distutils": {},
    "distutils.version": {"LooseVersion": LooseVersion, "StrictVersion": StrictVersion},
    "distutils.util": {"strtobool": strtobool},
    "distutils.dir_util": {"mkpath": functools.partial(os.makedirs, exist_ok=True)},
}


class Finder:
    """For the end of `sys.meta_path`, so that the real one or that of setuptools comes first."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package="." not in name) if name in MODULES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(MODULES[module.__name__])
