"""What every back end but MXNet's is given: plain float operators, as at inference."""

from typing import NamedTuple

from mxinspect.model import Model
from mxinspect.text import printable
from mxinspect.transforms.dequantizing import to_plain_floats
from mxinspect.transforms.draws import with_standard_draws
from mxinspect.transforms.gradient_stops import without_output_stops
from mxinspect.transforms.loss_heads import for_inference
from mxinspect.transforms.passes import Pass, run_passes

# An export applies them all. An engine applies them in this order, until it supports every node.
# To ask whether it would, it passes a graph with no arrays.
PASSES: tuple[Pass, ...] = (
    to_plain_floats,
    for_inference,
    without_output_stops,
    with_standard_draws,
)


class Portable(NamedTuple):
    model: Model
    notes: tuple[str, ...]  # what the user should know of the changes


def portable(model: Model) -> Portable:
    model.require_graph("An export")
    rewritten = run_passes(model, PASSES)
    return Portable(rewritten.model, tuple(map(printable, rewritten.notes)))
