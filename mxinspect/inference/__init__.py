"""Dtype inference that needs no MXNet, goes on past conflicts, and blames their causes."""

from mxinspect.inference.infer import infer, with_keys
from mxinspect.inference.inputs.given import describes_input, name_inputs
from mxinspect.inference.result import Inference, Input, Mismatch, Why

__all__ = [
    "Inference",
    "Input",
    "Mismatch",
    "Why",
    "describes_input",
    "infer",
    "name_inputs",
    "with_keys",
]
