"""The judge: whether a program's outputs agree with the reference's, and what that is worth.

It works in the caller's process, since the user's own measure lives there.
"""

from __future__ import annotations

import functools
import math
import reprlib
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mxinspect import ops
from mxinspect.compare import sensitivity
from mxinspect.compare.batches import Batch
from mxinspect.compare.labels import numbers_of
from mxinspect.compare.measure import Gap, Outputs, difference, widened
from mxinspect.compare.scores import Counts, Scorer, near_zero_remarks
from mxinspect.errors import Cancelled, WrongCall
from mxinspect.model import Graph, Model
from mxinspect.running.result import Score, output_names
from mxinspect.text import error_text, listed, printable, sentences, shape_text
from mxinspect.transforms.draws import is_draw

Measure = Callable[[Outputs, Outputs], float]


class Tie(NamedTuple):
    """A batch on which rounding changed an order or a threshold. ties.py finds it."""

    nodes: tuple[str, ...]
    output_error: float  # with the tie
    error_before: float  # of what those nodes read


class Figures(NamedTuple):
    """All that is kept of one batch's outputs."""

    gaps: list[Gap]  # for each output
    saturated: dict[int, Gap | None]  # each such output, with the gap of its logits if they were run
    samples: Outputs  # of the reference's
    worst_row: int
    counts: Counts
    outputs: tuple[Outputs, Outputs] | None  # with the reference's, and only for a user's measure
    tie: Tie | None = None

    @property
    def is_finite(self) -> bool:
        return all(gap.distance < math.inf for gap in self.gaps)


class Verdict(NamedTuple):
    error: float  # by the user's measure, if there is one
    scores: tuple[Score, ...]
    remarks: tuple[str, ...]
    is_users: bool
    doubt: str | None = None  # why agreement says less than it seems to

    def doubting(self, *reasons: str | None) -> Verdict:
        return self._replace(doubt=sentences(*reasons, self.doubt))


class Judge:
    """`graph` is the reference's. A program may give the tensors of `logits` after its outputs."""

    def __init__(self, graph: Graph, measure: Measure | None = None) -> None:
        if measure is not None and not callable(measure):
            raise WrongCall(
                f"measure must be a function of (outputs, reference_outputs), not {type(measure).__name__}."
            )
        self.measure, self._scorer = measure, Scorer(graph)
        self.subject = "your measure" if measure else "the error"
        self.names, self.logits = output_names(graph), sensitivity.logits_of(graph)
        # transforms/fixed_draws.py gives both sides the same values of all the others.
        self._unmatched = [x.name for _, x in graph.walk() if ops.has(x, ops.RANDOM) and not is_draw(x)]

    def figures(self, outputs: Outputs, reference: Outputs, batch: Batch) -> Figures:
        count = len(self.names)
        logits = dict(zip(self.logits, map(Gap.between, outputs[count:], reference[count:]), strict=False))
        outputs, reference = (list(map(widened, side[:count])) for side in (outputs, reference))
        gaps = list(map(Gap.between, outputs, reference))
        worst = max(range(len(gaps)), key=lambda number: gaps[number].error)
        is_alike = all(a.shape == b.shape for a, b in zip(outputs, reference, strict=True))
        return Figures(
            gaps,
            {n: logits.get(n) for n in self.logits if sensitivity.is_saturated(reference[n])},
            [sensitivity.sample(output, batch.row_count) for output in reference],
            _worst_row(outputs[worst], reference[worst]) if is_alike else 0,
            self._scorer.count(outputs, reference, batch) if is_alike else Counts(),
            (outputs, reference) if self.measure else None,
        )

    def error(self, figures: Sequence[Figures]) -> float:
        """The figure that the tolerance is for."""
        if self.measure is None or not all(batch.is_finite for batch in figures):
            return plain_error(figures)  # no measure makes a NaN acceptable
        pairs = [batch.outputs for batch in figures if batch.outputs]
        shapes = {tuple(x.shape[1:] if x.ndim else None for x in reference) for _, reference in pairs}
        if len(shapes) > 1 or None in shapes.pop():
            return max(_asked(self.measure, *([x.copy() for x in side] for side in pair)) for pair in pairs)
        sides = zip(*pairs, strict=True)
        return _asked(self.measure, *(list(map(np.concatenate, zip(*side, strict=True))) for side in sides))

    def near_zero(self, figures: Sequence[Figures]) -> tuple[str, ...]:
        gaps = output_gaps(figures)
        errors, peaks = [gap.error for gap in gaps], [gap.peak for gap in gaps]
        return () if self.measure else near_zero_remarks(self.names, errors, peaks)

    def verdict(self, figures: Sequence[Figures], tolerance: float) -> Verdict:
        counts, error = sum((batch.counts for batch in figures), Counts()), self.error(figures)
        scores, remarks = counts.scores(), [*self.near_zero(figures), *counts.remarks()]
        if self.measure:
            usual = max(gap.error for gap in output_gaps(figures))
            text = f"The tolerance is for your measure. The outputs' own error is {error_text(usual)}."
            scores.append(Score("output error", usual, None, text))
        elif logits := _logit_gaps(figures):
            names = printable(listed(self.names[number] for number in logits))
            remarks.append(f"{names} is saturated on these inputs, so the error of its logits counts too.")
        doubt = tie_doubt(figures) or (None if self.measure else self._constant_doubt(figures, tolerance))
        if self._unmatched:
            names = printable(listed(self._unmatched))
            doubt = sentences(
                f"Each side draws its own random values at {names}, which count as error.", doubt
            )
        return Verdict(error, tuple(scores), tuple(remarks), self.measure is not None, doubt)

    def _constant_doubt(self, figures: Sequence[Figures], tolerance: float) -> str | None:
        seen_through = _logit_gaps(figures)
        if seen_through or len(constant_outputs(figures, tolerance)) < len(self.names):
            return None
        return (
            "The outputs barely change from one input to the next, so these inputs prove little. "
            "Give real ones."
        )


def with_logits(reference: Model, other: Model) -> tuple[Model, Model]:
    """The two with their logits as further outputs, if they end alike."""
    ours, theirs = (sensitivity.logits_of(x.require_graph("A proof")) for x in (reference, other))
    if ours.keys() != theirs.keys():
        return reference, other
    return sensitivity.with_outputs(reference, ours.values()), sensitivity.with_outputs(
        other, theirs.values()
    )


def output_gaps(figures: Sequence[Figures]) -> list[Gap]:
    """For each output, over all the batches."""
    return [_total(gaps) for gaps in zip(*(batch.gaps for batch in figures), strict=True)]


def plain_error(figures: Sequence[Figures]) -> float:
    """That of the worst output, or of the layers that were judged because the outputs could not be."""
    gaps = [*output_gaps(figures), *_logit_gaps(figures).values()]
    return max(*(gap.error for gap in gaps), *(x.tie.error_before for x in figures if x.tie), 0.0)


def saturated_outputs(figures: Sequence[Figures]) -> list[int]:
    """Those that are so in every batch."""
    return [n for n in figures[0].saturated if all(n in batch.saturated for batch in figures)]


def constant_outputs(figures: Sequence[Figures], tolerance: float) -> list[int]:
    """Those for which one answer to every input would pass."""
    movements = map(sensitivity.movement, zip(*(batch.samples for batch in figures), strict=True))
    return [number for number, moved in enumerate(movements) if moved is not None and moved <= tolerance]


def tie_doubt(figures: Iterable[Figures]) -> str | None:
    ties = [batch.tie for batch in figures if batch.tie]
    if not ties:
        return None
    worst = max(ties, key=lambda tie: tie.output_error)
    return printable(
        f"On these inputs, scores tie or nearly tie at {listed(worst.nodes)}, where either order is right, "
        f"and the outputs differ by {error_text(worst.output_error)}. The error is measured before and after "
        "that point."
    )


def _logit_gaps(figures: Sequence[Figures]) -> dict[int, Gap]:
    by_output = {n: [batch.saturated[n] for batch in figures] for n in saturated_outputs(figures)}
    return {n: _total(filter(None, gaps)) for n, gaps in by_output.items() if all(gaps)}


def _total(gaps: Iterable[Gap]) -> Gap:
    return functools.reduce(Gap.plus, gaps)


def _worst_row(got: np.ndarray, reference: np.ndarray) -> int:
    if not got.size:
        return 0
    distances = np.abs(difference(*(np.atleast_1d(x).astype("float64") for x in (got, reference))))
    return int(distances.reshape(len(distances), -1).max(1).argmax())


def _asked(measure: Measure, outputs: Outputs, reference: Outputs) -> float:
    try:
        answer = measure(outputs, reference)
    except Cancelled:
        raise
    except Exception as error:
        shapes = listed(shape_text(output.shape) for output in outputs)
        given = f"It was given two lists of arrays, of {shapes}, which may be for only some of the inputs."
        raise WrongCall(printable(f"Your measure raised {error!r}. {given}")) from error
    number = numbers_of(answer)
    if number is None or number.size != 1 or number.dtype == bool or not number.item() > -math.inf:
        shown = reprlib.repr(answer) if number is None or number.size == 1 else f"{number.size:,} values"
        raise WrongCall(printable(f"Your measure must return one number, an error, but it returned {shown}."))
    return float(number.item())
