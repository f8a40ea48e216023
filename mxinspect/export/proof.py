"""The proof of an export: its files are run beside the reference, and the judge is asked about each run."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mxinspect.backends.interface import Feeds
from mxinspect.backends.wording import shapes_text
from mxinspect.compare.batches import Batch
from mxinspect.compare.judge import (
    Figures,
    Judge,
    Measure,
    constant_outputs,
    saturated_outputs,
    tie_doubt,
)
from mxinspect.compare.measure import Outputs, widened
from mxinspect.compare.ties import past_ties
from mxinspect.compare.tolerances import default_tolerance
from mxinspect.compare.trial_inputs import Trial, feeds_for, further_trials
from mxinspect.errors import RunFailed, WrongCall
from mxinspect.export.file_program import FileProgram, Reexported
from mxinspect.export.mismatches import Mismatches, Ran
from mxinspect.export.reference import Reference
from mxinspect.export.result import ExportResult, Run
from mxinspect.inference.inputs.dynamic_axes import dynamic_axes
from mxinspect.progress import Progress
from mxinspect.text import counted, error_text, printable, sentences

_BARELY = 0.01  # outputs that move less than this between inputs could hide a fault


class Criteria(NamedTuple):
    tolerance: float | None  # None: the default for the dtypes
    measure: Measure | None


class _DoesNotRun(Exception):
    """The export's failure, as opposed to the reference's."""


class Proof:
    """Fills in `result`."""

    def __init__(
        self,
        result: ExportResult,
        files: FileProgram,
        reference: Reference,
        criteria: Criteria,
        progress: Progress,
    ) -> None:
        self.result, self.files, self.reference, self.progress = result, files, reference, progress
        usual = default_tolerance(files.model)
        self.tolerance = result.tolerance = usual if criteria.tolerance is None else criteria.tolerance
        # A user's measure, and so its tolerance, is for their inputs. It says nothing of the further trials.
        self.limit, self.measure = usual if criteria.measure else self.tolerance, criteria.measure
        self.mismatches = Mismatches(files, reference, self.limit, result.is_verification, progress)
        self.figures: list[Figures] = []  # of every run that counts
        self.doubts: list[str | None] = []

    def run(self) -> None:
        result, reference = self.result, self.reference
        result.runner = self.files.session.label
        try:
            if not reference.started():
                return self._run_alone()
            result.reference = reference.label
            result.notes += [*reference.failures, *reference.batches.notes]
            self.judge = Judge(reference.layers.graph, self.measure)
            first = self._judge_batches()
            usual = list(self.figures)
            for trial in self._trials():
                if result.ok:
                    self._judge_trial(trial)
            if result.ok and first:
                self._look_inside(first, usual)
        except _DoesNotRun as error:
            result.failure = str(error)
        if result.ok:
            result.doubt = sentences(*self.doubts, tie_doubt(self.figures), *reference.batches.warnings)
            if reference.batches.are_all_made_up:
                result.notes.append("The inputs were seeded noise. Real ones prove more.")
        return None

    def _run_alone(self) -> None:
        example = feeds_for(self.reference.example, next(self.reference.batches.stream()))
        for trial in Trial("the example", example), *(x.fallback or x for x in self._trials()):
            self._run_files(trial.feeds)
            self._record(trial.feeds, None, trial.values)
        self.result.doubt = f"It runs. {self.reference.what_is_missing}"

    def _trials(self) -> Iterator[Trial]:
        axes, shapes = dynamic_axes(self.files.model), self.files.shapes
        fixed = {
            axis
            for name, shape in shapes.items()
            for axis, size in zip(axes.inputs[name], shape, strict=False)
            if isinstance(size, int)
        }
        for trial in further_trials(self.reference.example, axes, axes.example.keys() - fixed):
            # A quantized file was calibrated for the usual values, and is meant to clip larger ones.
            yield trial.fallback if trial.fallback and self.mismatches.narrower_dtype else trial

    def _run_files(self, feeds: Feeds) -> Outputs:
        self.progress.report("Running the export")
        try:
            return self.files.run(feeds)
        except RunFailed as error:
            shapes = shapes_text({name: x.shape for name, x in feeds.items()})
            raise _DoesNotRun(f"It does not run on {shapes or 'no inputs'}. {error}") from error

    def _run_both(self, feeds: Feeds, batch: Batch, expected: Outputs | None = None) -> Ran | None:
        """None where the reference gives NaN, which nothing has to match. Raises RunFailed if it fails."""
        reference = self.reference
        running = reference.submit(lambda: reference.program.run(feeds) if expected is None else expected)
        try:
            got = self._run_files(feeds)
        finally:  # what the reference cannot run, the export need not
            wanted = reference.result(running)
        if len(got) != len(wanted):
            raise _DoesNotRun(f"It gives {counted(len(got), 'output')}, and the original {len(wanted)}.")
        if any(np.isnan(widened(output)).any() for output in wanted):
            return None
        figures = self.judge.figures(got, wanted, batch._replace(values=dict(feeds)))
        if not self.measure or not batch.values:
            with suppress(RunFailed):  # the mismatch then stands
                figures = past_ties(figures, got, Reexported(self.files), reference.layers, feeds, self.limit)
        return Ran(feeds, got, wanted, figures)

    def _record(self, feeds: Feeds, error: float | None, values: str) -> None:
        self.result.runs.append(Run({name: x.shape for name, x in feeds.items()}, error, values))

    def _judge_batches(self) -> Feeds | None:
        """All of the user's inputs, or else made-up ones. Returns the first, unless it gives NaN."""
        result, reference, batches = self.result, self.reference, self.reference.batches
        first, worst, left_out = None, None, 0
        for number, batch in enumerate(batches.stream()):
            feeds = feeds_for(reference.example, batch)
            try:
                ran = self._run_both(feeds, batch, None if number else reference.first_outputs)
            except RunFailed as error:
                raise WrongCall(f"The original does not run on batch {number + 1}. {error}") from error
            if ran is None:
                left_out += 1
                continue
            first = first if number else feeds
            self.figures.append(ran.figures)
            if not self.measure and (ruin := self.mismatches.hidden_ruin(ran, self.judge)):
                result.first_broken, result.failure = ruin.name, ruin.sentence
                return None
            worst = max(filter(None, [worst, ran]), key=lambda each: each.error)
        if left_out:
            self.doubts.append(
                f"The original gives NaN on {counted(left_out, 'batch', 'batches')} of {batches.count:,}, "
                "where nothing is measured. Give inputs that suit it."
            )
        if worst is None:
            self._record(feeds, None, batches.description())
            return None
        verdict = self.judge.verdict(self.figures, self.tolerance)
        result.scores, result.remarks = verdict.scores, verdict.remarks
        self._record(first or worst.feeds, verdict.error, batches.description())
        if verdict.error > self.tolerance:
            self._fail(
                f"On {batches.description()}, {self.judge.subject}", verdict.error, self.tolerance, worst
            )
        return first

    def _judge_trial(self, trial: Trial) -> None:
        self.judge = Judge(self.reference.layers.graph) if self.judge.measure else self.judge
        shapes = shapes_text({name: x.shape for name, x in trial.feeds.items()})
        try:
            ran = self._run_both(trial.feeds, Batch(0, {}))
            excuse = (
                "the original gives NaN" if ran is None else self.mismatches.excuse(ran, bool(trial.fallback))
            )
        except RunFailed as error:
            ran, excuse = None, f"the original does not run: {str(error).rstrip('.')}"
        if ran and not excuse and self.measure and self.limit < ran.error < math.inf:
            excuse = f"the error there is {error_text(ran.error)}, and your measure is only for your inputs"
        if ran and not excuse:
            self.figures.append(ran.figures)
            self._record(trial.feeds, ran.error, trial.values)
            if ran.error > self.limit:
                self._fail(f"On {shapes}, with values {trial.values}, the error", ran.error, self.limit, ran)
        elif trial.fallback:
            self.result.notes.append(printable(f"Values {trial.values} were left out: there {excuse}."))
            self._judge_trial(trial.fallback)
        else:
            self._record(trial.feeds, None, trial.values)
            self.doubts.append(
                printable(f"It is unproved on {shapes}, with values {trial.values}: {excuse}.")
            )

    def _fail(self, what: str, error: float, tolerance: float, ran: Ran) -> None:
        said = f"is {error_text(error)}, over {tolerance:g}" if math.isfinite(error) else "is not finite"
        self.result.first_broken, cause, _ = self.mismatches.explain(ran, error)
        self.result.failure = f"{what} against {self.result.reference} {said}. {cause}"

    def _look_inside(self, feeds: Feeds, usual: list[Figures]) -> None:
        """Outputs that are saturated, or barely move, would agree whatever the layers before them did."""
        result, count = self.result, len(self.judge.names)
        constant = constant_outputs(self.figures, max(self.limit, _BARELY)) if feeds else []
        saturated = saturated_outputs(usual)
        if constant or saturated:
            reason = "barely change from one input to the next" if constant else "are saturated"
            compared, fault = self.mismatches.inner_fault(feeds, None if constant else saturated)
            if fault:
                result.first_broken = fault.name
                result.failure = f"The outputs agree, but they {reason}, and hide a fault. {fault.sentence}"
            elif compared:
                result.notes.append(
                    f"Outputs {reason}, so {counted(compared, 'inner layer')} had to agree too."
                )
            elif len(constant) == count:
                result.could_fail = False
                self.doubts.append(
                    f"The outputs {reason}, and no inner layer can be compared. Give real inputs."
                )
        ignores_inputs = len(constant_outputs(self.figures, self.limit * _BARELY)) == count
        if feeds and result.could_fail and not saturated and ignores_inputs:
            self.doubts.append(
                "The original gives the same outputs whatever these inputs are. Give real ones."
            )
        if result.ok and not result.is_verification:
            result.notes += self.reference.where_stock_differs(feeds, self.limit)
