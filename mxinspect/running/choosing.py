"""Which engines and devices are there, and which to use."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from mxinspect.backends.interface import Device
from mxinspect.backends.registry import backends
from mxinspect.errors import MissingDependency, RunFailed, WrongCall
from mxinspect.model import Graph
from mxinspect.progress import Progress
from mxinspect.running import worker
from mxinspect.running.runtime import Runtime
from mxinspect.running.sessions import Session
from mxinspect.text import listed

_PROBE_SECONDS = 180


class Choice(NamedTuple):
    engine: str
    device: str
    label: str
    unavailable: str | None = None  # why it cannot be used


class _Probe(NamedTuple):
    choices: list[Choice]
    imports: bool


def choices(progress: Progress | None = None) -> list[Choice]:
    """Every engine on every device, in the order in which `auto` prefers them."""
    found = [choice for engine in backends() for choice in _probe(engine, progress).choices]
    return sorted(
        found, key=lambda choice: (backends()[choice.engine].is_last_resort, choice.device == "cpu")
    )


def session(
    engine: str = "auto",
    device: str = "auto",
    *,
    graph: Graph | None = None,
    timeout: float | None = None,
    progress: Progress | None = None,
) -> Session:
    """A session on the best choice that is there. Given a graph, one that supports it is preferred."""
    notes: list[str] = []
    usable = _usable(engine, _device_name(device), progress, notes)
    chosen = next(usable)
    if graph is not None and (engine == "auto" or chosen.device != "cpu"):
        chosen = _supporting(graph, chosen, usable, progress, notes)
    opened = Session(chosen.engine, chosen.device, chosen.label, timeout, progress)
    opened.notes += notes
    return opened


def _device_name(device: Any) -> str:
    """Also as the frameworks spell it: mx.gpu(1), "cuda:1" or torch.device("cpu")."""
    found = re.fullmatch(r"(auto|cpu|gpu|cuda)(?::(\d+)|\((\d+)\))?", str(device))
    if not found or (found[1] == "auto" and found[0] != "auto"):
        raise WrongCall(f"{device!r} is not a device; choose auto, cpu, gpu or gpu:N.")
    kind, number = found[1].replace("cuda", "gpu"), found[2] or found[3]
    return f"gpu:{int(number)}" if kind == "gpu" and number else kind


def _supporting(
    graph: Graph, first: Choice, others: Iterator[Choice], progress: Progress | None, notes: list[str]
) -> Choice:
    """The first choice that has all of the graph's operators, or else all that the passes leave of them.

    If none has, `first` will say what it lacks.
    """
    passed_over: dict[Choice, str] = {}

    def supports(choice: Choice, may_rewrite: bool) -> bool:
        with Session(choice.engine, "cpu", choice.label, _PROBE_SECONDS, progress) as asking:
            passed_over[choice] = asking.call(_refusal, graph, choice.device, may_rewrite)
        return not passed_over[choice]

    chosen = next((x for x in itertools.chain([first], others) if supports(x, False)), None)
    if chosen is None:
        chosen = next((x for x in list(passed_over) if supports(x, True)), None)
    if chosen is None:
        return first
    earlier = itertools.takewhile(lambda choice: choice != chosen, passed_over)
    notes += [f"{choice.label} was passed over. {passed_over[choice]}" for choice in earlier]
    return chosen


def _refusal(runtime: Runtime, graph: Graph, device: str, may_rewrite: bool) -> str:
    runtime.reset(device)
    try:
        runtime.require_support(graph, may_rewrite=may_rewrite)
    except RunFailed as error:
        return str(error)
    return ""


def _usable(engine: str, device: str, progress: Progress | None, notes: list[str]) -> Iterator[Choice]:
    """The choices that suit the request, best first, probing no more than is needed. Raises if none does."""
    if engine not in ("auto", *backends()):
        raise WrongCall(f"{engine!r} is not an engine; choose auto or one of {listed(backends(), 8)}.")
    engines = list(backends()) if engine == "auto" else [engine]
    reasons: list[str] = []
    found = False
    for is_last_resort in (False, True):
        tier = [name for name in engines if backends()[name].is_last_resort == is_last_resort]
        for choice in _gpus(tier, device, engine == "auto", progress, reasons) if device != "cpu" else ():
            found = True
            yield choice
        for name in tier if device in ("auto", "cpu") else ():
            for choice in _probe(name, progress).choices:
                if choice.device == "cpu" and not choice.unavailable:
                    if device == "auto" and not found:
                        notes.append(f"No GPU can be used, so this fell back to the CPU. {_joined(reasons)}")
                    found = True
                    yield choice
    if found:
        return
    if any(_probe(name, progress).imports for name in engines):
        raise WrongCall(
            f"{'No GPU can' if device == 'gpu' else device + ' cannot'} be used. {_joined(reasons)}"
        )
    raise MissingDependency(" ".join(_probe(name, progress).choices[0].unavailable or "" for name in engines))


def _gpus(
    engines: list[str], device: str, is_auto: bool, progress: Progress | None, reasons: list[str]
) -> Iterator[Choice]:
    """Those that suit `device`. Why the others do not is added to `reasons`."""
    for name in engines:
        if is_auto and (reason := _lacks_gpu(name)):
            reasons.append(reason)
            continue
        gpus = [choice for choice in _probe(name, progress).choices if choice.device != "cpu"]
        asked = [gpu for gpu in gpus if device in ("auto", "gpu") or gpu.device in (device, "gpu")]
        if not asked:
            reasons.append(f"{backends()[name].framework} sees only {listed(gpu.device for gpu in gpus)}.")
        reasons += [gpu.unavailable for gpu in asked if gpu.unavailable]
        yield from (gpu for gpu in asked if not gpu.unavailable)


def _joined(reasons: list[str]) -> str:
    return " ".join(dict.fromkeys(reasons))


def _lacks_gpu(engine: str) -> str | None:
    return backends()[engine].lacks_gpu()


_probed: dict[tuple[str, Any], _Probe] = {}


def _probe(engine: str, progress: Progress | None) -> _Probe:
    key = engine, worker.settings()
    if key in _probed:
        return _probed[key]
    backend = backends()[engine]
    name = backend.framework
    if progress:
        progress.report(f"Starting {name}")
    try:
        with Session(engine, "cpu", name, _PROBE_SECONDS, progress) as probing:
            probing.reusable = False  # after a failed import, or with a hold on a GPU
            version = probing.call(_version)
            try:
                devices = probing.call(_devices)
            except RunFailed as error:
                lost = Device("gpu", "GPU", backend.gpu_refusal(str(error)))
                devices = [Device("cpu", "CPU"), lost]
            probing.reusable = all(device.name in ("cpu", "gpu") for device in devices)
    except (MissingDependency, RunFailed) as error:  # not remembered: the user may install it next
        reason = str(error) if isinstance(error, MissingDependency) else f"{name} does not start. {error}"
        absent = [Choice(engine, kind, f"{name} on the {kind.upper()}", reason) for kind in ("cpu", "gpu")]
        return _Probe(absent, imports=False)
    found = [Choice(engine, d.name, f"{name} {version} on {_place(d)}", d.unavailable) for d in devices]
    return _probed.setdefault(key, _Probe(found, imports=True))


def _place(device: Device) -> str:
    return f"{device.name} ({device.label})" if ":" in device.name else f"the {device.name.upper()}"


def _version(runtime: Runtime) -> str:
    return str(runtime.engine.version)


def _devices(runtime: Runtime) -> list[Device]:
    return runtime.engine.devices()
