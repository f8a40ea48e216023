"""Operators that rearrange, repeat or join."""

import math
from collections.abc import Sequence
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from mxinspect.backends.torch.registry import Shape, axis_of, operator, require
from mxinspect.backends.torch.tensors import scalar_of


def _decoded(sizes: Sequence[int], codes: Sequence[int]) -> list[int]:
    """0 keeps a size, -1 is inferred, -2 keeps the rest, -3 merges two, -4 splits one as the next two say."""
    result: list[int] = []
    left, rest = list(sizes), iter(codes)
    for code in rest:
        used = {-2: len(left), -3: 2}.get(code, 1)
        require(code >= -4, f"{code} is not one of its codes")
        require(code > 0 or code == -1 or used <= len(left), f"its data has too few dimensions for {codes}")
        taken, left = left[:used], left[used:]
        if code == -4:
            first, second = next(rest, 0), next(rest, 0)
            parts = [taken[0] // second, second] if first == -1 else [first, second]
            parts[1] = taken[0] // first if second == -1 else second
            require(math.prod(parts) == taken[0], f"it cannot split {taken[0]} into {first} and {second}")
            result += parts
        else:
            result += {0: taken, -2: taken, -3: [math.prod(taken)]}.get(code, [code])
    return result


@operator("Reshape")
def reshape(x: Tensor, *, shape: Shape, reverse: bool, target_shape: Shape, keep_highest: bool) -> Tensor:
    if not shape:  # the first spelling, in which 0 is inferred
        sizes = [size or -1 for size in target_shape]
        return x.reshape([x.shape[0], *sizes[1:]] if keep_highest else sizes)
    return x.reshape(_decoded(x.shape[::-1], shape[::-1])[::-1] if reverse else _decoded(x.shape, shape))


@operator("_np_reshape")
def numpy_reshape(x: Tensor, *, newshape: Shape, order: Literal["C"]) -> Tensor:
    return x.reshape(newshape)


@operator("_npx_reshape")
def extended_reshape(x: Tensor, *, newshape: Shape, reverse: bool, order: Literal["C"]) -> Tensor:
    """-2 keeps a size, -3 drops a 1, -4 keeps the rest, -5 merges two, -6 splits one as the next two say."""
    step = -1 if reverse else 1
    sizes: list[int] = []
    left, codes = list(x.shape[::step]), iter(newshape[::step])
    for code in codes:
        used = {-4: len(left), -5: 2}.get(code, 1)
        taken, left = left[:used], left[used:]
        if code == -6:
            first, second = next(codes), next(codes)
            sizes += [
                taken[0] // second if first == -1 else first,
                taken[0] // first if second == -1 else second,
            ]
        else:
            sizes += {-2: taken, -3: [], -4: taken, -5: [math.prod(taken)]}.get(code, [code])
    return x.reshape(sizes[::step])


@operator("reshape_like")
def reshape_like(
    x: Tensor,
    like: Tensor,
    *,
    lhs_begin: int | None,
    lhs_end: int | None,
    rhs_begin: int | None,
    rhs_end: int | None,
) -> Tensor:
    sizes = list(x.shape)
    sizes[lhs_begin:lhs_end] = like.shape[rhs_begin:rhs_end]
    return x.reshape(sizes)


@operator("Flatten")
def flatten(x: Tensor) -> Tensor:
    return x.reshape(x.shape[0], -1)


@operator("expand_dims")
def expand_dims(x: Tensor, *, axis: int) -> Tensor:
    return x.unsqueeze(axis)


@operator("_np_squeeze")
def numpy_squeeze(x: Tensor, *, axis: Shape | None) -> Tensor:
    require(all(x.shape[one] == 1 for one in axis or ()), f"axis {axis} of {tuple(x.shape)} is not of size 1")
    return x.squeeze() if axis is None else x.squeeze(axis)


@operator("squeeze")
def squeeze(x: Tensor, *, axis: Shape | None) -> Tensor:
    return torch.atleast_1d(numpy_squeeze(x, axis=axis))


@operator("transpose", "_np_transpose")
def transpose(x: Tensor, *, axes: Shape) -> Tensor:
    return x.permute(axes or tuple(reversed(range(x.ndim))))


@operator("SwapAxis")
def swap_axes(x: Tensor, *, dim1: int, dim2: int) -> Tensor:
    return x.transpose(dim1, dim2)


@operator("_np_moveaxis")
def move_axes(x: Tensor, *, source: Shape, destination: Shape) -> Tensor:
    return x.movedim(source, destination)


@operator("reverse", "_npi_flip")
def flip(x: Tensor, *, axis: Shape) -> Tensor:
    return x.flip(axis or tuple(range(x.ndim)))


@operator("_np_roll")
def roll(x: Tensor, *, shift: Shape, axis: Shape | None) -> Tensor:
    return x.roll(shift) if axis is None else x.roll(shift * len(axis) if len(shift) == 1 else shift, axis)


@operator("depth_to_space")
def depth_to_space(x: Tensor, *, block_size: int) -> Tensor:
    """The block is the outer part of the channel axis; in `pixel_shuffle` it is the inner."""
    batch, _, height, width = x.shape
    blocks = x.reshape(batch, block_size, block_size, -1, height, width).permute(0, 3, 4, 1, 5, 2)
    return blocks.reshape(batch, -1, height * block_size, width * block_size)


@operator("space_to_depth")
def space_to_depth(x: Tensor, *, block_size: int) -> Tensor:
    blocks = x.unflatten(3, (-1, block_size)).unflatten(2, (-1, block_size))
    return blocks.permute(0, 3, 5, 1, 2, 4).flatten(1, 3)


@operator("tile")
def tile(x: Tensor, *, reps: Shape) -> Tensor:
    return x.tile(reps)


@operator("repeat")
def repeat(x: Tensor, *, repeats: int, axis: int | None) -> Tensor:
    return x.repeat_interleave(repeats, axis)


@operator("broadcast_to")
def broadcast_to(x: Tensor, *, shape: Shape) -> Tensor:
    require(len(shape) == x.ndim, f"it cannot broadcast {tuple(x.shape)} to {shape}")
    return x.expand([size or -1 for size in shape])


@operator("_npi_broadcast_to")
def numpy_broadcast_to(x: Tensor, *, shape: Shape) -> Tensor:
    return x.expand([-1 if size < 0 else size for size in shape])


@operator("broadcast_axis")
def broadcast_axis(x: Tensor, *, axis: Shape, size: Shape) -> Tensor:
    sizes = {axis_of(one, x.ndim): length for one, length in zip(axis, size, strict=True)}
    return x.expand([sizes.get(one, -1) for one in range(x.ndim)])


@operator("broadcast_like")
def broadcast_like(x: Tensor, like: Tensor, *, lhs_axes: Shape | None, rhs_axes: Shape | None) -> Tensor:
    if lhs_axes:
        return broadcast_axis(x, axis=lhs_axes, size=tuple(like.shape[axis] for axis in rhs_axes or ()))
    require(like.ndim == x.ndim, f"it cannot broadcast {tuple(x.shape)} to {tuple(like.shape)}")
    return x.expand_as(like)


@operator("Concat", "_rnn_param_concat")
def concat(*parts: Tensor, dim: int) -> Tensor:
    return torch.cat(parts, dim)


@operator("_npi_concatenate")
def numpy_concatenate(*parts: Tensor, axis: int | None) -> Tensor:
    return torch.cat([part.flatten() for part in parts]) if axis is None else torch.cat(parts, axis)


@operator("_npi_vstack")
def vstack(*parts: Tensor) -> Tensor:
    return torch.vstack(parts)


@operator("_npi_hstack")
def hstack(*parts: Tensor) -> Tensor:
    return torch.hstack(parts)


@operator("_npi_dstack")
def dstack(*parts: Tensor) -> Tensor:
    return torch.dstack(parts)


@operator("stack", "_npi_stack")
def stack(*parts: Tensor, axis: int) -> Tensor:
    return torch.stack(parts, axis)


@operator("Pad")
def pad(
    x: Tensor, *, mode: Literal["constant", "edge", "reflect"], pad_width: Shape, constant_value: float
) -> Tensor:
    require(len(pad_width) == 2 * x.ndim and not any(pad_width[:4]), "it can pad only the spatial axes")
    require(x.is_floating_point(), "it can pad only floats")
    widths = [width for axis in reversed(range(2, x.ndim)) for width in pad_width[2 * axis : 2 * axis + 2]]
    if mode == "constant":
        return F.pad(x, widths, value=scalar_of(constant_value, x.dtype))
    return F.pad(x, widths, "replicate" if mode == "edge" else "reflect")


@operator("_npi_pad")
def numpy_pad(
    x: Tensor, *, pad_width: tuple[Shape, ...], mode: Literal["constant"], constant_value: float
) -> Tensor:
    widths = [width for pair in reversed(pad_width) for width in pair]
    return F.pad(x, widths, value=scalar_of(constant_value, x.dtype))
