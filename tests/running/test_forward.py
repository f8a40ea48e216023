import json
import re

import numpy as np
import pytest

from mxinspect import Checkpoint, casting, running
from mxinspect.compare.measure import Gap
from mxinspect.errors import Cancelled, WrongCall
from mxinspect.model import Array, GraphBuilder, InputSpec, Model, dtypes
from mxinspect.progress import Progress
from tests.support import worker_jobs
from tests.support.checkpoints import TINY_INPUT, model_of, random_arrays, tiny_model

IMAGE = np.random.RandomState(0).uniform(-1, 1, TINY_INPUT).astype("float32")


def error_of(got, reference):
    return Gap.between(got, reference).error


def fed(model, **values):
    arrays = {name: np.asarray(x) for name, x in values.items()}
    return model._replace(inputs={name: InputSpec(x.shape, x.dtype.name, x) for name, x in arrays.items()})


def run(model, engine, reference=None, **options):
    return Checkpoint(model).forward(
        engine=engine, device="cpu", against=reference and Checkpoint(reference), **options
    )


def chain(*steps, dtype="float32"):
    """data, then each (operator, name, attributes) in turn."""
    builder = GraphBuilder()
    x = builder.variable("data", __dtype__=dtypes.FLAGS[dtype])
    for op, name, attrs in steps:
        x = builder.add(op, name, x, **attrs)
    return Model(builder.finish([x]), ())


def lookup(declared=None):
    builder = GraphBuilder()
    ids = builder.variable("ids", **({"__dtype__": dtypes.FLAGS[declared]} if declared else {}))
    rows = builder.add("Embedding", "embed", ids, builder.variable("table"), input_dim=3000, output_dim=1)
    return Model(builder.finish([rows]), (Array.of("table", np.arange(3000, dtype="float32")[:, None]),))


def test_the_outputs_are_those_of_stock_mxnet(mx, engine):
    from mxinspect.gluon.symbols import symbol_of

    model = tiny_model()
    values = {array.name: mx.nd.array(array.values()) for array in model.arrays}
    aux = {name: values.pop(name) for name in ("bn_moving_mean", "bn_moving_var")}
    bound = symbol_of(model.graph).bind(mx.cpu(), {"data": mx.nd.array(IMAGE), **values}, aux_states=aux)
    result = run(fed(model, data=IMAGE), engine)
    assert error_of(result.outputs[0], bound.forward()[0].asnumpy()) < 1e-5
    assert (result.ok, result.engine, result.device) == (True, engine, "cpu")
    assert (result.emulated, result.error, result.peak_bytes) == ((), None, None)
    assert result.seconds > 0


@pytest.mark.parametrize(("dtype", "least", "most"), [("float16", 1e-5, 5e-3), ("bfloat16", 5e-4, 5e-2)])
def test_a_narrow_dtype_is_emulated_labelled_and_measured_against_the_original(engine, dtype, least, most):
    original = tiny_model()
    result = run(fed(casting.plan_cast(original, dtype)._model, data=IMAGE), engine, reference=original)
    assert result.emulated == (dtype,)
    assert result.outputs[0].dtype.name == dtype
    assert result.error == error_of(result.outputs[0], run(fed(original, data=IMAGE), engine).outputs[0])
    assert least < result.error < most
    for shown in (str(result), result._repr_html_()):
        assert f"{dtype} emulated" in shown
        assert "Error against the original" in shown
        assert f"data was converted from float32 to {dtype}" in shown


def test_an_original_with_a_mismatch_is_still_a_reference(engine):
    original = tiny_model()
    stray = tuple(a.astype("float64") if a.name == "conv_bias" else a for a in original.arrays)
    result = run(tiny_model("float16"), engine, reference=original._replace(arrays=stray))
    assert 0 < result.error < 5e-3


def test_an_original_that_cannot_run_costs_only_the_error(engine):
    original = tiny_model()
    result = run(tiny_model("float16"), engine, reference=original._replace(arrays=original.arrays[1:]))
    assert (result.ok, result.error) == (True, None)
    assert "in doubt" in str(result) and "could not be measured" in result.doubt


@pytest.mark.parametrize("dtype", ["float64", "float16", "uint8", "int64", "bool", "int16", ">f4"])
def test_any_given_dtype_is_converted(engine, dtype):
    values = (IMAGE > 0).astype(dtype)
    expected = run(fed(tiny_model(), data=values.astype("float32")), engine).outputs[0]
    assert np.array_equal(run(fed(tiny_model(), data=np.asfortranarray(values)), engine).outputs[0], expected)


def test_a_declared_input_dtype_holds_where_no_array_demands_it(engine):
    result = run(fed(chain(("relu", "relu", {}), dtype="float16"), data=IMAGE), engine)
    assert result.outputs[0].dtype == "float16"


@pytest.mark.parametrize("dtype", ["int32", "int64", "float32", "float64", "uint16", "int16", "uint64"])
def test_ids_arrive_as_they_are(engine, dtype):
    result = run(fed(lookup(), ids=np.array([[2049, 2999]], dtype)), engine)
    assert result.outputs[0].ravel().tolist() == [2049, 2999]


@pytest.mark.parametrize(
    ("model", "values", "change"),
    [
        (lookup("float16"), {"ids": np.array([7, 2049], "int32")}, "2049 into 2048"),
        (lookup("int32"), {"ids": np.array([1.5], "float32")}, "1.5 into 1"),
        (tiny_model("float16"), {"data": np.full(TINY_INPUT, 1e5, "float32")}, "100000.0 into inf"),
    ],
)
def test_a_conversion_that_spoils_values_is_refused(engine, model, values, change):
    with pytest.raises(WrongCall, match=change):
        run(fed(model, **values), engine)


def test_made_up_ids_stay_within_what_their_dtype_holds(engine):
    model = lookup("float16")._replace(inputs={"ids": InputSpec((5000,))})
    assert 2000 < run(model, engine).inputs["ids"].max() <= 2048


def test_ids_outside_the_vocabulary_are_pointed_out(engine):
    assert "only 0 to 2999 exist" in str(run(fed(lookup(), ids=np.array([3000], "int32")), engine))


def test_a_shape_that_does_not_fit_names_the_node(engine):
    result = run(tiny_model()._replace(inputs={"data": InputSpec((1, 3, 20, 20))}), engine)
    assert re.search(r"1×3×20×20.*dense", result.failure)


def test_a_reshape_that_would_abort_mxnet_names_the_node(engine):
    result = run(fed(chain(("Reshape", "fold", {"shape": (-1, 7)})), data=IMAGE), engine)
    assert "fold" in result.failure
    assert "crashed" not in result.failure


@pytest.mark.parametrize(
    ("op", "attrs", "dtype", "value", "words"),
    [
        ("square", {}, "float16", 300, "inf is culprit (square): its inputs are finite, up to 300, but"),
        ("exp", {}, "float32", 100, "overflows float32"),
        ("log", {}, "float32", 0, "logarithm of 0"),
        ("sqrt", {}, "float32", -2, "NaN is culprit (sqrt): its input is negative"),
        ("_rdiv_scalar", {"scalar": 1}, "float32", 0, "divides by 0"),
        ("_copy", {}, "float32", np.nan, "The input data holds NaN"),
    ],
)
def test_the_first_value_that_is_not_finite_is_explained(engine, op, attrs, dtype, value, words):
    model = chain(("_copy", "before", {}), (op, "culprit", attrs), ("negative", "after", {}), dtype=dtype)
    result = run(fed(model, data=np.array([1, value], dtype)), engine)
    assert not result.ok
    assert words in result.failure
    assert model.graph.at(result.node).name in ("culprit", "data")
    assert len(result.outputs) == 1
    json.dumps(result.to_dict(), allow_nan=False)


def test_an_inf_that_never_reaches_an_output_is_not_blamed(engine):
    steps = [("exp", "harmless", {}), ("sigmoid", "swallow", {}), ("_rminus_scalar", "zero", {"scalar": 1})]
    result = run(fed(chain(*steps, ("log", "culprit", {})), data=np.float32([1000])), engine)
    assert "culprit" in result.failure


def test_a_saved_nan_is_blamed_on_its_array(engine):
    model = tiny_model()
    spoiled = Array.of("dense_bias", np.full(5, np.nan, "float32"))
    result = run(model._replace(arrays=(*model.arrays[:-1], spoiled)), engine)
    assert "dense_bias" in result.failure


def test_what_cannot_run_is_a_result_that_names_the_node(engine):
    result = run(chain(("Mystery", "odd", {}), ("relu", "relu", {})), engine)
    assert (result.ok, result.outputs) == (False, [])
    assert "Mystery" in result.failure


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_kernel_that_fails_late_is_named(needs_mxnet, dtype):
    builder = GraphBuilder()
    x = builder.add("relu", "before", builder.variable("data", __dtype__=dtypes.FLAGS[dtype]))
    x = builder.add("take", "culprit", x, builder.variable("at"), mode="raise")
    model = Model(builder.finish([builder.add("relu", "after", x)]), ())
    result = run(fed(model, data=np.ones(3, dtype), at=np.int32([9])), "mxnet")
    assert result.failure.startswith("culprit (take) failed: ")
    assert "Stack trace" not in result.failure
    assert run(tiny_model(), "mxnet").ok


def test_a_crash_of_mxnet_names_the_node_and_the_next_run_works(needs_mxnet):
    builder = GraphBuilder()
    x = builder.add("_copy", "before", builder.variable("data"))
    x = builder.add("elemwise_div", "culprit", x, x)  # the processor traps an integer division by zero
    model = Model(builder.finish([builder.add("_copy", "after", x)]), ())
    result = run(fed(model, data=np.int32([0])), "mxnet")
    assert result.failure.startswith("culprit (elemwise_div) failed: The worker process crashed")
    assert run(tiny_model(), "mxnet").ok


def test_the_time_limit_is_a_result_and_cancel_raises(engine):
    builder = GraphBuilder()
    x = builder.variable("data", __shape__=(2000, 2000))
    for step in range(2000):
        x = builder.add("sin", f"sin{step}", builder.add("dot", f"dot{step}", x, x))
    endless = Model(builder.finish([x]), ())
    assert "time limit of 1 s" in run(endless, engine, timeout=1).failure
    progress = Progress(lambda message, share: message == "Running" and progress.cancel())
    with pytest.raises(Cancelled):
        run(endless, engine, progress=progress)


def test_names_stay_text(engine):
    result = run(chain(("relu", "<img src=x>\x1b[2J", {})), engine)
    assert "<img" not in result._repr_html_()
    assert "\x1b" not in str(result)


def test_grouped_outputs_keep_their_order(engine):
    builder = GraphBuilder()
    parts = builder.add("SliceChannel", "parts", builder.variable("data"), num_outputs=2, axis=0)
    model = Model(builder.finish([parts._replace(output=1), parts]), ())
    described = run(fed(model, data=np.float32([1, 2])), engine).to_dict()["outputs"]
    assert [(row["name"], row["max"]) for row in described] == [("parts[1]", 2), ("parts[0]", 1)]


def test_a_graph_with_no_input_runs(engine):
    builder = GraphBuilder()
    model = Model(builder.finish([builder.add("_arange", "count", start=0, stop=3)]), ())
    assert run(model, engine).outputs[0].tolist() == [0, 1, 2]


def test_numpy_mode_scalars(mx):
    builder = GraphBuilder()
    total = builder.add("_np_sum", "total", builder.variable("data"))
    model = Model(builder.finish([builder.add("_npi_multiply_scalar", "twice", total, scalar=2)]), ())
    [output] = run(fed(model, data=np.float32([[1, 2]])), "mxnet").outputs
    assert (output.shape, output.item()) == ((), 6)


def test_a_shape_that_depends_on_values(mx):
    kept = mx.sym.contrib.boolean_mask(mx.sym.var("data"), mx.sym.var("keep"))
    net = mx.sym.reshape(mx.sym.FullyConnected(kept, num_hidden=1, no_bias=True, name="sum"), shape=(-1,))
    model = model_of(net, {"sum_weight": np.ones((1, 2), "float32")})
    result = run(fed(model, data=np.float32([[1, 2], [3, 4]]), keep=np.float32([0, 1])), "mxnet")
    assert result.outputs[0].tolist() == [7]
    assert run(model, "mxnet").ok


def recurrent(mx):
    lstm = mx.rnn.FusedRNNCell(4, prefix="lstm_").unroll(3, mx.sym.var("data"), layout="TNC")[0]
    return model_of(lstm, random_arrays(lstm, data=(3, 2, 5)))


def looping(mx):
    def step(x, state):
        return (mx.sym.FullyConnected(x, num_hidden=4, name="cell") + state,) * 2

    loop = mx.sym.contrib.foreach(step, mx.sym.var("data"), mx.sym.var("begin_state"))[0]
    arrays = {"cell_weight": np.ones((4, 5), "float32"), "cell_bias": np.ones(4, "float32")}
    return model_of(loop, arrays)


def quantized(mx):
    net = mx.sym.relu(mx.sym.Convolution(mx.sym.var("data"), kernel=(3, 3), num_filter=4, name="conv"))
    arrays = {name: mx.nd.array(x) for name, x in random_arrays(net, data=TINY_INPUT).items()}
    symbol, args, _ = mx.contrib.quantization.quantize_model(
        net.get_backend_symbol("MKLDNN_QUANTIZE"), arrays, {}, calib_mode="none", quantized_dtype="auto"
    )
    return model_of(symbol, args)


@pytest.mark.parametrize(
    ("build", "engine"),
    [
        *((build, "mxnet") for build in (recurrent, looping, quantized)),
        *((lambda mx: tiny_model("float16"), engine) for engine in ("mxnet", "torch")),
        (recurrent, "torch"),
    ],
)
def test_a_trace_gives_every_tensor_in_order_and_ends_where_a_run_does(mx, build, engine):
    model = build(mx)
    with running.session(engine, "cpu") as session:
        outputs, traced = session.call(worker_jobs.run_and_trace, model)
    assert [tensor for tensor, _ in traced] == sorted(tensor for tensor, _ in traced)
    assert {tensor.node[0] for tensor, _ in traced} == set(range(len(model.graph.nodes)))
    head = model.graph.heads[0]
    last = dict(traced)[(head.node,), head.output]
    assert last.dtype == outputs[0].dtype
    assert error_of(last, outputs[0]) < 1e-6


def test_a_trace_does_not_hold_every_tensor(engine):
    model = chain(*[("sin", f"sin{n}", {}) for n in range(100)])._replace(
        inputs={"data": InputSpec((1 << 20,))}
    )
    with running.session(engine, "cpu") as session:
        assert session.call(worker_jobs.growth_while_tracing, model) < 100 * (4 << 20) / 3


@pytest.mark.parametrize(
    "condition", ["a == b (1 vs. 2) :", "x.ndim() > 0:", "(in[0].dtype()) == (mshadow: :kUint8)"]
)
def test_mxnets_reason_comes_without_its_condition(mx, condition):
    from mxinspect.backends.mxnet.calls import failure

    assert (
        str(failure(mx.MXNetError(f"Check failed: {condition} only uint8 will do"))) == "only uint8 will do"
    )
