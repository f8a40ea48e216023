"""Plans a cast and proves it. A tolerance asks for a search; by default the plain cast is tried first."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from mxinspect import running, temporary
from mxinspect.casting import Caster, Plan, settle
from mxinspect.casting.pins import float_dtype
from mxinspect.compare.batch_files import BatchFiles
from mxinspect.compare.batches import Batch, Batches
from mxinspect.compare.judge import Judge
from mxinspect.compare.layers.side_by_side import conditions_of
from mxinspect.compare.outputs_only import judge_outputs
from mxinspect.compare.tolerances import default_tolerance, require_tolerance
from mxinspect.errors import CannotRepair, MissingDependency, NeedsGraph, ReferenceNotFinite, RunFailed
from mxinspect.inference.inputs.guessing import guess_shapes
from mxinspect.model import Model
from mxinspect.running.kernel_doubts import kernel_doubt
from mxinspect.running.runtime import runnable
from mxinspect.search.costs import multiply_adds
from mxinspect.search.holding import Held, plan_holding
from mxinspect.search.proven_plan import Evidence, ProvenPlan
from mxinspect.search.requests import Request
from mxinspect.search.searching import Outcome, Search, Trial
from mxinspect.search.trials import begin, narrows
from mxinspect.text import error_text, printable, rounded_up, sentences


def search(model: Model, request: Request, tolerance: float) -> ProvenPlan:
    """The cast that keeps the least wide, of those that were found to meet the tolerance."""
    dtype = float_dtype(request.dtype)
    model.require_graph("A search")
    require_tolerance(tolerance)
    caster = _caster(model, request)
    if not narrows(caster.plan()):
        raise CannotRepair(
            f"Nothing can be narrowed to {dtype}: each layer is no wider already, or must stay as it is."
        )
    with _proving(model, request, tolerance) as prover:
        outcome = prover.search()
        plan = plan_holding(caster, outcome.held)  # the worker's plan, with the caller's own arrays
        if not outcome.is_met or not narrows(plan):
            raise CannotRepair(_shortfall(outcome, dtype, tolerance, prover.batches))
        return prover.proven(plan, outcome)


def proved_cast(plain: Plan, request: Request) -> Plan:
    """`plain` if it meets the default tolerance, or else a plan that does. With neither, `doubt` says why."""
    try:
        model = settle(plain.source).model
        runnable(model)  # it says what is missing sooner than an engine starts
        with _proving(model, request, default_tolerance(plain._model), allows_nan=True) as prover:
            return _first_that_passes(plain, model, prover)
    except (MissingDependency, NeedsGraph, ReferenceNotFinite, RunFailed) as error:
        plain.doubt = f"The cast is unproved, since it could not be run. {error}"
        return plain


def _first_that_passes(plain: Plan, model: Model, prover: _Prover) -> Plan:
    outcome = prover.measure(plain)
    if outcome.is_met:
        return prover.proven(plain, outcome)
    try:
        searched, caster = prover.search(after=outcome), _caster(model, prover.request)
    except RunFailed as error:
        plain.doubt = f"The cast is unproved: {prover.said(outcome)}, and the search failed. {error}"
        return plain

    def holding(held: Held) -> Plan:
        plan = plan_holding(caster, held)
        plan.source = plain.source  # `model` is that with its dtypes settled
        return plan

    if searched.is_met and narrows(plan := holding(searched.held)):
        return prover.proven(plan, searched)
    # No plan will do, but one that cannot overflow is still far better than one that does.
    plan = holding(searched.overflowing) if searched.overflowing else plain
    if plan is not plain and (outcome := prover.measure(plan)).is_met:
        return prover.proven(plan, outcome)
    plan.doubt = sentences(
        f"The cast is unproved: {prover.said(outcome)}.",
        outcome.verdict.doubt,
        _shortfall(searched, plan.dtype, prover.tolerance, prover.batches),
    )
    return plan


def _caster(model: Model, request: Request) -> Caster:
    return Caster(model, request.dtype, request.pin, request.keep_io, request.progress, measured=True)


@contextmanager
def _proving(model: Model, request: Request, tolerance: float, allows_nan: bool = False) -> Iterator[_Prover]:
    started, graph = time.perf_counter(), model.require_graph("A proof")
    batches = Batches(model, request.inputs, request.labels, allows_nan=allows_nan)
    judge = Judge(graph, request.measure)
    with running.session(request.engine, request.device, graph=graph, progress=request.progress) as session:
        batches.scale(session)
        prover = _Prover(session, request, batches, judge, tolerance, started)
        try:
            yield prover
        except BaseException:
            for folder in prover.folders:
                folder.remove()
            raise


class _Prover:
    def __init__(
        self,
        session: running.Session,
        request: Request,
        batches: Batches,
        judge: Judge,
        tolerance: float,
        started: float,
    ) -> None:
        self.batches, self.judge = batches, judge
        self.session, self.request, self.tolerance, self.started = session, request, tolerance, started
        self.folders: list[temporary.Folder] = []  # the last has the batches of the latest runs

    def _new_files(self) -> BatchFiles:
        self.folders.append(temporary.Folder("mxinspect-search-"))
        self.files = BatchFiles(self.folders[-1].path)
        return self.files

    def measure(self, plan: Plan) -> Outcome:
        """Run one plan beside the original, with no search."""
        request, batches, files = self.request, self.batches, self._new_files()

        def kept() -> Iterator[Batch]:
            for batch in batches.stream():
                files.add(batch)
                yield batch

        verdict, emulated = judge_outputs(
            self.session, batches.model, plan._model, self.judge, self.tolerance, kept(), request.progress
        )
        batches.replay(files)
        shapes = guess_shapes(batches.example)
        unsafe = kernel_doubt(plan._model, shapes.inputs, self.session.engine, self.session.device)
        return Outcome(
            held={},
            is_met=verdict.error <= self.tolerance,
            verdict=verdict.doubting(unsafe),
            held_out_error=verdict.error,
            curve=(Trial(verdict.error, plan.size_after, sum(step.is_operator for step in plan.kept)),),
            passes=2,
            multiply_adds=multiply_adds(batches.model.require_graph("A proof"), shapes.tensors),
            emulated=emulated,
            overflowing={},
            is_searched=False,
        )

    def search(self, after: Outcome | None = None) -> Outcome:
        """`after` is what the plain cast gave, if that was tried."""
        request = self.request
        self.session.call(begin, self.batches.model, request.dtype, dict(request.pin), request.keep_io)
        searcher = Search(self.session, self.judge, self.tolerance, self._new_files(), request.progress)
        outcome = searcher.run(self.batches)
        self.batches.replay(self.files)
        if after is None:
            return outcome
        remark = f"With a plain cast {self.said(after)}, so a search found what must stay wide."
        verdict = outcome.verdict._replace(remarks=(remark, *outcome.verdict.remarks))
        return outcome._replace(verdict=verdict, passes=outcome.passes + after.passes)

    def said(self, outcome: Outcome) -> str:
        error = outcome.verdict.error
        return f"{self.judge.subject} is {error_text(error) if math.isfinite(error) else 'not finite'}"

    def proven(self, plan: Plan, outcome: Outcome) -> ProvenPlan:
        batches = self.batches
        return ProvenPlan(
            plan,
            self.tolerance,
            outcome._replace(verdict=outcome.verdict.doubting(*batches.warnings)),
            conditions_of(batches, self.session),
            Evidence(batches.model, self.files, self.judge, self.folders[-1]),
            time.perf_counter() - self.started,
        )


def _shortfall(outcome: Outcome, dtype: str, tolerance: float, batches: Batches) -> str:
    largest = max(trial.size for trial in outcome.curve)
    errors = [trial.error for trial in outcome.curve if trial.size < largest or trial.error > tolerance]
    best = rounded_up(min(errors, default=float("inf")))
    offer = f" The smallest tolerance that a trial met is {best:g}." if best < float("inf") else ""
    if not outcome.is_met:
        cause = "cannot be met with what is pinned or already narrow"
    else:
        cause = f"cannot be met with any weights in {dtype}, so nothing can be narrowed"
    return printable(f"On {batches.description()}, a tolerance of {tolerance:g} {cause}.{offer}")
