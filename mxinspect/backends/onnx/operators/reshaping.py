"""Operators that rearrange, repeat or join."""

from collections.abc import Sequence
from typing import Literal

from mxinspect.backends.onnx.builder import Builder
from mxinspect.backends.onnx.operators.slicing import FIRST, LAST, sliced
from mxinspect.backends.onnx.registry import Shape, axis_of, operator, require
from mxinspect.backends.onnx.values import Size, Sizes, Unsupported, Value
from mxinspect.model.dtypes import FLOATS
from mxinspect.ops.shapes.sizes import product


def output_shape(g: Builder) -> Sizes:
    """Inference has read the attributes that say it, so they need no second reading here."""
    if g.output_shapes[0] is None:
        raise Unsupported("a tensor whose number of axes is not known")
    return g.output_shapes[0]


def flat(g: Builder, x: Value) -> Value:
    return g.reshape(x, [product(x.shape)])


@operator("Reshape", ignores=("shape", "reverse", "target_shape", "keep_highest"))
@operator("reshape_like", ignores=("lhs_begin", "lhs_end", "rhs_begin", "rhs_end"))
def reshape(g: Builder, x: Value, like: Value | None = None) -> Value:
    return g.reshape(x, output_shape(g))


@operator("_np_reshape", "_npx_reshape", ignores=("newshape", "reverse"))
def numpy_reshape(g: Builder, x: Value, *, order: Literal["C"]) -> Value:
    return g.reshape(x, output_shape(g))


@operator("Flatten")
def flatten(g: Builder, x: Value) -> Value:
    return x if x.sizes and x.ndim == 2 else g.add("Flatten", x)


@operator("expand_dims")
def expand_dims(g: Builder, x: Value, *, axis: int) -> Value:
    return g.unsqueeze(x, [axis])


def _ones(g: Builder, x: Value, axis: Shape | None) -> Sequence[int]:
    """With no axis named, a free size would come and go."""
    return [one for one, size in enumerate(x.shape) if g.fixed(size) == 1] if axis is None else axis


@operator("_np_squeeze")
def numpy_squeeze(g: Builder, x: Value, *, axis: Shape | None) -> Value:
    return g.squeeze(x, _ones(g, x, axis) if x.ndim else [])


@operator("squeeze")
def squeeze(g: Builder, x: Value, *, axis: Shape | None) -> Value:
    axes = _ones(g, x, axis)
    return g.reshape(x, output_shape(g)) if len(axes) == x.ndim else g.squeeze(x, axes)


@operator("transpose", "_np_transpose")
def transpose(g: Builder, x: Value, *, axes: Shape | None) -> Value:
    return g.transpose(x, [axis_of(axis, x.ndim) for axis in axes or reversed(range(x.ndim))])


@operator("SwapAxis")
def swap_axes(g: Builder, x: Value, *, dim1: int, dim2: int) -> Value:
    order = list(range(x.ndim))
    order[dim1], order[dim2] = order[dim2], order[dim1]
    return g.transpose(x, order)


@operator("_np_moveaxis")
def move_axes(g: Builder, x: Value, *, source: Shape, destination: Shape) -> Value:
    moves = {to % x.ndim: one % x.ndim for one, to in zip(source, destination, strict=True)}
    others = (axis for axis in range(x.ndim) if axis not in moves.values())
    return g.transpose(x, [moves[place] if place in moves else next(others) for place in range(x.ndim)])


@operator("reverse", "_npi_flip")
def flip(g: Builder, x: Value, *, axis: Shape) -> Value:
    return sliced(g, x, {axis_of(one, x.ndim): (-1, FIRST, -1) for one in axis or range(x.ndim)})


@operator("_np_roll")
def roll(g: Builder, x: Value, *, shift: Shape, axis: Shape | None) -> Value:
    if axis is None:
        return g.reshape(roll(g, flat(g, x), shift=shift, axis=(0,)), x.shape)
    for one, places in zip(axis, shift * len(axis) if len(shift) == 1 else shift, strict=True):
        size = x.shape[one]
        if cut := -places - -places // size * size:
            parts = (sliced(g, x, {one: bounds}) for bounds in ((cut, LAST, 1), (0, cut, 1)))
            x = g.add("Concat", *parts, axis=one, shape=x.shape)
    return x


@operator("depth_to_space")
def depth_to_space(g: Builder, x: Value, *, block_size: int) -> Value:
    return g.add("DepthToSpace", x, blocksize=block_size)


@operator("space_to_depth")
def space_to_depth(g: Builder, x: Value, *, block_size: int) -> Value:
    return g.add("SpaceToDepth", x, blocksize=block_size)


@operator("tile")
def tile(g: Builder, x: Value, *, reps: Shape) -> Value:
    x = g.unsqueeze(x, range(len(reps) - x.ndim))
    return g.add("Tile", x, [1] * (x.ndim - len(reps)) + list(reps)) if set(reps) - {1} else x


@operator("repeat")
def repeat(g: Builder, x: Value, *, repeats: int, axis: int | None) -> Value:
    x, axis = (flat(g, x), 0) if axis is None else (x, axis_of(axis, x.ndim))
    if repeats == 1:
        return x
    if x.ndim == 4 and axis > 1 and repeats == 2 and x.dtype in ("float16", "float32"):  # as YOLO upsamples
        scales = g.constant([repeats if one == axis else 1 for one in range(4)], "float32")
        return g.add(
            "Resize", x, None, scales, coordinate_transformation_mode="asymmetric", nearest_mode="floor"
        )
    if x.shape[axis] == 1:
        return _expanded(g, x, output_shape(g))
    x = g.unsqueeze(x, [axis + 1])
    copies = _expanded(g, x, [*x.shape[: axis + 1], repeats, *x.shape[axis + 2 :]])
    return g.reshape(copies, output_shape(g))


def _expanded(g: Builder, x: Value, shape: Sequence[Size]) -> Value:
    """A size that stays is written as 1, so that a free one need not be looked up."""
    if x.shape == tuple(shape):
        return x
    sizes = [None] * (len(shape) - x.ndim) + [*x.shape]
    return g.add(
        "Expand", x, [1 if new == old else new for old, new in zip(sizes, shape, strict=True)], shape=shape
    )


@operator("broadcast_to", "_npi_broadcast_to", ignores=("shape",))
@operator("broadcast_axis", ignores=("axis", "size"))
@operator("broadcast_like", ignores=("lhs_axes", "rhs_axes"))
def broadcast(g: Builder, x: Value, like: Value | None = None) -> Value:
    return _expanded(g, x, output_shape(g))


@operator("Concat", "_rnn_param_concat")
def concat(g: Builder, *parts: Value, dim: int) -> Value:
    return g.add("Concat", *parts, axis=dim) if len(parts) > 1 else parts[0]


@operator("_npi_concatenate")
def numpy_concatenate(g: Builder, *parts: Value, axis: int | None) -> Value:
    return concat(g, *(flat(g, part) if axis is None else part for part in parts), dim=axis or 0)


@operator("_npi_vstack")
def vstack(g: Builder, *parts: Value) -> Value:
    return concat(g, *(g.unsqueeze(part, range(2 - part.ndim)) for part in parts), dim=0)


@operator("_npi_hstack")
def hstack(g: Builder, *parts: Value) -> Value:
    return concat(g, *(g.unsqueeze(part, range(1 - part.ndim)) for part in parts), dim=int(parts[0].ndim > 1))


@operator("_npi_dstack")
def dstack(g: Builder, *parts: Value) -> Value:
    added = {0: [0, 1, 2], 1: [0, 2], 2: [2]}
    return concat(g, *(g.unsqueeze(part, added.get(part.ndim, [])) for part in parts), dim=2)


@operator("stack", "_npi_stack")
def stack(g: Builder, *parts: Value, axis: int) -> Value:
    return concat(g, *(g.unsqueeze(part, [axis]) for part in parts), dim=axis)


@operator("Pad")
def pad(
    g: Builder,
    x: Value,
    *,
    mode: Literal["constant", "edge", "reflect"],
    pad_width: Shape,
    constant_value: float,
) -> Value:
    require(len(pad_width) == 2 * x.ndim and not any(pad_width[:4]), "it can pad only the spatial axes")
    require(x.dtype in FLOATS, "it can pad only floats")
    fill = constant_value if mode == "constant" and constant_value else None
    return g.add("Pad", x, [*pad_width[::2], *pad_width[1::2]], fill, mode=mode)


@operator("_npi_pad")
def numpy_pad(
    g: Builder, x: Value, *, pad_width: tuple[Shape, ...], mode: Literal["constant"], constant_value: float
) -> Value:
    return g.add("Pad", x, [pair[side] for side in (0, 1) for pair in pad_width], constant_value or None)
