"""Apply fixes, one cause at a time."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from mxinspect import inference
from mxinspect.checks.checking import check, findings_of
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding
from mxinspect.checks.rules import RULES
from mxinspect.errors import NeedsGraph, RunFailed, WrongCall
from mxinspect.model import Model
from mxinspect.model.model import Applied
from mxinspect.progress import Progress
from mxinspect.text import printable

# These are fixed before a run, since their fixes change no result.
_FIXED_FOR_A_RUN = ("file-swapped", "format-sparse", "op-cuda-build")
# These errors do not stop a run: an engine reads the arrays as they are, and converts or tries the inputs.
_RUNS_ANYWAY = (
    "format-mxnet2",
    "format-dtype",
    "dtype-declared",
    "shape-declared",
    "input-dtype",
    "input-shape",
)

# Gives a model the graph of the named zoo net, and records the step. Workers lie in a higher layer.
Builder = Callable[[Model, str, Applied, Progress | None], Model]


class Repair(NamedTuple):
    model: Model
    applied: list[Finding]
    remaining: list[Finding]


def repair(
    model: Model,
    *,
    unsafe: bool = False,
    codes: Collection[str] | None = None,
    quick: bool = False,
    progress: Progress | None = None,
    build: Builder | None = None,
) -> Repair:
    """Apply the safe fixes, or with `unsafe` all of them; `codes` limits that to some findings.

    Without `build`, a fix that needs a zoo net is left out.
    """
    known = {rule.RULE.code for rule in RULES}
    picked = known if codes is None else _as_set(codes)
    if unknown := picked - known:
        raise WrongCall(f"There is no finding with the code {printable(min(unknown))}.")
    applied: list[Finding] = []
    tried = set()
    while True:
        # One fix can end other findings or uncover new ones, so look again after each.
        for finding in findings_of(Facts(model, quick=quick, progress=progress), scan=False):
            key = finding.code, finding.names
            wanted = finding.code in picked and key not in tried
            fix = finding.fix
            if wanted and fix and (fix.safe or unsafe) and (build or not fix.block):
                step = Applied(finding.code, fix.description)
                if build and fix.block:
                    model = fix.apply(build(model, fix.block, step, progress))
                else:
                    model = fix.apply(model)._replace(applied=(*model.applied, step))
                applied.append(finding)
                tried.add(key)
                break
        else:
            break
    remaining = check(model, quick=quick, progress=progress)
    if build and unsafe and not applied:
        # Several nets fit. Returning the arrays unchanged would pass for success.
        for finding in remaining:
            if finding.code == "graph-zoo" and finding.code in picked:
                raise NeedsGraph(printable(f"{model.name}: {finding.message}"))
    return Repair(model, applied, remaining)


def _as_set(codes: object) -> set[str]:
    if isinstance(codes, str) or not isinstance(codes, Iterable):
        return {str(codes)}
    return set(map(str, codes))


def runnable(model: Model) -> Model:
    """The model as an engine should get it. Raises for what cannot run, or would crash MXNet."""
    model.require_graph("Running")
    findings = check(model, quick=True)
    for finding in findings:
        if finding.code in _FIXED_FOR_A_RUN and finding.fix:
            model = finding.fix.apply(model)
        elif finding.code in ("op-custom", "format-sparse") or (
            finding.severity == "error" and finding.code not in _RUNS_ANYWAY
        ):
            advice = f" `fix{'' if finding.fix.safe else ' --unsafe'}` repairs it." if finding.fix else ""
            raise RunFailed(printable(finding.message + advice))
    if model.arrays is None and inference.infer(model).parameters:
        raise RunFailed(
            "This is the graph alone. A run needs its arrays: name them with params= or --params."
        )
    return model
