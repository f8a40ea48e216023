"""Chooses the dtype of every tensor for a cast."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from mxinspect import ops
from mxinspect.casting import indices, needless_casts
from mxinspect.casting.flow import Choice, Flow, Group, Slot
from mxinspect.casting.pins import float_dtype, match_pins, pinned_groups
from mxinspect.casting.plan import Plan
from mxinspect.casting.plan_rows import array_steps, node_steps
from mxinspect.casting.ranges import out_of_range
from mxinspect.casting.unread_arrays import cast_loose_arrays
from mxinspect.casting.values import Scanner
from mxinspect.casting.widening import Feeder, data_slots
from mxinspect.casting.widths import covers, floats, overflows, widest
from mxinspect.inference.kernel_losses import (
    TERMS_ATTRIBUTE,
    Accumulation,
    accumulations,
    without_input_shapes,
)
from mxinspect.model import Array, Model, Node, NodeId
from mxinspect.model.dtypes import FLOATS, LARGEST, NARROW
from mxinspect.ops.kernels import KERNELS
from mxinspect.progress import Progress

_KEPT_IO = "inputs and outputs are kept in float32"


def plan_cast(
    model: Model,
    dtype: str,
    *,
    pin: Mapping[Any, str] = {},
    keep_io: bool = False,
    progress: Progress | None = None,
) -> Plan:
    """Plan a cast of the graph and the arrays together. Values are converted only when they are read."""
    for error in model.unreadable:
        if error.code != "file-swapped":
            raise error
    if model.graph is not None:
        return Caster(model, dtype, pin, keep_io, progress).plan()
    arrays, scanner = model.arrays or (), Scanner(model, progress)
    pinned = match_pins({array.name: array.name for array in arrays}, pin)
    dtype = float_dtype(dtype)
    cast, reasons = cast_loose_arrays(arrays, dtype, pinned, scanner)
    return Plan(dtype, array_steps(arrays, cast, dtype, reasons, scanner), model, model._replace(arrays=cast))


class Hold(NamedTuple):
    dtype: str
    reason: str


class Caster:
    """Studies a model once, and then plans a cast for any set of nodes that are to stay wide.

    With `measured`, the caller runs the model, so that no guess is made at what large weights do downstream.
    """

    def __init__(
        self,
        model: Model,
        dtype: str,
        pin: Mapping[Any, str] = {},
        keep_io: bool = False,
        progress: Progress | None = None,
        *,
        measured: bool = False,
    ) -> None:
        self.dtype, self.keep_io, self.measured = float_dtype(dtype), keep_io, measured
        self.flow = Flow(model, dissolve=True)
        self.scanner = Scanner(model, progress)
        self.pinned = pinned_groups(self.flow, pin)
        self.exact = indices.exact_groups(
            self.flow, min(self.dtype, *self.pinned.values(), "float64", key=_fineness)
        )

    def plan(self, held: Mapping[NodeId, str] = {}, narrow_weights: Collection[NodeId] = ()) -> Plan:
        """`held` gives the reason for each top-level node that is to stay wider than the target.

        Such a node's weights stay wide too, unless it is one of `narrow_weights`.
        """
        flow = self.flow
        choice, reasons = self._choose(held, narrow_weights)
        rewritten = _Declarer(self, choice, self._outputs(choice)).run()
        loose = [array for array in flow.model.arrays or () if array.name not in flow.variables]
        cast, array_reasons = cast_loose_arrays(loose, self.dtype, {}, self.scanner)
        replacements = iter(cast)
        arrays = rewritten.model.arrays and tuple(
            array if array.name in flow.variables else next(replacements) for array in rewritten.model.arrays
        )
        nodes = node_steps(flow, choice, self.dtype, reasons)
        array_reasons |= {step.name: step.reason for step in nodes.values() if step.kind == "array"}
        steps = (
            *(step for step in nodes.values() if step.kind != "array" or step.name not in flow.saved),
            *array_steps(flow.model.arrays or (), arrays or (), self.dtype, array_reasons, self.scanner),
        )
        plan = Plan(self.dtype, steps, flow.model, rewritten.model._replace(arrays=arrays))
        plan._tensors = rewritten.tensors
        plan._node_dtypes = _node_dtypes(flow, choice)
        return plan

    def _choose(
        self, held: Mapping[NodeId, str], narrow_weights: Collection[NodeId]
    ) -> tuple[Choice, dict[Group, str]]:
        """Each group's dtype, and the reason wherever that is not the target."""
        flow = self.flow
        choice: Choice = {}
        reasons: dict[Group, str] = {}
        limited: set[Group] = set()
        for group in flow.groups:
            if group.fixed:
                continue
            dtype = self.wanted(group)
            if group in self.pinned:
                reasons[group] = "it is pinned"
            if self.keep_io and flow.is_fed(group):
                dtype, reasons[group] = "float32", _KEPT_IO
            if group in self.exact and (exact := self._exact_dtype(group, choice)) != dtype:
                dtype, reasons[group] = exact, self.exact[group]
            for hold in self._holds(group, held) if held or self._risks or self.unsafe else ():
                if not covers(dtype, hold.dtype):
                    dtype, reasons[group] = hold
            choice[group] = flow.nearest_allowed(group, dtype)
            if choice[group] != dtype:
                reasons[group] = f"MXNet's {group.node.op} cannot take {dtype}"
                limited.add(group)
        settled = {group for group in reasons if choice[group] != self.dtype} | set(self.pinned)
        reasons.update(
            dict.fromkeys(needless_casts.widen_detours(flow, choice, settled), needless_casts.REASON)
        )
        for group in reversed(flow.groups):
            if group.fixed or group in limited:
                continue
            if leaders := self._leaders(group, held, narrow_weights):
                self._follow(group, leaders, choice, reasons)
        return choice, reasons

    def wanted(self, group: Group) -> str:
        return self.pinned.get(group, self.dtype)

    @cached_property
    def accumulations(self) -> dict[NodeId, Accumulation]:
        """What each float16 kernel would hold. A pin is heeded, whatever it costs."""
        groups = self.flow.groups if self.dtype == "float16" else ()
        model = without_input_shapes(self.flow.model) if self.measured else self.flow.model
        nodes = {g.id: g.node for g in groups if g.node.op in KERNELS and g not in self.pinned}
        return accumulations(model, nodes.items())

    @cached_property
    def unsafe(self) -> dict[NodeId, Accumulation]:
        return {node_id: held for node_id, held in self.accumulations.items() if held.is_unsafe}

    @cached_property
    def _risks(self) -> dict[Group, Hold]:
        risks = out_of_range(self.flow, self.wanted, self._peak_of, follow_arrays=not self.measured)
        holds = {}
        for group, risk in risks.items():
            needs_double = overflows(risk.peak, "float32") or self.wanted(group) == "float32"
            holds[group] = Hold(
                "float64" if needs_double and group.dtype == "float64" else "float32", risk.reason
            )
        return holds

    def _peak_of(self, group: Group) -> float | None:
        """The largest value of a variable, unless no value of its dtype can overflow."""
        name, dtype = group.node.name, self.wanted(group)
        given = self.flow.model.inputs.get(name) if self.flow.is_fed(group) else None
        array = self.flow.saved.get(name) if self.flow.is_saved(group) else None
        if given and given.values is not None and not self.measured:
            array = Array.of(name, given.values)
        if array is None or (array.dtype in FLOATS and LARGEST[array.dtype] <= LARGEST[dtype]):
            return None
        return self.scanner.scan(array, dtype).peak

    def _exact_dtype(self, group: Group, choice: Choice) -> str:
        """An index keeps the dtype that it comes in, so a float64 one stays so and a float32 one too."""
        flow = self.flow
        if group.node.is_variable:
            brought = [group.dtype]
        else:
            brought = [flow.dtype_at(t, choice) for t in group.sources if flow.group_of[t] in choice]
        return widest("float32", self.pinned.get(group, "float32"), *floats(brought or [self.wanted(group)]))

    def _holds(self, group: Group, held: Mapping[NodeId, str]) -> list[Hold]:
        holds = []
        if group in self._risks:
            holds.append(self._risks[group])
        if group.id in self.unsafe:
            holds.append(Hold("float32", self.unsafe[group.id].reason))
        if group.id[:1] in held and group not in self.pinned:
            holds.append(Hold("float32" if self.dtype in NARROW else "float64", held[group.id[:1]]))
        return holds

    def _leaders(
        self, group: Group, held: Collection[NodeId], narrow_weights: Collection[NodeId]
    ) -> list[Slot]:
        """The readers whose dtype a parameter, a constant or a Cast takes, which saves a Cast."""
        flow = self.flow
        if group in self.exact and group.node.is_variable:
            return []
        is_source = group.node.is_variable or group in flow.constants
        if not (is_source or group.is_entrance or ops.has(group.node, ops.CASTS)):
            return []
        slots = [slot for tensor in group.outputs for slot in flow.readers[tensor]]
        if flow.is_fed(group):
            if self.keep_io or group in self.pinned:
                return []
            # The user expects to feed the target, unless rounding the input would defeat a pin.
            return [slot for slot in slots if slot.owner in held or flow.group_of.get(slot) in self.pinned]
        if group in flow.constants:
            wanting = (slot for slot in slots if slot.owner not in narrow_weights)
            return [slot for slot in wanting if not self._is_wide_only_inside(slot, held)]
        return slots

    def _is_wide_only_inside(self, slot: Slot, held: Collection[NodeId]) -> bool:
        """Then the weights that it reads need not be."""
        is_held = slot.owner[:1] in held or self.flow.group_of.get(slot) in self._risks
        return slot.owner in self.unsafe and not is_held

    def _follow(self, group: Group, slots: list[Slot], choice: Choice, reasons: dict[Group, str]) -> None:
        flow = self.flow
        demands = {slot: str(dtype) for slot in slots if (dtype := self._demand(slot, choice)) in FLOATS}
        if {choice[group]}.issuperset(demands.values()):
            return
        is_bound = group in reasons or flow.is_fed(group)
        dtype = widest(*demands.values(), *([choice[group]] if is_bound else []))
        if dtype != choice[group] and flow.nearest_allowed(group, dtype) == dtype:
            choice[group] = dtype
            slot = next((slot for slot in demands if demands[slot] == dtype), next(iter(demands)))
            if slot in flow.statistics and flow.dtype_at(Slot(slot.owner, 0), choice) in NARROW:
                reasons[group] = "BatchNorm needs its arrays in float32"
            elif slot.owner:
                reasons[group] = f"it feeds an operator that has {dtype}"
            else:
                reasons[group] = _KEPT_IO

    def _demand(self, slot: Slot, choice: Choice) -> str | None:
        return "float32" if self.keep_io and not slot.owner else self.flow.dtype_at(slot, choice)

    def _outputs(self, choice: Choice) -> dict[int, str]:
        """With `keep_io`, the outputs that need a Cast to float32."""
        flow, outputs = self.flow, {}
        for position in range(len(flow.graph.heads) if self.keep_io else 0):
            tensor = flow.source[Slot((), position)]
            dtype = flow.dtype_at(tensor, choice)
            if dtype in NARROW or dtype == self.dtype:
                outputs[position] = "float32"
        return outputs


def _node_dtypes(flow: Flow, choice: Choice) -> dict[NodeId, str]:
    """Of each node's first output. A Cast that is taken out gets that of the tensor that it read."""
    firsts = {tensor: tensor for group in flow.groups for tensor in group.outputs} | flow.dissolved
    return {
        tensor.node: dtype
        for tensor, source in firsts.items()
        if not tensor.output and (dtype := flow.dtype_at(source, choice))
    }


def _fineness(dtype: str) -> int:
    return ("bfloat16", "float16", "float32", "float64").index(dtype)


class _Declarer(Feeder):
    def __init__(self, caster: Caster, choice: Choice, outputs: Mapping[int, str]) -> None:
        super().__init__(caster.flow, choice, outputs)
        self.exact = caster.exact
        self.reads = dict.fromkeys(data_slots(caster.flow, choice, caster.unsafe), "float32")
        is_sized = not caster.measured and any(spec.shape for spec in caster.flow.model.inputs.values())
        self.sized = {
            node: x.terms for node, x in caster.accumulations.items() if is_sized and not x.is_unsafe
        }

    def retype(self, node_id: NodeId, node: Node) -> Node:
        if node_id in self.sized or TERMS_ATTRIBUTE in node.attrs:
            node = node.with_attrs(
                **{TERMS_ATTRIBUTE: str(self.sized[node_id]) if node_id in self.sized else ...}
            )
        return super().retype(node_id, node)

    def declares(self, group: Group) -> bool:
        """Every variable is declared, but for ids: they can go on being fed as integers or as floats."""
        is_free = self.flow.is_fed(group) and (group.fixed or group in self.exact)
        return not is_free or super().declares(group)
