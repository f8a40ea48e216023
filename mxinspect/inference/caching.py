"""Every layer asks about the same few models, and models never change."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from mxinspect.model import Model

Result = TypeVar("Result")

_MODELS_KEPT = 4


def cached_by_model(function: Callable[[Model], Result]) -> Callable[[Model], Result]:
    """Keeps the results for the last few models. It goes by identity, since graphs are too large to hash."""
    recent: list[tuple[Model, Result]] = []

    @wraps(function)
    def cached(model: Model) -> Result:
        for seen, result in tuple(recent):
            if seen.graph is model.graph and seen.arrays is model.arrays and seen.inputs is model.inputs:
                return result
        result = function(model)
        recent[:] = [(model, result), *recent[: _MODELS_KEPT - 1]]
        return result

    return cached
