"""Operators that keep the best of boxes that overlap.

ONNX's NonMaxSuppression gives a list of any length, and MXNet's outputs have a fixed size. So boxes stay in
a table of images by rows by columns, with a flag for each row.
"""

import math

from mxinspect.backends.onnx.builder import Builder
from mxinspect.backends.onnx.operators.detection import Floats, Format, centres, corners, decoded, halves
from mxinspect.backends.onnx.operators.resampling import grid_of
from mxinspect.backends.onnx.operators.sorting import distinct_values, order_by_grade, stable_order
from mxinspect.backends.onnx.registry import Attrs, operator, require, rounded_once
from mxinspect.backends.onnx.values import Size, Value
from mxinspect.ops.anchors import proposal_sides
from mxinspect.ops.shapes.sizes import product, smaller


def _column(g: Builder, rows: Value, index: int) -> Value:
    return g.add("Gather", rows, g.size(index), axis=rows.ndim - 1, shape=rows.shape[:-1])


def _taken(g: Builder, rows: Value, order: Value) -> Value:
    shape = (*order.shape, rows.shape[2])
    return g.add("GatherND", rows, g.unsqueeze(order, [2]), batch_dims=1, shape=shape)


def _best(g: Builder, rows: Value, scores: Value, most: int = 0) -> tuple[Value, Value]:
    """The rows and their scores, from the highest down. Equal scores keep their order."""
    count = smaller(rows.shape[1], most) if most > 0 else rows.shape[1]
    order = stable_order(g, scores, 1, count)
    return _taken(g, rows, order), g.add("GatherElements", scores, order, axis=1, shape=order.shape)


def _best_valid(g: Builder, rows: Value, scores: Value, valid: Value, most: int) -> tuple[Value, Value]:
    rows, scores = _best(g, rows, g.add("Where", valid, scores, -math.inf), most)
    return rows, scores > -math.inf


def _to_the_front(g: Builder, rows: Value, flags: Value) -> tuple[Value, Value]:
    ones = flags.to("int64")
    order = order_by_grade(g, ones, 1, flags.shape[1])
    return _taken(g, rows, order), g.add("GatherElements", ones, order, axis=1, shape=order.shape) > 0


def _blanked(g: Builder, rows: Value, flags: Value) -> Value:
    return g.add("Where", g.unsqueeze(flags, [2]), rows, -1)


def _lengthened(g: Builder, x: Value, count: Size, fill: float) -> Value:
    if count == x.shape[1]:
        return x
    pads = [0] * (x.ndim + 1) + [count - x.shape[1]] + [0] * (x.ndim - 2)
    return g.add("Pad", x, pads, fill, shape=(x.shape[0], count, *x.shape[2:]))


def _survivors(
    g: Builder,
    low: Value,
    high: Value,
    valid: Value | None,
    classes: Value | None,
    threshold: float,
    most: Size | None = None,
) -> Value:
    """Among boxes in order of score: true for each that no survivor before it covers."""
    images, count = low.shape[:2]
    # ONNX would turn a box that is inside out the right way. To MXNet it is empty.
    boxes = g.concat([low, g.add("Max", low, high)], 2).to("float32")
    boxes = g.add("Reshape", boxes, [0, 0, 4])  # OpenVINO must know this size before it runs
    # A box's score is its rank, so that no runtime settles a tie in its own way.
    ranks = g.size(count).to("float32") - g.arange(count, "float32")
    ranks = g.add("Expand", ranks, [images, count], shape=(images, count))
    scores = g.unsqueeze(ranks if valid is None else g.add("Where", valid, ranks, 0), [1])
    if classes is not None:  # a row of scores for each class that occurs
        classes = (classes if valid is None else g.add("Where", valid, classes, 0)).to("int64")
        occurring = g.unsqueeze(distinct_values(g, g.reshape(classes, [images * count])), [1])
        scores = g.add("Where", g.add("Equal", g.unsqueeze(classes, [1]), occurring), scores, 0)
    limits = (g.constant([limit], "float32") for limit in (min(threshold, 1), 0.5))
    chosen = g.add("NonMaxSuppression", boxes, scores, [most or count], *limits)
    places = g.add("Gather", chosen, [0, 2], axis=1)  # each row has an image, a class and a box
    ones = g.full(g.add("Gather", g.add("Shape", chosen), [0]), 1, "float32")
    return g.add("ScatterND", g.full((images, count), 0, "float32"), places, ones, shape=(images, count)) > 0


def _negative(name: str, threshold: float) -> str | None:
    return f"a negative {name}" if threshold < 0 else None


@operator("_contrib_box_nms", refuses=lambda attrs: _negative("overlap_thresh", attrs.overlap_thresh))
@rounded_once
def box_nms(
    g: Builder,
    x: Value,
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
) -> Value:
    if topk == 0:
        return x
    count, columns = x.shape[-2:]
    rows = g.reshape(x, (product(x.shape[:-2]), count, columns))
    scores = _column(g, rows, score_index)
    valid = scores > valid_thresh
    if id_index >= 0:
        valid = valid & ~g.add("Equal", _column(g, rows, id_index), background_id)
    rows, valid = _best_valid(g, rows, scores, valid, topk)
    classes = None if force_suppress or id_index < 0 else _column(g, rows, id_index)
    boxes = g.narrow(rows, 2, coord_start, 4)
    low, high = corners(*halves(g, boxes), in_format)
    kept = _survivors(g, low, high, valid, classes, overlap_thresh)
    if in_format != out_format:  # MXNet takes a negative first coordinate for an empty row
        converted = g.concat(centres(low, high) if out_format == "center" else (low, high), 2)
        boxes = g.add("Where", g.narrow(boxes, 2, 0, 1) < 0, boxes, converted)
        before = g.narrow(rows, 2, 0, coord_start)
        after = g.narrow(rows, 2, coord_start + 4, columns - coord_start - 4)
        rows = g.concat([part for part in (before, boxes, after) if part.shape[2] != 0], 2)
    return g.reshape(_lengthened(g, _blanked(g, *_to_the_front(g, rows, kept)), count, -1), x.shape)


@operator("_contrib_MultiBoxDetection")
@rounded_once
def multibox_detection(
    g: Builder,
    chances: Value,
    offsets: Value,
    anchors: Value,
    *,
    clip: bool,
    threshold: float,
    nms_threshold: float,
    force_suppress: bool,
    variances: Floats,
    nms_topk: int,
) -> Value:
    images, kinds, count = chances.shape
    objects = g.narrow(chances, 1, 1, kinds - 1)
    scores = g.reduce("ReduceMax", objects, [1])
    classes = g.add("ArgMax", objects, axis=1, keepdims=0, shape=scores.shape).to(scores.dtype)
    offsets = g.reshape(offsets, (images, count, 4))
    boxes = g.concat(decoded(g, offsets, centres(*halves(g, anchors)), variances), 2)
    boxes = g.add("Clip", boxes, 0, 1) if clip else boxes
    found = g.concat([g.unsqueeze(classes, [2]), g.unsqueeze(scores, [2]), boxes], 2)
    valid = scores >= threshold
    unsorted = _blanked(g, *_to_the_front(g, found, valid))
    if not 0 < nms_threshold <= 1:
        return unsorted
    rows, valid = _best_valid(g, found, scores, valid, nms_topk)
    classes, (low, high) = _column(g, rows, 0), halves(g, g.narrow(rows, 2, 2, 4))
    below = nms_threshold * (1 - 2**-23)  # here an overlap of just the threshold suppresses too
    kept = _survivors(g, low, high, valid, None if force_suppress else classes, below)
    # A row that is suppressed, or is not among the best, loses only its class.
    classes = _lengthened(g, g.add("Where", kept, classes, -1), count, -1)
    rows = _blanked(g, rows, valid)
    if (best := rows.shape[1]) != count:
        rows = g.concat([rows, g.narrow(unsorted, 1, best, count - best)], 1)
    return g.concat([g.unsqueeze(classes, [2]), g.narrow(rows, 2, 1, 5)], 2)


def _proposal_refused(attrs: Attrs) -> str | None:
    return _negative("threshold", attrs.threshold)


@operator("_contrib_Proposal", "_contrib_MultiProposal", refuses=_proposal_refused)
@rounded_once
def proposal(
    g: Builder,
    chances: Value,
    offsets: Value,
    pictures: Value,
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
) -> list[Value]:
    """`pictures` has the height, the width and the scale of each. A box includes its last pixel."""
    (images, channels, height, width), dtype = chances.shape, chances.dtype
    sides = g.constant(proposal_sides(feature_stride, scales, ratios), dtype)
    kinds = sides.shape[0]
    require(g.fixed(channels) == 2 * kinds, f"its {kinds} anchors need {2 * kinds} scores, not {channels}")
    # From here on, the axes are image, row, column, anchor and coordinate.
    scores = g.unsqueeze(g.move_axis(g.narrow(chances, 1, kinds, kinds), 1, 3), [4])
    offsets = g.reshape(g.move_axis(offsets, 1, 3), (images, height, width, kinds, 4))
    places = g.unsqueeze(grid_of(g, g.arange(height, dtype), g.arange(width, dtype)), [2])
    pictures = g.unsqueeze(pictures, [1, 2, 3])
    extent = g.add("Gather", pictures, [1, 0], axis=4, shape=(images, 1, 1, 1, 2))
    anchors = (places * feature_stride + feature_stride / 2, sides)
    if iou_loss:
        low, high = map(Value.__add__, corners(*anchors), halves(g, offsets))
    else:
        low, high = decoded(g, offsets, anchors, (1,))
    low, high = (g.add("Relu", g.add("Min", corner, extent - 1)) for corner in (low, high - 1))

    def on_either_axis(flags: Value) -> Value:
        return g.narrow(flags, 4, 0, 1) | g.narrow(flags, 4, 1, 1)

    least = g.narrow(pictures, 4, 2, 1) * rpn_min_size
    small = on_either_axis(high - low + 1 < least)
    padding = on_either_axis(places >= g.add("Floor", extent / feature_stride))
    margin = g.add("Where", small, least / 2, 0)
    rows = g.concat([low - margin, high + margin, g.add("Where", small | padding, -1, scores)], 4)
    rows = g.reshape(rows, (images, height * width * kinds, 5))
    rows, _ = _best(g, rows, _column(g, rows, 4), rpn_pre_nms_top_n)
    low, high = halves(g, rows)
    kept = _survivors(g, low, high + 1, None, None, threshold, rpn_post_nms_top_n)
    # Too few survivors are repeated.
    found = g.reduce("ReduceSum", kept.to("int64"), [1], keepdims=True)
    rows = _taken(g, _to_the_front(g, rows, kept)[0], g.add("Mod", g.arange(rpn_post_nms_top_n), found))
    shape = (images, rpn_post_nms_top_n, 1)
    numbers = g.add("Expand", g.unsqueeze(g.arange(images, dtype), [1, 2]), shape, shape=shape)
    rows = g.reshape(g.concat([numbers, rows], 2), (images * rpn_post_nms_top_n, 6))
    regions = g.narrow(rows, 1, 0, 5)
    return [regions, g.narrow(rows, 1, 5, 1)] if output_score else [regions]
