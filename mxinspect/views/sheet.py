"""The one form that every result takes on its way to a terminal, a notebook's cell or the Inspector."""

from collections.abc import Sequence
from typing import NamedTuple

from mxinspect.text import html_table, html_text, printable, text_table, with_code

_MARKS = {"ok": "✓ ", "warning": "! ", "error": "✗ ", "note": ""}


class Sheet(NamedTuple):
    tone: str  # "ok" only when what the headline names was checked and is right; else a key of _MARKS
    headline: str
    lines: Sequence[str] = ()
    kept: Sequence[tuple[str, str, str]] = ()  # names, dtype and reason of what a cast leaves wider
    target: str = ""  # the dtype that those do not get
    caption: str = ""
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()
    notes: Sequence[str] = ()
    pictures: Sequence[tuple[str, str, Sequence[str]]] = ()  # name, thumbnail, and lines about it

    def text(self) -> str:
        kept = [f"  {dtype}: {names}: {reason}" for names, dtype, reason in self.kept]
        above = [self.headline, *self.lines, f"Not {self.target}:" if kept else "", *kept, self.caption]
        table = [text_table(self.columns, self.rows)] if self.rows else []
        notes = [f"note: {printable(note)}" for note in self.notes]
        pictures = [printable(f"{name}: {', '.join(said)}") for name, _, said in self.pictures if said]
        return "\n".join([*map(printable, filter(None, above)), *table, *pictures, *notes])

    def html(self, most_rows: int = 200) -> str:
        more = [f"And {len(self.rows) - most_rows:,} more rows."] if len(self.rows) > most_rows else []
        parts = [
            f"<p><b>{_MARKS[self.tone]}{html_text(self.headline)}</b></p>",
            *(f"<p>{html_text(line)}</p>" for line in (*self.lines, self.caption) if line),
            html_table([f"not {self.target}", "dtype", "why"], self.kept) if self.kept else "",
            html_table(self.columns, self.rows[:most_rows]) if self.rows else "",
            *(_picture_html(*picture) for picture in self.pictures if picture[1]),
            *(f'<div style="opacity:.75;font-size:.9em">{html_text(x)}</div>' for x in (*more, *self.notes)),
        ]
        return f'<div class="tex2jax_ignore mathjax_ignore">{with_code("".join(parts))}</div>'


def _picture_html(name: str, thumbnail: str, said: Sequence[str]) -> str:
    words = "<br>".join(map(html_text, [name, *said]))
    image = f'<img src="{thumbnail}" alt="" style="width:64px;height:64px;margin:0;object-fit:contain">'
    style = "display:inline-flex;gap:8px;width:230px;margin:4px 0;font-size:.85em"
    return f'<span style="{style}">{image}{words}</span>'
