"""Sizes that may depend on free ones, such as the batch's. They support the same arithmetic as ints.

A size is an int or a `Formula`: a polynomial in free sizes and in functions of sizes, such as a floor.
Equal formulas are one object, so they compare and hash as quickly as ints do.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from weakref import WeakValueDictionary

# How many factors a formula may hold, and how deeply they may nest. Real networks stay far below both.
_MOST_FACTORS, _DEEPEST = 400, 40
LARGEST = (1 << 63) - 1

_serials = itertools.count()
_interned: WeakValueDictionary[Any, Any] = WeakValueDictionary()


class FormulaTooComplex(ArithmeticError):
    """A formula would grow without bound, so the size counts as unknown."""


class Free:
    """A size that no constraint fixes. Only those of the graph's inputs get a name."""

    weight = depth = 1

    def __init__(self) -> None:
        self.serial, self.name = next(_serials), ""
        self.size = Formula({(self,): 1})


class Applied:
    """A function of sizes that is no polynomial. `function` takes any sizes, and simplifies what it can."""

    name = ""

    def __init__(self, function: Callable[..., Size], arguments: tuple[Any, ...]) -> None:
        self.serial, self.function, self.arguments = next(_serials), function, arguments
        formulas = [argument for argument in arguments if isinstance(argument, Formula)]
        self.free = frozenset(free for formula in formulas for free in formula.free)
        self.weight = 1 + sum(formula.weight for formula in formulas)
        self.depth: int = 1 + max(formula.depth for formula in formulas)
        self.size = Formula({(self,): 1})


Factors = tuple[Free | Applied, ...]  # in the order of their serials; empty for the constant term


class Formula:
    def __init__(self, terms: Mapping[Factors, int]) -> None:
        self.terms = terms
        factors = [factor for term in terms for factor in term]
        self.weight: int = sum([factor.weight for factor in factors])
        self.depth: int = max([factor.depth for factor in factors])
        if self.weight > _MOST_FACTORS or self.depth > _DEEPEST or max(map(abs, terms.values())) > LARGEST:
            raise FormulaTooComplex
        # The solver keeps only small formulas, which leaves the rules room to compute with them.
        self.is_small = self.weight < _MOST_FACTORS // 4 and self.depth < _DEEPEST // 2
        self.free: frozenset[Free] = frozenset().union(
            *[(factor,) if isinstance(factor, Free) else factor.free for factor in factors]
        )
        # The one factor that the formula consists of, if it does.
        self.alone = factors[0] if len(factors) == len(terms) == terms.get((factors[0],)) == 1 else None

    def __add__(self, other: Size) -> Size:
        if other == 0:  # as with most paddings
            return self
        terms = dict(self.terms)
        for factors, count in terms_of(other).items():
            terms[factors] = terms.get(factors, 0) + count
        return _polynomial(terms)

    def __mul__(self, other: Size) -> Size:
        if other == 1:
            return self
        terms: dict[Factors, int] = {}
        for (left, a), (right, b) in itertools.product(self.terms.items(), terms_of(other).items()):
            factors = tuple(sorted(left + right, key=lambda factor: factor.serial))
            terms[factors] = terms.get(factors, 0) + a * b
        return _polynomial(terms)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Size) -> Size:
        return self + other * -1

    def __rsub__(self, other: Size) -> Size:
        return self * -1 + other

    def __floordiv__(self, other: Size) -> Size:
        return floor_divided(self, other)

    def __rfloordiv__(self, other: Size) -> Size:
        return floor_divided(other, self)

    def __repr__(self) -> str:
        """ "N" or "4·N·T" for a product of named sizes, and "?" for anything else."""
        (factors, count), *others = self.terms.items()
        names = sorted(factor.name for factor in factors)
        if others or not all(names):
            return "?"
        return "·".join(names if count == 1 else [str(count), *names])


Size = int | Formula
Sizes = tuple[Size, ...]
Shape = Sizes | None  # None when even the number of axes is unknown


def terms_of(size: Size) -> Mapping[Factors, int]:
    return size.terms if isinstance(size, Formula) else {(): size}


def _polynomial(terms: Mapping[Factors, int]) -> Size:
    terms = {factors: count for factors, count in terms.items() if count}
    if not any(terms):
        return terms.get((), 0)
    (factors, count), *others = terms.items()
    if not others and len(factors) == count == 1:
        return factors[0].size
    key = frozenset(terms.items())
    return _interned.get(key) or _interned.setdefault(key, Formula(terms))


def free_size() -> Formula:
    return Free().size


def applied(function: Callable[..., Size], *arguments: Any) -> Formula:
    """`function(*arguments)`, deferred until more is known of the arguments."""
    key = function, arguments
    return (_interned.get(key) or _interned.setdefault(key, Applied(function, arguments))).size


def substituted(size: Size, values: Mapping[Free, Size]) -> Size:
    """The size with these values in place of free sizes: an int, if that leaves none."""
    if isinstance(size, int) or not any(free in values for free in size.free):
        return size

    def value(factor: Free | Applied) -> Size:
        if isinstance(factor, Free):
            return values.get(factor, factor.size)
        return factor.function(
            *(substituted(x, values) if isinstance(x, Formula) else x for x in factor.arguments)
        )

    if size.alone:
        return value(size.alone)
    return sum(count * product(map(value, factors)) for factors, count in size.terms.items())


def product(sizes: Iterable[Size]) -> Size:
    total: Size = 1
    for size in sizes:
        total = total * size
    return total


def exact_quotient(size: Size, divisor: Size) -> Size | None:
    """None unless the division has no remainder, whatever the free sizes are."""
    if size == divisor != 0:
        return 1
    (cancelled, by), *others = terms_of(divisor).items()
    if others or not by:
        return None
    terms = {}
    for factors, count in terms_of(size).items():
        left = list(factors)
        for factor in cancelled:
            if factor not in left:
                return None
            left.remove(factor)
        if count % by:
            return None
        terms[tuple(left)] = count // by
    return _polynomial(terms)


def floor_divided(size: Size, divisor: Size) -> Size:
    """Written in one normal form, so that two routes through strides to the same size compare equal."""
    if divisor == 1:  # as with most strides
        return size
    if isinstance(size, int) and isinstance(divisor, int):
        return size // divisor
    if (exact := exact_quotient(size, divisor)) is not None:
        return exact
    if isinstance(divisor, Formula):
        return applied(floor_divided, size, divisor)
    quotient = _polynomial({factors: count // divisor for factors, count in terms_of(size).items()})
    rest = size - quotient * divisor
    if isinstance(rest, int):
        return quotient
    constant = rest.terms.get((), 0)
    common = math.gcd(divisor, *(count for factors, count in rest.terms.items() if factors))
    varying = _polynomial({factors: count // common for factors, count in rest.terms.items() if factors})
    constant, divisor = constant // common, divisor // common
    inner = varying.alone if isinstance(varying, Formula) else None
    if isinstance(inner, Applied) and inner.function is floor_divided and isinstance(inner.arguments[1], int):
        first, by = inner.arguments  # a floor of a floor is one floor
        return quotient + floor_divided(first + constant * by, by * divisor)
    return quotient + applied(floor_divided, varying + constant, divisor)


def stretched(*sizes: Size) -> Size:
    """The size that results from broadcasting these together."""
    formulas: set[Formula] = set()
    for size in sizes:
        if isinstance(size, int):
            if size != 1:
                return size
        elif isinstance(size.alone, Applied) and size.alone.function is stretched:
            formulas.update(size.alone.arguments)
        else:
            formulas.add(size)
    if len(formulas) < 2:
        return formulas.pop() if formulas else 1
    return applied(stretched, *sorted(formulas, key=id))


def smaller(a: Size, b: Size) -> Size:
    gap = a - b
    return applied(smaller, a, b) if isinstance(gap, Formula) else a if gap < 0 else b


def least(size: Size) -> float:
    """A value that the size cannot fall below, given that a free size is at least 1."""
    terms = terms_of(size)
    if any(factors and count < 0 for factors, count in terms.items()):
        return -math.inf
    return sum(count for factors, count in terms.items() if all(isinstance(x, Free) for x in factors))
