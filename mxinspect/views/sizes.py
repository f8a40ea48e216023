"""How large a model is, and the shapes along its edges, for the inputs as given or else as guessed."""

import os
from collections.abc import Mapping, Sequence

from mxinspect.errors import RunFailed
from mxinspect.inference.shapes import infer_shapes
from mxinspect.model import Model, Tensor
from mxinspect.text import listed, printable, shape_text, size_text


def size_facts(model: Model) -> list[tuple[str, str]]:
    """Labels and texts. A figure that cannot be worked out is left out."""
    from mxinspect.inference.totals import totals

    found = totals(model)
    facts = [] if found.parameters is None else [("Parameters", f"{found.parameters:,}")]
    if found.multiply_adds is not None and found.activation_bytes is not None:
        facts += [
            ("Multiply-adds", f"{found.multiply_adds:,}"),
            ("Activations", size_text(found.activation_bytes)),
        ]
        remarks = dict.fromkeys(found.guessed, " (guessed)")
        remarks |= {name: f" (from {os.path.basename(file)})" for name, file in found.stated.items()}
        fed = (f"{name} {shape_text(x)}{remarks.get(name, '')}" for name, x in found.inputs.items())
        if found.inputs:
            facts.append(("Counted for", printable(listed(fed))))
    return facts


def shown_shapes(model: Model) -> tuple[Mapping[Tensor, Sequence[object]], Mapping[str, Sequence[int]], str]:
    """The tensors' and the inputs'. Where no guess fits: all that is known without one, and the reason."""
    from mxinspect.inference.inputs.guessing import guess_inputs  # the first picture does not wait for it

    if model.graph is None:
        return {}, {}, ""
    try:
        inputs, shapes = guess_inputs(model)
    except RunFailed as error:
        return infer_shapes(model).tensors, {}, str(error)
    return shapes.tensors, inputs, ""
