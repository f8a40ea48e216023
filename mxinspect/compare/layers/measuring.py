"""The worker's half of a comparison."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from numpy.typing import NDArray

from mxinspect import inference
from mxinspect.backends.interface import Feeds, Program
from mxinspect.compare.batches import Batch
from mxinspect.compare.layers.joint_graph import OTHER, Pairing, Probe, pair
from mxinspect.compare.layers.tally import Tally
from mxinspect.compare.measure import finite_span, widened
from mxinspect.errors import WrongCall
from mxinspect.inference.caching import cached_by_model
from mxinspect.inference.inputs.guessing import guess_shapes
from mxinspect.model import Edge, Graph, InputSpec, Model, Tensor
from mxinspect.running import Runtime
from mxinspect.running.dequantized import dequantized_note
from mxinspect.running.first_fault import needed_tensors, require_finite_reference
from mxinspect.running.runtime import runnable
from mxinspect.text import listed, shape_text
from mxinspect.transforms.passes import Rewritten


class Measured(NamedTuple):
    layers: dict[Edge, Tally]  # by the other model's tensors, in its order
    outputs: list[Tally]
    emulated: tuple[str, ...]
    notes: tuple[str, ...] = ()


def shaped_like(model: Model, feeds: Feeds) -> Model:
    """The model with the shapes of those feeds that it takes."""
    names = [entry.name for entry in inference.infer(model).inputs if entry.name in feeds]
    specs = {
        name: model.inputs.get(name, InputSpec())._replace(shape=feeds[name].shape, values=None)
        for name in names
    }
    return model._replace(inputs=specs)


@cached_by_model
def _pairings_of(reference: Model) -> Callable[[Model], Pairing]:
    shapes = guess_shapes(reference).tensors
    return cached_by_model(lambda other: pair(reference, other, shapes, guess_shapes(other).tensors))


class Measurer:
    """Runs two models side by side, a batch at a time."""

    def __init__(self, runtime: Runtime, reference: Model, other: Model, outputs: int | None = None) -> None:
        """Past that many `outputs` come their logits, which may hold any inf."""
        self.runtime, self.reference, self.other = runtime, reference, other
        self.output_count = outputs or len(reference.require_graph("A comparison").heads)
        self.program: Program | None = None

    def _start(self, feeds: Feeds) -> Program:
        models = [shaped_like(runnable(model), feeds) for model in (self.reference, self.other)]
        for model in models:
            self.runtime.require_support(model.require_graph("A comparison"))
        self.plain = [self.runtime.dequantized(model) for model in models]
        models = [plain.model if plain else model for plain, model in zip(self.plain, models, strict=True)]
        self.pairing = _pairings_of(models[0])(models[1])
        self.probes = [*self.pairing.layers.values(), *self.pairing.outputs]
        self.tallies = [Tally() for _ in self.probes]
        return self.runtime.load(self.pairing.model)

    def add(self, batch: Batch) -> tuple[list[NDArray[Any]], list[NDArray[Any]]]:
        """Returns the other's outputs, and the reference's."""
        feeds = self.runtime.feeds(self.reference, batch.seed, batch.values)
        self.program = self.program or self._start(feeds)
        joint = {**feeds, **self._others_own(feeds)}
        waiting: dict[Tensor, list[int]] = {}  # each probe waits for the last of its tensors
        for number, probe in enumerate(self.probes):
            for tensor in set(filter(None, probe)):
                waiting.setdefault(tensor, []).append(number)
        needed = Counter({tensor: len(numbers) for tensor, numbers in waiting.items()})
        at_hand: dict[Tensor, NDArray[Any]] = {}
        outputs = dict.fromkeys(tensor for probe in self.pairing.outputs for tensor in probe[:2])
        fed = {name: joint[name] for name in self.pairing.model.inputs}
        for tensor, values in self.program.trace(fed, list(waiting)):
            self.runtime.progress.report()
            at_hand[tensor] = widened(values)
            if tensor in outputs:
                outputs[tensor] = at_hand[tensor]
            for number in waiting[tensor]:
                parts = set(filter(None, self.probes[number]))
                if parts <= at_hand.keys():
                    self._tally(number, self.probes[number], at_hand, feeds)
                    for part in parts:
                        needed[part] -= 1
                        if not needed[part]:
                            del at_hand[part]
        ends: list[Any] = [[outputs[probe[side]] for probe in self.pairing.outputs] for side in (0, 1)]
        return ends[0], ends[1]

    def _others_own(self, feeds: Feeds) -> dict[str, NDArray[Any]]:
        """Zeros for the labels and states that the reference does not take."""
        own = [name for name in self.pairing.model.inputs if name not in feeds]
        made = self.runtime.feeds(shaped_like(self.other, feeds)) if own else {}
        return {name: made[name.removeprefix(OTHER)] for name in own}

    def _tally(self, number: int, probe: Probe, at_hand: Mapping[Tensor, NDArray[Any]], feeds: Feeds) -> None:
        got, reference, exact = at_hand[probe.got], *(at_hand[t] if t else None for t in probe[1:])
        output = number - len(self.pairing.layers)
        if 0 <= output < self.output_count and reference is not None:
            if not finite_span(reference)[2]:
                require_finite_reference(self.reference, self.runtime.load(self.reference), feeds)
            if got.shape != reference.shape:
                shapes = listed(shape_text(x.shape) for x in (reference, got))
                raise WrongCall(f"The two checkpoints cannot be compared: output {output} is {shapes}.")
        self.tallies[number].add(got, reference, exact)

    def result(self) -> Measured:
        assert self.program is not None
        count = len(self.pairing.layers)
        # An engine may leave out a branch that only training uses.
        layers = {edge: x for edge, x in zip(self.pairing.layers, self.tallies, strict=False) if x.size}
        if plain := self.plain[1]:
            layers = _in_own_terms(layers, self.other.require_graph("A comparison"), plain)
        sides = [side for side, x in zip(("the reference", "the other"), self.plain, strict=True) if x]
        notes = (dequantized_note(self.runtime.framework, listed(sides)),) if sides else ()
        return Measured(layers, self.tallies[count:], self.program.emulated, notes)


def _in_own_terms(layers: Mapping[Edge, Tally], graph: Graph, plain: Rewritten) -> dict[Edge, Tally]:
    """The layers of a dequantized graph, each under the first tensor of the quantized one that it is."""
    firsts: dict[Edge, Edge] = {}
    for old in needed_tensors(graph):
        if new := plain.tensor(old):
            firsts.setdefault(Edge(new.node[0], new.output), Edge(old.node[0], old.output))
    return {firsts[edge]: tally for edge, tally in layers.items() if edge in firsts}
