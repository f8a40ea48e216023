"""Holds the user's replacements to the real operators, on MXNet.

Each is judged at its own outputs. At the model's, a saturated softmax or a ranking could hide a difference.
"""

from __future__ import annotations

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mxinspect import checks, ops, running
from mxinspect.backends.interface import Feeds, NodeFailed
from mxinspect.checks.rules import RULES
from mxinspect.compare.batches import Batch, Batches, with_inputs_of
from mxinspect.compare.judge import Figures, Judge
from mxinspect.compare.measure import Outputs
from mxinspect.compare.programs import ModelProgram, computed_wide
from mxinspect.compare.tolerances import TOLERANCES
from mxinspect.compare.trial_inputs import Trial, feeds_for, further_trials
from mxinspect.errors import MissingDependency, RunFailed
from mxinspect.inference.inputs.dynamic_axes import dynamic_axes
from mxinspect.inference.inputs.guessing import guess_shapes
from mxinspect.model import Graph, Model
from mxinspect.model.supplied import Probe
from mxinspect.progress import Progress
from mxinspect.running import ForwardResult
from mxinspect.running.worker import Crashed
from mxinspect.text import error_text, listed, printable, sentences, shape_text
from mxinspect.transforms.pruning import variable_names

# Their fixes would take away outputs, or the real operators themselves.
_NOT_FOR_A_PROBE = {"input-label", "op-callback", "op-custom", "op-unknown"}


class Held(NamedTuple):
    """Sentences. A model with no replacements has none."""

    failure: str | None = None
    doubt: str | None = None  # why one is unproved
    proof: str | None = None


class _Fails(Exception):
    """The user's code is at fault, as opposed to a proof that cannot be run."""


def hold_replacements(model: Model, progress: Progress, tolerance: float | None = None) -> Held:
    """On the model's inputs, and then at other sizes and on signed and larger values."""
    if not (supplied := model.supplied):
        return Held()
    replaced = supplied.in_use(model)
    doubt = supplied.without_reference(replaced)
    provable = [each for each in replaced if each.has_reference]
    if not provable or not supplied.probe or not supplied.probe.culprits:
        return Held(doubt=doubt)
    subject = printable(f"The replacement of {listed(each.operator for each in provable)}")
    tolerance = TOLERANCES["float32"] if tolerance is None else tolerance
    progress.report("Running the real operators")
    try:
        with running.session("mxnet", "cpu", progress=progress) as session:
            error, weakness = _Proof(session, model, supplied.probe, tolerance).run()
    except _Fails as failure:
        return Held(failure=printable(failure))
    except (MissingDependency, RunFailed) as cause:
        unmeasured = f"{subject} is itself unproved: the real operator could not be run. {cause}"
        return Held(doubt=sentences(doubt, unmeasured))
    if weakness:
        return Held(doubt=sentences(doubt, f"{subject} is itself unproved. {weakness}"))
    agreement = f"the error is {error_text(error, tolerance)}, within {tolerance:g}"
    return Held(None, doubt, f"{subject} is proved against the real operator: {agreement}.")


def with_replacements_held(model: Model, uncast: Model, progress: Progress) -> Model:
    """With the outcome recorded, for `check` to tell. Raises if a replacement is wrong."""
    failure, doubt, proof = hold_replacements(uncast, progress)
    if failure:
        raise RunFailed(failure)
    return model._replace(supplied=model.supplied and model.supplied._replace(proof=proof, doubt=doubt))


def hold_in_forward_test(
    result: ForwardResult, model: Model, original: Model | None, progress: Progress
) -> None:
    """Adds to the result. Where both sides have the same replacements, the original's are not yet cast."""
    own = model.supplied.replaced if model.supplied else ()
    if original and original.supplied and own in ((), original.supplied.replaced):
        model = with_inputs_of(original, model)
    held = hold_replacements(model, progress)
    result.failure, result.doubt = held.failure, held.failure or sentences(result.doubt, held.doubt)
    result.notes += filter(None, [held.proof])


class _Proof:
    def __init__(self, session: running.Session, model: Model, probe: Probe, tolerance: float) -> None:
        self.session, self.probe, self.tolerance = session, probe, tolerance
        inlined = _runnable(model, probe, probe.inlined)
        with suppress(RunFailed):  # after a cut, the model's inputs may be other tensors
            guess_shapes(fed := with_inputs_of(inlined, model))
            inlined = fed
        self.batches = Batches(inlined, None)
        self.replacement = ModelProgram(session, inlined)
        self.real = ModelProgram(session, with_inputs_of(_runnable(model, probe, probe.real), inlined))
        self.judge = Judge(self.real.graph)
        self.figures: list[Figures] = []

    def run(self) -> tuple[float, str | None]:
        """The error, and why it would prove little."""
        self.batches.scale(self.session)
        example = self.batches.example
        for batch in self.batches.stream():
            try:
                self._compare(feeds_for(example, batch), self.batches.description(), is_extreme=False)
            except NodeFailed as error:
                if ops.has(self.real.graph.at(error.node), ops.CUSTOM):
                    raise _Fails(
                        f"The real operator fails on {self.batches.description()}. {error}"
                    ) from error
                raise
        axes = dynamic_axes(example)
        for trial in further_trials(example, axes, axes.example.keys()):
            self._try(trial)
        if not self.figures:
            raise RunFailed("It gives NaN on these inputs.")
        verdict = self.judge.verdict(self.figures, self.tolerance)
        return verdict.error, verdict.doubt

    def _try(self, trial: Trial) -> None:
        try:
            is_measured = self._compare(
                trial.feeds, f"values {trial.values}", is_extreme=bool(trial.fallback)
            )
        except Crashed:
            raise
        except RunFailed:  # what the real operator cannot take, its replacement need not
            is_measured = False
        if not is_measured and trial.fallback:
            self._try(trial.fallback)

    def _compare(self, feeds: Feeds, values: str, is_extreme: bool) -> bool:
        """Whether there was anything to compare."""
        expected = self.real.run(feeds)
        if any((~np.isfinite(x) if is_extreme else np.isnan(x)).any() for x in expected):
            return False
        try:
            got = self.replacement.run(feeds)
        except RunFailed as error:
            at = error.node[0] if isinstance(error, NodeFailed) else 0
            number = next((n for n, head in enumerate(self.replacement.graph.heads) if head.node >= at), 0)
            raise _Fails(f"{self.probe.culprits[number]}: it does not run on {values}. {error}") from error
        figures = self.judge.figures(got, expected, Batch(0, dict(feeds)))
        for number, gap in enumerate(figures.gaps):
            if gap.error > self.tolerance:
                how = self._how(got[number:], expected[number:], gap.error)
                raise _Fails(f"{self.probe.culprits[number]}: on {values}, {how}.")
        self.figures.append(figures)
        return True

    def _how(self, got: Outputs, expected: Outputs, error: float) -> str:
        if got[0].shape != expected[0].shape:
            return f"it gives {shape_text(got[0].shape)}, and the real one {shape_text(expected[0].shape)}"
        if not math.isfinite(error):
            return "it gives NaN or inf, or values where the real one gives only zeros"
        return f"the error is {error_text(error)}, over {self.tolerance:g}"


def _runnable(model: Model, probe: Probe, graph: Graph) -> Model:
    """A graph as it was opened, with the model's arrays and the fixes that the model has had since."""
    names, saved = variable_names(graph), {array.name: array for array in probe.arrays} | model.saved()
    arrays = tuple(array for name, array in saved.items() if name in names)
    side = model._replace(graph=graph, arrays=arrays, inputs={}, pins=())
    codes = {rule.RULE.code for rule in RULES} - _NOT_FOR_A_PROBE
    side = checks.repair(side, codes=codes, quick=True).model
    guessed = codes.intersection(step.code for step in model.applied)
    return computed_wide(checks.runnable(checks.repair(side, unsafe=True, codes=guessed, quick=True).model))
