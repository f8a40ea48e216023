"""Runs a graph in stages, one after another, so that its tensors need not all be held at once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from mxinspect.backends.interface import Feeds
from mxinspect.backends.onnx.in_memory import InMemoryModel
from mxinspect.backends.onnx.protos import needed
from mxinspect.backends.onnx.values import Body, Step, Value

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Stages:
    """A stage for each output of `body`. A session has threads of its own, so none is kept."""

    def __init__(self, body: Body, in_memory: Callable[[Body], InMemoryModel]) -> None:
        self._body, bodies = body, _split(body.steps, body.outputs)
        self._models = [in_memory(x) if x.steps else None for x in bodies]
        self._last_used = _last_used(bodies, body.outputs)

    def run(self, feeds: Feeds) -> Iterator[NDArray[Any]]:
        live = {x: feeds[x.name] for x in self._body.inputs}
        for value, model, last_used in zip(self._body.outputs, self._models, self._last_used, strict=True):
            if model:
                live |= model.run_once(live)
            yield live[value] if value.array is None else value.array.values()
            for x in last_used:
                live.pop(x, None)


def _split(steps: Sequence[Step], wanted: Sequence[Value]) -> list[Body]:
    """For each wanted tensor, the steps up to it that no earlier stage has: none, if it is made already."""
    steps = needed(Body((), steps, wanted))[0]
    ends = {x: number + 1 for number, step in enumerate(steps) for x in step.outputs}
    stages, start = [], 0
    for value in wanted:
        end = max(start, ends.get(value, 0))
        stages.append(steps[start:end])
        start = end
    bodies, read_later = [], set(wanted)
    for stage in reversed(stages):
        outputs = [x for step in stage for x in step.outputs if x in read_later]
        inputs = _from_outside(stage)
        read_later.update(inputs)
        bodies.append(Body(inputs, stage, outputs))
    return bodies[::-1]


def _last_used(bodies: Sequence[Body], wanted: Sequence[Value]) -> list[list[Value]]:
    """For each stage, the tensors that nothing needs after it."""
    last = {x: number for number, body in enumerate(bodies) for x in (*body.inputs, wanted[number])}
    found: list[list[Value]] = [[] for _ in bodies]
    for x, number in last.items():
        found[number].append(x)
    return found


def _from_outside(steps: Sequence[Step]) -> list[Value]:
    read: list[Value | None] = []
    for step in steps:
        read += step.inputs
        for body in (x for x in step.attrs.values() if isinstance(x, Body)):
            read += [x for x in _from_outside(needed(body)[0]) if x not in body.inputs]
    made = {x for step in steps for x in step.outputs}
    return [x for x in dict.fromkeys(read) if x and x.array is None and x not in made]
