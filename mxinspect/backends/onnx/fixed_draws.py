"""Makes any ONNX model draw what transforms/fixed_draws.py makes a graph draw."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from mxinspect.transforms import fixed_draws
from mxinspect.transforms.draws import NORMAL, UNIFORM

_DRAWS = {"RandomUniform": UNIFORM, "RandomNormal": NORMAL}


def fix_draws(graph: Any, opset: int) -> None:
    """Changes a GraphProto, and the bodies of its loops and branches."""
    nodes: list[Any] = []
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                fix_draws(attribute.g, opset)
        op = _DRAWS.get(node.op_type.removesuffix("Like"))
        nodes += _lookup(node, op, opset) if op else [node]
    del graph.node[:]
    graph.node.extend(nodes)


def _lookup(node: Any, op: str, opset: int) -> Iterator[Any]:
    """Nodes that read the noise at each position. The draw's own stays, to give the shape and the dtype."""
    said = {x.name: helper.get_attribute_value(x) for x in node.attribute}
    low, result = said.get("low", 0), node.output[0]
    scale = said.get("high", 1) - low if op == UNIFORM else said.get("scale", 1)
    period = fixed_draws.noise(op) * scale + low + said.get("mean", 0)

    def step(op_type: str, output: str, *inputs: str, **attrs: Any) -> Any:
        return helper.make_node(op_type, [f"{result}/{x}" for x in inputs], [f"{result}/{output}"], **attrs)

    node.output[0] = f"{result}/drawn"
    yield node
    numbers = {"zero": 0, "one": 1, "length": fixed_draws.PERIOD}
    for name, values in {"period": period, **{name: np.int64(x) for name, x in numbers.items()}}.items():
        yield step("Constant", name, value=numpy_helper.from_array(np.asarray(values)))
    yield step("Size", "size", "drawn")
    yield step("Shape", "shape", "drawn")
    yield step("Range", "positions", "zero", "size", "one")
    yield step("Mod", "places", "positions", "length")
    yield step("Gather", "flat", "period", "places")
    yield step("Reshape", "noise", "flat", "shape")
    if opset >= 15:
        yield helper.make_node("CastLike", [f"{result}/noise", f"{result}/drawn"], [result])
    else:
        yield helper.make_node("Cast", [f"{result}/noise"], [result], to=said.get("dtype", TensorProto.FLOAT))
