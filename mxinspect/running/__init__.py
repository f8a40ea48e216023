"""Running a graph in a worker process, with any engine."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mxinspect.running.choosing import Choice as Choice
    from mxinspect.running.choosing import choices as choices
    from mxinspect.running.choosing import session as session
    from mxinspect.running.forward_test import forward as forward
    from mxinspect.running.result import ForwardResult as ForwardResult
    from mxinspect.running.runtime import Runtime as Runtime
    from mxinspect.running.sessions import Session as Session

# Fetched on first use, so that a command can start its worker before it has imported anything else.
_HOMES = {
    **dict.fromkeys(["Choice", "choices", "session"], "choosing"),
    "forward": "forward_test",
    "ForwardResult": "result",
    "Runtime": "runtime",
    "Session": "sessions",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
