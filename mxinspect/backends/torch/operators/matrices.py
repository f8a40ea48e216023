"""Products of matrices, and the attention operators made of them."""

import math
from typing import Literal

import torch
from torch import Tensor

from mxinspect.backends.torch.registry import Shape, operator, require


@operator("dot")
def dot(a: Tensor, b: Tensor, *, transpose_a: bool, transpose_b: bool) -> Tensor:
    left, right = 0 if transpose_a else a.ndim - 1, b.ndim - 1 if transpose_b else 0
    require(a.shape[left] == b.shape[right], f"it cannot multiply {tuple(a.shape)} by {tuple(b.shape)}")
    return torch.atleast_1d(torch.tensordot(a, b, ([left], [right])))


@operator("batch_dot")
def batch_dot(a: Tensor, b: Tensor, *, transpose_a: bool, transpose_b: bool) -> Tensor:
    require(a.shape[:-2] == b.shape[:-2], f"the batches of {tuple(a.shape)} and {tuple(b.shape)} differ")
    return (a.mT if transpose_a else a) @ (b.mT if transpose_b else b)


@operator("_linalg_gemm2")
def gemm2(
    a: Tensor, b: Tensor, *, transpose_a: bool, transpose_b: bool, alpha: float, axis: Literal[-2]
) -> Tensor:
    return alpha * batch_dot(a, b, transpose_a=transpose_a, transpose_b=transpose_b)


@operator("_linalg_gemm")
def gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor,
    *,
    transpose_a: bool,
    transpose_b: bool,
    alpha: float,
    beta: float,
    axis: Literal[-2],
) -> Tensor:
    return alpha * batch_dot(a, b, transpose_a=transpose_a, transpose_b=transpose_b) + beta * c


@operator("_linalg_syrk")
def syrk(a: Tensor, *, transpose: bool, alpha: float) -> Tensor:
    return alpha * (a.mT @ a if transpose else a @ a.mT)


@operator("_npi_matmul")
def matmul(a: Tensor, b: Tensor) -> Tensor:
    return a @ b


@operator("_np_dot")
def numpy_dot(a: Tensor, b: Tensor) -> Tensor:
    return torch.tensordot(a, b, ([-1], [max(b.ndim - 2, 0)])) if a.ndim and b.ndim else a * b


@operator("_npi_tensordot")
def tensordot(a: Tensor, b: Tensor, *, a_axes_summed: Shape, b_axes_summed: Shape) -> Tensor:
    return torch.tensordot(a, b, (list(a_axes_summed), list(b_axes_summed)))


@operator("_npi_tensordot_int_axes")
def tensordot_of_last_axes(a: Tensor, b: Tensor, *, axes: int) -> Tensor:
    return torch.tensordot(a, b, axes)


@operator("_npi_einsum")
def einsum(*operands: Tensor, subscripts: str) -> Tensor:
    return torch.einsum(subscripts, *operands)


def _projections(x: Tensor, heads: int, count: int) -> tuple[Tensor, ...]:
    """From time × batch × (heads · count · width) to `count` tensors of (batch · heads) × time × width."""
    return x.reshape(x.shape[0], x.shape[1] * heads, count, -1).transpose(0, 1).unbind(2)


def _scores(queries: Tensor, keys: Tensor) -> Tensor:
    scale = 1 / math.sqrt(queries.shape[-1])
    return torch.baddbmm(queries.new_zeros(()), queries, keys.mT, beta=0, alpha=scale)


def _attended(attention: Tensor, values: Tensor, batch: int) -> Tensor:
    return (attention @ values).transpose(0, 1).reshape(attention.shape[1], batch, -1)


@operator("_contrib_interleaved_matmul_selfatt_qk")
def self_attention_scores(qkv: Tensor, *, heads: int) -> Tensor:
    return _scores(*_projections(qkv, heads, 3)[:2])


@operator("_contrib_interleaved_matmul_selfatt_valatt")
def self_attention_values(qkv: Tensor, attention: Tensor, *, heads: int) -> Tensor:
    return _attended(attention, _projections(qkv, heads, 3)[2], qkv.shape[1])


@operator("_contrib_interleaved_matmul_encdec_qk")
def cross_attention_scores(queries: Tensor, kv: Tensor, *, heads: int) -> Tensor:
    return _scores(_projections(queries, heads, 1)[0], _projections(kv, heads, 2)[0])


@operator("_contrib_interleaved_matmul_encdec_valatt")
def cross_attention_values(kv: Tensor, attention: Tensor, *, heads: int) -> Tensor:
    return _attended(attention, _projections(kv, heads, 2)[1], kv.shape[1])
