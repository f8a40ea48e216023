"""Measuring one checkpoint against another: a diff, errors by layer, a safe cast, the proof of an export."""

from mxinspect.compare.against import judged_forward
from mxinspect.compare.comparison import Comparison
from mxinspect.compare.export_result import ExportResult
from mxinspect.compare.layer_by_layer import compare
from mxinspect.compare.proof import ProvenPlan, search

__all__ = [
    "Comparison",
    "ExportResult",
    "ProvenPlan",
    "compare",
    "judged_forward",
    "search",
]
