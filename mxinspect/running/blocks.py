"""Giving lone arrays the graph of a Gluon block: a zoo net, or the user's own. It is built in a worker."""

from __future__ import annotations

import difflib
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mxinspect.checks.zoo import matching
from mxinspect.errors import MissingDependency, RunFailed, WrongCall
from mxinspect.gluon.framework import import_mxnet, reason_of
from mxinspect.model import Graph, InputSpec, Model, dtypes
from mxinspect.model.model import Applied
from mxinspect.progress import Progress
from mxinspect.running import user_code
from mxinspect.running.worker import Worker
from mxinspect.text import listed, printable

if TYPE_CHECKING:
    from mxinspect.gluon.blueprint import Shapes

_OWN_ROUTE = "For any other net, name a function that builds it: FILE.py:NAME or MODULE:NAME."
_Built = tuple[Graph, dict[str, str], frozenset[str], str]  # a Blueprint's fields, and a remark


def with_block(
    model: Model, block: object, inputs: Mapping[str, InputSpec], progress: Progress | None = None
) -> Model:
    """The model's arrays with the graph of `block`, in place of any that it had. `applied` says so."""
    if not isinstance(block, str):
        raise WrongCall(
            f'block takes text such as "nets.py:build", not {type(block).__name__}. '
            "For a live block, call load(block, params=...)."
        )
    if not model.arrays:
        raise next(
            iter(model.unreadable), WrongCall(printable(f"{model.name}: there are no arrays for {block}."))
        )
    source, colon, name = block.rpartition(":")
    if not colon and not block.endswith(".py"):
        match = _zoo_match(model, block)
        return _with_match(model, match, inputs, progress, Applied("block", f"Build the graph of {match}."))
    if not source or not name.isidentifier():
        raise WrongCall(printable(f"{block}: name the function or class after a colon, as in nets.py:build."))
    built = user_code.call(source, _build_own, name, _shapes(model), list(inputs), progress=progress)
    files = [os.path.realpath(os.path.expanduser(source))] if source.endswith(".py") else []
    model = model._replace(sources=(*model.sources, *files))
    return _assembled(model, built, Applied("block", printable(f"Build the graph of {block}.")))


def with_zoo_net(model: Model, name: str, step: Applied, progress: Progress | None) -> Model:
    """The builder for `checks.repair`."""
    return _with_match(model, _zoo_match(model, name), model.inputs, progress, step)


def _zoo_match(model: Model, name: str) -> matching.Match:
    arrays = model.arrays or ()
    if match := matching.named(name.lower(), arrays):
        return match
    if name.lower() in matching.names():
        cause = f"the arrays do not fit {name}."
    else:
        close = difflib.get_close_matches(name.lower(), sorted(matching.names()), 1)
        cause = (
            f"{name} is not a zoo net that mxinspect can build{f'; is {close[0]} meant?' if close else '.'}"
        )
    fitting = [match.net.name for match in matching.recognised(arrays)]
    advice = f"The arrays fit {listed(fitting)}." if fitting else _OWN_ROUTE
    raise WrongCall(printable(f"{model.params_path}: {cause} {advice}"))


def _with_match(
    model: Model,
    match: matching.Match,
    inputs: Mapping[str, InputSpec],
    progress: Progress | None,
    step: Applied,
) -> Model:
    progress = progress or Progress()
    progress.report(f"Building {match.net.name}")
    shape = next((spec.shape for spec in inputs.values() if spec.shape and len(spec.shape) == 4), None)
    worker = Worker("mxnet")  # its own, since GluonCV is patched and the network is shut off
    try:
        job = match, _shapes(model), list(inputs), shape and shape[2:]
        return _assembled(model, worker.call(_build_zoo_net, job, None, progress), step)
    finally:
        worker.stop()


def _shapes(model: Model) -> Shapes:
    return {array.name: array.shape for array in model.arrays or ()}


def _assembled(model: Model, built: _Built, step: Applied) -> Model:
    graph, keys, aux, remark = built
    saved = model.saved()
    arrays = tuple(
        saved[key]._replace(name=name, kind="aux" if name in aux else "arg") for name, key in keys.items()
    )
    flags = {array.name: str(dtypes.FLAGS[array.dtype]) for array in arrays}
    nodes = (
        x.with_attrs(__dtype__=flags[x.name]) if x.is_variable and x.name in flags else x for x in graph.nodes
    )
    return model._replace(
        graph=graph._replace(nodes=tuple(nodes)),
        arrays=arrays,
        symbol_path=None,
        unreadable=(),
        likely_partners=(),
        applied=(*model.applied, step._replace(description=f"{step.description} {remark}".strip())),
    )


def _build_zoo_net(
    _: object, match: matching.Match, saved: Shapes, inputs: list[str], picture: tuple[int, int] | None
) -> _Built:
    from mxinspect.gluon import zoo_nets
    from mxinspect.gluon.blueprint import blueprint_of
    from mxinspect.gluon.tracing import traced

    zoo_nets.forbid_downloads()
    try:
        block = zoo_nets.construct(match.net, match.classes, picture)
        blueprint = blueprint_of(block, traced(block, inputs)[1], saved, skip_constants=True)
        return *blueprint, zoo_nets.size_remark(match.net, block, picture)
    except MissingDependency:
        raise
    except Exception as error:  # another release of the zoo may lack the net, or build it differently
        raise RunFailed(f"The installed zoo could not build {match.net.name}: {reason_of(error)}") from None


def _build_own(code: user_code.UserCode, name: str, saved: Shapes, inputs: list[str]) -> _Built:
    mx = import_mxnet()
    from mxinspect.gluon.blueprint import blueprint_of
    from mxinspect.gluon.gluoncv_import import gluoncv_importable
    from mxinspect.gluon.tracing import traced

    with gluoncv_importable():
        module = code.imported()
        make: Any = getattr(module, name, None)
        if make is None:
            own = [
                x for x, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__
            ]
            raise code.failure(f"it has no {name}." + (f" It defines {listed(own)}." if own else ""))
        with code.running(make):
            block = make if isinstance(make, mx.gluon.Block) else make()
            if not isinstance(block, mx.gluon.Block):
                raise WrongCall(f"{name} must return a Gluon block, not {type(block).__name__}.")
        with code.running(getattr(block, "hybrid_forward", block.forward), make):
            outputs = traced(block, inputs)[1]
        with code.running(make):
            return *blueprint_of(block, outputs, saved, skip_constants=False), ""
