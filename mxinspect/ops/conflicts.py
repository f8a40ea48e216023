"""What MXNet demands of a node's attributes beyond their types, whatever its inputs are.

A fault is "late" if MXNet finds it only when it infers shapes or runs the node. It finds the others when it
loads the graph.
"""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from mxinspect.ops.attribute_types import UNKNOWN_RANK
from mxinspect.text import counted

Conflicts = Iterator[tuple[str, str, str]]  # an attribute's name, and BadAttribute's cause and fault
Check = Callable[[Any], Conflicts]


def all_of(*checks: Check) -> Check:
    return lambda attrs: (conflict for check in checks for conflict in check(attrs))


def at_least(low: int, *keys: str) -> Check:
    """For attributes that hold a number, or a tuple of them."""
    return lambda attrs: _at_least(attrs, low, *keys)


def one_of(key: str, *values: object) -> Check:
    def check(attrs: Any) -> Conflicts:
        if getattr(attrs, key) not in values:
            yield key, f"must be {' or '.join(map(str, values))}", "late"

    return check


def not_none(*keys: str) -> Check:
    """For attributes whose type allows None, though the operator does not."""

    def check(attrs: Any) -> Conflicts:
        for key in keys:
            if getattr(attrs, key) is None or getattr(attrs, key) is UNKNOWN_RANK:
                yield key, "must be given, and not as None", "late"

    return check


def not_empty(key: str) -> Check:
    return lambda attrs: _min_length(attrs, 1, key)


def same_length(first: str, second: str) -> Check:
    def check(attrs: Any) -> Conflicts:
        if len(getattr(attrs, first) or ()) != len(getattr(attrs, second) or ()):
            yield second, f"must be as long as {first}", "late"

    return check


def convolution_window(attrs: Any) -> Conflicts:
    yield from _rank(attrs, "kernel", (1, 2, 3), "kernel")
    yield from _like_the_kernel(attrs, "rank")
    yield from _convolution(attrs)


def deconvolution_window(attrs: Any) -> Conflicts:
    yield from convolution_window(attrs)
    if len(attrs.kernel) == 3 and max(attrs.dilate, default=1) > 1:
        yield "dilate", "must be 1 for a kernel of 3 sizes", "late"
    if attrs.target_shape and all(attrs.target_shape):  # it then takes the place of pad and adj
        if len(attrs.target_shape) < len(attrs.kernel):
            yield "target_shape", _as_the_kernel(attrs), "late"
    elif any(adj >= stride for adj, stride in zip(attrs.adj, attrs.stride or (1, 1, 1), strict=False)):
        yield "adj", "must be less than the stride", "late"


def _convolution(attrs: Any) -> Conflicts:
    yield from _layout(attrs)
    yield from _at_least(attrs, 1, "kernel", "stride", "dilate")
    if attrs.num_group < 1 or attrs.num_filter % attrs.num_group:
        yield "num_group", f"must divide num_filter, which is {attrs.num_filter}", "late"


def convolution_v1_window(attrs: Any) -> Conflicts:
    yield from _rank(attrs, "kernel", (2, 3))
    yield from _cover_the_kernel(attrs, "stride", "dilate", "pad")
    yield from _convolution(attrs)


def modulated_window(attrs: Any) -> Conflicts:
    yield from deformable_window(attrs)
    yield from _at_least(attrs, 1, "im2col_step")


def deformable_window(attrs: Any) -> Conflicts:
    yield from _rank(attrs, "kernel", (2,))
    yield from _cover_the_kernel(attrs, "stride", "dilate", "pad")
    yield from _convolution(attrs)
    yield from _at_least(attrs, 1, "num_deformable_group")


def column_window(attrs: Any) -> Conflicts:
    yield from _rank(attrs, "kernel", (1, 2, 3))
    yield from _like_the_kernel(attrs, "other")
    yield from _at_least(attrs, 1, "kernel", "stride", "dilate")


def pooling_window(attrs: Any) -> Conflicts:
    yield from _no_zeros(attrs, "kernel", "stride")
    if not attrs.global_pool:
        yield from _rank(attrs, "kernel", (1, 2, 3), "kernel")
        yield from _layout(attrs)
        yield from _cover_the_kernel(attrs, "stride", "pad")
        yield from _at_least(attrs, 1, "kernel", "stride")
        if attrs.pooling_convention == "same" and len(attrs.kernel) > 1:
            yield "pooling_convention", "is for a kernel of one size only", "late"
    if attrs.pool_type == "lp" and attrs.p_value is None:
        yield "pool_type", "needs a p_value", "late"
    elif attrs.pool_type == "lp":
        yield from one_of("p_value", 1, 2, 3)(attrs)


def pooling_v1_window(attrs: Any) -> Conflicts:
    yield from _no_zeros(attrs, "kernel", "stride")
    if not attrs.global_pool:
        yield from _rank(attrs, "kernel", (1, 2, 3))
        yield from _cover_the_kernel(attrs, "stride", "pad")
        yield from _at_least(attrs, 1, "kernel", "stride")


def region_window(attrs: Any) -> Conflicts:
    yield from _rank(attrs, "pooled_size", (2,))
    yield from _no_zeros(attrs, "pooled_size")


def slice_bounds(attrs: Any) -> Conflicts:
    yield from same_length("begin", "end")(attrs)
    if attrs.step:
        yield from same_length("begin", "step")(attrs)
    if 0 in attrs.step:
        yield "step", "must have no step of 0", "late"


def split_points(attrs: Any) -> Conflicts:
    yield from _at_least(attrs, 0, "sections")
    points = list(attrs.indices)
    if not attrs.sections and (points[:1] != [0] or points != sorted(points)):
        yield "indices", "must start at 0 and ascend", "late"
    elif not attrs.sections and attrs.squeeze_axis and points != list(range(len(points))):
        yield "squeeze_axis", "needs parts of size 1", "late"


def pad_widths(attrs: Any) -> Conflicts:
    yield from _rank(attrs, "pad_width", (8, 10), "late")
    if any(attrs.pad_width[:4]):
        yield "pad_width", "must be 0 for the first two axes", "late"


def crop_window(attrs: Any) -> Conflicts:
    if attrs.num_args == 1:
        yield from _height_and_width(attrs, "h_w", 1)
    if not attrs.center_crop:
        yield from _height_and_width(attrs, "offset", 0)


def sampling_grid(attrs: Any) -> Conflicts:
    if attrs.transform_type == "affine":
        yield from _height_and_width(attrs, "target_shape", 1)


def picture_size(attrs: Any) -> Conflicts:
    yield from _rank(attrs, "size", (1, 2), "late")
    yield from _at_least(attrs, 1, "size")
    yield from one_of("interp", 0, 1, 2, 3, 4, 5)(attrs)  # OpenCV's methods


def box_columns(attrs: Any) -> Conflicts:
    yield from _at_least(attrs, 0, "coord_start", "score_index")
    for key in ("score_index", "id_index"):
        if 0 <= getattr(attrs, key) - attrs.coord_start < 4:
            yield key, "names a column that holds a coordinate", "late"
    if attrs.id_index == attrs.score_index:
        yield "id_index", "names the column that holds the score", "late"


def broadcast_axes(attrs: Any) -> Conflicts:
    if attrs.lhs_axes is not None and attrs.rhs_axes is not None:
        yield from _min_length(attrs, 1, "lhs_axes")
        yield from same_length("lhs_axes", "rhs_axes")(attrs)


def roll_shifts(attrs: Any) -> Conflicts:
    yield from _min_length(attrs, 1, "shift")
    if attrs.axis is not None:
        yield from _min_length(attrs, 1, "axis")
    if len(attrs.shift or ()) > 1:
        yield from same_length("axis", "shift")(attrs)


def correlation_window(attrs: Any) -> Conflicts:
    yield from _at_least(attrs, 1, "stride1", "stride2")
    if attrs.kernel_size % 2 == 0:
        yield "kernel_size", "must be odd", "late"


def integer_range(attrs: Any) -> Conflicts:
    if attrs.high <= attrs.low:
        yield "high", "must be above low", "late"


def reshape_target(attrs: Any) -> Conflicts:
    if attrs.shape is UNKNOWN_RANK and not attrs.target_shape:
        yield "shape", "must not be None", "late"


def resize_scales(attrs: Any) -> Conflicts:
    if attrs.mode == "odd_scale":
        yield from not_none("scale_height", "scale_width")(attrs)


def rotation_plane(attrs: Any) -> Conflicts:
    if len(attrs.axes or ()) != 2:
        yield "axes", "must name two axes", "late"


def numpy_range(attrs: Any) -> Conflicts:
    yield from one_of("repeat", 1)(attrs)
    if attrs.infer_range:
        yield from not_none("stop")(attrs)


def numpy_norm_axes(attrs: Any) -> Conflicts:
    if attrs.axis is not None and len(attrs.axis) not in ((0, 1, 2) if attrs.flag == 0 else (1, 2)):
        yield "axis", "must name one axis or two", "late"


def output_size(attrs: Any) -> Conflicts:
    if min(attrs.output_size[:2], default=0) < 0:  # MXNet ignores any further values
        yield "output_size", "must have no value under 0", "late"


def distinct_axes(attrs: Any) -> Conflicts:
    if attrs.axis and len(set(attrs.axis)) < len(attrs.axis):
        yield "axis", "must not name an axis twice", "late"


def _rank(attrs: Any, key: str, ranks: Collection[int], fault: str = "other") -> Conflicts:
    if len(getattr(attrs, key)) not in ranks:
        yield key, f"must have {' or '.join(map(str, ranks))} sizes", fault


def _like_the_kernel(attrs: Any, fault: str) -> Conflicts:
    for key in ("stride", "dilate", "pad", "adj"):
        sizes = getattr(attrs, key, ())
        if attrs.kernel and (sizes is UNKNOWN_RANK or len(sizes) not in (0, len(attrs.kernel))):
            yield key, _as_the_kernel(attrs), fault


def _at_least(attrs: Any, low: int, *keys: str) -> Conflicts:
    for key in keys:
        value = getattr(attrs, key)
        if isinstance(value, tuple) and min(value, default=low) < low:
            yield key, f"must have no value under {low}", "late"
        elif isinstance(value, int) and value < low:
            yield key, f"must be at least {low}", "late"


def _min_length(attrs: Any, count: int, key: str) -> Conflicts:
    if len(getattr(attrs, key) or ()) < count:
        yield key, f"must have at least {counted(count, 'value')}", "late"


def _height_and_width(attrs: Any, key: str, low: int) -> Conflicts:
    """MXNet reads the first two values, and ignores any others."""
    sizes = getattr(attrs, key)[:2]
    if len(sizes) < 2 or min(sizes) < low:
        yield key, f"must have two values of at least {low}", "late"


def _cover_the_kernel(attrs: Any, *keys: str) -> Conflicts:
    for key in keys:
        if (sizes := getattr(attrs, key)) is UNKNOWN_RANK or 0 < len(sizes) < len(attrs.kernel):
            yield key, _as_the_kernel(attrs), "late"


def _as_the_kernel(attrs: Any) -> str:
    return f"must have as many sizes as the kernel, which has {len(attrs.kernel)}"


def _layout(attrs: Any) -> Conflicts:
    if attrs.layout and len(attrs.layout) != len(attrs.kernel) + 2:
        yield "layout", f"is not for a kernel of {len(attrs.kernel)} sizes", "late"


def _no_zeros(attrs: Any, *keys: str) -> Conflicts:
    return ((key, "must have no size of 0", "other") for key in keys if 0 in getattr(attrs, key))
