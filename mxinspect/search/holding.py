"""The nodes and weights that a search can keep wide, and which of them reads which."""

from mxinspect import ops
from mxinspect.casting import Caster, Plan
from mxinspect.casting.flow import Flow, Slot
from mxinspect.model import NodeId, Tensor

# Keeps a long chain of reshapes from making the work quadratic.
_MOST_FOLLOWED = 64

# What is kept wide, and why: nodes, and apart from them their weights. A layer that computes in float32 can
# still have its weights saved narrow, behind a Cast.
Held = dict[NodeId, str]


def weights_of(node: NodeId) -> NodeId:
    return (*node, -1)


def with_weights(held: Held) -> Held:
    return held | {weights_of(node): reason for node, reason in held.items()}


def plan_holding(caster: Caster, held: Held) -> Plan:
    nodes: Held = {part: reason for part, reason in held.items() if len(part) == 1}
    layers = (node for node in nodes if ops.has(caster.flow.graph.at(node), ops.MULTIPLIES_MATRICES))
    return caster.plan(nodes, {node for node in layers if weights_of(node) not in held})


class Candidates:
    def __init__(self, flow: Flow) -> None:
        self.flow, self.graph = flow, flow.graph
        self.nodes = list(dict.fromkeys(group.id[:1] for group in flow.groups if not flow.is_saved(group)))

    def sources(self, node: NodeId) -> list[Tensor]:
        return [self.flow.source[Slot(node, position)] for position in range(len(self.graph.at(node).inputs))]

    def tensors(self) -> list[Tensor]:
        """The outputs of `nodes`."""
        groups = (group for group in self.flow.groups if not self.flow.is_saved(group))
        return sorted(tensor for group in groups for tensor in group.outputs if len(tensor.node) == 1)

    def readers(self, tensor: Tensor) -> set[NodeId]:
        return {
            slot.owner
            for slot in self.flow.readers[tensor]
            if slot.owner and not ops.reads_only_shape(self.graph.at(slot.owner), slot.position)
        }

    def must_be_wide(self, tensor: Tensor) -> set[NodeId]:
        """What must be wide for a tensor never to be rounded: its maker, and all that get its values."""
        found, stack = {tensor.node}, [tensor]
        while stack and len(found) < _MOST_FOLLOWED:
            for reader in self.readers(stack.pop()) - found:
                found.add(reader)
                if ops.has(self.graph.at(reader), ops.MOVES):
                    signature = self.flow.inferred.signatures.get(reader)
                    stack += [
                        Tensor(reader, number) for number in range(len(signature.outputs) if signature else 0)
                    ]
        return found
