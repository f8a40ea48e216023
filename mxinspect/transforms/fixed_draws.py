"""Gives every program the same draws, so that two of them can be compared.

Each standard draw becomes a formula of its parameters and of a noise that depends only on a value's position
in its tensor. So programs agree however their draws are named, ordered or looped over, and nothing more is
fed to them. The formulas have about the distributions' mean and spread. They are smooth, so that rounding a
parameter cannot make a count jump. The graph computes them with its own operators, and the functions here
compute the same for files that are already written.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from mxinspect import inference, ops
from mxinspect.model import Edge, Model, Node, Tensor, edit
from mxinspect.transforms.arithmetic import Term
from mxinspect.transforms.draws import GAMMA, NORMAL, POISSON, STANDARD_DRAWS, UNIFORM, with_standard_draws
from mxinspect.transforms.passes import Rewritten

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Cubing permutes the numbers below this prime, and float32 holds the product of any two of them exactly.
PERIOD = 4091
_STEPS, _STRIDE = 4096, 2531
# A normal draw is Box and Muller's formula of the uniform noise, so a file may make it in either way.
_OFFSETS = {UNIFORM: 1201, NORMAL: 1201, GAMMA: 3203, POISSON: 709}
_TINY = 1e-6  # keeps a parameter of zero from being divided by


def noise(op: str) -> NDArray[Any]:
    """One period for this standard draw, in float64: uniform, or else centred with a spread near 1."""
    import numpy as np

    numbers = (np.arange(PERIOD, dtype="int64") * _STRIDE + _OFFSETS[op]) % PERIOD
    uniform = (numbers**3 % PERIOD + 0.5) / _STEPS
    return uniform if op == UNIFORM else np.sqrt(-2 * np.log(1 - uniform)) * np.cos(math.tau * uniform)


def positive(mean: Any, bell: Any) -> Any:
    """Of PyTorch's tensors: stands for a standard gamma or a Poisson draw, whose variance is its mean."""
    variance = (mean + _TINY).reciprocal().log1p()  # of the logarithm
    return (variance.sqrt() * bell - variance * 0.5).exp() * mean


def _noise(op: str, like: Term, dtype: str) -> Term:
    def wrapped(x: Term) -> Term:
        return x.then("_mod_scalar", scalar=PERIOD, is_int=True)

    positions = like.then("zeros_like").cast("int32").then("_contrib_arange_like")
    number = wrapped(wrapped(positions).cast(dtype).times(_STRIDE).plus(_OFFSETS[op]))
    uniform = wrapped(wrapped(number.times(number)).times(number)).plus(0.5).over(_STEPS)
    if op == UNIFORM:
        return uniform
    radius = uniform.then("_rminus_scalar", scalar=1).then("log").times(-2).then("sqrt")
    return radius.times(uniform.plus(0.25).times(math.tau).then("sin"))


def _positive(mean: Term, bell: Term) -> Term:
    variance = mean.plus(_TINY).then("reciprocal").then("log1p")
    return variance.then("sqrt").times(bell).minus(variance.times(0.5)).then("exp").times(mean)


def with_fixed_draws(model: Model) -> Rewritten:
    standard = with_standard_draws(model)
    return standard.then(_fixed) if standard.edited else standard


def _fixed(model: Model) -> Rewritten:
    dtypes = inference.infer(model).dtypes

    def change(editor: edit.Editor, node: Node) -> Node | list[Edge]:
        if (op := ops.canonical_name(node.op)) not in STANDARD_DRAWS:
            return node
        first, *scale = (Term(editor, node.name, edge) for edge in node.inputs)
        drawn = _noise(op, first, dtypes.get(Tensor(editor.node_id)) or "float32")
        if op in (GAMMA, POISSON):
            drawn = _positive(first, drawn).times(scale[0] if scale else 1)
        # MXNet settles a size that a draw leaves open from its readers, and can go back only along this path.
        drawn = drawn.plus(first.then("zeros_like"))
        editor.rename(drawn.edge, node.name)
        return [drawn.edge]

    edited = edit.rewrite(model.require_graph("A proof"), change)
    return Rewritten(model._replace(graph=edited.graph), edited)
