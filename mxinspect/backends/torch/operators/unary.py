"""Functions of one tensor, element by element. The result keeps its dtype, even an integer one."""

import torch
import torch.nn.functional as F
from torch import Tensor

from mxinspect.backends.torch.registry import operator, rounded_once


@operator("arccos", "_npi_arccos")
def arccos(x: Tensor) -> Tensor:
    return torch.arccos(x).to(x.dtype)


@operator("arccosh", "_npi_arccosh")
def arccosh(x: Tensor) -> Tensor:
    return torch.arccosh(x).to(x.dtype)


@operator("arcsin", "_npi_arcsin")
def arcsin(x: Tensor) -> Tensor:
    return torch.arcsin(x).to(x.dtype)


@operator("arcsinh", "_npi_arcsinh")
def arcsinh(x: Tensor) -> Tensor:
    return torch.arcsinh(x).to(x.dtype)


@operator("arctan", "_npi_arctan")
def arctan(x: Tensor) -> Tensor:
    return torch.arctan(x).to(x.dtype)


@operator("arctanh", "_npi_arctanh")
def arctanh(x: Tensor) -> Tensor:
    return torch.arctanh(x).to(x.dtype)


@operator("ceil", "_npi_ceil")
def ceil(x: Tensor) -> Tensor:
    return torch.ceil(x).to(x.dtype)


@operator("cos", "_npi_cos")
def cos(x: Tensor) -> Tensor:
    return torch.cos(x).to(x.dtype)


@operator("cosh", "_npi_cosh")
def cosh(x: Tensor) -> Tensor:
    return torch.cosh(x).to(x.dtype)


@operator("exp", "_npi_exp")
def exp(x: Tensor) -> Tensor:
    return torch.exp(x).to(x.dtype)


@operator("expm1", "_npi_expm1")
def expm1(x: Tensor) -> Tensor:
    return torch.expm1(x).to(x.dtype)


@operator("fix", "_npi_fix")
def fix(x: Tensor) -> Tensor:
    return torch.fix(x).to(x.dtype)


@operator("floor", "_npi_floor")
def floor(x: Tensor) -> Tensor:
    return torch.floor(x).to(x.dtype)


@operator("log", "_npi_log")
def log(x: Tensor) -> Tensor:
    return torch.log(x).to(x.dtype)


@operator("log10", "_npi_log10")
def log10(x: Tensor) -> Tensor:
    return torch.log10(x).to(x.dtype)


@operator("log1p", "_npi_log1p")
def log1p(x: Tensor) -> Tensor:
    return torch.log1p(x).to(x.dtype)


@operator("log2", "_npi_log2")
def log2(x: Tensor) -> Tensor:
    return torch.log2(x).to(x.dtype)


@operator("negative", "_npi_negative")
def negative(x: Tensor) -> Tensor:
    return torch.negative(x).to(x.dtype)


@operator("reciprocal", "_npi_reciprocal")
def reciprocal(x: Tensor) -> Tensor:
    return torch.reciprocal(x).to(x.dtype)


@operator("sign", "_npi_sign")
def sign(x: Tensor) -> Tensor:
    return torch.sign(x).to(x.dtype)


@operator("sin", "_npi_sin")
def sin(x: Tensor) -> Tensor:
    return torch.sin(x).to(x.dtype)


@operator("sinh", "_npi_sinh")
def sinh(x: Tensor) -> Tensor:
    return torch.sinh(x).to(x.dtype)


@operator("sqrt", "_npi_sqrt")
def sqrt(x: Tensor) -> Tensor:
    return torch.sqrt(x).to(x.dtype)


@operator("square", "_npi_square")
def square(x: Tensor) -> Tensor:
    return torch.square(x).to(x.dtype)


@operator("tan", "_npi_tan")
def tan(x: Tensor) -> Tensor:
    return torch.tan(x).to(x.dtype)


@operator("tanh", "_npi_tanh")
def tanh(x: Tensor) -> Tensor:
    return torch.tanh(x).to(x.dtype)


@operator("trunc", "_npi_trunc")
def trunc(x: Tensor) -> Tensor:
    return torch.trunc(x).to(x.dtype)


@operator("abs", "_npi_absolute")
def absolute(x: Tensor) -> Tensor:
    return torch.abs(x).to(x.dtype)


@operator("rsqrt")
def rsqrt(x: Tensor) -> Tensor:
    return torch.rsqrt(x).to(x.dtype)


@operator("degrees", "_npi_degrees")
def degrees(x: Tensor) -> Tensor:
    return torch.rad2deg(x).to(x.dtype)


@operator("radians", "_npi_radians")
def radians(x: Tensor) -> Tensor:
    return torch.deg2rad(x).to(x.dtype)


@operator("erf")
def erf(x: Tensor) -> Tensor:
    return torch.erf(x).to(x.dtype)


@operator("erfinv")
def erfinv(x: Tensor) -> Tensor:
    return torch.erfinv(x).to(x.dtype)


@operator("gammaln")
def log_gamma(x: Tensor) -> Tensor:
    return torch.lgamma(x).to(x.dtype)


@operator("logical_not")
def logical_not(x: Tensor) -> Tensor:
    return torch.logical_not(x).to(x.dtype)


@operator("relu", "_npx_relu")
def relu(x: Tensor) -> Tensor:
    return torch.relu(x).to(x.dtype)


@operator("sigmoid", "_npx_sigmoid")
def sigmoid(x: Tensor) -> Tensor:
    return torch.sigmoid(x).to(x.dtype)


@operator("softsign")
def softsign(x: Tensor) -> Tensor:
    return F.softsign(x).to(x.dtype)


@operator("cbrt", "_npi_cbrt")
@rounded_once
def cube_root(x: Tensor) -> Tensor:
    return (x.sign() * x.abs() ** (1 / 3)).to(x.dtype)


@operator("rcbrt")
@rounded_once
def reciprocal_cube_root(x: Tensor) -> Tensor:
    return (1 / (x.sign() * x.abs() ** (1 / 3))).to(x.dtype)


@operator("gamma")
@rounded_once
def gamma_function(x: Tensor) -> Tensor:
    signed = torch.where((x < 0) & (x.floor() % 2 == 1), -1, 1) * x.lgamma().exp()
    return signed.masked_fill((x < 0) & (x == x.floor()), torch.nan).to(x.dtype)


@operator("round")
def round_halves_away(x: Tensor) -> Tensor:
    """PyTorch rounds halves to even."""
    is_half = (x - x.trunc()).abs() == 0.5
    return torch.where(is_half, x.trunc() + x.sign(), x.round())


@operator("rint", "_npi_rint")
def round_halves_down(x: Tensor) -> Tensor:
    is_half = (x - x.round()).abs() == 0.5
    return torch.where(is_half, x.floor(), x.round())


@operator("_contrib_div_sqrt_dim")
def divide_by_root_of_width(x: Tensor) -> Tensor:
    return (x / x.shape[-1] ** 0.5).to(x.dtype)


@operator("BlockGrad")
def block_gradient(x: Tensor) -> Tensor:
    return x.detach()
