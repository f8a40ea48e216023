"""The PyTorch engine's table of operators, read from its source so that PyTorch need not be installed."""

import ast
from collections.abc import Iterator
from functools import cache
from inspect import Parameter
from types import NoneType
from typing import Any, Literal, Union

from mxinspect.backends import refusals
from mxinspect.backends.operator_table import Operator, OperatorTable
from mxinspect.export.torch_source.source_files import Definition, origin_of, source_file

REGISTRY = "mxinspect.backends.torch.registry"
_FAMILIES = "mxinspect.backends.torch.operators"


class TorchDType:
    """Stands for the annotation `torch.dtype`."""


@cache
def operators() -> OperatorTable:
    """`registry.OPERATORS`, with each function's `Definition` in its place."""
    table = OperatorTable()
    for module in (f"{_FAMILIES}.{family}" for family in source_file(_FAMILIES).imports):
        for name, function in source_file(module).definitions.items():
            for decorator in filter(is_registration, getattr(function, "decorator_list", ())):
                options = {keyword.arg: ast.unparse(keyword.value) for keyword in decorator.keywords}
                refuses = getattr(refusals, options["refuses"]) if options else None
                definition = Definition(module, name)
                parameters = {each.name: each for each in _parameters(definition)}
                entry = Operator(definition, parameters, (), refuses)
                table.update(dict.fromkeys(map(ast.literal_eval, decorator.args), entry))
    return table


def is_registration(decorator: Any) -> bool:
    return isinstance(decorator, ast.Call) and ast.unparse(decorator.func) == "operator"


def gives_several(function: Definition) -> bool:
    """Whether it returns a list or the like, and not a tensor."""
    return isinstance(function.statement.returns, ast.Subscript)


def _parameters(function: Definition) -> Iterator[Parameter]:
    arguments = function.statement.args
    yield from (Parameter(each.arg, Parameter.POSITIONAL_OR_KEYWORD) for each in arguments.args)
    if arguments.vararg:
        yield Parameter(arguments.vararg.arg, Parameter.VAR_POSITIONAL)
    for each in arguments.kwonlyargs:
        annotation = _annotation(function.module, each.annotation)
        yield Parameter(each.arg, Parameter.KEYWORD_ONLY, annotation=annotation)


def _annotation(module: str, node: ast.expr) -> Any:
    """As much of an annotation as binding reads: its `Literal`, None and `torch.dtype`."""
    match node:
        case ast.BinOp(left=left, right=right):
            return Union[_annotation(module, left), _annotation(module, right)]  # noqa: UP007
        case ast.Constant(value=None):
            return NoneType
        case ast.Subscript(value=ast.Name(id="Literal"), slice=values):
            return Literal[ast.literal_eval(values)]
        case ast.Attribute(value=ast.Name(id="torch"), attr="dtype"):
            return TorchDType
        case ast.Name(id=name):
            alias = origin_of(module, name)
            if isinstance(alias, Definition) and isinstance(alias.statement, ast.Assign):
                return _annotation(alias.module, alias.statement.value)
    return object
