"""Applies an operator's dtype promotion to what is known of its inputs so far."""

from collections.abc import Sequence

from mxinspect.inference.dtypes.groups import TiedTensors
from mxinspect.model import Node
from mxinspect.ops import PROMOTED, PROMOTIONS, Signature


def promoted(node: Node, signature: Signature, inputs: Sequence[TiedTensors]) -> Signature:
    """The signature with its inputs untied, and a dtype for each output.

    Where the promotion changes nothing, as for floats of one dtype, the ports stay tied, so that evidence
    from later in the graph still reaches the inputs.
    """
    rule = PROMOTIONS[str(signature.promotion)]
    tied = [group for group, port in zip(inputs, signature.inputs, strict=True) if port.type == "T"]
    known = [group.winner() for group in tied or inputs]
    likely = next(filter(None, known), "float32") if tied else "float32"
    dtypes = [dtype or likely for dtype in known]
    if tied and set(dtypes) == {rule(node, dtypes, 0)}:
        return signature
    return signature._replace(
        inputs=tuple(
            port._replace(type=f"U{index}") if port.type == "T" and index else port
            for index, port in enumerate(signature.inputs)
        ),
        outputs=tuple(
            port._replace(type=rule(node, dtypes, index)) if port.type in ("T", PROMOTED) else port
            for index, port in enumerate(signature.outputs)
        ),
    )
