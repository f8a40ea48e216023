"""Writes each random draw as arithmetic on four standard ones, which are all that a back end needs to have.

They are a uniform draw from [0, 1), a standard normal one, and a gamma and a Poisson draw for each value of
their parameters. All are made in float32 or float64, and only the result is rounded.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import NamedTuple

from mxinspect import inference, ops
from mxinspect.model import Edge, Graph, Model, Node, Tensor, edit
from mxinspect.transforms.arithmetic import Term
from mxinspect.transforms.passes import Rewritten

UNIFORM, NORMAL = "_random_uniform_like", "_random_normal_like"
GAMMA, POISSON = "_sample_gamma", "_sample_poisson"
STANDARD_DRAWS = frozenset({UNIFORM, NORMAL, GAMMA, POISSON})

Parameter = Term | float  # a Term has the output's shape


class _Source(NamedTuple):
    """Standard draws in the shape of `like`."""

    like: Term
    dtype: str

    def tensor(self, value: Parameter) -> Term:
        return value if isinstance(value, Term) else self.like.filled(value)

    def uniform(self) -> Term:
        return self.like.then(UNIFORM)

    def normal(self) -> Term:
        return self.like.then(NORMAL)

    def exponential(self) -> Term:
        return self.uniform().then("_rminus_scalar", scalar=1).then("log").then("negative")

    def gamma(self, shape: Parameter, scale: Parameter) -> Term:
        return self.tensor(shape).then(GAMMA, self.tensor(scale), dtype=self.dtype)

    def poisson(self, rate: Parameter) -> Term:
        return self.tensor(rate).then(POISSON, dtype=self.dtype)


def _uniform(source: _Source, low: Parameter, high: Parameter) -> Term:
    span = source.tensor(high).minus(low) if isinstance(high, Term) or isinstance(low, Term) else high - low
    return source.uniform().times(span).plus(low)


def _negative_binomial(source: _Source, failures: Parameter, chance: Parameter) -> Term:
    return source.poisson(source.gamma(failures, source.tensor(chance).then("reciprocal").minus(1)))


def _overdispersed_poisson(source: _Source, mean: Parameter, dispersion: Parameter) -> Term:
    """With no dispersion it is a plain Poisson draw, which this floor is too small to be told from."""
    dispersion = source.tensor(dispersion).then("_maximum_scalar", scalar=1e-8)
    return source.poisson(source.gamma(dispersion.then("reciprocal"), dispersion.times(mean)))


def _logistic(source: _Source, centre: Parameter, scale: Parameter) -> Term:
    return source.exponential().then("expm1").then("log").times(scale).plus(centre)


def _gumbel(source: _Source, centre: Parameter, scale: Parameter) -> Term:
    return source.exponential().then("log").then("negative").times(scale).plus(centre)


def _root(x: Term, degree: Parameter) -> Term:
    return x.then("log").over(degree).then("exp")


class _Distribution(NamedTuple):
    parameters: str  # as the attributes are named, and in the order of the inputs that replace them
    draw: Callable[..., Term]


_CLASSIC = {
    "uniform": _Distribution("low high", _uniform),
    "normal": _Distribution("loc scale", lambda source, mean, std: source.normal().times(std).plus(mean)),
    "exponential": _Distribution("lam", lambda source, rate: source.exponential().over(rate)),
    "gamma": _Distribution("alpha beta", _Source.gamma),
    "poisson": _Distribution("lam", _Source.poisson),
    "negative_binomial": _Distribution("k p", _negative_binomial),
    "generalized_negative_binomial": _Distribution("mu alpha", _overdispersed_poisson),
}
_DISTRIBUTIONS = {
    **{
        form.format(name): distribution
        for form in ("_random_{}", "_random_{}_like", "_sample_{}")
        for name, distribution in _CLASSIC.items()
    },
    "_npi_uniform": _CLASSIC["uniform"],
    "_npi_normal": _CLASSIC["normal"],
    "_npi_gamma": _Distribution("shape scale", _Source.gamma),
    "_npi_exponential": _Distribution("scale", lambda source, scale: source.exponential().times(scale)),
    "_npi_rayleigh": _Distribution(
        "scale", lambda source, s: _root(source.exponential().times(2), 2).times(s)
    ),
    "_npi_logistic": _Distribution("loc scale", _logistic),
    "_npi_gumbel": _Distribution("loc scale", _gumbel),
    "_npi_weibull": _Distribution("a", lambda source, a: _root(source.exponential(), a)),
    "_npi_pareto": _Distribution("a", lambda source, a: source.exponential().over(a).then("expm1")),
    "_npi_powerd": _Distribution("a", lambda source, a: _root(source.uniform(), a)),
}


class _Draw:
    """One node that is being rewritten."""

    def __init__(self, editor: edit.Editor, node: Node, dtypes: Mapping[Tensor, str | None]) -> None:
        self.editor, self.node, self.op = editor, node, ops.canonical_name(node.op)
        self.attrs: SimpleNamespace = ops.attributes(node)
        self.inputs = [Term(editor, node.name, edge) for edge in node.inputs]
        self.input_dtypes = [dtypes.get(x.within(editor.scope)) for x in editor.visit(editor.index).inputs]
        self.dtype = dtypes.get(Tensor(editor.node_id)) or "float32"
        self.wide = "float64" if self.dtype == "float64" else "float32"

    def widened(self, position: int) -> Term:
        return self.inputs[position].cast(self.wide, self.input_dtypes[position])

    def zeros(self, shape: Sequence[int] | None, dtype: str) -> Term:
        stated = {} if shape is None else {"shape": tuple(shape)}
        op = "_npi_zeros" if ops.has(self.node, ops.NUMPY_MODE) else "_zeros"
        edge = self.editor.add(op, f"{self.node.name}_zeros", dtype=dtype, **stated)
        return Term(self.editor, self.node.name, edge)

    def repeated(self, x: Term, block: Sequence[int]) -> Term:
        """With a block of these further axes for each value."""
        for _ in block:
            x = x.then("expand_dims", axis=-1)
        return x.then("broadcast_add", self.zeros(block, self.wide)) if block else x


def _from_distribution(draw: _Draw) -> list[Term]:
    names, function = _DISTRIBUTIONS[draw.op]
    given = [draw.widened(position) for position in range(len(draw.inputs))]
    parameters: list[Parameter] = [getattr(draw.attrs, name, None) for name in names.split()]  # type: ignore[misc]
    if draw.op.startswith("_sample_"):
        given = [draw.repeated(x, draw.attrs.shape) for x in given]
        like, parameters = given[0], list(given)
    elif draw.op.startswith("_npi_"):
        size = draw.attrs.size
        like = given[0].then("zeros_like") if given and size is None else draw.zeros(size or (), draw.wide)
        for x in given:
            like = like.then("broadcast_add", x.then("zeros_like"))
        stretched = (like.then("broadcast_add", x) for x in given)
        parameters = [next(stretched) if value is None else value for value in parameters]
    else:
        like = given[0] if given else draw.zeros(draw.attrs.shape, draw.wide)
    return [function(_Source(like, draw.wide), *parameters).cast(draw.dtype, draw.wide)]


def _integers(draw: _Draw) -> list[Term]:
    """A float32 draw has 24 bits, which would favour some of a wide range."""
    low, count = draw.attrs.low, draw.attrs.high - draw.attrs.low
    uniform = draw.zeros(draw.attrs.shape, "float32" if count + abs(low) <= 1 << 12 else "float64").then(
        UNIFORM
    )
    return [uniform.times(count).then("floor").plus(low).cast(draw.dtype)]


def _classes(draw: _Draw) -> list[Term]:
    """The class is how many of the running totals a uniform draw reaches. One of no chance is never drawn."""
    chances, block = draw.widened(0), draw.attrs.shape or ()
    totals = chances.then("SwapAxis", dim1=0, dim2=-1).then("_np_cumsum", axis=0)  # which takes no -1
    totals = totals.then("SwapAxis", dim1=0, dim2=-1)
    for _ in block:
        totals = totals.then("expand_dims", axis=-2)
    whole = totals.then("slice_axis", axis=-1, begin=-1, end=None)
    if block:
        whole = whole.then("broadcast_add", draw.zeros((*block, 1), draw.wide))
    reached = totals.then("broadcast_lesser_equal", whole.then(UNIFORM).times(whole))
    classes = reached.then("sum", axis=-1)
    if not draw.attrs.get_prob:
        return [classes.cast(draw.dtype, draw.wide)]
    for _ in block:
        chances = chances.then("expand_dims", axis=-2)
    chance = chances.then("broadcast_like", reached).then("pick", classes, axis=-1)
    logarithm = chance.then("log").cast(draw.input_dtypes[0] or draw.wide, draw.wide)
    return [classes.cast(draw.dtype, draw.wide), logarithm]


def _dropout(draw: _Draw) -> list[Term]:
    x = like = draw.widened(0)
    for axis in draw.attrs.axes:  # along these, one draw serves all
        like = like.then("slice_axis", axis=axis, begin=0, end=1)
    kept = like.then(UNIFORM).then("_greater_equal_scalar", scalar=draw.attrs.p).over(1 - draw.attrs.p)
    return [x.then("broadcast_mul", kept).cast(draw.dtype, draw.wide)]


def _shuffle(draw: _Draw) -> list[Term]:
    rows = draw.widened(0).then("_contrib_arange_like", axis=0)
    return [draw.inputs[0].then("take", rows.then(UNIFORM).then("argsort"))]


_WRITERS: dict[str, Callable[[_Draw], list[Term]]] = {
    **dict.fromkeys(_DISTRIBUTIONS, _from_distribution),
    "_random_randint": _integers,
    "_sample_multinomial": _classes,
    "Dropout": _dropout,
    "_shuffle": _shuffle,
}


def is_draw(node: Node) -> bool:
    """Whether it draws at inference, in a way that is known here."""
    op = ops.canonical_name(node.op)
    if op not in _WRITERS or (op == "Dropout" and node.attrs.get("mode") != "always"):
        return False
    try:
        ops.attributes(node)
    except ops.BadAttribute:  # whoever is to run the node says so
        return False
    return True


def has_draws(graph: Graph) -> bool:
    return any(is_draw(node) for _, node in graph.walk())


def with_standard_draws(model: Model) -> Rewritten:
    graph = model.require_graph("An export")
    if not has_draws(graph):
        return Rewritten(model)
    dtypes = inference.infer(model).dtypes

    def change(editor: edit.Editor, node: Node) -> Node | list[Edge]:
        if not is_draw(node):
            return node
        draw = _Draw(editor, node, dtypes)
        outputs = _WRITERS[draw.op](draw)
        editor.rename(outputs[0].edge, node.name)
        return [x.edge for x in outputs]

    edited = edit.rewrite(graph, change)
    return Rewritten(model._replace(graph=edited.graph), edited)
