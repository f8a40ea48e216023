"""Finds, in few trials, the lowest rung of a ladder of remedies that meets the tolerance."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

_MOST_FAILURES = 6  # before the top rung is tried
_CLOSE_ENOUGH = 0.02  # in cost, between a rung that failed and one that passed


class Rung(NamedTuple):
    left: float  # the share of the squared error that should remain here
    cost: float  # of all the remedies up to here, as a share of the most that can be spent


def climb(
    rungs: Sequence[Rung],
    known: Mapping[int, float],
    tolerance: float,
    trial: Callable[[int], float],
    most_trials: int,
) -> int:
    """The lowest rung that was seen to pass, or else the top one.

    `known` has the error of rung 0, which failed, and perhaps of one that passed. There are more than
    `most_trials` only if none has passed by then.
    """
    failed, passed, errors = 0, max(known) or len(rungs), dict(known)
    while failed + 1 < passed:
        if passed in errors and (
            len(errors) > most_trials or rungs[passed].cost - rungs[failed].cost < _CLOSE_ENOUGH
        ):
            break
        rung = _forecast(rungs, errors, tolerance, failed, passed)
        errors[rung] = trial(rung)
        failed, passed = (failed, rung) if errors[rung] <= tolerance else (rung, passed)
    return min(passed, len(rungs) - 1)


def _forecast(
    rungs: Sequence[Rung], errors: dict[int, float], tolerance: float, failed: int, passed: int
) -> int:
    """Where the squared error should cross the tolerance, if it falls as the blame does."""
    if passed not in errors and len(errors) > _MOST_FAILURES:
        return passed - 1
    low_left, low_error = (rungs[passed].left, errors[passed]) if passed in errors else (0.0, 0.0)
    # The more trials have failed in a row, the further past the forecast the next one goes.
    goal = tolerance if passed in errors else tolerance * 0.9 ** (2 ** (len(errors) - 1))
    way = (goal**2 - low_error**2) / (min(errors[failed], 1e150) ** 2 - low_error**2 or 1)
    if passed in errors:  # the error is noisy, so keep away from the ends, where a trial tells little
        way = min(max(way, 0.25), 0.75)
    left = low_left + way * (rungs[failed].left - low_left)
    return next((rung for rung in range(failed + 1, passed) if rungs[rung].left <= left), passed - 1)
