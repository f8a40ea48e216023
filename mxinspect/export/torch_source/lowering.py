"""Turns the nodes of a graph into steps of code: each by its rule, or else as a call of the engine's own."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from inspect import Parameter
from typing import Any, NamedTuple

from mxinspect import inference, ops
from mxinspect.backends.attributes import alternatives
from mxinspect.errors import CannotRepair
from mxinspect.export.torch_source import engine, weights
from mxinspect.export.torch_source.blocks import folded
from mxinspect.export.torch_source.copying import Helpers
from mxinspect.export.torch_source.identifiers import telling_name
from mxinspect.export.torch_source.operators import RULES
from mxinspect.export.torch_source.program import (
    BUFFER,
    DEVICE,
    MEMBER,
    PARAMETER,
    PLACEHOLDER,
    VALUE,
    Argument,
    Body,
    Member,
    Program,
    Statement,
    Weight,
)
from mxinspect.export.torch_source.rules import Code, Operand, OperatorCall, dtype_argument
from mxinspect.export.torch_source.sizes import Shapes
from mxinspect.export.torch_source.spelling import literal, tuple_of
from mxinspect.model import Edge, Graph, Model, Node, NodeId, Tensor
from mxinspect.model.dtypes import FLOATS
from mxinspect.ops.shapes.sizes import Size
from mxinspect.text import printable


class Lowered(NamedTuple):
    body: Body
    inputs: list[inference.Input]  # in the order of the body's


class Lowering:
    def __init__(self, model: Model) -> None:
        self.model, self.inferred, self.shapes = model, inference.infer(model), Shapes(model)
        self.program, self.helpers = Program(), Helpers()
        self.copied: dict[str, str] = {}  # by operator, the engine's function that stands for it
        self.values: dict[Tensor, str] = {}  # the code for each top-level tensor, where it has MXNet's layout

    def top_level(self) -> Lowered:
        graph, saved = self.model.require_graph("An export"), self.model.saved()
        inputs = sorted(self.inferred.inputs, key=lambda item: item.role != "data")
        fed = {item.name: Operand(self.program.value(item.name)) for item in inputs}
        held = {
            name: self._tensor(graph.at(node), weights.saved(saved[name]))
            for name, node in self.inferred.parameters.items()
        }
        named, scope = fed | held, Scope(self, graph, ())
        defaults = {}
        for item in inputs:
            tensor, code = Tensor(item.node), fed[item.name].code
            if item.role != "data" and (zeros := scope.zeros_for(tensor)):
                defaults[code] = zeros
            elif not defaults:
                scope.note_sizes(tensor, code)
            else:  # an argument without a default cannot follow one that has
                defaults.clear()
        variables = {index: named[graph.nodes[index].name] for index in graph.variables()}
        body = scope.body(variables, [operand.code for operand in fed.values()], defaults)
        self.values = {edge.within(()): x.code for edge, x in scope.operands.items() if not x.is_moved}
        return Lowered(body, inputs)

    def _tensor(self, node: Node, weight: Weight) -> Operand:
        """An array as a member of its own, which it becomes only if no layer takes it."""
        array = weight.array
        initializer = node.attrs.get("__init__", "")
        is_constant = node.number("__lr_mult__") == 0 or initializer.startswith("Constant_")
        is_trained = array.dtype in FLOATS and not is_constant and node.name not in self.inferred.aux
        arguments = [Argument("shape", literal(array.shape)), dtype_argument(array.dtype)]
        member = Member("weight", node.name, PARAMETER if is_trained else BUFFER, arguments, {"": weight})
        return Operand(self.program.member(member), weight=weight)


class Scope:
    """A graph or a subgraph that is being lowered."""

    def __init__(self, lowering: Lowering, graph: Graph, address: NodeId) -> None:
        self.lowering, self.graph, self.address = lowering, graph, address
        self.program, self.shapes = lowering.program, lowering.shapes
        self.operands: dict[Edge, Operand] = {}
        self.steps: list[Statement] = []
        self.places: dict[Size, str] = {}  # where each free size can be read

    def body(self, variables: Mapping[int, Operand], inputs: list[str], defaults: dict[str, str]) -> Body:
        for index, operand in variables.items():
            self.operands[Edge(index)] = operand
            if operand.weight is None and operand.code not in defaults:
                self.note_sizes(Tensor((*self.address, index)), operand.code)
        for index in self.graph.visiting_order():
            if not self.graph.nodes[index].is_variable:
                self._lower(index)
        outputs = [self.operands[head].plain for head in self.graph.heads]
        return folded(self.program, Body(inputs, _needed(self.steps, outputs), outputs, {}, defaults))

    def subgraph(
        self, call: OperatorCall, number: int, kind: str, varying: Sequence[int]
    ) -> tuple[str, list[int]]:
        """A member that computes a subgraph, and which of the node's inputs it is to be called with.

        Saved arrays go inside, to become layers there, but for those at the positions that are `varying`.
        """
        variables, positions = {}, []
        graph = call.node.subgraphs[number]
        for position, inside, index in sorted(ops.subgraph_bindings(call.node).inputs):
            if inside == number and MEMBER.fullmatch(call.inputs[position]) and position not in varying:
                variables[index] = call.operands[position]
            elif inside == number:
                variables[index] = Operand(self.program.value(graph.nodes[index].name))
                positions.append(position)
        inputs = [operand.code for operand in variables.values() if operand.weight is None]
        body = Scope(self.lowering, graph, (*call.id, number)).body(variables, inputs, {})
        return self.program.member(Member(kind, "", body=body)), positions

    def note_sizes(self, tensor: Tensor, code: str) -> None:
        for axis, size in enumerate(self.shapes.general(tensor) or ()):
            self.places.setdefault(size, f"{code}.shape[{axis}]")

    def zeros_for(self, tensor: Tensor) -> str | None:
        """For a state that is not given, if its shape follows from the data's."""
        sizes = self.shapes.general(tensor)
        if not self.places or sizes is None or not all(isinstance(x, int) or x in self.places for x in sizes):
            return None
        shape = tuple_of([str(size) if isinstance(size, int) else self.places[size] for size in sizes])
        return f"torch.zeros({shape}, dtype=torch.{self.lowering.inferred.dtypes[tensor]}, device={DEVICE})"

    def open_shape(self, call: OperatorCall) -> str:
        """Of a constant. MXNet lets one leave a size, usually the batch's, to the nodes that read it."""
        sizes = self.shapes.code(Tensor(call.id), self.places)
        if sizes is None:
            cause = f"The shape of {call.node.name} leaves a size open, and nothing that reads it settles it."
            raise CannotRepair(printable(f"{self.lowering.model.name}: nothing was exported. {cause}"))
        return tuple_of(sizes)

    def _lower(self, index: int) -> None:
        node = self.graph.nodes[index]
        call = OperatorCall(self, (*self.address, index), node, [self.operands[edge] for edge in node.inputs])
        rule = RULES.get(ops.canonical_name(node.op))
        made = (rule(call) if rule else None) or self._call_of_engine(call)
        if isinstance(made, Statement):
            self.steps.append(made)
            results = [Operand(value) for value in made.results[: call.output_count]]
        else:
            results = [self._result(node, each) for each in (made if isinstance(made, list) else [made])]
        for output, operand in enumerate(results):
            self.operands[Edge(index, output)] = operand
            if operand.weight is None and not operand.is_zero:
                self.note_sizes(Tensor(call.id, output), operand.plain)

    def _result(self, node: Node, made: Code | str) -> Operand:
        made = Code(made) if isinstance(made, str) else made
        code = made.text
        if not PLACEHOLDER.fullmatch(code):
            code = self.program.value(telling_name(node))
            self.steps.append(Statement(node, (code,), code, made.text, made.is_fresh))
            if called := _called_member(made.text):
                self.program.members[called].result = code
        return Operand(code, made.is_moved, made.weight, made.is_zero)

    def _call_of_engine(self, call: OperatorCall) -> Statement | str:
        helpers, op = self.lowering.helpers, ops.canonical_name(call.node.op)
        operator, _, keywords = engine.operators().bind(call.node)
        given = {}
        for name, parameter in operator.parameters.items():
            if name == "context":
                given[name] = f"{helpers.named(engine.REGISTRY, 'Context')}({DEVICE}, self.training)"
            elif name == "shape" and call.is_open:
                given[name] = self.open_shape(call)
            elif name in keywords:
                given[name] = _attribute(keywords[name], parameter.annotation)
        code = helpers.inlined(operator.function, _by_name(operator.parameters, call.inputs) | given)
        if code is None:
            function = self.lowering.copied[op] = helpers.named(*operator.function)
            code = f"{function}({', '.join([*call.inputs, *map('='.join, given.items())])})"
        if call.output_count > 1:
            return call.unpacked(code)
        return f"{code}[0]" if engine.gives_several(operator.function) else code


def _called_member(code: str) -> str | None:
    """The member that this expression is one call of."""
    if not MEMBER.match(code):
        return None
    match ast.parse(code.replace("$", "_"), mode="eval").body:
        case ast.Call(func=ast.Name(id=name)):
            return "$" + name[1:]
    return None


def _by_name(parameters: Mapping[str, Parameter], inputs: Sequence[str]) -> dict[str, str]:
    """The inputs, under the names of the parameters that take them."""
    named = {}
    for at, (name, parameter) in enumerate(parameters.items()):
        if parameter.kind is Parameter.VAR_POSITIONAL:
            named[name] = tuple_of(inputs[at:])
        elif parameter.kind is not Parameter.KEYWORD_ONLY and at < len(inputs):
            named[name] = inputs[at]
    return named


def _attribute(value: Any, annotation: Any) -> str:
    is_dtype = value and engine.TorchDType in alternatives(annotation)
    return f"torch.{value}" if is_dtype else literal(value)


def _needed(steps: Sequence[Statement], outputs: Sequence[str]) -> list[Statement]:
    """Without the steps whose work a layer took over, such as the packing of an RNN's weights."""
    read, kept = set(VALUE.findall(" ".join(outputs))), []
    for step in reversed(steps):
        if read.intersection(step.results):
            read.update(step.reads)
            kept.append(step)
    return kept[::-1]
