"""Constants and ranges."""

import math

import torch
from torch import Tensor

from mxinspect.backends.torch.registry import Context, Shape, operator
from mxinspect.backends.torch.tensors import scalar_of


@operator("_full")
def full(*, shape: Shape, value: float, dtype: torch.dtype, context: Context) -> Tensor:
    return torch.full(shape, scalar_of(value, dtype), dtype=dtype, device=context.device)


@operator("_zeros", "_npi_zeros")
def zeros(*, shape: Shape, dtype: torch.dtype, context: Context) -> Tensor:
    return full(shape=shape, value=0, dtype=dtype, context=context)


@operator("_ones", "_npi_ones")
def ones(*, shape: Shape, dtype: torch.dtype, context: Context) -> Tensor:
    return full(shape=shape, value=1, dtype=dtype, context=context)


@operator("zeros_like")
def zeros_like(x: Tensor) -> Tensor:
    return torch.zeros_like(x)


@operator("ones_like")
def ones_like(x: Tensor) -> Tensor:
    return torch.ones_like(x)


@operator("_npi_full_like")
def full_like(x: Tensor, *, fill_value: float, dtype: torch.dtype | None) -> Tensor:
    value = float(scalar_of(fill_value, dtype or x.dtype))  # a trace cannot hold a bool
    return torch.full_like(x, value, dtype=dtype)


def _range(
    count: int, start: float, step: float, repeat: int, dtype: torch.dtype, device: torch.device
) -> Tensor:
    positions = torch.arange(count, device=device) // repeat
    start, step = scalar_of(start, dtype), scalar_of(step, dtype)
    exact = torch.promote_types(dtype, torch.float32) if dtype.is_floating_point else torch.int64
    return (start + positions.to(exact) * step).to(dtype)


@operator("_arange", "_npi_arange")
def arange(
    *,
    start: float,
    stop: float | None,
    step: float,
    repeat: int,
    infer_range: bool,
    dtype: torch.dtype,
    context: Context,
    shape: Shape = (),
) -> Tensor:
    """`shape` is no attribute. It is given for a range that leaves its length to its readers."""
    if infer_range and stop is None:
        return _range(shape[0], start, step, repeat, dtype, context.device)
    start, stop = (0, start) if stop is None else (start, stop)
    return _range(math.ceil((stop - start) / step) * repeat, start, step, repeat, dtype, context.device)


@operator("_contrib_arange_like")
def arange_like(x: Tensor, *, start: float, step: float, repeat: int, axis: int | None) -> Tensor:
    shape = x.shape if axis is None else (x.shape[axis],)
    return _range(math.prod(shape), start, step, repeat, x.dtype, x.device).reshape(shape)


@operator("_linspace")
def linspace(
    *, start: float, stop: float, num: int, endpoint: bool, dtype: torch.dtype, context: Context
) -> Tensor:
    step = (stop - start) / max(num - endpoint, 1)
    return (start + torch.arange(num, dtype=torch.float64, device="cpu") * step).to(dtype).to(context.device)


@operator("_eye", "_npi_eye")
def eye(*, N: int, M: int | None, k: int, dtype: torch.dtype, context: Context) -> Tensor:
    rows, columns = (torch.arange(size, device=context.device) for size in (N, M or N))
    return (rows[:, None] + k == columns).to(dtype)


@operator("shape_array")
def shape_array(x: Tensor) -> Tensor:
    return torch.cat([_as_tensor(size, x) for size in x.shape])


@operator("size_array")
def size_array(x: Tensor) -> Tensor:
    return _as_tensor(x.numel(), x)


def _as_tensor(size: int, like: Tensor) -> Tensor:
    """`torch.tensor` would freeze a size that is being traced."""
    return like.new_ones(1, dtype=torch.int64) * size
