"""Names that differ by a prefix, or by the counters that MXNet puts in the names it makes up."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import takewhile

from mxinspect.inference.shapes import PartialShape, fits

_PART = re.compile(r"[^_./]*[_./]|[^_./]+")
_MOST_PREFIXES = 8  # past this, the names differ in some other way


def counter(part: str) -> tuple[str, int | None]:
    """`conv12` is ("conv", 12)."""
    word = part.rstrip("0123456789")
    return (word, int(part[len(word) :])) if 0 < len(part) - len(word) < 10 else (part, None)


def match(wanted: Mapping[str, PartialShape], saved: Mapping[str, PartialShape]) -> dict[str, str]:
    """The graph's name for each array that is saved under another. Empty if no single change fits."""
    for keep_prefix in (True, False):
        graph_names, file_names = _by_rank(wanted, keep_prefix), _by_rank(saved, keep_prefix)
        if (
            len(graph_names) == len(wanted)
            and len(file_names) == len(saved)
            and graph_names.keys() <= file_names.keys()
        ):
            renames = {
                file_names[form]: name for form, name in graph_names.items() if file_names[form] != name
            }
            fitting = sum(fits(saved[old], wanted[new]) for old, new in renames.items())
            if 2 * fitting > len(renames):  # a head of another size is a second fault, for a later rule
                return renames
    missing = {name: shape for name, shape in wanted.items() if name not in saved}
    extra = {name: shape for name, shape in saved.items() if name not in wanted}
    renames = {}
    for _ in range(_MOST_PREFIXES):
        swap = _swapped_prefix(missing, extra) if missing else {}
        for old, new in swap.items():
            del extra[old], missing[new]
        renames.update(swap)
    return renames


def _by_rank(names: Collection[str], keep_prefix: bool) -> dict[object, str]:
    """The names, keyed by a form that replaces each counter with its rank within its word and scope."""
    split = {name: [part.rstrip("_./") for part in _PART.findall(name)] for name in names}
    if not keep_prefix:
        scopes = zip(*(parts[:-1] for parts in split.values()), strict=False)
        shared = len(list(takewhile(lambda parts: len(set(parts)) == 1, scopes)))
        split = {name: parts[shared:] for name, parts in split.items()}
    counters = defaultdict(set)
    places = {name: _places(parts) for name, parts in split.items()}
    for name in names:
        for place, number in places[name]:
            counters[place].add(number)
    ranks = {
        place: {number: (rank, len(numbers)) for rank, number in enumerate(sorted(numbers))}
        for place, numbers in counters.items()
    }
    return {tuple((place[1], ranks[place][number]) for place, number in places[name]): name for name in names}


def _places(parts: list[str]) -> list[tuple[tuple[int, str], int]]:
    """For each part, its scope and word, and its counter."""
    places, scope = [], 0
    for part in parts:
        word, number = counter(part)
        places.append(((scope, word), -1 if number is None else number))
        scope = hash((scope, part))
    return places


def _swapped_prefix(missing: Mapping[str, PartialShape], extra: Mapping[str, PartialShape]) -> dict[str, str]:
    """The one change of prefix that supplies the first missing name, and all others with its prefix."""
    first = next(iter(missing))
    parts = _PART.findall(first)
    for cut in range(min(len(parts), _MOST_PREFIXES)):
        new, tail = "".join(parts[:cut]), "".join(parts[cut:])
        group = [name for name in missing if name.startswith(new)]
        swaps = []
        for old in [name.removesuffix(tail) for name in extra if name.endswith(tail)]:
            pairs = ((old + name.removeprefix(new), name) for name in group)
            if all(source in extra and fits(extra[source], missing[name]) for source, name in pairs):
                swaps.append({old + name.removeprefix(new): name for name in group})
            if len(swaps) > 1:
                return {}
        # One array that shares no more than a word such as "weight" is not evidence.
        if swaps and (len(group) > 1 or cut < len(parts) - 1):
            return swaps[0]
    return {}
