"""Run the rules."""

from collections.abc import Iterator

from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import SEVERITIES, Finding
from mxinspect.checks.rules import RULES
from mxinspect.checks.unreadable import file_finding
from mxinspect.errors import UnreadableFile
from mxinspect.model import Model
from mxinspect.progress import Progress


def check(model: Model, *, quick: bool = False, progress: Progress | None = None) -> list[Finding]:
    """Every finding, errors first. `quick` reads no values."""
    facts = Facts(model, quick=quick, progress=progress)
    found = list(findings_of(facts, scan=not quick))
    return sorted(found, key=lambda finding: SEVERITIES.index(finding.severity))


def findings_of(facts: Facts, *, scan: bool) -> Iterator[Finding]:
    """In the order of the rules. `scan` includes those that read every value."""
    for rule in RULES:
        facts.progress.report()
        if scan or not rule.RULE.reads_values:
            try:
                yield from rule.find(facts)
            except UnreadableFile as error:  # values are read late, so the file may have changed since
                scan = False
                yield file_finding(next(x.RULE for x in RULES if x.RULE.code == error.code), error)
