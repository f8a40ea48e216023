"""Operators that many checkpoints have and stock MXNet lacks, written as a user would replace them.

Each is a guess, since anybody may have changed the code behind a name.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from mxinspect.ops.symbols import Functions, Symbol


class WellKnown(NamedTuple):
    function: Callable[..., Any]
    description: str  # of the replacement


def _warp_ctc(
    F: Functions, data: Symbol, label: Symbol, label_length: str = "", input_length: str = ""
) -> Symbol:
    return F.softmax(data, axis=-1)


def _proposal(
    F: Functions,
    cls_prob: Symbol,
    bbox_pred: Symbol,
    im_info: Symbol,
    feat_stride: str = "16",
    scales: str = "(8, 16, 32)",
    ratios: str = "(0.5, 1, 2)",
    output_score: str = "False",
    rpn_pre_nms_top_n: str = "6000",
    rpn_post_nms_top_n: str = "300",
    threshold: str = "0.3",
    rpn_min_size: str = "16",
) -> Symbol:
    """The defaults are the Python operator's. Its scales and threshold differ from those of the stock one."""
    return F.contrib.Proposal(
        cls_prob,
        bbox_pred,
        im_info,
        feature_stride=feat_stride,
        scales=scales,
        ratios=ratios,
        output_score=output_score,
        rpn_pre_nms_top_n=rpn_pre_nms_top_n,
        rpn_post_nms_top_n=rpn_post_nms_top_n,
        threshold=threshold,
        rpn_min_size=rpn_min_size,
    )


# By the operator's name, or a Custom operator's `op_type`.
WELL_KNOWN = {
    "WarpCTC": WellKnown(_warp_ctc, "the softmax that it is at inference"),
    "proposal": WellKnown(_proposal, "_contrib_Proposal, MXNet's own form of Faster R-CNN's operator"),
}
