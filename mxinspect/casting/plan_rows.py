"""The rows of a plan."""

from collections.abc import Mapping, Sequence

from mxinspect import ops
from mxinspect.casting.flow import Choice, Flow, Group
from mxinspect.casting.plan import PlanStep
from mxinspect.casting.values import Scanner
from mxinspect.casting.widths import covers
from mxinspect.model import Array, NodeId
from mxinspect.model.dtypes import FLOATS


def node_steps(
    flow: Flow, choice: Choice, target: str, reasons: Mapping[Group, str]
) -> dict[NodeId, PlanStep]:
    """A step for each node. A node with several dtypes is shown by its first output."""
    steps: dict[NodeId, PlanStep] = {}
    fed = {item.name: item.dtype for item in flow.inferred.inputs}
    for group in flow.groups:
        if group.outputs and group.id not in steps and not group.is_entrance:
            node, after = group.node, choice.get(group, group.dtype)
            kind = "input" if flow.is_fed(group) else "array" if node.is_variable else node.op
            reason = "" if after == target else reasons.get(group) or _why_fixed(flow, group)
            # An input whose dtype an unknown operator decides is fed all the same.
            usual = fed.get(node.name) if kind == "input" else None
            steps[group.id] = PlanStep(node.name, kind, group.dtype or usual, after or usual, reason)
    return steps


def _why_fixed(flow: Flow, group: Group) -> str:
    if not group.node.is_variable and group.id not in flow.inferred.signatures:
        return f"mxinspect does not know {group.node.op}, so it reads the dtypes that it reads now"
    if group.dtype is None:
        return "its dtype depends on an operator that mxinspect does not know"
    if group.dtype not in FLOATS:
        return "it holds integers"
    if ops.has(flow.graph.nodes[group.id[0]], ops.FUSED):
        return "MKLDNN's fused operators take float32"
    return f"MXNet's {group.node.op} gives no other dtype"


def array_steps(
    before: Sequence[Array], after: Sequence[Array], target: str, reasons: Mapping[str, str], scanner: Scanner
) -> tuple[PlanStep, ...]:
    steps = []
    for old, new in zip(before, after, strict=True):
        narrows = old.dtype in FLOATS and new.dtype in FLOATS and not covers(new.dtype, old.dtype)
        flushed = scanner.scan(old, new.dtype).flushed if narrows else 0
        reason = "" if new.dtype == target else reasons.get(old.name, "")
        steps.append(PlanStep(old.name, "array", old.dtype, new.dtype, reason, flushed))
    return tuple(steps)
