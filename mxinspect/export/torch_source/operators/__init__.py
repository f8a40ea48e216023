"""How the operators that PyTorch has a layer or a plain expression for are written. See `rules.py`."""

from mxinspect.export.torch_source.operators import (  # noqa: F401
    arithmetic,
    control_flow,
    layers,
    normalization,
    recurrent,
    reductions,
    shaping,
)
from mxinspect.export.torch_source.rules import RULES

__all__ = ["RULES"]
