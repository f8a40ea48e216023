"""Moves single nodes of a float16 model to float32, and changes no array."""

from collections.abc import Mapping

from mxinspect.casting.flow import Choice, Flow, Group, Slot
from mxinspect.casting.rewrite import Rewriter
from mxinspect.inference.kernel_losses import Accumulation
from mxinspect.model import Edge, Model, NodeId


class Feeder(Rewriter):
    """Also sets the dtype that a slot reads where the operator would take any, and compute in that."""

    reads: Mapping[Slot, str] = {}

    def _read(self, slot: Slot) -> Edge:
        if slot in self.reads and slot not in self.flow.group_of:
            return self._as(self.flow.source[slot], self.reads[slot], slot)
        return super()._read(slot)


def data_slots(flow: Flow, choice: Choice, nodes: Mapping[NodeId, Accumulation]) -> list[Slot]:
    """Where these nodes would get their data in float16."""
    slots = (Slot(node_id, held.kernel.data) for node_id, held in nodes.items())
    return [s for s in slots if s in flow.source and flow.dtype_at(flow.source[s], choice) == "float16"]


def widen(model: Model, nodes: Mapping[NodeId, Accumulation]) -> Model:
    """Each node gets Casts around it, so that the inputs and outputs keep their dtypes too."""
    flow = Flow(model)
    groups = (group for group in flow.groups if group.id in nodes and not group.fixed)
    choice = {group: "float32" for group in groups if group.dtype == "float16"}
    heads = (flow.source[slot] for slot in flow.slots[()])
    outputs = {number: "float16" for number, head in enumerate(heads) if flow.group_of[head] in choice}
    widener = _Declarer(flow, choice, outputs)
    widener.reads = dict.fromkeys(data_slots(flow, choice, nodes), "float32")
    return widener.run().model


class _Declarer(Feeder):
    def declares(self, group: Group) -> bool:
        """Behind a Cast, nothing but `__dtype__` tells MXNet a variable's dtype."""
        return group.dtype == "float16"
