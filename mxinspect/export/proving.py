"""Sets up the two sides of a proof, for an export that is being written and for a file that is verified."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any, NamedTuple, Self

from mxinspect import inference, running
from mxinspect.compare.batches import Batches, with_inputs_of
from mxinspect.compare.judge import Judge, Measure
from mxinspect.compare.replacements import hold_replacements
from mxinspect.compare.tolerances import require_tolerance
from mxinspect.errors import CannotRepair, MissingDependency, RunFailed, UnreadableFile
from mxinspect.export.draft import Draft
from mxinspect.export.file_program import FileProgram
from mxinspect.export.foreign_draws import account_for_draws
from mxinspect.export.preparing import prepare, with_shapes
from mxinspect.export.proof import Criteria, Proof
from mxinspect.export.reference import SECONDS, Reference
from mxinspect.export.registry import FORMATS, Format
from mxinspect.export.result import ExportResult
from mxinspect.inference.inputs.guessing import guess_shapes
from mxinspect.model import InputSpec, Model, dtypes
from mxinspect.progress import Progress
from mxinspect.search.proven_plan import CastProof
from mxinspect.text import sentences


class ProofRequest(NamedTuple):
    inputs: Any = None
    labels: Any = None
    tolerance: float | None = None
    measure: Measure | None = None
    original: Model | None = None  # the checkpoint before its casts
    cast_proof: CastProof | None = None


class Prover:
    """The reference starts when the `with` block does, and works while the files are written and opened."""

    def __init__(
        self, model: Model, result: ExportResult, to: Format, request: ProofRequest, progress: Progress
    ) -> None:
        self.result, self.to, self.request, self.progress = result, to, request, progress
        Judge(model.require_graph(f"An export to {to.label}"), request.measure)  # it refuses a wrong measure
        self.criteria, inputs = Criteria(request.tolerance, request.measure), request.inputs
        if cast_proof := request.cast_proof:
            if self.criteria == (None, None):
                self.criteria = Criteria(cast_proof.tolerance, cast_proof.measure)
            has_inputs = inputs is not None or any(x.values is not None for x in model.inputs.values())
            inputs = inputs if has_inputs else cast_proof.inputs
        self.batches = Batches(model, inputs, request.labels, allows_nan=True)
        self._prepared = prepare(self.batches.example, progress, None if result.is_verification else to)
        self.portable = self._prepared.portable
        result.sources = (*model.sources, *self.batches.files)
        result.applied = tuple(x.description for x in self._prepared.repaired.applied[len(model.applied) :])
        result.notes += self._prepared.notes
        result.is_users_measure = self.criteria.measure is not None

    def __enter__(self) -> Self:
        prepared = self._prepared
        if self.request.original:
            with suppress(CannotRepair):  # the cast's own arrays, widened, will do
                prepared = prepare(self.request.original, self.progress)
        # The export's own engine shares its translation, but can still tell what a cast or an edit has cost.
        is_narrow = not set(inference.infer(self.portable).dtypes.values()).isdisjoint(dtypes.NARROW)
        may_share = is_narrow or self.result.is_verification
        self._reference = Reference(prepared, self.batches, str(self.to.engine), may_share, self.progress)
        self._reference.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._reference.__exit__(*exception)

    def prove(self, target: str, draft: Draft | None = None) -> None:
        """Fills in the result."""
        result = self.result
        try:
            session = running.session(str(self.to.engine), "cpu", timeout=SECONDS, progress=self.progress)
        except MissingDependency as error:
            result.doubt = f"It was not run. {error}"
        else:
            session.reusable = not result.is_verification or self.to.name == "onnx"  # after somebody's code
            with session:
                self._run(session, target, draft)
        if result.ok and self.batches.model.supplied:
            self._hold_replacements()
        if result.ok and not result.proved and self.request.tolerance is not None:
            result.failure = f"The tolerance could not be measured. {result.doubt}"
            result.doubt = None

    def _hold_replacements(self) -> None:
        """The reference has the user's replacements inlined too, so it says nothing of them."""
        result, request, example = self.result, self.request, self.batches.example
        model = with_inputs_of(request.original, example) if request.original else example
        held = hold_replacements(model, self.progress, None if request.measure else request.tolerance)
        result.failure, result.doubt = held.failure, sentences(held.doubt, result.doubt)
        result.could_fail &= not held.doubt
        result.notes += filter(None, [held.proof])

    def _run(self, session: running.Session, target: str, draft: Draft | None) -> None:
        result, reference = self.result, self._reference
        try:
            files = FileProgram(session, self.to, target, self.portable, draft)
        except MissingDependency as error:
            result.doubt = f"It was not run. {error}"
            return
        except RunFailed as error:
            result.failure = f"It does not open. {error}"
            return
        result.inputs = result.inputs or files.shapes
        Proof(result, files, reference, self.criteria, self.progress).run()
        account_for_draws(result, files, reference)
        if result.proved and reference.program.session.engine == session.engine:
            shared = (
                f"The reference ran on {session.label} too, so a fault in its translation would not show."
            )
            if result.is_verification:
                result.notes.append(shared)
            else:
                result.could_fail, result.doubt = (
                    False,
                    sentences(shared, reference.what_is_missing, result.doubt),
                )


def verify(model: Model, path: str, request: ProofRequest, progress: Progress) -> ExportResult:
    """Hold anybody's ONNX file, or a folder with a model.py, to the model."""
    require_tolerance(request.tolerance)
    to, target = _format_of(path)
    result = ExportResult(to.name, model.sources, is_verification=True, files=(os.path.normpath(path),))
    if to.name == "onnx" and request.inputs is None:
        model = _at_the_files_sizes(model, target)
    with Prover(model, result, to, request, progress) as prover:
        prover.prove(os.path.abspath(target))
    return result


def _format_of(path: str) -> tuple[Format, str]:
    source = path if os.path.basename(path) == "model.py" else os.path.join(path, "model.py")
    if os.path.isfile(source):
        return FORMATS["torch"], os.path.dirname(source)
    if os.path.isfile(path) and path.lower().endswith(".onnx"):
        return FORMATS["onnx"], path
    if not os.path.exists(path):
        raise UnreadableFile(path, "there is no such file or folder.", "file-missing")
    raise UnreadableFile(
        path, "it is neither an .onnx file nor a folder with a model.py.", "file-not-a-graph"
    )


def _at_the_files_sizes(model: Model, target: str) -> Model:
    """A size that the file fixes is a better example than a guess."""
    from mxinspect.backends.onnx.exported import stated_shapes

    stated = stated_shapes(target)
    data = [entry.name for entry in inference.infer(model).inputs if entry.role == "data"]
    if not stated.keys() <= set(data) and len(stated) == len(data):
        stated = dict(zip(data, stated.values(), strict=True))
    with suppress(RunFailed):  # shapes that do not fit are reported when the file is run
        guessed = guess_shapes(model).inputs
        shapes = {
            name: tuple(size or guess for size, guess in zip(stated[name], guessed[name], strict=True))
            for name in data
            if model.inputs.get(name, InputSpec()).shape is None
            and len(stated.get(name, ())) == len(guessed[name])
        }
        sized = with_shapes(model, shapes)
        guess_shapes(sized)
        return sized
    return model
