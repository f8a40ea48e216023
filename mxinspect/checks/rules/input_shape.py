from collections.abc import Iterator

from mxinspect import ops
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.checks.wording import INCOMPATIBLE, SHAPE_INCONSISTENT, by_count
from mxinspect.inference.shapes import solve
from mxinspect.model import Tensor
from mxinspect.text import listed, shape_text

RULE = Rule(
    code="input-shape",
    severity="error",
    title="An input's shape cannot work",
    cause="The shape that is fed leads to a layer whose arrays do not fit it, or is too small for a kernel. "
    "MXNet blames the layer's weight, though the checkpoint is sound.",
    remedy="Feed another shape. `run` with no shape finds one that works.",
    stock=(SHAPE_INCONSISTENT, "kernel size exceed input", "Input data should be …D"),
    other_wordings=("kernel size … exceeds input", INCOMPATIBLE),
)


def find(facts: Facts) -> Iterator[Finding]:
    fed = {name: spec.shape for name, spec in facts.model.inputs.items() if spec.shape}
    if not fed:
        return
    shapes = solve(facts.graph, facts.parameter_shapes() | fed)
    # What is wrong whatever is fed is not the input's fault.
    always = {conflict.node for conflict in facts.shapes.conflicts}
    conflict = next((conflict for conflict in shapes.conflicts if conflict.node not in always), None)
    if conflict is None:
        return
    node = facts.graph.at(conflict.node)
    sources = facts.sources_of(conflict.node[:1])
    inputs = [x for x in facts.inputs if x.name in fed and x.node[0] in sources]
    cause, stock = conflict.reason, ""
    if conflict.position and conflict.wanted:
        data, other = (
            Tensor((*conflict.node[:-1], edge.node), edge.output)
            for edge in (node.inputs[0], node.inputs[conflict.position])
        )
        source, stock = facts.graph.at(other.node).name, SHAPE_INCONSISTENT
        inputs = [x for x in inputs if x.name == source] or inputs
        cause = (
            f"gets {shape_text(shapes.of(data))}, for which {source} would have to be "
            f"{shape_text(conflict.wanted)}, not {shape_text(shapes.of(other))}"
        )
    elif ops.has(node, ops.CONVOLUTION):
        stock = RULE.stock[1] if "kernel" in cause else RULE.stock[2] if "axes" in cause else ""
    described = listed(f"{x.name} ({shape_text(fed[x.name])})" for x in inputs)
    headline = (
        f"The {by_count(inputs, 'shape of the input', 'shapes of the inputs')} {described} cannot work."
    )
    nodes = [*(x.node for x in inputs), conflict.node]
    yield RULE.finding(
        [x.name for x in inputs], headline, f"{node.op} {node.name} {cause}.", nodes=nodes, stock=stock
    )
