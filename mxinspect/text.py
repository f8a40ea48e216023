"""Wording and plain tables, shared by every layer. Text from a checkpoint stays text in all of them."""

import math
from collections.abc import Iterable, Sequence


def printable(text: object) -> str:
    """One line with control characters spelled out, so that a name cannot drive a terminal."""
    line = str(text)
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Iterable[object], most: int = 4) -> str:
    """`a, b and c`, or `a, b, c, d and 7 more`."""
    words = [str(name) for name in names]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def sentences(*parts: str | None) -> str | None:
    """Those that are there, as one paragraph."""
    return " ".join(dict.fromkeys(filter(None, parts))) or None


def shape_text(shape: Sequence[object] | None) -> str:
    if shape is None:
        return "?"
    return "×".join("?" if size is None else str(size) for size in shape) or "scalar"


def size_text(size: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if size < 1024:
            return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"
        size /= 1024
    return f"{size:.2f} GiB"


def range_text(low: float | None, high: float | None) -> str:
    """With as many digits as it takes to tell the two ends apart. Empty if there are no values."""
    if low is None or high is None:
        return ""
    return f"{low:.{digits_apart(low, high)}g} to {high:.{digits_apart(low, high)}g}"


def digits_apart(low: float, high: float) -> int:
    """At least four; and for two numbers that are close, enough to show two digits of their distance."""
    if not 0 < high - low < math.inf:
        return 4
    return min(max(4, math.ceil(math.log10(max(abs(low), abs(high)) / (high - low))) + 1), 17)


def share_text(share: float) -> str:
    """A percentage that reads 0% or 100% only when it is."""
    for digits in range(1, 4):
        if 0 < (percent := round(100 * share, digits)) < 100 or share in (0, 1):
            return f"{percent:g}%"
    return "under 0.001%" if share < 0.5 else "over 99.999%"


def rounded_up(error: float) -> float:
    """To two digits, so that the figure as printed would pass as a tolerance."""
    if not 0 < error < math.inf:
        return error
    nearest = float(f"{error:.1e}")
    step = 10 ** (math.floor(math.log10(error)) - 1)
    return nearest if nearest >= error else float(f"{nearest + step:.1e}")


def error_text(error: float, tolerance: float = math.inf) -> str:
    """An error as every result words it: rounded up, but never across the tolerance that it meets."""
    return f"{min(rounded_up(error), tolerance if error <= tolerance else math.inf):g}"


def cell_text(value: object) -> str:
    if value is None:
        return ""
    return f"{value:.4g}" if isinstance(value, float) else printable(value)


def text_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [list(header), *([cell_text(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def html_text(value: object) -> str:
    from html import escape

    return escape(cell_text(value))


def with_code(html: str) -> str:
    """HTML in which what a message puts between backticks is marked as code."""
    import re

    return re.sub(r"`([^`<]+)`", r"<code>\1</code>", html)


def html_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def row_html(tag: str, row: Sequence[object]) -> str:
        return (
            "<tr>" + "".join(f'<{tag} style="text-align:left">{html_text(v)}</{tag}>' for v in row) + "</tr>"
        )

    body = "".join(row_html("td", row) for row in rows)
    # The classes keep Jupyter's MathJax from reading a name with dollar signs as a formula.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f"<thead>{row_html('th', header)}</thead><tbody>{body}</tbody></table>"
    )
