"""A graph with the habits of GluonTS's forecasters, exported with its sizes free."""

import numpy as np
import pytest
import torch

from mxinspect import Checkpoint
from mxinspect.backends.torch.exported import import_export
from mxinspect.export.preparing import with_shapes
from mxinspect.export.registry import FORMATS
from mxinspect.inference.shapes import solve
from mxinspect.progress import Progress
from tests.support.checkpoints import model_of
from tests.support.torch_nets import with_random_weights
from tests.support.torch_oracle import in_mxnet

SHAPES = {"target": (2, 6, 1), "observed": (2, 6, 1), "features": (2, 6, 3)}


@pytest.fixture(scope="module")
def model(mx):
    S = mx.sym
    target, observed, features = map(S.var, SHAPES)
    # A broadcast comes first, so nothing says that these two inputs have one batch size.
    scaled = S.broadcast_div(target, observed.mean(axis=1, keepdims=True))
    steps = S.concat(scaled, features, dim=2).swapaxes(0, 1)
    state = S.zeros((1, 0, 5))
    encoded = S.RNN(steps, S.var("gru_parameters"), state, state_size=5, num_layers=1, mode="gru")
    quantiles = S.cumsum(encoded.slice_axis(axis=0, begin=-4, end=None), axis=2)
    return with_shapes(with_random_weights(model_of(quantiles, {}).graph, SHAPES), SHAPES)


@pytest.mark.parametrize("to", ["onnx", "torch"])
def test_inputs_that_meet_in_a_broadcast_share_a_free_batch(model, to, tmp_path):
    draft = FORMATS[to].draft(model, str(tmp_path / "out"), None, Progress())
    assert {name: shape[0] for name, shape in draft.inputs.items()} == dict.fromkeys(SHAPES, "batch")


def test_cumsum_does_not_turn_an_open_state_into_an_empty_one(model):
    shapes = solve(model.graph, SHAPES)
    assert not shapes.conflicts
    assert shapes.shape(model.graph.heads[0]) == (4, 2, 5)


def test_a_sequence_must_hold_the_steps_that_are_taken_from_its_end(model):
    shorter = {name: (batch, 3, width) for name, (batch, _, width) in SHAPES.items()}
    (conflict,) = solve(model.graph, shorter).conflicts
    assert conflict.reason.startswith("cannot take -4: from axis 0")


def deepar(S, likelihood, steps=3, paths=4):
    """As GluonTS's prediction network: an LSTM reads the past, and then each of its own draws in turn."""
    past, weights = (
        S.var("past_target"),
        {x: S.var(x) for x in ("lstm_parameters", "args_weight", "args_bias")},
    )
    scale = past.abs().mean(axis=1, keepdims=True) + 1

    def lstm(values, states):
        sizes = {"state_size": 5, "num_layers": 1, "mode": "lstm", "state_outputs": True}
        values = S.broadcast_div(values, scale).swapaxes(0, 1).expand_dims(2)
        output, *states = S.RNN(values, weights["lstm_parameters"], *states, **sizes)
        return output, states

    _, states = lstm(past, [S.zeros((1, 0, 5))] * 2)
    states, scale = [x.repeat(paths, axis=1) for x in states], scale.repeat(paths, axis=0)
    samples = [past.slice_axis(axis=1, begin=-1, end=None).repeat(paths, axis=0)]
    for _ in range(steps):
        output, states = lstm(samples[-1], states)
        args = S.FullyConnected(output.squeeze(0), weights["args_weight"], weights["args_bias"], num_hidden=3)
        mu, *others = args.split(3, axis=1)
        sigma, nu = (S.Activation(x, "softrelu") for x in others)
        if likelihood == "student":
            precision = S.sample_gamma(alpha=nu / 2 + 1, beta=1 / ((nu / 2 + 1) * sigma.square()))
            samples.append(S.sample_normal(mu=mu, sigma=1 / precision.sqrt()) * scale)
        else:
            samples.append(S.random.poisson(S.random.gamma(1 / nu, nu * sigma * scale)))
    return S.concat(*samples[1:], dim=1).reshape((-1, paths, steps))


@pytest.mark.parametrize("likelihood", ["student", "negative binomial"])
def test_deepar_reaches_pytorch_whole(mx, likelihood, tmp_path):
    shapes, past = {"past_target": (2, 6)}, np.tile(np.arange(6, dtype="float32"), (1000, 1))
    model = with_shapes(with_random_weights(model_of(deepar(mx.sym, likelihood), {}).graph, shapes), shapes)
    result = Checkpoint(model).export(tmp_path / "net", to="torch")
    assert result.proved, result.failure or result.doubt
    mx.random.seed(0)
    torch.manual_seed(0)
    ours = import_export(tmp_path / "net").load()(torch.from_numpy(past)).detach().numpy()
    (theirs,) = in_mxnet(mx, model, {"past_target": past})
    assert ours.shape == theirs.shape == (1000, 4, 3)
    for level in np.quantile(theirs, [0.1, 0.5, 0.9]):
        assert (ours <= level).mean((0, 1)) == pytest.approx((theirs <= level).mean((0, 1)), abs=0.06)
