"""A forward test, and what it means: the top classes, the error against an original, and where it starts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from mxinspect import casting, checks, inference, running
from mxinspect.compare.batches import Batch, Batches, labelled_by_folder
from mxinspect.compare.judge import Judge, Verdict
from mxinspect.compare.layers.side_by_side import compare
from mxinspect.compare.outputs_only import judge_outputs
from mxinspect.compare.replacements import hold_in_forward_test
from mxinspect.compare.scores import Scorer, accuracy_of
from mxinspect.compare.ties import rankings
from mxinspect.compare.tolerances import default_tolerance, require_tolerance
from mxinspect.compare.top_classes import described_pictures
from mxinspect.errors import RunFailed, WrongCall
from mxinspect.model import Model
from mxinspect.progress import Progress
from mxinspect.running import ForwardResult
from mxinspect.text import error_text, listed, printable, sentences, shape_text
from mxinspect.transforms.draws import has_draws


def judged_forward(
    model: Model,
    original: Model | None,
    tolerance: float | None,
    errors: Iterable[checks.Finding],
    *,
    usual_tolerance: float | None = None,
    device: str,
    engine: str,
    timeout: float | None,
    progress: Progress,
) -> ForwardResult:
    """An error over the tolerance fails the run. So does an unmeasured one, if a tolerance is given.

    `usual_tolerance` takes the place of the default for the model's dtypes. `errors` are those of its check.
    """
    graph = model.require_graph("A forward test")
    require_tolerance(tolerance)
    if original:
        original.require_graph("A comparison")
        original = casting.settle(original).model  # as a cast does in passing
    result = running.forward(
        model, device=device, engine=engine, reference=original, timeout=timeout, progress=progress
    )
    batch, scorer = Batch(0, {}), Scorer(graph)
    if result.ok and (pictures := next(iter(result.fed_pictures.values()), None)):
        scores = result.outputs[0] if scorer.classifies else None
        result.pictures = described_pictures(pictures, scores, model.metadata.class_names, result.notes)
        batch = labelled_by_folder(batch, pictures)
        result.scores = accuracy_of(scorer.count(result.outputs, result.outputs, batch))
    if original:
        result.sources += original.sources
        stated = usual_tolerance if tolerance is None else tolerance
        result.tolerance = default_tolerance(model, original) if stated is None else stated
        if result.ok and result.expected:
            _Against(model, original, result, timeout, progress).judge(batch, is_stated=tolerance is not None)
        elif result.ok and tolerance is not None:
            result.failure = result.doubt
    if result.ok:
        # A ReLU or a max can swallow the NaN that a damaged array gives, and leave outputs that look sound.
        result.failure = sentences(*(printable(x.message) for x in errors if x.code.startswith("values-")))
    if result.ok:
        hold_in_forward_test(result, model, original, progress)
    if result.ok:
        result.doubt = sentences(result.doubt, *result.warnings)
    else:
        result.notes += result.warnings
    return result.without_dropped_outputs()


class _Against:
    def __init__(
        self, model: Model, original: Model, result: ForwardResult, timeout: float | None, progress: Progress
    ) -> None:
        self.model, self.original, self.result = model, original, result
        self.timeout, self.progress = timeout, progress
        self.tolerance = result.tolerance or 0.0

    def judge(self, batch: Batch, is_stated: bool) -> None:
        result, graph = self.result, self.original.require_graph("A comparison")
        ours, theirs = (
            listed(shape_text(x.shape) for x in side) for side in (result.outputs, result.expected)
        )
        if [x.shape for x in result.outputs] != [x.shape for x in result.expected]:
            result.failure = result.doubt = (
                f"The error against the original could not be measured: it gives {theirs}, and this {ours}."
            )
            return
        judge = Judge(graph)
        figures = judge.figures(result.outputs, result.expected, batch)
        verdict = judge.verdict([figures], self.tolerance)
        result.errors = [gap.error for gap in figures.gaps]
        may_be_ties = verdict.error > self.tolerance and not is_stated and rankings(graph)
        if has_draws(graph):  # so far, each side has made its own
            if (with_same_draws := self._second_look(judge)) is None:
                result.doubt = "The error against the original could not be measured: both draw at random."
                result.failure, result.errors = result.doubt if is_stated else None, []
                return
            verdict, result.errors = with_same_draws, []
        elif may_be_ties or (figures.saturated and verdict.error <= self.tolerance):
            verdict = self._second_look(judge) or verdict
        result.error, result.scores, result.remarks = verdict.error, verdict.scores, verdict.remarks
        said = f"Error against the original: {error_text(verdict.error, self.tolerance)}"
        if verdict.error <= self.tolerance:
            result.agreement = f"{said}, within the tolerance of {self.tolerance:g}."
            result.doubt = sentences(result.doubt, verdict.doubt)
        else:
            limit = (
                f"the tolerance of {self.tolerance:g}"
                if is_stated
                else f"the default tolerance of {self.tolerance:g}"
            )
            result.failure = result.doubt = sentences(
                f"{said}, over {limit}.", verdict.doubt, self._first_at_fault()
            )

    def _inputs(self) -> dict[str, Any]:
        takes = {each.name for each in inference.infer(self.original).inputs}
        fed = {**self.result.unrounded_inputs, **self.result.fed_pictures}
        return {name: values for name, values in fed.items() if name in takes}

    def _second_look(self, judge: Judge) -> Verdict | None:
        """Behind a saturated softmax or a tie, the outputs alone do not tell. None if the look fails."""
        batches, result = Batches(self.original, self._inputs()), self.result
        try:
            with running.session(
                result.engine, result.device, timeout=self.timeout, progress=self.progress
            ) as session:
                stream = batches.stream()
                return judge_outputs(
                    session, batches.model, self.model, judge, self.tolerance, stream, self.progress
                ).verdict
        except (RunFailed, WrongCall) as error:
            result.notes.append(f"The layers before the outputs could not be compared. {error}")
            return None

    def _first_at_fault(self) -> str:
        result = self.result
        try:
            found = compare(
                self.original,
                self.model,
                inputs=self._inputs(),
                tolerance=self.tolerance,
                device=result.device,
                engine=result.engine,
                timeout=self.timeout,
                progress=self.progress,
            )
        except (RunFailed, WrongCall) as error:
            return f"The layers could not be compared. {error}"
        if found.broken:
            result.first_broken, result.node = found.broken.name, found.broken.node
        return found.culprit or "The two graphs share no layer that is over it; `diff` lists how they differ."
