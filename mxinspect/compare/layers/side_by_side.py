"""Runs two checkpoints on the same inputs, and measures one against the other."""

from collections.abc import Iterable
from typing import Any

from mxinspect import inference, running
from mxinspect.compare.batches import Batch, Batches
from mxinspect.compare.judge import Judge, Measure, Verdict, with_logits
from mxinspect.compare.layers.comparison import Comparison, Conditions
from mxinspect.compare.layers.measuring import Measured, Measurer
from mxinspect.compare.measure import Outputs
from mxinspect.compare.tolerances import default_tolerance, require_tolerance
from mxinspect.errors import WrongCall
from mxinspect.model import InputSpec, Model
from mxinspect.progress import Progress
from mxinspect.running.kernel_doubts import kernel_doubt
from mxinspect.text import listed, printable
from mxinspect.transforms import can_dequantize


def compare(
    reference: Model,
    other: Model,
    *,
    inputs: Any = None,
    tolerance: float | None = None,
    labels: Any = None,
    measure: Measure | None = None,
    device: str = "auto",
    engine: str = "auto",
    timeout: float | None = None,
    progress: Progress | None = None,
) -> Comparison:
    require_tolerance(tolerance)
    _require_alike(reference, other)
    tolerance = default_tolerance(reference, other) if tolerance is None else tolerance
    batches = Batches(reference, inputs, labels)
    judge = Judge(reference.require_graph("A comparison"), measure)
    # An engine that dequantized the other would hide the very loss that is asked about.
    graph = other.graph if can_dequantize(other.require_graph("A comparison")) else reference.graph
    with running.session(engine, device, graph=graph, timeout=timeout, progress=progress) as session:
        batches.scale(session)
        stream = batches.stream()
        found, verdict = side_by_side(
            session, batches.model, other, judge, tolerance, stream, batches.expected, progress
        )
    shapes = {name: spec.shape for name, spec in batches.model.inputs.items()}
    if doubt := kernel_doubt(other, shapes, session.engine, session.device):
        verdict = verdict._replace(remarks=(doubt, *verdict.remarks))
    verdict = verdict._replace(remarks=(*found.notes, *verdict.remarks)).doubting(*batches.warnings)
    return Comparison(other, found, verdict, tolerance, conditions_of(batches, session))


def conditions_of(batches: Batches, session: running.Session) -> Conditions:
    files = (*batches.model.sources, *batches.files)
    return Conditions(
        batches.description(),
        batches.are_random,
        session.engine,
        session.device,
        session.label,
        files,
        (*batches.notes,),
    )


def side_by_side(
    session: running.Session,
    reference: Model,
    other: Model,
    judge: Judge,
    tolerance: float,
    batches: Iterable[Batch],
    expected: int | None,
    progress: Progress | None,
) -> tuple[Measured, Verdict]:
    """Only one batch is ever on its way, and only its outputs and the tallies come back."""
    facts = {name: InputSpec(dtype=spec.dtype) for name, spec in other.inputs.items()}
    session.call(_begin, *with_logits(reference, other._replace(inputs=facts)), len(judge.names))
    figures = []
    for done, batch in enumerate(batches):
        if progress:
            progress.report(f"Comparing batch {done + 1}", min(done / expected, 1) if expected else None)
        figures.append(judge.figures(*session.call(_add, batch), batch))
    return session.call(_end), judge.verdict(figures, tolerance)


def _require_alike(reference: Model, other: Model) -> None:
    outputs = [len(model.require_graph("A comparison").heads) for model in (reference, other)]
    ours, theirs = (
        sorted(entry.name for entry in inference.infer(model).inputs if entry.role == "data")
        for model in (reference, other)
    )
    if ours != theirs:
        takes = f"one takes {listed(ours) or 'nothing'}, and the other {listed(theirs) or 'nothing'}"
        raise WrongCall(printable(f"The two checkpoints cannot be compared: {takes}."))
    if outputs[0] != outputs[1]:
        raise WrongCall(f"The two checkpoints cannot be compared: they have {listed(outputs)} outputs.")


def _begin(runtime: running.Runtime, reference: Model, other: Model, outputs: int) -> None:
    runtime.state[Measurer] = Measurer(runtime, reference, other, outputs)


def _add(runtime: running.Runtime, batch: Batch) -> tuple[Outputs, Outputs]:
    return runtime.state[Measurer].add(batch)


def _end(runtime: running.Runtime) -> Measured:
    return runtime.state.pop(Measurer).result()
