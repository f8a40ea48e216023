"""Holds a node's attributes, as the catalogue reads them, to what an operator's function supports.

The function's keyword parameters are the attributes. A `Literal` lists the values that are supported, and
None is supported only where the annotation has it.
"""

import inspect
from collections.abc import Collection, Mapping, Sequence
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from mxinspect import ops
from mxinspect.model import Node, dtypes


class Unsupported(Exception):
    """A back end cannot compute a node exactly as MXNet does. The argument says which part."""


def keywords(
    node: Node, parameters: Mapping[str, inspect.Parameter], ignored: Collection[str]
) -> dict[str, Any]:
    """The attributes that the function takes. Any other must be ignored, or be left at its default."""
    try:
        values = vars(ops.attributes(node))
    except ops.BadAttribute as error:
        raise Unsupported(f"{node.op} where {error}") from None
    taken = {}
    for name, value in values.items():
        if name in parameters and parameters[name].kind is inspect.Parameter.KEYWORD_ONLY:
            supported = any(_admits(kind, value) for kind in alternatives(parameters[name].annotation))
            taken[name] = value
        else:
            supported = name in ignored or _is_default(ops.OPERATORS[node.op].attributes[name], value)
        if not supported:
            raise Unsupported(f"{node.op} with {name}={node.attrs.get(name, value)}")
    return taken


def dtype_misfit(node: Node, signature: ops.Signature, given: Sequence[str]) -> str | None:
    """Why MXNet refuses inputs of these dtypes, which another framework may promote."""
    shared: dict[str, str] = {}
    for port, dtype in zip(signature.inputs, given, strict=False):
        if port.type == ops.ANY:
            continue
        if port.type == ops.STATISTIC:
            required = "float32" if shared["T"] in dtypes.NARROW else shared["T"]
        else:
            required = port.type if port.type in dtypes.FLAGS else shared.setdefault(port.type, dtype)
        if dtype != required:
            return f"its {port.name} is {dtype}, but {node.op} requires {required}"
    if signature.accepts and "T" in shared and shared["T"] not in signature.accepts:
        return f"{node.op} takes {' or '.join(signature.accepts)}, not {shared['T']}"
    return None


def alternatives(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _admits(kind: Any, value: Any) -> bool:
    if get_origin(kind) is Literal:
        return value in get_args(kind)
    return (value is None) == (kind is NoneType)


def _is_default(attribute: ops.Attribute, value: Any) -> bool:
    return attribute.default is not None and value == attribute.read(None)
