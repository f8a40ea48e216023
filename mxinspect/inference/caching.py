"""Every layer asks about the same few models, and models never change."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from mxinspect.model import InputSpec, Model

Result = TypeVar("Result")

_MODELS_KEPT = 6


def cached_by_model(function: Callable[[Model], Result]) -> Callable[[Model], Result]:
    """Keeps the results for the last few models, of a function that reads no input's values.

    The graph and the arrays go by identity, since they are too large to hash.
    """
    recent: list[tuple[Model, Result]] = []

    @wraps(function)
    def cached(model: Model) -> Result:
        facts = {name: InputSpec(spec.shape, spec.dtype) for name, spec in model.inputs.items()}
        for seen, result in tuple(recent):
            is_same = seen.graph is model.graph and seen.arrays is model.arrays
            if is_same and seen.inputs == facts and seen.metadata == model.metadata:
                return result
        result = function(model)
        recent[:] = [(model._replace(inputs=facts), result), *recent[: _MODELS_KEPT - 1]]
        return result

    return cached
