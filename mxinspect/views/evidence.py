"""Plans and runs as sections of the report."""

import os
from typing import Any

from mxinspect.display import Recorded
from mxinspect.formats.pictures import are_pictures
from mxinspect.text import html_table, html_text
from mxinspect.views.records import record_of
from mxinspect.views.results import sheet_of
from mxinspect.views.tables import Table

_MOST_FILES = 12


def evidence_of(result: Recorded) -> tuple[str, dict[str, Table]]:
    """A section's HTML, and its long tables by title. Files are named without their folders."""
    record, sheet = record_of(result, not_finite=str), sheet_of(result)
    # A reviewer gets every layer below, and the user's pictures are no more for the report than the weights.
    shown = sheet._replace(pictures=(), caption="", rows=() if "layers" in record else sheet.rows)
    files = [file for file in record["files"] if not are_pictures(file["path"])]
    rows = [(os.path.basename(x["path"]), x["bytes"], x["sha256"] or "gone") for x in files[:_MOST_FILES]]
    more = f"<p>And {len(files) - len(rows):,} more files.</p>" if len(files) > len(rows) else ""
    listing = html_table(["file", "bytes", "SHA-256"], rows) if rows else ""
    section = f'<section class="evidence {html_text(sheet.tone)}">{shown.html()}{listing}{more}</section>\n'
    lists = {"Errors by layer": record.get("layers"), "Kept wide": record.get("kept")}
    return section, {title: _table(entries) for title, entries in lists.items() if entries}


def _table(entries: list[dict[str, Any]]) -> Table:
    return Table(tuple(entries[0]), [tuple(entry.values()) for entry in entries], [None] * len(entries))
