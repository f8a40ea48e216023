"""The nodes whose float16 kernel loses more accuracy than rounding their outputs would."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from mxinspect import ops
from mxinspect.inference.infer import infer
from mxinspect.inference.shapes import PartialShape, infer_shapes
from mxinspect.inference.shapes.result import without_formulas
from mxinspect.model import InputSpec, Model, Node, NodeId, Tensor
from mxinspect.ops import kernels

# A cast leaves this on a node that it narrowed for the inputs' shapes, which the files do not record.
TERMS_ATTRIBUTE = "__float16_terms__"


class Accumulation(NamedTuple):
    """What one node's kernel accumulates, and over how many terms."""

    node: Node
    kernel: kernels.Kernel
    data: Tensor
    terms: int | None  # of its longest sum, if that is known

    @property
    def is_unsafe(self) -> bool:
        return self.terms is None or self.terms > self.kernel.most_terms

    @property
    def action(self) -> str:
        """What the kernel does, to follow a subject and be followed by "in float16"."""
        holds = self.kernel.holds
        if holds in (kernels.AREAS, kernels.POSITIONS):
            return f"works out {holds}"
        count = "an unknown number of" if self.terms is None else f"{self.terms:,}"
        return f"{'multiplies' if holds == kernels.FACTORS else 'sums'} {count} {holds}"

    @property
    def reason(self) -> str:
        where = "" if self.kernel.loses_on_cpu else " on a GPU"
        return f"MXNet's {self.node.op} kernel {self.action} in float16{where}"


def accumulation_of(
    node_id: NodeId, node: Node, shape_of: Callable[[Tensor], PartialShape]
) -> Accumulation | None:
    """None if its float16 kernel is as good as rounding the outputs. Asks for a shape only if it matters."""
    kernel = kernels.float16_kernel(node) if node.op in kernels.KERNELS else None
    if kernel is None or not kernel.loses or kernel.data >= len(node.inputs):
        return None
    data = node.inputs[kernel.data].within(node_id[:-1])
    shape = shape_of(data) if kernel.terms else None
    kernel = kernels.float16_kernel(node, len(shape) if shape else None) or kernel
    try:
        output = shape_of(Tensor(node_id)) if shape else None
        sizes = list(kernel.terms(ops.attributes(node), shape or (), output or ())) if kernel.terms else []
    except (ops.BadAttribute, IndexError):  # no shape, or a node that other checks refuse
        sizes = []
    known = [size for size in sizes if size is not None]
    return Accumulation(node, kernel, data, math.prod(known) if sizes and known == sizes else None)


def accumulations(model: Model, nodes: Iterable[tuple[NodeId, Node]]) -> dict[NodeId, Accumulation]:
    """At the sizes that follow from the arrays and from the inputs as given or declared. None is guessed."""

    def shape_of(tensor: Tensor) -> PartialShape:
        shape = infer_shapes(model).of(tensor)
        return None if shape is None else without_formulas(shape)

    found = ((node_id, accumulation_of(node_id, node, shape_of)) for node_id, node in nodes)
    return {node_id: held for node_id, held in found if held}


def without_input_shapes(model: Model) -> Model:
    """Without the shapes given for its inputs: a proof must hold on inputs of other sizes too."""
    inputs = {name: InputSpec(dtype=spec.dtype) for name, spec in model.inputs.items()}
    return model._replace(inputs=inputs) if inputs else model


def in_float16(model: Model) -> dict[NodeId, Accumulation]:
    """The nodes that compute in float16 and may lose by it, with no regard to sizes."""
    graph, dtypes = model.require_graph("This"), infer(model).dtypes
    if "float16" not in dtypes.values():
        return {}
    return {
        node_id: held
        for node_id, node in graph.walk()
        if node.op in kernels.KERNELS
        and (held := accumulation_of(node_id, node, lambda _: None))
        and dtypes.get(held.data) == "float16"
    }


def with_cpu_kernels(model: Model) -> dict[NodeId, Accumulation]:
    """Those of `in_float16` that an emulation can leave to MXNet."""
    return {at: held for at, held in in_float16(model).items() if held.kernel.cpu != kernels.NO_KERNEL}


def unsafe_in_float16(model: Model) -> dict[NodeId, Accumulation]:
    """Where the sizes are unknown, a node passes if a cast has judged it at those that it was given."""
    nodes = ((node_id, held.node) for node_id, held in in_float16(model).items())
    return {
        node_id: held
        for node_id, held in accumulations(model, nodes).items()
        if held.is_unsafe and not (held.terms is None and TERMS_ATTRIBUTE in held.node.attrs)
    }
