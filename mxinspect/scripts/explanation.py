"""What is said of an error."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from mxinspect.views.sheet import Sheet

if TYPE_CHECKING:
    from mxinspect.checkpoint import Checkpoint


class Cause(NamedTuple):
    code: str  # that of a finding, as in docs/findings.md, or "import"
    message: str
    change: str  # what to do about it


class Location(NamedTuple):
    """The arguments that open the Inspector at the fault."""

    source: str | Checkpoint
    params: str | None = None
    inputs: Any = None
    node: str | None = None


class Explanation:
    """`causes` has the likeliest first, and is empty for an error that is not recognised."""

    def __init__(
        self,
        headline: str,
        causes: Sequence[Cause] = (),
        closing: Sequence[str] = (),
        checkpoint: Location | None = None,
    ) -> None:
        self.headline, self.causes, self.closing, self.checkpoint = headline, causes, closing, checkpoint

    def _sheet(self) -> Sheet:
        lines = [line for x in self.causes for line in (f"[{x.code}] {x.message}", f"  To do: {x.change}")]
        return Sheet("note", self.headline, [*lines, *self.closing])

    def __repr__(self) -> str:
        return self._sheet().text()

    def _repr_html_(self) -> str:
        return self._sheet().html()
