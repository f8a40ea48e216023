"""Nothing that judges a graph with random draws may blame it for drawing others, or miss a real fault."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from mxinspect import CannotRepair, Checkpoint
from mxinspect.backends.torch.exported import import_export
from mxinspect.export.preparing import with_shapes
from tests.support.checkpoints import model_of
from tests.support.onnx_damage import change_array
from tests.support.torch_nets import with_random_weights

SHAPES = {"data": (4, 6)}
DATA = np.random.RandomState(0).rand(4, 6).astype("float32")


def checkpoint_of(symbol):
    return Checkpoint(with_shapes(with_random_weights(model_of(symbol, {}).graph, SHAPES), SHAPES))


@pytest.fixture(scope="module")
def autoencoder(mx):
    S, data = mx.sym, mx.sym.var("data")
    centre, spread = (S.FullyConnected(data, num_hidden=5, name=name) for name in ("centre", "spread"))
    code = S.sample_normal(centre, S.exp(spread), name="code") + S.random.uniform(-1, 1, shape=(0, 5))
    return checkpoint_of(S.FullyConnected(S.Dropout(code, 0.2, mode="always"), num_hidden=6, name="decode"))


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def edit(change):
    model = onnx.load("net.onnx")
    change(model.graph)
    onnx.save(model, "net.onnx")


@pytest.mark.parametrize("opset", [13, None])
def test_an_onnx_file_is_proved_and_still_draws(autoencoder, opset):
    result = autoencoder.export("net.onnx", opset=opset)
    assert result.proved, result.failure or result.doubt
    session = onnxruntime.InferenceSession("net.onnx")
    assert not np.allclose(*(session.run(None, {"data": DATA})[0] for _ in range(2)), atol=0.1)
    assert autoencoder.verify("net.onnx").proved


def test_source_is_proved_and_draws_by_pytorchs_seed(autoencoder):
    assert autoencoder.export("net", to="torch").proved
    model = import_export("net").load()

    def drawn(seed):
        torch.manual_seed(seed)
        return model(torch.from_numpy(DATA))

    assert torch.equal(drawn(0), drawn(0))
    assert not torch.allclose(drawn(0), drawn(1), atol=0.1)
    assert autoencoder.verify("net").proved


@pytest.mark.parametrize("layer", ["spread", "decode"])
def test_a_fault_before_or_after_a_draw_is_found(autoencoder, layer):
    autoencoder.export("net.onnx", prove=False)
    edit(change_array(f"{layer}_bias", lambda x: x + 0.1))
    result = autoencoder.verify("net.onnx")
    assert (result.ok, result.first_broken) == (False, layer)


def test_a_file_that_draws_in_another_way_is_unproved_and_not_refused(autoencoder):
    def mirror(graph):
        """1 - u is as uniform as u."""
        graph.initializer.append(onnx.numpy_helper.from_array(np.array(1, "float32"), "one"))
        index, node = next(x for x in enumerate(graph.node) if x[1].op_type == "RandomUniformLike")
        name, node.output[0] = node.output[0], "mirrored"
        graph.node.insert(index + 1, onnx.helper.make_node("Sub", ["one", "mirrored"], [name]))

    autoencoder.export("net.onnx", prove=False)
    edit(mirror)
    result = autoencoder.verify("net.onnx")
    assert (result.ok, result.proved) == (True, False)
    assert "random draws" in result.doubt


@pytest.mark.parametrize("engine", ["mxnet", "torch", "onnx"])
def test_a_cast_is_not_blamed_for_its_draws(autoencoder, engine):
    options = {"engine": engine, "device": "cpu"}
    cast = autoencoder.cast("float16", **options)
    assert {array.dtype for array in cast._model.arrays} == {"float16"}
    assert 0 < autoencoder.compare(cast, **options).error < 5e-3
    ran = cast.forward(**options)
    assert ran.ok, ran.failure
    assert 0 < ran.error < 5e-3
    assert not np.allclose(ran.outputs[0], ran.expected[0], atol=0.1)  # what the user gets is really drawn


def test_the_search_meets_a_tolerance_and_its_cast_is_exported(autoencoder):
    cast = autoencoder.cast("float16", tolerance=2e-3, device="cpu")
    result = cast.export("net.onnx")
    assert result.proved, result.failure or result.doubt


def test_another_spread_is_a_difference(autoencoder):
    model = autoencoder._model
    arrays = [x.of(x.name, x.values() + (x.name == "spread_bias") / np.float32(2)) for x in model.arrays]
    wider = Checkpoint(model._replace(arrays=tuple(arrays)))
    assert not wider.forward(against=autoencoder, device="cpu").ok


def test_rounding_that_tips_a_drawn_class_is_no_fault(mx):
    scores = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=300, name="scores")
    original = checkpoint_of(mx.sym.sample_multinomial(scores.softmax(), shape=(200,), dtype="float32"))
    assert original.export("net.onnx").proved
    assert original.cast("float16", prove=False).forward(device="cpu").ok


@pytest.mark.parametrize("target", ["net.onnx", "net"])
def test_a_draw_in_a_loop(mx, target):
    def step(row, state):
        state = mx.sym.tanh(mx.sym.sample_normal(state + row, mx.sym.abs(row)))
        return state, state

    rows = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=3, name="rows")
    walk, _ = mx.sym.contrib.foreach(step, rows, mx.sym.zeros(3))
    result = checkpoint_of(walk).export(target, to=None if "." in target else "torch")
    assert result.proved, result.failure or result.doubt


def test_onnx_names_the_draw_that_it_lacks(mx):
    counts = mx.sym.sample_poisson(
        mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2).exp(), name="sales"
    )
    with pytest.raises(CannotRepair, match=r"poisson.*at sales"):
        checkpoint_of(counts).export("net.onnx")
