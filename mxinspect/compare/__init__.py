"""The judge, which says whether two programs agree, and the two jobs that only ask it."""

from mxinspect.compare.forward_test import judged_forward
from mxinspect.compare.layers.comparison import Comparison
from mxinspect.compare.layers.side_by_side import compare

__all__ = ["Comparison", "compare", "judged_forward"]
