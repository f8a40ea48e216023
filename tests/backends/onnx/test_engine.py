import numpy as np
import pytest

from mxinspect import casting
from mxinspect.backends.interface import NodeFailed, OutOfMemory
from mxinspect.backends.onnx import devices, sessions
from mxinspect.backends.onnx.engine import OnnxEngine, load
from mxinspect.model import Array, GraphBuilder, Model, Tensor, dtypes
from tests.backends.torch.test_engine import DATA, chain
from tests.backends.torch.test_operators import CONTROL_FLOW
from tests.support.checkpoints import model_of, tiny_model
from tests.support.torch_oracle import error_of, in_mxnet


def layers_of(model):
    return [Tensor((index,)) for index, node in enumerate(model.graph.nodes) if not node.is_variable]


def run_and_traced(model, feeds):
    """The outputs of one optimised session, and of a session for each layer."""
    program = OnnxEngine().load(model, "cpu")
    heads = [Tensor((head.node,), head.output) for head in model.graph.heads]
    found = dict(program.trace(feeds, {*layers_of(model), *heads}))
    return program.run(feeds), [found[head] for head in heads]


@pytest.mark.parametrize("dtype", dtypes.NARROW)
def test_a_cpu_emulates_narrow_dtypes_as_the_mxnet_engine_does(mx, dtype):
    model, data = tiny_model(dtype), DATA.astype(dtypes.to_numpy(dtype))
    assert OnnxEngine().load(model, "cpu").emulated == (dtype,)
    emulation = in_mxnet(mx, casting.emulate(model).model, {"data": data.astype("float32")})
    for outputs in run_and_traced(model, {"data": data}):
        assert outputs[0].dtype.name == dtype
        assert error_of(outputs, emulation) < 1e-6


def there_and_back(dtype, op, undoing, scalar):
    layers = [(f"_{name}_scalar", {"scalar": scalar}) for name in (op, undoing)]
    return chain(*layers, __dtype__=dtypes.FLAGS[dtype])


@pytest.mark.parametrize(
    ("dtype", "steps", "expected"),
    [
        ("float16", ("plus", "minus", 2048), [0, 2, 4]),
        ("bfloat16", ("plus", "minus", 256), [0, 2, 4]),  # to the nearest, and to even
        ("float16", ("mul", "div", 2**15), [0.5, 1.5, np.inf]),
    ],
)
def test_rounding_survives_onnx_runtimes_own_casts_and_optimisations(dtype, steps, expected):
    feeds = {"data": np.array([0.5, 1.5, 3], dtypes.to_numpy(dtype))}
    for (output,) in run_and_traced(there_and_back(dtype, *steps), feeds):
        assert output.tolist() == expected


def test_a_convolution_overflows_though_the_batch_norm_after_it_could_be_folded_in():
    model = tiny_model("float16")
    huge = {
        "conv_weight": np.full((4, 3, 3, 3), 6e3, "float16"),
        "bn_moving_var": np.full(4, 1e12, "float32"),
    }
    arrays = tuple(Array.of(x.name, huge[x.name], x.kind) if x.name in huge else x for x in model.arrays)
    for (output,) in run_and_traced(model._replace(arrays=arrays), {"data": np.ones_like(DATA, "float16")}):
        assert not np.isfinite(output).any()


def test_where_float16_is_native_the_graph_keeps_it():
    model, feeds = tiny_model("float16"), {"data": DATA.astype("float16")}
    native = load(model, "cpu", native=("float16",))
    assert native.emulated == ()
    assert native.run(feeds)[0].dtype == "float16"
    assert error_of(native.run(feeds), OnnxEngine().load(model, "cpu").run(feeds)) < 5e-3


def test_one_program_takes_other_shapes_in_turn_and_two_traces_at_once(mx):
    model = tiny_model()
    program, layers = OnnxEngine().load(model, "cpu"), layers_of(model)
    batches = [{"data": np.random.RandomState(n).rand(n, 3, 8, 8).astype("float32")} for n in (2, 3, 2)]
    traces = zip(*zip(*(program.trace(feeds, layers) for feeds in batches), strict=True), strict=True)
    for feeds, traced in zip(batches, traces, strict=True):
        expected = in_mxnet(mx, model, feeds)
        assert [tensor for tensor, _ in traced] == layers
        assert max(error_of(program.run(feeds), expected), error_of([traced[-1][1]], expected)) < 1e-5


@pytest.mark.parametrize("op", CONTROL_FLOW)
def test_a_trace_hands_a_loop_what_its_body_reads(mx, op):
    model = model_of(CONTROL_FLOW[op](mx.sym, mx.sym.exp(mx.sym.var("x")), mx.sym.var("w") * 2), {})
    feeds = {"x": DATA[0, 0, :3, :4], "w": DATA[0, 1, 0, :4]}
    for outputs in run_and_traced(model, feeds):
        assert error_of(outputs, in_mxnet(mx, model, feeds)) < 1e-5


def traced_until_it_fails(model, feeds, cause):
    seen = []
    with pytest.raises(NodeFailed, match=cause) as caught:
        for tensor, _ in OnnxEngine().load(model, "cpu").trace(feeds, layers_of(model)):
            seen.append(model.graph.at(tensor.node).name)
    with pytest.raises(NodeFailed, match=cause) as whole:
        OnnxEngine().load(model, "cpu").run(feeds)
    assert whole.value.node == caught.value.node
    return seen, model.graph.at(caught.value.node).name


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_trace_yields_what_precedes_a_misfit_and_blames_the_original_node(dtype):
    found = traced_until_it_fails(tiny_model(dtype), {"data": np.ones((1, 3, 10, 10), dtype)}, "5×64")
    assert found == (["conv", "bn", "relu", "pool"], "dense")


def test_a_kernel_that_raises_is_blamed_in_one_line():
    builder = GraphBuilder()
    x = builder.add("abs", "before", builder.variable("data"))
    picked = builder.add("gather_nd", "picked", x, builder.variable("places"))
    model = Model(builder.finish([builder.add("abs", "after", picked)]), ())
    feeds = {"data": np.ones((2, 2), "float32"), "places": np.array([[7], [0]], "float32")}
    assert traced_until_it_fails(model, feeds, r"^invalid index found, index = 7$") == (["before"], "picked")


def test_a_dtype_without_a_kernel_is_named_with_the_remedy():
    cause = "ONNX Runtime has no Conv for float64; cast the checkpoint to float32"
    assert traced_until_it_fails(tiny_model("float64"), {"data": DATA.astype("float64")}, cause) == (
        [],
        "conv",
    )


def test_what_is_not_supported_is_named_before_anything_runs():
    model = chain(("HouseLoss", {}), ("relu", {}), ("Dropout", {"mode": "always"}))
    assert OnnxEngine().unsupported(model.graph) == {
        (1,): "ONNX cannot express the operator HouseLoss",
        (3,): "ONNX cannot express Dropout with mode=always",
    }


def test_too_little_memory_is_said_plainly():
    model = chain(("broadcast_to", {"shape": (1 << 40, 3, 8, 8)}))
    with pytest.raises(OutOfMemory, match=r"^The machine ran out of memory\. Try a smaller"):
        OnnxEngine().load(model, "cpu").run({"data": DATA})


def test_a_pass_is_measured():
    assert OnnxEngine().load(tiny_model(), "cpu").measure({"data": DATA}).seconds > 0


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_gpu_is_listed_only_if_a_convolution_runs_on_it(monkeypatch):
    assert devices.refusal_of("cpu") is None
    assert devices.refusal_of("gpu:99")  # ONNX Runtime would quietly take the CPU
    monkeypatch.setattr(sessions, "has_cuda", lambda: True)
    (gpu, *_) = devices.gpus()
    assert gpu.name == "gpu:0" or "ONNX Runtime cannot use a GPU" in gpu.unavailable
