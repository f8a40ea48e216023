"""How much error is too much. Every command takes its default from here."""

from numbers import Real
from typing import Any

from mxinspect import inference, ops
from mxinspect.errors import WrongCall
from mxinspect.model import Model

# Rounding alone puts a sound model, or a right translation, this far from the model computed wide.
TOLERANCES = {"int8": 0.1, "bfloat16": 0.1, "float16": 0.02, "float32": 0.001}


def default_tolerance(*models: Model) -> float:
    """That of the narrowest dtype that they compute in."""
    used = {"float32"}
    for model in models:
        graph = model.require_graph("A proof")
        used.update(str(dtype) for dtype in inference.infer(model).dtypes.values() if dtype != "int8")
        if any(ops.has(node, ops.QUANTIZED) for _, node in graph.walk()):
            used.add("int8")
    return max(TOLERANCES[dtype] for dtype in used & TOLERANCES.keys())


def require_tolerance(tolerance: Any) -> None:
    """None stands for the default."""
    if tolerance is not None and not (isinstance(tolerance, Real) and 0 <= float(tolerance) < float("inf")):
        raise WrongCall(f"tolerance must be a number of at least 0, such as 0.01, not {tolerance!r}.")
