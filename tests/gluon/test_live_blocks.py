"""From a live block to a checkpoint, and from a model to a block."""

import numpy as np
import pytest

import mxinspect
from mxinspect import formats, gluon
from mxinspect.errors import RunFailed, WrongCall
from tests.support.gluon_nets import assert_consistent, conv_norm, data, error, ready, two_input_block

SHAPE = (2, 3, 8, 8)


def stock_output(mx, checkpoint, folder, *inputs):
    symbol, params = checkpoint.save(folder / "saved")
    return mx.gluon.SymbolBlock.imports(symbol, list(checkpoint.inputs()["name"]), params)(*inputs)


@pytest.mark.parametrize("state", ["deferred", "run", "hybridized"])
def test_a_block_with_two_inputs_becomes_a_checkpoint(mx, tmp_path, state):
    a, b = data(mx, (2, 3)), data(mx, (2, 5), seed=1)
    block = two_input_block(mx)
    block.initialize(ctx=mx.cpu(1))
    block.hybridize(state == "hybridized")
    if state != "deferred":
        block(a.as_in_context(mx.cpu(1)), b.as_in_context(mx.cpu(1)))
    checkpoint = mxinspect.load(block, inputs={"z": a, "y": (2, 5)})
    assert list(checkpoint.inputs()["name"]) == ["z", "y"]
    expected = block(a.as_in_context(mx.cpu(1)), b.as_in_context(mx.cpu(1)))
    block.initialize(mx.init.One(), force_reinit=True)  # too late to matter
    assert error(stock_output(mx, checkpoint, tmp_path, a, b), expected) < 1e-6


def test_inputs_need_no_names(mx):
    block = ready(mx, two_input_block(mx), data(mx, (2, 3)), data(mx, (2, 5)))
    assert list(mxinspect.load(block).inputs()["name"]) == ["data0", "data1"]


def test_the_stale_declarations_of_a_cast_block_are_not_held_against_it(mx, tmp_path):
    block = mx.gluon.nn.Sequential()
    block.add(mx.gluon.nn.Conv2D(2, 3), mx.gluon.nn.BatchNorm())
    ready(mx, block, data(mx, SHAPE)).cast("float16")
    checkpoint = mxinspect.load(block)
    assert checkpoint.mismatches().empty
    checkpoint.save(tmp_path / "half")
    assert set(assert_consistent(mx, tmp_path / "half", data="float16").values()) == {"float16", "float32"}


def test_what_a_stock_cast_broke_is_shown(mx):
    block = ready(mx, mx.gluon.SymbolBlock(conv_norm(mx), mx.sym.var("data")), data(mx, SHAPE))
    block.cast("float16")
    assert set(mxinspect.load(block).mismatches()["name"]) == {"scale", "shift", "centre", "spread"}


def test_a_symbol_block_keeps_the_names_of_its_inputs(mx):
    block = mxinspect.SymbolBlock(mx.sym.FullyConnected(mx.sym.var("x"), num_hidden=2), mx.sym.var("x"))
    block.initialize()
    assert mxinspect.load(block, inputs=(3, 5)).inputs()["name"].tolist() == ["x"]


def test_blocks_that_cannot_be_taken_say_why(mx):
    class Imperative(mx.gluon.Block):
        def forward(self, x):
            return x.asnumpy()

    with pytest.raises(WrongCall, match="must be hybridizable"):
        mxinspect.load(Imperative())
    block = two_input_block(mx)
    with pytest.raises(WrongCall, match="load or initialize"):
        mxinspect.load(block)
    with pytest.raises(WrongCall, match="each of its arguments"):
        mxinspect.load(block, inputs=(2, 3))
    block.initialize()
    with pytest.raises(WrongCall, match="shapes do not fit"):
        mxinspect.load(block, inputs=[(2, 3), (7, 5)])


def test_a_model_becomes_a_block_on_the_chosen_context(mx):
    path = mxinspect.example("digits")
    model = formats.open_model(path)
    x = data(mx, (2, 1, 8, 8), ctx=mx.cpu(1))
    output = gluon.block_of_model(model, mx.cpu(1))(x)
    assert output.context == mx.cpu(1)
    assert error(output, mx.gluon.SymbolBlock.imports(path, "data", model.params_path, mx.cpu(1))(x)) == 0
    with pytest.raises(RunFailed, match=model.arrays[0].name):
        gluon.block_of_model(model._replace(arrays=model.arrays[1:]), mx.cpu())


def test_numpy_mode_round_trip(mx, tmp_path):
    with mx.np_shape(), mx.util.np_array():
        net = mx.gluon.nn.Dense(2, in_units=3)
        net.initialize()
        net.hybridize()
        expected = net(mx.np.ones((1, 3))).asnumpy()
        net.export(str(tmp_path / "in"))
        block = mxinspect.SymbolBlock.imports(
            tmp_path / "in-symbol.json", "data", tmp_path / "in-0000.params"
        )
        block.cast("float64")
        assert isinstance(block(mx.np.ones((1, 3), dtype="float64")), mx.np.ndarray)
        block.export(tmp_path / "out")
        stock = mx.gluon.SymbolBlock.imports(
            f"{tmp_path}/out-symbol.json", "data", f"{tmp_path}/out-0000.params"
        )
        np.testing.assert_allclose(stock(mx.np.ones((1, 3), dtype="float64")).asnumpy(), expected, rtol=1e-5)


def test_a_bfloat16_checkpoint_imports_runs_and_is_cast_back(mx, SymbolBlock, tmp_path):
    original = mxinspect.load(mxinspect.example("digits"))
    x = data(mx, (2, 1, 8, 8))
    expected = stock_output(mx, original, tmp_path, x)
    symbol, params = original.cast("bfloat16").save(tmp_path / "brain")
    block = SymbolBlock.imports(symbol, "data", params)
    output = block(x.astype(block.params["stem_conv0_weight"].dtype))
    assert np.dtype(output.dtype).names == ("bfloat16",)
    assert 0 < error(output.astype("float32"), expected) < 0.05
    block.export(tmp_path / "again")
    assert not mxinspect.diff(symbol, tmp_path / "again")
    block.cast("float32")
    assert error(block(x), expected) < 0.05


@pytest.mark.parametrize("keys", ["paths", "names"])
@pytest.mark.parametrize("is_initialized", [False, True])
def test_a_params_file_gives_the_arrays_and_the_block_keeps_its_own(mx, tmp_path, keys, is_initialized):
    def block(hidden=6):
        net = mx.gluon.nn.HybridSequential(prefix="net_")
        with net.name_scope():
            net.add(mx.gluon.nn.Dense(hidden, "tanh"), mx.gluon.nn.BatchNorm(), mx.gluon.nn.Dense(3))
        return net

    trained, fresh, x = block(), block(), np.random.RandomState(0).rand(2, 5).astype("float32")
    trained.initialize(mx.init.Xavier())
    trained.hybridize()
    expected, path = trained(mx.nd.array(x)).asnumpy(), str(tmp_path / "net-0000.params")
    trained.save_parameters(path) if keys == "paths" else trained.export(str(tmp_path / "net"))
    if is_initialized:
        fresh.initialize(mx.init.Zero())
        fresh(mx.nd.array(x))
    model = gluon.model_of_block(fresh, {}, path)
    loaded = mxinspect.Checkpoint(model)
    assert not loaded.check().findings and model.sources == (path,)
    np.testing.assert_allclose(loaded.forward(x, device="cpu").outputs[0], expected, atol=1e-5)
    assert not fresh[0].weight.data().asnumpy().any() if is_initialized else fresh[0].weight.shape == (6, 0)
    with pytest.raises(WrongCall, match=r"does not fit the block.*saved 6×5, needed 7×"):
        gluon.model_of_block(block(hidden=7), {}, path)
    with pytest.raises(mxinspect.UnreadableFile, match="no such file"):
        gluon.model_of_block(fresh, {}, str(tmp_path / "absent.params"))
