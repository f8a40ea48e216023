"""Finds what ONNX Runtime cannot run before anything is written, and says what to do about it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from mxinspect.backends.interface import NodeFailed
from mxinspect.backends.onnx.models import DEFAULT_OPSET
from mxinspect.backends.onnx.protos import Protos, dtype_remedy, needed
from mxinspect.backends.onnx.values import Body, Step
from mxinspect.model import NodeId

_ALWAYS_RUN = {"float32", "float16"}


def every_step(body: Body) -> Iterator[Step]:
    for step in needed(body)[0]:
        yield step
        for attribute in step.attrs.values():
            if isinstance(attribute, Body):
                yield from every_step(attribute)


def without_kernel(body: Body, node: NodeId, op: str) -> NodeFailed:
    steps = [step for step in every_step(body) if step.origin == node]
    step = next((step for step in steps if step.op == op), steps[0])
    operands = step.inputs[1:] if step.op == "Where" else step.inputs
    found = [x.dtype for x in operands if x] or [step.outputs[0].dtype]
    if found[0] in _ALWAYS_RUN:
        return NodeFailed(node, f"ONNX Runtime has no {step.op} in this opset; export with an earlier one")
    return NodeFailed(node, f"ONNX Runtime has no {step.op} for {found[0]}; {dtype_remedy(found[0])}")


def refuse_bfloat16(body: Body) -> None:
    """On a CPU, ONNX Runtime has only Cast for bfloat16, and takes no input or output of that dtype."""
    for step in every_step(body):
        narrow = [x for x in (*step.inputs, *step.outputs) if x and x.dtype == "bfloat16"]
        if narrow and (step.op != "Cast" or any(x in body.inputs or x in body.outputs for x in narrow)):
            raise NodeFailed(step.origin, f"ONNX Runtime does not run bfloat16; {dtype_remedy('bfloat16')}")


def refuse_missing_kernels(body: Body, maker: Protos, model: Any) -> None:
    """Opens the model in ONNX Runtime, if that is installed, with inputs in place of the weights."""
    made = {x.dtype for step in every_step(body) for x in step.outputs}
    if maker.opset <= DEFAULT_OPSET and made <= _ALWAYS_RUN:
        return
    try:
        from mxinspect.backends.onnx import sessions
    except (ImportError, OSError):
        return
    try:
        with sessions.calling(maker.origins):
            sessions.session(maker.with_weights_fed(model), optimised=False)
    except sessions.NoKernel as failure:
        raise without_kernel(body, failure.node, failure.cause) from None
