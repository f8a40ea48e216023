"""Operators that keep the best of boxes that overlap.

Boxes stay in a table of images by rows by columns, with a flag for each row. No shape then depends on a
value, which `torch.export` would refuse.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from mxinspect.backends.torch.operators.detection import (
    Floats,
    Format,
    box_centres,
    box_corners,
    box_overlap,
    decoded_boxes,
)
from mxinspect.backends.torch.registry import operator, require, rounded_once
from mxinspect.ops.anchors import proposal_sides


def _rows_by(rows: Tensor, flags: Tensor, order: Tensor) -> tuple[Tensor, Tensor]:
    return rows.gather(1, order[..., None].expand(-1, -1, rows.shape[2])), flags.gather(1, order)


def _positions_like(x: Tensor) -> Tensor:
    return torch.arange(x.shape[1], device=x.device)


def _best_rows(rows: Tensor, scores: Tensor, valid: Tensor, most: int = 0) -> tuple[Tensor, Tensor]:
    """The rows and their flags, from the highest valid score down. Equal scores keep their order.

    Not every runtime that a module is exported to sorts stably, so the last sort is on distinct keys.
    """
    scores, order = scores.masked_fill(~valid, -math.inf).sort(dim=1, descending=True)
    ranks = (scores != scores.roll(1, 1)).long().cumsum(1)
    order = order.gather(1, (ranks * scores.shape[1] + order).argsort(dim=1))
    return _rows_by(rows, valid, order[:, :most] if most > 0 else order)


def _flagged_rows(rows: Tensor, flags: Tensor) -> Tensor:
    """These rows first, and then rows of -1."""
    keys = (~flags).long() * flags.shape[1] + _positions_like(flags)
    rows, flags = _rows_by(rows, flags, keys.argsort(dim=1))
    return rows.masked_fill(~flags[..., None], -1)


def _survivors(boxes: Tensor, valid: Tensor, classes: Tensor | None, threshold: float) -> Tensor:
    """Among boxes in order of score: True for each that no survivor of its class before it covers."""
    boxes = boxes.detach()
    classes = torch.zeros_like(valid, dtype=torch.long) if classes is None else classes.long()
    if torch.compiler.is_exporting():
        return _survivors_one_by_one(boxes, valid, classes, threshold)
    kept = torch.zeros_like(valid)
    size = 256  # rows of overlaps at a time: few trips to a GPU, and memory linear in the boxes
    for image, flags in enumerate(valid):
        waiting = flags.nonzero()[:, 0]
        while len(block := waiting[:size]):
            covers = box_overlap(boxes[image, block, None], boxes[image, waiting]) > threshold
            covers &= classes[image, block, None] == classes[image, waiting]
            alive = torch.ones(len(block), dtype=torch.bool, device="cpu")
            for place, spared in enumerate(~covers[:, :size].triu(1).cpu()):
                if alive[place]:
                    alive &= spared
            kept[image, block[alive]] = True
            waiting = waiting[size:][~covers[alive, size:].any(0)]
    return kept


def _survivors_one_by_one(boxes: Tensor, valid: Tensor, classes: Tensor, threshold: float) -> Tensor:
    """Slower, but a loop that `torch.export` can record."""

    def step(waiting: Tensor, kept: Tensor) -> tuple[Tensor, Tensor]:
        best = (waiting * _positions_like(waiting).add(1).flip(0)).argmax(1, keepdim=True)
        covers = box_overlap(boxes.gather(1, best[..., None].expand(-1, -1, 4)), boxes) > threshold
        covers = covers & (classes.gather(1, best) == classes)
        others = waiting.scatter(1, best, False)
        return others & ~covers, kept | (waiting & ~others)

    valid = valid.contiguous()
    return torch.while_loop(lambda waiting, _: waiting.any(), step, (valid, torch.zeros_like(valid)))[1]


@operator("_contrib_box_nms")
@rounded_once
def box_nms(
    x: Tensor,
    *,
    overlap_thresh: float,
    valid_thresh: float,
    topk: int,
    coord_start: int,
    score_index: int,
    id_index: int,
    background_id: int,
    force_suppress: bool,
    in_format: Format,
    out_format: Format,
) -> Tensor:
    if topk == 0:
        return x
    rows = x.reshape(-1, *x.shape[-2:])
    valid = rows[..., score_index] > valid_thresh
    if id_index >= 0:
        valid = valid & (rows[..., id_index] != background_id)
    rows, valid = _best_rows(rows, rows[..., score_index], valid, topk)
    before, boxes, after = rows.tensor_split([coord_start, coord_start + 4], 2)
    classes = None if force_suppress or id_index < 0 else rows[..., id_index]
    kept = _survivors(box_corners(boxes, in_format), valid, classes, overlap_thresh)
    if in_format != out_format:  # MXNet takes a negative first coordinate for an empty row
        converted = box_centres(boxes) if out_format == "center" else box_corners(boxes)
        rows = torch.cat([before, torch.where(boxes[..., :1] < 0, boxes, converted), after], 2)
    return F.pad(_flagged_rows(rows, kept), (0, 0, 0, x.shape[-2] - rows.shape[1]), value=-1).reshape(x.shape)


@operator("_contrib_MultiBoxDetection")
@rounded_once
def multibox_detection(
    chances: Tensor,
    offsets: Tensor,
    anchors: Tensor,
    *,
    clip: bool,
    threshold: float,
    nms_threshold: float,
    force_suppress: bool,
    variances: Floats,
    nms_topk: int,
) -> Tensor:
    scores, classes = chances[:, 1:].max(1)
    boxes = decoded_boxes(offsets.unflatten(1, (-1, 4)), box_centres(anchors), variances)
    found = torch.cat([classes[..., None], scores[..., None], boxes.clamp(0, 1) if clip else boxes], 2)
    unsorted = _flagged_rows(found, scores >= threshold)
    if not 0 < nms_threshold <= 1:
        return unsorted
    rows, valid = _best_rows(found, scores, scores >= threshold, nms_topk)
    below = nms_threshold * (1 - 2**-23)  # here an overlap of just the threshold suppresses too
    kept = _survivors(rows[..., 2:], valid, None if force_suppress else rows[..., 0], below)
    # A row that is suppressed, or is not among the best, loses only its class.
    rest = unsorted[:, rows.shape[1] :]
    classes = F.pad(rows[..., 0].masked_fill(~kept, -1), (0, rest.shape[1]), value=-1)
    rows = torch.cat([rows.masked_fill(~valid[..., None], -1), rest], 1)
    return torch.cat([classes[..., None], rows[..., 1:]], 2)


@operator("_contrib_Proposal", "_contrib_MultiProposal")
@rounded_once
def proposal(
    chances: Tensor,
    offsets: Tensor,
    pictures: Tensor,
    *,
    rpn_pre_nms_top_n: int,
    rpn_post_nms_top_n: int,
    threshold: float,
    rpn_min_size: int,
    scales: Floats,
    ratios: Floats,
    feature_stride: int,
    output_score: bool,
    iou_loss: bool,
) -> list[Tensor]:
    """`pictures` has the height, the width and the scale of each. A box includes its last pixel."""
    images, channels, height, width = chances.shape
    sides = chances.new_tensor(proposal_sides(feature_stride, scales, ratios))
    kinds = len(scales) * len(ratios)
    require(channels == 2 * kinds, f"its {kinds} anchors need {2 * kinds} scores, not {channels}")

    def up_to(count: int) -> Tensor:
        return torch.arange(count, dtype=chances.dtype, device=chances.device)

    # From here on, the axes are image, row, column, anchor and coordinate.
    scores = chances[:, kinds:].movedim(1, 3)[..., None]
    offsets = offsets.movedim(1, 3).unflatten(3, (kinds, 4))
    places = torch.stack(torch.meshgrid(up_to(width), up_to(height), indexing="xy"), -1)[:, :, None]
    pictures = pictures[:, None, None, None]
    extent, least = pictures[..., :2].flip(-1), pictures[..., 2:] * rpn_min_size
    anchors = torch.cat(torch.broadcast_tensors((places + 0.5) * feature_stride, sides), -1)
    boxes = box_corners(anchors) + offsets if iou_loss else decoded_boxes(offsets, anchors, (1, 1, 1, 1))
    low, high = (corner.minimum(extent - 1).relu() for corner in (boxes[..., :2], boxes[..., 2:] - 1))
    small = (high - low + 1 < least).any(-1, keepdim=True)
    padding = (places >= (extent / feature_stride).floor()).any(-1, keepdim=True)
    margin = small * least / 2
    rows = torch.cat([low - margin, high + margin, scores.masked_fill(small | padding, -1)], -1).flatten(1, 3)
    every = torch.ones_like(rows[..., 4], dtype=torch.bool)
    rows, every = _best_rows(rows, rows[..., 4], every, rpn_pre_nms_top_n)
    kept = _survivors(torch.cat([rows[..., :2], rows[..., 2:4] + 1], 2), every, None, threshold)
    order = up_to(rpn_post_nms_top_n).long() % kept.sum(1, keepdim=True)  # too few survivors are repeated
    rows = _flagged_rows(rows, kept).gather(1, order[..., None].expand(-1, -1, 5))
    numbers = up_to(images)[:, None, None].expand(-1, rpn_post_nms_top_n, 1)
    return list(torch.cat([numbers, rows], 2).flatten(0, 1).split(5, 1)[: 1 + output_score])
