"""A request for a cast, and which kind of plan answers it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from mxinspect.casting import Plan, plan_cast
from mxinspect.casting.lineage import pins_of
from mxinspect.errors import WrongCall
from mxinspect.model import Model
from mxinspect.progress import Progress
from mxinspect.text import listed

if TYPE_CHECKING:
    from mxinspect.compare.judge import Measure


class Request(NamedTuple):
    """The arguments of `Checkpoint.plan`."""

    dtype: str
    pin: Mapping[Any, str]
    keep_io: bool
    inputs: Any
    labels: Any
    measure: Measure | None
    device: str
    engine: str
    progress: Progress


def planned(model: Model, request: Request, prove: bool, tolerance: float | None) -> Plan:
    """A tolerance asks for a search. Without one, a cast that narrows is proved, and mixed if need be."""
    scoring = {"labels": request.labels, "measure": request.measure}
    if not prove:
        places = {"device": request.device, "engine": request.engine}
        chosen = {name: place for name, place in places.items() if place != "auto"}
        _refuse({"tolerance": tolerance, **scoring, **chosen}, "With no proof")
    if tolerance is None:
        plan = plan_cast(
            model, request.dtype, pin=request.pin, keep_io=request.keep_io, progress=request.progress
        )
        if not plan.narrowed:
            _refuse({**scoring, "batches of inputs": request.inputs}, "Where a cast narrows nothing")
        elif prove:
            from mxinspect.search.planning import proved_cast

            plan = proved_cast(plan, request)
    else:
        from mxinspect.search.planning import search

        plan = search(model, request, tolerance)
    plan.pins = pins_of(model.graph, request.pin)
    return plan


def _refuse(arguments: Mapping[str, Any], when: str) -> None:
    if given := [name for name, value in arguments.items() if value is not None]:
        raise WrongCall(f"{when} nothing is run, so {listed(given)} cannot be used.")
