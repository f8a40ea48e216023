"""The four standard draws. transforms/draws.py makes every other one of these."""

import torch
from torch import Tensor

from mxinspect.backends.torch.registry import operator


@operator("_random_uniform_like")
def uniform_like(x: Tensor) -> Tensor:
    return torch.rand_like(x)


@operator("_random_normal_like")
def normal_like(x: Tensor) -> Tensor:
    return torch.randn_like(x)


@operator("_sample_gamma")
def gamma(alpha: Tensor, scale: Tensor, *, dtype: torch.dtype) -> Tensor:
    return (torch._standard_gamma(alpha) * scale).to(dtype)


@operator("_sample_poisson")
def poisson(rate: Tensor, *, dtype: torch.dtype) -> Tensor:
    return torch.poisson(rate).to(dtype)
