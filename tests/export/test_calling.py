"""An export is called, and trained, as the network that it came from was."""

import numpy as np
import onnx
import pytest
import torch
from torch.overrides import TorchFunctionMode

import mxinspect
from mxinspect.backends.torch import to_module
from mxinspect.backends.torch.exported import import_export
from mxinspect.inference import infer
from mxinspect.model import GraphBuilder, Model
from tests.support.checkpoints import model_of, random_arrays, write
from tests.support.torch_oracle import error_of, in_mxnet


def as_source(ckpt, folder):
    ckpt.export(folder / "source", to="torch", prove=False)
    return import_export(str(folder / "source")).load()


def test_gluons_inputs_keep_their_numeric_order(mx, tmp_path):
    names = [f"data{number}" for number in range(12)]
    symbol = mx.sym.FullyConnected(mx.sym.concat(*map(mx.sym.var, reversed(names))), num_hidden=2)
    feeds = {name: np.random.RandomState(seed).rand(2, 3).astype("f") for seed, name in enumerate(names)}
    model = model_of(symbol, random_arrays(symbol, **dict.fromkeys(names, (2, 3))))
    ckpt = mxinspect.load(write(model, tmp_path), inputs=list(feeds.values()))
    expected, tensors = in_mxnet(mx, model, feeds), [torch.from_numpy(x) for x in feeds.values()]

    ckpt.export(tmp_path / "net.onnx", prove=False)
    assert [x.name for x in onnx.load(tmp_path / "net.onnx").graph.input] == names
    for net in as_source(ckpt, tmp_path), ckpt.to_torch():
        assert error_of([net(*tensors).detach()], expected) < 1e-5
    loaded = {}
    exec(ckpt.loading_code(), loaded)
    assert error_of([loaded["net"](*map(mx.nd.array, feeds.values())).asnumpy()], expected) < 1e-5
    assert error_of(ckpt.forward(engine="mxnet").outputs, expected) < 1e-5


@pytest.mark.parametrize("name", ["input_", "input2", "data1", "target"])
def test_a_variable_that_feeds_only_a_label_slot_is_a_label(name):
    builder = GraphBuilder()
    loss = builder.add("LinearRegressionOutput", "loss", builder.variable("input"), builder.variable(name))
    roles = {x.name: x.role for x in infer(Model(builder.finish([loss]), ())).inputs}
    assert roles == {"input": "data", name: "label"}


WRAPPED = {
    "beside CTC": lambda S, y: S.Group([S.BlockGrad(S.softmax(y)), S.MakeLoss(S.CTCLoss(y, S.var("label")))]),
    "round a loss": lambda S, y: S.BlockGrad(S.MakeLoss(S.softmax(y))),
    "inside a loss": lambda S, y: S.MakeLoss(S.BlockGrad(y)),
    "before a softmax": lambda S, y: S.softmax(S.BlockGrad(y)),
}


@pytest.mark.filterwarnings("ignore::mxinspect.MxinspectWarning")
@pytest.mark.parametrize("name", WRAPPED)
def test_a_prediction_that_block_grad_wraps_can_be_trained_but_a_frozen_layer_cannot(mx, tmp_path, name):
    S = mx.sym
    frozen = S.BlockGrad(S.FullyConnected(S.var("data"), num_hidden=3, flatten=False, name="frozen"))
    scores = S.FullyConnected(frozen, num_hidden=4, flatten=False, name="head")
    model = model_of(WRAPPED[name](S, scores), random_arrays(scores, data=(5, 2, 3)))
    ckpt = mxinspect.load(write(model, tmp_path), inputs={"data": (5, 2, 3)})
    for net in as_source(ckpt, tmp_path), ckpt.to_torch():
        net.train()(torch.ones(5, 2, 3)).square().sum().backward()
        learning = {key[:4] for key, weight in net.named_parameters() if weight.grad is not None}
        assert learning == {"head"}


class TiesReversed(TorchFunctionMode):
    """Sorts and picks as a runtime may that promises nothing about ties."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function not in (torch.Tensor.sort, torch.Tensor.argsort):
            return function(*args, **kwargs)
        (x,), axis = args, kwargs["dim"]
        values, order = x.flip(axis).sort(**{**kwargs, "stable": True})
        order = x.shape[axis] - 1 - order
        return order if function is torch.Tensor.argsort else torch.return_types.sort((values, order))


def test_suppression_does_not_rely_on_the_order_of_ties(mx):
    draw = np.random.RandomState(0)
    corners = draw.rand(2, 40, 2)
    boxes = np.dstack([draw.randint(0, 2, (2, 40)), draw.randint(0, 4, (2, 40)) / 4, corners, corners + 0.3])
    model = model_of(mx.sym.contrib.box_nms(mx.sym.var("data"), id_index=0, overlap_thresh=0.3), {})
    net = to_module(model)
    with TiesReversed():
        kept = net(torch.from_numpy(boxes.astype("f")))
    assert np.array_equal(kept, in_mxnet(mx, model, {"data": boxes.astype("f")})[0])


def test_the_files_tell_their_owner_what_differs_on_a_gpu(mx, tmp_path):
    S = mx.sym
    symbol = S.RNN(
        S.var("data"), S.var("parameters"), S.zeros((1, 0, 3)), mode="gru", state_size=3, num_layers=1
    )
    ckpt = mxinspect.load(write(model_of(symbol, random_arrays(symbol, data=(4, 1, 2))), tmp_path))
    ckpt.export(tmp_path / "net.onnx", prove=False)
    ckpt.export(tmp_path / "source", to="torch", prove=False)
    assert "use_tf32=0" in onnx.load(tmp_path / "net.onnx").doc_string
    docstring = import_export(str(tmp_path / "source")).__doc__
    assert "allow_tf32" in docstring and "save_model" in docstring
