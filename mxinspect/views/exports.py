"""What is said of an export."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from mxinspect.text import error_text, listed, shape_text
from mxinspect.views.sheet import Sheet

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from mxinspect.export.result import ExportResult


def sheet(result: ExportResult) -> Sheet:
    """Green only with a proof that nothing weakens."""
    has_doubt = result.doubt or result.guessed
    tone = "error" if not result.ok else "warning" if has_doubt else "ok" if result.proved else "note"
    lines = [line for line in (result.failure, result.doubt) if line]
    lines += [*(score.text for score in result.scores), *result.remarks]
    if result.inputs:
        gives = f", and gives {_shapes(result.outputs)}" if result.outputs else ""
        ranges = listed(f"{name} {low} to {high}" for name, (low, high) in result.ranges.items())
        lines.append(f"It takes {_shapes(result.inputs)}{ranges and f' ({ranges})'}{gives}.")
    lines += [f"Fixed first: {description}" for description in result.applied]
    limit = math.inf if result.tolerance is None else result.tolerance
    rows = [
        [_shapes(shapes), "not measured" if error is None else error_text(error, limit), values]
        for shapes, error, values in result.runs
    ]
    return Sheet(
        tone,
        result.verdict,
        lines,
        caption=f"Run with {result.runner}:" if rows else "",
        columns=["inputs", "error", "values"],
        rows=rows,
        notes=result.notes,
    )


def _shapes(shapes: Mapping[str, Sequence[int | str]]) -> str:
    return listed((f"{name} {shape_text(shape)}" for name, shape in shapes.items()), 8) or "no inputs"
