"""Solves equations between sizes, and keeps the values found for the free ones."""

import math

from mxinspect.ops.shapes.sizes import (
    LARGEST,
    Formula,
    Free,
    Size,
    Sizes,
    exact_quotient,
    free_size,
    least,
    substituted,
)


class Equations:
    def __init__(self, smallest: int) -> None:
        self.smallest = smallest  # a size of 0 exists only in NumPy-shape mode
        self.values: dict[Free, Size] = {}
        self._shapes: dict[Sizes, Sizes] = {}  # as resolved since the last value was learnt

    def is_possible(self, size: object) -> bool:
        if isinstance(size, Formula):
            return size.is_small
        return isinstance(size, int) and self.smallest <= size <= LARGEST

    def shape(self, shape: Sizes) -> Sizes:
        """A size that has come out impossible is unknown; the condition that it breaks is the conflict."""
        found = self._shapes.get(shape)
        if found is None:
            found = tuple(x if self.is_possible(x) else free_size() for x in map(self.size, shape))
            self._shapes[shape] = found
        return found

    def size(self, size: Size) -> Size:
        """The size in terms of those that are still free."""
        # Values refer to each other in chains as long as the graph, so this cannot recurse.
        stack = self._solved_in(size)
        if not stack:
            return size
        while stack:
            value = self.values[stack[-1]]
            if stale := [free for free in self._solved_in(value) if self._solved_in(self.values[free])]:
                stack += stale
            else:
                self.values[stack.pop()] = self._substituted(value)
        return self._substituted(size)

    def _solved_in(self, size: Size) -> list[Free]:
        return [free for free in size.free if free in self.values] if isinstance(size, Formula) else []

    def _substituted(self, size: Size) -> Size:
        try:
            return substituted(size, self.values)
        except (ArithmeticError, ValueError):
            return free_size()

    def equate(self, a: Size, b: Size) -> bool | None:
        """Learn that resolved sizes are equal. False if they cannot be, None if that fixes no free size."""
        try:
            return self._equate(a, b)
        except ArithmeticError:
            return None

    def _equate(self, a: Size, b: Size) -> bool | None:
        alone = [x.alone for x in (a, b) if isinstance(x, Formula) and isinstance(x.alone, Free)]
        if len(alone) == 2 and a is not b:  # by far the commonest case
            newer = max(alone, key=lambda free: free.serial)
            return self._assign(newer, b if newer is alone[0] else a)
        gap = a - b
        if isinstance(gap, int):
            return gap == 0
        step = math.gcd(*(count for factors, count in gap.terms.items() if factors))
        if gap.terms.get((), 0) % step or (self.smallest and max(least(gap), least(gap * -1)) > 0):
            return False
        # Solving for a side that stands alone keeps formulas pointing back to the graph's inputs.
        for free in sorted(gap.free, key=lambda free: (free in alone, free.serial), reverse=True):
            if count := gap.terms.get((free,)):
                value = exact_quotient(free.size * count - gap, count)
                if isinstance(value, int) and not self.is_possible(value):
                    return False
                if isinstance(value, int) or (value is not None and free not in value.free):
                    return self._assign(free, value)
        return None

    def _assign(self, free: Free, value: Size) -> bool:
        self.values[free] = value
        self._shapes.clear()
        return True
