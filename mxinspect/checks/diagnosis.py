"""What a check found, summed up in a verdict that covers what was checked and no more."""

import os
from collections import Counter
from collections.abc import Sequence

from mxinspect import inference
from mxinspect.checks.finding import Finding
from mxinspect.display import Displayed
from mxinspect.model import Model
from mxinspect.text import counted, listed


class Diagnosis(Displayed):
    """docs/api.md describes the attributes."""

    def __init__(self, model: Model, findings: Sequence[Finding], quick: bool = False) -> None:
        self.model, self.quick = model, quick
        self.findings = findings  # errors first

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def values_are_read(self) -> bool:
        return not self.quick or not self.model.arrays

    @property
    def tone(self) -> str:
        """ "ok" only if both files were checked in full, and are right."""
        if self.findings and self.findings[0].severity != "note":
            return self.findings[0].severity
        return "warning" if self._missing_file() else "ok" if self.values_are_read else "note"

    @property
    def verdict(self) -> str:
        """The first line that a person reads: how bad it is, the worst cause, and what went unchecked."""
        counts = Counter(finding.severity for finding in self.findings)
        worst = "".join(finding.headline or finding.message for finding in self.findings[:1])
        if counts["error"] or counts["warning"]:
            errors = counted(counts["error"], "error") if counts["error"] else "No errors"
            warnings = f", {counted(counts['warning'], 'warning')}" if counts["warning"] else ""
            sentences = [f"{errors}{warnings}.", worst, self._missing_file()]
        elif self._missing_file():
            sentences = [self._missing_file(), worst]
        else:
            where = "" if self.values_are_read else " in the headers; the values are unchecked"
            sentences = [f"No problems found{where}.", self._contents(), worst]
        return " ".join(filter(None, sentences))

    def _missing_file(self) -> str:
        """A sentence if one of the two files is missing. An unreadable file has a finding instead."""
        model = self.model
        if model.unreadable:
            return ""
        if model.graph is None:
            text = "Only the arrays were checked: no symbol file was found for them."
            is_known = model.metadata.gluonts or any(x.code == "graph-zoo" for x in self.findings)
            if model.arrays and not model.likely_partners and not is_known:
                text += " `--block FILE.py:NAME` builds the graph from their Gluon class."
        elif model.arrays is None and inference.infer(model).parameters:
            text = "Only the graph was checked: no params file was found for it."
        else:
            return ""
        return text + (
            f" Nearby: {listed(map(os.path.basename, model.likely_partners), 3)}."
            if model.likely_partners
            else ""
        )

    def _contents(self) -> str:
        arrays = self.model.arrays
        if not arrays:
            return "The graph has no parameters."
        sizes = Counter[str]()
        for array in arrays:
            sizes[array.dtype] += array.size
        kinds = listed(dtype for dtype, _ in sizes.most_common())
        return f"The graph and its {counted(len(arrays), 'array')} ({kinds}) agree."
