"""Sums, clipping and casts."""

import functools
from typing import Literal

import torch
from torch import Tensor

from mxinspect.backends.torch.registry import operator, rounded_once
from mxinspect.backends.torch.tensors import scalar_of


@operator("_copy", "_np_copy", "make_loss", "MakeLoss", "cast_storage")
def identity(x: Tensor) -> Tensor:
    return x


@operator("add_n")
@rounded_once
def add_n(*terms: Tensor) -> Tensor:
    return functools.reduce(torch.add, terms)


@operator("clip")
def clip(x: Tensor, *, a_min: float, a_max: float) -> Tensor:
    low, high = (scalar_of(bound, torch.float32) for bound in (a_min, a_max))
    if x.is_floating_point() and low <= high:
        return x.clamp(scalar_of(low, x.dtype), scalar_of(high, x.dtype))
    # MXNet compares as floats, the upper bound first, so a bound that an integer cannot hold does no harm.
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    return x.masked_fill(wide < low, scalar_of(low, x.dtype)).masked_fill(
        wide > high, scalar_of(high, x.dtype)
    )


@operator("_npi_nan_to_num")
def nan_to_num(x: Tensor, *, nan: float, posinf: float | None, neginf: float | None) -> Tensor:
    return x.nan_to_num(nan, posinf, neginf)


@operator("_npi_around")
def around(x: Tensor, *, decimals: Literal[0]) -> Tensor:
    return x.round()


@operator("Cast")
def cast(x: Tensor, *, dtype: torch.dtype) -> Tensor:
    return x.to(dtype)


@operator("amp_cast", "amp_multicast")
def amp_cast(*inputs: Tensor) -> tuple[Tensor, ...]:
    """These cast only by promotion, which a step applies to the inputs of any operator that has one."""
    return inputs
