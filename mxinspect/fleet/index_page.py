"""The survey as a page that leads to each checkpoint's report."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from mxinspect.fleet.rows import Row, gravest_first, tally
from mxinspect.text import html_text
from mxinspect.views.page import page_html, table_html
from mxinspect.views.tables import Table

# No screen is wide enough for all the columns at once.
_TABLES = {
    "Verdicts": ("status", "finding", "verdict"),
    "Next steps": ("next_step",),
    "Engines and exports": ("engines", "exports", "obstacles"),
    "Contents": ("pair", "epochs", "mxnet_version", "bytes", "parameters", "dtypes", "inputs", "same_arrays"),
}


def index_html(root: str, rows: Sequence[Row], pages: Mapping[str, str]) -> str:
    """The gravest rows first. `pages` has the relative path of each report, by the row's path."""
    rows = gravest_first(rows)
    links = [pages[row.path].replace(os.sep, "/") if row.path in pages else None for row in rows]
    parts = [f'<p class="verdict {rows[0].tone}">{html_text(tally(rows))}</p>']
    for title, columns in _TABLES.items():
        cells = [(_inside(row.path, root), *(getattr(row, name) for name in columns)) for row in rows]
        parts.append(table_html(title, Table(("path", *columns), cells), links, is_open=True))
    return page_html(os.path.basename(os.path.abspath(root)) or root, "\n".join(parts))


def _inside(path: str, root: str) -> str:
    return path.removeprefix(root).lstrip(os.sep) or path
