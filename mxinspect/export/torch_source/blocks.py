"""Groups the steps of a body into submodules, along the blocks that `mxinspect.folding` finds."""

from collections import Counter
from collections.abc import Hashable

from mxinspect.export.torch_source.identifiers import stem
from mxinspect.export.torch_source.program import (
    MEMBER,
    MODULE_LIST,
    SEQUENTIAL,
    VALUE,
    Body,
    Member,
    Program,
    Statement,
)
from mxinspect.folding import Block, Flow, Part, by_scope, cards_of, is_layer, structure
from mxinspect.model import Edge, Graph, Node
from mxinspect.model.graph import VARIABLE

_MOST_TENSORS = 6  # into or out of a submodule; with more, its call is harder to read than its steps
_LONG = 40  # parts in one `forward`, beyond which periods are looked for
_FEWEST_WITHOUT_LAYERS = 8
_FEWEST_COPIES = 3
_RETURN = -1  # the reader of an output


def folded(program: Program, body: Body) -> Body:
    return _Folding(program, body).as_modules()


class _Module(Block):
    """A block that will be a module, and whose parts are arranged."""


class _Row(_Module):
    """Modules that each go on from the last one's result, and take the same further inputs if any."""


class _Folding:
    """A card is a step here, or else an input."""

    def __init__(self, program: Program, body: Body) -> None:
        self.program, self.body = program, body
        self.steps = dict(enumerate(body.steps, len(body.inputs)))
        self.maker = {value: card for card, value in enumerate(body.inputs)}
        self.maker |= {value: card for card, step in self.steps.items() for value in step.results}
        self.readers = {value: {_RETURN} for value in VALUE.findall(" ".join(body.outputs))}
        nodes = [Node(VARIABLE, "") for _ in body.inputs]
        for card, step in self.steps.items():
            nodes.append(step.node.with_inputs(Edge(self.maker[value]) for value in step.reads))
            for value in step.reads:
                self.readers.setdefault(value, set()).add(card)
        self.flow = Flow(Graph(tuple(nodes), ()), ())

    def as_modules(self) -> Body:
        parts = self._arranged(by_scope(self.flow, [card for card in self.flow.order if card in self.steps]))
        while len(parts) == 1 and isinstance(parts[0], Block) and not isinstance(parts[0], _Row):
            parts = parts[0].parts
        return self._with_members(self.body.inputs, parts, self.body.outputs, self.body.defaults)

    # ---- which blocks

    def _arranged(self, parts: list[Part]) -> list[Part]:
        """The parts, in as many blocks as deserve to be modules."""
        parts = self._worthwhile(structure.units(self.flow, parts))
        if len(parts) > _LONG:
            parts = self._worthwhile(structure.periods(self.flow, parts))
        runs: list[list[Part]] = []
        for part in parts:
            if runs and self._goes_on_from(part, runs[-1][-1]):
                runs[-1].append(part)
            else:
                runs.append([part])
        return [_Row(run) if run[1:] else run[0] for run in runs]

    def _worthwhile(self, parts: list[Part]) -> list[Part]:
        copies = Counter(map(self._operators, parts))
        found: list[Part] = []
        for part in parts:
            if not isinstance(part, Block) or isinstance(part, _Module):
                found.append(part)
            elif part.repeats or not self._deserves_a_module(part, copies[self._operators(part)]):
                found += self._worthwhile(part.parts)
            else:
                found.append(self._module(part))
        return found

    def _module(self, block: Block) -> _Module:
        """A nameless block that is all of it, or all but one layer, would only hide what it does."""
        parts = self._arranged(block.parts)
        inner, *others = [part for part in parts if isinstance(part, Block)] or [block]
        if inner is block or others:
            return _Module(parts, block.scope)
        if len(parts) == 1:
            return (_Row if isinstance(inner, _Row) else _Module)(inner.parts, block.scope)
        if not inner.scope and not isinstance(inner, _Row) and self._layers(block) - self._layers(inner) <= 1:
            parts = [each for part in parts for each in (inner.parts if part is inner else [part])]
        return _Module(parts, block.scope)

    def _operators(self, part: Part) -> tuple[str, ...]:
        return tuple(self.flow.nodes[card].op for card in cards_of(part))

    def _layers(self, block: Block) -> int:
        return sum(is_layer(self.flow.nodes[card]) for card in block.cards)

    def _deserves_a_module(self, block: Block, copies: int) -> bool:
        inputs, outputs = self._ports(block)
        if not 0 < len(inputs) <= _MOST_TENSORS or len(outputs) > _MOST_TENSORS:
            return False
        layers, is_marked = self._layers(block), bool(block.scope) or copies >= _FEWEST_COPIES
        if not layers:
            return is_marked and len(block.cards) >= _FEWEST_WITHOUT_LAYERS
        return len(block.cards) >= 3 and (layers > 1 or is_marked)

    def _goes_on_from(self, part: Part, last: Part) -> bool:
        """Whether two belong in one row. Modules of modules, such as stages, do only if they are alike."""
        if not isinstance(part, Block) or not isinstance(last, Block):
            return False
        (inputs, outputs), (last_inputs, last_outputs) = self._ports(part), self._ports(last)
        if len(outputs) != 1 or inputs != last_outputs + last_inputs[1:] or len(last_outputs) != 1:
            return False
        is_nested = any(isinstance(each, Block) for each in (*part.parts, *last.parts))
        return (
            self.readers[inputs[0]] <= set(part.cards)
            and stem("_".join(part.scope)) == stem("_".join(last.scope))
            and not (is_nested and self.flow.form(part) != self.flow.form(last))
            and self._origins(part).isdisjoint(self._origins(last))  # or one module can be called twice
        )

    def _origins(self, block: Block) -> set[Hashable]:
        used = MEMBER.findall(" ".join(self.steps[card].code for card in block.cards))
        return {origin for placeholder in used for origin in self.program.members[placeholder].origins()}

    def _ports(self, block: Block) -> tuple[list[str], list[str]]:
        cards, steps = set(block.cards), [self.steps[card] for card in block.cards]
        inputs = (value for step in steps for value in step.reads if self.maker[value] not in cards)
        results = (value for step in steps for value in step.results)
        return list(dict.fromkeys(inputs)), [x for x in results if self.readers.get(x, set()) - cards]

    # ---- blocks as members

    def _step(self, part: Part) -> Statement:
        if not isinstance(part, Block):
            return self.steps[part]
        (inputs, outputs), member = self._ports(part), self._member(part)
        node, placeholder = Node("", member.name), self.program.member(member)
        if member.constructor != MODULE_LIST:
            return Statement(node, tuple(outputs), ", ".join(outputs), f"{placeholder}({', '.join(inputs)})")
        x, block = outputs[0], self.program.value("block")
        call = f"{block}({', '.join([x, *inputs[1:]])})"
        loop = f"{x} = {inputs[0]}\nfor {block} in {placeholder}:\n    {x} = {call}"
        return Statement(node, (x, block), "", loop, continues=inputs[0])

    def _member(self, block: Block) -> Member:
        (inputs, outputs), name = self._ports(block), "_".join(block.scope)
        result = outputs[0] if len(outputs) == 1 else ""
        if isinstance(block, _Row):
            children = [self._member(part) for part in block.parts if isinstance(part, Block)]
            name = name or (children[0].name and stem(children[0].name).removesuffix("s") + "s")
            if inputs[1:]:
                return Member("blocks", name, MODULE_LIST, children=children)
            return Member("blocks", name, SEQUENTIAL, children=children, result=result)
        body = self._with_members(inputs, block.parts, outputs, {})
        if _is_chain(body):
            return Member("blocks", name, SEQUENTIAL, children=list(body.members.values()), result=result)
        return Member("block", name, body=body, result=result)

    def _with_members(
        self, inputs: list[str], parts: list[Part], outputs: list[str], defaults: dict[str, str]
    ) -> Body:
        """Members that are identical become one, which is called again."""
        body = Body(inputs, [self._step(part) for part in parts], outputs, {}, defaults)
        first: dict[Hashable, str] = {}
        same: dict[str, str] = {}
        for placeholder in dict.fromkeys(MEMBER.findall(body.code())):
            same[placeholder] = first.setdefault(self.program.members[placeholder].identity(), placeholder)
        body.members = {placeholder: self.program.members[placeholder] for placeholder in first.values()}
        body.steps = [step._replace(code=MEMBER.sub(lambda m: same[m[0]], step.code)) for step in body.steps]
        body.outputs = [MEMBER.sub(lambda m: same[m[0]], output) for output in outputs]
        return body


def _is_chain(body: Body) -> bool:
    """Whether it does nothing but pass one tensor through each of its members."""
    values = [*body.inputs, *(step.target for step in body.steps)]
    calls = [f"{placeholder}({value})" for placeholder, value in zip(body.members, values, strict=False)]
    return (
        len(body.inputs) == 1
        and calls == [step.code for step in body.steps]
        and body.outputs == values[-1:]
        and not any(member.stays_in_eval for member in body.members.values())
    )
