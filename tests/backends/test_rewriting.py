"""Engines that run a rewritten graph, and answer in terms of the original."""

import numpy as np
import pytest

from mxinspect import Checkpoint, RunFailed, casting
from mxinspect.backends import registry
from mxinspect.model import Array, GraphBuilder, InputSpec, Model, Tensor, dtypes
from mxinspect.running import Runtime
from mxinspect.transforms import portable
from tests.support.checkpoints import model_of, random_arrays, tiny_model
from tests.support.torch_cases import Case, drawn
from tests.support.torch_oracle import case_in_mxnet, error_of

FRAMES = np.random.RandomState(0).rand(5, 2, 4).astype("float32")
WEIGHT = np.random.RandomState(1).randn(6, 4).astype("float32")


def described(case):
    inputs = {name: InputSpec(x.shape, x.dtype.name) for name, x in case.feeds().items()}
    return case.model()._replace(inputs=inputs)


def ctc_model():
    """The loss is the first output, so that the other must not slip into its place."""
    builder = GraphBuilder()
    data, weight = builder.variable("data"), builder.variable("letters_weight")
    letters = builder.add(
        "FullyConnected", "letters", data, weight, num_hidden=6, flatten=False, no_bias=True
    )
    text = builder.add("BlockGrad", "text", builder.add("softmax", "chances", letters))
    loss = builder.add("MakeLoss", "loss", builder.add("CTCLoss", "ctc", letters, builder.variable("label")))
    inputs = {"data": InputSpec(FRAMES.shape, "float32", FRAMES), "label": InputSpec((2, 3))}
    return Model(builder.finish([loss, text]), (Array.of("letters_weight", WEIGHT),), inputs)


def chances():
    scores = np.exp(FRAMES @ WEIGHT.T)
    return scores / scores.sum(-1, keepdims=True)


@pytest.mark.parametrize("engine", ["torch", "onnx"])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_an_engine_drops_a_loss_branch_that_it_cannot_run(engine, dtype):
    model, runtime = casting.plan_cast(ctc_model(), dtype)._model, Runtime(engine, lambda *_: None)
    program, feeds = runtime.load(model), runtime.feeds(model)
    loss, text = program.run(feeds)
    assert (loss.size, program.dropped_outputs) == (0, [0])
    assert "Dropped 1 output that only training uses: loss." in program.notes
    assert error_of([text], [chances()]) < (1e-6 if dtype == "float32" else 3e-3)
    nodes = model.graph.nodes
    traced = program.trace(feeds, [Tensor((index,)) for index in range(len(nodes))])
    found = {nodes[tensor.node[0]].name: values for tensor, values in traced}
    assert np.array_equal(found["text"], text) and found["loss"].size == 0
    assert "letters" in found and "ctc" not in found


@pytest.mark.parametrize("engine", ["torch", "onnx"])
def test_a_forward_test_a_comparison_and_a_search_go_without_the_loss_branch(engine):
    checkpoint, feeds = Checkpoint(ctc_model()), {"data": FRAMES}
    result = checkpoint.forward(engine=engine)
    assert result.ok, result.failure
    assert error_of(result.outputs[-1:], [chances()]) < 1e-6
    half = checkpoint.cast("float16", tolerance=0.05, inputs=feeds, engine=engine)
    assert half._model.arrays[0].dtype == "float16"
    found = checkpoint.compare(half, feeds, engine=engine)
    assert found.ok and 0 < found.error < 3e-3


@pytest.mark.parametrize("engine", ["torch", "onnx"])
def test_a_detector_that_was_saved_for_training_gives_mxnets_detections(mx, engine):
    S = mx.sym
    features = S.Convolution(S.var("data"), kernel=(1, 1), num_filter=7, name="conv")
    arrays, anchors = (
        random_arrays(features, data=(1, 3, 4, 4)),
        S.contrib.MultiBoxPrior(features, sizes=(0.4,)),
    )
    scores = S.reshape(S.slice_axis(features, axis=1, begin=0, end=3), (0, 3, -1))
    offsets = S.flatten(S.slice_axis(features, axis=1, begin=3, end=7))
    target, mask, classes = S.contrib.MultiBoxTarget(anchors, S.var("label"), scores)
    chances = S.SoftmaxOutput(scores, classes, multi_output=True)
    loss = S.MakeLoss(S.smooth_l1(mask * (offsets - target), scalar=1))
    detections = S.MakeLoss(S.contrib.MultiBoxDetection(chances, offsets, anchors), grad_scale=0)
    checkpoint = Checkpoint(model_of(S.Group([chances, loss, detections]), arrays))
    feeds = {
        "data": np.random.RandomState(0).randn(1, 3, 4, 4).astype("f"),
        "label": np.zeros((1, 2, 5), "f"),
    }
    expected, result = (checkpoint.forward(feeds, engine=name) for name in ("mxnet", engine))
    assert result.ok, result.failure
    assert error_of(result.outputs, expected.outputs[::2]) < 1e-5
    assert "Dropped 1 output that only training uses" in str(result)


def test_an_engine_keeps_a_loss_that_it_can_run_and_names_the_node_that_it_cannot():
    model, runtime = ctc_model(), Runtime("onnx", lambda *_: None)
    only_the_loss = model.graph._replace(heads=model.graph.heads[:1])
    with pytest.raises(RunFailed, match=r"cannot run ctc \(CTCLoss\)"):
        runtime.require_support(only_the_loss)
    nodes = [x._replace(op="broadcast_add") if x.name == "ctc" else x for x in model.graph.nodes]
    supported = model._replace(graph=model.graph._replace(nodes=tuple(nodes)))
    assert runtime.rewritten(supported).model is supported


def test_an_export_can_be_trained_without_its_loss():
    assert [node.op for node in portable(ctc_model()).model.graph.nodes if node.name == "text"] == ["_copy"]


@pytest.mark.parametrize("op", ["SoftmaxOutput", "Deconvolution"])
def test_the_mxnet_engine_avoids_the_onednn_kernels_that_are_wrong(mx, op):
    four_axes = Case("SoftmaxOutput", [FRAMES[..., None], np.zeros((5, 2, 4), "float32")], {})
    (output,) = registry.start("mxnet").load(described(four_axes), "cpu").run(four_axes.feeds())
    np.testing.assert_allclose(output.sum((1, 2, 3)), 1, 1e-6)
    for case in (drawn(op, seed) for seed in range(60)):
        got = registry.start("mxnet").load(described(case), "cpu").run(case.feeds())
        assert got[0].dtype == "float32" and error_of(got, case_in_mxnet(mx, case)) < 1e-5, str(case)


@pytest.mark.parametrize("engine", ["mxnet", "torch", "onnx"])
@pytest.mark.parametrize("dtype", dtypes.NARROW)
def test_an_emulated_pooling_window_with_no_data_gives_the_lowest_value_and_not_inf(request, engine, dtype):
    if engine == "mxnet":
        request.getfixturevalue("mx")
    attrs = {"kernel": (1, 1), "stride": (2, 2), "pooling_convention": "full", "pool_type": "max"}
    case = Case("Pooling", [np.ones((1, 1, 1, 4), dtypes.to_numpy(dtype))], attrs)
    (output,) = registry.start(engine).load(described(case), "cpu").run(case.feeds())
    assert output.astype("float64").ravel().tolist() == [1, 1, -dtypes.LARGEST[dtype]]


def test_the_mxnet_program_follows_its_context(mx):
    from mxinspect.backends.mxnet.engine import MXNetProgram

    feeds = {"data": np.random.RandomState(0).rand(1, 3, 8, 8).astype("float32")}
    first, second = (MXNetProgram(tiny_model(), mx.cpu(n)) for n in (0, 1))
    assert np.array_equal(first.run(feeds)[0], second.run(feeds)[0])
    assert {p.list_ctx()[0] for p in second._block.collect_params().values()} == {mx.cpu(1)}
    assert second.measure(feeds).seconds > 0
