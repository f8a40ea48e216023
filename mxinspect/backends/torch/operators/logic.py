"""NumPy mode's operators that give or take bools. Outside that mode, a comparison gives numbers."""

import torch
from torch import Tensor

from mxinspect.backends.torch.operators.binary import scalar_like
from mxinspect.backends.torch.registry import Shape, operator
from mxinspect.backends.torch.tensors import scalar_of


@operator("_npi_isnan")
def numpy_isnan(x: Tensor) -> Tensor:
    return torch.isnan(x)


@operator("_npi_isinf")
def numpy_isinf(x: Tensor) -> Tensor:
    return torch.isinf(x)


@operator("_npi_isfinite")
def numpy_isfinite(x: Tensor) -> Tensor:
    return torch.isfinite(x)


@operator("_npi_isposinf")
def numpy_isposinf(x: Tensor) -> Tensor:
    return torch.isposinf(x)


@operator("_npi_isneginf")
def numpy_isneginf(x: Tensor) -> Tensor:
    return torch.isneginf(x)


@operator("_npi_logical_not")
def numpy_logical_not(x: Tensor) -> Tensor:
    return torch.logical_not(x)


@operator("_npi_bitwise_not")
def numpy_bitwise_not(x: Tensor) -> Tensor:
    return torch.bitwise_not(x)


@operator("_npi_equal")
def numpy_equal(a: Tensor, b: Tensor) -> Tensor:
    return torch.eq(a, b)


@operator("_npi_not_equal")
def numpy_not_equal(a: Tensor, b: Tensor) -> Tensor:
    return torch.ne(a, b)


@operator("_npi_greater")
def numpy_greater(a: Tensor, b: Tensor) -> Tensor:
    return torch.gt(a, b)


@operator("_npi_greater_equal")
def numpy_greater_equal(a: Tensor, b: Tensor) -> Tensor:
    return torch.ge(a, b)


@operator("_npi_less")
def numpy_less(a: Tensor, b: Tensor) -> Tensor:
    return torch.lt(a, b)


@operator("_npi_less_equal")
def numpy_less_equal(a: Tensor, b: Tensor) -> Tensor:
    return torch.le(a, b)


@operator("_npi_bitwise_and")
def numpy_bitwise_and(a: Tensor, b: Tensor) -> Tensor:
    return torch.bitwise_and(a, b)


@operator("_npi_bitwise_or")
def numpy_bitwise_or(a: Tensor, b: Tensor) -> Tensor:
    return torch.bitwise_or(a, b)


@operator("_npi_bitwise_xor")
def numpy_bitwise_xor(a: Tensor, b: Tensor) -> Tensor:
    return torch.bitwise_xor(a, b)


def _comparable(x: Tensor, scalar: float, is_int: bool) -> tuple[Tensor, Tensor]:
    """Integers are compared with a fraction as doubles."""
    if not (is_int or x.is_floating_point() or x.dtype == torch.bool):
        x = x.double()
    return x, scalar_like(x, scalar)


@operator("_npi_equal_scalar")
def numpy_equal_scalar(x: Tensor, *, scalar: float, is_int: bool) -> Tensor:
    return torch.eq(*_comparable(x, scalar, is_int))


@operator("_npi_not_equal_scalar")
def numpy_not_equal_scalar(x: Tensor, *, scalar: float, is_int: bool) -> Tensor:
    return torch.ne(*_comparable(x, scalar, is_int))


@operator("_npi_greater_scalar")
def numpy_greater_scalar(x: Tensor, *, scalar: float, is_int: bool) -> Tensor:
    return torch.gt(*_comparable(x, scalar, is_int))


@operator("_npi_greater_equal_scalar")
def numpy_greater_equal_scalar(x: Tensor, *, scalar: float, is_int: bool) -> Tensor:
    return torch.ge(*_comparable(x, scalar, is_int))


@operator("_npi_less_scalar")
def numpy_less_scalar(x: Tensor, *, scalar: float, is_int: bool) -> Tensor:
    return torch.lt(*_comparable(x, scalar, is_int))


@operator("_npi_less_equal_scalar")
def numpy_less_equal_scalar(x: Tensor, *, scalar: float, is_int: bool) -> Tensor:
    return torch.le(*_comparable(x, scalar, is_int))


@operator("_np_any")
def numpy_any(x: Tensor, *, axis: Shape | None, keepdims: bool) -> Tensor:
    return x.bool().any(axis, keepdims)


@operator("_np_all")
def numpy_all(x: Tensor, *, axis: Shape | None, keepdims: bool) -> Tensor:
    return x.bool().all(axis, keepdims)


@operator("_npi_where")
def numpy_where(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return torch.where(condition.bool(), x, y)


@operator("_npi_where_lscalar")
def scalar_where(condition: Tensor, otherwise: Tensor, *, scalar: float) -> Tensor:
    return torch.where(condition.bool(), scalar_of(scalar, otherwise.dtype), otherwise)


@operator("_npi_where_rscalar")
def scalar_unless(condition: Tensor, x: Tensor, *, scalar: float) -> Tensor:
    return torch.where(condition.bool(), x, scalar_of(scalar, x.dtype))


@operator("_npi_where_scalar2")
def one_of_two_scalars(condition: Tensor, *, x: float, y: float) -> Tensor:
    return torch.where(condition.bool(), x, torch.full_like(condition, y, dtype=torch.float32))
