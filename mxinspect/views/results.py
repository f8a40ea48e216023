"""What is said of each kind of result."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from mxinspect.casting import Plan
from mxinspect.casting.plan import PlanStep
from mxinspect.checks import Diagnosis, Finding
from mxinspect.text import counted, error_text, listed, range_text, shape_text, share_text, size_text
from mxinspect.views import exports, findings
from mxinspect.views.sheet import Sheet

if TYPE_CHECKING:  # these load NumPy
    from mxinspect.compare import Comparison
    from mxinspect.compare.layers.comparison import Conditions
    from mxinspect.diffing import Diff
    from mxinspect.running import ForwardResult
    from mxinspect.search.proven_plan import ProvenPlan

_LAYERS_SHOWN = 10


def sheet_of(result: object) -> Sheet:
    return _SHEETS[type(result).__name__](result)


def _finding(finding: Finding) -> Sheet:
    lines = [f"  {label}: {text}" for label, text in findings.details(finding)]
    return Sheet(finding.severity, findings.heading(finding), lines)


def _diagnosis(diagnosis: Diagnosis) -> Sheet:
    lines = [findings.heading(finding) for finding in diagnosis.findings]
    return Sheet(diagnosis.tone, diagnosis.verdict, lines)


def _plan(plan: Plan, most_operators: int = 4) -> Sheet:
    """Never green: it is unproved."""
    lines = [*filter(None, [plan.doubt]), *plan.cautions, *_plan_facts(plan)]
    if plan.narrowed and not plan.doubt:
        lines.append("No proof was asked for. Activations are unchecked, and may overflow.")
    tone = "warning" if plan.cautions or plan.narrowed else "note"
    return Sheet(tone, plan.summary, lines, _kept_by_reason(plan, most_operators), plan.dtype)


def _plan_facts(plan: Plan) -> list[str]:
    lines = []
    if inputs := [
        f"{step.name} as {step.after}" for step in plan.steps if step.kind == "input" and step.after
    ]:
        lines.append(f"Feed {listed(inputs)}.")
    if plan.casts:
        lines.append(f"Where two dtypes meet, the graph gets {counted(plan.casts, 'Cast node')}.")
    if plan.source.arrays is None:
        lines.append("There are no arrays, so nothing is known of values that would be lost.")
    elif rounded := [step for step in plan.narrowed if step.kind == "array"]:
        losers = sorted((step for step in rounded if step.flushed), key=lambda step: -step.flushed)
        lost = f"Flushed to zero: {counted(plan.flushed, 'value')}, in {listed(x.name for x in losers)}."
        lines.append(
            f"Values are rounded in {counted(len(rounded), 'array')}. No saved value overflows. "
            + (lost if losers else "None becomes zero.")
        )
    elif plan.changes and plan.size_before:
        lines.append("No saved value changes.")
    return lines


def _kept_by_reason(plan: Plan, most_operators: int) -> list[tuple[str, str, str]]:
    alike: dict[tuple[str, str], list[PlanStep]] = {}
    for step in plan.kept:
        alike.setdefault((step.after or "unknown", step.reason), []).append(step)
    return [
        (listed(dict.fromkeys(x.name for x in steps), most_operators if steps[0].is_operator else 4), *key)
        for key, steps in alike.items()
    ]


def _proven_plan(plan: ProvenPlan) -> Sheet:
    warnings = [*filter(None, [plan.doubt]), *plan.cautions]
    lines = [*warnings, *_scores(plan), *_conditions(plan.conditions, plan.emulated)]
    if plan.narrow_share is not None:
        lines.append(f"{share_text(plan.narrow_share)} of the multiply-adds are in {plan.dtype}.")
    kept = _kept_by_reason(plan, len(plan.kept))  # these layers are what the search was for
    return Sheet("warning" if warnings else "ok", plan.summary, lines + _plan_facts(plan), kept, plan.dtype)


def _scores(result: Comparison | ProvenPlan | ForwardResult) -> list[str]:
    return [*(score.text for score in result.scores), *result.remarks]


def _conditions(conditions: Conditions, emulated: tuple[str, ...]) -> list[str]:
    how = f", {listed(emulated)} emulated" if emulated else ""
    lines = [f"Run on {conditions.inputs}, with {conditions.label}{how}.", *conditions.notes]
    if conditions.random_inputs:
        lines.append("Random inputs prove less than real ones: pass your own as inputs.")
    return lines


def _comparison(found: Comparison) -> Sheet:
    lines = [found.doubt] if found.doubt else []
    if math.isfinite(found.error):
        lines.append(f"The smallest tolerance that passes is {found.smallest_tolerance:g}.")
    layers = found.layers
    ranked = sorted(layers, key=lambda layer: (layer is not found.broken, -(layer.added_error or 0)))
    chosen = set(map(id, ranked[:_LAYERS_SHOWN]))
    some = f"The {_LAYERS_SHOWN} of {len(layers):,} layers that add the most error; table() has all:"
    return Sheet(
        "error" if not found.ok else "warning" if found.broken or found.doubt else "ok",
        found.summary,
        lines + _scores(found) + _conditions(found.conditions, found.emulated),
        caption=some if len(layers) > _LAYERS_SHOWN else f"{counted(len(layers), 'layer')}:",
        columns=layers[0]._fields[:-1] if layers else (),
        rows=[(*x[:9], x.cosine and f"{x.cosine:.7f}", x.added_error) for x in layers if id(x) in chosen],
    )


def _forward(result: ForwardResult) -> Sheet:
    headline = f"{'Ran' if result.ran else 'Failed'} with {result.label}"
    if result.emulated:
        headline += f", {listed(result.emulated)} emulated"
    if result.ran and result.seconds is not None:
        seconds = result.seconds
        headline += f", in {seconds * 1000:.3g} ms" if seconds < 0.9995 else f", in {seconds:.1f} s"
    if result.peak_bytes is not None:
        headline += f", with {size_text(result.peak_bytes)} of GPU memory at the peak"
    rows = []
    for number, (name, values, span) in enumerate(result.described_outputs()):
        extent = ", with ".join(filter(None, [range_text(span.low, span.high), span.fault]))
        errors = map(error_text, result.errors[number : number + 1])
        rows.append([name, shape_text(values.shape), values.dtype.name, extent, *errors])
    tone = "error" if not result.ok else "warning" if result.doubt else "ok"
    if result.ran and tone != "ok":
        headline += ", but the result is in doubt" if result.ok else ", but is too far from the original"
    said = [result.failure] if result.failure else [result.doubt, result.agreement]
    return Sheet(
        tone,
        f"{headline}.",
        [*filter(None, said), *_scores(result)],
        columns=["output", "shape", "dtype", "range", *(["error"] if result.errors else [])],
        rows=rows,
        notes=result.notes,
        pictures=[(os.path.basename(x.file), x.thumbnail, x.captions()) for x in result.pictures],
    )


def _diff(diff: Diff) -> Sheet:
    lines = [f"From {diff.sides[0]} to {diff.sides[1]}."] if all(diff.sides) else []
    rows = [change[:-1] for change in diff.changes]
    tone = "warning" if diff.uncompared else "note"
    return Sheet(tone, diff.summary, [*lines, *diff.uncompared], columns=diff.columns, rows=rows)


_SHEETS: dict[str, Callable[[Any], Sheet]] = {
    "Comparison": _comparison,
    "Diagnosis": _diagnosis,
    "Diff": _diff,
    "ExportResult": exports.sheet,
    "Finding": _finding,
    "ForwardResult": _forward,
    "Plan": _plan,
    "ProvenPlan": _proven_plan,
}
