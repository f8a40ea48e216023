"""A checkpoint in a plain notebook cell. With no script or style sheet, it shows where widgets do not."""

from collections import Counter
from collections.abc import Iterable

from mxinspect import inference
from mxinspect.checks import Diagnosis
from mxinspect.model import Model, Tensor
from mxinspect.text import counted, html_table, html_text, shape_text, size_text, with_code
from mxinspect.views import palette, tables
from mxinspect.views.labels import title_of
from mxinspect.views.sizes import size_facts

_MOST_ROWS = 8
_COLOURS = {"error": palette.ERROR, "warning": palette.WARNING, "ok": palette.OK, "note": palette.ink(None)}


def changes_html(model: Model) -> str:
    """Without this, a verdict on a fix or a cast would read as one on the files."""
    if not model.applied:
        return ""
    steps = "".join(f"<li>{html_text(step.description)}</li>" for step in model.applied)
    return (
        '<div class="applied" style="margin:5px 14px">The verdict is on a copy in memory. The files named '
        f"above are unchanged, and have not had what was applied to it:<ol>{steps}</ol></div>"
    )


def facts(diagnosis: Diagnosis) -> list[tuple[str, str]]:
    """Labels and HTML. A quick look has no sizes: they need a search for the inputs' shapes."""
    sizes = [] if diagnosis.quick else size_facts(diagnosis.model)
    return _contents(diagnosis.model) + [(label, html_text(text)) for label, text in sizes]


def _contents(model: Model) -> list[tuple[str, str]]:
    found = [("Operators", "no graph")]
    if model.graph:
        inferred = inference.infer(model)
        operators = [index for index, node in enumerate(model.graph.nodes) if not node.is_variable]
        found = [("Operators", _mix(inferred.dtypes.get(Tensor((index,))) for index in operators))]
        inputs = [
            f"{html_text(each.name)} {_chip(each.dtype)} {shape_text(each.shape) if each.shape else ''}"
            for each in inferred.inputs[:_MOST_ROWS]
        ]
        if len(inferred.inputs) > _MOST_ROWS:
            inputs.append(f"{len(inferred.inputs) - _MOST_ROWS:,} more")
        found.insert(0, ("Inputs", " &ensp; ".join(inputs) or "none"))
    if model.arrays is None:
        return [*found, ("Arrays", "none were read")]
    size = size_text(sum(array.nbytes for array in model.arrays))
    return [*found, ("Arrays", f"{_mix(array.dtype for array in model.arrays)} &ensp; {size}")]


def summary_html(diagnosis: Diagnosis) -> str:
    model = diagnosis.model
    edge = f"border-left:4px solid {_COLOURS[diagnosis.tone]};padding:2px 10px"
    sections = [
        f'<div style="{edge}"><b>{html_text(title_of(model))}</b><br>{html_text(diagnosis.verdict)}</div>',
        changes_html(model),
        *(
            f'<div style="margin:5px 14px"><b>{label}</b>&ensp;{text}</div>'
            for label, text in facts(diagnosis)
        ),
        _first_rows(tables.findings(diagnosis.findings), ("severity", "code", "message", "fix"), "finding"),
    ]
    return f'<div class="tex2jax_ignore mathjax_ignore">{with_code("".join(sections))}</div>'


def _first_rows(table: tables.Table, columns: tuple[str, ...], noun: str) -> str:
    rows = [[row[table.columns.index(column)] for column in columns] for row in table.rows]
    rest = len(rows) - _MOST_ROWS
    more = f"<div>{counted(rest, f'more {noun}')} in <code>.findings()</code></div>" if rest > 0 else ""
    return html_table(columns, rows[:_MOST_ROWS]) + more if rows else ""


def _mix(dtypes: Iterable[str | None]) -> str:
    return (
        " &ensp; ".join(f"{count:,} {_chip(dtype)}" for dtype, count in Counter(dtypes).most_common())
        or "none"
    )


def _chip(dtype: str | None) -> str:
    colours = f"color:#1d232b;background:{palette.fill(dtype)};border:1px solid {palette.ink(dtype)}"
    return f'<span style="{colours};border-radius:4px;padding:0 5px">{dtype or palette.UNKNOWN}</span>'
