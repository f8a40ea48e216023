"""SymbolBlock.cast, and the forward and backward passes after it."""

import numpy as np
import pytest

import mxinspect
from mxinspect.errors import WrongCall
from tests.support.gluon_nets import conv_norm, data, dtype, dtypes, error, ready

SHAPE = (2, 3, 8, 8)
NORM_NAMES = [
    ("scale", "shift", "centre", "spread"),
    ("norm_gamma", "norm_beta", "norm_moving_mean", "norm_moving_var"),
    ("d_weight", "c_moving_var", "b_gamma", "a_bias"),
]


@pytest.mark.parametrize("names", NORM_NAMES)
@pytest.mark.parametrize("device", [0, 1])
def test_cast_initialize_and_run_under_any_names(mx, SymbolBlock, names, device):
    ctx = mx.cpu(device)
    block = SymbolBlock(conv_norm(mx, names), mx.sym.var("data"))
    block.cast("float16")
    block.initialize(ctx=ctx)
    output = block(data(mx, SHAPE, "float16", ctx))
    assert (dtype(output), output.context) == ("float16", ctx)
    assert dtypes(block) == {
        "conv_weight": "float16",
        "conv_bias": "float16",
        **dict.fromkeys(names, "float32"),
    }
    weight, bias = (block.params[name].data().astype("float32") for name in ("conv_weight", "conv_bias"))
    expected = mx.nd.Convolution(data(mx, SHAPE, ctx=ctx), weight, bias, kernel=(3, 3), num_filter=4).relu()
    assert error(output, expected) < 0.003  # a fresh BatchNorm changes next to nothing


@pytest.mark.parametrize("names", NORM_NAMES)
def test_stock_fails_at_the_same(mx, names):
    block = mx.gluon.SymbolBlock(conv_norm(mx, names), mx.sym.var("data"))
    block.cast("float16")
    block.initialize()
    found_by_name = names[0] == "norm_gamma" and mx.__version__ != "1.5.1"
    with pytest.raises(
        mx.MXNetError, match="FP16 gemm on cpu not implemented" if found_by_name else "uniform type"
    ):
        block(data(mx, SHAPE, "float16")).asnumpy()


def test_stock_initializes_a_variance_below_zero(mx):
    block = ready(mx, mx.gluon.SymbolBlock(conv_norm(mx), mx.sym.var("data")), data(mx, SHAPE))
    assert block.params["spread"].data().min() < 0
    assert np.isnan(block(data(mx, SHAPE)).asnumpy()).any()


def branching(mx, width):
    """Two inputs and two outputs, with a constant and a Cast that are of the graph's dtype."""
    a, b = mx.sym.var("a"), mx.sym.var("b")
    hidden = mx.sym.FullyConnected(a, num_hidden=4, name="fc") + mx.sym.ones((2, 4), dtype=width)
    return [hidden, hidden * mx.sym.Cast(b, dtype=width)], [mx.sym.var(name, dtype=width) for name in "ab"]


@pytest.mark.parametrize("width", ["float16", "float64"])
@pytest.mark.parametrize("group", [False, True])
def test_several_inputs_and_grouped_outputs_follow_a_cast(mx, SymbolBlock, width, group):
    outputs, inputs = branching(mx, width)
    wide = [data(mx, (2, 3)), data(mx, (2, 4), seed=1)]
    block = SymbolBlock(mx.sym.Group(outputs) if group else outputs, inputs)
    ready(mx, block, *(x.astype(width) for x in wide))
    before = block(*(x.astype(width) for x in wide))
    block.cast("float32")
    after = block(*wide)
    assert [dtype(y) for y in [*before, *after]] == [width, width, "float32", "float32"]
    assert max(map(error, after, before)) < 0.003


def test_stock_leaves_constants_and_casts_behind(mx):
    block = mx.gluon.SymbolBlock(*branching(mx, "float64"))
    block.cast("float32")
    with pytest.raises(mx.MXNetError, match="Incompatible attr"):
        ready(mx, block, data(mx, (2, 3)), data(mx, (2, 4)))


def test_a_hybridized_parent_gets_the_cast_graph(mx, SymbolBlock):
    inner = mx.sym.FullyConnected(mx.sym.var("x"), num_hidden=4, name="fc") + mx.sym.ones((2, 4))
    net = mx.gluon.nn.HybridSequential()
    net.add(mx.gluon.nn.Dense(3), SymbolBlock(inner, mx.sym.var("x")), mx.gluon.nn.Dense(2))
    net.hybridize()
    before = ready(mx, net, data(mx, (2, 5)))(data(mx, (2, 5)))
    net.cast("float64")
    after = net(data(mx, (2, 5), "float64"))
    assert dtype(after) == "float64"
    assert error(after, before) < 1e-6


def lookup(mx, SymbolBlock):
    """Ids above 2048 and a value above 65504, neither of which float16 holds."""
    x = mx.sym.take(mx.sym.var("data"), mx.sym.var("ids", dtype="int32"))
    block = SymbolBlock(mx.sym.broadcast_div(x, mx.sym.var("large")), mx.sym.var("data", dtype="float32"))
    block.params["ids"].cast("int32")
    block.params["ids"]._load_init(mx.nd.array([2049], dtype="int32"), None)
    block.params["large"]._load_init(mx.nd.array([1e5]), None)
    block.cast("float16")
    table = np.zeros(3000)
    table[2049] = 50_000
    return block(mx.nd.array(table, dtype="float16")).asscalar()


def test_integers_and_values_that_would_overflow_are_not_narrowed(mx, SymbolBlock):
    assert lookup(mx, SymbolBlock) == pytest.approx(0.5, rel=0.002)


def test_stock_narrows_them_silently(mx):
    assert lookup(mx, mx.gluon.SymbolBlock) == 0


def large_variance(mx, SymbolBlock):
    block = SymbolBlock(mx.sym.BatchNorm(mx.sym.var("data"), name="norm"), mx.sym.var("data"))
    for name, value in {"gamma": 1, "beta": 0, "moving_mean": 0, "moving_var": 1e6}.items():
        block.params[f"norm_{name}"]._load_init(mx.nd.array([value]), None)
    return block(mx.nd.full((1, 1, 1, 1), 2000, dtype="float16")).asnumpy().item()


def test_a_large_variance_gives_the_right_answer_on_a_cpu(mx, SymbolBlock):
    assert large_variance(mx, SymbolBlock) == 2


def test_stock_gives_zero_for_it(mx):
    assert large_variance(mx, mx.gluon.SymbolBlock) == 0


def gradients(mx, block, width):
    x = data(mx, SHAPE, width)
    with mx.autograd.record():
        output = block(x)
    output.backward(data(mx, output.shape, width, seed=1))
    return {name: p.grad().copy() for name, p in block.params.items() if p.grad_req != "null"}


@pytest.mark.parametrize(("width", "tolerance"), [("float16", 0.02), ("float64", 1e-4)])
def test_autograd_gives_the_gradients_of_stock_float32(mx, SymbolBlock, width, tolerance, tmp_path):
    stock = ready(mx, mx.gluon.SymbolBlock(conv_norm(mx), mx.sym.var("data")), data(mx, SHAPE))
    stock.collect_params().save(str(tmp_path / "start.params"))
    expected = gradients(mx, stock, "float32")
    block = SymbolBlock(conv_norm(mx), mx.sym.var("data"))
    block.load_parameters(tmp_path / "start.params")
    block.cast(width)
    got = gradients(mx, block, width)
    assert set(got) == {"conv_weight", "conv_bias", "scale", "shift"}
    assert dtype(got["conv_weight"]) == width
    assert max(error(got[name], expected[name]) for name in got) < tolerance
    assert error(block.params["centre"].data(), stock.params["centre"].data()) < tolerance


def test_float16_trains_on_a_cpu(mx):
    block = mxinspect.SymbolBlock(conv_norm(mx), mx.sym.var("data"))
    block.cast("float16")
    x = data(mx, SHAPE, "float16")
    ready(mx, block, x)
    trainer = mx.gluon.Trainer(block.collect_params(), "sgd", {"learning_rate": 0.3, "multi_precision": True})
    losses = []
    for _ in range(15):
        with mx.autograd.record():
            loss = (block(x).astype("float32") - 1).square().mean()
        loss.backward()
        trainer.step(1)
        losses.append(loss.asscalar())
    assert losses[-1] < losses[0] / 10


def test_emulation_is_announced_once_and_only_when_it_happens(mx, recwarn):
    block = ready(mx, mxinspect.SymbolBlock(conv_norm(mx), mx.sym.var("data")), data(mx, SHAPE))
    assert not recwarn.list
    block.cast("float16")
    for _ in range(2):
        block(data(mx, SHAPE, "float16"))
    assert ["emulated" in str(warning.message) for warning in recwarn] == [True]


def test_data_of_the_wrong_dtype_is_refused_as_a_gpu_would(mx, SymbolBlock):
    block = SymbolBlock(conv_norm(mx), mx.sym.var("data"))
    block.cast("float16")
    ready(mx, block, data(mx, SHAPE, "float16"))
    with pytest.raises(WrongCall, match="data must be float16, not float32"):
        block(data(mx, SHAPE))
    assert dtype(block(data(mx, SHAPE, "float16"))) == "float16"


@pytest.mark.parametrize("wrong", ["int8", "bfloat16", "half-ish"])
def test_a_dtype_that_cannot_work_changes_nothing(mx, wrong):
    block = ready(mx, mxinspect.SymbolBlock(conv_norm(mx), mx.sym.var("data")), data(mx, SHAPE))
    with pytest.raises(WrongCall, match=wrong):
        block.cast(wrong)
    assert set(dtypes(block).values()) == {dtype(block(data(mx, SHAPE)))} == {"float32"}


def test_reset_ctx_works_after_a_forward_pass(mx, SymbolBlock):
    block = ready(mx, SymbolBlock(conv_norm(mx), mx.sym.var("data")), data(mx, SHAPE))
    block.params["spread"].set_data(mx.nd.ones(4))  # under the patch it is drawn at random, as in stock
    before = block(data(mx, SHAPE))
    block.reset_ctx(mx.cpu(1))
    block.cast("float16")
    after = block(data(mx, SHAPE, "float16", mx.cpu(1)))
    assert {after.context} == {parameter.data().context for parameter in block.params.values()} == {mx.cpu(1)}
    assert error(after, before) < 0.003


def test_only_the_input_at_fault_is_blamed(mx, SymbolBlock):
    ids, extra = mx.sym.var("ids"), mx.sym.var("extra")
    block = SymbolBlock(mx.sym.Embedding(ids, input_dim=5, output_dim=2, name="table") + extra, [ids, extra])
    block.cast("float16")
    ready(mx, block, mx.nd.ones(1, dtype="int32"), data(mx, (1, 2), "float16"))
    with pytest.raises(WrongCall, match=r"^extra must be float16, not float32\. Convert"):
        block(mx.nd.ones(1, dtype="int32"), data(mx, (1, 2)))


def test_a_gpu_gets_the_true_graph(mx, monkeypatch):
    """Only the choice of graph is tested: these arrays say that they are on a GPU, and nothing is run."""
    block = ready(mx, mxinspect.SymbolBlock(conv_norm(mx), mx.sym.var("data")), data(mx, SHAPE))
    block.cast("float16")
    built = []
    monkeypatch.setattr(mx.ndarray, "CachedOp", lambda symbol, flags: built.append(symbol.tojson()))
    x = data(mx, SHAPE, "float16")
    block._build_cache(x)
    monkeypatch.setattr(mx.nd.NDArray, "context", mx.gpu(0))
    block._build_cache(x)
    assert ['"Cast"' in graph for graph in built] == [True, False]
