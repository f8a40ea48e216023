"""A model on its way to source: modules, their members, and the steps of their `forward`.

Code is Python with placeholders, since names are chosen last: `$v3` is a tensor, `$m7` a member of the
module, and `$device` the device that it runs on.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mxinspect.model import Array, Node

VALUE = re.compile(r"\$v\d+")
MEMBER = re.compile(r"\$m\d+")
PLACEHOLDER = re.compile(r"\$[vm]\d+")
DEVICE = "$device"

PARAMETER, BUFFER = "nn.Parameter", "register_buffer"
SEQUENTIAL, MODULE_LIST = "nn.Sequential", "nn.ModuleList"


class Argument(NamedTuple):
    """Of a constructor. One with a default is given by keyword, and only where it differs."""

    name: str
    text: str
    default: str | None = None


class Weight(NamedTuple):
    array: Array
    origin: Hashable  # equal wherever one tensor of the checkpoint is used in one form


class Statement(NamedTuple):
    """`target = code`; or with no target, `code` is whole statements, which assign the `results`."""

    node: Node
    results: tuple[str, ...]
    target: str
    code: str
    is_fresh: bool = False  # its result is new, and no gradient needs it, so its one reader may overwrite it
    continues: str = ""  # the value that statements start their first result from, and may reuse the name of

    @property
    def reads(self) -> list[str]:
        return [value for value in VALUE.findall(self.code) if value not in self.results]


@dataclass(eq=False)
class Member:
    """An attribute of a module: a layer, a tensor, a `Sequential`, or a module of our own with its `body`."""

    kind: str  # a word to name it by
    name: str  # in the checkpoint
    constructor: str = ""
    arguments: Sequence[Argument] = ()
    weights: Mapping[str, Weight] = field(default_factory=dict)  # by attribute; a tensor's own is under ""
    frozen: Sequence[str] = ()  # the weights that are not to be trained
    stays_in_eval: bool = False
    children: Sequence[Member] = ()
    body: Body | None = None
    result: str = ""  # the value that is exactly what calling it gives, if there is one

    def walk(self) -> Iterator[Member]:
        """All that is inside it, and then itself."""
        for inner in self.body.members.values() if self.body else self.children:
            yield from inner.walk()
        yield self

    def origins(self) -> tuple[Hashable, ...]:
        return tuple(weight.origin for each in self.walk() for weight in each.weights.values())

    def identity(self) -> Hashable:
        """Equal for members that hold the same weights and do the same with them."""
        texts = tuple(argument.text for each in self.walk() for argument in each.arguments)
        return (self.origins(), self.structure(), texts) if self.origins() else self

    def structure(self) -> Hashable:
        """Equal for members that one class can make, given the right arguments."""
        if self.body is None:
            names = tuple(argument.name for argument in self.arguments)
            inside = tuple(child.structure() for child in self.children)
            return self.constructor, names, tuple(self.frozen), self.stays_in_eval, inside
        numbers: dict[str, int] = {}
        code = PLACEHOLDER.sub(
            lambda m: f"{m[0][:2]}{numbers.setdefault(m[0], len(numbers))}", self.body.code()
        )
        return code, tuple(member.structure() for member in self.body.members.values())


@dataclass(eq=False)
class Body:
    inputs: list[str]
    steps: list[Statement]
    outputs: list[str]  # as code
    members: dict[str, Member]  # by placeholder, in order of first use
    defaults: dict[str, str] = field(default_factory=dict)  # code for each input that may be left out

    def code(self) -> str:
        """All of it, to be searched or compared."""
        steps = [f"{step.target} = {step.code}" for step in self.steps]
        return "\n".join([" ".join(self.inputs), *self.defaults.values(), *steps, ", ".join(self.outputs)])


class Program:
    """Gives out placeholders, and remembers what each stands for."""

    def __init__(self) -> None:
        self.value_names: dict[str, str] = {}  # in the checkpoint
        self.members: dict[str, Member] = {}

    def value(self, name: str) -> str:
        placeholder = f"$v{len(self.value_names)}"
        self.value_names[placeholder] = name
        return placeholder

    def member(self, member: Member) -> str:
        placeholder = f"$m{len(self.members)}"
        self.members[placeholder] = member
        return placeholder
