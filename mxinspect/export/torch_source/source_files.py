"""The package's own source files, parsed and never run."""

import ast
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Import(NamedTuple):
    """`import module`, or `from module import member`."""

    module: str
    member: str | None = None


class Definition(NamedTuple):
    """A top-level name of one of our modules."""

    module: str
    name: str

    @property
    def statement(self) -> Any:
        return source_file(self.module).definitions[self.name]


class SourceFile:
    """A module, and what each of its top-level names is bound by."""

    def __init__(self, module: str) -> None:
        # Importlib would import the module's package to find it.
        path = Path(__file__).parents[3].joinpath(*module.split("."))
        path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
        self.lines = path.read_bytes().splitlines()  # `ast` counts columns in bytes
        self.imports: dict[str, Import] = {}
        self.definitions: dict[str, ast.stmt] = {}
        for statement in ast.parse(b"\n".join(self.lines)).body:
            if isinstance(statement, ast.Import):
                self.imports |= {each.asname or each.name: Import(each.name) for each in statement.names}
            elif isinstance(statement, ast.ImportFrom):
                source = str(statement.module)
                self.imports |= {
                    each.asname or each.name: Import(source, each.name) for each in statement.names
                }
            elif isinstance(statement, ast.FunctionDef | ast.ClassDef | ast.Assign | ast.AnnAssign):
                self.definitions |= dict.fromkeys(bound_in([statement]), statement)

    def text(self, node: Any, changes: Mapping[ast.Name, str]) -> str:
        """The source of a node, with other text in place of some of its names."""
        lines = self.lines[node.lineno - 1 : node.end_lineno]
        lines[-1] = lines[-1][: node.end_col_offset]
        for name in sorted(changes, key=lambda name: -name.col_offset):
            if 0 <= (row := name.lineno - node.lineno) < len(lines):
                lines[row] = b"".join(
                    (lines[row][: name.col_offset], changes[name].encode(), lines[row][name.end_col_offset :])
                )
        lines[0] = b" " * node.col_offset + lines[0][node.col_offset :]
        return b"\n".join(lines).decode()


source_file = cache(SourceFile)


def origin_of(module: str, name: str) -> Definition | Import | None:
    """Where a module's top-level name is defined, or what it imports from outside. None for a builtin."""
    source = source_file(module)
    if name in source.definitions:
        return Definition(module, name)
    imported = source.imports.get(name)
    if imported and imported.member and imported.module.startswith("mxinspect"):
        return origin_of(imported.module, imported.member)
    return imported


def bound_in(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """The names that these nodes bind in the scope where they stand."""
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif not isinstance(node, (ast.Lambda, *COMPREHENSIONS)):
            yield from bound_in(ast.iter_child_nodes(node))


def free_names(node: ast.AST, bound: frozenset[str] = frozenset()) -> Iterator[ast.Name]:
    """Each mention of a name that comes from outside the functions and classes in `node`."""
    inner: list[Any] = []
    local: Iterable[str] = ()
    if isinstance(node, ast.Name) and node.id not in bound:
        yield node
    elif isinstance(node, ast.FunctionDef | ast.Lambda):
        inner = node.body if isinstance(node.body, list) else [node.body]
        local = [*(each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)), *bound_in(inner)]
    elif isinstance(node, COMPREHENSIONS):
        inner = list(ast.iter_child_nodes(node))
        local = bound_in(each.target for each in node.generators)
    elif isinstance(node, ast.ClassDef):
        inner = [each for each in node.body if not isinstance(each, ast.FunctionDef)]
        local = bound_in(inner)
    inside = bound.union(local)
    for child in ast.iter_child_nodes(node):
        yield from free_names(child, inside if child in inner else bound)
