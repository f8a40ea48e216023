"""Symbols, and the graph that records what is done with them.

Mistakes raise Python's own errors, at the call that makes them, as they would in MXNet.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from numbers import Real
from typing import Any, NoReturn

from mxinspect.model import Edge, Graph, GraphBuilder, Node, dtypes
from mxinspect.ops.catalogue import OPERATORS, Operator, bad_attributes, has, signature_of
from mxinspect.ops.traits import CALLBACK
from mxinspect.text import counted, listed

# MXNet takes these everywhere, and they do not change what is computed.
_IGNORED = ("name", "attr", "out", "ctx")


class Recorder:
    """A graph under construction, whose first nodes are its inputs."""

    def __init__(self, input_count: int) -> None:
        self._builder = GraphBuilder()
        self.inputs = [Symbol(self, [self._builder.variable(f"input{n}")]) for n in range(input_count)]

    def call(self, op: str, /, *args: Any, **kwargs: Any) -> Symbol:
        """As MXNet takes them: the inputs and then the attributes, each by position or by name."""
        operator = OPERATORS[op]
        if operator.subgraphs or has(Node(op, ""), CALLBACK):
            raise TypeError(f"{op} cannot be part of a replacement")
        count = next((n for n, x in enumerate(args) if not isinstance(x, Symbol)), len(args))
        named = {key: x for key, x in kwargs.items() if isinstance(x, Symbol)}
        attrs = _attributes(op, operator, args[count:], {k: x for k, x in kwargs.items() if k not in named})
        if "num_args" in operator.attributes:
            attrs.setdefault("num_args", str(count + len(named)))
        node = Node(operator.name, op.strip("_").lower(), attrs, (Edge(0),) * (count + len(named)))
        for error in bad_attributes(node):
            raise ValueError(f"{op}: {error}")
        signature = signature_of(node)
        assert signature
        if signature.is_miscounted:
            wanted = listed(signature.expected or ["no input"], 8)
            raise TypeError(f"{op} takes {wanted}, but was given {counted(len(node.inputs), 'symbol')}")
        ports = [port.name for port in signature.inputs[count:]]
        if len(node.inputs) > 1 and (strangers := named.keys() - set(ports)):
            raise TypeError(f"{op} has no further input called {listed(sorted(strangers))}")
        inputs = [*args[:count], *(map(named.get, ports) if len(named) > 1 else named.values())]
        added = self._builder.append(node.with_inputs(map(self._edge, inputs)))
        return Symbol(self, [Edge(added.node, number) for number in range(len(signature.outputs))])

    def finish(self, outputs: Iterable[Symbol]) -> Graph:
        """Each output is the only one of an operator of its own, so that it can be given a name."""
        heads: list[Edge] = []
        for symbol in outputs:
            edge = self._edge(symbol)
            signature = signature_of(self._builder.nodes[edge.node])
            is_own = signature and len(signature.outputs) == 1 and edge not in heads
            heads.append(edge if is_own else self._edge(self.call("_copy", symbol)))
        return self._builder.finish(heads)

    def _edge(self, symbol: Symbol) -> Edge:
        if symbol.recorder is not self:
            raise ValueError("a symbol was kept from another call")
        if len(symbol) != 1:
            raise ValueError(f"a symbol with {len(symbol)} outputs was used as one: pick one, as in x[0]")
        return symbol.edges[0]


def _attributes(op: str, operator: Operator, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, str]:
    given = dict(zip(operator.attributes, args, strict=False))
    # A last None may also stand for an optional input that is left out.
    while given and given[last := next(reversed(given))] is None and not operator.attributes[last].takes_none:
        del given[last]
    if any(x is not None for x in args[len(operator.attributes) :]) or Symbol in map(type, args):
        raise TypeError(f"{op} takes its input symbols first, and then its attributes")
    given |= kwargs
    if given.get("dtype") is not None:
        given["dtype"] = given["dtype"] if isinstance(given["dtype"], str) else dtypes.name_of(given["dtype"])
    return {
        key: _text(value)
        for key, value in given.items()
        if key not in _IGNORED and (value is not None or (key in operator.attributes and key != "dtype"))
    }


def _text(value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value  # NumPy's numbers print with their type
    if isinstance(value, list | tuple):
        return f"({', '.join(map(_text, value))}{',' if len(value) == 1 else ''})"
    return str(value)


def arithmetic(both: str, scalar_right: str, scalar_left: str | None = None) -> Callable[[Any, Any], Symbol]:
    """A function of two operands, from the operators for two symbols and for a number on either side."""

    def apply(left: Any, right: Any) -> Symbol:
        if isinstance(left, Symbol) and isinstance(right, Symbol):
            return left.recorder.call(both, left, right)
        if isinstance(left, Symbol) and isinstance(right, Real):
            return left.recorder.call(scalar_right, left, scalar=right)
        if isinstance(left, Real) and isinstance(right, Symbol):
            return right.recorder.call(scalar_left or scalar_right, right, scalar=left)
        advice = "; attributes come as text, so convert them" if str in (type(left), type(right)) else ""
        raise TypeError(f"cannot combine {type(left).__name__} and {type(right).__name__}{advice}")

    return apply


def _with_reflection(*operators: str) -> tuple[Callable[..., Symbol], Callable[..., Symbol]]:
    apply = arithmetic(*operators)
    return apply, lambda right, left: apply(left, right)


class Symbol:
    """One tensor or several. As in `mx.sym`, arithmetic does not broadcast, and an index picks an output."""

    __array_ufunc__ = None  # so that a NumPy number on the left leaves the arithmetic to this class

    def __init__(self, recorder: Recorder, edges: Sequence[Edge]) -> None:
        self.recorder, self.edges = recorder, edges

    __add__, __radd__ = _with_reflection("elemwise_add", "_plus_scalar")
    __sub__, __rsub__ = _with_reflection("elemwise_sub", "_minus_scalar", "_rminus_scalar")
    __mul__, __rmul__ = _with_reflection("elemwise_mul", "_mul_scalar")
    __truediv__, __rtruediv__ = _with_reflection("elemwise_div", "_div_scalar", "_rdiv_scalar")
    __mod__, __rmod__ = _with_reflection("_mod", "_mod_scalar", "_rmod_scalar")
    __pow__, __rpow__ = _with_reflection("_power", "_power_scalar", "_rpower_scalar")
    __eq__: Any = arithmetic("_equal", "_equal_scalar")
    __ne__: Any = arithmetic("_not_equal", "_not_equal_scalar")
    __gt__ = arithmetic("_greater", "_greater_scalar")
    __ge__ = arithmetic("_greater_equal", "_greater_equal_scalar")
    __lt__ = arithmetic("_lesser", "_lesser_scalar")
    __le__ = arithmetic("_lesser_equal", "_lesser_equal_scalar")

    def __neg__(self) -> Symbol:
        return self * -1.0

    def __abs__(self) -> Symbol:
        return self.recorder.call("abs", self)

    def __bool__(self) -> NoReturn:
        raise TypeError("a symbol has no value to branch on: use F.where")

    def __len__(self) -> int:
        return len(self.edges)

    def __iter__(self) -> Iterator[Symbol]:
        return (Symbol(self.recorder, [edge]) for edge in self.edges)

    def __getitem__(self, index: int | slice) -> Symbol:
        if isinstance(index, int) and -len(self) <= index < len(self):
            return Symbol(self.recorder, [self.edges[index]])
        if isinstance(index, slice) and len(self) > 1:
            return Symbol(self.recorder, self.edges[index])
        raise IndexError(f"an index picks among a symbol's {counted(len(self), 'output')}: use F.slice_axis")

    def astype(self, dtype: Any) -> Symbol:
        return self.recorder.call("Cast", self, dtype=dtype)

    def split_v2(self, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False) -> Symbol:
        is_count = isinstance(indices_or_sections, int)
        indices, sections = ((), indices_or_sections) if is_count else ((0, *indices_or_sections), 0)
        return self.recorder.call("_split_v2", self, indices, axis, squeeze_axis, sections)

    def __getattr__(self, name: str) -> Callable[..., Symbol]:
        if name not in OPERATORS:
            advice = ": its sizes are not known yet, so use reshape's 0 and -1" if name == "shape" else ""
            raise AttributeError(f"a symbol has no {name}{advice}")
        return partial(self.recorder.call, name, self)
