"""Pooling over regions of interest. A region is an image's number and four corners."""

from mxinspect.backends.onnx.builder import Builder
from mxinspect.backends.onnx.registry import Shape, operator, rounded_once
from mxinspect.backends.onnx.values import Size, Value


def _parts(g: Builder, x: Value, regions: Value) -> tuple[Value, Value, Value]:
    """An image that exists, the corners, and whether that image was asked for. If not, MXNet gives zeros."""
    asked = g.narrow(regions, 1, 0, 1).to("int64")
    image = g.add("Clip", asked, 0, x.shape[0] - 1)
    return image, g.narrow(regions, 1, 1, 4), g.unsqueeze(g.add("Equal", image, asked), [2, 3])


@operator("_contrib_ROIAlign")
@rounded_once
def roi_align(
    g: Builder,
    x: Value,
    regions: Value,
    *,
    pooled_size: Shape,
    spatial_scale: float,
    sample_ratio: int,
    position_sensitive: bool,
    aligned: bool,
) -> Value:
    (rows, columns), (image, corners, exists) = pooled_size, _parts(g, x, regions)
    places = "half_pixel" if aligned else "output_half_pixel" if g.opset >= 16 else None
    y = g.add(
        "RoiAlign",
        x,
        corners,
        g.squeeze(image, [1]),
        output_height=rows,
        output_width=columns,
        spatial_scale=spatial_scale,
        sampling_ratio=max(sample_ratio, 0),
        coordinate_transformation_mode=places,
        shape=(regions.shape[0], x.shape[1], rows, columns),
    )
    if position_sensitive:  # each bin reads channels of its own
        bins = rows * columns
        kept = (regions.shape[0], g.fixed(x.shape[1]) // bins)
        diagonal = range(0, bins * bins, bins + 1)
        y = g.add("Gather", g.reshape(y, (*kept, bins * bins)), diagonal, axis=2, shape=(*kept, bins))
        y = g.reshape(y, (*kept, rows, columns))
    return g.add("Where", exists, y, 0)


@operator("ROIPooling")
@rounded_once
def roi_pooling(g: Builder, x: Value, regions: Value, *, pooled_size: Shape, spatial_scale: float) -> Value:
    image, corners, exists = _parts(g, x, regions)
    regions = g.concat([image.to(x.dtype), corners], 1)
    y = g.add("MaxRoiPool", x, regions, pooled_shape=pooled_size, spatial_scale=spatial_scale)
    return g.add("Where", exists, y, 0)


def _shares(g: Builder, start: Value, end: Value, bins: int, size: Size) -> Value:
    """Regions by bins by places along one axis: how much each place counts in the mean of each bin."""
    edges = g.arange(bins + 1, start.dtype) * (g.add("Max", end - start, 0.1) / bins) + start
    edges, places = g.unsqueeze(edges, [2]), g.arange(size, start.dtype)
    first, last = g.add("Floor", g.narrow(edges, 1, 0, bins)), g.add("Ceil", g.narrow(edges, 1, 1, bins))
    inside = ((places >= first) & (places < last)).to(start.dtype)
    return inside / g.add("Max", g.reduce("ReduceSum", inside, [2], keepdims=True), 1)


@operator("_contrib_PSROIPooling")
@rounded_once
def position_sensitive_pooling(
    g: Builder,
    x: Value,
    regions: Value,
    *,
    spatial_scale: float,
    output_dim: int,
    pooled_size: int,
    group_size: int,
) -> Value:
    (batch, _, height, width), groups = x.shape, group_size or pooled_size
    x = g.narrow(x, 1, 0, output_dim * groups**2)
    x = g.reshape(x, (batch, output_dim, groups, groups, height, width))
    for axis in (2, 3) if groups != pooled_size else ():
        x = g.add("Gather", x, [place * groups // pooled_size for place in range(pooled_size)], axis=axis)
    corners = g.narrow(regions, 1, 1, 4)
    rounded = g.add("Sign", corners) * g.add("Floor", g.add("Abs", corners) + 0.5)
    corners = (rounded + g.constant([0, 0, 1, 1], x.dtype)) * spatial_scale
    left, top, right, bottom = (g.narrow(corners, 1, column, 1) for column in range(4))
    of_image = g.add("Equal", g.narrow(regions, 1, 0, 1).to("int64"), g.arange(batch)).to(x.dtype)
    across = g.unsqueeze(of_image, [2, 3]) * g.unsqueeze(_shares(g, left, right, pooled_size, width), [1])
    rows = g.add("Einsum", x, across, equation="bcijhw,rbjw->rcijh")
    return g.add("Einsum", rows, _shares(g, top, bottom, pooled_size, height), equation="rcijh,rih->rcij")


def _shifted_samples(g: Builder, starts: Value, step: Value, samples: int, size: Size) -> list[Value]:
    """Along one axis, for each bin: the pixels that it reads, and their shares in its mean."""
    points = g.unsqueeze(starts, [4]) + g.arange(samples, starts.dtype) * g.unsqueeze(step, [4])
    last = g.size(size - 1).to(points.dtype)
    inside = ((points >= -0.5) & (points <= last + 0.5)).to(points.dtype)
    shares = inside / g.add("Max", g.reduce("ReduceSum", inside, [4], keepdims=True), 1)
    points = g.add("Clip", points, 0, last)
    before = g.add("Floor", points)
    beyond = points - before
    pixels = g.concat([before, g.add("Ceil", points)], 4).to("int64")
    return [pixels, g.concat([shares * (1 - beyond), shares * beyond], 4)]


@operator("_contrib_DeformablePSROIPooling")
@rounded_once
def deformable_pooling(
    g: Builder,
    x: Value,
    regions: Value,
    shifts: Value | None = None,
    *,
    spatial_scale: float,
    output_dim: int,
    group_size: int,
    pooled_size: int,
    part_size: int,
    sample_per_part: int,
    trans_std: float,
    no_trans: bool,
) -> Value:
    """Each class of channels moves each part of a region by its own share of the region's size."""
    import numpy as np

    (batch, _, height, width), (image, corners, exists) = x.shape, _parts(g, x, regions)
    bins, groups, count = np.arange(pooled_size), group_size or pooled_size, regions.shape[0]
    if shifts is None:
        shifts = g.constant(np.zeros((1, 2, pooled_size, pooled_size)), x.dtype)
    else:
        parts = (bins.astype(x.dtype) / pooled_size * (part_size or pooled_size)).astype(int).tolist()
        shape = (*shifts.shape[:2], pooled_size, pooled_size)
        shifts = g.add("Gather", g.add("Gather", shifts, parts, axis=2), parts, axis=3, shape=shape)
        shifts = shifts.to(x.dtype) * trans_std
    classes = g.fixed(shifts.shape[1]) // 2
    # From here on, the axes are regions, classes, and the rows and columns of bins.
    corners = g.unsqueeze(g.add("Sign", corners) * g.add("Floor", g.add("Abs", corners) + 0.5), [2, 3])

    def samples(axis: int, places: Value, size: Size) -> list[Value]:
        start = g.narrow(corners, 1, axis, 1) * spatial_scale - 0.5
        length = g.add("Max", (g.narrow(corners, 1, axis + 2, 1) + 1) * spatial_scale - 0.5 - start, 0.1)
        shape = (shifts.shape[0], classes, pooled_size, pooled_size)
        shift = g.add("Gather", shifts, range(axis, 2 * classes, 2), axis=1, shape=shape)
        starts = places * (length / pooled_size) + start + shift * length
        return _shifted_samples(g, starts, length / pooled_size / sample_per_part, sample_per_part, size)

    columns, across = samples(0, g.constant(bins, x.dtype), width)
    rows, down = samples(1, g.constant(bins[:, None], x.dtype), height)
    group, channels = bins * groups // pooled_size, output_dim // classes
    of_bins = (np.arange(classes)[:, None, None] * groups + group[:, None]) * groups + group
    maps = g.unsqueeze(image * (classes * groups**2), [2, 3, 4]) + g.constant(of_bins[..., None], "int64")
    rows = (maps * g.size(height) + rows) * g.size(width)
    x = g.narrow(x, 1, 0, output_dim * groups**2)
    x = g.move_axis(g.reshape(x, (batch * classes, channels, groups**2 * height * width)), 1, 2)
    table, means = g.add("Reshape", x, [-1, channels]), []
    for row in range(2 * sample_per_part):  # all at once would take a gigabyte for a detector's regions
        shares = g.unsqueeze(g.narrow(down, 4, row, 1) * across, [4])
        means.append(g.add("MatMul", shares, g.add("Gather", table, g.narrow(rows, 4, row, 1) + columns)))
    y = g.add(
        "Squeeze", g.add("Sum", *means), [4], shape=(count, classes, pooled_size, pooled_size, channels)
    )
    y = g.reshape(g.move_axis(y, 4, 2), (count, output_dim, pooled_size, pooled_size))
    return g.add("Where", exists, y, 0)
