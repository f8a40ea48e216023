"""Which engines and formats support a checkpoint. It asks their own code, but runs no model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from mxinspect import casting, checks, ops, transforms
from mxinspect.backends.interface import NodeFailed
from mxinspect.backends.mxnet import limits
from mxinspect.backends.wording import node_text
from mxinspect.checks import Diagnosis
from mxinspect.checks.rules import op_no_cpu_kernel
from mxinspect.errors import CannotRepair, RunFailed, WrongCall
from mxinspect.export.preparing import with_shapes
from mxinspect.export.registry import FORMATS, Format
from mxinspect.fleet.describing import WHOLE, pair
from mxinspect.inference.inputs.guessing import Shape, ShapesDoNotFit, guess_inputs
from mxinspect.model import Model
from mxinspect.progress import Progress
from mxinspect.text import listed

# Of the kernels that a CPU lacks, the one that the engine does not emulate.
_SIGNED_CONVOLUTION = op_no_cpu_kernel.RULE.stock[1]


class Support(NamedTuple):
    engines: Sequence[str] = ()  # that run the files as they are, on a CPU
    exports: Sequence[str] = ()  # that take it once the safe fixes are applied
    obstacles: Sequence[str] = ()  # why the others do not, where the verdict does not say
    shapes: dict[str, Shape] | None = None  # that a run would feed


class _Refusal(NamedTuple):
    reason: str
    stops_engine: bool = True


def support_for(found: Diagnosis, repaired: Diagnosis, progress: Progress) -> Support:
    """`repaired` is what the safe fixes leave."""
    of_arrays = [name for name, each in FORMATS.items() if not each.engine and found.model.arrays]
    if not _can_run(repaired):
        return Support(exports=of_arrays)
    try:
        shapes = guess_inputs(repaired.model)[0]
    except ShapesDoNotFit as error:
        return Support(exports=of_arrays, obstacles=[str(error)])
    refusals = {"mxnet": _mxnet_refusal(found), **_refusals(repaired.model, shapes, progress)}
    engines = [name for name, refusal in refusals.items() if not (refusal and refusal.stops_engine)]
    exports = [name for name, refusal in refusals.items() if name in FORMATS and not refusal]
    obstacles = defaultdict(list)
    for name, refusal in refusals.items():
        if refusal:
            obstacles[refusal.reason].append(name)
    said = [f"{listed(names)}: {obstacle.rstrip('.')}." for obstacle, names in obstacles.items()]
    runs_as_it_is = repaired is found or _can_run(found)
    return Support(engines if runs_as_it_is else (), exports + of_arrays, said, shapes)


def _can_run(found: Diagnosis) -> bool:
    if pair(found.model) != WHOLE or any(error.code.startswith("values-") for error in found.errors):
        return False
    try:
        checks.runnable(found.model)
    except RunFailed:
        return False
    return True


def _mxnet_refusal(found: Diagnosis) -> _Refusal | None:
    """Of a build for CPUs."""
    for finding in found.findings:
        if finding.stock_message == _SIGNED_CONVOLUTION:
            return _Refusal(finding.headline)
    if not _can_run(found):
        return None
    graph = checks.runnable(found.model).require_graph("A survey")
    absent = {
        place: "only a GPU build has it" for place, node in graph.walk() if ops.has(node, ops.CUDA_BUILD)
    }
    for place, reason in (absent | limits.unsupported_on("cpu", graph)).items():
        return _Refusal(f"cannot run {node_text(graph, place)}: {reason}")
    return None


def _refusals(model: Model, shapes: dict[str, Shape], progress: Progress) -> dict[str, _Refusal | None]:
    """By each format that holds a graph. The engine of the same name runs the same operators."""
    formats = [each for each in FORMATS.values() if each.engine]
    try:
        portable = with_shapes(checks.runnable(transforms.portable(model).model), shapes)
    except (CannotRepair, RunFailed, WrongCall) as error:
        return {to.name: _Refusal(str(error)) for to in formats}
    return {to.name: _refusal(to, portable, progress) for to in formats}


def _refusal(to: Format, portable: Model, progress: Progress) -> _Refusal | None:
    graph = portable.require_graph("A survey")
    if refused := to.unsupported(graph):
        return _Refusal(f"cannot take {listed(dict.fromkeys(graph.at(node).op for node in refused))}")
    if not (reason := _why_not_written(to, portable, progress)):
        return None
    # An engine emulates the narrow dtypes that a file cannot have.
    emulation = casting.emulate(portable)
    return _Refusal(reason, not emulation.emulated or bool(_why_not_written(to, emulation.model, progress)))


def _why_not_written(to: Format, model: Model, progress: Progress) -> str | None:
    """Drafts the export, which reads no weights and writes nothing."""
    try:
        to.draft(model, f"model{to.ending}", None, progress)
    except CannotRepair as error:
        if not isinstance(failure := error.__cause__, NodeFailed):
            return str(failure or error)
        return f"cannot take {node_text(model.require_graph('A survey'), failure.node)}: {failure.cause}"
    return None
