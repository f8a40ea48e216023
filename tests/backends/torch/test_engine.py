import weakref

import numpy as np
import pytest
import torch

from mxinspect import casting
from mxinspect.backends.interface import NodeFailed, OutOfMemory
from mxinspect.backends.torch import devices
from mxinspect.backends.torch.engine import TorchEngine, load
from mxinspect.backends.torch.failures import failure
from mxinspect.backends.torch.interpreter import Interpreter
from mxinspect.backends.torch.registry import Context
from mxinspect.model import Edge, GraphBuilder, Model, Node, Tensor, dtypes
from tests.support.checkpoints import TINY_INPUT, tiny_model
from tests.support.torch_oracle import error_of, in_mxnet

CPU = torch.device("cpu")
DATA = np.random.RandomState(0).rand(*TINY_INPUT).astype("float32")


def chain(*layers, **variable):
    builder = GraphBuilder()
    x = builder.variable("data", **variable)
    for number, (op, attrs) in enumerate(layers):
        x = builder.add(op, f"layer{number}", x, **attrs)
    return Model(builder.finish([x]), ())


@pytest.mark.parametrize(
    ("op", "attrs", "named"),
    [
        ("CTCLoss", {}, "the operator CTCLoss"),
        ("HouseLoss", {}, "the operator HouseLoss"),
        ("Activation", {"act_type": "mish"}, "act_type=mish"),
        ("Activation", {}, "act_type is required"),
        ("Dropout", {"sharpness": 2}, "sharpness=2 is unknown"),
        ("softmin", {"use_length": True}, "use_length=True"),
        ("sort", {"axis": "None"}, "axis=None"),
        ("Dropout", {"mode": "always"}, "mode=always"),
        ("Pooling_v1", {"kernel": (2, 2, 2)}, "kernel=(2, 2, 2)"),
        ("Pooling", {"kernel": "(2, two)"}, "kernel=(2, two)"),
        ("Pooling", {"kernel": (2, 2), "pool_type": "lp"}, "needs a p_value"),
        ("Convolution", {"kernel": (1, 1), "num_filter": 1, "stride": (1,)}, "stride=(1,)"),
        (
            "RNN",
            {"mode": "lstm", "state_size": 2, "num_layers": 1, "lstm_state_clip_min": -1},
            "lstm_state_clip_min=-1",
        ),
    ],
)
def test_what_is_not_supported_is_named_before_anything_runs(op, attrs, named):
    model = chain(("relu", {}), (op, attrs), ("relu", {}))
    refused = TorchEngine().unsupported(model.graph)
    assert list(refused) == [(2,)]
    assert named in refused[2,]


def test_an_unsupported_node_inside_a_subgraph_is_named():
    inside = chain(("relu", {}), ("HouseLoss", {})).graph
    attrs = {"num_out_data": "1", "in_data_locs": "[0]", "in_state_locs": "[]", "remain_locs": "[]"}
    attrs |= {"num_args": "2", "num_outputs": "1"}
    builder = GraphBuilder()
    loop = builder.append(Node("_foreach", "loop", attrs, (builder.variable("data"),), (inside,)))
    assert list(TorchEngine().unsupported(builder.finish([loop]))) == [(1, 0, 2)]


def test_a_hidden_output_is_not_made_up():
    graph = tiny_model().graph
    norm = next(index for index, node in enumerate(graph.nodes) if node.op == "BatchNorm")
    assert "output 2 of BatchNorm" in TorchEngine().unsupported(graph._replace(heads=(Edge(norm, 2),)))[norm,]


@pytest.mark.parametrize("dtype", dtypes.NARROW)
def test_a_cpu_emulates_narrow_dtypes_as_the_mxnet_engine_does(mx, dtype):
    model, data = tiny_model(dtype), DATA.astype(dtypes.to_numpy(dtype))
    program = TorchEngine().load(model, "cpu")
    (output,) = program.run({"data": data})
    assert (program.emulated, output.dtype.name) == ((dtype,), dtype)
    emulation = in_mxnet(mx, casting.emulate(model).model, {"data": data.astype("float32")})
    assert error_of([output], emulation) < 1e-6
    native = load(model, CPU, dtypes.NARROW)
    assert native.emulated == ()
    assert error_of(native.run({"data": data}), emulation) < 2e-2


@pytest.mark.parametrize("native", [(), dtypes.NARROW])
def test_a_mismatch_is_rescued_by_neither_promotion_nor_emulation(native):
    half = tiny_model("float16")
    builder = GraphBuilder()
    builder.nodes += half.graph.nodes
    total = builder.add(
        "broadcast_add",
        "total",
        half.graph.heads[0],
        builder.add("_ones", "ones", shape=(1,), dtype="float32"),
    )
    with pytest.raises(NodeFailed, match="float"):
        load(half._replace(graph=builder.finish([total])), CPU, native).run({"data": DATA.astype("float16")})


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_trace_yields_what_precedes_a_failure_and_blames_the_original_node(dtype):
    model = tiny_model(dtype)
    nodes = model.graph.nodes
    tensors = [Tensor((index,)) for index, node in enumerate(nodes) if not node.is_variable]
    seen = []
    with pytest.raises(NodeFailed, match="its weight is 5×36, but must be 5×64") as caught:
        for tensor, values in (
            TorchEngine().load(model, "cpu").trace({"data": np.ones((1, 3, 10, 10), dtype)}, tensors)
        ):
            seen.append((nodes[tensor.node[0]].name, values.dtype.name))
    assert seen == [(name, dtype) for name in ("conv", "bn", "relu", "pool")]
    assert model.graph.at(caught.value.node).name == "dense"


def test_a_tensor_is_freed_after_its_last_reader():
    graph = chain(*[("exp", {})] * 10).graph
    alive = []
    for _, tensor in Interpreter(graph).trace(
        {"data": torch.zeros(3)}, set(map(Edge, range(1, 11))), Context(CPU)
    ):
        alive.append(weakref.ref(tensor))
        assert sum(reference() is not None for reference in alive) == 1
    assert len(alive) == 10


def test_a_chain_of_50_000_nodes():
    model = chain(*[("_plus_scalar", {"scalar": 1})] * 50_000)
    assert Interpreter(model.graph)([torch.zeros(1)], Context(CPU))[0].item() == 50_000


def test_too_little_memory_is_said_plainly():
    model = chain(("UpSampling", {"scale": 1 << 24, "sample_type": "nearest", "num_args": 1}))
    with pytest.raises(
        OutOfMemory, match=r"^The machine ran out of memory at layer0, when asked for .* Try a smaller"
    ):
        TorchEngine().load(model, "cpu").run({"data": DATA})


def test_too_little_gpu_memory_is_said_plainly():
    error = torch.OutOfMemoryError(
        "CUDA out of memory. Tried to allocate 49.00 GiB. GPU 0 has a total capacity of"
    )
    said = failure(error, torch.device("cuda"), (3,), "conv0")
    assert isinstance(said, OutOfMemory)
    assert str(said).startswith("The GPU ran out of memory at conv0, when asked for 49.00 GiB more.")


def test_a_pass_is_measured():
    measured = TorchEngine().load(tiny_model(), "cpu").measure({"data": DATA})
    assert measured.seconds > 0
    assert measured.peak_bytes is None


def test_tf32_is_off_only_while_the_engine_computes():
    assert torch.backends.cudnn.allow_tf32
    with devices.full_precision():
        assert not torch.backends.cudnn.allow_tf32
    assert torch.backends.cudnn.allow_tf32


def test_a_gpu_is_listed_or_its_absence_explained():
    cpu, gpu, *_ = TorchEngine().devices()
    assert (cpu.name, cpu.unavailable) == ("cpu", None)
    assert gpu.name == "gpu:0" or "PyTorch" in gpu.unavailable


@pytest.mark.parametrize(
    ("built_for", "card", "runs"),
    [
        (["sm_80", "sm_90a"], 89, True),
        (["sm_80", "sm_86"], 90, False),
        (["sm_80", "compute_86"], 120, True),
        (["sm_75", "compute_120"], 61, False),
    ],
)
def test_which_cards_a_build_has_kernels_for(built_for, card, runs):
    assert devices.has_kernels(built_for, card) == runs
