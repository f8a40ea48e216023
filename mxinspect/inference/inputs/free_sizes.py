"""Numbers for the free sizes of inputs that satisfy the conditions which shape inference left on them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

from mxinspect.inference.shapes import InferredShapes
from mxinspect.model import Tensor
from mxinspect.ops.shapes.call import BATCH, CHANNELS, FEATURES, HEIGHT, STEPS, WIDTH, Condition
from mxinspect.ops.shapes.sizes import Formula, Free, Size, product, substituted

USUAL_SIZES = {BATCH: 1, HEIGHT: 224, WIDTH: 224, CHANNELS: 3, STEPS: 16, FEATURES: 16}
_SQUARES = (224, 299, 256, 112, 128, 96, 64, 32, 28, 227, 300, 320, 384, 416, 512, 608, 640, 1024)
_OBLONGS = ((112, 96), (256, 128), (128, 64), (32, 100), (32, 128), (32, 280), (64, 256), (48, 160))
_LENGTHS = (32, 64, 128, 256, 512, 1024, 16384, 8, 4, 2, 1)
_LARGEST = {HEIGHT: 4096, WIDTH: 1 << 16, STEPS: 1 << 20, FEATURES: 1 << 24, CHANNELS: 1 << 16, BATCH: 4096}
_TOGETHER = (HEIGHT + WIDTH, STEPS, HEIGHT + WIDTH + STEPS, FEATURES, CHANNELS)

Values = dict[Free, int]


def choose_sizes(
    shapes: InferredShapes, letters: Mapping[Free, str], usual: Mapping[str, int]
) -> Callable[[Size], int]:
    """Sizes that meet the conditions, or as many of them as can be met."""
    in_order = sorted(shapes.conditions, key=shapes.conditions.__getitem__)
    distinct = dict.fromkeys(x._replace(reason="") for x in in_order)
    conditions = [x for x in distinct if free_sizes_in(x) <= letters.keys()]
    start = {free: usual[letter] for free, letter in letters.items()}
    hints = [x for x in _training_shape(shapes, letters) if free_sizes_in(x) <= letters.keys()]
    values = _improved(start, hints + conditions, letters)
    if hints and not all(holds(x, values) for x in conditions):
        values = _improved(start, conditions, letters)
    return lambda size: max(value_of(size, values), 1)


def _training_shape(shapes: InferredShapes, letters: Mapping[Free, str]) -> Iterator[Condition]:
    """What a reshape to plain numbers suggests: that the batch and the last axes come through it unchanged.

    Its own condition is only on the product of the sizes, which a batch of one bent picture meets too.
    """
    batches = {free.size for free, letter in letters.items() if letter == BATCH}
    for condition, node in shapes.conditions.items():
        is_on_batch = any(free.size in batches for free in free_sizes_in(condition))
        if condition.relation not in ("equal", "multiple") or not is_on_batch:
            continue
        before = [shapes.size(size) for size in shapes.calls[node].shapes[0] or ()]
        after = shapes.of(Tensor(node)) or ()
        axis = next((axis for axis, size in enumerate(before[: len(after)]) if size in batches), None)
        if axis is None or not isinstance(after[axis], int):
            continue
        rest, new_rest = before[:axis] + before[axis + 1 :], after[:axis] + after[axis + 1 :]
        known = product(size for size in rest if isinstance(size, int))
        if product(new_rest) == known:  # the other free sizes would all be 1: this axis holds them
            continue
        yield Condition("equal", before[axis], after[axis], "")
        last = [(a, b) for a, b in zip(rest[::-1], new_rest[::-1], strict=False) if isinstance(a, Formula)]
        are_all_paired = len(last) == sum(isinstance(size, Formula) for size in rest)
        if are_all_paired and known * product(b for _, b in last) == product(new_rest):
            yield from (Condition("equal", a, b, "") for a, b in last if isinstance(b, int))


def _improved(values: Values, conditions: Sequence[Condition], letters: Mapping[Free, str]) -> Values:
    """Keeps any change that satisfies more of the conditions, in order."""
    while (reach := _reach(conditions, values)) < len(conditions):
        changes = ({**values, **change} for change in _changes(conditions[reach], values, letters))
        further = (x for x in changes if holds(conditions[reach], x) and _reach(conditions, x) > reach)
        if (better := next(further, None)) is None:
            break
        values = better
    return values


def free_sizes_in(condition: Condition) -> set[Free]:
    return {free for size in (condition.a, condition.b) if isinstance(size, Formula) for free in size.free}


def value_of(size: Size, values: Values) -> int:
    try:
        value = substituted(size, values)
    except ArithmeticError:
        return 0
    return value if isinstance(value, int) else 0


def holds(condition: Condition, values: Values) -> bool:
    a, b = value_of(condition.a, values), value_of(condition.b, values)
    return bool(Condition(condition.relation, a, b, "").verdict())


def _reach(conditions: Sequence[Condition], values: Values) -> int:
    return next(
        (n for n, condition in enumerate(conditions) if not holds(condition, values)), len(conditions)
    )


def _changes(condition: Condition, values: Values, letters: Mapping[Free, str]) -> Iterator[Values]:
    """What to try when a condition fails, the likeliest cure first."""

    def having(wanted: str) -> list[Free]:
        return [free for free, letter in letters.items() if letter in wanted]

    involved = free_sizes_in(condition)
    groups = [having(wanted) for wanted in _TOGETHER if set(wanted) <= set(letters.values())]
    groups = [group for group in groups if involved.intersection(group)]
    alone = sorted((free for free in letters if free in involved), key=lambda free: letters[free] == BATCH)
    heights, widths = having(HEIGHT), having(WIDTH)

    def tuned(group: list[Free], base: Values) -> Iterator[Values]:
        is_square = group == having(HEIGHT + WIDTH)
        if size := meeting_size(condition, {**values, **base}, group, _LARGEST[letters[group[0]]]):
            # Strides make a range of sizes fit, and one of them is the usual one.
            close = [usual for usual in _SQUARES if is_square and 0 <= usual - size < 32]
            yield from (base | dict.fromkeys(group, fitting) for fitting in (*close, size))

    for group in groups:
        yield from tuned(group, {})
    for group in groups:
        yield from (dict.fromkeys(group, x) for x in (_SQUARES if letters[group[0]] in "HW" else _LENGTHS))
    if involved.intersection(heights) and involved.intersection(widths):
        yield from (dict.fromkeys(heights, h) | dict.fromkeys(widths, w) for h, w in _OBLONGS)
        # When no square fits: ever lower images, each as wide as it takes.
        for height in range(meeting_size(condition, values, heights + widths, _LARGEST[HEIGHT]) or 0, 0, -1):
            yield from tuned(widths, dict.fromkeys(heights, height))
    for free in alone:
        yield from tuned([free], {})
    for free in alone:  # two inputs that are joined may both have to shrink
        yield from tuned([free], dict.fromkeys(involved, 1))
    if heights:  # an encoder and a decoder meet again only at some sizes
        yield from (dict.fromkeys(heights + widths, values[heights[0]] + more) for more in range(1, 128))


def meeting_size(condition: Condition, values: Values, group: list[Free], largest: int) -> int | None:
    """The size for a group at which the two sides of a condition meet, if they do."""

    def sides(size: int) -> tuple[int, int]:
        resized = values | dict.fromkeys(group, size)
        return value_of(condition.a, resized), value_of(condition.b, resized)

    if condition.relation == "multiple":
        step = sides(1)[1] // (math.gcd(*sides(1)) or 1)
        return step if 0 < step <= largest else None

    def gap(size: int) -> int:
        a, b = sides(size)
        return a - b

    sign = 1 if gap(largest) >= gap(largest // 2) else -1
    if sign * gap(largest) < 0:
        return None
    low, high = 0, largest
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if sign * gap(middle) >= 0 else (middle, high)
    return high
