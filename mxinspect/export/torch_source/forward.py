"""Writes a `forward` method: a layer with what follows it on one line, in a few variables that are reused."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from mxinspect import ops
from mxinspect.export.torch_source.identifiers import Names
from mxinspect.export.torch_source.program import DEVICE, MEMBER, VALUE, Body, Statement
from mxinspect.export.torch_source.spelling import INDENT, tidied
from mxinspect.folding import is_layer
from mxinspect.model import Node
from mxinspect.ops.shapes import elementwise

_FIRST_NAMES, _FURTHER_NAMES = ("x", "y", "z"), ("u", "v", "w")
_LONGEST_EXPRESSION = 80
_RELU = re.compile(r"F\.relu\((\$v\d+)\)")
_SUM = re.compile(r"(\$v\d+) \+ (\$v\d+)")
_RETURN = "return"


class _Line(NamedTuple):
    step: Statement
    has_layer: bool  # a convolution, a pooling or the like, of which a line has one at most
    has_module: bool  # a call of a block, which has its line to itself


class Forward:
    """`members` has the code for each member, and `hints` a name for each value that has a good one."""

    def __init__(
        self,
        body: Body,
        members: Mapping[str, str],
        hints: Mapping[str, str],
        names: Names,
        device: str | None,
    ) -> None:
        self.body, self.members, self.hints, self.names, self.device = body, members, hints, names, device
        self.variables: dict[str, str] = {}
        self.holders: dict[str, str] = {}  # the value that each of the short, reusable variables has now

    def parameters(self, keep_names: bool) -> list[str]:
        """Names the inputs. The one that a block is mainly about is plain `x`."""
        for at, value in enumerate(self.body.inputs):
            hint = self.hints[value] if keep_names or at else ""
            self._assign(value, self.names.claim(hint) if hint else self._short_name())
        return [self.variables[value] for value in self.body.inputs]

    def lines(self) -> Iterator[str]:
        for value, default in self.body.defaults.items():
            yield f"if {self.variables[value]} is None:"
            yield f"{INDENT}{self.variables[value]} = {self._spelled(default)}"
        *steps, last = self._merged()
        left = Counter(value for step in (*steps, last) for value in step.reads)
        for step in steps:
            if step.target:
                code = self._spelled(step.code)
                left.subtract(step.reads)
                self._name_results(step, left)
                target = self._filled(step.target)
                is_long = len(step.results) > 1 and len(target) > _LONGEST_EXPRESSION
                yield f"({target}) = {code}" if is_long else f"{target} = {code}"
                continue
            self._name_statements(step, left)
            left.subtract(step.reads)
            lines = self._filled(step.code).splitlines()
            yield from (line for line in lines if not re.fullmatch(r"(\w+) = \1", line))
        returned = self._spelled(last.code)
        is_bare = len(self.body.outputs) > 1 and len(returned) <= _LONGEST_EXPRESSION
        yield f"return {returned[1:-1] if is_bare else returned}"

    def _merged(self) -> list[Statement]:
        """The steps and the `return`, with a result that is read once, at once, written where it is read."""
        steps = [*self.body.steps, Statement(Node("", ""), (), _RETURN, ", ".join(self.body.outputs))]
        uses = Counter(value for step in steps for value in step.reads)
        fresh = {step.target: step for step in steps if step.is_fresh and uses[step.target] == 1}
        lines: list[_Line] = []
        for step in (_in_place(step, fresh) for step in steps):
            is_module = not step.node.op and step.target != _RETURN
            line = _Line(step, is_module or is_layer(step.node) or ops.has(step.node, ops.POOLING), is_module)
            while (
                lines and step.target and uses[lines[-1].step.target] == 1 and self._takes_in(line, lines[-1])
            ):
                before = lines.pop()
                merged = line.step._replace(code=_inlined(before.step, line.step.code))
                line = _Line(merged, line.has_layer or before.has_layer, line.has_module or before.has_module)
            lines.append(line)
        return [line.step for line in lines]

    def _takes_in(self, line: _Line, before: _Line) -> bool:
        step, value = line.step, before.step.target
        if value not in step.reads or (step.target == _RETURN and step.code == value):
            return value in step.reads
        if before.has_module or (line.has_layer and MEMBER.search(before.step.code)):
            return False
        if before.has_layer and len(set(step.reads)) > 1:
            return False
        rough = MEMBER.sub(
            lambda found: self.members[found[0]], VALUE.sub("xx", _inlined(before.step, step.code))
        )
        return len(rough) <= _LONGEST_EXPRESSION

    def _name_results(self, step: Statement, left: Mapping[str, int]) -> None:
        """A variable is used again once its value is not. Past the first few, a name that tells is better."""
        read = [self.variables[value] for value in step.reads if self.variables[value] in self.holders]
        for value in step.results:
            spare = [name for name in (*read, *self.holders) if not left.get(self.holders[name])]
            if not left.get(value):
                name = "_"
            elif spare:
                name = spare[0]
            elif self.hints[value] and self.names.taken.issuperset(_FIRST_NAMES):
                name = self.names.claim(self.hints[value])
            else:
                name = self._short_name()
            self._assign(value, name)

    def _name_statements(self, step: Statement, left: Mapping[str, int]) -> None:
        """Statements read their inputs more than once, so their results need variables of their own."""
        if left.get(step.continues) == 1:
            self._assign(step.results[0], self.variables[step.continues])
        for value in step.results:
            if value not in self.variables:
                hint = self.hints[value]
                self._assign(value, self.names.claim(hint) if hint else self._short_name())

    def _short_name(self) -> str:
        unused = (name for name in (*_FIRST_NAMES, *_FURTHER_NAMES) if name not in self.names.taken)
        name = self.names.claim(next(unused, "x"))
        self.holders[name] = ""
        return name

    def _assign(self, value: str, name: str) -> None:
        self.variables[value] = name
        if name in self.holders:
            self.holders[name] = value

    def _filled(self, code: str) -> str:
        if DEVICE in code:
            code = code.replace(DEVICE, f"{self.device or self.body.inputs[0]}.device")
        return VALUE.sub(lambda m: self.variables[m[0]], MEMBER.sub(lambda m: self.members[m[0]], code))

    def _spelled(self, code: str) -> str:
        return tidied(self._filled(code))


def _in_place(step: Statement, fresh: Mapping[str, Statement]) -> Statement:
    """A ReLU or a residual sum writes over a layer's result that nothing else reads, as torchvision's do."""
    if (relu := _RELU.fullmatch(step.code)) and relu[1] in fresh:
        return step._replace(code=f"F.relu({relu[1]}, inplace=True)")
    operator = ops.describe(step.node.op)
    if (terms := _SUM.fullmatch(step.code)) and operator and operator.shape is elementwise.equal:
        for total, maker in fresh.items():  # the main line comes before a shortcut
            if total in terms.groups() and MEMBER.match(maker.code):
                other = terms[2] if total == terms[1] else terms[1]
                code = f"{step.target} = {total}\n{step.target} += {other}"
                return step._replace(target="", code=code, continues=total)
    return step


def _inlined(step: Statement, code: str) -> str:
    return VALUE.sub(lambda found: f"({step.code})" if found[0] == step.target else found[0], code)


def signature(names: Sequence[str], optional: int, outputs: int) -> str:
    kinds = ["Tensor"] * (len(names) - optional) + ["Tensor | None = None"] * optional
    parameters = "".join(f", {name}: {kind}" for name, kind in zip(names, kinds, strict=True))
    return f"def forward(self{parameters}) -> {'Tensor' if outputs == 1 else 'tuple[Tensor, ...]'}:"
