"""Pooling over regions of interest. A region is an image's number and four corners."""

import torch
import torch.nn.functional as F
from torch import Tensor

from mxinspect.backends.torch.registry import Shape, operator, require, rounded_once


def _region_parts(x: Tensor, regions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """An image that exists, the corners, and whether that image was asked for. If not, MXNet gives zeros."""
    require(regions.shape[1:] == (5,), "each of its regions needs an image's number and four corners")
    asked = regions[:, 0].long()
    image = asked.clamp(0, x.shape[0] - 1)
    return image, regions[:, 1:].detach(), (image == asked)[:, None, None, None]


def _pixel_bags(x: Tensor, image: Tensor, rows: Tensor, columns: Tensor, shares: Tensor | None) -> Tensor:
    """Each bin pools its pixels as a bag does words: by a weighted sum, or else by the maximum."""
    pixels = (image[:, None, None] * x.shape[2] + rows)[:, :, None, :, None] * x.shape[3]
    pixels = (pixels + columns[:, None, :, None]).flatten(3).flatten(0, 2)
    if not torch.jit.is_tracing():  # there a size is a tensor
        torch._check(pixels.shape[1] > 0)  # which torch.export cannot see for itself
    table = x.movedim(1, 3).flatten(0, 2).contiguous()
    if shares is None:
        y = F.embedding_bag(pixels, table, mode="max")
    else:
        y = F.embedding_bag(pixels, table, mode="sum", per_sample_weights=shares.flatten(3).flatten(0, 2))
    return y.unflatten(0, (-1, rows.shape[1], columns.shape[1])).movedim(3, 1)


def _bilinear_samples(start: Tensor, length: Tensor, bins: int, samples: int, size: int) -> list[Tensor]:
    """Along one axis, as regions by bins by neighbours: the pixels that a bin reads, and their shares."""
    start, step = start[:, None, None], length[:, None, None] / bins
    counts = torch.full_like(step, samples) if samples > 0 else step.ceil().nan_to_num(0)
    most = samples if samples > 0 else counts.max().clamp(min=1).long().item()
    numbers = torch.arange(most, device=start.device)
    points = start + torch.arange(bins, device=start.device)[:, None] * step
    points = points + (numbers + 0.5) * step / counts.clamp(min=1)
    shares = ((numbers < counts) & (points >= -1) & (points <= size)) / counts.clamp(min=1)
    points = points.nan_to_num(0).clamp(0, size - 1)
    before, beyond = points.long(), points.frac()
    pixels = torch.cat([before, (before + 1).clamp(max=size - 1)], 2)
    return [pixels, torch.cat([shares * (1 - beyond), shares * beyond], 2)]


@operator("_contrib_ROIAlign")
@rounded_once
def roi_align(
    x: Tensor,
    regions: Tensor,
    *,
    pooled_size: Shape,
    spatial_scale: float,
    sample_ratio: int,
    position_sensitive: bool,
    aligned: bool,
) -> Tensor:
    (height, width), (image, corners, exists) = x.shape[2:], _region_parts(x, regions)
    left, top, right, bottom = (corners * spatial_scale - 0.5 * aligned).unbind(1)
    tall, wide = (side if aligned else side.clamp(min=1) for side in (bottom - top, right - left))
    rows, down = _bilinear_samples(top, tall, pooled_size[0], sample_ratio, height)
    columns, across = _bilinear_samples(left, wide, pooled_size[1], sample_ratio, width)
    y = _pixel_bags(x, image, rows, columns, down[:, :, None, :, None] * across[:, None, :, None])
    if position_sensitive:  # each bin reads channels of its own
        bins = pooled_size[0] * pooled_size[1]
        y = y.flatten(2).unflatten(1, (-1, bins)).diagonal(0, 2, 3).unflatten(2, pooled_size)
    return y.masked_fill(~exists, 0)


def _rounded_away(x: Tensor) -> Tensor:
    return x.sign() * (x.abs() + 0.5).floor()


def _bin_edges(length: Tensor, bins: int) -> Tensor:
    """Regions by one more than the bins."""
    return torch.arange(bins + 1, device=length.device) * (length[:, None] / bins)


def _window_pixels(start: Tensor, end: Tensor, bins: int, size: int) -> list[Tensor]:
    """Along one axis: each bin's pixels, with the last repeated to fill a row, and whether it has any."""
    edges = _bin_edges((end - start + 1).clamp(min=1), bins)
    first, stop = (
        (edge + start[:, None]).nan_to_num(0).clamp(0, size).long()
        for edge in (edges[:, :-1].floor(), edges[:, 1:].ceil())
    )
    steps = torch.arange((stop - first).max().clamp(min=1).item(), device=start.device)
    return [(first[..., None] + steps).minimum(stop[..., None] - 1).clamp(min=0), stop > first]


@operator("ROIPooling")
@rounded_once
def roi_pooling(x: Tensor, regions: Tensor, *, pooled_size: Shape, spatial_scale: float) -> Tensor:
    image, corners, exists = _region_parts(x, regions)
    left, top, right, bottom = _rounded_away(corners * spatial_scale).unbind(1)
    rows, has_rows = _window_pixels(top, bottom, pooled_size[0], x.shape[2])
    columns, has_columns = _window_pixels(left, right, pooled_size[1], x.shape[3])
    y = _pixel_bags(x, image, rows, columns, None)
    return y.masked_fill(~(exists & has_rows[:, None, :, None] & has_columns[:, None, None]), 0)


def _bin_shares(start: Tensor, end: Tensor, bins: int, size: int) -> Tensor:
    """Regions by bins by places along one axis: how much each place counts in the mean of each bin."""
    edges = _bin_edges((end - start).clamp(min=0.1), bins)[..., None] + start[:, None, None]
    places = torch.arange(size, device=start.device)
    inside = ((places >= edges[:, :-1].floor()) & (places < edges[:, 1:].ceil())).to(start.dtype)
    return inside / inside.sum(2, keepdim=True).clamp(min=1)


@operator("_contrib_PSROIPooling")
@rounded_once
def position_sensitive_pooling(
    x: Tensor, regions: Tensor, *, spatial_scale: float, output_dim: int, pooled_size: int, group_size: int
) -> Tensor:
    (batch, _, height, width), groups = x.shape, group_size or pooled_size
    image, corners, exists = _region_parts(x, regions)
    left, top, right, bottom = _rounded_away(corners).unbind(1)
    down = _bin_shares(top * spatial_scale, (bottom + 1) * spatial_scale, pooled_size, height)
    across = _bin_shares(left * spatial_scale, (right + 1) * spatial_scale, pooled_size, width)
    across = (image[:, None] == torch.arange(batch, device=x.device))[..., None, None] * across[:, None]
    of_bins = torch.arange(pooled_size, device=x.device) * groups // pooled_size
    x = x[:, : output_dim * groups**2].unflatten(1, (output_dim, groups, groups))
    x = x[:, :, of_bins][:, :, :, of_bins]
    return torch.einsum("rcijh,rih->rcij", torch.einsum("bcijhw,rbjw->rcijh", x, across), down) * exists


def _shifted_samples(starts: Tensor, step: Tensor, samples: int, size: int) -> list[Tensor]:
    """Along one axis, for each bin: the pixels that it reads, and their shares in its mean."""
    points = starts[..., None] + torch.arange(samples, device=starts.device) * step[..., None]
    inside = ((points >= -0.5) & (points <= size - 0.5)).to(points.dtype)
    shares = inside / inside.sum(-1, keepdim=True).clamp(min=1)
    points = points.nan_to_num(0).clamp(0, size - 1)
    before, beyond = points.long(), points.frac()
    pixels = torch.cat([before, (before + 1).clamp(max=size - 1)], -1)
    return [pixels, torch.cat([shares * (1 - beyond), shares * beyond], -1)]


@operator("_contrib_DeformablePSROIPooling")
@rounded_once
def deformable_pooling(
    x: Tensor,
    regions: Tensor,
    shifts: Tensor | None = None,
    *,
    spatial_scale: float,
    output_dim: int,
    group_size: int,
    pooled_size: int,
    part_size: int,
    sample_per_part: int,
    trans_std: float,
    no_trans: bool,
) -> Tensor:
    """Each class of channels moves each part of a region by its own share of the region's size."""
    (height, width), (image, corners, exists) = x.shape[2:], _region_parts(x, regions)
    bins, groups = torch.arange(pooled_size, device=x.device), group_size or pooled_size
    if shifts is None:
        shifts = x.new_zeros(1, 2, pooled_size, pooled_size)
    else:
        parts = (bins.to(x.dtype) / pooled_size * (part_size or pooled_size)).long()
        shifts = shifts[:, :, parts][:, :, :, parts].to(x.dtype) * trans_std
    classes = shifts.shape[1] // 2
    # From here on, the axes are regions, classes, and the rows and columns of bins.
    left, top, right, bottom = _rounded_away(corners)[..., None, None, None].unbind(1)

    def samples(low: Tensor, high: Tensor, places: Tensor, shift: Tensor, size: int) -> list[Tensor]:
        start = low * spatial_scale - 0.5
        length = ((high + 1) * spatial_scale - 0.5 - start).clamp(min=0.1)
        starts = places * (length / pooled_size) + start + shift * length
        return _shifted_samples(starts, length / pooled_size / sample_per_part, sample_per_part, size)

    rows, down = samples(top, bottom, bins[:, None], shifts[:, 1::2], height)
    columns, across = samples(left, right, bins, shifts[:, 0::2], width)
    group = bins * groups // pooled_size
    maps = (image[:, None] * classes + torch.arange(classes, device=x.device))[..., None, None]
    maps = (maps * groups + group[:, None]) * groups + group
    pixels = ((maps[..., None] * height + rows) * width)[..., None] + columns[..., None, :]
    shares = down[..., None] * across[..., None, :]
    table = x[:, : output_dim * groups**2].unflatten(1, (classes, -1, groups**2)).movedim(2, 5).flatten(0, 4)
    y = F.embedding_bag(
        pixels.flatten(4).flatten(0, 3),
        table.contiguous(),
        mode="sum",
        per_sample_weights=shares.flatten(4).flatten(0, 3),
    )
    y = y.unflatten(0, (-1, classes, pooled_size, pooled_size)).movedim(4, 2).flatten(1, 2)
    return y.masked_fill(~exists, 0)
