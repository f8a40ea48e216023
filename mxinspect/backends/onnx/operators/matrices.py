"""Products of matrices, and the attention operators made of them."""

from collections.abc import Sequence
from string import ascii_letters
from typing import Literal

from mxinspect.backends.onnx.builder import Builder
from mxinspect.backends.onnx.operators.functions import over_root_of
from mxinspect.backends.onnx.operators.reshaping import output_shape
from mxinspect.backends.onnx.registry import Shape, axis_of, operator
from mxinspect.backends.onnx.values import Value
from mxinspect.model.dtypes import FLOATS


def _contracted(g: Builder, a: Value, b: Value, left: Sequence[int], right: Sequence[int]) -> Value:
    """Sums over these axes of the two, and keeps the others."""
    left, right = [axis_of(axis, a.ndim) for axis in left], [axis_of(axis, b.ndim) for axis in right]
    if not left:
        return g.unsqueeze(a, range(-b.ndim, 0)) * b
    if len(left) == 1 and a.ndim == b.ndim == 2 and (left, right) != ([1], [0]) and a.dtype in FLOATS:
        return g.add("Gemm", a, b, transA=1 - left[0] or None, transB=right[0] or None)
    if len(left) == 1 and b.ndim <= 2:
        return g.add("MatMul", g.move_axis(a, left[0], -1), g.move_axis(b, right[0], 0))
    ours, theirs = ascii_letters[: a.ndim], list(ascii_letters[a.ndim : a.ndim + b.ndim])
    for one, other in zip(left, right, strict=True):
        theirs[other] = ours[one]
    kept = [letter for letter in (*ours, *theirs) if (letter in ours) != (letter in theirs)]
    return g.add("Einsum", a, b, equation=f"{ours},{''.join(theirs)}->{''.join(kept)}")


@operator("dot")
def dot(g: Builder, a: Value, b: Value, *, transpose_a: bool, transpose_b: bool) -> Value:
    product = _contracted(g, a, b, [0 if transpose_a else -1], [-1 if transpose_b else 0])
    return g.reshape(product, output_shape(g)) if a.ndim == b.ndim == 1 else product


@operator("batch_dot")
def batch_dot(g: Builder, a: Value, b: Value, *, transpose_a: bool, transpose_b: bool) -> Value:
    a, b = (g.move_axis(x, -1, -2) if flag else x for x, flag in ((a, transpose_a), (b, transpose_b)))
    return g.add("MatMul", a, b)


@operator("_linalg_gemm2")
def gemm2(
    g: Builder, a: Value, b: Value, *, transpose_a: bool, transpose_b: bool, alpha: float, axis: Literal[-2]
) -> Value:
    product = batch_dot(g, a, b, transpose_a=transpose_a, transpose_b=transpose_b)
    return product if alpha == 1 else product * alpha


@operator("_linalg_gemm")
def gemm(
    g: Builder,
    a: Value,
    b: Value,
    c: Value,
    *,
    transpose_a: bool,
    transpose_b: bool,
    alpha: float,
    beta: float,
    axis: Literal[-2],
) -> Value:
    product = gemm2(g, a, b, transpose_a=transpose_a, transpose_b=transpose_b, alpha=alpha, axis=axis)
    return product + (c if beta == 1 else c * beta)


@operator("_linalg_syrk")
def syrk(g: Builder, a: Value, *, transpose: bool, alpha: float) -> Value:
    return gemm2(g, a, a, transpose_a=transpose, transpose_b=not transpose, alpha=alpha, axis=-2)


@operator("_npi_matmul")
def matmul(g: Builder, a: Value, b: Value) -> Value:
    return g.add("MatMul", a, b)


@operator("_np_dot")
def numpy_dot(g: Builder, a: Value, b: Value) -> Value:
    return _contracted(g, a, b, [-1], [max(b.ndim - 2, 0)]) if a.ndim and b.ndim else a * b


@operator("_npi_tensordot")
def tensordot(g: Builder, a: Value, b: Value, *, a_axes_summed: Shape, b_axes_summed: Shape) -> Value:
    return _contracted(g, a, b, a_axes_summed, b_axes_summed)


@operator("_npi_tensordot_int_axes")
def tensordot_of_last_axes(g: Builder, a: Value, b: Value, *, axes: int) -> Value:
    return _contracted(g, a, b, range(-axes, 0), range(axes))


@operator("_npi_einsum")
def einsum(g: Builder, *operands: Value, subscripts: str) -> Value:
    return g.add("Einsum", *operands, equation=subscripts)


def _projections(g: Builder, x: Value, heads: int, count: int) -> list[Value]:
    """From time × batch × (heads · count · width) to `count` tensors of time × (batch · heads) × width."""
    steps, batch, units = x.shape
    shape = [steps, batch * heads, units // (heads * count)]
    if count == 1:
        return [g.reshape(x, shape)]
    apart = g.reshape(x, [*shape[:2], count, shape[2]])
    return [g.add("Gather", apart, g.size(part), axis=2, shape=shape) for part in range(count)]


def _scores(g: Builder, queries: Value, keys: Value) -> Value:
    """The queries are scaled first, since in float16 the product may overflow where the score does not."""
    queries = over_root_of(g, queries, queries.shape[2])
    return g.add("MatMul", g.transpose(queries, [1, 0, 2]), g.transpose(keys, [1, 2, 0]))


def _attended(g: Builder, attention: Value, values: Value) -> Value:
    shape = [*attention.shape[:2], values.shape[2]]
    mixed = g.add("MatMul", attention, g.transpose(values, [1, 0, 2]), shape=shape)
    return g.reshape(g.transpose(mixed, [1, 0, 2]), output_shape(g))


@operator("_contrib_interleaved_matmul_selfatt_qk")
def self_attention_scores(g: Builder, qkv: Value, *, heads: int) -> Value:
    return _scores(g, *_projections(g, qkv, heads, 3)[:2])


@operator("_contrib_interleaved_matmul_selfatt_valatt")
def self_attention_values(g: Builder, qkv: Value, attention: Value, *, heads: int) -> Value:
    return _attended(g, attention, _projections(g, qkv, heads, 3)[2])


@operator("_contrib_interleaved_matmul_encdec_qk")
def cross_attention_scores(g: Builder, queries: Value, kv: Value, *, heads: int) -> Value:
    return _scores(g, _projections(g, queries, heads, 1)[0], _projections(g, kv, heads, 2)[0])


@operator("_contrib_interleaved_matmul_encdec_valatt")
def cross_attention_values(g: Builder, kv: Value, attention: Value, *, heads: int) -> Value:
    return _attended(g, attention, _projections(g, kv, heads, 2)[1])
