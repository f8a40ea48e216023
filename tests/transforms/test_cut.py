import numpy as np
import pytest

from mxinspect import checks, formats
from mxinspect.errors import CannotRepair, UnreadableFile, WrongCall
from mxinspect.inference import infer
from mxinspect.inference.inputs.guessing import guess_shapes
from mxinspect.model import GraphBuilder, InputSpec, Model, edit
from mxinspect.transforms import cut, node_label
from tests.support.checkpoints import TINY_INPUT, model_of, random_arrays, tiny_model, write
from tests.support.stock_runs import in_stock_mxnet


def heads(model):
    return [(model.graph.nodes[node].name, output) for node, output in model.graph.heads]


def inputs(model):
    return [(fed.name, fed.role, fed.dtype, fed.shape) for fed in infer(model).inputs]


def branching():
    builder = GraphBuilder()
    x = builder.add("relu", "net0_fc1_fwd", builder.variable("data"))
    x = builder.add("SliceChannel", "halves", x, num_outputs=2)
    left, right = builder.add("tanh", "fwd", x), builder.add("sigmoid", "fwd", x._replace(output=1))
    return Model(builder.finish([builder.add("elemwise_add", "sum", left, right)]), ())


@pytest.mark.parametrize("name", ["conv", "relu", "pool"])
def test_the_two_halves_make_the_whole_in_stock_mxnet_at_any_batch_size(mx, tmp_path, name):
    model, data = tiny_model(), np.random.RandomState(0).rand(3, *TINY_INPUT[1:]).astype("float32")
    front, back = cut(model, [name]), cut(model, start=[name])
    [middle] = in_stock_mxnet(mx, front, tmp_path, {"data": data})
    [got] = in_stock_mxnet(mx, back, tmp_path, {"data": middle})
    np.testing.assert_allclose(got, in_stock_mxnet(mx, model, tmp_path, {"data": data})[0], atol=1e-6)
    assert sorted([*front.saved(), *back.saved()]) == sorted(model.saved())
    assert checks.check(front) == checks.check(back) == []


def test_inputs_keep_their_dtype_and_shape_when_saved(tmp_path):
    model = tiny_model("float16")._replace(inputs={"data": InputSpec((2, 3, 9, 9))})
    back = cut(model, "pool", "bn")  # no array is left to tell either
    assert back.inputs == {"data": InputSpec((2, 4, 7, 7))}
    reopened = formats.open_model(write(back, tmp_path))
    assert inputs(reopened) == [("data", "data", "float16", (None, 4, 7, 7))]
    assert guess_shapes(cut(tiny_model(), "conv")).inputs == guess_shapes(tiny_model()).inputs
    assert inputs(cut(reopened, start="relu")) == [("data", "data", "float16", (None, 4, 7, 7))]


@pytest.mark.parametrize(
    ("name", "ends"),
    [
        *((f"net0_fc1{x}", [("net0_fc1_fwd", 0)]) for x in ("", "_fwd", "_output", "_fwd_output")),
        ("sum_fwd", [("sum", 0)]),
        ("halves", [("halves", 0), ("halves", 1)]),
        ("halves_output1", [("halves", 1)]),
        (2, [("halves", 0), ("halves", 1)]),
    ],
)
def test_names_are_taken_as_people_know_them(name, ends):
    assert heads(cut(branching(), name)) == ends


def test_every_name_of_get_internals_is_known(mx):
    x = mx.sym.BatchNorm(mx.sym.var("data"), output_mean_var=True, name="bn")[0]
    states = {"state": mx.sym.var("h"), "state_cell": mx.sym.var("c")}
    x = mx.sym.RNN(x, **states, state_size=2, num_layers=1, mode="lstm", state_outputs=True, name="lstm")[0]
    internals = mx.sym.split(x, 2, name="halves").get_internals()
    for name in internals.list_outputs():
        part = mx.sym.load_json(formats.graph_json(cut(model_of(internals), name).graph))
        assert part.list_outputs() == [name]


def test_one_of_several_nodes_with_one_name_can_be_picked():
    model = branching()
    with pytest.raises(
        WrongCall, match=r"fwd fits 2 nodes. Name one of fwd#1 \(tanh\) and fwd#2 \(sigmoid\)"
    ):
        cut(model, "fwd")
    assert node_label(model.graph, 4) == "fwd#2"
    assert cut(model, "fwd#2").graph.nodes[-1].op == "sigmoid"
    assert len({fed.name for fed in infer(cut(model, start=["fwd#1", "fwd#2"])).inputs}) == 2
    assert [name for name, *_ in inputs(cut(model, "fwd#2", "halves"))] == ["data"]
    assert [name for name, *_ in inputs(cut(model, start="halves"))] == ["halves_output0", "halves_output1"]
    assert [name for name, *_ in inputs(cut(model, start="fwd#2"))] == ["data", "fwd_output"]


@pytest.mark.parametrize(
    ("outputs", "start", "said"),
    [
        ("dens", None, "nearest: dense"),
        ("zzzz", None, "ends in dense"),
        (None, None, "needs a tensor"),
        ("conv", "pool", "no path leads from pool to conv"),
        (None, ["conv", "pool"], "no path leads from conv to dense"),
        (["bn", "bn_output"], None, "bn is named twice"),
        (None, "dense_weight", "is a parameter"),
        ([1.5], None, "not float"),
        (99, None, "no node 99"),
    ],
)
def test_a_cut_that_cannot_work_is_refused(outputs, start, said):
    with pytest.raises(WrongCall, match=said):
        cut(tiny_model(), outputs, start)


def test_a_tensor_that_is_read_as_a_weight_becomes_data(mx, tmp_path):
    kernel = mx.sym.tanh(mx.sym.var("data0"), name="template")
    symbol = mx.sym.FullyConnected(mx.sym.var("data1"), kernel, no_bias=True, num_hidden=2)
    given = {"data0": InputSpec((2, 3)), "data1": InputSpec((1, 3))}
    back = cut(model_of(symbol, {})._replace(inputs=given), start="template")
    reopened = formats.open_model(write(back, tmp_path))
    assert [(fed.name, fed.role) for fed in infer(reopened).inputs] == [("data0", "data"), ("data1", "data")]


def test_cutting_off_a_loss_head_takes_its_label(mx):
    symbol = mx.sym.SoftmaxOutput(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=3, name="fc1"))
    model = cut(model_of(symbol, random_arrays(symbol, data=(1, 4))), "fc1_output")
    assert model.applied[-1].description == "Cut the graph to end at fc1. It takes data."


def test_arrays_are_not_lost_to_a_fault_that_could_be_mended(tmp_path):
    misnamed = edit.with_arrays(tiny_model(), lambda array: array._replace(name=f"net0_{array.name}"))
    with pytest.raises(CannotRepair, match="`fix` first"):
        cut(misnamed, "relu")
    path = write(tiny_model(), tmp_path)
    (tmp_path / "model-0000.params").write_bytes(b"\x12\x01")
    with pytest.raises(UnreadableFile):
        cut(formats.open_model(path), "relu")
    assert cut(Model(tiny_model().graph), "relu").arrays is None


def test_the_stated_shape_binds_nobody(mx, tmp_path):
    middle = cut(tiny_model(), "pool", "conv")
    assert inputs(middle) == [("data", "data", "float32", (None, 4, 6, 6))]
    data = np.ones((2, 4, 10, 12), "float32")
    assert in_stock_mxnet(mx, middle, tmp_path, {"data": data})[0].shape == (2, 4, 5, 6)
    symbol = mx.sym.load(str(tmp_path / "stock-symbol.json"))
    assert symbol.infer_shape(data=data.shape)[1] == [(2, 4, 5, 6)]
    assert checks.check(middle._replace(inputs={"data": InputSpec(data.shape)})) == []
