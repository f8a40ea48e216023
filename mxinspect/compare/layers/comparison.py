"""What a comparison found."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from mxinspect import inference
from mxinspect.compare.judge import Verdict
from mxinspect.compare.layers.measuring import Measured
from mxinspect.compare.layers.tally import Tally
from mxinspect.display import Recorded
from mxinspect.model import Edge, Model, NodeId, Tensor
from mxinspect.model.dtypes import LARGEST
from mxinspect.running.first_fault import first_at_fault
from mxinspect.text import (
    error_text,
    printable,
    rounded_up,
)

if TYPE_CHECKING:
    import pandas as pd

    from mxinspect.casting import Plan

RUINED = 0.5  # an error past which a layer is wrong, not merely imprecise


class Layer(NamedTuple):
    """One tensor of the other checkpoint. The errors are None where the reference has no such tensor."""

    name: str
    op: str
    dtype: str | None
    min: float | None  # of the finite values
    max: float | None
    headroom: float | None  # the dtype's largest value over the reference's: under 1, it overflows
    nan: int
    inf: int
    error: float | None
    cosine: float | None
    added_error: float | None  # against the reference's operator and weights on this layer's own inputs
    node: NodeId


class Conditions(NamedTuple):
    """What was run, and on what."""

    inputs: str
    random_inputs: bool
    engine: str
    device: str
    label: str
    files: tuple[str, ...]  # of the reference and the inputs
    notes: tuple[str, ...]  # on the scale of the inputs


class Comparison(Recorded):
    """One checkpoint measured against another. docs/api.md describes the attributes."""

    def __init__(
        self, other: Model, measured: Measured, verdict: Verdict, tolerance: float, conditions: Conditions
    ) -> None:
        self._layers = {edge: _layer(other, edge, tally) for edge, tally in measured.layers.items()}
        self._graph, self.layers = other.require_graph("A comparison"), tuple(self._layers.values())
        self.tolerance, self.emulated = tolerance, measured.emulated
        self.error, self.scores, self.remarks, self._is_users_measure, self.doubt = verdict
        self.top1 = next((score.value for score in self.scores if score.name == "top1"), None)
        self.inputs, self.random_inputs, self.engine, self.device, *_ = self.conditions = conditions
        self.sources = (*conditions.files, *other.sources)
        self.plan: Plan | None = None  # of the cast that made the other checkpoint
        self.smallest_tolerance = rounded_up(self.error)
        self.ok = self.error <= tolerance
        # The tolerance for a user's measure says nothing of a layer's error.
        limits = [RUINED] if verdict.is_users else [max(RUINED, tolerance), tolerance]
        self.broken = next(filter(None, map(self._first_past, [math.inf] if self.ok else limits)), None)
        self.first_broken = self.broken.name if self.broken else None
        worst_last = sorted(self.layers, key=lambda layer: layer.error or 0)
        self.by_node = {layer.node: layer for layer in worst_last}

    def _first_past(self, limit: float) -> Layer | None:
        faulty = {edge for edge, layer in self._layers.items() if (layer.error or 0) >= limit}
        first = first_at_fault(self._graph, faulty)
        return self._layers[first] if first else None

    def table(self) -> pd.DataFrame:
        """A row per layer, in the order in which they run."""
        import pandas as pd

        return pd.DataFrame([layer[:-1] for layer in self.layers], columns=Layer._fields[:-1])

    @property
    def summary(self) -> str:
        """One line."""
        error, side = error_text(self.error, self.tolerance), "within" if self.ok else "over"
        subject = "Your measure" if self._is_users_measure else "The error"
        verdict = f"{subject} is {error}, {side} the tolerance of {self.tolerance:g}."
        if not math.isfinite(self.error):
            verdict = f"{subject} is not finite, so no tolerance would pass."
        return printable(f"{verdict} {self.culprit}".strip())

    @property
    def culprit(self) -> str:
        """A sentence on the first layer that breaks, if one does."""
        layer = self.broken
        return f"The first layer that breaks is {layer.name}: {_fault(layer)}." if layer else ""


def _layer(model: Model, edge: Edge, tally: Tally) -> Layer:
    node = model.require_graph("A comparison").nodes[edge.node]
    dtype = inference.infer(model).dtypes.get(Tensor((edge.node,), edge.output))
    low, high = (tally.low, tally.high) if tally.low <= tally.high else (None, None)
    peak = tally.peak if tally.total else max(-tally.low, tally.high, 0)
    headroom = None if dtype not in LARGEST else LARGEST[dtype] / peak if peak else math.inf
    name = f"{node.name}[{edge.output}]" if edge.output else node.name
    op = "input" if node.is_variable else node.op
    errors = tally.error, tally.cosine, tally.added_error
    return Layer(name, op, dtype, low, high, headroom, tally.nan, tally.inf, *errors, (edge.node,))


def _fault(layer: Layer) -> str:
    if layer.headroom is not None and layer.headroom < 1 and layer.dtype:
        limit = LARGEST[layer.dtype]
        return f"its values reach {limit / layer.headroom:.3g}, and {layer.dtype} ends at {limit:.5g}"
    if layer.nan or layer.inf:
        return f"it gives {layer.nan:,} NaN and {layer.inf:,} inf"
    own = "" if layer.added_error is None else f", of which it adds {error_text(layer.added_error)} itself"
    return f"its error is {error_text(layer.error or 0)}{own}"
