"""Random draws, and their densities."""

from typing import Any

from mxinspect.ops import catalogue, conflicts
from mxinspect.ops.shapes import (
    creation,
    elementwise,
)


def define(names: str, *described: Any, traits: str = "", **details: Any) -> None:
    is_density = "_pdf_" in names
    catalogue.define(names, *described, traits=traits if is_density else f"{traits} random", **details)


define(
    "_npi_bernoulli",
    "-> output:dtype=float32",
    """prob:float? logit:float? size:ints?=None ctx:text=cpu
    dtype:bool|float16|float32|float64|int32|uint8=float32 is_logit:bool""",
    shape=creation.numpy_samples,
    traits="numpy_mode",
)
define(
    "_npi_gamma",
    "input:any* -> output:dtype=float32",
    "shape:float? scale:float? size:ints?=None ctx:text=cpu dtype:float_dtype=float32",
    shape=creation.numpy_samples,
    traits="numpy_mode",
)
define(
    "_npi_normal_n",
    "input:any* -> output:dtype=float32",
    "loc:float? scale:float? size:ints?=None ctx:text=cpu dtype:float_dtype=float32",
    shape=creation.numpy_samples_of_each,
    traits="numpy_mode",
)
define(
    "_npi_normal",
    "input:any* -> output:dtype=float32",
    "loc:float? scale:float? size:ints?=None ctx:text=cpu dtype:float_dtype=float32",
    shape=creation.numpy_samples,
    traits="numpy_mode",
)
define(
    "_npi_uniform_n",
    "input:any* -> output:dtype=float32",
    "low:float? high:float? size:ints?=None ctx:text=cpu dtype:float_dtype=float32",
    shape=creation.numpy_samples_of_each,
    traits="numpy_mode",
)
define(
    "_npi_uniform",
    "input:any* -> output:dtype=float32",
    "low:float? high:float? size:ints?=None ctx:text=cpu dtype:float_dtype=float32",
    shape=creation.numpy_samples,
    traits="numpy_mode",
)
define(
    "_random_randint|_npi_random_randint|random_randint",
    "-> output:dtype=int32",
    "low:long high:long shape:shape=None ctx:text= dtype:int32|int64?=None",
    shape=creation.constant,
    conflicts=conflicts.integer_range,
)
define(
    "_random_exponential|random_exponential _random_poisson|random_poisson",
    "-> output:dtype=float32",
    "lam:float=1 shape:shape=None ctx:text= dtype:float_dtype?=None",
    shape=creation.constant,
)
define(
    "_random_gamma|random_gamma",
    "-> output:dtype=float32",
    "alpha:float=1 beta:float=1 shape:shape=None ctx:text= dtype:float_dtype?=None",
    shape=creation.constant,
)
define(
    "_random_generalized_negative_binomial|random_generalized_negative_binomial",
    "-> output:dtype=float32",
    "mu:float=1 alpha:float=1 shape:shape=None ctx:text= dtype:float_dtype?=None",
    shape=creation.constant,
)
define(
    "_random_negative_binomial|random_negative_binomial",
    "-> output:dtype=float32",
    "k:int=1 p:float=1 shape:shape=None ctx:text= dtype:float_dtype?=None",
    shape=creation.constant,
    conflicts=conflicts.at_least(0, "k"),
)
define(
    "_random_normal|normal|random_normal",
    "-> output:dtype=float32",
    "loc:float=0 scale:float=1 shape:shape=None ctx:text= dtype:float_dtype?=None",
    shape=creation.constant,
)
define(
    "_random_uniform|random_uniform|uniform",
    "-> output:dtype=float32",
    "low:float=0 high:float=1 shape:shape=None ctx:text= dtype:float_dtype?=None",
    shape=creation.constant,
)
define(
    "_sample_exponential|sample_exponential _sample_poisson|sample_poisson",
    "lam:U -> output:dtype=float32",
    "shape:shape=() dtype:float_dtype?=None",
    shape=creation.samples_of_each,
    conflicts=conflicts.all_of(conflicts.not_none("shape"), conflicts.at_least(1, "shape")),
)
define(
    "_sample_gamma|sample_gamma",
    "alpha:U beta@data:U -> output:dtype=float32",
    "shape:shape=() dtype:float_dtype?=None",
    shape=creation.samples_of_each,
    conflicts=conflicts.all_of(conflicts.not_none("shape"), conflicts.at_least(1, "shape")),
)
define(
    "_sample_generalized_negative_binomial|sample_generalized_negative_binomial",
    "mu:U alpha:U -> output:dtype=float32",
    "shape:shape=() dtype:float_dtype?=None",
    shape=creation.samples_of_each,
    conflicts=conflicts.all_of(conflicts.not_none("shape"), conflicts.at_least(1, "shape")),
)
define(
    "_sample_negative_binomial|sample_negative_binomial",
    "k:U p:U -> output:dtype=float32",
    "shape:shape=() dtype:float_dtype?=None",
    shape=creation.samples_of_each,
    conflicts=conflicts.all_of(conflicts.not_none("shape"), conflicts.at_least(1, "shape")),
)
define(
    "_sample_normal|sample_normal",
    "mu:U sigma:U -> output:dtype=float32",
    "shape:shape=() dtype:float_dtype?=None",
    shape=creation.samples_of_each,
    conflicts=conflicts.all_of(conflicts.not_none("shape"), conflicts.at_least(1, "shape")),
)
define(
    "_sample_uniform|sample_uniform",
    "low:U high:U -> output:dtype=float32",
    "shape:shape=() dtype:float_dtype?=None",
    shape=creation.samples_of_each,
    conflicts=conflicts.all_of(conflicts.not_none("shape"), conflicts.at_least(1, "shape")),
)
define(
    "_sample_multinomial|sample_multinomial",
    "data -> #output:dtype=int32 log_probability[get_prob]",
    "shape:shape=() get_prob:bool=False dtype:float16|float32|float64|int32|uint8=int32",
    shape=creation.samples_of_classes,
    traits="ranks",
    conflicts=conflicts.not_none("shape"),
)
define("_sample_unique_zipfian", "-> #samples:int64 tries:int64", "range_max:int shape:shape=None")
define(
    "_npi_choice",
    "input:any* -> #output:int64",
    "a:long? size:shape? ctx:text=cpu replace:bool=True weighted:bool=False",
    traits="numpy_mode",
)
define(
    "_npi_multinomial",
    "data:any -> #output:int64",
    "n:int pvals:doubles?=None size:ints?=None",
    traits="numpy_mode",
)
define(
    "_npi_rayleigh _npi_exponential",
    "input:any* -> output:float32",
    "scale:float?=1 size:ints?=None ctx:text=cpu",
    shape=creation.numpy_samples,
    traits="numpy_mode",
)
define(
    "_npi_logistic _npi_gumbel",
    "input:any* -> output:float32",
    "loc:float? scale:float? size:ints?=None ctx:text=cpu",
    shape=creation.numpy_samples,
    traits="numpy_mode",
)
define(
    "_npi_weibull _npi_pareto",
    "input:any* -> output:float32",
    "a:float?=None size:ints?=None ctx:text=cpu",
    shape=creation.numpy_samples,
    traits="numpy_mode",
)
define(
    "_npi_powerd",
    "input:any* -> output:float32",
    "a:float?=None size:ints?=None",
    shape=creation.numpy_samples,
    traits="numpy_mode",
)
define(
    "_random_exponential_like _random_poisson_like",
    "data",
    "lam:float=1",
    shape=elementwise.unchanged,
    traits="reads_shape",
)
define(
    "_random_gamma_like",
    "data",
    "alpha:float=1 beta:float=1",
    shape=elementwise.unchanged,
    traits="reads_shape",
)
define(
    "_random_generalized_negative_binomial_like",
    "data",
    "mu:float=1 alpha:float=1",
    shape=elementwise.unchanged,
    traits="reads_shape",
)
define(
    "_random_negative_binomial_like",
    "data",
    "k:int=1 p:float=1",
    shape=elementwise.unchanged,
    traits="reads_shape",
    conflicts=conflicts.at_least(0, "k"),
)
define(
    "_random_normal_like",
    "data",
    "loc:float=0 scale:float=1",
    shape=elementwise.unchanged,
    traits="reads_shape",
)
define(
    "_random_uniform_like",
    "data",
    "low:float=0 high:float=1",
    shape=elementwise.unchanged,
    traits="reads_shape",
)
define(
    "_random_pdf_dirichlet|random_pdf_dirichlet",
    "sample alpha",
    "is_log:bool=False",
    shape=creation.density_of_vectors,
)
define(
    "_random_pdf_exponential|random_pdf_exponential _random_pdf_poisson|random_pdf_poisson",
    "sample lam",
    "is_log:bool=False",
    shape=creation.density,
)
define(
    "_random_pdf_gamma|random_pdf_gamma",
    "sample alpha beta@data",
    "is_log:bool=False",
    shape=creation.density,
)
define(
    "_random_pdf_generalized_negative_binomial|random_pdf_generalized_negative_binomial",
    "sample mu alpha",
    "is_log:bool=False",
    shape=creation.density,
)
define(
    "_random_pdf_negative_binomial|random_pdf_negative_binomial",
    "sample k p",
    "is_log:bool=False",
    shape=creation.density,
)
define(
    "_random_pdf_normal|random_pdf_normal",
    "sample mu sigma",
    "is_log:bool=False",
    shape=creation.density,
)
define(
    "_random_pdf_uniform|random_pdf_uniform",
    "sample low high",
    "is_log:bool=False",
    shape=creation.density,
)
