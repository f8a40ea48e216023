"""The forward test."""

from __future__ import annotations

import itertools
import time
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from mxinspect import inference
from mxinspect.backends.interface import Feeds, NodeFailed, Program
from mxinspect.backends.wording import node_text
from mxinspect.errors import RunFailed, WrongCall
from mxinspect.model import Graph, Model
from mxinspect.progress import Progress
from mxinspect.running import first_fault
from mxinspect.running.choosing import session
from mxinspect.running.dequantized import dequantized_note
from mxinspect.running.kernel_doubts import kernel_doubt, own_kernels_note
from mxinspect.running.result import ForwardResult, output_names
from mxinspect.running.runtime import Runtime, runnable
from mxinspect.running.sessions import Session
from mxinspect.running.trained_scale import at_trained_scale
from mxinspect.running.worker import Crashed
from mxinspect.text import listed, printable

# A pass on a CPU that takes longer than this is not repeated just to be timed.
_REPEAT_SECONDS = 60

Outputs = list[NDArray[Any]]

# In the worker: the shapes that each loaded program was last timed on.
_warmed = WeakKeyDictionary[Program, list[tuple[int, ...]]]()


class _Loaded(NamedTuple):
    """What the worker ran last, kept for further batches."""

    model: Model
    program: Program
    values: Feeds  # that every batch shares


def forward(
    model: Model,
    *,
    device: str = "auto",
    engine: str = "auto",
    reference: Model | None = None,
    timeout: float | None = 300,
    progress: Progress | None = None,
) -> ForwardResult:
    """Run once in a worker. A run that fails is a result; a wrong call or a missing framework raises."""
    graph = model.require_graph("A forward test")
    with session(engine, device, graph=graph, timeout=timeout, progress=progress) as worker:
        result = ForwardResult(worker.engine, worker.device, worker.label, sources=model.sources)
        try:
            model = runnable(model)
        except RunFailed as error:
            return _record(result, error)
        crashed = False
        try:
            model, result.notes, result.warnings = at_trained_scale(worker, model)
            result = worker.call(_test, model, result)
            if result.ok:
                result.outputs = _with_other_pictures(worker, model, result.outputs, progress)
        except RunFailed as error:
            _record(result, error)
            crashed = isinstance(error, Crashed)
        result.notes += [f"{name} was fed {pictures!r}." for name, pictures in model.pictures().items()]
        result.fed_pictures = model.pictures()
        result.given = {name: x.values for name, x in model.inputs.items() if x.values is not None}
        if result.ok and reference is not None:
            try:
                first = worker.call(_run_original, reference, result.unrounded_inputs)
                result.expected = _with_other_pictures(worker, model, first, progress)
                result.notes += worker.call(_notes_on_original, reference.graph)
            except (RunFailed, WrongCall) as error:
                result.doubt = f"The error against the original could not be measured. {error}"
    if crashed:
        _find_crash(model, result, timeout, progress)
    result.notes += worker.notes
    return result


def _record(result: ForwardResult, error: RunFailed) -> ForwardResult:
    result.failure = " ".join([str(error), *getattr(error, "__notes__", [])])
    result.node = error.node if isinstance(error, NodeFailed) else None
    return result


def _test(runtime: Runtime, model: Model, result: ForwardResult) -> ForwardResult:
    graph = model.require_graph("A forward test")
    try:
        runtime.require_support(graph)
        runtime.progress.report("Making the inputs")
        feeds = result.inputs = runtime.feeds(model, notes=result.notes)
        runtime.progress.report("Loading the arrays")
        program = runtime.load(model, real_draws=True)
        result.emulated = program.emulated
        if runtime.dequantizes(graph):
            result.notes.append(dequantized_note(runtime.framework))
        if program.dropped_outputs:
            result.dropped = program.dropped_outputs
            result.notes += program.notes
        runtime.progress.report("Running")
        started = time.perf_counter()
        result.outputs, result.names = program.run(feeds), output_names(graph)
        result.seconds = time.perf_counter() - started
        _require_finite(runtime, model, program, feeds, result.outputs)
        runtime.state[_Loaded] = _Loaded(model, program, {})
        _time(runtime, program, feeds, result)
    except RunFailed as error:
        _record(result, error)
    if result.emulated:
        result.notes.append(
            f"{listed(result.emulated)} was emulated: each operator computes in float32 and rounds its "
            "outputs, so the time is not that of native kernels."
        )
        result.notes += own_kernels_note(model) if result.engine == "mxnet" else []
    shapes = {name: values.shape for name, values in result.inputs.items()}
    if shapes and (doubt := kernel_doubt(model, shapes, result.engine, result.device)):
        if result.ok:
            result.doubt = doubt
        else:
            result.notes.append(doubt)
    return result


def _require_finite(runtime: Runtime, model: Model, program: Program, feeds: Feeds, outputs: Outputs) -> None:
    if faults := [span.fault for span in map(first_fault.Span.of, outputs) if span.fault]:
        runtime.progress.report(f"Looking for the first {faults[0]}")
        if fault := first_fault.first_not_finite(model, program, feeds):
            raise fault
        if "NaN" in " ".join(faults):
            raise RunFailed("An output holds NaN.")


def _with_other_pictures(worker: Session, model: Model, first: Outputs, progress: Progress | None) -> Outputs:
    """The outputs of the first batch, joined with those of the rest."""
    pictures, batches = next(iter(model.pictures().values()), None), [first]
    if pictures is None or len(pictures) == 1:
        return first
    for done, values in itertools.islice(enumerate(model.picture_batches()), 1, None):
        file = printable(pictures.files[done * pictures.batch_size])
        if progress:
            progress.report(f"Running {file}", done / len(pictures))
        try:
            batches.append(worker.call(_run_again, values))
        except RunFailed as error:
            batch = f"the batch that begins with {file}" if pictures.batch_size > 1 else file
            error.add_note(f"That was with {batch}.")
            raise
        if [x.shape[1:] for x in batches[-1]] != [x.shape[1:] for x in first]:
            raise WrongCall(
                f"{file}: its outputs have other shapes than the first picture's; give images() a size."
            )
    return [np.concatenate(np.atleast_1d(*parts)) for parts in zip(*batches, strict=True)]


def _run_again(runtime: Runtime, values: Feeds) -> Outputs:
    model, program, shared = runtime.state[_Loaded]
    feeds = runtime.feeds(model, values={**shared, **values})
    outputs = program.run(feeds)
    _require_finite(runtime, model, program, feeds, outputs)
    return outputs


def _time(runtime: Runtime, program: Program, feeds: Feeds, result: ForwardResult) -> None:
    """The first pass also loads arrays and picks kernels, so the time is taken from a later one."""
    shapes = [values.shape for values in feeds.values()]
    if runtime.device != "cpu":
        result.seconds, result.peak_bytes = program.measure(feeds)
    elif _warmed.get(program) != shapes and (result.seconds or 0) < _REPEAT_SECONDS:
        _warmed[program] = shapes
        started = time.perf_counter()
        program.run(feeds)
        result.seconds = time.perf_counter() - started


def _run_original(runtime: Runtime, reference: Model, feeds: Feeds) -> Outputs:
    runtime.progress.report("Running the original")
    del runtime.state[_Loaded]  # so that two models are never on the device at once
    reference = runnable(reference)
    takes = {item.name for item in inference.infer(reference).inputs}
    shared = {name: values for name, values in feeds.items() if name in takes}
    runtime.state[_Loaded] = _Loaded(reference, runtime.load(reference), shared)
    return _run_again(runtime, {})


def _notes_on_original(runtime: Runtime, graph: Graph) -> list[str]:
    return [dequantized_note(runtime.framework, "the original")] if runtime.dequantizes(graph) else []


def _find_crash(
    model: Model, result: ForwardResult, timeout: float | None, progress: Progress | None
) -> None:
    """Crash a second worker one node at a time, to learn which node does it."""
    if progress:
        progress.report("Looking for the node that crashed")
    with Session(result.engine, result.device, result.label, timeout, progress) as worker:
        try:
            worker.call(first_fault.step_through, model)
        except Crashed:
            if worker.step:
                where = node_text(model.require_graph("A forward test"), worker.step)
                result.failure, result.node = f"{where} failed: {result.failure}", worker.step
        except NodeFailed as error:
            result.failure, result.node = f"{error} {result.failure}", error.node
        except RunFailed:
            pass  # the crash is reported as it is
