"""A plan whose result has been run, and met its tolerance."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from mxinspect import running, temporary
from mxinspect.casting import Plan
from mxinspect.casting.plan import PlanStep
from mxinspect.compare.batch_files import BatchFiles
from mxinspect.compare.judge import Judge, Measure
from mxinspect.compare.layers.comparison import Comparison, Conditions
from mxinspect.compare.layers.side_by_side import side_by_side
from mxinspect.model import Model
from mxinspect.model.dtypes import FLOATS
from mxinspect.progress import Progress
from mxinspect.search.costs import narrow_share
from mxinspect.search.searching import Outcome
from mxinspect.text import counted, error_text, listed, printable


class Evidence(NamedTuple):
    """What a proof ran on, kept so that its result can be measured layer by layer."""

    reference: Model
    batches: BatchFiles
    judge: Judge
    folder: temporary.Folder  # which goes when this does


class CastProof(NamedTuple):
    """What a cast was proved with. Its forward test and its export are held to the same."""

    tolerance: float
    measure: Measure | None
    inputs: Iterable[dict[str, Any]] | None  # None if they were made up


class ProvenPlan(Plan):
    """docs/api.md describes the attributes."""

    proved = True

    def __init__(
        self,
        plan: Plan,
        tolerance: float,
        outcome: Outcome,
        conditions: Conditions,
        evidence: Evidence,
        seconds: float,
    ) -> None:
        super().__init__(plan.dtype, plan.steps, plan.source, plan._model)
        self._node_dtypes, self._tensors, self._evidence = plan._node_dtypes, plan._tensors, evidence
        self._comparison: Comparison | None = None
        self._is_searched = outcome.is_searched
        self.tolerance, self.held_out_error, self.seconds = tolerance, outcome.held_out_error, seconds
        self.error, self.scores, self.remarks, _, self.doubt = outcome.verdict
        self.curve, self.passes, self.emulated = outcome.curve, outcome.passes, outcome.emulated
        self.narrow_share = narrow_share(outcome.multiply_adds, plan._node_dtypes, plan.dtype)
        self.inputs, self.random_inputs, self.engine, self.device, *_ = self.conditions = conditions
        self.sources = conditions.files

    @property
    def cast_proof(self) -> CastProof:
        _, batches, judge, _ = self._evidence
        inputs = None if self.random_inputs else (batch.values for batch in batches)
        return CastProof(self.tolerance, judge.measure, inputs)

    @property
    def comparison(self) -> Comparison:
        return self._comparison or self.measure()

    def measure(self, *, progress: Progress | None = None) -> Comparison:
        """Run the result against the original, layer by layer."""
        reference, batches, judge, _ = self._evidence
        with running.session(self.engine, self.device, progress=progress) as session:
            found = side_by_side(
                session, reference, self._model, judge, self.tolerance, batches, len(batches), progress
            )
        self._comparison = Comparison(self._model, *found, self.tolerance, self.conditions)
        self._comparison.plan = self
        return self._comparison

    def _held_wide(self) -> list[PlanStep]:
        """None after a search, which has measured what narrowing each layer costs."""
        return [] if self._is_searched else super()._held_wide()

    @property
    def summary(self) -> str:
        names = [step.name for step in self.kept if step.is_operator and step.after in FLOATS]
        kept = "no operator kept wider"
        if names:
            kept = printable(
                f"{counted(len(names), 'operator')} kept wider ({listed(dict.fromkeys(names), 3)})"
            )
        error = error_text(self.error, self.tolerance)
        subject = self._evidence.judge.subject
        proof = f"With {kept}, {subject} is {error}, within the tolerance of {self.tolerance:g}."
        return f"{proof} {super().summary}"
