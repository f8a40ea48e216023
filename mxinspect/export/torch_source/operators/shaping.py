"""Operators that rearrange, cut, repeat or join."""

from collections.abc import Sequence
from itertools import zip_longest

from mxinspect.export.torch_source import weights
from mxinspect.export.torch_source.rules import Code, Made, OperatorCall, rule
from mxinspect.export.torch_source.spelling import axes_of, literal, number

# A size of a reshaped tensor: a number, -1 for what is left over, or the input's axes that it is made of.
Size = int | range

_EXTENDED_CODES = {-2: 0, -4: -2, -5: -3, -6: -4}


def _joined(values: Sequence[object]) -> str:
    return ", ".join(map(str, values))


def _decoded(codes: Sequence[int], rank: int) -> list[Size] | None:
    """MXNet's codes: 0 keeps a size, -2 keeps the rest, -3 merges two, -4 splits one into the next two."""
    sizes: list[Size] = []
    axis, rest = 0, iter(codes)
    for code in rest:
        used = {-2: max(rank - axis, 0), -3: 2}.get(code, 1)
        if code == -4:
            sizes += [next(rest), next(rest)]
        elif code == -2:
            sizes += [range(each, each + 1) for each in range(axis, rank)]
        else:
            sizes.append(range(axis, axis + used) if code in (0, -3) else code)
        axis += used
    return sizes if sizes.count(-1) <= 1 else None


def _reshaped(x: str, sizes: list[Size], rank: int) -> str:
    """With `flatten` or `unflatten` where one of them says it."""
    most = min(len(sizes), rank)
    first = next((at for at in range(most) if sizes[at] != range(at, at + 1)), most)
    last = next(
        (at for at in range(most - first) if sizes[-1 - at] != range(rank - 1 - at, rank - at)), most - first
    )
    new, count = sizes[first : len(sizes) - last], rank - first - last
    if len(new) == count <= 1:
        return x
    if len(new) == 1 and count:
        return f"{x}.flatten({_joined([first, rank - last - 1] if last else [first] if first else [])})"
    if count == 1 and new and all(isinstance(size, int) for size in new):
        return f"{x}.unflatten({first}, {literal(tuple(new))})"
    texts = [
        size if isinstance(size, int) else " * ".join(f"{x}.shape[{axis}]" for axis in size) for size in sizes
    ]
    return f"{x}.reshape({_joined(texts)})"


@rule("Reshape", "_np_reshape")
def reshape(call: OperatorCall) -> Made:
    a, rank, sizes = call.attrs, call.rank(), None
    if call.op == "_np_reshape":
        sizes = list(a.newshape)
    elif a.shape and rank > 0:
        sizes = _decoded(a.shape[::-1] if a.reverse else a.shape, rank)
    if not sizes:
        return None
    if getattr(a, "reverse", False):
        sizes = [x if isinstance(x, int) else range(rank - x.stop, rank - x.start) for x in reversed(sizes)]
    weight, shape = call.weight(0), call.output_example
    return Code(
        _reshaped(call.x, sizes, rank), weight=weights.reshaped(weight, shape) if weight and shape else None
    )


@rule("_npx_reshape")
def extended_reshape(call: OperatorCall) -> Made:
    """Its codes are `Reshape`'s under other numbers, and one more."""
    codes = [_EXTENDED_CODES.get(code, code) for code in call.attrs.newshape]
    if call.attrs.reverse or {0, -3} & set(call.attrs.newshape) or call.rank() < 1:
        return None
    sizes = _decoded(codes, call.rank())
    return _reshaped(call.x, sizes, call.rank()) if sizes else None


@rule("Flatten")
def flatten(call: OperatorCall) -> Made:
    return f"{call.x}.flatten(1)" if call.rank() > 1 else None


@rule("reshape_like")
def reshape_like(call: OperatorCall) -> Made:
    return None if set(vars(call.attrs).values()) - {None} else f"{call.x}.reshape_as({call.inputs[1]})"


@rule("expand_dims")
def expand_dims(call: OperatorCall) -> Made:
    return f"{call.x}.unsqueeze({call.attrs.axis})"


@rule("squeeze", "_np_squeeze")
def squeeze(call: OperatorCall) -> Made:
    axes = call.attrs.axis
    if not axes or len(axes) >= call.rank():
        return None
    return f"{call.x}.squeeze({axes_of(axes)})"


@rule("transpose", "_np_transpose")
def transpose(call: OperatorCall) -> Made:
    rank = call.rank()
    if rank < 1:
        return None
    axes = [axis % rank for axis in call.attrs.axes or reversed(range(rank))]
    moved = [axis for at, axis in enumerate(axes) if axis != at]
    if not moved:
        return call.x
    if call.operands[0].is_moved and axes == [0, rank - 1, *range(1, rank - 1)]:
        return call.operands[0].code
    return (
        f"{call.x}.transpose({_joined(moved[::-1])})"
        if len(moved) == 2
        else f"{call.x}.permute({_joined(axes)})"
    )


@rule("SwapAxis")
def swap_axes(call: OperatorCall) -> Made:
    return f"{call.x}.transpose({call.attrs.dim1}, {call.attrs.dim2})"


@rule("reverse")
def flip(call: OperatorCall) -> Made:
    return f"{call.x}.flip({_joined(call.attrs.axis)})" if call.attrs.axis else None


@rule("tile")
def tile(call: OperatorCall) -> Made:
    return f"{call.x}.tile({literal(call.attrs.reps)})"


@rule("repeat")
def repeat(call: OperatorCall) -> Made:
    a = call.attrs
    return f"{call.x}.repeat_interleave({_joined([a.repeats] if a.axis is None else [a.repeats, a.axis])})"


@rule("broadcast_to", "broadcast_axis")
def broadcast(call: OperatorCall) -> Made:
    a, rank = call.attrs, call.rank()
    if rank < 1:
        return None
    if call.op == "broadcast_to":
        return f"{call.x}.expand({_joined([size or -1 for size in a.shape])})"
    sizes = {axis % rank: size for axis, size in zip(a.axis, a.size, strict=True)}
    return f"{call.x}.expand({_joined([sizes.get(axis, -1) for axis in range(rank)])})"


@rule("broadcast_like")
def broadcast_like(call: OperatorCall) -> Made:
    return None if call.attrs.lhs_axes else f"{call.x}.expand_as({call.inputs[1]})"


@rule("Concat", "_rnn_param_concat", "_npi_concatenate", "stack", "_npi_stack")
def join(call: OperatorCall) -> Made:
    function = "stack" if call.op.endswith("stack") else "cat"
    axis = getattr(call.attrs, "dim", getattr(call.attrs, "axis", None))
    if axis is None:
        return None
    parts = [operand.weight for operand in call.operands if operand.weight]
    is_saved = function == "cat" and axis == 0 and len(parts) == len(call.operands)
    code = f"torch.{function}([{_joined(call.inputs)}]{f', {axis}' if axis else ''})"
    return Code(code, weight=weights.joined(parts) if is_saved else None)


@rule("Pad")
def pad(call: OperatorCall) -> Made:
    a = call.attrs
    widths = tuple(width for at in range(len(a.pad_width) - 2, 2, -2) for width in a.pad_width[at : at + 2])
    if not call.is_float or any(a.pad_width[:4]) or (a.constant_value and call.dtypes[0] != "float32"):
        return None
    how = {"edge": ', mode="replicate"', "reflect": ', mode="reflect"'}.get(a.mode)
    value = f", value={number(a.constant_value)}" if a.constant_value else ""
    return f"F.pad({call.x}, {literal(widths)}{how or value})"


def _indexed(call: OperatorCall, cuts: dict[int, str]) -> str:
    """`cuts` has the slice for some axes, counted from the first."""
    cuts, rank = {axis: cut for axis, cut in cuts.items() if cut != ":"}, call.rank()
    if not cuts:
        return call.x
    if min(cuts) > 1 and max(cuts) == rank - 1:
        return f"{call.x}[..., {_joined([cuts.get(axis, ':') for axis in range(min(cuts), rank)])}]"
    return f"{call.x}[{_joined([cuts.get(axis, ':') for axis in range(max(cuts) + 1)])}]"


def _slice(begin: int | None, end: int | None, step: int | None = None) -> str:
    return f"{begin or ''}:{'' if end is None else end}" + ("" if step in (None, 1) else f":{step}")


@rule("slice")
def slice_(call: OperatorCall) -> Made:
    a = call.attrs
    if any(step is not None and step < 1 for step in a.step):  # PyTorch has no negative steps
        return None
    return _indexed(
        call, {axis: _slice(*each) for axis, each in enumerate(zip_longest(a.begin, a.end, a.step))}
    )


@rule("slice_axis")
def slice_axis(call: OperatorCall) -> Made:
    a = call.attrs
    return _indexed(call, {a.axis % call.rank(): _slice(a.begin, a.end)}) if call.rank() > 0 else None


@rule("slice_like")
def slice_like(call: OperatorCall) -> Made:
    if call.rank() < 1:
        return None
    axes = [axis % call.rank() for axis in call.attrs.axes or range(call.rank())]
    return _indexed(call, {axis: f":{call.inputs[1]}.shape[{axis}]" for axis in axes})


@rule("SliceChannel")
def split(call: OperatorCall) -> Made:
    a = call.attrs
    if a.squeeze_axis and call.rank() < 2:
        return None
    if a.num_outputs == 1:
        return f"{call.x}.squeeze({a.axis})" if a.squeeze_axis else call.x
    return call.unpacked(
        f"{call.x}.unbind({a.axis})" if a.squeeze_axis else f"{call.x}.chunk({a.num_outputs}, {a.axis})"
    )


@rule("_split_v2")
def split_at(call: OperatorCall) -> Made:
    a = call.attrs
    if a.squeeze_axis or call.output_count < 2 or (not a.sections and a.indices[0]):
        return None
    return call.unpacked(f"{call.x}.tensor_split({a.sections or literal(a.indices[1:])}, {a.axis})")
