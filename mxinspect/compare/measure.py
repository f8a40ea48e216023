"""The error: the one measure of how far a tensor is from the reference's.

It is max|got - reference| / max|reference|. A few large values would then hide any fault beside them. So
where the reference has a mask, or columns that dwarf the others, the smaller values are also measured alone.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from mxinspect.model.dtypes import NARROW, to_numpy

Outputs = list[NDArray[Any]]

# Values within this factor of the peak are the large ones: two masks that add up are still a mask.
_BAND = 4
# How far above all the rest large values, or large columns, must stand. Chance seldom leaves such a gap.
_VALUE_GAP, _COLUMN_GAP = 64, 256
# Scores have a scale of their own, and class numbers may stand between them and a box's pixels.
_SCORE_GAP, _LARGEST_SCORE = 16, 2
# One small column among many is a value that happened to cancel, and carries the rounding of large ones.
_LEAST_SHARE_OF_COLUMNS = 1 / 16
_LEAST_FILL = 1000
_NEAR_LOWEST = 1e35


class _Values(NamedTuple):
    """Some of a tensor's values."""

    distance: float = 0.0  # the largest difference; inf where only one side is finite
    peak: float = 0.0  # of the reference's finite magnitudes
    is_fill: bool = True  # they are one large constant, which both sides have exactly


class Gap(NamedTuple):
    """How far a tensor is from the reference's. Those of several batches add up."""

    large: _Values = _Values()
    rest: _Values = _Values()
    columns: Mapping[tuple[int, int], NDArray[Any]] = {}  # by axis and length: each distance, and each peak

    @staticmethod
    def between(got: NDArray[Any], reference: NDArray[Any]) -> Gap:
        if got.ndim == 0 and reference.shape == (1,):  # outside its NumPy mode, MXNet has no scalars
            got = got.reshape(1)
        if got.shape != reference.shape:
            return Gap(_Values(math.inf, finite_peak(widened(reference)), False))
        got, reference = (np.atleast_1d(widened(x)).astype("float64") for x in (got, reference))
        return Gap.of(difference(got, reference), reference, finite_peak(reference))

    @staticmethod
    def of(differences: NDArray[Any], reference: NDArray[Any], peak: float) -> Gap:
        """From what `difference` and `finite_peak` give."""
        distance = max(float(differences.max(initial=0)), -float(differences.min(initial=0)))
        if peak < _SCORE_GAP or distance == math.inf:
            return Gap(_Values(distance, peak, False))
        distances, sizes = np.abs(differences), np.abs(reference)
        sizes[~np.isfinite(sizes)] = 0  # a mask's inf
        axes = {1, sizes.ndim - 1} if sizes.ndim > 1 else ()
        columns = {
            (axis, sizes.shape[axis]): np.stack([_column_peaks(x, axis) for x in (distances, sizes)])
            for axis in axes
        }
        is_rest = sizes < peak / _BAND
        rest = _Values(float((distances * is_rest).max()), float((sizes * is_rest).max()), False)
        is_large = ~is_rest
        large_distance = float((distances * is_large).max())
        is_fill = peak >= _LEAST_FILL and not large_distance and bool((sizes[is_large] == peak).all())
        return Gap(_Values(large_distance, peak, is_fill), rest, columns)

    def plus(self, other: Gap) -> Gap:
        parts, least = (self.large, self.rest, other.large, other.rest), max(self.peak, other.peak) / _BAND
        both = self.columns.keys() & other.columns.keys()
        return Gap(
            _joined(part for part in parts if part.peak >= least),
            _joined(part for part in parts if part.peak < least),
            {
                **self.columns,
                **other.columns,
                **{x: np.maximum(self.columns[x], other.columns[x]) for x in both},
            },
        )

    @property
    def distance(self) -> float:
        return max(self.large.distance, self.rest.distance)

    @property
    def peak(self) -> float:
        return self.large.peak

    @property
    def error(self) -> float:
        by_columns = (_error_of_small_columns(*each) for each in self.columns.values())
        return max(relative(self.distance, self.peak), self._error_beside_large_values(), *by_columns)

    def _error_beside_large_values(self) -> float:
        # Values under 1 may be what large ones left when they cancelled, unless those were only filled in.
        scale = self.rest.peak if self.large.is_fill and self.rest.peak else max(self.rest.peak, 1.0)
        return self.rest.distance / scale if self.peak >= _VALUE_GAP * max(self.rest.peak, 1.0) else 0.0


def error_between(got: Sequence[NDArray[Any]], reference: Sequence[NDArray[Any]]) -> float:
    """That of the worst output."""
    if len(got) != len(reference):
        return math.inf
    return max((gap.error for gap in map(Gap.between, got, reference)), default=0.0)


def difference(got: NDArray[Any], reference: NDArray[Any]) -> NDArray[Any]:
    """0 where both have the same inf or a NaN, and inf where only one has."""
    with np.errstate(all="ignore"):
        differences = got - reference
    _, largest, is_finite = finite_span(differences)
    if not is_finite:
        differences[~np.isfinite(differences)] = math.inf
        differences[(got == reference) | (np.isnan(got) & np.isnan(reference))] = 0
    if largest > _NEAR_LOWEST:  # a max over no values gives each dtype's own lowest number
        lowest = [np.float32(ml_dtypes.finfo(to_numpy(dtype)).min) for dtype in NARROW]
        differences[(reference == np.finfo("float32").min) & np.isin(got, lowest)] = 0
    return differences


def relative(distance: float, peak: float) -> float:
    return 0.0 if not distance else distance / peak if peak else math.inf


def widened(values: NDArray[Any]) -> NDArray[Any]:
    return values.astype("float32") if values.dtype.name in NARROW else values


def finite_span(values: NDArray[Any]) -> tuple[float, float, bool]:
    """The least and greatest finite value (inf and -inf if there is none), and whether all are finite."""
    low, high = (float(values.min()), float(values.max())) if values.size else (math.inf, -math.inf)
    if not values.size or (math.isfinite(low) and math.isfinite(high)):
        return low, high, True
    return *finite_span(values[np.isfinite(values)])[:2], False


def finite_peak(values: NDArray[Any]) -> float:
    low, high, _ = finite_span(values)
    return max(-low, high, 0.0)


def _joined(parts: Iterable[_Values]) -> _Values:
    distances, peaks, fills = zip(_Values(), *parts, strict=True)
    return _Values(max(distances), max(peaks), all(fills))


def _column_peaks(values: NDArray[Any], axis: int) -> NDArray[Any]:
    length = values.shape[axis]
    return np.asarray(values.reshape(math.prod(values.shape[:axis]), length, -1).max(0).max(1))


def _error_of_small_columns(distances: NDArray[Any], peaks: NDArray[Any]) -> float:
    """That of the columns below each wide gap in size, against the largest of them."""
    order = np.argsort(peaks)
    scales, worst = np.maximum(peaks[order], 1.0), np.maximum.accumulate(distances[order])
    are_enough = np.arange(1, len(order)) >= _LEAST_SHARE_OF_COLUMNS * len(order)
    gaps = np.where(scales[:-1] <= _LARGEST_SCORE, _SCORE_GAP, _COLUMN_GAP)
    ends_a_group = are_enough & (scales[1:] >= gaps * scales[:-1])
    return float((worst / scales)[:-1][ends_a_group].max(initial=0))
