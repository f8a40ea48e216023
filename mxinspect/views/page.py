"""An HTML page that stands alone. All that it says is in its HTML: a script only adds ways to explore it."""

import base64
import hashlib
import itertools
import math
from collections.abc import Sequence
from urllib.parse import quote

from mxinspect.text import counted, html_text, with_code
from mxinspect.views import bundle, palette
from mxinspect.views.overlays import node_key
from mxinspect.views.tables import Table

_WORDY_CELL = 24  # a longer text may break in the middle of a name, as in static/table.js
_DTYPE_COLUMNS = ("saved", "declared", "required", "dtype", "before", "after")
_PROSE_COLUMNS = ("reason", "message", "verdict", "obstacles")


def page_html(title: str, body: str, script: str | None = None, styles: Sequence[str] = ()) -> str:
    """`title` is text and `body` is HTML. The usual script lets each `table_html` sort and filter."""
    if script is None:
        script = f"{bundle.module(bundle.STATIC / 'page_tables.js')}\nmakeTablesSortable();\n"
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    # The browser itself then refuses any request, and any script but this one.
    policy = f"default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{digest}'"
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<link rel="icon" href="data:,">
<title>{html_text(title)} – mxinspect</title>
<style>{bundle.styles("page.css", *styles, dark="@media screen and (prefers-color-scheme: dark)")}</style>
</head>
<body class="mxi-theme">
<h1>{html_text(title)}</h1>
{body}
<footer>Written by mxinspect. This file holds no weights and makes no network request.</footer>
<script type="module">{script}</script>
</body>
</html>
"""


def prose(text: object) -> str:
    """A message as HTML, with what it puts between backticks as code."""
    return with_code(html_text(text))


def chip(dtype: str, text: str | None = None) -> str:
    return f'<span class="mxi-dtype" data-dtype="{html_text(dtype)}">{html_text(text or dtype)}</span>'


def table_html(
    title: str,
    table: Table,
    links: Sequence[str | None] = (),
    is_open: bool = False,
    keeps_empty_columns: bool = False,
) -> str:
    """`links` has a relative path for each row, or None. It goes on the row's first cell."""
    rows = table.flat().rows
    shown = [
        (at, name)
        for at, name in enumerate(table.columns)
        if keeps_empty_columns or not rows or any(row[at] not in (None, "") for row in rows)
    ]
    numeric = {at for at, _ in shown if any(map(_is_number, (row[at] for row in rows)))}
    head = "".join(
        f'<th class="mxi-plain{" mxi-number" if at in numeric else ""}" data-column="{html_text(name)}">'
        f"{html_text(name.replace('_', ' '))}"
        for at, name in shown
    )
    lines = []
    for row, node, link in itertools.zip_longest(rows, table.nodes, links):
        cells = (_cell_html(row[at], name, None if place else link) for place, (at, name) in enumerate(shown))
        about = f' data-node="{node_key(node)}"' if node else ""
        lines.append(f"<tr{about}>{''.join(cells)}\n")
    return (
        f'<details data-table="{html_text(title)}"{" open" if is_open else ""}>'
        f"<summary>{html_text(title)}<small>{counted(len(rows), 'row')}</small></summary>"
        '<div class="mxi-table"><div class="mxi-scroller"><table class="mxi-grid">'
        f"<thead><tr>{head}</thead><tbody>\n{''.join(lines)}</tbody></table></div></div></details>\n"
    )


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _cell_html(value: object, column: str, link: str | None) -> str:
    if isinstance(value, bool):
        value = "yes" if value else "no"
    if isinstance(value, int):
        return f'<td class="mxi-number">{value:,}'
    if isinstance(value, float) and math.isfinite(value):
        digits = ".6f" if column == "cosine" else ".4g"  # a cosine differs from 1 only in its later digits
        return f'<td class="mxi-number" data-value="{value}">{value:{digits}}'
    if column in _DTYPE_COLUMNS and value in palette.COLOURS:
        return f"<td>{chip(str(value))}"
    text = prose(value) if column in _PROSE_COLUMNS else html_text(value)
    start = '<td class="mxi-wordy">' if len(text) > _WORDY_CELL else "<td>"
    # Quoted, so that a file called "javascript:..." is a file.
    return f'{start}<a href="{quote(link, errors="surrogateescape")}">{text}</a>' if link else start + text
