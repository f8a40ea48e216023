"""Random draws: each back end's against stock MXNet's distribution, and the fixed ones that a proof uses."""

import numpy as np
import onnxruntime
import pytest
import torch

from mxinspect import transforms
from mxinspect.backends.onnx.translating import unsupported
from mxinspect.backends.torch.fixed_draws import FixedDraws
from mxinspect.transforms.fixed_draws import with_fixed_draws
from tests.backends.torch.test_operators import assert_same, in_torch
from tests.support.onnx_oracle import in_onnx
from tests.support.openvino_oracle import in_openvino
from tests.support.torch_cases import Case
from tests.support.torch_oracle import in_mxnet

COUNT = 5000
# Two samples of this size from one distribution are further apart than this once in 10**10 times.
KOLMOGOROV_LIMIT = 0.069


def pair(first, second):
    return np.array([first, second], "float32")


# Of each distribution: its parameters, for two rows that must come out differently.
PARAMETERS = {
    "uniform": {"low": pair(-1, 2), "high": pair(3, 2.5)},
    "normal": {"loc": pair(1, -2), "scale": pair(0.5, 3)},
    "exponential": {"lam": pair(0.5, 4)},
    "gamma": {"alpha": pair(0.5, 6), "beta": pair(2, 0.5)},
    "poisson": {"lam": pair(2.5, 30)},
    "negative_binomial": {"k": pair(3, 8), "p": pair(0.25, 0.75)},
    "generalized_negative_binomial": {"mu": pair(4, 9), "alpha": pair(0.5, 0)},
}
ROWS, CHANCES = np.ones((2, COUNT), "float32"), np.array([[0.2, 0, 0.5, 0.3], [0.7, 0.1, 0.2, 0]], "float32")
SIZE, COLUMN = {"size": (2, COUNT)}, pair(1.5, 3)[:, None]


def classic_cases():
    for name, parameters in PARAMETERS.items():
        attrs = {key: f"{values[0]:g}" for key, values in parameters.items()}
        yield Case(f"_random_{name}", [], {**attrs, "shape": (2, COUNT)})
        yield Case(f"_random_{name}_like", [ROWS], attrs)
        yield Case(f"_sample_{name}", list(parameters.values()), {"shape": (50, COUNT // 50)})
        yield Case(f"_sample_{name}", [x[:, None] * ROWS for x in parameters.values()], {})


CASES = [
    *classic_cases(),
    Case("_random_normal", [], {"shape": (2, COUNT), "loc": 3, "dtype": "float64"}),
    Case("_sample_normal", [pair(1, 2), pair(3, 4)], {"shape": (COUNT,), "dtype": "float16"}),
    Case("_random_randint", [], {"low": -2, "high": 3, "shape": (2, COUNT)}),
    Case("_sample_multinomial", [CHANCES], {"shape": (COUNT,), "get_prob": True}),
    Case("_sample_multinomial", [np.repeat(CHANCES[:, None], COUNT, 1)], {"dtype": "float32"}),
    Case("Dropout", [ROWS], {"p": 0.25, "mode": "always"}),
    Case("_npi_uniform", [COLUMN], {"low": -1, "high": None, **SIZE}),
    Case("_npi_normal", [COLUMN * ROWS, COLUMN], {"loc": None, "scale": None}),
    Case("_npi_gamma", [], {"shape": 2, "scale": 3, **SIZE}),
    *(Case(f"_npi_{name}", [], {"scale": 2, **SIZE}) for name in ("exponential", "rayleigh")),
    *(Case(f"_npi_{name}", [], {"loc": 1, "scale": 2, **SIZE}) for name in ("logistic", "gumbel")),
    *(Case(f"_npi_{name}", [COLUMN], SIZE) for name in ("weibull", "pareto", "powerd")),
]


def has_onnx_form(case):
    return not any(word in case.op for word in ("gamma", "poisson", "binomial"))


def distance(first, second):
    """Kolmogorov and Smirnov's. Rounding joins the discrete values that differ in their last bit."""
    first, second = (np.sort(x.astype("float64").round(4)) for x in (first, second))
    points = np.concatenate([first, second])
    return np.abs(first.searchsorted(points, "right") - second.searchsorted(points, "right")).max() / COUNT


@pytest.fixture(autouse=True)
def seeded(mx):
    mx.random.seed(0)
    torch.manual_seed(0)
    onnxruntime.set_seed(0)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.op)
def test_the_distribution_is_mxnets(mx, case):
    expected, model = in_mxnet(mx, case.model(), case.feeds()), transforms.portable(case.model()).model
    assert bool(unsupported(model.graph)) != has_onnx_form(case)
    runs = [in_torch, in_onnx, in_openvino] if has_onnx_form(case) else [in_torch]
    for run in runs[:2] if expected[0].dtype == "float64" else runs:  # OpenVINO draws no float64
        got = run(model, case.feeds())
        assert [(y.shape, y.dtype) for y in got] == [(y.shape, y.dtype) for y in expected], run
        for ours, theirs in zip(got, expected, strict=True):
            worst = max(map(distance, ours.reshape(2, -1), theirs.reshape(2, -1)))
            assert worst < KOLMOGOROV_LIMIT, run


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.op)
def test_fixed_draws_are_the_same_on_every_engine(mx, case):
    model = with_fixed_draws(case.model()).model
    expected = in_mxnet(mx, model, case.feeds())
    assert np.isfinite(expected[0]).all()
    assert len(np.unique(expected[0])) > 1
    allowed = 1e-3 if expected[0].itemsize == 2 else 3e-5
    for run in in_torch, in_onnx:
        assert_same(run(model, case.feeds()), expected, run, allowed)
    with FixedDraws():
        assert_same(in_torch(transforms.portable(case.model()).model, case.feeds()), expected, case, allowed)


@pytest.mark.parametrize("run", [in_torch, in_onnx, in_openvino])
def test_a_shuffle_moves_whole_rows(run):
    rows = np.arange(200, dtype="float32").reshape(100, 2)
    case = Case("_shuffle", [rows], {})
    (got,) = run(transforms.portable(case.model()).model, case.feeds())
    assert sorted(got.tolist()) == rows.tolist() != got.tolist()


@pytest.mark.parametrize("run", [in_torch, in_onnx, in_openvino])
def test_dropout_draws_once_along_its_axes(run):
    case = Case("Dropout", [np.ones((100, 3), "float32")], {"mode": "always", "axes": (1,)})
    (got,) = run(transforms.portable(case.model()).model, case.feeds())
    assert {tuple(row) for row in got} == {(0, 0, 0), (2, 2, 2)}
