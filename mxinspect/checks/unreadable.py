"""Findings for the causes that the readers detect. The rules named `file_*` explain them."""

import os
from collections.abc import Callable, Iterator

from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Fix, Rule
from mxinspect.errors import UnreadableFile


def file_finding(
    rule: Rule, error: UnreadableFile, stock: str | None = None, fix: Fix | None = None
) -> Finding:
    headline = f"{os.path.basename(error.path)}: {error.cause.rstrip('.')}."
    return rule.finding([error.path], headline, fix=fix, stock=stock)


def unreadable_file_finder(rule: Rule, fix: Fix | None = None) -> Callable[[Facts], Iterator[Finding]]:
    """The `find` of a rule whose first stock message is for a params file, and whose second for a graph."""

    def find(facts: Facts) -> Iterator[Finding]:
        for error in facts.model.unreadable:
            if error.code == rule.code:
                is_graph = error.path == facts.model.symbol_path and not fix
                yield file_finding(rule, error, "".join(rule.stock[1:]) if is_graph else None, fix)

    return find
