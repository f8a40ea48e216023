"""What a cast would do, for a person to see before it is done."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from mxinspect import ops
from mxinspect.casting.flow import INSERTED
from mxinspect.casting.widths import covers
from mxinspect.display import Recorded
from mxinspect.errors import WrongCall
from mxinspect.model import Array, Model, Node, NodeId, Tensor
from mxinspect.model.dtypes import FLOATS, ITEM_SIZES, NARROW
from mxinspect.model.model import Applied, Pin
from mxinspect.text import counted, listed, size_text

if TYPE_CHECKING:
    import pandas as pd


class PlanStep(NamedTuple):
    """What becomes of one array, input or operator."""

    name: str
    kind: str  # "array", "input", or the operator
    before: str | None
    after: str | None
    reason: str  # why `after` is not the target; empty when it is
    flushed: int = 0  # values that become zero

    @property
    def is_operator(self) -> bool:
        return self.kind not in ("array", "input")


class Plan(Recorded):
    """docs/api.md describes the attributes."""

    proved = False
    starts_afresh = False  # it is for the checkpoint before its casts

    def __init__(self, dtype: str, steps: tuple[PlanStep, ...], source: Model, model: Model) -> None:
        self.dtype, self.steps, self.source = dtype, steps, source
        self.changes = tuple(step for step in steps if step.before != step.after)
        self.kept = tuple(step for step in steps if step.reason)
        self.flushed = sum(step.flushed for step in steps)
        self.size_before, self.size_after = (sum(a.nbytes for a in m.arrays or ()) for m in (source, model))
        self.pins: tuple[Pin, ...] = ()
        self.doubt: str | None = None  # why it is unproved, or why its proof says less than it seems to
        self.sources = source.sources
        self._model = model
        self._node_dtypes: Mapping[NodeId, str] = {}  # what each node of the original will have
        self._tensors: Mapping[Tensor, Tensor] = {}  # where each top-level tensor of the original will be

    def table(self) -> pd.DataFrame:
        """A row per array, input and operator: name, kind, before, after, reason, flushed."""
        import pandas as pd

        return pd.DataFrame(self.steps, columns=PlanStep._fields)

    @property
    def summary(self) -> str:
        """One line."""
        if not self.changes:
            return f"A cast to {self.dtype} changes nothing."
        arrays = sum(step.kind == "array" for step in self.changes)
        inputs = sum(step.kind == "input" for step in self.changes)
        counts = {"array": arrays, "input": inputs, "operator": len(self.changes) - arrays - inputs}
        what = listed(counted(count, noun) for noun, count in counts.items() if count)
        sizes = f", from {size_text(self.size_before)} to {size_text(self.size_after)}"
        return f"A cast to {self.dtype} changes {what}{sizes if self.size_before else ''}."

    @property
    def node_dtypes(self) -> Mapping[NodeId, str]:
        return self._node_dtypes

    @property
    def casts(self) -> int:
        """How many Cast nodes the result has where two dtypes meet."""
        graph = self._model.graph
        return sum(INSERTED in node.attrs for _, node in graph.walk()) if graph else 0

    @property
    def narrowed(self) -> list[PlanStep]:
        return [step for step in self._among_floats() if not covers(str(step.after), str(step.before))]

    @property
    def cautions(self) -> list[str]:
        """What this cast does to the work of an earlier one, or leaves of it."""
        cautions = []
        widened = [x for x in self._among_floats() if x.kind == "array" and x.before in NARROW]
        if widened := [step for step in widened if not covers(str(step.before), str(step.after))]:
            had = listed(dict.fromkeys(step.before for step in widened))
            cautions.append(
                f"Lost digits do not come back: {listed(step.name for step in widened)} will keep only the "
                f"precision of {had}. To have them, cast from the original."
            )
        if exposed := self._held_wide():
            cautions.append(
                f"This checkpoint is mixed, and the cast narrows what it holds wider, perhaps on purpose: "
                f"{listed(dict.fromkeys(step.name for step in exposed), 8)}. Pin what must stay."
            )
        nodes = self.source.graph.nodes if self.source.graph else ()
        if fixed := [node.name for node in nodes if ops.has(node, ops.QUANTIZED, ops.FUSED)]:
            cautions.append(
                f"No cast changes a quantized or fused node: {listed(fixed)}. "
                "`cast --dequantize`, or dequantize(), makes plain float ones of them first."
            )
        return cautions

    def _among_floats(self) -> list[PlanStep]:
        return [step for step in self.changes if step.before in FLOATS and step.after in FLOATS]

    def _held_wide(self) -> list[PlanStep]:
        """What is narrowed, though the source has other layers in a narrower dtype already."""
        present = {step.before for step in self.steps if step.before in FLOATS}
        least = min((ITEM_SIZES[str(dtype)] for dtype in present), default=0)
        wide = [step for step in self.narrowed if ITEM_SIZES[str(step.before)] > least]
        return [step for step in wide if step.kind != "input" and not ops.has(Node(step.kind, ""), ops.CASTS)]

    def carried_out_on(self, model: Model) -> Model:
        """The result. A plan holds all of it, so `model` must be what the plan was made from."""
        source, ours, theirs = self.source, self.source.arrays or (), model.arrays or ()
        same_headers = (source.params_path, source.graph, len(ours)) == (
            model.params_path,
            model.graph,
            len(theirs),
        )
        if not same_headers or not all(map(Array.is_same, ours, theirs)):
            raise WrongCall(
                f"{model.name}: this plan was made for another checkpoint, or before a fix or a cast of this "
                "one. Call plan() again."
            )
        # As for the inputs that the plan knew of, the graph now declares the dtype.
        later = {
            name: x._replace(dtype=None) for name, x in model.inputs.items() if name not in source.inputs
        }
        return self._model._replace(
            inputs={**self._model.inputs, **later} if later else self._model.inputs,
            sources=tuple(dict.fromkeys(model.sources + source.sources)),
            applied=(*model.applied, Applied("cast", self.summary)),
            pins=self.pins,
        )
