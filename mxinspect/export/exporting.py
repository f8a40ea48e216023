"""An export from end to end: prepare it, write it out of sight, prove it, and only then put it in place."""

from __future__ import annotations

import os
from contextlib import ExitStack

from mxinspect import formats, temporary
from mxinspect.compare.tolerances import require_tolerance
from mxinspect.errors import RunFailed, WrongCall
from mxinspect.export.draft import Draft
from mxinspect.export.provenance import Provenance, SourceHashes, source_files
from mxinspect.export.proving import ProofRequest, Prover
from mxinspect.export.registry import Format, format_for
from mxinspect.export.result import ExportResult
from mxinspect.export.staging import stage
from mxinspect.inference.inputs.dynamic_axes import DynamicAxes, dynamic_axes
from mxinspect.model import Model
from mxinspect.progress import Progress


def export_model(
    model: Model,
    target: str,
    to: str | None,
    request: ProofRequest,
    *,
    opset: int | None,
    prove: bool,
    overwrite: bool,
    progress: Progress,
) -> ExportResult:
    """A proof that fails is a result. What cannot be written at all raises."""
    form = format_for(target, to)
    require_settings(form, opset, request.tolerance, prove)
    if not target:
        raise WrongCall("The export needs a target to write to.")
    if not (prove and form.engine) and (request.labels is not None or request.measure):
        raise WrongCall("labels and measure are for the proof, and this export has none.")
    result = ExportResult(form.name, model.sources)
    if not form.engine and request.inputs is not None:
        raise WrongCall(f"{form.label} holds only the arrays, so it takes no inputs.")
    with ExitStack() as stack:
        prover = Prover(model, result, form, request, progress) if form.engine else None
        if prover and prove:
            stack.enter_context(prover)
        hashes = stack.enter_context(SourceHashes(source_files(model) if prover else ()))
        progress.report(f"Writing {form.label}")
        draft = form.draft(prover.portable if prover else model, target, opset, progress)
        # A refusal is better before a proof than after it.
        formats.require_writable([*draft.files, *draft.replaces], overwrite, result.sources)
        result.notes += draft.notes
        if prover:
            _describe(result, draft, dynamic_axes(prover.portable))
        files = draft.files
        if prover and prove:
            folder = temporary.Folder()
            stack.callback(folder.remove)
            staged_target, files = stage(draft, target, folder.path)
            _prove(prover, staged_target, draft)
        elif prover:
            result.doubt = "No proof was asked for."
        if result.ok:
            if prover and draft.annotated:
                provenance = Provenance(prover.portable, prover.batches, result, hashes)
                files = draft.annotated(files, provenance)
            formats.write_files(files, overwrite, result.sources, remove=draft.replaces)
            result.files = tuple(map(os.path.normpath, draft.files))
    return result


def require_settings(form: Format, opset: int | None, tolerance: float | None, prove: bool = True) -> None:
    """Raise for those that no checkpoint could be exported with."""
    if opset is not None:
        if form.name != "onnx":
            raise WrongCall(f"An opset is for ONNX, not for {form.label}.")
        from mxinspect.export.onnx_file import checked_opset

        checked_opset(opset)
    require_tolerance(tolerance)
    if tolerance is not None and not (prove and form.engine):
        raise WrongCall("A tolerance is for the proof, and this export has none.")


def _describe(result: ExportResult, draft: Draft, axes: DynamicAxes) -> None:
    """A name would promise any size, so an axis that takes only a few is given as a number and a range."""
    named = {size for shape in draft.inputs.values() for size in shape}
    result.ranges = {name: sizes for name, sizes in axes.narrow_ranges().items() if name in named}
    numbers: dict[int | str, int] = {name: axes.example[name] for name in result.ranges}
    result.inputs = {name: tuple(numbers.get(x, x) for x in shape) for name, shape in draft.inputs.items()}
    result.outputs, result.guessed = draft.outputs, draft.guessed


def _prove(prover: Prover, target: str, draft: Draft) -> None:
    if prover.to.name == "onnx":
        from mxinspect.backends.onnx.exported import check

        try:
            check(target)
        except RunFailed as error:
            prover.result.failure = str(error)
            return
    prover.prove(target, draft)
