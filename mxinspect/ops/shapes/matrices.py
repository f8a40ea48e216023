"""Products of matrices, and linear algebra."""

import math
from collections.abc import Sequence

from mxinspect.ops.shapes.call import Call, Impossible, Outputs, replaced
from mxinspect.ops.shapes.elementwise import broadcast_together, require_broadcast
from mxinspect.ops.shapes.sizes import Size, Sizes, product, stretched

_CANNOT_MULTIPLY = "cannot multiply {0} by {1}"


def _contracted(call: Call, left: Sequence[int], right: Sequence[int]) -> Sizes:
    """Sums over these axes of the two inputs, and keeps the others."""
    a, b = call.sizes(0), call.sizes(1)
    left, right = call.distinct_axes(left, len(a)), call.distinct_axes(right, len(b), 1)
    summed = call.equal(tuple(a[axis] for axis in left), tuple(b[axis] for axis in right), _CANNOT_MULTIPLY)
    kept = [size for shape, axes in ((a, left), (b, right)) for n, size in enumerate(shape) if n not in axes]
    call.multiply_adds = (*kept, *summed)
    return tuple(kept)


def dot(call: Call) -> Outputs:
    if call.shapes[0] is None and (weight := call.shapes[1]) is not None and len(weight) > 1:
        call.sizes(extra=2 - len(weight))
    if len(call.sizes(0)) == len(call.sizes(1)) == 1 and (call.attrs.transpose_a or call.attrs.transpose_b):
        raise Impossible("cannot transpose the vectors {0} and {1}")
    return [
        _contracted(call, [0 if call.attrs.transpose_a else -1], [-1 if call.attrs.transpose_b else 0])
        or (1,)
    ]


def numpy_dot(call: Call) -> Outputs:
    a, b = call.sizes(0), call.sizes(1)
    return [_contracted(call, [-1], [max(len(b) - 2, 0)]) if a and b else a or b]


def tensor_dot(call: Call) -> Outputs:
    return [_contracted(call, call.attrs.a_axes_summed, call.attrs.b_axes_summed)]


def tensor_dot_of_last_axes(call: Call) -> Outputs:
    return [_contracted(call, range(-call.attrs.axes, 0), range(call.attrs.axes))]


def _square(call: Call, extra: int | None = 0) -> Sizes:
    shape = call.at_least(2, extra=extra)
    call.require(shape[-2], "equal", shape[-1], "needs square matrices, and gets {0}")
    return shape


def _no_taller_than_wide(call: Call, extra: int | None) -> Sizes:
    shape = call.at_least(2, extra=extra)
    call.require(shape[-1], "at least", shape[-2], "needs no more rows than columns, and gets {0}")
    return shape


def batch_dot(call: Call) -> Outputs:
    call.alike([0, 1])
    a, b = call.at_least(2), call.sizes(1)
    axis = call.axis(getattr(call.attrs, "axis", -2), len(a))  # of the rows; the columns are always last
    if axis == len(a) - 1:
        raise Impossible("takes the last axis of {0} for both the rows and the columns")
    rows, inner = (a[axis], a[-1])[:: -1 if call.attrs.transpose_a else 1]
    other, columns = (b[axis], b[-1])[:: -1 if call.attrs.transpose_b else 1]
    ours, theirs = (*replaced(a[:-1], axis), inner), (*replaced(b[:-1], axis), other)
    *stacked, inner = call.equal(ours, theirs, _CANNOT_MULTIPLY)
    output = (*stacked[:axis], rows, *stacked[axis:], columns)
    call.want(2, output)
    call.multiply_adds = (*output, inner)
    return [output]


def matmul(call: Call) -> Outputs:
    a, b = call.sizes(0), call.sizes(1)
    if not a or not b:
        raise Impossible(_CANNOT_MULTIPLY)
    call.require(a[-1], "equal", b[max(len(b) - 2, 0)], _CANNOT_MULTIPLY)
    output = (*broadcast_together(call, a[:-2], b[:-2], _CANNOT_MULTIPLY), *a[-2:-1], *b[1:][-1:])
    call.multiply_adds = (*output, a[-1])
    return [output]


def einsum(call: Call) -> Outputs:
    inputs, arrow, output = call.attrs.subscripts.replace(" ", "").replace("...", ".").partition("->")
    sizes: dict[str, Size] = {}
    rest: Sizes = ()
    for position, letters in enumerate(inputs.split(",")):
        before, dots, after = letters.partition(".")
        shape = call.sizes(position, None if dots else len(letters))
        end, reason = len(shape) - len(after), f"cannot fit {{{position}}} to its subscripts"
        rest = broadcast_together(call, rest, shape[len(before) : end], reason)
        for letter, size in zip(before + after, shape[: len(before)] + shape[end:], strict=True):
            call.require(sizes.get(letter, 1), "stretches", size, reason)
            sizes[letter] = stretched(sizes.get(letter, 1), size)
    if not arrow:
        output = "." + "".join(sorted(letter for letter in sizes if inputs.count(letter) == 1))
    if call.count > 1:
        call.multiply_adds = (*rest, *sizes.values())
    return [[size for letter in output for size in (rest if letter == "." else [sizes[letter]])]]


def khatri_rao(call: Call) -> Outputs:
    shapes = [call.sizes(position, 2) for position in range(call.count)]
    for position in range(1, call.count):
        call.want(position, (None, shapes[0][1]))
    return [(product(rows for rows, _ in shapes), shapes[0][1])]


def triangular_product(call: Call) -> Outputs:
    call.alike([0, 1])
    other = call.at_least(2, 1)
    side = other[-1 if call.attrs.rightside else -2]
    call.want(0, (*other[:-2], side, side))
    return [other]


def gram(call: Call) -> Outputs:
    data = call.at_least(2)
    return [(*data[:-2], *[data[-1 if call.attrs.transpose else -2]] * 2)]


def determinant(call: Call) -> Outputs:
    return [_square(call, extra=2)[:-2] or (1,)]


def sign_and_log_determinant(call: Call) -> Outputs:
    return [*determinant(call)] * 2


def lq_factors(call: Call) -> Outputs:
    data = _no_taller_than_wide(call, extra=0)
    return [data, (*data[:-1], data[-2])]


def vectors_and_values(call: Call) -> Outputs:
    data = _square(call, extra=None)
    return [data, data[:-1]]


def values_and_vectors(call: Call) -> Outputs:
    return vectors_and_values(call)[::-1]


def eigenvalues(call: Call) -> Outputs:
    return vectors_and_values(call)[1:]


def singular_values(call: Call) -> Outputs:
    data = _no_taller_than_wide(call, extra=None)
    return [(*data[:-1], data[-2]), data[:-1], data]


def pseudo_inverse(call: Call) -> Outputs:
    data = call.at_least(2)
    if call.count > 1 and (cutoffs := call.shapes[1]) is not None:
        require_broadcast(call, cutoffs, data[:-2], "cannot broadcast the cutoffs {1} to the matrices {0}")
    return [(*data[:-2], data[-1], data[-2])]


def square_matrices(call: Call) -> Outputs:
    return [_square(call)]


def polynomial(call: Call) -> Outputs:
    call.want(0, (None,))
    return [call.sizes(1, extra=0)]


def solution(call: Call) -> Outputs:
    """The right-hand sides are vectors or matrices."""
    sides, matrices = call.sizes(1, extra=0), _square(call, extra=None)
    rows = sides[:-1] if len(sides) == len(matrices) else sides
    call.equal(matrices[:-1], rows, "cannot solve {0} for {1}")
    return [sides]


def tensor_inverse(call: Call) -> Outputs:
    data = call.sizes(extra=0)
    rows, columns = data[: call.attrs.ind], data[call.attrs.ind :]
    call.require(
        product(rows), "equal", product(columns), f"cannot make {{0}} square at axis {call.attrs.ind}"
    )
    return [columns + rows]


def _offset_side(call: Call) -> tuple[Sizes, Size]:
    """The stack's shape, and the length of the diagonal at the node's offset."""
    data, offset = _square(call, extra=1), abs(call.attrs.offset)
    call.require(data[-1], "at least", offset + 1, f"finds no diagonal {call.attrs.offset} in {{0}}")
    return data[:-2], data[-1] - offset


def extract_diagonal(call: Call) -> Outputs:
    stacked, side = _offset_side(call)
    return [(*stacked, side)]


def make_diagonal(call: Call) -> Outputs:
    data = call.sizes(extra=-1)
    return [(*data[:-1], *[data[-1] + abs(call.attrs.offset)] * 2)]


def extract_triangle(call: Call) -> Outputs:
    stacked, side = _offset_side(call)
    return [(*stacked, side * (side + 1) // 2)]


def make_triangle(call: Call) -> Outputs:
    *stacked, count = call.sizes(extra=-1)
    if not isinstance(count, int):
        return [(*stacked, None, None)]
    side = (math.isqrt(8 * count + 1) - 1) // 2
    call.require(side * (side + 1) // 2, "equal", count, "cannot fill a triangle with the last axis of {0}")
    return [(*stacked, *[side + abs(call.attrs.offset)] * 2)]


def fourier(call: Call) -> Outputs:
    data = call.ranked((2, 4))
    return [(*data[:-1], 2 * data[-1])]


def inverse_fourier(call: Call) -> Outputs:
    data = call.ranked((2, 4))
    call.require(data[-1], "at least", 2, "needs pairs of numbers, and gets {0}")
    return [(*data[:-1], data[-1] // 2)]


def count_sketch(call: Call) -> Outputs:
    data = call.ranked((2, 4))
    for position in (1, 2):
        call.suggest(position, (1, data[-1]))
        if call.shapes[position] is not None:
            call.want(position, (None, data[-1]))
    return [(*data[:-1], call.attrs.out_dim)]
