"""Finds, in few trials, the fewest layers of a ranking to keep wide."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

_MOST_FAILURES = 6  # before everything is kept wide
_CLOSE_ENOUGH = 0.02  # in cost, between a cutoff that failed and one that passed


class Cutoff(NamedTuple):
    """A place in the ranking. All that comes before it is kept wide."""

    left: float  # the share of the squared error that should remain here
    cost: float  # of all the widenings up to here, as a share of the most that can be spent


def first_passing(
    cutoffs: Sequence[Cutoff],
    known: Mapping[int, float],
    tolerance: float,
    trial: Callable[[int], float],
    most_trials: int,
) -> int:
    """The earliest cutoff that was seen to pass, or else the last.

    `known` has the error of cutoff 0, which failed, and perhaps of one that passed. There are more than
    `most_trials` only if none has passed by then.
    """
    failed, passed, errors = 0, max(known) or len(cutoffs), dict(known)
    while failed + 1 < passed:
        if passed in errors and (
            len(errors) > most_trials or cutoffs[passed].cost - cutoffs[failed].cost < _CLOSE_ENOUGH
        ):
            break
        cutoff = _forecast(cutoffs, errors, tolerance, failed, passed)
        errors[cutoff] = trial(cutoff)
        failed, passed = (failed, cutoff) if errors[cutoff] <= tolerance else (cutoff, passed)
    return min(passed, len(cutoffs) - 1)


def _forecast(
    cutoffs: Sequence[Cutoff], errors: dict[int, float], tolerance: float, failed: int, passed: int
) -> int:
    """Where the squared error should cross the tolerance, if it falls as the blame does."""
    if passed not in errors and len(errors) > _MOST_FAILURES:
        return passed - 1
    low_left, low_error = (cutoffs[passed].left, errors[passed]) if passed in errors else (0.0, 0.0)
    # The more trials have failed in a row, the further past the forecast the next one goes.
    goal = tolerance if passed in errors else tolerance * 0.9 ** (2 ** (len(errors) - 1))
    way = (goal**2 - low_error**2) / (min(errors[failed], 1e150) ** 2 - low_error**2 or 1)
    if passed in errors:  # the error is noisy, so keep away from the ends, where a trial tells little
        way = min(max(way, 0.25), 0.75)
    left = low_left + way * (cutoffs[failed].left - low_left)
    return next((cutoff for cutoff in range(failed + 1, passed) if cutoffs[cutoff].left <= left), passed - 1)
