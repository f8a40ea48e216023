"""Reductions and sorting."""

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor

from mxinspect.backends.refusals import matrix_norm
from mxinspect.backends.torch.registry import Shape, axis_of, operator, require, rounded_once

# Each reduces these axes, of which there is at least one, as `torch.sum` does.
Reduction = Callable[..., Tensor]


def _product(x: Tensor, axes: list[int], keepdim: bool) -> Tensor:
    for axis in axes:
        x = x.prod(axis, keepdim=True)
    return x if keepdim else x.squeeze(axes)


def _mean(x: Tensor, axes: list[int], keepdim: bool) -> Tensor:
    return (x if x.is_floating_point() else x.double()).mean(axes, keepdim=keepdim)


def _reduced(reduction: Reduction, x: Tensor, axes: Shape | list[int], keepdims: bool) -> Tensor:
    chosen = [axis_of(axis, x.ndim) for axis in axes]
    if not chosen:
        return reduction(x[None], [0], keepdim=False)
    return reduction(x, chosen, keepdim=keepdims)


def _reduce(reduction: Reduction, x: Tensor, axis: Shape | None, keepdims: bool, exclude: bool) -> Tensor:
    named = {axis_of(one, x.ndim) for one in axis or ()}
    axes = [one for one in range(x.ndim) if not named or (one in named) != exclude]
    # Outside NumPy mode MXNet has no scalars.
    return torch.atleast_1d(_reduced(reduction, x, axes, keepdims)).to(x.dtype)


def _numpy_reduce(
    reduction: Reduction, x: Tensor, axis: Shape | None, keepdims: bool, dtype: torch.dtype | None
) -> Tensor:
    axes = list(range(x.ndim)) if axis is None else axis
    return _reduced(reduction, x.to(dtype or x.dtype), axes, keepdims).to(dtype or x.dtype)


@operator("sum")
def reduce_sum(x: Tensor, *, axis: Shape | None, keepdims: bool, exclude: bool) -> Tensor:
    return _reduce(torch.sum, x, axis, keepdims, exclude)


@operator("nansum")
def reduce_nansum(x: Tensor, *, axis: Shape | None, keepdims: bool, exclude: bool) -> Tensor:
    return _reduce(torch.nansum, x, axis, keepdims, exclude)


@operator("max")
def reduce_max(x: Tensor, *, axis: Shape | None, keepdims: bool, exclude: bool) -> Tensor:
    return _reduce(torch.amax, x, axis, keepdims, exclude)


@operator("min")
def reduce_min(x: Tensor, *, axis: Shape | None, keepdims: bool, exclude: bool) -> Tensor:
    return _reduce(torch.amin, x, axis, keepdims, exclude)


@operator("mean")
def reduce_mean(x: Tensor, *, axis: Shape | None, keepdims: bool, exclude: bool) -> Tensor:
    return _reduce(_mean, x, axis, keepdims, exclude)


@operator("prod")
def reduce_prod(x: Tensor, *, axis: Shape | None, keepdims: bool, exclude: bool) -> Tensor:
    return _reduce(_product, x, axis, keepdims, exclude)


@operator("_np_sum")
def numpy_sum(
    x: Tensor, *, axis: Shape | None, keepdims: bool, dtype: torch.dtype | None, initial: Literal[None]
) -> Tensor:
    return _numpy_reduce(torch.sum, x, axis, keepdims, dtype)


@operator("_np_max")
def numpy_max(x: Tensor, *, axis: Shape | None, keepdims: bool, initial: Literal[None]) -> Tensor:
    return _numpy_reduce(torch.amax, x, axis, keepdims, None)


@operator("_np_min")
def numpy_min(x: Tensor, *, axis: Shape | None, keepdims: bool, initial: Literal[None]) -> Tensor:
    return _numpy_reduce(torch.amin, x, axis, keepdims, None)


@operator("_npi_mean")
def numpy_mean(
    x: Tensor, *, axis: Shape | None, keepdims: bool, dtype: torch.dtype | None, initial: Literal[None]
) -> Tensor:
    return _numpy_reduce(_mean, x, axis, keepdims, dtype)


@operator("_np_prod")
def numpy_prod(
    x: Tensor, *, axis: Shape | None, keepdims: bool, dtype: torch.dtype | None, initial: Literal[None]
) -> Tensor:
    return _numpy_reduce(_product, x, axis, keepdims, dtype)


@operator("norm")
def norm(
    x: Tensor, *, ord: Literal[1, 2], axis: Shape | None, out_dtype: torch.dtype | None, keepdims: bool
) -> Tensor:
    wide = x.to(torch.promote_types(out_dtype or x.dtype, torch.promote_types(x.dtype, torch.float32)))
    return torch.atleast_1d(torch.linalg.vector_norm(wide, ord, axis or None, keepdims)).to(
        out_dtype or x.dtype
    )


@operator("_npi_norm", refuses=matrix_norm)
def numpy_norm(
    x: Tensor, *, ord: Literal[1, 2], axis: Shape | None, keepdims: bool, flag: Literal[-2, -1, 0, 1]
) -> Tensor:
    """The flag is -2 for the norm of all values, and 1 for Frobenius's."""
    axes = tuple(range(x.ndim)) if flag == -2 else axis or (-2, -1)[-x.ndim :]
    return torch.linalg.vector_norm(x, ord if len(axes) == 1 and flag != -2 else 2, axes, keepdims)


@operator("_npi_var")
def variance(
    x: Tensor, *, axis: Shape | None, dtype: torch.dtype | None, ddof: int, keepdims: bool
) -> Tensor:
    return x.to(dtype or x.dtype).var(axis, correction=ddof, keepdim=keepdims)


@operator("_npi_std")
def deviation(
    x: Tensor, *, axis: Shape | None, dtype: torch.dtype | None, ddof: int, keepdims: bool
) -> Tensor:
    return x.to(dtype or x.dtype).std(axis, correction=ddof, keepdim=keepdims)


@operator("moments")
@rounded_once
def moments(x: Tensor, *, axes: Shape, keepdims: bool) -> list[Tensor]:
    spread, mean = torch.var_mean(x, axes, correction=0, keepdim=keepdims)
    return [torch.atleast_1d(mean), torch.atleast_1d(spread)]


@operator("_np_cumsum")
def cumsum(x: Tensor, *, axis: int | None, dtype: torch.dtype | None) -> Tensor:
    return (x.flatten() if axis is None else x).cumsum(axis or 0, dtype=dtype or x.dtype)


@operator("argmax")
def argmax(x: Tensor, *, axis: int | None, keepdims: bool) -> Tensor:
    return torch.atleast_1d(x.argmax(axis, keepdims)).to(x.dtype)


@operator("argmin")
def argmin(x: Tensor, *, axis: int | None, keepdims: bool) -> Tensor:
    return torch.atleast_1d(x.argmin(axis, keepdims)).to(x.dtype)


@operator("_npi_argmax")
def numpy_argmax(x: Tensor, *, axis: int | None, keepdims: bool) -> Tensor:
    return x.argmax(axis, keepdims)


@operator("_npi_argmin")
def numpy_argmin(x: Tensor, *, axis: int | None, keepdims: bool) -> Tensor:
    return x.argmin(axis, keepdims)


@operator("argmax_channel")
def argmax_channel(x: Tensor) -> Tensor:
    return argmax(x, axis=1, keepdims=False)


@operator("sort")
def sort(x: Tensor, *, axis: int, is_ascend: bool) -> Tensor:
    return x.sort(dim=axis, descending=not is_ascend).values


@operator("argsort")
def argsort(x: Tensor, *, axis: int, is_ascend: bool, dtype: torch.dtype) -> Tensor:
    return x.argsort(dim=axis, descending=not is_ascend, stable=True).to(dtype)


@operator("topk")
def topk(
    x: Tensor,
    *,
    axis: int,
    k: int,
    ret_typ: Literal["indices", "value", "both", "mask"],
    is_ascend: bool,
    dtype: torch.dtype,
) -> list[Tensor]:
    require(k <= x.shape[axis], f"k is {k}, but there are only {x.shape[axis]} values")
    order = argsort(x, axis=axis, is_ascend=is_ascend, dtype=torch.int64)
    order = order.narrow(axis, 0, k) if k > 0 else order
    if ret_typ == "mask":
        return [torch.zeros_like(x).scatter(axis, order, 1)]
    both = [x.gather(axis, order), order.to(dtype)]
    return {"value": both[:1], "indices": both[1:], "both": both}[ret_typ]
