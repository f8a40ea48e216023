"""Functions of two tensors, or of a tensor and a scalar, element by element.

The result has the first tensor's dtype, so a comparison gives numbers.
"""

import torch
from torch import Tensor

from mxinspect.backends.torch.registry import operator
from mxinspect.backends.torch.tensors import scalar_of


def scalar_like(x: Tensor, scalar: float) -> Tensor:
    return x.new_full((), scalar_of(scalar, x.dtype))


@operator("broadcast_div", "elemwise_div", "_npi_true_divide")
def divide(a: Tensor, b: Tensor) -> Tensor:
    return (a / b if a.is_floating_point() else torch.div(a, b, rounding_mode="trunc")).to(a.dtype)


@operator("broadcast_mod", "_mod", "_npi_mod")
def modulo(a: Tensor, b: Tensor) -> Tensor:
    is_zero = b == 0
    return a.remainder(torch.where(is_zero, 1, b)).masked_fill(is_zero, 0).to(a.dtype)


@operator("broadcast_add", "elemwise_add", "_npi_add")
def add(a: Tensor, b: Tensor) -> Tensor:
    return torch.add(a, b).to(a.dtype)


@operator("broadcast_sub", "elemwise_sub", "_npi_subtract")
def subtract(a: Tensor, b: Tensor) -> Tensor:
    return torch.sub(a, b).to(a.dtype)


@operator("broadcast_mul", "elemwise_mul", "_npi_multiply")
def multiply(a: Tensor, b: Tensor) -> Tensor:
    return torch.mul(a, b).to(a.dtype)


@operator("broadcast_power", "_power", "_npi_power")
def power(a: Tensor, b: Tensor) -> Tensor:
    return torch.pow(a, b).to(a.dtype)


@operator("broadcast_hypot", "_hypot", "_npi_hypot")
def hypot(a: Tensor, b: Tensor) -> Tensor:
    return torch.hypot(a, b).to(a.dtype)


@operator("broadcast_maximum", "_maximum")
def maximum(a: Tensor, b: Tensor) -> Tensor:
    return torch.maximum(a, b).to(a.dtype)


@operator("broadcast_minimum", "_minimum")
def minimum(a: Tensor, b: Tensor) -> Tensor:
    return torch.minimum(a, b).to(a.dtype)


@operator("broadcast_equal", "_equal")
def equal(a: Tensor, b: Tensor) -> Tensor:
    return torch.eq(a, b).to(a.dtype)


@operator("broadcast_not_equal", "_not_equal")
def not_equal(a: Tensor, b: Tensor) -> Tensor:
    return torch.ne(a, b).to(a.dtype)


@operator("broadcast_greater", "_greater")
def greater(a: Tensor, b: Tensor) -> Tensor:
    return torch.gt(a, b).to(a.dtype)


@operator("broadcast_greater_equal", "_greater_equal")
def greater_equal(a: Tensor, b: Tensor) -> Tensor:
    return torch.ge(a, b).to(a.dtype)


@operator("broadcast_lesser", "_lesser")
def lesser(a: Tensor, b: Tensor) -> Tensor:
    return torch.lt(a, b).to(a.dtype)


@operator("broadcast_lesser_equal", "_lesser_equal")
def lesser_equal(a: Tensor, b: Tensor) -> Tensor:
    return torch.le(a, b).to(a.dtype)


@operator("broadcast_logical_and", "_logical_and")
def logical_and(a: Tensor, b: Tensor) -> Tensor:
    return torch.logical_and(a, b).to(a.dtype)


@operator("broadcast_logical_or", "_logical_or")
def logical_or(a: Tensor, b: Tensor) -> Tensor:
    return torch.logical_or(a, b).to(a.dtype)


@operator("broadcast_logical_xor", "_logical_xor")
def logical_xor(a: Tensor, b: Tensor) -> Tensor:
    return torch.logical_xor(a, b).to(a.dtype)


# ---- with a scalar


@operator("_plus_scalar", "_npi_add_scalar")
def add_scalar(x: Tensor, *, scalar: float) -> Tensor:
    return add(x, scalar_like(x, scalar))


@operator("_minus_scalar", "_npi_subtract_scalar")
def subtract_scalar(x: Tensor, *, scalar: float) -> Tensor:
    return subtract(x, scalar_like(x, scalar))


@operator("_rminus_scalar", "_npi_rsubtract_scalar")
def reversed_subtract_scalar(x: Tensor, *, scalar: float) -> Tensor:
    return subtract(scalar_like(x, scalar), x)


@operator("_mul_scalar", "_npi_multiply_scalar")
def multiply_scalar(x: Tensor, *, scalar: float) -> Tensor:
    return multiply(x, scalar_like(x, scalar))


@operator("_div_scalar", "_npi_true_divide_scalar")
def divide_scalar(x: Tensor, *, scalar: float) -> Tensor:
    return divide(x, scalar_like(x, scalar))


@operator("_rdiv_scalar", "_npi_rtrue_divide_scalar")
def reversed_divide_scalar(x: Tensor, *, scalar: float) -> Tensor:
    return divide(scalar_like(x, scalar), x)


@operator("_mod_scalar", "_npi_mod_scalar")
def modulo_scalar(x: Tensor, *, scalar: float) -> Tensor:
    return modulo(x, scalar_like(x, scalar))


@operator("_rmod_scalar", "_npi_rmod_scalar")
def reversed_modulo_scalar(x: Tensor, *, scalar: float) -> Tensor:
    return modulo(scalar_like(x, scalar), x)


@operator("_power_scalar", "_npi_power_scalar")
def power_scalar(x: Tensor, *, scalar: float) -> Tensor:
    return power(x, scalar_like(x, scalar))


@operator("_rpower_scalar", "_npi_rpower_scalar")
def reversed_power_scalar(x: Tensor, *, scalar: float) -> Tensor:
    return power(scalar_like(x, scalar), x)


@operator("_hypot_scalar")
def hypot_scalar(x: Tensor, *, scalar: float) -> Tensor:
    return hypot(x, scalar_like(x, scalar))


@operator("_maximum_scalar")
def maximum_scalar(x: Tensor, *, scalar: float) -> Tensor:
    return maximum(x, scalar_like(x, scalar))


@operator("_minimum_scalar")
def minimum_scalar(x: Tensor, *, scalar: float) -> Tensor:
    return minimum(x, scalar_like(x, scalar))


@operator("_equal_scalar")
def equal_scalar(x: Tensor, *, scalar: float) -> Tensor:
    return equal(x, scalar_like(x, scalar))


@operator("_not_equal_scalar")
def not_equal_scalar(x: Tensor, *, scalar: float) -> Tensor:
    return not_equal(x, scalar_like(x, scalar))


@operator("_greater_scalar")
def greater_scalar(x: Tensor, *, scalar: float) -> Tensor:
    return greater(x, scalar_like(x, scalar))


@operator("_greater_equal_scalar")
def greater_equal_scalar(x: Tensor, *, scalar: float) -> Tensor:
    return greater_equal(x, scalar_like(x, scalar))


@operator("_lesser_scalar")
def lesser_scalar(x: Tensor, *, scalar: float) -> Tensor:
    return lesser(x, scalar_like(x, scalar))


@operator("_lesser_equal_scalar")
def lesser_equal_scalar(x: Tensor, *, scalar: float) -> Tensor:
    return lesser_equal(x, scalar_like(x, scalar))


@operator("_logical_and_scalar")
def logical_and_scalar(x: Tensor, *, scalar: float) -> Tensor:
    return logical_and(x, scalar_like(x, scalar))


@operator("_logical_or_scalar")
def logical_or_scalar(x: Tensor, *, scalar: float) -> Tensor:
    return logical_or(x, scalar_like(x, scalar))


@operator("_logical_xor_scalar")
def logical_xor_scalar(x: Tensor, *, scalar: float) -> Tensor:
    return logical_xor(x, scalar_like(x, scalar))
