"""Reads the user's operators: a file in a worker of its own, or a dict of functions where they are."""

from __future__ import annotations

import inspect
import os
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from mxinspect import formats, ops
from mxinspect.errors import WrongCall
from mxinspect.model import Graph, Model, Node
from mxinspect.model.supplied import Supplied
from mxinspect.progress import Progress
from mxinspect.running import user_code
from mxinspect.running.real_operators import import_operators
from mxinspect.running.user_code import UserCode, UserCodeFailed
from mxinspect.text import printable
from mxinspect.transforms.replacements.foreign import Nodes, by_operator, keywords, outputs_read
from mxinspect.transforms.replacements.inlining import expansion
from mxinspect.transforms.replacements.supplying import Replacement, with_replacements

_DICT = "the dict of operators"  # in messages

Function = Callable[..., Any]
Guard = Callable[[Any], AbstractContextManager[None]]  # words the failures of a call into the user's code


def with_operators(model: Model, operators: Any, progress: Progress | None = None) -> Model:
    """`operators` is the path of a file, or a dict of functions by operator name."""
    if model.supplied:
        raise WrongCall(printable(f"{model.name} has its operators already, from {model.supplied.source}."))
    graph = model.graph or Graph((), ())
    if isinstance(operators, Mapping):
        supplied, replacements = Supplied(_DICT), _from_dict(operators, graph)
    else:
        source = formats.path_of(operators, "operators")
        if not source.endswith(".py"):
            raise WrongCall(printable(f"{source}: a file of operators is a Python file, which ends in .py."))
        registered, replacements = user_code.call(source, _from_file, graph, progress=progress)
        path = os.path.abspath(os.path.expanduser(source))
        supplied = Supplied(source, path, registered)
        model = model._replace(sources=(*model.sources, os.path.realpath(path)))
    try:
        return with_replacements(model, replacements, supplied)
    except WrongCall as error:
        raise UserCodeFailed(str(error)) from None


def _from_dict(functions: Mapping[Any, Any], graph: Graph) -> list[Replacement]:
    for name, function in functions.items():
        if not isinstance(name, str) or not callable(function):
            raise WrongCall(printable(f"operators takes functions by name, not {name!r}: {function!r}."))
    return [
        Replacement(name, _place(functions[name]), _expansions(graph, nodes, functions[name], _in_process))
        for name, nodes in by_operator(graph).items()
        if name in functions
    ]


def _from_file(code: UserCode, graph: Graph) -> tuple[frozenset[str], list[Replacement]]:
    module, registered = import_operators(code)
    replacements = []
    for name, nodes in by_operator(graph).items():
        is_custom = ops.has(next(iter(nodes.values())), ops.CUSTOM)
        real = registered.get(name) if is_custom else None
        # This also finds, before any run, a real operator that does not take its nodes' attributes.
        counts = [_output_count(code, real, node) for node in nodes.values()] if real else []
        if _is_replacement(function := vars(module).get(name)):
            expansions = _expansions(graph, nodes, function, code.running, max(counts, default=0))
            replacements.append(Replacement(name, _place(function, code.source), expansions))
    return frozenset(registered), replacements


def _is_replacement(candidate: Any) -> bool:
    """A checkpoint picks the name, which must not reach a helper or an import that happens to have it."""
    return inspect.isfunction(candidate) and list(inspect.signature(candidate).parameters)[:1] == ["F"]


def _output_count(code: UserCode, real: type, node: Node) -> int:
    with code.running(real):
        return len(real(**keywords(node)).list_outputs())


def _expansions(
    graph: Graph, nodes: Nodes, function: Any, guard: Guard, real_count: int = 0
) -> dict[Any, Graph]:
    read = outputs_read(graph)
    least = {node_id: max(read[node_id], default=0) + 1 for node_id in nodes}
    stock = (len(found.outputs) for node in nodes.values() if (found := ops.signature_of(node)))
    most, expansions = max(real_count, *least.values(), *stock), {}
    for node_id, node in nodes.items():
        with guard(function):
            expansions[node_id] = expansion(function, node, least[node_id], most)
    return expansions


@contextmanager
def _in_process(function: Function) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        file = getattr(getattr(function, "__code__", None), "co_filename", None)
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == file]
        place = f"{file}:{lines[-1]}" if lines else _place(function)
        kind = "" if isinstance(error, WrongCall) else f"{type(error).__name__}: "
        raise UserCodeFailed(printable(f"{place}: {kind}{error}")) from error


def _place(function: Any, source: str = "") -> str:
    """Where it is defined, with the file as the user spelled it."""
    if not (code := getattr(inspect.unwrap(function), "__code__", None)):
        return _DICT
    is_source = code.co_filename == os.path.abspath(os.path.expanduser(source))
    return f"{source if is_source else code.co_filename}:{code.co_firstlineno}"
