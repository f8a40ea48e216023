"""One pass over the graph. A node is visited again only when the rank of one of its tensors becomes known."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from mxinspect import ops
from mxinspect.inference.shapes.equations import Equations
from mxinspect.inference.shapes.result import (
    Conflict,
    InferredShapes,
    Meaning,
    PartialShape,
    without_formulas,
)
from mxinspect.model import Graph, Node, NodeId
from mxinspect.ops.shapes.call import (
    MOST_AXES,
    OUTPUT,
    Call,
    Condition,
    Impossible,
    Inside,
    Pattern,
    Waiting,
)
from mxinspect.ops.shapes.sizes import Formula, Shape, Size, Sizes, free_size, least
from mxinspect.text import shape_text

Slot = tuple[NodeId, int]  # a Tensor, as a plain tuple for speed

# An equation that settles nothing is tried again at the end, when others may have simplified it.
_LAST_ROUNDS = 4


class _RuleResult(NamedTuple):
    """What a rule gives for one set of input shapes."""

    call: Call | None
    outputs: Sequence[tuple[Size | None, ...] | None] = ()
    error: str = ""
    waits: bool = False


class _Step(NamedTuple):
    id: NodeId
    node: Node
    slots: list[Slot]  # the inputs, then the variables and heads of each subgraph
    inside: Sequence[Inside]


class Solver:
    """`assume` is "nothing", "defaults" (the shapes that MXNet gives a label and the like when it is not
    told), or "likely": also that tensors which broadcast with each other have the same shape."""

    def __init__(self, numpy_mode: bool, assume: str, lenient: bool) -> None:
        self.numpy_mode, self.assume, self.lenient = numpy_mode, assume, lenient
        self.equations = Equations(smallest=0 if numpy_mode else 1)
        self.shapes: dict[Slot, Sizes] = {}
        self.conflicts: list[Conflict] = []
        self.calls: dict[NodeId, Call] = {}
        self.steps: dict[NodeId, _Step] = {}
        self.results: dict[Any, _RuleResult] = {}
        self.readers: dict[Slot, list[NodeId]] = {}  # of the tensors that have no axes yet
        self.demanded_ranks: dict[NodeId, dict[int, int]] = {}
        self.queue: deque[NodeId] = deque()
        self.queued: set[NodeId] = set()
        self.conditions: dict[Condition, NodeId] = {}
        self.meanings: dict[Meaning, None] = {}
        self.defaults: dict[Slot, tuple[_Step, int, Pattern]] = {}
        self.likely: dict[Slot, tuple[_Step, int, Pattern]] = {}
        self.blamed: set[Slot] = set()
        self.failed: set[NodeId] = set()

    def solve(self, graph: Graph, order: Sequence[int], known: Mapping[str, PartialShape]) -> InferredShapes:
        self._first_pass(graph, order, known)
        if self.assume != "nothing":
            self._assume(self.defaults)
        if self.assume == "likely":
            self._assume(self.likely)
            self._assume(self.defaults)
        self._revisit_conditions()
        self.conflicts.sort(key=lambda conflict: conflict.node)
        return InferredShapes(
            self.shapes, self.equations, self.conflicts, self.conditions, self.calls, self.meanings
        )

    def _first_pass(self, graph: Graph, order: Sequence[int], known: Mapping[str, PartialShape]) -> None:
        """A large graph repeats a few nodes. One that equals a fully solved one reuses its result."""
        patterns = {shape: self._pattern(shape) for shape in set(known.values())}
        solved: dict[Any, tuple[Call, Any]] = {}
        shapes, nodes = self.shapes, graph.nodes
        for index in order:
            node, node_id = nodes[index], (index,)
            if node.is_variable:
                if (shape := patterns.get(known.get(node.name))) is not None:
                    shapes[node_id, 0] = _with_free_sizes(shape)
                continue
            inputs = [shapes.get(((source,), output)) for source, output in node.inputs]
            key = node.op, *node.attrs.items(), *inputs
            if key in solved:
                self.calls[node_id], outputs = solved[key]
                for output, shape in enumerate(outputs):
                    shapes[node_id, output] = shape
                continue
            call, outputs, _, _ = self._add(node_id, node)
            is_complete = None not in inputs and all(x is not None and None not in x for x in outputs)
            if call and is_complete and not node.subgraphs and node_id not in self.failed:
                solved[key] = call, outputs

    def _add(self, node_id: NodeId, node: Node) -> _RuleResult:
        scope, shapes = node_id[:-1], self.shapes
        slots = [((*scope, source), output) for source, output in node.inputs]
        inside = [_inside(x, (*node_id, n), slots) for n, x in enumerate(node.subgraphs)]
        step = self.steps[node_id] = _Step(node_id, node, slots, inside)
        for slot in slots:
            if slot not in shapes:
                self.readers.setdefault(slot, []).append(node_id)
        result = self._visit(step)
        self._run_queue()
        for number, subgraph in enumerate(node.subgraphs):
            for index in subgraph.visiting_order():
                if not subgraph.nodes[index].is_variable:
                    self._add((*node_id, number, index), subgraph.nodes[index])
        return result

    def _enqueue(self, node_id: NodeId) -> None:
        if node_id not in self.queued and node_id in self.steps and node_id not in self.failed:
            self.queued.add(node_id)
            self.queue.append(node_id)

    def _run_queue(self) -> None:
        while self.queue:
            node_id = self.queue.popleft()
            self.queued.discard(node_id)
            if node_id not in self.failed:
                self._visit(self.steps[node_id])

    def _assume(self, assumptions: dict[Slot, tuple[_Step, int, Pattern]]) -> None:
        while batch := list(assumptions.items()):
            assumptions.clear()
            for slot, (step, position, shape) in batch:
                if slot not in self.shapes:
                    self._want(step, position, shape, revisit=True)
                    self._run_queue()

    def _inputs(self, step: _Step) -> tuple[Shape, ...]:
        return tuple([shape and self.equations.shape(shape) for shape in map(self.shapes.get, step.slots)])

    def _visit(self, step: _Step) -> _RuleResult:
        node, inputs, ranks = step.node, self._inputs(step), self.demanded_ranks.get(step.id)
        kind = step.id if step.inside else node.op  # a node with subgraphs shares its result with none
        key = kind, tuple(node.attrs.items()), inputs, ranks and tuple(ranks.items())
        result = self.results.get(key)
        if result is None:
            result = self.results[key] = self._apply_rule(step, inputs, dict(ranks or {}))
        call, outputs, error, waits = result
        if call is None:
            return result
        self.calls[step.id] = call
        disputed: set[Size] = set()
        for position, shape in call.wants:
            disputed |= self._want(step, position, shape, revisit=waits or bool(step.inside))
        if error and not disputed:
            self._blame(step, error.format(*map(shape_text, inputs)))
        for condition in call.conditions:
            if not self._impose(step.id, condition) and step.id not in self.failed:
                self._blame(step, condition.reason.format(*map(shape_text, inputs)))
                disputed |= {size for shape in outputs for size in shape or () if size is not None}
        for output, pattern in enumerate(outputs):
            if pattern is not None:
                self._set_output(
                    step,
                    output,
                    tuple(None if x in disputed else x for x in pattern) if disputed else pattern,
                )
        self._record_hints(step, call)
        return result

    def _apply_rule(self, step: _Step, inputs: Sequence[Shape], ranks: Mapping[int, int]) -> _RuleResult:
        node = step.node
        operator = ops.describe(node.op)
        rule = operator.shape if operator else None
        if rule is None:
            return _RuleResult(None)
        try:
            call = Call(node, ops.attributes(node), inputs, ranks, self.numpy_mode, step.inside, self.lenient)
            outputs = rule(call)
            if any(isinstance(size, int) and size < 0 for shape in outputs for size in shape or ()):
                raise Impossible("would give an output of a negative size")
            return _RuleResult(call, [self._pattern(shape) for shape in outputs])
        except Waiting:
            return _RuleResult(call, waits=True)
        except Impossible as impossible:
            return _RuleResult(call, error=str(impossible))
        except (ops.BadAttribute, ArithmeticError, LookupError, TypeError, ValueError):
            return _RuleResult(None)  # attributes or inputs that make no sense leave the outputs unknown

    def _pattern(self, shape: Pattern | None) -> tuple[Size | None, ...] | None:
        """Only NumPy-shape mode has scalars and sizes of 0. Outside it, 0 stands for an unknown size."""
        if shape is None or len(shape) > MOST_AXES:
            return None
        sizes = tuple([size if self.equations.is_possible(size) else None for size in shape])
        return sizes or (() if self.numpy_mode else (1,))

    def _set_output(self, step: _Step, output: int, shape: Pattern) -> None:
        slot = step.id, output
        if slot not in self.shapes:
            self.shapes[slot] = _with_free_sizes(shape)
            for reader in self.readers.pop(slot, ()):
                self._enqueue(reader)
        elif self._unify(step.id, self.shapes[slot], shape) and step.id not in self.failed:
            demanded = shape_text(self.equations.shape(self.shapes[slot]))
            self._blame(step, f"gives {shape_text(shape)} where {demanded} is needed")

    def _want(self, step: _Step, position: int, pattern: Pattern, revisit: bool) -> set[Size]:
        """Require an input to have a shape. Returns the sizes that are in dispute."""
        slot, wanted = step.slots[position], self._pattern(pattern)
        if wanted is None:
            return set()
        if slot not in self.shapes:
            self.shapes[slot] = _with_free_sizes(wanted)
            self.demanded_ranks.setdefault(slot[0], {})[slot[1]] = len(wanted)
            self._enqueue(slot[0])
            for reader in self.readers.pop(slot, ()):
                if revisit or reader != step.id:
                    self._enqueue(reader)
            return set()
        disputed = self._unify(step.id, self.shapes[slot], wanted)
        if disputed:
            self.failed.add(step.id)
        if disputed and slot not in self.blamed:  # a weight that many steps share is one cause
            self.blamed.add(slot)
            self.conflicts.append(self._input_conflict(step, position, wanted))
        return disputed

    def _input_conflict(self, step: _Step, position: int, pattern: Pattern) -> Conflict:
        found = self.equations.shape(self.shapes[step.slots[position]])
        wanted = [size and self.equations.size(size) for size in pattern]
        at = position if position < len(step.node.inputs) else None
        plain = without_formulas(wanted)
        if len(found) == len(wanted) and all(x in (None, y) for x, y in zip(plain, found, strict=True)):
            for axis, size in enumerate(wanted):
                if isinstance(size, Formula):
                    return Conflict(
                        step.id, f"needs {_possible_values(size, axis, len(found))}, whatever is fed", at
                    )
        return Conflict(step.id, f"needs {shape_text(plain)} where it gets {shape_text(found)}", at, plain)

    def _unify(self, node_id: NodeId, found: Sizes, wanted: Pattern) -> set[Size]:
        """Returns the sizes that are in dispute."""
        if len(found) != len(wanted):
            return {0, *found, *(size for size in wanted if size is not None)}
        disputed: set[Size] = set()
        for a, b in zip(self.equations.shape(found), wanted, strict=True):
            if b is not None and a != b:
                reason = f"needs a size of {a if isinstance(a, int) else b}, which {{0}} does not give"
                if not self._impose(node_id, Condition("equal", a, b, reason)):
                    disputed |= {a, b}
        return disputed

    def _impose(self, node_id: NodeId, condition: Condition) -> bool:
        """False if it cannot hold. If that depends on sizes that stay free, it is kept for later."""
        relation, a, b, reason = condition
        a, b = self.equations.size(a), self.equations.size(b)
        if relation == "equal" and isinstance(a, int):
            a, b = b, a
        condition = Condition(relation, a, b, reason)
        if relation == "equal":
            verdict = self._equate(node_id, condition)
        else:
            verdict = _verdict(condition)
            if verdict is None and relation == "stretches" and self.assume == "likely":
                verdict = self._equate(node_id, condition) or None
        if verdict is None:
            self.conditions.setdefault(condition, node_id)
        return verdict is not False

    def _equate(self, node_id: NodeId, condition: Condition) -> bool | None:
        count = len(self.equations.values)
        verdict = self.equations.equate(condition.a, condition.b)
        if len(self.equations.values) > count:  # the solution must be a valid size
            value = next(reversed(self.equations.values.values()))
            positive = Condition("at least", value, self.equations.smallest, condition.reason)
            if least(value) < self.equations.smallest:
                self.conditions.setdefault(positive, node_id)
        return verdict

    def _revisit_conditions(self) -> None:
        failed_sizes: set[Any] = set()  # a later failure with one of these is only a consequence
        for _ in range(_LAST_ROUNDS):
            count, earlier, self.conditions = len(self.equations.values), self.conditions, {}
            for condition, node_id in earlier.items():
                if self._impose(node_id, condition):
                    continue
                free = {free for x in (condition.a, condition.b) if isinstance(x, Formula) for free in x.free}
                if not free & failed_sizes and node_id not in self.failed:
                    step = self.steps[node_id]
                    self._blame(step, condition.reason.format(*map(shape_text, self._inputs(step)), "it"))
                failed_sizes |= free
            if len(self.equations.values) == count:
                break

    def _blame(self, step: _Step, reason: str) -> None:
        self.failed.add(step.id)
        self.conflicts.append(Conflict(step.id, reason))

    def _record_hints(self, step: _Step, call: Call) -> None:
        for position, axis, letter, sure in call.meanings:
            shape = self.shapes.get((step.id, 0) if position == OUTPUT else step.slots[position], ())
            if axis < len(shape) and isinstance(size := shape[axis], Formula):
                self.meanings[Meaning(size, letter, sure)] = None
        for position, pattern in call.suggestions:
            self.defaults.setdefault(step.slots[position], (step, position, pattern))
        for position, rank in call.likely_ranks:
            self.likely[step.slots[position]] = step, position, [None] * rank


def _inside(subgraph: Graph, scope: NodeId, slots: list[Slot]) -> Inside:
    """Adds the subgraph's variables and heads to `slots`."""
    variables = {index: position for position, index in enumerate(subgraph.variables(), len(slots))}
    slots += [((*scope, index), 0) for index in variables]
    slots += [((*scope, index), output) for index, output in subgraph.heads]
    return Inside(variables, range(len(slots) - len(subgraph.heads), len(slots)))


def _with_free_sizes(shape: Any) -> Sizes:
    return tuple([free_size() if size is None else size for size in shape]) if None in shape else shape


def _verdict(condition: Condition) -> bool | None:
    try:
        return condition.verdict()
    except ArithmeticError:
        return None


def _possible_values(size: Formula, axis: int, rank: int) -> str:
    fixed, step = size.terms.get((), 0), math.gcd(*(count for term, count in size.terms.items() if term))
    unit = "values" if rank == 1 else "columns" if (axis, rank) == (1, 2) else f"on axis {axis}"
    if step == 1:
        return f"more than {fixed} {unit}"
    return f"{fixed} {unit} and a multiple of {step} more" if fixed > 0 else f"a multiple of {step} {unit}"
