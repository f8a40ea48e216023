"""Passes from one MXNet graph to another, arrays included. None needs a framework."""

from mxinspect.transforms.cutting import cut
from mxinspect.transforms.dequantizing import can_dequantize, dequantize
from mxinspect.transforms.gradient_stops import without_output_stops
from mxinspect.transforms.portability import Portable, portable
from mxinspect.transforms.tensor_names import node_label

__all__ = [
    "Portable",
    "can_dequantize",
    "cut",
    "dequantize",
    "node_label",
    "portable",
    "without_output_stops",
]
