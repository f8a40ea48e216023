"""The standard draws of transforms/draws.py that ONNX can make. It has no gamma or Poisson draw."""

import math

from mxinspect.backends.onnx.builder import Builder
from mxinspect.backends.onnx.registry import operator, rounded_once
from mxinspect.backends.onnx.values import Value


@operator("_random_uniform_like")
@rounded_once
def uniform_like(g: Builder, x: Value) -> Value:
    return g.add("RandomUniformLike", x, shape=x.sizes)


@operator("_random_normal_like")
@rounded_once
def normal_like(g: Builder, x: Value) -> Value:
    """By Box and Muller. In OpenVINO 2026, every RandomNormal with no seed gives the same, skewed, values."""
    radius = g.add("Sqrt", g.add("Log", 1 - uniform_like(g, x)) * -2)
    return radius * g.add("Sin", (uniform_like(g, x) + 0.25) * math.tau)  # ONNX Runtime has no Cos in float64
