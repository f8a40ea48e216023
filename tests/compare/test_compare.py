import math

import numpy as np
import pytest

from mxinspect import Checkpoint
from mxinspect.errors import WrongCall
from mxinspect.model import Array, GraphBuilder, Model
from tests.support.casts import error_of, run_emulated, run_stock
from tests.support.checkpoints import TINY_INPUT, model_of, random_arrays, tiny_model

pytestmark = pytest.mark.usefixtures("needs_mxnet")

DATA = np.random.RandomState(0).rand(6, *TINY_INPUT[1:]).astype("float32")


@pytest.fixture(scope="module")
def tiny():
    return Checkpoint(tiny_model())


def rows(comparison):
    return {layer.name: layer for layer in comparison.layers}


def changed(model, name, change):
    arrays = tuple(
        Array.of(a.name, change(a.values()), a.kind) if a.name == name else a for a in model.arrays
    )
    return Checkpoint(model._replace(arrays=arrays))


@pytest.mark.parametrize("engine", ["mxnet", "torch", "onnx"])
def test_the_rows_agree_with_stock_mxnet(mx, tiny, engine):
    half = tiny.cast("float16", prove=False)
    found = tiny.compare(half, DATA, engine=engine)
    assert list(rows(found)) == ["data", "conv", "bn", "relu", "pool", "dense"]
    (wanted,), (got,) = run_stock(mx, tiny._model, data=DATA), run_emulated(mx, half._model, data=DATA)
    last, close = found.layers[-1], {"rel": 0.01 if engine == "mxnet" else 0.5}
    assert found.error == last.error == pytest.approx(error_of([got], [wanted]), **close)
    assert (last.min, last.max) == pytest.approx((got.min(), got.max()), rel=0.002)
    assert last.headroom == pytest.approx(65504 / np.abs(wanted).max(), rel=1e-5)
    a, b = got.astype("float64").ravel(), wanted.astype("float64").ravel()
    assert 1 - last.cosine == pytest.approx(1 - a @ b / math.sqrt((a @ a) * (b @ b)), **close)
    assert (found.ok, found.first_broken, found.top1, found.engine) == (True, None, 1, engine)
    assert len(found.table()) == 6 and not found.random_inputs


def test_only_the_layer_that_differs_adds_error(tiny):
    found = tiny.compare(changed(tiny._model, "conv_weight", lambda x: x * 1.1), DATA)
    assert [layer.name for layer in found.layers if layer.added_error > 1e-6] == ["conv"]
    assert all(layer.error > 0.01 for layer in found.layers[1:])
    assert (found.ok, found.first_broken) == (False, "conv")


def test_the_smallest_tolerance_passes_and_a_smaller_one_does_not(tiny):
    half = tiny.cast("bfloat16", prove=False)
    smallest = tiny.compare(half, DATA).smallest_tolerance
    assert tiny.compare(half, DATA, tolerance=smallest).ok
    assert not tiny.compare(half, DATA, tolerance=smallest * 0.9).ok


def test_an_overflow_is_named_and_counted(mx):
    symbol = mx.sym.sqrt(mx.sym.square(mx.sym.var("data"), name="squared"))
    reference = Checkpoint(model_of(symbol, {}))
    found = reference.compare(reference.cast("float16", prove=False), np.array([1, 300, 400], "float32"))
    assert (found.first_broken, found.smallest_tolerance) == ("squared", math.inf)
    assert (rows(found)["squared"].inf, rows(found)["squared"].headroom) == (2, 65504 / 160000)
    assert "squared: its values reach 1.6e+05" in str(found)


def test_a_masks_infinity_on_both_sides_is_no_error(mx):
    reference = Checkpoint(model_of(mx.sym.softmax(mx.sym.log(mx.sym.var("data"))), {}))
    found = reference.compare(reference.cast("float16", prove=False), np.array([[0, 1, 3]], "float32"))
    assert (found.ok, found.first_broken, found.layers[1].inf) == (True, None, 1)


def test_top1_agreement(mx, tiny):
    other = changed(tiny._model, "dense_weight", lambda x: x[:, ::-1].copy())
    data = np.random.RandomState(1).randn(40, *TINY_INPUT[1:]).astype("float32")
    ours, theirs = (run_stock(mx, c._model, data=data)[0].argmax(1) for c in (tiny, other))
    assert 0 < tiny.compare(other, data).top1 == (ours == theirs).mean() < 1


def test_every_form_of_inputs_gives_the_same_result(mx, tiny, tmp_path):
    other = changed(tiny._model, "conv_bias", lambda x: x + 0.1)
    np.savez(tmp_path / "inputs.npz", data=DATA)
    forms = [
        tmp_path / "inputs.npz",
        [tmp_path / "inputs.npz"] * 2,
        {"data": DATA.astype("float64")},
        mx.nd.array(DATA),
        [DATA[:4], DATA[4:]],
        ({"data": DATA[n : n + 1]} for n in range(6)),
        mx.gluon.data.DataLoader(mx.gluon.data.ArrayDataset(DATA, np.zeros(6)), batch_size=4),
        mx.io.NDArrayIter(DATA, batch_size=3),
    ]
    expected = tiny.compare(other, DATA)
    for found in [*(tiny.compare(other, inputs) for inputs in forms), tiny.with_inputs(DATA).compare(other)]:
        assert (found.error, found.layers[-1].cosine) == pytest.approx(
            (expected.error, expected.layers[-1].cosine), rel=1e-4
        )
        assert not found.random_inputs and "random" not in str(found)


def test_random_inputs_are_seeded_and_owned_up_to(tiny):
    first, second = (tiny.compare(tiny.cast("float16", prove=False)) for _ in range(2))
    assert first.error == second.error > 0
    assert first.random_inputs and "prove less" in str(first) and "prove less" in first._repr_html_()


def test_batches_are_not_kept(tiny):
    import weakref

    alive, most = [], 0

    def batches():
        nonlocal most
        for _ in range(20):
            batch = DATA.copy()
            alive.append(weakref.ref(batch))
            most = max(most, sum(reference() is not None for reference in alive))
            yield batch

    assert "20 batches" in tiny.compare(tiny, batches()).inputs
    assert most <= 3


def test_different_graphs_are_matched_by_name(mx):
    scores = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=3, name="<b>fc")
    arrays = random_arrays(scores, data=(1, 2))
    trained = Checkpoint(model_of(mx.sym.SoftmaxOutput(scores, name="softmax"), arrays))
    deployed = Checkpoint(model_of(mx.sym.softmax(mx.sym.identity(scores, name="extra")), arrays))
    found = trained.compare(deployed.cast("float16", keep_io=True, prove=False), np.ones((2, 2), "float32"))
    assert found.ok and rows(found)["<b>fc"].error < 0.01 and rows(found)["extra"].error is None
    assert "&lt;b&gt;fc" in found._repr_html_()
    assert deployed.compare(trained, np.ones((2, 2), "float32")).error < 1e-6


def test_a_recurrent_net_on_ids_with_batches_of_two_sizes(mx):
    S = mx.sym
    x = S.Embedding(S.var("data"), input_dim=3000, output_dim=4)
    symbol = S.RNN(x, state=S.zeros((1, 0, 4)), state_size=4, num_layers=1, mode="gru", state_outputs=True)
    reference = Checkpoint(model_of(symbol, random_arrays(symbol, data=(5, 2))))
    found = reference.compare(
        reference.cast("float16", prove=False), [np.full((5, 2), 2999), np.full((3, 1), 2049)]
    )
    assert 0 < found.error < 0.005


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"image": DATA}, "no input named image"),
        (DATA[:, :2], "data"),
        ([DATA, DATA[:, :, :5]], "data"),
        ([DATA, DATA * np.nan], "batch 2: the input data holds 1,152 NaNs"),
        (iter([]), "no batches"),
        ("cat.jpg", "mxinspect.images"),
        (["cat.jpg"], "mxinspect.images"),
    ],
)
def test_wrong_inputs(tiny, inputs, message):
    with pytest.raises(WrongCall, match=message):
        tiny.compare(tiny, inputs)


def test_a_reference_that_is_not_finite(tiny):
    with pytest.raises(WrongCall, match=r"reference itself gives NaN.*first in bn"):
        changed(tiny._model, "bn_gamma", lambda x: x * 3e38).compare(tiny, DATA * 1000)


def test_checkpoints_that_do_not_correspond(tiny):
    builder = GraphBuilder()
    other = Checkpoint(Model(builder.finish([builder.add("relu", "r", builder.variable("data"))]), ()))
    with pytest.raises(WrongCall, match="output 0 is 6×5 and 6×3×8×8"):
        tiny.compare(other, DATA)
