"""What a rule is given of a node, and what it gives back.

A rule returns an expression, as text or as `Code`; a list of them for several outputs; or a `Statement`.
It gives None for a case that PyTorch has no plain way to say, and the engine's own function is then copied.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from mxinspect import ops
from mxinspect.export.torch_source.identifiers import telling_name
from mxinspect.export.torch_source.program import Argument, Member, Statement, Weight
from mxinspect.export.torch_source.spelling import conversion
from mxinspect.export.torch_source.weights import converted
from mxinspect.model import Node, NodeId, Tensor
from mxinspect.model.dtypes import FLOATS

if TYPE_CHECKING:
    from mxinspect.export.torch_source.lowering import Scope


class Operand(NamedTuple):
    """A tensor of the graph, as the code has it."""

    code: str
    is_moved: bool = False  # the graph has its channels last, but PyTorch's layers want them second
    weight: Weight | None = None  # its values, if the saved arrays alone decide them
    is_zero: bool = False

    @property
    def plain(self) -> str:
        return f"{self.code}.movedim(1, -1)" if self.is_moved else self.code

    def to(self, dtype: str) -> Operand:
        weight = self.weight and converted(self.weight, dtype)
        return self._replace(code=f"{self.code}{conversion(dtype)}", weight=weight)

    def as_it_is(self) -> Code:
        return Code(self.code, False, self.is_moved, self.weight, self.is_zero)


class Code(NamedTuple):
    """An expression, with what `Statement` and `Operand` say of its value."""

    text: str
    is_fresh: bool = False
    is_moved: bool = False
    weight: Weight | None = None
    is_zero: bool = False


Made = str | Code | list[str] | list[Code] | Statement | None
Rule = Callable[["OperatorCall"], Made]

RULES: dict[str, Rule] = {}


def rule(*names: str) -> Callable[[Rule], Rule]:
    """Register under the names that MXNet 1.9.1 writes. A rule sees only nodes that the engine supports."""

    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


def dtype_argument(dtype: str) -> Argument:
    return Argument("dtype", f"torch.{dtype}", "torch.float32")


class OperatorCall:
    def __init__(self, scope: Scope, node_id: NodeId, node: Node, operands: Sequence[Operand]) -> None:
        self.scope, self.id, self.node = scope, node_id, node
        self.op = ops.canonical_name(node.op)
        self.attrs: Any = ops.attributes(node)
        self._tensors = [edge.within(node_id[:-1]) for edge in node.inputs]
        signature, dtypes = ops.signature_of(node), scope.lowering.inferred.dtypes
        assert signature
        self.output_count = len(signature.outputs)
        self.output_dtype = dtypes[Tensor(node_id)] or "float32"
        given = self.dtypes = [dtypes[tensor] or "float32" for tensor in self._tensors]
        if signature.promotion:
            self.dtypes = [ops.PROMOTIONS[signature.promotion](node, given, at) for at in range(len(given))]
        self.operands = [
            operand if was == dtype else operand.to(dtype)
            for operand, was, dtype in zip(operands, given, self.dtypes, strict=True)
        ]
        self.inputs = [operand.plain for operand in self.operands]

    @property
    def x(self) -> str:
        return self.inputs[0]

    @property
    def is_float(self) -> bool:
        return all(dtype in FLOATS for dtype in self.dtypes)

    @property
    def is_open(self) -> bool:
        """Whether it is a constant that leaves a size to its readers."""
        return ops.leaves_shape_open(self.node)

    def example(self, position: int = 0) -> tuple[int, ...] | None:
        """An input's shape in the example. Code must not count on its sizes."""
        return self.scope.shapes.example(self._tensors[position])

    def rank(self, position: int = 0) -> int:
        """-1 where it is not known."""
        shape = self.example(position)
        return -1 if shape is None else len(shape)

    @property
    def output_example(self) -> tuple[int, ...] | None:
        return self.scope.shapes.example(Tensor(self.id))

    @property
    def output_rank(self) -> int:
        return -1 if self.output_example is None else len(self.output_example)

    def size(self, axis: int, position: int = 0) -> int | None:
        """Of an input, if it is the same whatever the model is fed."""
        shape = self.scope.shapes.general(self._tensors[position])
        size = shape[axis] if shape else None
        return size if isinstance(size, int) else None

    def weight(self, position: int) -> Weight | None:
        return self.operands[position].weight

    def weights(self, *attributes: str) -> dict[str, Weight] | None:
        """The inputs after the first, under a layer's names for them; None unless all are saved floats."""
        found = {name: operand.weight for name, operand in zip(attributes, self.operands[1:], strict=False)}
        saved = {name: each for name, each in found.items() if each and each.array.dtype in FLOATS}
        return saved if len(saved) == len(found) else None

    def channels_second(self, axis: int) -> str:
        """The first input, with this axis as its second."""
        operand, rank = self.operands[0], self.rank()
        if axis in (1, 1 - rank):
            return self.x
        if axis in (-1, rank - 1):
            return operand.code if operand.is_moved else f"{operand.code}.movedim(-1, 1)"
        return f"{self.x}.movedim({axis}, 1)"

    def channels_back(self, code: str, axis: int, is_fresh: bool = False) -> Code:
        """Channels that belong last are left second, since the next layer will want them there."""
        if axis in (1, 1 - self.rank(), -1, self.rank() - 1):
            return Code(code, is_fresh, is_moved=axis not in (1, 1 - self.rank()))
        return Code(f"{code}.movedim(1, {axis})")

    def elementwise(self, form: str, is_fresh: bool = False) -> Code:
        """`form` has `{0}` and `{1}` for the inputs, whose axes may be in any order."""
        ranks = {self.rank(position) for position in range(len(self.operands))}
        if len(ranks) == 1 and all(operand.is_moved for operand in self.operands):
            return Code(form.format(*(operand.code for operand in self.operands)), is_fresh, is_moved=True)
        return Code(form.format(*self.inputs), is_fresh)

    def layer(
        self,
        kind: str,
        constructor: str,
        arguments: Sequence[Argument],
        weights: Mapping[str, Weight] | None = None,
        **more: Any,
    ) -> str:
        """The placeholder of a new layer."""
        dtypes = [dtype_argument(weight.array.dtype) for weight in (weights or {}).values()]
        member = Member(kind, self.node.name, constructor, [*arguments, *dtypes[:1]], weights or {}, **more)
        return self.scope.program.member(member)

    def value(self, name: str = "") -> str:
        return self.scope.program.value(name or telling_name(self.node))

    def unpacked(self, code: str) -> Statement:
        """For an expression that gives all of several outputs."""
        results = tuple(self.value() for _ in range(self.output_count))
        return Statement(self.node, results, ", ".join(results), code)
