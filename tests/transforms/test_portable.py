import numpy as np
import pytest

from mxinspect import ops
from mxinspect.inference import infer
from mxinspect.transforms import cut, portable
from tests.support.checkpoints import model_of, random_arrays, tiny_model
from tests.support.stock_runs import in_stock_mxnet


@pytest.mark.parametrize(
    ("op", "attrs", "label"),
    [
        ("SoftmaxOutput", {}, (2, 3)),
        ("SoftmaxOutput", {"multi_output": True}, (2, 5)),
        ("SoftmaxOutput", {"preserve_shape": True}, (2, 3)),
        ("LogisticRegressionOutput", {}, (2, 3, 5)),
        ("MAERegressionOutput", {}, (2, 3, 5)),
    ],
)
def test_a_loss_head_gives_what_it_gave_with_no_label(mx, tmp_path, op, attrs, label):
    x = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=5, flatten=False)
    symbol = getattr(mx.sym, op)(x, name="head", **attrs)
    model = model_of(symbol, random_arrays(x, data=(2, 3, 4)))
    feeds = {"data": np.random.RandomState(0).rand(2, 3, 4).astype("float32")}
    [expected] = in_stock_mxnet(mx, model, tmp_path, {**feeds, "head_label": np.zeros(label, "float32")})
    plain, notes = portable(model)
    np.testing.assert_allclose(in_stock_mxnet(mx, plain, tmp_path, feeds)[0], expected, atol=1e-6)
    assert not any(ops.has(node, ops.LOSS) for node in plain.graph.nodes)
    assert notes[-1] == "Dropped 1 label from the inputs: head_label."


def test_outputs_that_need_a_label_go_unless_they_are_all_there_is(mx):
    x = mx.sym.relu(mx.sym.var("data"), name="scores")
    loss = mx.sym.MakeLoss(mx.sym.square(x - mx.sym.var("label")), name="loss")
    plain, notes = portable(model_of(mx.sym.Group([loss, x]), {}))
    assert [node.name for node in plain.graph.nodes] == ["data", "scores"]
    assert notes[0] == "Dropped 1 output that only training uses: loss."
    assert [fed.name for fed in infer(portable(model_of(loss, {})).model).inputs] == ["data", "label"]


def test_a_plain_model_is_left_as_it_is():
    model = tiny_model()
    assert portable(model).model is model
    assert portable(model).notes == ()


def test_a_label_that_is_named_like_data_is_a_label_to_both_a_cut_and_an_export(mx):
    scores = mx.sym.relu(mx.sym.var("data"), name="scores")
    model = model_of(mx.sym.LinearRegressionOutput(scores, mx.sym.var("input_"), name="head"), {})

    def roles(model):
        return {fed.name: fed.role for fed in infer(model).inputs}

    assert roles(portable(model).model) == roles(cut(model, "scores")) == {"data": "data"}
    assert roles(cut(model, start="scores")) == {"data": "data", "input_": "label"}


def test_only_the_gradient_stops_at_an_output_go(mx):
    frozen = mx.sym.BlockGrad(mx.sym.var("data"), name="frozen")
    output = mx.sym.BlockGrad(mx.sym.FullyConnected(frozen, num_hidden=2), name="output")
    graph = portable(model_of(mx.sym.softmax(output))).model.graph
    assert [node.name for node in graph.nodes if node.op == "BlockGrad"] == ["frozen"]
