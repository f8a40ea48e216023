from collections import defaultdict
from collections.abc import Iterator

from mxinspect import ops
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.model import Node, NodeId, Tensor
from mxinspect.text import listed

RULE = Rule(
    code="op-no-cpu-kernel",
    severity="warning",
    title="Consistent, but stock MXNet cannot run it on a CPU",
    cause="MXNet's CPU build has no float16 kernel for Convolution, FullyConnected, RNN and a few others, "
    "runs LRN and SoftmaxActivation only in float32, and has bfloat16 only for some operators on some "
    "processors. Its unfused quantized convolution takes uint8 data, not int8.",
    remedy="Run it on a GPU, or cast it to float32; the forward test emulates the narrow floats. For int8, "
    "use `cast --dequantize`, or quantize again with `quantized_dtype='auto'` on the fused graph.",
    stock=("FP16 gemm on cpu not implemented!", "mkldnn_quantized_conv op only supports uint8 as input type"),
    other_wordings=(
        "float16 fully connected layer is currently",
        "dot only supports float32/float64 for CPU",
    ),
)


def find(facts: Facts) -> Iterator[Finding]:
    types = facts.inference.dtypes if facts.inference else {}
    if set(types.values()) <= {"float32", None}:
        return
    lacking: dict[str, dict[NodeId, Node]] = defaultdict(dict)
    for node_id, node in facts.graph.walk():
        dtype = types.get(Tensor(node_id))
        if ops.has(node, ops.CONVOLUTION) and ops.has(node, ops.QUANTIZED) and node.inputs:
            data = node.inputs[0]
            if types.get(Tensor((*node_id[:-1], data.node), data.output)) == "int8":
                lacking["int8"][node_id] = node
        elif dtype and ops.cpu_lacks(node, dtype):
            lacking[dtype][node_id] = node
    for dtype, found in lacking.items():
        names = [node.name for node in found.values()]
        kinds = dict.fromkeys(node.op for node in found.values())
        headline = f"Stock MXNet cannot run this on a CPU: it has no {dtype} kernel for {listed(kinds)}."
        int8_advice = "It takes uint8 data there. `cast --dequantize` gives a float graph that runs."
        advice = int8_advice if dtype == "int8" else "Use a GPU, or cast to float32."
        first = next(iter(found.values()))
        multiplies = dtype == "float16" and ops.has(first, ops.CONVOLUTION, ops.DECONVOLUTION, ops.DENSE)
        stock = RULE.stock[1] if dtype == "int8" else RULE.stock[0] if multiplies else ""
        yield RULE.finding(
            names, headline, f"This affects {listed(names)}. {advice}", nodes=found, stock=stock
        )
