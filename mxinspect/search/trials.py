"""The worker's half of a search: it runs the reference and the trials, and ranks the layers."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mxinspect import inference
from mxinspect.backends.interface import Program
from mxinspect.casting import Caster, Plan
from mxinspect.compare.batch_files import BatchFiles
from mxinspect.compare.batches import Batch
from mxinspect.compare.judge import with_logits
from mxinspect.compare.layers.measuring import Measured, Measurer, shaped_like
from mxinspect.compare.measure import Outputs, finite_span
from mxinspect.compare.sensitivity import logits_of
from mxinspect.errors import RunFailed, WrongCall
from mxinspect.inference.inputs.guessing import guess_shapes
from mxinspect.model import Array, Model, NodeId, Tensor
from mxinspect.running import Runtime
from mxinspect.running.first_fault import require_finite_reference
from mxinspect.search import error_shares
from mxinspect.search.bisection import Cutoff
from mxinspect.search.costs import multiply_adds, widening_costs
from mxinspect.search.holding import Candidates, Held, plan_holding, with_weights
from mxinspect.search.kept_weights import with_weights_kept
from mxinspect.search.overflow import overflowing

Result = TypeVar("Result")

_SAME = 1e-4  # the error between two runs of one row, which kernels chosen by the batch's size may leave


class Loaded(NamedTuple):
    """What the caller needs to know of a trial's plan."""

    size: int
    wide_operators: int
    narrows: bool
    emulated: tuple[str, ...]


class Sizes(NamedTuple):
    """Of the reference on one batch."""

    multiply_adds: dict[NodeId, float]
    values: int


def narrows(plan: Plan) -> bool:
    """Where a model has weights, narrowing only what lies between them gains nothing."""
    return any(step.kind == "array" if plan.size_before else step.kind != "input" for step in plan.narrowed)


def begin(runtime: Runtime, model: Model, dtype: str, pin: Mapping[Any, str], keep_io: bool) -> None:
    caster = Caster(with_weights_kept(model), dtype, pin, keep_io, runtime.progress, measured=True)
    runtime.state[Trials] = Trials(runtime, caster)


def ask(runtime: Runtime, method: Callable[..., Result], *args: Any) -> Result:
    return method(runtime.state[Trials], *args)


class Trials:
    def __init__(self, runtime: Runtime, caster: Caster) -> None:
        self.runtime, self.caster = runtime, caster
        self.model, self.candidates = caster.flow.model, Candidates(caster.flow)
        graph = self.candidates.graph
        self.heads = [edge.within(()) for edge in (*graph.heads, *logits_of(graph).values())]
        self.peaks: dict[bool, dict[Tensor, float]] = {}  # by whether the inputs are held out
        self._loaded: tuple[Model, Program] | None = None
        self._planned: tuple[Held, Plan, Model] | None = None

    def _program(self, model: Model) -> Program:
        if self._loaded is None or self._loaded[0] is not model:
            self._loaded = None  # so that two are never on the device at once
            self._loaded = model, self.runtime.load(model)
        return self._loaded[1]

    def _plan(self, held: Held) -> Plan:
        if self._planned is None or self._planned[0] != held:
            plan = plan_holding(self.caster, held)
            self._planned = held, plan, with_logits(self.model, plan._model)[1]
        return self._planned[1]

    def _judged_model(self, held: Held) -> Model:
        """The plan's, with its logits as further outputs."""
        self._plan(held)
        assert self._planned
        return self._planned[2]

    def has_independent_rows(self, two_rows: Batch) -> bool:
        """Whether the second row gives the same alone: the first axis may be time, or of a fixed size."""

        def outputs(batch: Batch) -> Outputs:
            feeds = self.runtime.feeds(self.model, batch.seed, batch.values)
            return [x for _, x in self._program(self.model).trace(feeds, set(self.heads))]

        try:
            both, second = outputs(two_rows), outputs(two_rows.rows([1]))
        except (RunFailed, WrongCall):
            return False
        with np.errstate(all="ignore"):
            return all(
                whole.ndim
                and whole.shape[1:] == alone.shape[1:]
                and len(whole) == 2 * len(alone) == 2
                and np.allclose(
                    whole[1:].astype(float), alone.astype(float), 0, _SAME * float(abs(alone).max(initial=0))
                )
                for whole, alone in zip(both, second, strict=True)
            )

    def run_reference(self, files: BatchFiles, number: int, is_held_out: bool) -> None:
        """Note each tensor's largest finite magnitude. The feeds and the outputs go to the files."""
        batch, tensors = files.get("batch", number), [*self.candidates.tensors(), *self.heads]
        feeds, outputs = self.runtime.feeds(self.model, batch.seed, batch.values), {}
        if not self.peaks:
            self.shapes = guess_shapes(shaped_like(self.model, feeds)).tensors
            self.counts = multiply_adds(self.candidates.graph, self.shapes)
            self.costs = widening_costs(self.candidates, self.counts)
        peaks = self.peaks.setdefault(is_held_out, dict.fromkeys(tensors, 0.0))
        for tensor, values in self._program(self.model).trace(feeds, list(peaks)):
            low, high, _ = finite_span(values)
            peaks[tensor] = max(peaks[tensor], -low, high)
            if tensor in self.heads:
                outputs[tensor] = values
        if not all(finite_span(outputs[head.within(())])[2] for head in self.candidates.graph.heads):
            require_finite_reference(self.model, self._program(self.model), feeds)
        files.put("feeds", number, feeds)
        files.put("reference", number, (batch._replace(values={}), [outputs[head] for head in self.heads]))

    def sizes(self) -> Sizes:
        values = sum(int(np.prod(self.shapes.get(tensor, ()))) for tensor in self.candidates.tensors())
        return Sizes(self.counts, values)

    def overflows(self, with_held_out: bool) -> Held:
        """What the ranges say must stay wide."""
        known = list(self.peaks.values()) if with_held_out else [self.peaks[False]]
        peaks = {tensor: max(each[tensor] for each in known) for tensor in self.candidates.tensors()}
        return with_weights(overflowing(self.candidates, peaks, self.shapes, self.caster.dtype))

    def load(self, held: Held) -> Loaded:
        plan = self._plan(held)
        wide = sum(step.is_operator for step in plan.kept)
        return Loaded(plan.size_after, wide, narrows(plan), self._program(self._judged_model(held)).emulated)

    def run(self, held: Held, files: BatchFiles, number: int) -> Outputs:
        """Run exactly the model that this plan would save."""
        model, feeds = self._judged_model(held), files.get("feeds", number)
        fed = inference.infer(model).inputs
        return self._program(model).run(
            {x.name: Array.of(x.name, feeds[x.name]).astype(x.dtype).values() for x in fed}
        )

    def nan_sources(self, held: Held, samples: Sequence[Batch]) -> Held:
        plan = self._plan(held)
        return with_weights(error_shares.nan_sources(self.candidates, plan, self._compare(plan, samples)))

    def rank(self, held: Held, samples: Sequence[Batch]) -> tuple[list[Held], list[Cutoff]]:
        """The widenings in their order, from what is held already to everything."""
        plan, dtype = self._plan(held), self.caster.dtype
        causes = error_shares.causes(self.candidates, plan, self._compare(plan, samples))
        last_resort = dict.fromkeys(self.costs, f"with it in {dtype}, no trial met the tolerance")
        widenings = [
            error_shares.Widening(held, 1.0),
            *error_shares.widenings(causes, self.costs, self._wide(held, plan)),
            error_shares.Widening(last_resort, 0.0),
        ]
        spent = itertools.accumulate(sum(self.costs.get(part, 0) for part in step.held) for step in widenings)
        cutoffs = [Cutoff(widening.left, cost) for widening, cost in zip(widenings, spent, strict=True)]
        return [widening.held for widening in widenings], cutoffs

    def _wide(self, held: Held, plan: Plan) -> Collection[NodeId]:
        return [
            part
            for part in self.costs
            if part in held or (plan._node_dtypes.get(part[:1]) != plan.dtype and part[:1] not in held)
        ]

    def _compare(self, plan: Plan, samples: Sequence[Batch]) -> Measured:
        self._loaded = None
        measurer = Measurer(self.runtime, self.model, plan._model)
        for batch in samples:
            measurer.add(batch)
        return measurer.result()
