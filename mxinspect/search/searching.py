"""The search for a mixed-precision plan. The caller steers it, and the worker runs what it asks for.

One run of the reference gives every tensor's range, and so every overflow. If the error is still too large,
one comparison ranks the layers, and a few trials find how far down that ranking to go. Only then does the
result meet the inputs that were held out.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mxinspect.compare.batch_files import BatchFiles
from mxinspect.compare.batches import Batch, Batches
from mxinspect.compare.judge import Figures, Judge, Verdict, plain_error
from mxinspect.errors import WrongCall
from mxinspect.model import NodeId
from mxinspect.progress import Progress
from mxinspect.running import Session
from mxinspect.search import held_out
from mxinspect.search.bisection import first_passing
from mxinspect.search.holding import Held
from mxinspect.search.trials import Loaded, Result, Sizes, Trials, ask
from mxinspect.text import counted, error_text

# The share of the tolerance that the search aims for. Fresh inputs may do worse, the more so if it saw few.
_AIM, _AIM_ON_FEW, _FEW_INPUTS = 0.7, 0.6, 16
_RANKING_BATCHES, _RANKING_VALUES = 4, 20_000_000  # the ranking needs no more than either
_FAR_OFF = 10  # times the goal
_MOST_TRIALS, _MOST_COSTLY_TRIALS = 6, 3  # on one ranking, once one has passed
_COSTLY = 1e10  # multiply-adds in a trial
_MOST_REPAIRS = 3  # rounds of following a NaN to its source
_MOST_DRAWS = 3  # of random inputs to hold out


class Trial(NamedTuple):
    """One point on the curve of error against size."""

    error: float
    size: int  # of the arrays, in bytes
    wide_operators: int


class Outcome(NamedTuple):
    held: Held
    is_met: bool
    verdict: Verdict  # on all the inputs, if the tolerance is met
    held_out_error: float | None
    curve: tuple[Trial, ...]
    passes: int  # over the inputs, with a comparison counted as its three strands
    multiply_adds: dict[NodeId, float]
    emulated: tuple[str, ...]
    overflowing: Held  # what the ranges alone say must stay wide
    is_searched: bool = True


@dataclass
class _Tried:
    held: Held
    plan: Loaded
    error: float = math.inf
    figures: dict[int, Figures] = field(default_factory=dict)  # by batch


class Search:
    def __init__(
        self, session: Session, judge: Judge, tolerance: float, files: BatchFiles, progress: Progress
    ) -> None:
        self.session, self.judge, self.tolerance = session, judge, tolerance
        self.files, self.progress = files, progress
        self.tried: dict[frozenset[NodeId], _Tried] = {}
        self.groups: list[list[int]] = []  # of the batches that are seen; the tolerance holds on each
        self.rows: dict[int, int] = {}  # of each batch
        self.rows_run = 0

    def run(self, batches: Batches) -> Outcome:
        split = held_out.split(
            self._read(batches), self.files, lambda rows: self._ask(Trials.has_independent_rows, rows)
        )
        self.groups, self.has_rows, unseen, what = [split.seen], split.has_rows, split.unseen, split.what
        self._run_reference(split.seen, is_held_out=False)
        self._run_reference(unseen, is_held_out=True)
        self.sizes: Sizes = self._ask(Trials.sizes)
        is_few = sum(self.rows[number] for number in split.seen) < _FEW_INPUTS
        self.goal = self.tolerance * (_AIM_ON_FEW if is_few else _AIM)
        unsafe = self._ask(Trials.overflows, False)
        best = self._settle(unsafe)
        remarks: list[str] = []
        while unseen and self._meets(best, self.tolerance):
            error = self._error(best, unseen)
            foreseen, unsafe = unsafe, self._ask(Trials.overflows, True)
            self.groups.append(unseen)
            best = self._try(best.held)
            # Emulation hides an overflow inside a kernel, so there only the ranges can tell.
            is_near_overflow = not unsafe.keys() - foreseen.keys() <= best.held.keys()
            if best.error <= self.tolerance and not is_near_overflow:
                proof = held_out.proof_remark(what, self.judge.subject, error, self.tolerance)
                return self._outcome(best, error, [proof, *remarks])
            remarks.append(
                held_out.miss_remark(what, self.judge.subject, error, self.tolerance, is_near_overflow)
            )
            best = self._settle(unsafe | best.held)
            count = len(unseen) if len(remarks) < _MOST_DRAWS else 0
            unseen = [self.files.add(batch) for batch in batches.fresh(count)]
            what = held_out.fresh_phrase(len(unseen))
            self._run_reference(unseen, is_held_out=True)
        return self._outcome(best, None, [*remarks, held_out.NONE_LEFT if remarks else held_out.TOO_FEW])

    def _ask(self, method: Callable[..., Result], *args: Any) -> Result:
        return self.session.call(ask, method, *args)

    def _report(self, message: str) -> None:
        self.progress.report(message, min(self.rows_run / (sum(self.rows.values()) or 1) / 12, 0.95))

    def _read(self, batches: Batches) -> Iterator[Batch]:
        for number, batch in enumerate(batches.stream(least_random=2), 1):
            self.progress.report(f"Reading batch {number}")
            yield batch

    def _run_reference(self, numbers: Sequence[int], is_held_out: bool) -> None:
        """Labels and a measure that cannot work show here, before any trial."""
        figures = []
        for number in numbers:
            self.progress.report(f"Measuring ranges, batch {len(self.rows) + 1} of {len(self.files)}")
            self.rows[number] = self.files.get("batch", number).row_count or 1
            self._ask(Trials.run_reference, self.files, number, is_held_out)
            self.rows_run += self.rows[number]
            batch, reference = self.files.get("reference", number)
            figures.append(self.judge.figures(reference, reference, batch))
        if figures and (least := self.judge.error(figures)) > self.tolerance:
            raise WrongCall(
                f"Your measure gives {least:g} for the original against itself, which is over the tolerance. "
                "It must be an error: the smaller, the better."
            )

    def _try(self, held: Held) -> _Tried:
        """A plan on all that has been seen."""
        key = frozenset(held)
        if key not in self.tried:
            self._report(f"Trial {len(self.tried) + 1}")
            self.tried[key] = _Tried(held, self._ask(Trials.load, held))
        tried = self.tried[key]
        groups = self.groups if len(self.groups) == 1 else [*self.groups, self._seen()]
        tried.error = max(self._error(tried, group) for group in groups)
        return tried

    def _seen(self) -> list[int]:
        return sorted(number for group in self.groups for number in group)

    def _error(self, tried: _Tried, numbers: Sequence[int]) -> float:
        trial = list(self.tried).index(frozenset(tried.held)) + 1
        wide = counted(tried.plan.wide_operators, "operator")
        for number in numbers:
            if number not in tried.figures:
                self._report(f"Trial {trial}, with {wide} kept wide: batch {number + 1} of {len(self.files)}")
                outputs = self._ask(Trials.run, tried.held, self.files, number)
                batch, reference = self.files.get("reference", number)
                tried.figures[number] = self.judge.figures(outputs, reference, batch)
                self.rows_run += self.rows[number]
            if not tried.figures[number].is_finite:
                return math.inf
        return self.judge.error([tried.figures[number] for number in numbers])

    def _meets(self, tried: _Tried, goal: float) -> bool:
        return tried.error <= goal and tried.plan.narrows

    def _settle(self, held: Held) -> _Tried:
        """The smallest plan with the margin, or else the smallest without it."""
        start = self._try(held)
        for _ in range(_MOST_REPAIRS):
            if start.error < math.inf:
                break
            start = self._try(
                self._ask(Trials.nan_sources, start.held, self._worst_inputs(start)) | start.held
            )
        best = self._widen(start, self.goal)
        if self._meets(best, self.goal):
            return best
        if best.error <= self.tolerance:
            best = self._widen(start, self.tolerance)
        # The error does not always fall as more is widened, so a trial on the way may be the one.
        others = [self._try(x.held) for x in list(self.tried.values()) if x.held.keys() >= start.held.keys()]
        passing = [tried for tried in others if self._meets(tried, self.tolerance)]
        return min(passing, key=lambda tried: (tried.plan.size, tried.plan.wide_operators), default=best)

    def _widen(self, start: _Tried, goal: float) -> _Tried:
        """Take as few widenings from the top of the ranking as will do."""
        if start.error <= goal:
            return start
        (widenings, cutoffs), known = self._ask(Trials.rank, start.held, self._worst_inputs(start)), {}
        if start.error > _FAR_OFF * goal:
            # A gross error hides the small ones behind it. Remove nearly all of it, and look again.
            cutoff = next(number for number, step in enumerate(cutoffs) if step.left < _FAR_OFF**-2 * 2)
            tried = self._try(_up_to(widenings, cutoff))
            if tried.error <= goal:
                known[cutoff] = max(tried.error, 0)
            else:
                start = tried
                widenings, cutoffs = self._ask(Trials.rank, start.held, self._worst_inputs(start))

        def trial(cutoff: int) -> float:
            return max(self._try(_up_to(widenings, cutoff)).error, 0)

        is_costly = sum(self.sizes.multiply_adds.values()) * len(self._seen()) > _COSTLY
        most = _MOST_COSTLY_TRIALS if is_costly else _MOST_TRIALS
        return self._try(
            _up_to(widenings, first_passing(cutoffs, {0: start.error} | known, goal, trial, most))
        )

    def _worst_inputs(self, tried: _Tried) -> list[Batch]:
        """The inputs on which to measure each layer: those with the worst error, as few as will do."""
        self._report("Measuring the error that each layer adds")
        seen = [number for number in self._seen() if number in tried.figures]
        seen.sort(key=lambda number: -plain_error([tried.figures[number]]))
        share = _RANKING_VALUES / max(self.sizes.values, 1)  # of a batch
        samples = [
            self.files.get("batch", number) for number in seen[: min(math.ceil(share), _RANKING_BATCHES)]
        ]
        if share < 1 and self.has_rows and (rows := samples[0].row_count):
            worst = tried.figures[seen[0]].worst_row
            samples = [samples[0].rows([(worst + step) % rows for step in range(math.ceil(share * rows))])]
        self.rows_run += 3 * sum(sample.row_count or 1 for sample in samples)
        return samples

    def _outcome(self, best: _Tried, held_out_error: float | None, remarks: list[str]) -> Outcome:
        verdict = self.judge.verdict(
            [best.figures[number] for number in sorted(best.figures)], self.tolerance
        )
        first = next(iter(self.tried.values()))
        if first is not best and not self.judge.near_zero(list(best.figures.values())):
            faint = self.judge.near_zero(list(first.figures.values()))
            remarks += [f"The first trial fell short. {remark}" for remark in faint]
        if best.error > self.goal and held_out_error is None:
            remarks.append(f"No plan left a margin by staying under {error_text(self.goal)}.")
        curve = tuple(
            Trial(verdict.error if x is best else x.error, x.plan.size, x.plan.wide_operators)
            for x in self.tried.values()
        )
        return Outcome(
            best.held,
            best.error <= self.tolerance,
            verdict._replace(remarks=(*remarks, *verdict.remarks)),
            held_out_error,
            curve,
            math.ceil(self.rows_run / sum(self.rows.values())),
            self.sizes.multiply_adds,
            best.plan.emulated,
            self._ask(Trials.overflows, True),
        )


def _up_to(widenings: list[Held], last: int) -> Held:
    return {part: reason for widening in reversed(widenings[: last + 1]) for part, reason in widening.items()}
