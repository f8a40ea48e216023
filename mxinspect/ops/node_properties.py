"""Properties of a node that depend on its attributes, or on more than one trait."""

from mxinspect.model import Node
from mxinspect.model.dtypes import FLOATS, SMALLEST
from mxinspect.ops import traits
from mxinspect.ops.catalogue import attributes, describe, has

# Attributes that take part in the arithmetic, and so are rounded to the operator's dtype.
_SCALARS = (
    "a_max a_min constant_value eps fill_value off_value on_value scalar slope start stop temperature value"
)
_SCALAR_KEYS = _SCALARS.split()
_WEIGHT_SIZES = {
    traits.DENSE: ("num_hidden",),
    traits.CONVOLUTION: ("num_filter",),
    traits.EMBEDDING: ("input_dim", "output_dim"),
}


def scalars(node: Node) -> dict[str, float]:
    """The scalar attributes that the node sets, and its default `eps` if that underflows in float16."""
    found = {key: node.number(key) for key in _SCALAR_KEYS if key in node.attrs}
    operator = describe(node.op)
    if operator and has(node, traits.SQUARES_INSIDE) and "eps" in operator.attributes:
        default = operator.attributes["eps"].read(None)
        if default < SMALLEST["float16"]:
            found.setdefault("eps", default)
    return {key: float(value) for key, value in found.items() if value is not None}


def formula(node: Node) -> str:
    """Such as "a*b" or "s/a", of the inputs a and b and the scalar s; empty unless it is that simple."""
    operator = describe(node.op)
    return operator.formula if operator else ""


def reads_only_shape(node: Node, position: int) -> bool:
    return position == len(node.inputs) - 1 and has(node, traits.READS_SHAPE)


def leaves_shape_open(node: Node) -> bool:
    """Whether it is a constant that leaves a size to its readers: a state's batch, or a range's length."""
    if has(node, traits.FILLS):
        return min(attributes(node).shape or (), default=0) <= 0
    return has(node, traits.COUNTS) and attributes(node).infer_range and attributes(node).stop is None


def weight_sizes(node: Node) -> tuple[str, ...]:
    """The attributes that give the sizes of its weight's first axes."""
    return next((keys for trait, keys in _WEIGHT_SIZES.items() if has(node, trait)), ())


def kernel_dtypes(node: Node) -> tuple[str, ...]:
    """The float dtypes that a cast may give this operator; for any other it inserts Casts."""
    operator = describe(node.op)
    return operator.kernels if operator else FLOATS


def cpu_lacks(node: Node, dtype: str) -> bool:
    """Whether stock MXNet has no CPU kernel for this operator on data of this dtype."""
    if node.is_variable or dtype not in FLOATS or has(node, traits.CASTS):
        return False
    if dtype == "bfloat16":  # a few operators have one, but only on some processors
        return True
    return (dtype == "float16" and has(node, traits.NO_CPU_FLOAT16)) or dtype not in kernel_dtypes(node)
