"""The public object. Each method is a call into one layer, imported when it is first needed."""

from __future__ import annotations

import os
import re
import typing
import warnings
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from mxinspect import checks, formats, inference
from mxinspect.display import Recorded
from mxinspect.errors import CannotRepair, MxinspectWarning, WrongCall
from mxinspect.model import InputSpec, Model, dtypes
from mxinspect.progress import Progress, checked_progress
from mxinspect.text import counted, listed, printable, sentences

if TYPE_CHECKING:
    import graphviz
    import pandas as pd
    from numpy.typing import DTypeLike, NDArray

    from mxinspect.argument_types import (
        Batches,
        Block,
        Inputs,
        Labels,
        Measure,
        Operators,
        Path,
        Pins,
        PlanOptions,
    )
    from mxinspect.backends.torch.module import GraphModule
    from mxinspect.casting import Plan
    from mxinspect.compare import Comparison
    from mxinspect.diffing import Diff
    from mxinspect.export.proving import ProofRequest
    from mxinspect.export.result import ExportResult
    from mxinspect.running import ForwardResult
    from mxinspect.search.proven_plan import CastProof


def load(
    source: Path | Block,
    params: Path | None = None,
    inputs: Inputs | None = None,
    *,
    epoch: int | None = None,
    operators: Operators | None = None,
    block: str | None = None,
) -> Checkpoint:
    """Open a checkpoint: either file, a prefix, a folder, an archive, or a live Gluon block.

    `params` names the arrays when their file name does not pair with the graph's, or those that a block is
    to have. `epoch` is the newest by default. `inputs` is an .npz file or a dict by name of arrays, shapes,
    dtypes or "1x3x224x224:float16". `operators` is as for `Checkpoint.with_operators`.
    `block` builds the graph for lone arrays, in a worker: "FILE.py:NAME", "MODULE:NAME" or a zoo net's name.
    """
    params = None if params is None else formats.path_of(params, "params") or None
    if isinstance(source, str | os.PathLike):
        if epoch is not None and not hasattr(epoch, "__index__"):
            raise WrongCall(f"epoch must be a whole number, not {epoch!r}.")
        model = formats.open_model(os.fspath(source), params, epoch)
        if block is not None:
            from mxinspect.running.blocks import with_block

            model = with_block(model, block, _input_specs(inputs, None))
        return Checkpoint(model).with_inputs(inputs).with_operators(operators)
    if not hasattr(source, "collect_params"):
        raise WrongCall(f"load takes a path or a Gluon block, not {type(source).__name__}.")
    if block is not None:
        raise WrongCall("block= is for a params file, and this is a Gluon block already.")
    if epoch is not None:
        raise WrongCall("A Gluon block has no epochs. Name the file of that epoch with params=.")
    from mxinspect.gluon import model_of_block

    return Checkpoint(model_of_block(source, _input_specs(inputs, None), params)).with_operators(operators)


def diff(a: Checkpoint | Path, b: Checkpoint | Path, *, progress: Progress | None = None) -> Diff:
    """The arrays and nodes added, removed, retyped, reshaped or changed in value from `a` to `b`."""
    from mxinspect.diffing import diff_models

    return diff_models(_model_of(a), _model_of(b), checked_progress(progress))


class Checkpoint:
    """A graph and its arrays, or one of the two. It never changes: each change gives a new one."""

    def __init__(self, model: Model, uncast: Checkpoint | None = None, plan: Plan | None = None) -> None:
        if not isinstance(model, Model):
            raise WrongCall("A Checkpoint is not constructed directly: open one with mxinspect.load(path).")
        self._model, self._uncast = model, uncast
        self._plan = plan  # of the cast that made it, while nothing has changed it since
        self._checked: dict[bool, checks.Diagnosis] = {}

    @property
    def epochs(self) -> tuple[int, ...]:
        """Every epoch saved beside the graph; `load(..., epoch=)` opens another."""
        return self._model.epochs

    @property
    def arrays(self) -> Mapping[str, NDArray[Any]]:
        """The saved values by name, read-only. Each is read when it is asked for."""
        from mxinspect.model.values import ArrayValues

        return ArrayValues(self._model)

    @property
    def uncast(self) -> Checkpoint:
        """This checkpoint with its fixes and inputs, but none of the casts since it was opened."""
        return self._uncast or self

    def with_inputs(self, inputs: Inputs | None) -> Checkpoint:
        """The same checkpoint with these inputs' values, shapes or dtypes taken as facts."""
        if inputs is None:
            return self
        specs = _input_specs(inputs, self._model)
        read = [formats.path_of(inputs, "inputs")] if _is_file(inputs) else []
        read += [file for spec in specs.values() if spec.pictures for file in spec.pictures.files]
        return self._given(specs, list(map(os.path.realpath, read)))

    def with_operators(self, operators: Operators | None, *, progress: Progress | None = None) -> Checkpoint:
        """The same checkpoint with the user's replacements inlined, and their real Custom operators at hand.

        `operators` is a Python file, which is run in a worker, or a dict of functions by operator name.
        """
        if operators is None:
            return self
        if self._uncast:
            raise WrongCall("Operators come before a cast: give them to `uncast`, and cast that.")
        from mxinspect.running.operator_file import with_operators

        return Checkpoint(with_operators(self._model, operators, checked_progress(progress)))

    def _given(self, specs: Mapping[str, InputSpec], read: Collection[str]) -> Checkpoint:
        model = self._model
        # A dtype that suits the cast says nothing of what it was cast from.
        untyped = {name: spec._replace(dtype=None) for name, spec in specs.items()}
        return Checkpoint(
            model._replace(inputs={**model.inputs, **specs}, sources=(*model.sources, *read)),
            self._uncast and self._uncast._given(untyped, read),
            self._plan,
        )

    def inputs(self) -> pd.DataFrame:
        """A row per input: name, role, the dtype to feed, and shape."""
        from mxinspect.views import tables

        return tables.inputs(self._model).frame()

    def parameters(self) -> pd.DataFrame:
        """A row per saved array."""
        from mxinspect.views import tables

        return tables.parameters(self._model).frame()

    def nodes(self) -> pd.DataFrame:
        """A row per output of every node, variables too."""
        from mxinspect.views import tables

        return tables.nodes(self._model).frame()

    def mismatches(self) -> pd.DataFrame:
        """A row per cause of disagreement among the saved, declared and required dtypes."""
        from mxinspect.views import tables

        return tables.mismatches(self._model).frame()

    def check(self, *, quick: bool = False, progress: Progress | None = None) -> checks.Diagnosis:
        """The verdict, and every cause of trouble. `quick` reads no values, so it misses NaN and inf."""
        progress = checked_progress(progress)
        if quick not in self._checked:
            found = checks.check(self._model, quick=quick, progress=progress)
            self._checked[quick] = checks.Diagnosis(self._model, found, quick)
        return self._checked[quick]

    def findings(self, *, quick: bool = False, progress: Progress | None = None) -> pd.DataFrame:
        """A row per finding of `check`, errors first."""
        from mxinspect.views import tables

        return tables.findings(self.check(quick=quick, progress=progress).findings).frame()

    def to_graphviz(self) -> graphviz.Digraph:
        """The graph, coloured by inferred dtype."""
        from mxinspect.views.dot import to_graphviz

        return to_graphviz(self._model)

    def loading_code(self) -> str:
        """The few lines of stock MXNet that load this checkpoint's files."""
        from mxinspect.export.stock_code import loading_code

        return loading_code(self._model)

    def fix(
        self, *, unsafe: bool = False, codes: Collection[str] | None = None, progress: Progress | None = None
    ) -> Checkpoint:
        """Apply every safe fix, or with `unsafe` the reasoned guesses too; `codes` picks the findings.

        Raises when there are errors and nothing can be done about any of them.
        """
        repair_of = partial(checks.repair, unsafe=unsafe, progress=checked_progress(progress), build=_build)
        repair = repair_of(self._model, codes=codes)
        errors = [finding for finding in repair.remaining if finding.severity == "error"]
        if errors and not repair.applied:
            guess = next((error.fix for error in errors if error.fix and not error.fix.safe), None)
            hint = f" With unsafe=True: {guess.description}" if guess and not unsafe else ""
            raise CannotRepair(f"{self._model.name}: nothing was fixed. {errors[0].message}{hint}")
        uncast, repaired = self._uncast, {finding.code for finding in repair.applied}
        if uncast and repaired:
            uncast = Checkpoint(repair_of(uncast._model, codes=repaired).model)
        fixed = Checkpoint(repair.model, uncast, None if repaired else self._plan)
        if repair.model.supplied:
            fixed._model = _held(repair.model, fixed.uncast._model, progress)
        else:
            fixed._checked[False] = checks.Diagnosis(repair.model, repair.remaining)
        return fixed

    def plan(
        self,
        dtype: DTypeLike,
        *,
        pin: Pins | None = None,
        keep_io: bool = False,
        prove: bool = True,
        tolerance: float | None = None,
        inputs: Batches | None = None,
        labels: Labels | None = None,
        measure: Measure | None = None,
        device: str = "auto",
        engine: str = "auto",
        progress: Progress | None = None,
    ) -> Plan:
        """What `cast` would do: what changes, what stays and why, values lost, and the size after.

        A cast that narrows is run on `inputs`, unless `prove` is false. If the plain one misses the default
        tolerance, or `tolerance` is given, a search finds the fewest layers that must stay wide. The
        tolerance is for `measure(outputs, reference_outputs)` if given, and `labels` add the accuracy.
        `pin` holds nodes, by name or glob, at a dtype. `keep_io` keeps inputs and outputs in float32.
        """
        from mxinspect.casting.lineage import pin_argument
        from mxinspect.search.requests import Request, planned

        if pin is not None and not isinstance(pin, Mapping):
            raise WrongCall(f'pin must be a dict such as {{"conv0": "float32"}}, not {type(pin).__name__}.')
        start, pins = self, dict(pin or {})
        if tolerance is not None and self._plan and self._plan.narrowed:
            # A search starts afresh: of an earlier cast, only the user's pins still hold.
            start, pins = self.uncast, pin_argument(self.uncast._model.graph, self._model.pins) | pins
        elif tolerance is None and inputs is not None and (not prove or _is_one_batch(inputs, self._model)):
            start, inputs = self.with_inputs(typing.cast("Inputs", inputs)), None
        progress = checked_progress(progress) or Progress()
        request = Request(
            dtypes.name_of(dtype), pins, keep_io, inputs, labels, measure, device, engine, progress
        )
        plan = planned(start._model, request, prove, tolerance)
        if prove and start._model.supplied:
            plan._model = _held(plan._model, start.uncast._model, progress)
            if doubt := plan._model.supplied and plan._model.supplied.doubt:
                plan.proved, plan.doubt = False, sentences(plan.doubt, doubt)
        plan.starts_afresh = start is self._uncast
        return plan

    def cast(self, dtype: DTypeLike | Plan, **options: Unpack[PlanOptions]) -> Checkpoint:
        """Cast arrays and graph together. Takes the arguments of `plan`, or a plan that it returned."""
        from mxinspect.casting import Plan

        if isinstance(dtype, Plan):
            if options:
                raise WrongCall(f"A plan is carried out as it is: give {listed(options)} to plan().")
            start = self.uncast if dtype.starts_afresh else self
            return Checkpoint(dtype.carried_out_on(start._model), self.uncast, dtype)
        plan = self.plan(dtype, **options)
        _warn([*filter(None, [plan.doubt]), *plan.cautions])  # nobody has seen this plan
        return self.cast(plan)

    def cut(
        self, outputs: str | Iterable[str] | None = None, start: str | Iterable[str] | None = None
    ) -> Checkpoint:
        """A new checkpoint with these outputs, fed at the tensors of `start`, and with no unused array."""
        from mxinspect import transforms

        return Checkpoint(transforms.cut(self._model, outputs, start))

    def dequantize(self) -> Checkpoint:
        """A new checkpoint with plain float operators in place of the int8 and the fused ones."""
        from mxinspect import transforms

        return Checkpoint(transforms.dequantize(self._model))

    def forward(
        self,
        inputs: Inputs | None = None,
        *,
        device: str = "auto",
        engine: str = "auto",
        timeout: float = 300,
        against: Checkpoint | Path | None = None,
        tolerance: float | None = None,
        progress: Progress | None = None,
    ) -> ForwardResult:
        """Run once in a worker process. Inputs that are not given are guessed, and `images` are all run.

        The outputs are measured `against` an original, which after a cast is `uncast`. An error over
        `tolerance` fails the run; by default that is the cast's own, or else the one for the narrowest dtype.
        """
        from mxinspect.running.worker import start_early

        start_early(engine)
        from mxinspect.compare import judged_forward

        original, proof = self._uncast if against is None else against, self._cast_proof()
        if tolerance is not None and original is None:
            raise WrongCall("A tolerance needs an original to measure against: name one, or cast first.")
        return judged_forward(
            self.with_inputs(inputs)._model,
            None if original is None else _model_of(original),
            tolerance,
            self.uncast.check(progress=progress).errors,
            usual_tolerance=proof.tolerance if proof and not against and not proof.measure else None,
            device=device,
            engine=engine,
            timeout=timeout,
            progress=checked_progress(progress) or Progress(),
        )

    def compare(
        self,
        other: Checkpoint | Path,
        inputs: Batches | None = None,
        *,
        tolerance: float | None = None,
        labels: Labels | None = None,
        measure: Measure | None = None,
        device: str = "auto",
        engine: str = "auto",
        progress: Progress | None = None,
    ) -> Comparison:
        """Run both, and measure `other` against this checkpoint layer by layer."""
        from mxinspect.compare import compare

        found = compare(
            self._model,
            _model_of(other),
            inputs=inputs,
            tolerance=tolerance,
            labels=labels,
            measure=measure,
            device=device,
            engine=engine,
            progress=checked_progress(progress),
        )
        found.plan = other._plan if isinstance(other, Checkpoint) else None
        return found

    def to_torch(self) -> GraphModule:
        """The same model as a `torch.nn.Module`."""
        from mxinspect.backends.torch import to_module

        return to_module(self._model)

    def export(
        self,
        target: Path,
        to: str | None = None,
        *,
        opset: int | None = None,
        prove: bool = True,
        tolerance: float | None = None,
        inputs: Batches | None = None,
        labels: Labels | None = None,
        measure: Measure | None = None,
        overwrite: bool = False,
        progress: Progress | None = None,
    ) -> ExportResult:
        """Write it as "onnx", "torch" (a folder) or "safetensors". By default the target's ending says which.

        Safe fixes come first. The export is run beside the model computed wide, on `inputs` and on further
        trials, and is written only if its error is within `tolerance`. By default that is the cast's own, or
        else the one for the narrowest dtype. `labels` and `measure` are as for `plan`.
        """
        from mxinspect.export.exporting import export_model

        return export_model(
            self._model,
            formats.path_of(target, "target"),
            to,
            self._proof_request(inputs, labels, tolerance, measure),
            opset=opset,
            prove=prove,
            overwrite=overwrite,
            progress=checked_progress(progress) or Progress(),
        )

    def verify(
        self,
        path: Path,
        inputs: Batches | None = None,
        *,
        tolerance: float | None = None,
        labels: Labels | None = None,
        measure: Measure | None = None,
        progress: Progress | None = None,
    ) -> ExportResult:
        """Hold any ONNX file, or a folder with a model.py, to this checkpoint, as `export` holds its own.

        model.py is imported and run, so name only one that you trust.
        """
        from mxinspect.export.proving import verify

        request = self._proof_request(inputs, labels, tolerance, measure)
        return verify(
            self._model, formats.path_of(path, "path"), request, checked_progress(progress) or Progress()
        )

    def _proof_request(self, *stated: Any) -> ProofRequest:
        from mxinspect.export.proving import ProofRequest

        original = self._uncast._model if self._uncast else None
        return ProofRequest(*stated)._replace(original=original, cast_proof=self._cast_proof())

    def _cast_proof(self) -> CastProof | None:
        return getattr(self._plan, "cast_proof", None)

    def save(
        self,
        prefix: Path,
        *,
        epoch: int | None = None,
        overwrite: bool = False,
        progress: Progress | None = None,
    ) -> formats.Saved:
        """Write PREFIX-symbol.json and PREFIX-0000.params, both or neither, and return their paths."""
        # A file's name is often given for the prefix, and nobody wants net-symbol.json-symbol.json.
        path = formats.path_of(prefix, "prefix")
        prefix = re.sub(r"(-symbol)?\.json$|(-\d{4})?\.params$", "", path)
        if named := re.search(r"-(\d{4})\.params$", path):
            if epoch not in (None, int(named[1])):
                raise WrongCall(printable(f"{path} names epoch {int(named[1])}, but epoch is {epoch}."))
            epoch = int(named[1])
        model = inference.with_keys(self._model)
        saved = formats.save_model(model, prefix, epoch, overwrite, checked_progress(progress))
        _warn(saved.cautions)
        return saved

    def report(
        self,
        path: Path,
        *,
        overwrite: bool = False,
        evidence: Iterable[Plan | Comparison | ForwardResult] = (),
    ) -> str:
        """Write one self-contained HTML file, with no weights in it, and return its path.

        After a cast it holds the plan, with a search's proof. `evidence` adds further results.
        """
        from mxinspect.views.report import report_html

        target = formats.path_of(path, "path")
        given = list(evidence) if isinstance(evidence, Iterable) else [evidence]
        if not all(isinstance(result, Recorded) for result in given):
            raise WrongCall("evidence takes a list of what plan(), compare() and forward() return.")
        results = list(dict.fromkeys(filter(None, [self._plan, *given])))
        sources = [*self._model.sources, *(file for result in results for file in result.sources)]
        writers = {target: lambda file: file.write(report_html(self.check(), results).encode())}
        formats.write_files(writers, overwrite, sources)
        return target

    def __repr__(self) -> str:
        model = self._model
        graph, arrays = model.graph, model.arrays
        parts = [
            counted(sum(not node.is_variable for node in graph.nodes), "operator")
            if graph
            else "no graph read",
            "no arrays read" if arrays is None else counted(len(arrays), "array"),
        ]
        if model.applied:
            parts.append("changed in memory")
        return printable(f"<Checkpoint {model.name}: {', '.join(parts)}. {self.check().verdict}>")

    def _repr_html_(self) -> str:
        from mxinspect.views.summary import summary_html

        return summary_html(self.check())


def _held(model: Model, uncast: Model, progress: Progress | None) -> Model:
    from mxinspect.compare.replacements import with_replacements_held

    return with_replacements_held(model, uncast, checked_progress(progress) or Progress())


def _build(*job: Any) -> Model:
    from mxinspect.running.blocks import with_zoo_net

    return with_zoo_net(*job)


def _warn(cautions: Collection[str]) -> None:
    for caution in cautions:
        warnings.warn(printable(caution), MxinspectWarning, stacklevel=3)


def _model_of(checkpoint: Checkpoint | Path) -> Model:
    return (checkpoint if isinstance(checkpoint, Checkpoint) else load(checkpoint))._model


def _is_one_batch(inputs: Batches, model: Model) -> bool:
    from mxinspect.compare.batches import is_one_batch

    return model.graph is None or is_one_batch(inputs, model)


def _is_file(inputs: object) -> bool:
    return isinstance(inputs, str | os.PathLike) and not inference.describes_input(inputs)


def _input_specs(inputs: Inputs | None, model: Model | None) -> dict[str, InputSpec]:
    if inputs is None:
        return {}
    named = formats.read_inputs(formats.path_of(inputs, "inputs")) if _is_file(inputs) else inputs
    return inference.name_inputs(named, model)
