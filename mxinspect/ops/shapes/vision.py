"""Resampling, images, regions and boxes."""

import struct

from mxinspect.ops.shapes.call import BATCH, CHANNELS, HEIGHT, WIDTH, Call, Outputs, Use
from mxinspect.ops.shapes.sizes import Size, Sizes, applied, product
from mxinspect.ops.shapes.windows import image


def upsampling(call: Call) -> Outputs:
    attrs = call.attrs
    batch, channels, extent = image(call)
    if attrs.sample_type == "bilinear":
        call.want(1, (channels, 1, *[2 * attrs.scale - attrs.scale % 2] * 2))
        call.require(
            channels, "equal", attrs.num_filter, f"has num_filter={attrs.num_filter}, and gets {{0}}"
        )
    height, width = (size * attrs.scale for size in extent)
    for position in range(1, call.count) if attrs.sample_type == "nearest" else ():
        # Each further input is scaled to the output's size, by one whole factor for both sides.
        call.want(position, (batch, channels if attrs.multi_input_mode == "sum" else None, None, None))
        _, more, rows, columns = call.sizes(position, 4)
        reason = f"cannot scale {{{position}}} by a whole factor to {attrs.scale} times the size of {{0}}"
        call.require(
            call.divided(height, rows, reason), "equal", call.divided(width, columns, reason), reason
        )
        if attrs.multi_input_mode == "concat":
            channels += more
    return [(batch, channels, height, width)]


def _extent_of_second(call: Call) -> Sizes:
    """The height and width of an input that is read for its shape alone."""
    return (call.sizes(1, 4) if call.shapes[1] is None else call.at_least(4, 1))[2:4]


def _float32(number: float) -> float:
    return struct.unpack("f", struct.pack("f", number))[0]


def _scaled(size: Size, scale: float) -> Size:
    """MXNet multiplies in float32, which decides the size when the product is nearly whole."""
    if scale == int(scale):
        return size * int(scale)
    return int(_float32(_float32(scale) * size)) if isinstance(size, int) else applied(_scaled, size, scale)


def _odd_scaled(size: Size, scale: float) -> Size:
    if not isinstance(size, int):
        return applied(_odd_scaled, size, scale)
    return _scaled(size - 1, scale) + 1 if size % 2 else _scaled(size, scale)


_ROUNDINGS = {
    "to_even_down": lambda size: size // 2 * 2,
    "to_even_up": lambda size: (size + 1) // 2 * 2,
    "to_odd_down": lambda size: (size + 1) // 2 * 2 - 1,
    "to_odd_up": lambda size: size // 2 * 2 + 1,
}


def bilinear_resize(call: Call) -> Outputs:
    attrs = call.attrs
    batch, channels, (height, width) = image(call)
    if attrs.mode == "like":
        height, width = _extent_of_second(call)
    elif attrs.mode in _ROUNDINGS:
        height, width = map(_ROUNDINGS[attrs.mode], (height, width))
    elif attrs.scale_height is None:
        height, width = attrs.height, attrs.width
    else:
        scaled = _odd_scaled if attrs.mode == "odd_scale" else _scaled
        height, width = (
            scaled(height, attrs.scale_height),
            scaled(width, attrs.scale_width or attrs.scale_height),
        )
    return [(batch, channels, height, width)]


def crop(call: Call) -> Outputs:
    batch, channels, extent = image(call)
    window = _extent_of_second(call) if call.count > 1 else call.attrs.h_w[:2]
    offsets = (0, 0) if call.attrs.center_crop else call.attrs.offset[:2]
    wanted = "the height and width of {1}" if call.count > 1 else "×".join(map(str, window))
    where = f" at offset {offsets}" if any(offsets) else ""
    for size, length, offset in zip(extent, window, offsets, strict=True):
        call.require(size, "at least", offset + length, f"cannot crop {wanted}{where} from {{0}}")
    return [(batch, channels, *window)]


def grid_generator(call: Call) -> Outputs:
    if call.attrs.transform_type == "warp":
        call.want(0, (None, 2, None, None))
        return [call.sizes(rank=4)]
    call.want(0, (None, 6))
    return [(call.sizes(rank=2)[0], 2, *call.attrs.target_shape[:2])]


def bilinear_sampler(call: Call) -> Outputs:
    batch, channels, _ = image(call)
    call.want(1, (batch, 2, None, None))
    return [(batch, channels, *call.sizes(1, 4)[2:])]


def spatial_transformer(call: Call) -> Outputs:
    batch, channels, _ = image(call)
    call.want(1, (batch, 6))
    return [(batch, channels, *call.attrs.target_shape[:2])]


def _picture(call: Call) -> Sizes:
    """An image with its channels last, or a batch of them."""
    if call.shapes[0] is None:
        call.likely_ranks.append((0, 4))
    data = call.ranked((3, 4))
    call.means(0, (BATCH + HEIGHT + WIDTH + CHANNELS)[-len(data) :])
    return data


def _gray_or_color(call: Call, channels: Size) -> None:
    call.require(channels, "stretches", 3, "needs 1 or 3 channels, and gets {0}")


def augment_picture(call: Call) -> Outputs:
    data = call.sizes(rank=3)
    _gray_or_color(call, data[-1])
    return [data]


def normalize_picture(call: Call) -> Outputs:
    """Its channels come first."""
    data = call.ranked((3, 4))
    _gray_or_color(call, data[-3])
    for key in ("mean", "std"):
        if (count := len(getattr(call.attrs, key))) != 1:
            call.require(data[-3], "equal", count, f"has {count} values of {key}, and gets {{0}}")
    return [data]


def to_tensor(call: Call) -> Outputs:
    *batch, height, width, channels = _picture(call)
    return [(*batch, channels, height, width)]


def crop_picture(call: Call) -> Outputs:
    *batch, height, width, channels = _picture(call)
    attrs = call.attrs
    _gray_or_color(call, channels)
    reason = f"cannot crop {attrs.height}×{attrs.width} at x={attrs.x}, y={attrs.y} from {{0}}"
    call.require(height, "at least", attrs.y + attrs.height, reason)
    call.require(width, "at least", attrs.x + attrs.width, reason)
    return [(*batch, attrs.height, attrs.width, channels)]


def _side_at_same_ratio(side: Size, other: Size, shorter: int) -> Size:
    if isinstance(side, int) and isinstance(other, int):
        return side * shorter // min(side, other)
    return applied(_side_at_same_ratio, side, other, shorter)


def resize_picture(call: Call) -> Outputs:
    (*batch, height, width, channels), size = _picture(call), call.attrs.size
    if len(size) == 1 and call.attrs.keep_ratio:
        return [
            (
                *batch,
                _side_at_same_ratio(height, width, size[0]),
                _side_at_same_ratio(width, height, size[0]),
                channels,
            )
        ]
    return [(*batch, size[-1], size[0], channels)]


def _regions(call: Call, columns: int = 5) -> tuple[Size, Size]:
    """How many regions there are, and the channels of the map that they are cut from."""
    channels = image(call)[1]
    call.want(1, (None, columns))
    call.uses[1] = Use("regions")
    return call.sizes(1, 2)[0], channels


def region_pooling(call: Call) -> Outputs:
    regions, channels = _regions(call)
    if getattr(call.attrs, "position_sensitive", False):
        bins = product(call.attrs.pooled_size)
        channels = call.divided(channels, bins, f"cannot share the channels of {{0}} among {bins} bins")
    return [(regions, channels, *call.attrs.pooled_size)]


def rotated_region_pooling(call: Call) -> Outputs:
    return [(*_regions(call, 6), *call.attrs.pooled_size)]


def position_sensitive_pooling(call: Call) -> Outputs:
    attrs, (regions, channels) = call.attrs, _regions(call)
    if call.count > 2:
        parts = attrs.part_size or attrs.pooled_size
        offsets = product(call.sizes(2, 4)[1:])
        call.require(
            offsets, "at least", 2 * parts**2, f"needs offsets for {parts}×{parts} parts, and gets {{2}}"
        )
    needed = attrs.output_dim * (attrs.group_size or attrs.pooled_size) ** 2
    call.require(channels, "at least", needed, f"needs {needed} channels, and gets {{0}}")
    return [(regions, attrs.output_dim, attrs.pooled_size, attrs.pooled_size)]


def _proposals(call: Call, count: Size) -> Outputs:
    batch, scores, extent = image(call)
    call.want(1, (batch, 2 * scores, *extent))
    call.want(2, (batch, 3))
    call.uses[2] = Use("image size")
    return [(count, 5), (count, 1)] if call.attrs.output_score else [(count, 5)]


def proposals(call: Call) -> Outputs:
    # MXNet finds this out only when it runs.
    call.require(call.sizes(rank=4)[0], "equal", 1, "takes one image at a time, and gets {0}")
    return _proposals(call, call.attrs.rpn_post_nms_top_n)


def proposals_of_a_batch(call: Call) -> Outputs:
    return _proposals(call, call.sizes(rank=4)[0] * call.attrs.rpn_post_nms_top_n)


def anchors(call: Call) -> Outputs:
    if call.shapes[0] is None:
        call.likely_ranks.append((0, 4))
        return [(1, None, 4)]
    data = call.at_least(4)
    return [(1, data[2] * data[3] * (len(call.attrs.sizes) + len(call.attrs.ratios) - 1), 4)]


def detections(call: Call) -> Outputs:
    batch, _, count = call.sizes(rank=3)
    call.want(1, (batch, 4 * count))
    call.want(2, (1, count, 4))
    return [(batch, count, 6)]


def detection_targets(call: Call) -> Outputs:
    count, batch = call.sizes(rank=3)[1], call.sizes(1, 3)[0]
    call.require(call.sizes(1)[2], "at least", 5, "needs labels of a class and a box, and gets {1}")
    call.want(0, (1, None, 4))
    call.want(2, (None, None, count))
    return [(batch, 4 * count), (batch, 4 * count), (batch, count)]


def overlaps(call: Call) -> Outputs:
    a, b = (call.at_least(2, position, extra=None) for position in (0, 1))
    call.equal((a[-1], b[-1]), (4, 4), "needs boxes of 4 numbers, and gets {0} and {1}")
    return [a[:-1] + b[:-1]]


def matching(call: Call) -> Outputs:
    data = call.at_least(2, extra=1)
    return [data[:-1], (*data[:-2], data[-1])]


def suppress_boxes(call: Call) -> Outputs:
    data, attrs = call.at_least(2), call.attrs
    columns = max(attrs.coord_start + 3, attrs.score_index, attrs.id_index) + 1
    call.require(data[-1], "at least", columns, f"needs {columns} numbers for each box, and gets {{0}}")
    return [data]


def encode_boxes(call: Call) -> Outputs:
    for position, shape in enumerate([(None, None)] * 2 + [(None, None, 4)] * 2 + [(4,)] * 2):
        call.want(position, shape)
    anchors = call.sizes(2, 3)
    for position in (0, 1):
        call.want(position, anchors[:2])
    call.want(3, (anchors[0], None, 4))
    return [anchors] * 2


def decode_boxes(call: Call) -> Outputs:
    call.want(0, (None, None, 4))
    call.want(1, (1, None, 4))
    data = call.sizes(rank=3)
    call.want(1, (1, data[1], 4))
    return [data]
