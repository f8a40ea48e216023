"""Results as plain values, fit for strict JSON: the evidence that a reviewer is handed."""

from __future__ import annotations

import hashlib
import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mxinspect.casting import Plan

if TYPE_CHECKING:  # these load NumPy
    from numpy.typing import NDArray

    from mxinspect.compare import Comparison
    from mxinspect.export.result import ExportResult
    from mxinspect.running import ForwardResult
    from mxinspect.search.proven_plan import ProvenPlan

Record = dict[str, Any]


def record_of(result: object, not_finite: Callable[[float], object] = lambda _: None) -> Record:
    """JSON has no NaN or inf, so `not_finite` gives what stands for one."""

    def strict(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: strict(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return list(map(strict, value))
        return not_finite(value) if isinstance(value, float) and not math.isfinite(value) else value

    return strict(_RECORDS[type(result).__name__](result))


def files(paths: Iterable[str]) -> list[Record]:
    """As they are now. One that has gone has no size and no digest."""
    return [_file(path) for path in dict.fromkeys(paths)]


def _file(path: str) -> Record:
    try:
        with open(path, "rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return {"path": path, "bytes": os.path.getsize(path), "sha256": digest}
    except OSError:
        return {"path": path, "bytes": None, "sha256": None}


def _kept(plan: Plan) -> list[Record]:
    return [{"name": x.name, "kind": x.kind, "dtype": x.after, "reason": x.reason} for x in plan.kept]


def _plan(plan: Plan) -> Record:
    """With no run, there is no tolerance, error or engine."""
    return {
        "summary": plan.summary,
        "proved": plan.proved,
        "doubt": plan.doubt,
        "dtype": plan.dtype,
        "files": files(plan.sources),
        "applied": [each.description for each in plan.source.applied],
        "size_before": plan.size_before,
        "size_after": plan.size_after,
        "flushed": plan.flushed,
        "cautions": plan.cautions,
        "kept": _kept(plan),
        **dict.fromkeys(["inputs", "engine", "device", "tolerance", "error", "held_out_error"]),
        "layers": [],
    }


def _proven_plan(plan: ProvenPlan) -> Record:
    found = {"held_out_error": plan.held_out_error, "narrow_share": plan.narrow_share}
    return _plan(plan) | _measured(plan) | found | {"layers": _layers(plan.comparison)}


def _comparison(found: Comparison) -> Record:
    return {
        "summary": found.summary,
        "ok": found.ok,
        "doubt": found.doubt,
        "files": files(found.sources),
        **_measured(found),
        "first_broken": found.first_broken,
        "kept": _kept(found.plan) if found.plan else [],
        "layers": _layers(found),
    }


def _measured(found: Comparison | ProvenPlan) -> Record:
    return {
        "inputs": found.inputs,
        "random_inputs": found.random_inputs,
        "engine": found.engine,
        "device": found.device,
        "emulated": found.emulated,
        "tolerance": found.tolerance,
        "error": found.error,
        "scores": [score._asdict() for score in found.scores],
        "remarks": found.remarks,
    }


def _layers(found: Comparison) -> list[Record]:
    return [{key: x for key, x in layer._asdict().items() if key != "node"} for layer in found.layers]


def _forward(result: ForwardResult) -> Record:
    errors: list[float | None] = [*result.errors] or [None] * len(result.outputs)
    outputs = zip(result.names, result.outputs, errors, strict=True)
    return {
        "ok": result.ok,
        "code": None if result.ok else "over-tolerance" if result.ran else "run-failed",
        "failure": result.failure,
        "doubt": result.doubt,
        "first_broken": result.first_broken,
        "files": files(result.sources),
        "engine": result.engine,
        "device": result.device,
        "emulated": result.emulated,
        "seconds": result.seconds,
        "peak_bytes": result.peak_bytes,
        "tolerance": result.tolerance,
        "error": result.error,
        "scores": [score._asdict() for score in result.scores],
        "remarks": result.remarks,
        "inputs": [_array(name, values) for name, values in result.inputs.items()],
        "outputs": [_array(name, values) | {"error": error} for name, values, error in outputs],
        "pictures": [
            {"file": each.file, "classes": each.classes, "names": each.names} for each in result.pictures
        ],
        "notes": result.notes,
    }


def _export(result: ExportResult) -> Record:
    return {
        "ok": result.ok,
        "code": None if result.ok else "proof-failed",
        "verdict": result.verdict,
        "to": result.to,
        "files": files(result.sources),
        "verified" if result.is_verification else "written": files(_within(result.files)),
        "inputs": [{"name": name, "shape": shape} for name, shape in result.inputs.items()],
        "outputs": [{"name": name, "shape": shape} for name, shape in result.outputs.items()],
        "ranges": dict(result.ranges),
        "applied": result.applied,
        "proved": result.proved,
        "error": result.error,
        "tolerance": result.tolerance,
        "reference": result.reference,
        "runner": result.runner,
        "scores": [score._asdict() for score in result.scores],
        "remarks": result.remarks,
        "runs": [run._asdict() for run in result.runs],
        "failure": result.failure,
        "doubt": result.doubt,
        "first_broken": result.first_broken,
        "notes": result.notes,
    }


def _within(paths: Iterable[str]) -> list[str]:
    """A folder of source stands for its files."""
    return [str(x) for path in paths for x in (sorted(Path(path).glob("*.*")) or [Path(path)])]


def _array(name: str, values: NDArray[Any]) -> Record:
    from mxinspect.running.first_fault import Span

    span = Span.of(values)
    extent = {"min": span.low, "max": span.high, "nan": span.nans, "inf": span.infs}
    return {"name": name, "shape": values.shape, "dtype": values.dtype.name, **extent}


_RECORDS: dict[str, Callable[[Any], Record]] = {
    "Comparison": _comparison,
    "ExportResult": _export,
    "ForwardResult": _forward,
    "Plan": _plan,
    "ProvenPlan": _proven_plan,
}
