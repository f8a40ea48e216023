"""Running a graph in a worker process, with any engine. Importing this loads no framework."""

from mxinspect.inference.inputs.guessing import Shapes
from mxinspect.running.choosing import Choice, choices, session
from mxinspect.running.forward_test import forward
from mxinspect.running.result import ForwardResult
from mxinspect.running.runtime import Runtime
from mxinspect.running.sessions import Session

__all__ = [
    "Choice",
    "ForwardResult",
    "Runtime",
    "Session",
    "Shapes",
    "choices",
    "forward",
    "session",
]
