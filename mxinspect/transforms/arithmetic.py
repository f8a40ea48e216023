"""Lets a pass write a formula as it reads, and get the nodes that compute it."""

from __future__ import annotations

from typing import NamedTuple

from mxinspect.model import Edge
from mxinspect.model.edit import Editor


class Term(NamedTuple):
    """A tensor of the graph that `editor` is making. The two sides of an operator must have one shape."""

    editor: Editor
    stem: str  # of the new nodes' names
    edge: Edge

    def then(self, op: str, *others: Term, **attrs: object) -> Term:
        name = f"{self.stem}_{op.strip('_').lower()}"
        return self._replace(edge=self.editor.add(op, name, self.edge, *(x.edge for x in others), **attrs))

    def cast(self, dtype: str, known: str | None = None) -> Term:
        """`known` is the dtype that it has."""
        return self if dtype == known else self.then("Cast", dtype=dtype)

    def filled(self, value: float) -> Term:
        return self.then("zeros_like").plus(value)

    def plus(self, other: Term | float) -> Term:
        return self._with(other, "elemwise_add", "_plus_scalar", neutral=0)

    def minus(self, other: Term | float) -> Term:
        return self._with(other, "elemwise_sub", "_minus_scalar", neutral=0)

    def times(self, other: Term | float) -> Term:
        return self._with(other, "elemwise_mul", "_mul_scalar", neutral=1)

    def over(self, other: Term | float) -> Term:
        return self._with(other, "elemwise_div", "_div_scalar", neutral=1)

    def _with(self, other: Term | float, of_tensors: str, of_a_scalar: str, neutral: float) -> Term:
        if isinstance(other, Term):
            return self.then(of_tensors, other)
        return self if other == neutral else self.then(of_a_scalar, scalar=other)
