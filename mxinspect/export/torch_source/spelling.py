"""Values and lines as a person would type them."""

import ast
import io
import itertools
import math
import re
import struct
import tokenize
from collections.abc import Iterator, Sequence
from typing import Any

WIDTH = 110  # as in the engine, whose functions the file may carry
INDENT = "    "

_CONVERSIONS = {"float16": "half", "float32": "float", "float64": "double", "int32": "int", "int64": "long"}
_STRINGS = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")


def literal(value: Any) -> str:
    if isinstance(value, str):  # with nothing in it that could end it, or pass for a placeholder
        return (
            '"' + re.sub(r"[^\w ,.:>-]", lambda found: f"\\U{ord(found[0]):08x}", value, flags=re.ASCII) + '"'
        )
    if isinstance(value, float) and not math.isfinite(value):
        return "torch.nan" if math.isnan(value) else "-torch.inf" if value < 0 else "torch.inf"
    if isinstance(value, tuple):
        return tuple_of([literal(item) for item in value])
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    if value is None or isinstance(value, int | float):
        return repr(value)
    raise TypeError(f"{type(value).__name__} cannot be written as a literal")


def tuple_of(items: Sequence[str]) -> str:
    return f"({', '.join(items)}{',' if len(items) == 1 else ''})"


def one_or_all(values: Sequence[int]) -> str:
    """`3` for (3, 3), as PyTorch's layers take it."""
    return literal(values[0] if len(set(values)) == 1 else tuple(values))


def axes_of(axes: Sequence[int]) -> str:
    return literal(tuple(axes) if axes[1:] else axes[0])


def short(value: float) -> float:
    """The shortest number that is the same float32: 1e-05 for MXNet's 9.99999974738e-06."""
    try:
        same = struct.pack("f", value)
        near = (float(f"{value:.{digits}g}") for digits in range(1, 10))
        return next((each for each in near if struct.pack("f", each) == same), value)
    except OverflowError:
        return value


def number(value: float, dtype: str | None = "float32") -> str:
    """For arithmetic with a tensor of floats."""
    value = float(value) if dtype == "float64" else short(value)
    return literal(int(value) if value.is_integer() and abs(value) < 1e6 else value)


def conversion(dtype: str) -> str:
    """The call that gives a tensor this dtype."""
    return f".{_CONVERSIONS[dtype]}()" if dtype in _CONVERSIONS else f".to(torch.{dtype})"


def tidied(expression: str) -> str:
    """Without the brackets that it does not need."""
    tree = ast.parse(expression, mode="eval")
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        call.args = [each for argument in call.args for each in _spread(argument)]
    text = ast.unparse(tree)
    return _STRINGS.sub(lambda found: literal(ast.literal_eval(found[0])), text)


def _spread(argument: ast.expr) -> list[ast.expr]:
    """`a, b` for `*(a, b)`."""
    if isinstance(argument, ast.Starred) and isinstance(argument.value, ast.Tuple):
        return argument.value.elts
    return [argument]


def wrapped(line: str) -> list[str]:
    """A long line is broken inside its longest pair of brackets, and then at the commas there."""
    pairs = list(_brackets(line)) if len(line) > WIDTH else []
    if not pairs:
        target, _, value = line.partition(" = ")
        return wrapped(f"{target} = ({value})") if value and len(line) > WIDTH else [line]
    marks = max(pairs, key=lambda marks: marks[-1] - marks[0])
    margin = line[: len(line) - len(line.lstrip())]
    body = [margin + INDENT + line[marks[0] + 1 : marks[-1]]]
    if len(body[0]) > WIDTH and len(marks) > 2:
        items = (line[start + 1 : end].strip() for start, end in itertools.pairwise(marks))
        body = [f"{margin}{INDENT}{item}," for item in items if item]
    inside = [piece for each in body for piece in wrapped(each)]
    return [line[: marks[0] + 1], *inside, margin + line[marks[-1] :]]


def _brackets(line: str) -> Iterator[list[int]]:
    """For each outermost pair, the columns of its opening, its commas and its close."""
    depth, marks = 0, []
    for token in tokenize.generate_tokens(io.StringIO(line).readline):
        if token.type != tokenize.OP:
            continue
        depth += token.string in "([{"
        if depth == 1 and token.string in "([{,}])":
            marks.append(token.start[1])
        depth -= token.string in "}])"
        if marks and not depth:
            yield marks
            marks = []
