"""Whole models as PyTorch source: what their owner reads, and what they can do with it."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_model
from torch import nn

import mxinspect
from mxinspect import casting
from mxinspect.backends.torch.tensors import to_array
from mxinspect.export import torch_source
from mxinspect.export.torch_source.identifiers import MODULE_ATTRIBUTES
from mxinspect.export.torch_source.spelling import literal, tidied
from mxinspect.model import Array, Edge, GraphBuilder, Model
from tests.support.checkpoints import model_of, random_arrays, tiny_model, write
from tests.support.torch_nets import NETS, STATISTICS, Layers, net_and_feeds, resnet, with_random_weights
from tests.support.torch_oracle import in_mxnet
from tests.support.torch_sources import Source, as_list, assert_same, ruff_complaints

pytestmark = pytest.mark.filterwarnings("ignore:LSTM with projections")


def values(*shape, seed=0):
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype("float32")


def seeded(graph, folder, **shapes):
    feeds = {name: values(*shape, seed=seed) for seed, (name, shape) in enumerate(shapes.items())}
    return Source(with_random_weights(graph, shapes), feeds, folder)


def of_symbol(symbol, folder, **shapes):
    feeds = {name: values(*shape, seed=seed) for seed, (name, shape) in enumerate(shapes.items())}
    return Source(model_of(symbol, random_arrays(symbol, **shapes)), feeds, folder)


def classes(source):
    return re.findall(r"^class (\w+)", source.text, re.MULTILINE)


@pytest.mark.parametrize(
    "name", sorted(NETS.keys() - {"recurrent"})
)  # whose trace is slow; see the GRU below
def test_a_net_takes_any_batch_trains_moves_and_is_traced(name, tmp_path):
    source = Source(*net_and_feeds(name), tmp_path)
    axis = source.draft.inputs["data"].index("batch")
    larger = {"data": np.concatenate([source.feeds["data"]] * 3, axis)}
    assert not source.net.training
    for feeds in (source.feeds, larger):
        assert_same(source.run(feeds), source.in_engine(feeds))
    traced = torch.export.export(
        source.net, source.arguments(larger), dynamic_shapes=[{axis: torch.export.Dim.AUTO}]
    )
    other = {"data": np.concatenate([source.feeds["data"]] * 2, axis)}
    assert_same([to_array(traced.module()(*source.arguments(other)))], source.in_engine(other))
    source.net.train()(*source.arguments()).square().sum().backward()
    assert [key for key, weight in source.net.named_parameters() if weight.grad is None] == []
    assert source.net.to("meta")(*(x.to("meta") for x in source.arguments())).is_meta


def test_equal_blocks_share_a_class_and_their_layers_are_pytorchs(tmp_path):
    source = seeded(resnet((2, 4, 2), 4, 10), tmp_path, data=(1, 3, 32, 32))
    assert classes(source) == ["ProjectionBlock", "ResidualBlock", "Model"]
    assert "*(ResidualBlock(32, 8) for _ in range(3))" in source.text
    assert source.layers().count("Conv2d") == source.layers().count("BatchNorm2d") == 1 + 8 * 3 + 3
    assert source.draft.inputs == {"data": ("batch", 3, "height", "width")}
    assert_same(source.run(), source.in_engine())


def test_blocks_that_take_a_further_input_are_called_in_a_loop(tmp_path):
    net = Layers()
    x, mask = net.variable("data"), net.variable("mask")
    for layer in range(4):
        y = x
        for name in ("inner", "outer"):
            arrays = (net.variable(f"layer{layer}_{name}_{slot}") for slot in ("weight", "bias"))
            y = net.add("FullyConnected", f"layer{layer}_{name}", y, *arrays, num_hidden=5)
            y = net.add("elemwise_mul", f"layer{layer}_{name}_masked", y, mask)
        x = net.add("elemwise_add", f"layer{layer}_sum", x, y)
    source = seeded(net.finish([x]), tmp_path, data=(2, 5), mask=(2, 5))
    assert "self.layers = nn.ModuleList(Layer() for _ in range(4))" in source.text
    assert_same(source.run(), source.in_engine())


def test_a_relu_or_a_sum_overwrites_nothing_that_is_read_again(tmp_path):
    net = Layers()
    data = net.variable("data")
    returned, shared = net.dense(data, 4), net.dense(data, 4)
    heads = [net.relu(data), returned, net.relu(returned), net.op("elemwise_sub", net.relu(shared), shared)]
    heads += [net.op("elemwise_add", data, returned), net.op("elemwise_add", data, net.dense(data, 4))]
    heads.append(net.op("broadcast_add", net.dense(data, 1), data))
    source = seeded(net.finish(heads), tmp_path, data=(3, 4))
    assert source.text.count("+=") == 1
    (x,) = source.arguments()
    assert_same([to_array(y) for y in source.net(x)], source.in_engine())
    assert np.array_equal(x, source.feeds["data"])


@pytest.mark.parametrize(
    "attrs", [{"fix_gamma": True}, {"fix_gamma": False}, {"use_global_stats": True}], ids=str
)
def test_batch_norm_trains_as_in_mxnet(mx, attrs, tmp_path):
    symbol = mx.sym.BatchNorm(mx.sym.var("data"), momentum=0.7, name="bn", **attrs)
    source = of_symbol(symbol, tmp_path, data=(64, 3, 8, 8))
    arrays = {array.name: mx.nd.array(array.values()) for array in source.model.arrays}
    states = {name: arrays.pop(name) for name in symbol.list_auxiliary_states()}
    arrays["data"] = mx.nd.array(source.feeds["data"])
    gradients = {name: mx.nd.zeros_like(array) for name, array in arrays.items()}
    executor = symbol.bind(mx.cpu(), arrays, gradients, aux_states=states)
    expected = executor.forward(is_train=True)[0]
    executor.backward(expected)
    mx.nd.waitall()  # the backward pass updates the statistics, and reading them does not wait for it
    layer, y = source.net.train().bn, source.net(*source.arguments())
    (y.square().sum() / 2).backward()
    assert_same([to_array(y)], [expected.asnumpy()])
    # PyTorch's running variance is the unbiased one, which for 4,096 values is 0.02% more.
    assert_same(
        [to_array(layer.running_mean), to_array(layer.running_var)],
        [x.asnumpy() for x in states.values()],
        1e-4,
    )
    assert_same([to_array(layer.bias.grad)], [gradients["bn_beta"].asnumpy()], 1e-3)
    if attrs.get("fix_gamma", True):
        assert layer.weight.grad is None
        assert layer.weight.tolist() == [1, 1, 1]
    else:
        assert_same([to_array(layer.weight.grad)], [gradients["bn_gamma"].asnumpy()], 1e-3)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_layers_keep_the_checkpoints_dtypes(dtype, tmp_path):
    model, feeds = net_and_feeds("residual")
    reference = Source(model, feeds, tmp_path / "wide").run()
    cast = casting.plan_cast(model, dtype)._model
    source = Source(cast, {"data": feeds["data"].astype(cast.arrays[0].values().dtype)}, tmp_path / "cast")
    held = {type(layer): layer.weight.dtype for layer in source.net.modules() if hasattr(layer, "weight")}
    statistics = torch.float64 if dtype == "float64" else torch.float32
    assert held == {
        nn.Conv2d: getattr(torch, dtype),
        nn.BatchNorm2d: statistics,
        nn.Linear: getattr(torch, dtype),
    }
    assert source.run()[0].dtype.name == dtype
    assert_same(
        [source.run()[0].astype("float32")], reference, {"float16": 1e-2, "bfloat16": 6e-2}.get(dtype, 1e-5)
    )


def test_a_weight_behind_a_cast_is_still_a_layers(tmp_path):
    net = Layers()
    inputs = (
        net.op("amp_cast", net.variable(name), dtype="float16") for name in ("data", "fc_weight", "fc_bias")
    )
    source = seeded(
        net.finish([net.add("FullyConnected", "fc", *inputs, num_hidden=3)]), tmp_path, data=(2, 4)
    )
    assert source.net.fc.weight.dtype == torch.float16
    assert_same(source.run(), source.in_engine(), 0)


def test_shared_weights_are_stored_once_and_trained_as_one(tmp_path):
    net = Layers()
    table, recurrent = net.variable("table_weight"), net.variable("cell_weight")
    x = net.add("Embedding", "embed", net.variable("data"), table, input_dim=7, output_dim=4)
    for step in range(2):
        x = net.add("FullyConnected", f"cell{step}", x, recurrent, num_hidden=4, no_bias=True, flatten=False)
    scores = net.add("FullyConnected", "decode", x, table, num_hidden=7, no_bias=True, flatten=False)
    source = seeded(net.finish([scores, net.op("sum", table)]), tmp_path, data=(2, 3))
    assert sorted(tuple(x.shape) for x in load_file(tmp_path / "model.safetensors").values()) == [
        (4, 4),
        (7, 4),
    ]
    assert source.net.decode.weight is source.net.embed.weight
    assert source.layers().count("Linear") == len(list(source.net.parameters())) == 2
    assert_same(source.run(), source.in_engine())
    with torch.no_grad():
        source.net.embed.weight += 1
    save_model(source.net, tmp_path / "tuned.safetensors")
    again = source.module.load(tmp_path / "tuned.safetensors")
    assert_same([to_array(y) for y in again(*source.arguments())], source.run(), 0)


def test_an_unrolled_cell_is_one_module_that_is_called_at_each_step(mx, tmp_path):
    cell = mx.rnn.LSTMCell(4, prefix="lstm_")
    outputs, _ = cell.unroll(12, mx.sym.var("data"), merge_outputs=True)
    source = of_symbol(outputs, tmp_path, data=(2, 12, 3))
    assert source.layers().count("Linear") == 2
    feeds = {"data": values(5, 12, 3)}
    assert_same(source.run(feeds), in_mxnet(mx, source.model, feeds))


def test_channels_last_are_moved_once_on_the_way_in_and_once_on_the_way_out(tmp_path):
    net = Layers()
    x = net.variable("data")
    for _ in range(2):
        x = net.op("Convolution", x, arrays="weight bias", kernel=(3, 2), num_filter=4, layout="NHWC")
        x = net.relu(net.op("BatchNorm", x, arrays=STATISTICS, axis=3))
    x = net.op("Pooling", x, kernel=(2, 2), layout="NHWC")
    source = seeded(net.finish([x]), tmp_path, data=(2, 9, 8, 3))
    assert source.text.count("movedim") == 2
    assert source.layers().count("Conv2d") == 2
    assert_same(source.run(), source.in_engine())


def test_gluons_lstm_with_a_projection_is_one_layer(mx, tmp_path):
    lstm = mx.gluon.rnn.LSTM(6, 2, bidirectional=True, projection_size=3, input_size=4, prefix="lstm_")
    lstm.initialize(mx.init.Uniform(0.5))
    arrays = {name: parameter.data() for name, parameter in lstm.collect_params().items()}
    source = Source(model_of(lstm(mx.sym.var("data")), arrays), {"data": values(5, 2, 4)}, tmp_path)
    assert "nn.LSTM(4, 6, num_layers=2, bidirectional=True, proj_size=3)" in source.text
    assert np.array_equal(
        source.net.get_parameter("rnn0.weight_hr_l1_reverse").data, arrays["lstm_r1_h2r_weight"].asnumpy()
    )
    feeds = {"data": values(7, 3, 4)}
    assert_same(source.run(feeds), [lstm(mx.nd.array(feeds["data"])).asnumpy()])


@pytest.mark.filterwarnings("ignore:The tensor attribute")  # PyTorch's, of its own RNN layers
def test_a_state_may_be_given_or_left_out(tmp_path):
    net = Layers()
    inputs = map(net.variable, ("data", "gru_parameters", "gru_state"))
    gru = net.add("RNN", "gru", *inputs, mode="gru", state_size=3, num_layers=1, state_outputs=True)
    graph, feeds = (
        net.finish([gru, Edge(gru.node, 1)]),
        {"data": values(4, 2, 5), "gru_state": values(1, 2, 3)},
    )
    source = Source(Model(graph, (Array.of("gru_parameters", values(90)),)), feeds, tmp_path)
    assert source.draft.inputs == {"data": ("sequence", "batch", 5), "gru_state": (1, "batch", 3)}
    assert_same(source.run(), source.in_engine())
    traced = torch.export.export(source.net, source.arguments()).module()
    assert_same([to_array(y) for y in traced(*source.arguments())], source.in_engine())
    from_zeros = source.in_engine({**feeds, "gru_state": np.zeros((1, 2, 3), "float32")})
    assert_same([to_array(y) for y in source.net(source.arguments()[0])], from_zeros)


def loops(sym, x):
    def step(row, states):
        state = sym.tanh(sym.FullyConnected(row, num_hidden=3, name="cell") + states[0])
        return [state * 2, row], [state]

    (outputs, rows), (last,) = sym.contrib.foreach(step, x, [sym.zeros_like(sym.sum(x, axis=0))])
    return sym.Group([outputs, rows, last])


def repeats(sym, x):
    outputs, states = sym.contrib.while_loop(
        lambda count, total: count < sym.max(x) * 4,
        lambda count, total: (
            [total],
            [count + 1, sym.FullyConnected(total, num_hidden=3, flatten=False, name="cell")],
        ),
        [sym.zeros(1), x],
        max_iterations=6,
    )
    return sym.Group([*outputs, *states])


def branches(sym, x):
    def layer():
        return [sym.FullyConnected(x, num_hidden=3, flatten=False, name="cell"), x * 2]

    return sym.Group(sym.contrib.cond(sym.max(x) > 0, layer, lambda: [x - 1, x + 1]))


@pytest.mark.parametrize("build", [loops, repeats, branches])
def test_control_flow_has_layers_inside_and_is_traced_for_any_values(mx, build, tmp_path):
    arrays = {"cell_weight": values(3, 3), "cell_bias": values(3)}
    data = values(4, 2, 3)
    source = Source(model_of(build(mx.sym, mx.sym.var("data")), arrays), {"data": data}, tmp_path)
    assert source.layers().count("Linear") == 1
    assert ruff_complaints(tmp_path) == ""
    traced = torch.export.export(source.net, source.arguments()).module()
    for feeds in ({"data": data}, {"data": -abs(data)}, {"data": data * 9}):
        expected = source.in_engine(feeds)
        assert_same(source.run(feeds), expected)
        assert_same([to_array(y) for y in traced(*source.arguments(feeds))], expected)
    sum(y.sum() for y in as_list(source.net(*source.arguments()))).backward()
    assert all(weight.grad.any() for weight in source.net.parameters())


NAMES = [
    *(
        "class",
        "None",
        "self",
        "torch",
        "nn",
        "F",
        "Tensor",
        "Model",
        "load",
        "x",
        "y",
        "range",
        "l",
        "1st",
        "_",
    ),
    *(
        "forward",
        "training",
        "to",
        "float",
        "weight",
        "twice",
        "twice",
        "TWICE",
        "twice2",
        "",
        "é中",
        "a.b",
        "a_b",
    ),
    *('"""\nraise SystemExit("ran")\n"""', "it's", "back\\", "{0}", "$v0", "$device", "\0", "n" * 300),
]


def test_names_from_the_checkpoint_never_become_code(tmp_path):
    net = GraphBuilder()
    inputs = [name for name in dict.fromkeys(NAMES) if name]
    x = net.add("add_n", "\n", *map(net.variable, inputs), num_args=len(inputs))
    arrays, heads = [], []
    for number, name in enumerate(NAMES):
        weight, scale = f"{name}\t{number}_weight", f"{name}{'#' * number}?"
        arrays += [Array.of(weight, values(2, 2, seed=number)), Array.of(scale, values(1, 2, seed=number))]
        x = net.add("FullyConnected", name, x, net.variable(weight), num_hidden=2, no_bias=True)
        heads.append(net.add("broadcast_mul", name, x, net.variable(scale)))
        x = net.add("round", name, net.add("_mul_scalar", name, x, scalar=2))
    feeds = {name: values(3, 2, seed=seed) for seed, name in enumerate(inputs)}
    source = Source(Model(net.finish([*heads, x]), tuple(arrays)), feeds, tmp_path)
    assert source.text.isascii()
    assert 'SystemExit("ran")' not in source.text
    assert source.layers().count("Linear") == len(NAMES)
    assert_same(source.run(), source.in_engine())
    assert ruff_complaints(tmp_path) == ""


@pytest.mark.parametrize("scope", ["model", "load", "tensor", "path", "none", "weights", "class", "forward"])
def test_nor_do_the_names_of_blocks(scope, tmp_path):
    net = GraphBuilder()
    x = net.variable("data")
    for name in (scope, "other", f"{scope}7"):
        for layer in range(3):
            weight = net.variable(f"{name}_fc{layer}_weight")
            x = net.add("FullyConnected", f"{name}_fc{layer}", x, weight, num_hidden=3, no_bias=True)
            x = net.add("Activation", f"{name}_act{layer}", x, act_type="relu" if name == "other" else "tanh")
    source = seeded(net.finish([x]), tmp_path, data=(2, 3))
    assert len(set(classes(source))) == 3
    assert_same(source.run(), source.in_engine())


def test_text_in_an_attribute_stays_a_string():
    for text in (*NAMES, "ij,jk->ik"):
        assert "$" not in literal(text)
        assert eval(tidied(f"({literal(text)})")) == text


def test_every_attribute_of_a_module_is_known_to_be_taken():
    assert {name for name in dir(nn.Module()) if name[0].islower()} <= MODULE_ATTRIBUTES


def test_a_graph_of_constants_follows_the_device_too(tmp_path):
    net = Layers()
    source = Source(Model(net.finish([net.op("_arange", start=3)]), ()), {}, tmp_path)
    assert source.net().tolist() == [0, 1, 2]
    assert source.net.to("meta")().is_meta


def test_a_batch_that_the_graph_fixes_is_not_called_free(tmp_path):
    net = Layers()
    graph = net.finish([net.op("Reshape", net.variable("data"), shape=(2, 6))])
    assert seeded(graph, tmp_path, data=(4, 3)).draft.inputs == {"data": (4, 3)}


def test_what_the_engine_cannot_run_is_refused_by_node():
    net = Layers()
    custom = net.op("Custom", net.variable("data"), op_type="mine")
    graph = net.finish([net.op("Dropout", custom, mode="always")])
    assert torch_source.unsupported(graph) == {
        (1,): "there is no PyTorch code for the operator Custom",
        (2,): "there is no PyTorch code for Dropout with mode=always",
    }


def test_writing_loads_no_framework_and_asking_what_is_supported_not_even_numpy(tmp_path):
    script = (
        "import sys, mxinspect\n"
        "from mxinspect.export import torch_source\n"
        "ckpt = mxinspect.load(sys.argv[1])\n"
        "print(torch_source.unsupported(ckpt._model.graph), 'numpy' in sys.modules)\n"
        "ckpt.export(sys.argv[2], to='torch', prove=False)\n"
        "print({'torch', 'mxnet', 'safetensors'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, write(tiny_model(), tmp_path), tmp_path / "out"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "{} False\nset()\n"
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["model.py", "model.safetensors"]


def test_the_docs_show_what_is_written(tmp_path):
    page = (Path(__file__).parents[3] / "docs/export.md").read_text("utf-8")
    (excerpt,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    mxinspect.load(mxinspect.example("digits")).export(tmp_path, to="torch", prove=False)
    assert excerpt in (tmp_path / "model.py").read_text("utf-8")
