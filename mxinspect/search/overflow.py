"""From the measured range of each tensor, the nodes that cannot be narrow."""

from collections.abc import Iterator, Mapping

from mxinspect.backends.interface import Shape
from mxinspect.inference.kernel_losses import accumulation_of, accumulations, without_input_shapes
from mxinspect.model import NodeId, Tensor
from mxinspect.model.dtypes import LARGEST
from mxinspect.ops.kernels import SQUARES, VALUES
from mxinspect.search.holding import Candidates

# Other inputs will give larger values than the ones that were measured.
MARGIN = 2


def overflowing(
    candidates: Candidates, peaks: Mapping[Tensor, float], shapes: Mapping[Tensor, Shape], dtype: str
) -> dict[NodeId, str]:
    """Each such node with its reason. A node that reads a large tensor would round it to inf first."""
    limit = f"{dtype} ends at {LARGEST[dtype]:.5g}"
    large = {tensor: peak for tensor, peak in peaks.items() if peak * MARGIN > LARGEST[dtype]}
    held: dict[NodeId, str] = {}
    for tensor, peak in large.items():
        name = candidates.graph.at(tensor.node).name
        held |= dict.fromkeys(
            candidates.readers(tensor), f"it reads {name}, which reaches {peak:.3g}, and {limit}"
        )
    if dtype == "float16":
        held.update(_inside_kernels(candidates, peaks, shapes))
    return held | {tensor.node: f"its values reach {peak:.3g}, and {limit}" for tensor, peak in large.items()}


def _inside_kernels(
    candidates: Candidates, peaks: Mapping[Tensor, float], shapes: Mapping[Tensor, Shape]
) -> Iterator[tuple[NodeId, str]]:
    """What a float16 kernel holds, and no tensor shows. Those that are wide at any range are left out."""
    flow = candidates.flow
    nodes = {node: candidates.graph.at(node) for node in candidates.nodes}
    for node, unmeasured in accumulations(without_input_shapes(flow.model), nodes.items()).items():
        if unmeasured.is_unsafe or not (held := accumulation_of(node, nodes[node], shapes.get)):
            continue
        peak = peaks.get(held.data, 0.0)
        if (array := flow.saved.get(candidates.graph.at(held.data.node).name)) and held.data not in peaks:
            peak = float(abs(array.values()).max(initial=0))
        total = (held.terms or 1) * {VALUES: peak, SQUARES: peak * peak}.get(held.kernel.holds, 0.0)
        if held.is_unsafe:
            yield node, held.reason
        elif total * MARGIN > LARGEST["float16"]:
            yield node, f"{held.reason}, and that sum may reach {total:.3g}"
