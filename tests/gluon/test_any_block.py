"""What `patch` does for blocks that are not SymbolBlocks, and what it leaves as stock has it."""

import pickle
import warnings

import numpy as np
import pytest

import mxinspect
from tests.support.gluon_nets import conv_norm, data, dtype, dtypes, error, ready

SHAPE = (2, 3, 8, 8)
both_ways = pytest.mark.parametrize("hybridized", [False, True])


@pytest.fixture
def patched(mx):
    with mxinspect.patch():
        yield


def sequence(mx, *layers):
    net = mx.gluon.nn.HybridSequential()
    net.add(*layers)
    return net


def plain(mx):
    nn = mx.gluon.nn
    return sequence(mx, nn.Conv2D(4, 3, activation="relu"), nn.BatchNorm(), nn.Dense(3))


def cascade(mx):
    body = mxinspect.SymbolBlock(conv_norm(mx), mx.sym.var("data"))
    return sequence(mx, body, mx.gluon.nn.Dense(3))


@both_ways
@pytest.mark.parametrize("make", [plain, cascade])
def test_a_block_that_has_run_adopts_float16_and_runs_with_one_warning(
    mx, patched, tmp_path, make, hybridized
):
    source = ready(mx, make(mx), data(mx, SHAPE))
    expected = source(data(mx, SHAPE))
    source.cast("float16")
    source.save_parameters(str(tmp_path / "half.params"))
    net = make(mx)
    net.hybridize(hybridized)
    ready(mx, net, data(mx, SHAPE, seed=1)).load_parameters(str(tmp_path / "half.params"))
    assert list(dtypes(net).values()) == list(dtypes(source).values())
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        outputs = [net(data(mx, SHAPE, "float16")) for _ in range(2)]
    assert [(x.filename, "emulated" in str(x.message)) for x in said] == [(__file__, True)]
    assert dtype(outputs[1]) == "float16"
    assert error(outputs[1], expected) < 0.005


@both_ways
def test_float16_trains_as_float32_does(mx, patched, hybridized):
    def after_a_step(kind):
        net = ready(mx, plain(mx), data(mx, SHAPE))
        net.cast(kind)
        net.hybridize(hybridized)
        with mx.autograd.record():
            net(data(mx, SHAPE, kind)).backward()
        return net[0].weight.grad(), net[1].running_mean.data()

    (half, half_mean), (single, mean) = after_a_step("float16"), after_a_step("float32")
    assert dtype(half) == "float16"
    assert max(error(half, single), error(half_mean, mean)) < 0.02


@both_ways
def test_data_of_the_wrong_dtype_stays_an_error_and_the_right_data_then_runs(mx, patched, hybridized):
    net = ready(mx, plain(mx), data(mx, SHAPE))
    expected = net(data(mx, SHAPE))
    net.hybridize(hybridized)
    with pytest.raises(mx.MXNetError, match="uniform type"):
        net(data(mx, SHAPE, "float16"))
    net.cast("float16")
    for _ in range(2):
        with pytest.raises(mx.MXNetError, match="uniform type"):
            net(data(mx, SHAPE))
        assert error(net(data(mx, SHAPE, "float16")), expected) < 0.005


@both_ways
def test_a_part_that_was_not_cast_stays_an_error(mx, patched, hybridized):
    net = ready(mx, plain(mx), data(mx, SHAPE))
    net[0].cast("float16")
    net.hybridize(hybridized)
    with pytest.raises(mx.MXNetError, match="expected float16, got float32"):
        net(data(mx, SHAPE, "float16"))


@both_ways
def test_a_large_variance_and_a_float32_constant_do_no_harm(mx, patched, hybridized):
    offset = mx.gluon.nn.HybridLambda(lambda F, x: F.broadcast_add(x, F.arange(3).reshape((1, 3)) / 100))
    net = ready(mx, sequence(mx, plain(mx), offset), data(mx, SHAPE))
    net[0][1].running_var.set_data(mx.nd.ones(4) * 1e5)
    net[0][1].gamma.set_data(mx.nd.ones(4) * 300)
    expected = net(data(mx, SHAPE))
    net.cast("float16")
    net.hybridize(hybridized)
    output = net(data(mx, SHAPE, "float16"))
    assert dtype(output) == "float16"
    assert error(output, expected) < 0.005


@both_ways
def test_a_recurrent_layer_is_loaded_and_run_in_float16(mx, patched, tmp_path, hybridized):
    source = ready(mx, mx.gluon.rnn.LSTM(3), data(mx, (4, 1, 2)))
    expected = source(data(mx, (4, 1, 2)))
    source.cast("float16")
    source.save_parameters(str(tmp_path / "lstm.params"))
    layer = mx.gluon.rnn.LSTM(3)
    layer.load_parameters(str(tmp_path / "lstm.params"))
    layer.hybridize(hybridized)
    assert error(layer(data(mx, (4, 1, 2), "float16")), expected) < 0.005


def test_a_cascade_goes_on_after_layers_that_need_float32_and_keeps_its_dtypes(mx, patched):
    def wide_softmax():
        x = mx.sym.var("data")
        return mx.gluon.SymbolBlock(mx.sym.softmax(mx.sym.FullyConnected(x, num_hidden=600)), x)

    nn = mx.gluon.nn
    net = sequence(mx, nn.Conv2D(2, 3), nn.InstanceNorm(), wide_softmax(), wide_softmax(), nn.Dense(2))
    expected = ready(mx, net, data(mx, SHAPE))(data(mx, SHAPE))
    net.cast("float16")
    cast = dtypes(net)
    for hybridized in False, True, False:
        net.hybridize(hybridized)
        assert error(net(data(mx, SHAPE, "float16")), expected) < 0.01
        assert dtypes(net) == cast


@both_ways
def test_float16_runs_in_numpy_mode(mx, patched, hybridized):
    with mx.util.np_shape(), mx.util.np_array():
        net, x = plain(mx), data(mx, SHAPE).as_np_ndarray()
        expected = ready(mx, net, x)(x)
        net.cast("float16")
        net.hybridize(hybridized)
        assert error(net(x.astype("float16")), expected) < 0.005


def test_export_writes_nothing_of_the_emulation(mx, patched, tmp_path):
    net = ready(mx, plain(mx), data(mx, SHAPE))
    net.cast("float16")
    net.hybridize()
    net(data(mx, SHAPE, "float16"))
    net.export(str(tmp_path / "net"))
    assert "Cast" not in (tmp_path / "net-symbol.json").read_text()


def test_an_empty_pooling_window_gives_the_lowest_float16(mx):
    x = mx.sym.Convolution(mx.sym.var("data"), kernel=(1, 1), num_filter=1)
    pooled = mx.sym.Pooling(x, kernel=(1, 1), stride=(3, 3), pool_type="max", pooling_convention="full")
    block = mxinspect.SymbolBlock(pooled, mx.sym.var("data"))
    block.cast("float16")
    values = data(mx, (1, 1, 5, 5), "float16")
    assert ready(mx, block, values)(values).asnumpy().min() == -65504


@both_ways
def test_programs_that_work_in_stock_give_the_same_bits(mx, hybridized):
    def program():
        body = mx.gluon.SymbolBlock(conv_norm(mx), mx.sym.var("data"))
        net = sequence(mx, body, mx.gluon.nn.Dense(3))
        net.hybridize(hybridized)
        trainer = mx.gluon.Trainer(ready(mx, net, data(mx, SHAPE)).collect_params(), "sgd")
        with mx.autograd.record():
            net(data(mx, SHAPE)).backward()
        trainer.step(2)
        lossy = sequence(mx, mx.gluon.nn.HybridLambda("softmax"))
        lossy.hybridize(hybridized)
        results = [p.data() for p in net.collect_params().values()]
        return [x.asnumpy().tobytes() for x in [*results, lossy(data(mx, (1, 5000), "float16"))]]

    stock = program()
    with mxinspect.patch():
        assert program() == stock


def test_errors_are_of_the_classes_that_stock_raises_and_say_the_cause(mx, tmp_path):
    first, second = mx.sym.var("data0"), mx.sym.var("data1")
    head = mx.sym.SoftmaxOutput(
        mx.sym.FullyConnected(first + second, num_hidden=2, name="fc"), name="softmax"
    )
    arrays = {"arg:fc_weight": mx.nd.ones((2, 3)), "arg:fc_bias": mx.nd.ones(2)}
    graph, params, extra = (str(tmp_path / name) for name in ("graph.json", "net.params", "extra.params"))
    head.save(graph)
    mx.nd.save(params, arrays)
    mx.nd.save(extra, {**arrays, "arg:stray": mx.nd.ones(1)})
    names, imports = ["data0", "data1", "softmax_label"], lambda *x: mx.gluon.SymbolBlock.imports(*x)
    calls = {
        "softmax_label is the label of a loss head": lambda: imports(graph, names[:2], params),
        r"named data0 and data1.*names are \['data0', 'data1', 'softmax_label'\]": lambda: imports(
            graph, names[2:], params
        ),
        "names-extra.*stray": lambda: imports(graph, names, extra),
        "nothing.json": lambda: imports("nothing.json", names, params),
        "graph.json": lambda: imports(graph, names, graph),
        "must be float32": lambda: imports(graph, names, params)(
            *[data(mx, (1, 3), "float64")] * 2, data(mx, 1)
        ),
        "row_sparse": lambda: mx.gluon.SymbolBlock(first + mx.sym.var("w", stype="row_sparse"), first),
    }
    for words, call in calls.items():
        with pytest.raises((AssertionError, ValueError, mx.MXNetError)) as stock:
            call()
        with mxinspect.patch(), pytest.raises(stock.type, match=words) as ours:
            call()
        assert isinstance(ours.value, mxinspect.MxinspectError)
        assert str(pickle.loads(pickle.dumps(ours.value))) == str(ours.value)


def test_shapes_may_hold_numpys_numbers(mx, patched):
    sizes = np.array([2, 3])
    assert mx.nd.zeros(tuple(sizes)).transpose(tuple(sizes - 2)[::-1]).shape == (3, 2)
    assert mx.sym.var("x", shape=tuple(sizes)).attr("__shape__") == "(2, 3)"
    assert len(mx.gluon.utils.split_data(mx.nd.ones((5, 2)), 2, even_split=False)) == 2
