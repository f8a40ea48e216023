"""Plans and runs as sections of the report."""

import os
from typing import Any

from mxinspect.display import Recorded
from mxinspect.formats.pictures import are_pictures
from mxinspect.text import html_table, html_text, printable
from mxinspect.views.records import record_of
from mxinspect.views.results import sheet_of
from mxinspect.views.tables import Table

_MOST_FILES = 12


def evidence_of(result: Recorded) -> tuple[str, dict[str, Table]]:
    """A section's HTML, and its long tables by title. Files are named without their folders."""
    record, sheet = record_of(result, not_finite=str), sheet_of(result)
    # A reviewer gets every layer below, and the user's pictures are no more for the report than the weights.
    rows = () if "layers" in record else sheet.rows
    lines = [_without_picture_names(line, result) for line in sheet.lines]
    shown = sheet._replace(lines=lines, pictures=(), caption="", rows=rows)
    files = [file for file in record["files"] if not are_pictures(file["path"])]
    hashes = [(os.path.basename(x["path"]), x["bytes"], x["sha256"] or "gone") for x in files[:_MOST_FILES]]
    more = f"<p>And {len(files) - len(hashes):,} more files.</p>" if len(files) > len(hashes) else ""
    listing = html_table(["file", "bytes", "SHA-256"], hashes) if hashes else ""
    section = f'<section class="evidence {html_text(sheet.tone)}">{shown.html()}{listing}{more}</section>\n'
    lists = {"Errors by layer": record.get("layers"), "Kept wide": record.get("kept")}
    return section, {title: _table(entries) for title, entries in lists.items() if entries}


def _without_picture_names(line: str, result: Recorded) -> str:
    """A run that fails names the picture that it failed on."""
    for pictures in getattr(result, "fed_pictures", {}).values():
        for file in pictures.files:
            line = line.replace(printable(file), "one of the pictures")
    return line


def _table(entries: list[dict[str, Any]]) -> Table:
    return Table(tuple(entries[0]), [tuple(entry.values()) for entry in entries], [None] * len(entries))
