"""A back end's functions by operator, and the binding of a node to its function."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

from mxinspect import ops
from mxinspect.backends.attributes import Unsupported, keywords
from mxinspect.model import Node
from mxinspect.ops.ignored_attributes import IGNORED_ATTRIBUTES

Function = Callable[..., Any]
Refuses = Callable[[SimpleNamespace], str | None]


class Operator(NamedTuple):
    function: Any  # or where its source is, in the table that exported source is written from
    parameters: Mapping[str, inspect.Parameter]
    ignores: Sequence[str]
    refuses: Refuses | None


class Bound(NamedTuple):
    operator: Operator
    signature: ops.Signature
    keywords: dict[str, Any]  # the attributes that the function takes


class OperatorTable(dict[str, Operator]):
    def register(
        self, *names: str, ignores: Sequence[str] = (), refuses: Refuses | None = None
    ) -> Callable[[Function], Function]:
        """List a function under the names that MXNet 1.9.1 writes; `canonical_name` knows the aliases.

        `ignores` lists the attributes, besides IGNORED_ATTRIBUTES, that this back end has no use for.
        `refuses` names a combination of attributes that is not supported. The inputs' shapes are checked
        before the function is called.
        """

        def listed(function: Function) -> Function:
            operator = Operator(function, inspect.signature(function).parameters, ignores, refuses)
            self.update(dict.fromkeys(names, operator))
            return function

        return listed

    def bind(self, node: Node) -> Bound:
        op = ops.canonical_name(node.op)
        signature, operator = ops.signature_of(node), self.get(op)
        if operator is None or signature is None:
            raise Unsupported(f"the operator {node.op}")
        taken = keywords(node, operator.parameters, (*IGNORED_ATTRIBUTES.get(op, ()), *operator.ignores))
        if operator.refuses and (refused := operator.refuses(SimpleNamespace(**taken))):
            raise Unsupported(f"{node.op} with {refused}")
        return Bound(operator, signature, taken)
