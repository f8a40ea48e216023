"""Rules, and the findings and fixes that they give."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from mxinspect import display
from mxinspect.model import Model, NodeId
from mxinspect.text import printable

SEVERITIES = ("error", "warning", "note")


class Fix(NamedTuple):
    """A safe fix gives provably the same model. An unsafe one is a reasoned guess."""

    description: str
    safe: bool
    apply: Callable[[Model], Model]
    renames: tuple[tuple[str, str], ...] = ()  # every old and new name, where `description` has the first few
    block: str = ""  # a zoo net that `repair` must have built before `apply` is called


class Finding(NamedTuple):
    """One problem, however many arrays or nodes it touches."""

    code: str
    severity: str
    names: tuple[str, ...]
    message: str
    stock_message: str = ""  # what stock MXNet says, with "…" for what varies; empty if it says nothing
    fix: Fix | None = None
    nodes: tuple[NodeId, ...] = ()
    headline: str = ""  # the message's first sentence, which stands alone in the verdict

    def __repr__(self) -> str:
        return printable(f"<Finding {self.severity} [{self.code}] {self.message}>")

    def __str__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)


class Rule(NamedTuple):
    """The documentation of one finding code. docs/findings.md is made from these."""

    code: str
    severity: str  # the usual one
    title: str
    cause: str
    remedy: str
    stock: tuple[str, ...] = ()  # stock MXNet's messages; {name} is the first name at fault
    stock_note: str = ""  # what stock MXNet does, where no message tells it
    reads_values: bool = False
    other_wordings: tuple[str, ...] = ()  # of other versions since 1.0, and of other calls; for `explain`

    def finding(
        self,
        names: Iterable[str],
        headline: str,
        detail: str = "",
        fix: Fix | None = None,
        *,
        nodes: Iterable[NodeId] = (),
        severity: str | None = None,
        stock: str | None = None,
        about: str | None = None,
    ) -> Finding:
        """`stock` picks a message other than the first, and `about` another name to put in it."""
        names = tuple(dict.fromkeys(names))
        template = next(iter(self.stock), "") if stock is None else stock
        return Finding(
            self.code,
            severity or self.severity,
            names,
            f"{headline} {detail}".strip(),
            template.replace("{name}", about or next(iter(names), "…")),
            fix,
            tuple(dict.fromkeys(nodes)),
            headline,
        )
