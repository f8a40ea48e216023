"""Reduces tensors to a few numbers as they are computed, so that memory is flat in the number of batches."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mxinspect.compare.measure import Gap, difference, finite_span

# Between these, sums of squares are safe in float32, which is twice as quick.
_SAFE_LOW, _SAFE_HIGH = 1e-10, 1e12


@dataclass
class Distance:
    """How far one tensor is from another."""

    gap: Gap = field(default_factory=Gap)
    energy: float = 0.0  # the sum of squared differences

    def add(self, got: NDArray[Any], wanted: NDArray[Any], peak: float) -> NDArray[Any]:
        differences = difference(got, wanted)
        self.gap = self.gap.plus(Gap.of(differences, wanted, peak))
        self.energy += float(np.vdot(differences, differences))
        return differences


@dataclass
class Tally:
    """All that a comparison knows of one tensor."""

    low: float = math.inf
    high: float = -math.inf
    nan: int = 0
    inf: int = 0
    size: int = 0
    peak: float = 0.0  # this and the next two are of the reference's finite values
    energy: float = 0.0
    overlap: float = 0.0  # with the difference
    total: Distance | None = None  # from the reference
    added: Distance | None = None  # from what an exact layer would make of the same inputs

    def add(self, got: NDArray[Any], reference: NDArray[Any] | None, exact: NDArray[Any] | None) -> None:
        low, high, finite = finite_span(got)
        self.low, self.high, self.size = min(self.low, low), max(self.high, high), self.size + got.size
        if not finite:
            self.nan += int(np.isnan(got).sum())
            self.inf += int(np.isinf(got).sum())
        if reference is None:
            return
        self.total = self.total or Distance()
        if reference.shape != got.shape:  # the size depends on the values, as boolean_mask's does
            self.total = Distance(Gap.between(got, reference), math.inf)
            return
        least, most, is_finite = finite_span(reference)
        peak = max(-least, most, 0.0)
        self.peak = max(self.peak, peak)
        quick = (
            got.dtype == reference.dtype == "float32"
            and peak > _SAFE_LOW
            and max(peak, -low, high) < _SAFE_HIGH
        )
        dtype, is_exact = "float32" if quick else "float64", exact is got
        got, wanted = (np.atleast_1d(x).astype(dtype, copy=False) for x in (got, reference))
        with np.errstate(all="ignore"):
            differences = self.total.add(got, wanted, peak)
            wanted = wanted if is_finite else np.where(np.isfinite(wanted), wanted, 0)
            self.energy += float(np.vdot(wanted, wanted))
            self.overlap += float(np.vdot(wanted, differences))
            if exact is not None and exact.shape == reference.shape:
                self.added = self.added or Distance()
                if not is_exact:
                    self.added.add(got, np.atleast_1d(exact).astype(dtype, copy=False), peak)

    @property
    def error(self) -> float | None:
        return None if self.total is None else self.total.gap.error

    @property
    def added_error(self) -> float | None:
        return None if self.added is None else self.added.gap.error

    @property
    def cosine(self) -> float | None:
        """Worked out from the difference, since near 1 a plain dot product is all rounding."""
        if self.total is None or not math.isfinite(self.total.energy + self.energy):
            return None
        if not self.total.energy:
            return 1.0
        lengths = math.sqrt(self.energy) * math.sqrt(
            max(self.energy + 2 * self.overlap + self.total.energy, 0)
        )
        return max(-1.0, min((self.energy + self.overlap) / lengths, 1.0)) if lengths else None
