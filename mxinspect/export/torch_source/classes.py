"""Writes the classes. Blocks of one structure share one, whose arguments are what differs among them."""

import itertools
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from mxinspect.export.torch_source import forward, readable_names
from mxinspect.export.torch_source.identifiers import Names
from mxinspect.export.torch_source.program import (
    BUFFER,
    DEVICE,
    MEMBER,
    MODULE_LIST,
    PARAMETER,
    Argument,
    Body,
    Member,
    Program,
)
from mxinspect.export.torch_source.spelling import INDENT, wrapped
from mxinspect.model import Array

TOP = "Model"
_FEWEST_IN_A_LOOP = 3
_STATISTICS = ("running_mean", "running_var")


class Classes:
    """`sources` has each class after those that it uses, and `arrays` the weights under their keys."""

    def __init__(self, program: Program, body: Body, names: Names) -> None:
        self.program, self.names = program, names
        self.attributes: dict[Body, list[str]] = {}
        self.arrays: dict[str, Array] = {}
        self.input_names: list[str] = []  # of the class that was written last, which is the whole model
        self.top = Member("", "", body=body)
        alike: dict[Hashable, list[Member]] = {}
        for member in self.top.walk():
            if member.body:
                alike.setdefault(member is self.top or member.structure(), []).append(member)
        self.names.taken |= {TOP, "load", "WEIGHTS"}
        self.sources = ["\n".join(self._lines(copies)) for copies in alike.values()]

    def module_paths(self) -> dict[str, str]:
        """By value, the path of a module that is called once and gives just that value."""
        members = list(self._paths(self.top, []))
        copies = Counter(member.identity() for _, member in members if member.weights)
        called_again = {member for _, member in members if member.weights and copies[member.identity()] > 1}
        for body in filter(None, (member.body for _, member in members)):
            calls = Counter(MEMBER.findall(body.code()))
            called_again.update(
                x for key, member in body.members.items() if calls[key] > 1 for x in member.walk()
            )
        return {
            x.result: ".".join(map(str, path)) for path, x in members if x.result and x not in called_again
        }

    def _lines(self, copies: Sequence[Member]) -> Iterator[str]:
        bodies = [member.body for member in copies if member.body]
        name = (
            TOP if copies[0] is self.top else self.names.claim(readable_names.class_name(copies, bodies[0]))
        )
        self.attributes |= dict.fromkeys(bodies, readable_names.attribute_names(bodies))
        for member in copies:
            member.constructor = name
        methods = self._init(copies, bodies), self._train(bodies[0]), self._forward(bodies)
        yield f"class {name}(nn.Module):"
        for number, (header, *lines) in enumerate(filter(None, methods)):
            if number:
                yield ""
            yield from wrapped(INDENT + header)
            yield from (piece for line in lines for piece in wrapped(2 * INDENT + line))

    def _members(self, body: Body) -> Iterator[tuple[str, Member]]:
        return zip(self.attributes[body], body.members.values(), strict=True)

    def _init(self, copies: Sequence[Member], bodies: Sequence[Body]) -> list[str]:
        parameters, texts = _parameters(copies, bodies, Names(self.names.taken))
        lines = [
            line for name, member in self._members(bodies[0]) for line in _assignment(name, member, texts)
        ]
        if _needs_anchor(bodies[0]):
            lines.append(
                f'self.register_buffer("{readable_names.DEVICE_ANCHOR}", torch.empty(0), persistent=False)'
            )
        if copies[0] is self.top and (ties := list(self._ties())):
            lines += ["# These weights are shared.", *ties]
        return lines and [f"def __init__({', '.join(['self', *parameters])}):", "super().__init__()", *lines]

    def _train(self, body: Body) -> list[str]:
        calls = [f"self.{name}.eval()" for name, member in self._members(body) if member.stays_in_eval]
        said = '"""These layers use their saved statistics in training too, as they did in MXNet."""'
        return calls and [
            "def train(self, mode: bool = True):",
            said,
            "super().train(mode)",
            *calls,
            "return self",
        ]

    def _forward(self, bodies: Sequence[Body]) -> list[str]:
        body = bodies[0]
        members = dict(zip(body.members, (f"self.{name}" for name in self.attributes[body]), strict=True))
        anchor = f"self.{readable_names.DEVICE_ANCHOR}" if _needs_anchor(body) else None
        hints = readable_names.variable_hints(bodies, self.program.value_names)
        writer = forward.Forward(body, members, hints, Names(self.names.taken), anchor)
        self.input_names = writer.parameters(keep_names=body is self.top.body)
        return [forward.signature(self.input_names, len(body.defaults), len(body.outputs)), *writer.lines()]

    def _ties(self) -> Iterator[str]:
        """Gathers the arrays. A layer or an array that is used again is stored once, and assigned there."""
        first: dict[Hashable, list[str | int]] = {}
        for path, member in self._paths(self.top, []):
            # safetensors' `load_model` refuses a BatchNorm that is in two places, for its count of batches.
            is_shareable = member.weights and member.weights.keys().isdisjoint(("", *_STATISTICS))
            if is_shareable and (same := first.setdefault(member.identity(), path)) is not path:
                yield f"{_reached(path)} = {_reached(same)}"
                continue
            for attribute, weight in member.weights.items():
                place = [*path, attribute] if attribute else path
                is_buffer = member.constructor == BUFFER or attribute in _STATISTICS
                known = first.setdefault((weight.origin, weight.array.shape, is_buffer), place)
                if known is place:
                    self.arrays[".".join(map(str, place))] = weight.array
                else:
                    yield f"{_reached(place)} = {_reached(known)}"

    def _paths(self, member: Member, path: list[str | int]) -> Iterator[tuple[list[str | int], Member]]:
        yield path, member
        for key, inner in self._members(member.body) if member.body else enumerate(member.children):
            yield from self._paths(inner, [*path, key])


def _needs_anchor(body: Body) -> bool:
    return not body.inputs and DEVICE in body.code()


def _reached(path: Sequence[str | int]) -> str:
    return "self" + "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)


def _arguments(members: Sequence[Member]) -> Iterator[Argument]:
    """In the order in which an `__init__` has them."""
    for member in members:
        yield from member.arguments
        yield from _arguments(member.children)


def _parameters(
    copies: Sequence[Member], bodies: Sequence[Body], names: Names
) -> tuple[list[str], Iterator[str]]:
    """Gives each copy its arguments. Returns the class's parameters, and the text of each argument in it."""
    slots = list(zip(*(_arguments(list(body.members.values())) for body in bodies), strict=True))
    columns = [tuple(argument.text for argument in slot) for slot in slots]
    varying: dict[tuple[str, ...], list[Argument]] = {}
    for slot, column in zip(slots, columns, strict=True):
        if len(set(column)) > 1:
            varying.setdefault(column, []).append(slot[0])
    last_out = {slot[0].name: column for slot, column in zip(slots, columns, strict=True)}
    named = {}
    for column, uses in varying.items():
        name = uses[0].name
        way, _, noun = name.partition("_")
        if way == "in" and last_out.get(f"out_{noun}") == column:
            name = noun
        elif way == "out" and last_out[name] != column:
            name = f"mid_{noun}"
        named[column] = Argument(names.claim(name), "", uses[0].default)
    ordered = sorted(named, key=lambda column: named[column].default is not None)
    for at, member in enumerate(copies):
        member.arguments = [named[column]._replace(text=column[at]) for column in ordered]
    parameters = [
        name if default is None else f"{name}={default}"
        for name, _, default in map(named.__getitem__, ordered)
    ]
    return parameters, (named[column].name if column in named else column[0] for column in columns)


def _assignment(attribute: str, member: Member, texts: Iterator[str]) -> Iterator[str]:
    if member.constructor in (PARAMETER, BUFFER):
        zeros = _construction(Member("", "", "torch.zeros", member.arguments), texts)
        is_buffer = member.constructor == BUFFER
        yield (
            f'self.register_buffer("{attribute}", {zeros})'
            if is_buffer
            else f"self.{attribute} = {PARAMETER}({zeros})"
        )
        return
    yield f"self.{attribute} = {_construction(member, texts)}{'.eval()' if member.stays_in_eval else ''}"
    yield from _freezing(f"self.{attribute}", member)


def _freezing(path: str, member: Member) -> Iterator[str]:
    for weight in member.frozen:
        yield f"{path}.{weight}.requires_grad_(False)  # fix_gamma"
    for at, child in enumerate(member.children):
        yield from _freezing(f"{path}[{at}]", child)


def _construction(member: Member, texts: Iterator[str]) -> str:
    arguments = []
    for name, _, default in member.arguments:
        text = next(texts)
        if text != default:
            arguments.append(text if default is None else f"{name}={text}")
    for child, run in itertools.groupby([_construction(child, texts) for child in member.children]):
        count = len(list(run))
        if count == len(member.children) >= _FEWEST_IN_A_LOOP and member.constructor == MODULE_LIST:
            return f"{MODULE_LIST}({child} for _ in range({count}))"
        arguments += (
            [f"*({child} for _ in range({count}))"] if count >= _FEWEST_IN_A_LOOP else [child] * count
        )
    form = "{}([{}])" if member.constructor == MODULE_LIST else "{}({})"
    return form.format(member.constructor, ", ".join(arguments))
