"""An ONNX graph as plain data, which needs no onnx to make."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from mxinspect.backends.attributes import Unsupported
from mxinspect.model import Array, NodeId
from mxinspect.ops.shapes.sizes import Formula, Size, Sizes

if TYPE_CHECKING:
    from mxinspect.backends.onnx.builder import Builder

__all__ = ["Body", "DType", "NeedsFixedSize", "Size", "Sizes", "Step", "Unsupported", "Value"]


class NeedsFixedSize(Unsupported):
    """A size must be a number. An export answers by fixing the free sizes that it depends on."""

    def __init__(self, size: Formula) -> None:
        super().__init__("a size here that is known only at run time")
        self.size = size


class DType(str):
    """A dtype's name, as the value of an attribute such as Cast's `to`."""


class Value:
    """A tensor. Arithmetic, `<`, `&`, `|` and `~` write the ONNX node of that meaning; `==` does not."""

    def __init__(
        self, g: Builder, dtype: str, sizes: Sizes | None = None, array: Array | None = None
    ) -> None:
        self.g, self.dtype = g, dtype
        self.sizes = sizes  # None where nothing has said
        self.array = array  # of a weight or a constant
        self.step: Step | None = None  # that makes it
        self.name = ""  # that it should have; the file makes it unique

    @property
    def shape(self) -> Sizes:
        """Known for a node's inputs and what is computed from them value by value, or given by `shape=`."""
        if self.sizes is None:
            raise Unsupported("a tensor whose number of axes is not known")
        return self.sizes

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def to(self, dtype: str) -> Value:
        return self if dtype == self.dtype else self.g.add("Cast", self, to=DType(dtype), dtype=dtype)

    def __add__(self, other: Value | float) -> Value:
        return self.g.add("Add", self, other)

    def __sub__(self, other: Value | float) -> Value:
        return self.g.add("Sub", self, other)

    def __rsub__(self, other: float) -> Value:
        return self.g.add("Sub", other, self)

    def __mul__(self, other: Value | float) -> Value:
        return self.g.add("Mul", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Value | float) -> Value:
        return self.g.add("Div", self, other)

    def __rtruediv__(self, other: float) -> Value:
        return self.g.add("Div", other, self)

    def __neg__(self) -> Value:
        return self.g.add("Neg", self)

    def __lt__(self, other: Value | float) -> Value:
        return self.g.add("Less", self, other)

    def __le__(self, other: Value | float) -> Value:
        return self.g.add("LessOrEqual", self, other)

    def __gt__(self, other: Value | float) -> Value:
        return self.g.add("Greater", self, other)

    def __ge__(self, other: Value | float) -> Value:
        return self.g.add("GreaterOrEqual", self, other)

    def __and__(self, other: Value) -> Value:
        return self.g.add("And", self, other)

    def __or__(self, other: Value) -> Value:
        return self.g.add("Or", self, other)

    def __invert__(self) -> Value:
        return self.g.add("Not", self)


class Step(NamedTuple):
    """One ONNX node."""

    op: str
    inputs: tuple[Value | None, ...]
    outputs: tuple[Value, ...]
    attrs: Mapping[str, Any]
    origin: NodeId  # the MXNet node that it is written for


class Body(NamedTuple):
    """A graph: the whole, or the attribute of a Loop, If or Scan."""

    inputs: Sequence[Value]
    steps: Sequence[Step]
    outputs: Sequence[Value]
