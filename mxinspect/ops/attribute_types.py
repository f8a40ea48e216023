"""The one strict reader of attributes: it takes the spellings that MXNet 1.9.1 takes, and no others.

An attribute is written `name:type=default`, and is required if it has no default. After the type, `?` allows
None, and `[1..8]` or `[0..]` is a range. A type is a key of `_KINDS` or `_DTYPE_SETS`, or choices: `max|avg`.
In a default, `~` stands for a space.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from mxinspect.errors import MxinspectError
from mxinspect.model import dtypes


class BadAttribute(MxinspectError):
    """MXNet would refuse this attribute.

    `fault` is unknown, missing, format, choice, minimum or range, or else one of `conflicts.py`.
    """

    def __init__(self, key: str, value: str | None, cause: str, fault: str) -> None:
        super().__init__(key, value, cause, fault)
        self.key, self.value, self.cause, self.fault = key, value, cause, fault

    def __str__(self) -> str:
        return f"{self.key} {self.cause}" if self.value is None else f"{self.key}={self.value} {self.cause}"


class _UnknownRank(tuple[()]):
    """What `None` means for a tuple that is not optional. It is empty, but some operators refuse it."""


UNKNOWN_RANK = _UnknownRank()


class Attribute(NamedTuple):
    name: str
    kind: str  # a key of `_KINDS`, or "choice"
    choices: tuple[str, ...]
    takes_none: bool
    low: float | None
    high: float | None
    default: str | None  # as a file would spell it; None if the attribute is required

    def read(self, text: str | None) -> Any:
        """The value that `text` spells, or the default for None."""
        if text is None:
            if self.default is None:
                raise BadAttribute(self.name, None, "is required", "missing")
            return self._typed(self.default)  # MXNet does not hold its defaults to their ranges
        value = self._typed(text)
        if value is not None and self.low is not None:
            if self.high is None and value < self.low:
                raise BadAttribute(self.name, text, f"must be at least {self.low:g}", "minimum")
            if self.high is not None and (value < self.low or value > self.high):
                raise BadAttribute(
                    self.name, text, f"must be from {self.low:.9g} to {self.high:.9g}", "range"
                )
        return value

    def _typed(self, text: str) -> Any:
        if self.kind == "choice":
            if text in self.choices:
                return text
            if self.takes_none and text == "None":
                return None
            raise BadAttribute(self.name, text, f"must be one of {', '.join(self.choices)}", "choice")
        reader, wanted = _KINDS[self.kind]
        try:
            return _optional(text, self.kind, reader) if self.takes_none else reader(text)
        except (ValueError, KeyError):
            raise BadAttribute(self.name, text, f"must be {wanted}", "format") from None


def parse_attributes(notation: str) -> dict[str, Attribute]:
    found = {}
    for word in notation.split():
        name, kind, takes_none, low, high, default = _groups(_NOTATION, word)
        default = default and default.replace("~", " ")
        choices = () if kind in _KINDS else tuple(_DTYPE_SETS.get(kind, kind).split("|"))
        bounds = (float(bound) if bound else None for bound in (low, high))
        found[name] = Attribute(
            name,
            "choice" if choices else kind,
            choices,
            bool(takes_none),
            next(bounds),
            next(bounds),
            default,
        )
    return found


_NOTATION = r"(\w+):([\w|]+)(\?)?(?:\[(.*?)\.\.(.*?)\])?(?:=(.*))?"
_DECIMAL = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_FLOATS = "float16|float32|float64"
_DTYPE_SETS = {
    "float_dtype": _FLOATS,
    "signed_dtype": f"{_FLOATS}|int32|int64|int8",
    "number_dtype": f"{_FLOATS}|int32|int64|int8|uint8",
    "number_or_bool_dtype": f"bool|{_FLOATS}|int32|int64|int8|uint8",
    "number_or_bfloat_dtype": f"bfloat16|{_FLOATS}|int32|int64|int8|uint8",
    "any_dtype": f"bfloat16|bool|{_FLOATS}|int32|int64|int8|uint8",
}


def _groups(pattern: str, text: str) -> tuple[Any, ...]:
    if match := re.fullmatch(pattern, text, re.ASCII | re.DOTALL):
        return match.groups()
    raise ValueError(text)


def _integer(bits: int, signed: bool = True) -> Callable[[str], int]:
    def read(text: str) -> int:
        value = int(_groups(r"\s*([-+]?[0-9]+)\s*", text)[0])
        if not (-(2 ** (bits - 1)) <= value < 2 ** (bits - 1) if signed else abs(value) < 2**bits):
            raise ValueError(text)
        return value if signed else value % 2**bits  # C++ wraps a negative number around

    return read


def _real(dtype: str) -> Callable[[str], float]:
    """MXNet has a lenient parser of its own for a number that stands alone."""
    plain = _plain_real(dtype)

    def read(text: str) -> float:
        if text.isspace():
            return 0.0
        finite, named = _groups(rf"\s*(?:({_DECIMAL})[eE]?[fF]?|([-+]?(?i:inf|infinity|nan)))", text)
        return plain(finite) if finite else float(named)

    return read


def _plain_real(dtype: str) -> Callable[[str], float]:
    """A number in a tuple, or one that may be None, cannot be inf or NaN."""

    def read(text: str) -> float:
        value = float(_groups(rf"\s*({_DECIMAL})\s*", text)[0])
        if not abs(value) / dtypes.LARGEST[dtype] <= 1 + 2**-25:  # a little more rounds to the largest
            raise ValueError(text)
        return value

    return read


def _optional(text: str, kind: str, reader: Callable[[str], Any]) -> Any:
    if kind == "bool":
        return None if text.strip().lower() == "none" else reader(text.strip())
    if text.rstrip() == "None":
        return None
    if kind in ("float", "double"):
        return _plain_real("float32" if kind == "float" else "float64")(text)
    return reader(text.rstrip().removesuffix("L") if kind in ("int", "long") else text)


def _tuple_of(reader: Callable[[str], Any], suffix: str = "") -> Callable[[str], tuple[Any, ...]]:
    def read(text: str) -> tuple[Any, ...]:
        text = text.strip()
        if text == "None":
            return UNKNOWN_RANK
        if re.match(r"[-0-9]", text):
            return (reader(text),)
        inside = _groups(r"[(\[](.*)[)\]]", text)[0].strip()
        words = _split(inside.removesuffix(",")) if inside else []
        return tuple(reader(word.strip().removesuffix(suffix)) for word in words)

    return read


def _split(text: str) -> list[str]:
    """At the commas outside brackets."""
    words: list[list[str]] = []
    depth = 0
    for piece in text.split(","):
        if not depth:
            words.append([])
        words[-1].append(piece)
        depth += sum(map(piece.count, "([")) - sum(map(piece.count, ")]"))
    return list(map(",".join, words))


def _inner_tuple(text: str) -> tuple[int, ...]:
    if text == "None":
        raise ValueError(text)
    return _tuple_of(_int, "L")(text)


_int, _long = _integer(32), _integer(64)
_KINDS: dict[str, tuple[Callable[[str], Any], str]] = {
    "bool": (lambda text: _TRUTH[text.lower()], "True or False"),
    "int": (_int, "a whole number"),
    "uint": (_integer(32, signed=False), "a whole number"),
    "long": (_long, "a whole number"),
    "ulong": (_integer(64, signed=False), "a whole number"),
    "float": (_real("float32"), "a number"),
    "double": (_real("float64"), "a number"),
    "text": (str, "text"),
    "dtype_flag": (lambda text: dtypes.BY_FLAG.get(_int(text)), "the number of a dtype"),
    "char": (lambda text: _groups(r"\s*([!-~])\s*", text)[0], "one letter"),
    # Python 2 wrote a shape as (3L, 3L).
    "shape": (_tuple_of(_long, "L"), "a tuple of whole numbers"),
    "ints": (_tuple_of(_int, "L"), "a tuple of whole numbers"),
    "bounds": (_tuple_of(lambda text: _optional(text, "int", _int)), "a tuple of whole numbers or None"),
    "floats": (_tuple_of(_plain_real("float32")), "a tuple of numbers"),
    "doubles": (_tuple_of(_plain_real("float64")), "a tuple of numbers"),
    "pairs": (_tuple_of(_inner_tuple), "a tuple of tuples of whole numbers"),
}
