"""Convolutions and pooling: operators that slide a window over an image, a sound or a volume."""

from collections.abc import Sequence
from typing import Any

from mxinspect.ops.shapes.call import BATCH, CHANNELS, HEIGHT, STEPS, WIDTH, Call, Outputs
from mxinspect.ops.shapes.sizes import Size, Sizes, product

_EXTENTS = {1: STEPS, 2: HEIGHT + WIDTH, 3: STEPS + HEIGHT + WIDTH}


def _in_layout(call: Call, first: Any, channels: Any, extent: Sequence[Any]) -> tuple[Any, ...]:
    return (first, *extent, channels) if _channels_last(call) else (first, channels, *extent)


def _channels_last(call: Call) -> bool:
    return (getattr(call.attrs, "layout", None) or "").endswith("C")


def image(call: Call, dimensions: int = 2) -> tuple[Size, Size, Sizes]:
    """The batch size, the channels and the extent of the first input."""
    letters = _in_layout(call, BATCH, CHANNELS, _EXTENTS[dimensions])
    data = call.sizes(rank=dimensions + 2)
    call.means(0, "".join(letters))
    return (data[0], data[-1], data[1:-1]) if _channels_last(call) else (data[0], data[1], data[2:])


def _windows(attrs: Any) -> list[tuple[int, int, int]]:
    """The span, stride and padding along each axis."""
    count = len(attrs.kernel)
    gaps = getattr(attrs, "dilate", None) or (1,) * count
    strides, pads = attrs.stride or (1,) * count, attrs.pad or (0,) * count
    return [(gaps[n] * (attrs.kernel[n] - 1) + 1, strides[n], pads[n]) for n in range(count)]


def _window_counts(call: Call, extent: Sizes) -> list[Size]:
    convention = getattr(call.attrs, "pooling_convention", "valid")
    kernel = "×".join(map(str, call.attrs.kernel))
    sizes = []
    for size, (span, stride, pad) in zip(extent, _windows(call.attrs), strict=True):
        padded = size + 2 * pad
        if convention == "same":
            sizes.append((padded + stride - 1) // stride)
            continue
        call.require(
            padded, "at least", span, f"has a {kernel} kernel, too large for the {{0}} that reaches it"
        )
        sizes.append(1 + (padded - span + (stride - 1 if convention == "full" else 0)) // stride)
    return sizes


def convolution(call: Call, weight: int = 1) -> Outputs:
    attrs = call.attrs
    batch, channels, extent = image(call, len(attrs.kernel))
    reason = f"has {attrs.num_group} groups, which do not divide the channels of {{0}}"
    share = call.divided(channels, attrs.num_group, reason)
    call.want(weight, _in_layout(call, attrs.num_filter, share, attrs.kernel))
    if not attrs.no_bias:
        call.want(weight + 1, (attrs.num_filter,))
    output = _in_layout(call, batch, attrs.num_filter, _window_counts(call, extent))
    call.multiply_adds = (*output, share, *attrs.kernel)
    return [output]


def deformable_convolution(call: Call) -> Outputs:
    return _convolution_with_offsets(call, 1)


def modulated_convolution(call: Call) -> Outputs:
    return _convolution_with_offsets(call, 2)


def _convolution_with_offsets(call: Call, maps: int) -> Outputs:
    """Offsets, and perhaps a mask, come between the data and the weight, with a value per output pixel."""
    (output,) = convolution(call, 1 + maps)
    groups = call.attrs.num_deformable_group
    call.divided(
        call.sizes()[1], groups, f"has {groups} deformable groups, which do not divide the channels of {{0}}"
    )
    points = groups * product(call.attrs.kernel)
    for position, channels in enumerate((2 * points, points)[:maps], 1):
        call.want(position, (call.sizes()[0], channels, *(output or ())[2:]))
    return [output]


def deconvolution(call: Call) -> Outputs:
    attrs = call.attrs
    batch, channels, extent = image(call, len(attrs.kernel))
    share = attrs.num_filter // attrs.num_group
    call.want(1, _in_layout(call, channels, share, attrs.kernel))
    if not attrs.no_bias:
        call.want(2, (attrs.num_filter,))
    call.multiply_adds = (batch, channels, *extent, share, *attrs.kernel)
    if any(attrs.target_shape):  # MXNet reaches it by padding, which can only make the output smaller
        target = attrs.target_shape[: len(extent)]
        for size, (span, stride, _), wanted in zip(extent, _windows(attrs), target, strict=True):
            reason = f"cannot reach its target_shape of {target} from {{0}}"
            call.require(stride * (size - 1) + span, "at least", wanted, reason)
        return [_in_layout(call, batch, attrs.num_filter, target)]
    extras = attrs.adj or (0,) * len(extent)
    grown = [
        stride * (size - 1) + span - 2 * pad + extra
        for size, (span, stride, pad), extra in zip(extent, _windows(attrs), extras, strict=True)
    ]
    return [_in_layout(call, batch, attrs.num_filter, grown)]


def pooling(call: Call) -> Outputs:
    if not call.attrs.global_pool:
        batch, channels, extent = image(call, len(call.attrs.kernel))
        return [_in_layout(call, batch, channels, _window_counts(call, extent))]
    if call.shapes[0] is None:
        call.likely_ranks.append((0, 4))
    layout = getattr(call.attrs, "layout", None)
    rank = len(call.sizes(rank=len(layout)) if layout else call.ranked((3, 4, 5)))
    batch, channels, extent = image(call, rank - 2)
    return [_in_layout(call, batch, channels, [1] * len(extent))]


def pooling_v1(call: Call) -> Outputs:
    call.want(0, [None] * 4)
    return pooling(call)


def adaptive_pooling(call: Call) -> Outputs:
    batch, channels, _ = image(call)
    return [(batch, channels, *((call.attrs.output_size or (1,)) * 2)[:2])]


def image_to_columns(call: Call) -> Outputs:
    batch, channels, extent = image(call, len(call.attrs.kernel))
    return [(batch, channels * product(call.attrs.kernel), product(_window_counts(call, extent)))]


def columns_to_image(call: Call) -> Outputs:
    batch, rows, columns = call.sizes(rank=3)
    windows = product(_window_counts(call, call.attrs.output_size))
    call.require(columns, "equal", windows, f"needs {windows} columns for its output_size, and gets {{0}}")
    channels = call.divided(rows, product(call.attrs.kernel), "cannot fold {0} with its kernel")
    return [(batch, channels, *call.attrs.output_size)]


def correlation(call: Call) -> Outputs:
    attrs = call.attrs
    batch, _, extent = image(call)
    call.want(1, call.sizes())
    border = attrs.max_displacement + (attrs.kernel_size - 1) // 2
    sizes = [(size + 2 * (attrs.pad_size - border) + attrs.stride1 - 1) // attrs.stride1 for size in extent]
    for size in sizes:
        call.require(size, "at least", 1, "has a neighborhood too large for {0}")
    return [(batch, (attrs.max_displacement // attrs.stride2 * 2 + 1) ** 2, *sizes)]
