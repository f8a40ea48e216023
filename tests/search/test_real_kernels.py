"""Seeded random graphs of operators that have float16 CPU kernels: stock MXNet judges each cast of them."""

import random

import numpy as np
import pytest

from mxinspect import Checkpoint
from tests.support.casts import error_of, run_stock
from tests.support.checkpoints import model_of

SHAPES = [(2, 4, 3, 3), (2, 2, 8, 8), (1, 4, 24, 24), (1, 2, 96, 96), (1, 768, 2, 2)]


def random_graph(mx, seed):
    """Every tensor has the input's shape. The graph declares that for half of the seeds."""
    chance, values, S = random.Random(seed), np.random.RandomState(seed), mx.sym
    shape, gain = SHAPES[seed % len(SHAPES)], chance.choice([1, 4, 12])
    _, channels, height, width = shape
    size, arrays = channels * height * width, {}

    def weight(*sizes):
        arrays[name := f"weight{len(arrays)}"] = values.uniform(0.5, 1.5, sizes).astype("float32")
        return S.var(name, shape=sizes)

    def scaled_by_a_summary(x):
        return S.broadcast_div(x * gain, chance.choice(summaries)(S.abs(x)) + 0.1)

    def mean_and_deviation(x):
        mean, variance = S.moments(x, axes=(2, 3), keepdims=True)
        return mean + S.sqrt(variance)

    summaries = [
        lambda x: S.mean(x, axis=(2, 3), keepdims=True),
        lambda x: S.contrib.AdaptiveAvgPooling2D(x, output_size=1),
        lambda x: S.Pooling(x, global_pool=True, pool_type="avg"),
        lambda x: S.norm(x, axis=(2, 3), keepdims=True) / height,
        mean_and_deviation,
    ]
    layers = [
        scaled_by_a_summary,
        scaled_by_a_summary,
        lambda x: S.softmax(S.tanh(x).flatten()).reshape(shape) * min(size, 30_000),
        lambda x: S.log_softmax(x / gain, axis=1),
        lambda x: S.L2Normalization(x, eps=1e-4) * size**0.5,
        lambda x: S.L2Normalization(x, eps=1e-4, mode="spatial") * height,
        lambda x: S.LeakyReLU(x, slope=0.1),
        lambda x: S.add_n(x, S.tanh(x), S.sigmoid(x)),
    ]
    # These come first, where the data has a spread. Later they would magnify what any float16 rounds.
    norms = [
        lambda x: S.GroupNorm(x, weight(2), weight(2), num_groups=2),
        lambda x: S.LayerNorm(x.reshape((0, -1, 2)), weight(size // 2), weight(size // 2), axis=1),
        lambda x: S.LayerNorm(x.flatten(), weight(size), weight(size)),
        lambda x: x,
    ]
    x = S.broadcast_mul(S.var("data", shape=shape if seed % 2 else None), weight(1, channels, 1, width))
    x = chance.choice(norms)(x).reshape(shape) if seed % 3 else x
    for _ in range(3):
        x = chance.choice(layers)(x)
    return Checkpoint(model_of(x, arrays)), (values.randn(*shape) * gain).astype("float32")


def stock_error(mx, original, cast, data):
    return error_of(run_stock(mx, cast._model, data=data), run_stock(mx, original._model, data=data))


@pytest.mark.parametrize("seed", range(60))
def test_a_plain_cast_holds_on_real_kernels(mx, seed):
    original, data = random_graph(mx, seed)
    half = original.cast("float16", prove=False)
    assert stock_error(mx, original, half, data) < 0.01
    assert {array.dtype for array in half._model.arrays} == {"float16"} and half.findings().empty


def test_these_graphs_do_spoil_a_cast_that_keeps_nothing_wide(mx):
    errors = []
    for seed in range(20):
        original, data = random_graph(mx, seed)
        errors.append(
            stock_error(mx, original, original.cast("float16", pin={"*": "float16"}, prove=False), data)
        )
    assert sum(error > 0.05 for error in errors) >= 6


@pytest.mark.parametrize("seed", range(10))
def test_a_tolerance_holds_on_real_kernels(mx, seed):
    original, data = random_graph(mx, seed)
    engine, tolerance = ("torch", 0.005) if seed in (3, 6) else ("mxnet", 0.002)
    half = original.cast("float16", tolerance=tolerance, inputs=data, engine=engine, device="cpu")
    assert stock_error(mx, original, half, data) <= tolerance
    assert half.findings().empty
