"""What an export wrote, or a file that was verified, and how it was proved."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from mxinspect.display import Recorded
from mxinspect.export.registry import FORMATS
from mxinspect.running.result import Score
from mxinspect.text import error_text, listed, printable


class Run(NamedTuple):
    shapes: Mapping[str, tuple[int, ...]]  # of the inputs
    error: float | None  # None where nothing was measured
    values: str  # what was fed


@dataclass(repr=False, eq=False)
class ExportResult(Recorded):
    """docs/api.md describes the attributes."""

    to: str
    sources: tuple[str, ...]
    is_verification: bool = False
    files: tuple[str, ...] = ()  # an export has none after a failed proof
    inputs: Mapping[str, tuple[int | str, ...]] = field(default_factory=dict)
    outputs: Mapping[str, tuple[int | str, ...]] = field(default_factory=dict)
    ranges: Mapping[str, tuple[int, int]] = field(default_factory=dict)  # of axes that take only a few sizes
    guessed: str = ""  # says so, if the file takes only a size that was guessed
    applied: tuple[str, ...] = ()  # the fixes that were made first
    notes: list[str] = field(default_factory=list)
    runner: str | None = None  # what ran the export
    reference: str | None = None  # what it was measured against
    tolerance: float | None = None
    is_users_measure: bool = False  # which only the first run is judged by
    runs: list[Run] = field(default_factory=list)
    scores: tuple[Score, ...] = ()
    remarks: tuple[str, ...] = ()
    could_fail: bool = True  # False: it agreed, but so would a wrong one
    failure: str | None = None
    doubt: str | None = None  # why it is unproved, or why its proof says less than it seems to
    first_broken: str | None = None

    @property
    def ok(self) -> bool:
        """Whether nothing was found wrong. That is no proof: see `proved`."""
        return self.failure is None

    @property
    def error(self) -> float | None:
        runs = self.runs[:1] if self.is_users_measure else self.runs
        return max((run.error for run in runs if run.error is not None), default=None)

    @property
    def proved(self) -> bool:
        return self.ok and self.error is not None and self.could_fail

    @property
    def verdict(self) -> str:
        to, files = FORMATS[self.to], printable(listed(self.files))
        if not self.ok:
            if self.is_verification:
                return f"{files} failed its proof."
            return f"The {to.label} export failed its proof, so nothing was written."
        if not to.engine:
            return f"Wrote {files}."
        proof = "unproved"
        if self.proved and self.error is not None and self.tolerance is not None:
            subject = "your measure" if self.is_users_measure else "the error"
            error = error_text(self.error, self.tolerance)
            proof = f"proved against {self.reference}: {subject} is {error}, within {self.tolerance:g}"
        line = f"{files} is {proof}." if self.is_verification else f"Wrote {files}, {proof}."
        return f"{line} {self.guessed}".strip()
