"""Copies the source of the engine's functions, with the definitions and imports that they depend on."""

import ast
import re
import sys
from collections.abc import Mapping

from mxinspect.export.torch_source.engine import is_registration
from mxinspect.export.torch_source.identifiers import Names
from mxinspect.export.torch_source.source_files import (
    COMPREHENSIONS,
    Definition,
    Import,
    bound_in,
    free_names,
    origin_of,
    source_file,
)

_NOT_PLAIN = (ast.IfExp, ast.BoolOp, ast.Lambda, *COMPREHENSIONS)

# The names that generated code uses as they are.
_GIVEN = {
    "torch": Import("torch"),
    "F": Import("torch.nn.functional"),
    "nn": Import("torch", "nn"),
    "Tensor": Import("torch", "Tensor"),
    "Path": Import("pathlib", "Path"),
    "load_model": Import("safetensors.torch", "load_model"),
}


class Helpers:
    """The top level of a generated file, but for its classes. `names` has every name that is taken there."""

    def __init__(self) -> None:
        self.names = Names(_GIVEN)
        self._imports = dict(_GIVEN)
        self._sources: dict[str, str] = {}  # each after those that it depends on
        self._copied: dict[Definition, str] = {}

    def inlined(self, function: Definition, arguments: Mapping[str, str]) -> str | None:
        """The function's own expression with these arguments in it, if all that it does is call PyTorch."""
        node = function.statement
        first = node.body[1 if ast.get_docstring(node) else 0]
        if not all(map(is_registration, node.decorator_list)) or not isinstance(first, ast.Return):
            return None
        if not first.value or any(isinstance(each, _NOT_PLAIN) for each in ast.walk(first.value)):
            return None
        changes = {}
        for name in free_names(first.value):
            if name.id in arguments:
                changes[name] = f"({arguments[name.id]})"
            elif origin_of(function.module, name.id) in _GIVEN.values():
                changes[name] = self.named(function.module, name.id)
            else:
                return None
        lines = source_file(function.module).text(first.value, changes).splitlines()
        return None if lines[1:] else lines[0].strip()

    def named(self, module: str, name: str) -> str:
        """What a top-level name of one of our modules is called in the generated file."""
        origin = origin_of(module, name)
        if origin is None:
            return name
        if isinstance(origin, Import):
            return self._imported(name, origin)
        if origin not in self._copied:
            for bound in bound_in([origin.statement]):
                self._copied[origin._replace(name=bound)] = self.names.claim(bound)
            self._copy(origin)
        return self._copied[origin]

    def needed_by(self, code: str) -> tuple[str, list[str]]:
        """The imports, and the definitions, that `code` cannot run without."""
        needed: set[str] = set()
        waiting = [code]
        while waiting:
            found = {name.id for name in free_names(ast.parse(waiting.pop()))} - needed
            needed |= found
            waiting += [self._sources[name] for name in found & self._sources.keys()]
        imports = {name: origin for name, origin in self._imports.items() if name in needed}
        return _import_lines(imports), [text for name, text in self._sources.items() if name in needed]

    def _imported(self, name: str, origin: Import) -> str:
        if origin not in self._imports.values():
            self._imports[self.names.claim(name)] = origin
        return next(known for known, each in self._imports.items() if each == origin)

    def _copy(self, definition: Definition) -> None:
        source, node, name = source_file(definition.module), definition.statement, self._copied[definition]
        decorators = getattr(node, "decorator_list", [])
        kept = [each for each in decorators if not is_registration(each)]
        dropped = {each for decorator in filter(is_registration, decorators) for each in ast.walk(decorator)}
        changes = {x: self.named(definition.module, x.id) for x in free_names(node) if x not in dropped}
        text = source.text(node, changes)
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            text = text.replace(f" {node.name}", f" {name}", 1)
        # To the engine `Literal[None]` is a list of supported values, but to a linter it is a fault of style.
        text = re.sub(r"(Literal\[[^]]*), None]", r"\1] | None", text.replace("Literal[None]", "None"))
        self._sources[name] = "".join(f"@{source.text(each, changes).strip()}\n" for each in kept) + text


def _import_lines(imports: Mapping[str, Import]) -> str:
    """In isort's order."""
    groups = []
    for is_standard in (True, False):
        aliases: dict[str, str] = {}
        members: dict[str, list[str]] = {}
        for name, (module, member) in sorted(imports.items(), key=lambda item: _member_order(item[0])):
            if (module.partition(".")[0] in sys.stdlib_module_names) != is_standard:
                continue
            alias = "" if name == (member or module) else f" as {name}"
            if member:
                members.setdefault(module, []).append(member + alias)
            else:
                aliases[module] = alias
        lines = [f"import {module}{aliases[module]}" for module in sorted(aliases)]
        lines += [f"from {module} import {', '.join(members[module])}" for module in sorted(members)]
        groups.append("\n".join(lines))
    return "\n\n".join(groups)


def _member_order(name: str) -> tuple[bool, bool, str]:
    return not name.isupper(), name[0].islower(), name.lower()
