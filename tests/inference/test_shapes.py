"""Shape inference over whole graphs, against MXNet's `infer_shape`."""

import random

import numpy as np
import pytest

from mxinspect import checks, formats
from mxinspect.inference.inputs.guessing import guess_shapes
from mxinspect.inference.shapes import fits, infer_shapes, solve, with_known
from mxinspect.inference.shapes.result import without_formulas
from mxinspect.inference.shapes.solver import Solver
from mxinspect.inference.totals import Totals, totals
from mxinspect.model import Array, Edge, GraphBuilder, InputSpec, Model, Node, Tensor
from mxinspect.ops.shapes.sizes import free_size, substituted
from mxinspect.text import shape_text
from mxinspect.views import overlays, tables
from tests.support.checkpoints import model_of
from tests.support.shape_oracle import assert_agrees, heads_of, stock_shapes, with_free_sizes


def assert_every_tensor_agrees(mx, symbol, **given):
    graph = model_of(symbol.get_internals()).graph
    variables, outputs = stock_shapes(mx, graph, given)
    assert_agrees(graph, given, variables, outputs)
    free = {name: (None,) * len(shape) for name, shape in given.items()}
    assert with_free_sizes(graph, {**variables, **free}, variables) == outputs


def with_headers(symbol, **given):
    """A model whose arrays have the shapes that go with these inputs, and no values."""
    arguments, _, states = symbol.infer_shape(**given)
    shapes = zip(symbol.list_arguments() + symbol.list_auxiliary_states(), arguments + states, strict=True)
    saved = [(name, x) for name, x in shapes if not name.endswith(("data", "label", "state"))]
    return model_of(symbol)._replace(arrays=tuple(Array(name, "float32", x, None) for name, x in saved))


def texts(model):
    return {row[0]: row[-1] for row in tables.nodes(model).rows}


def dense(S, x, name, units=5, **attrs):
    return S.FullyConnected(
        x, S.var(f"{name}_weight"), S.var(f"{name}_bias"), num_hidden=units, name=name, **attrs
    )


@pytest.mark.parametrize(
    "name", ["alexnet", "densenet121", "inceptionv3", "mobilenetv2_0.25", "resnet18_v2", "squeezenet1.0"]
)
def test_every_tensor_of_a_model_zoo_net(mx, name):
    symbol = mx.gluon.model_zoo.vision.get_model(name)(mx.sym.var("data"))
    assert_every_tensor_agrees(mx, symbol, data=(2, 3, 299, 331))


def random_net(S, pick):
    """Layers and rearrangements of an image, with branches that meet again."""
    shape = (pick.randint(1, 3), 4, pick.randint(8, 20), pick.randint(8, 20))
    made = [S.var("data")]
    window = {"kernel": (pick.randint(1, 3),) * 2, "stride": (pick.randint(1, 2),) * 2, "pad": (1, 1)}
    steps = [
        lambda x, y: S.Convolution(x, num_filter=4, num_group=pick.choice([1, 2]), **window),
        lambda x, y: S.Deconvolution(x, num_filter=2, kernel=(4, 4), stride=(2, 2), pad=(1, 1)),
        lambda x, y: S.Pooling(x, pooling_convention=pick.choice(["valid", "full"]), **window),
        lambda x, y: S.BatchNorm(x),
        lambda x, y: x + y,
        lambda x, y: S.broadcast_mul(x, S.mean(y, axis=(2, 3), keepdims=True)),
        lambda x, y: S.concat(x, y, dim=pick.randint(0, 3)),
        lambda x, y: S.slice_like(x, y, axes=(2, 3)),
        lambda x, y: S.UpSampling(x, scale=2, sample_type="nearest"),
        lambda x, y: S.reshape(x, shape=pick.choice([(0, -1, 1, 0), (-3, -4, 1, -1, 0), (-1, 2, 0, 0)])),
        lambda x, y: S.reshape_like(S.flatten(x), x),
        lambda x, y: S.swapaxes(x, dim1=2, dim2=pick.choice([0, 1, 3])),
        lambda x, y: S.split(x, num_outputs=2, axis=pick.randint(1, 3))[1],
        lambda x, y: S.slice(x, begin=(None, None, 1), end=(None, None, 7), step=(None, 1, 2)),
        lambda x, y: S.FullyConnected(x, num_hidden=6, flatten=False),
    ]
    while len(made) < 10:
        new = pick.choice(steps)(made[-1], pick.choice(made))
        try:
            before, after = (np.prod(x.infer_shape(data=shape)[1][0]) for x in (made[-1], new))
        except Exception:
            continue
        if after and (before == after or "reshape" not in new.name):
            made.append(new)
    return made[-1], shape


@pytest.mark.parametrize("seed", range(40))
def test_random_graphs(mx, seed):
    symbol, shape = random_net(mx.sym, random.Random(seed))
    assert_every_tensor_agrees(mx, symbol, data=shape)
    # From the arrays alone, all that is found is true.
    model = with_headers(symbol, data=shape)
    backward, forward = infer_shapes(model), with_known(model.graph, {"data": shape})
    assert backward.conflicts == []
    assert all(fits(without_formulas(found), forward[tensor]) for tensor, found in backward.tensors.items())


def test_formulas_come_to_what_ints_do():
    pick, sizes = random.Random(0), [free_size(), free_size()]
    for _ in range(300):
        numbers = [pick.randint(1, 60), pick.randint(1, 60)]
        pairs = list(zip(sizes, numbers, strict=True))
        for _ in range(6):
            (a, x), (b, y) = pick.choice(pairs), pick.choice([pick.choice(pairs), (pick.randint(1, 6),) * 2])
            pairs += [
                pick.choice([(a + b, x + y), (a - b, x - y), (a * b, x * y), *[(a // b, x // y)] * 2])
                if y
                else (a, x)
            ]
        values = {size.alone: number for size, number in zip(sizes, numbers, strict=True)}
        assert [substituted(formula, values) for formula, _ in pairs] == [number for _, number in pairs]


def test_free_sizes_are_named_and_shared(mx):
    S = mx.sym
    x = S.Convolution(S.var("data"), kernel=(3, 3), pad=(1, 1), num_filter=8, name="same")
    rows = S.reshape(S.transpose(x, axes=(0, 2, 3, 1)), shape=(-1, 8), name="rows")
    flat = S.flatten(S.Pooling(x, kernel=(2, 2), stride=(2, 2), name="halved"), name="flat")
    model = with_headers(
        S.Group([rows, S.SoftmaxOutput(dense(S, flat, "fc"), name="softmax")]), data=(1, 3, 6, 6)
    )
    found = texts(model)
    expected = {
        "data": "N×3×H×W",
        "same": "N×8×H×W",
        "rows": "H·N·W×8",
        "halved": "N×8×?×?",
        "flat": "N×72",
        "softmax_label": "N",
        "fc_weight": (5, 72),
    }
    assert {name: found[name] for name in expected} == expected
    shapes = infer_shapes(model)
    assert shapes.of(heads_of(model.graph)[1]) == (shapes.batch, 5)
    assert overlays.shapes(shapes.tensors)["0:0"] == "N×3×H×W"
    assert texts(model._replace(inputs={"data": InputSpec((2, 3, 7, 6))}))["rows"] == (84, 8)


def test_a_broadcast_tells_an_inputs_axes_only_if_nothing_else_gives_them(mx):
    S, found = mx.sym, []
    for mean in ((3, 1, 1), (1, 3, 1, 1)):
        centred = S.broadcast_sub(S.var("data"), S.var("mean_bias", shape=mean))
        found.append(texts(model_of(S.Convolution(centred, kernel=(1, 1), num_filter=2)))["data"])
    assert found == ["N×C×H×W", None]


def test_a_dense_layer_hides_its_input_but_not_the_batch(mx):
    model = with_headers(dense(mx.sym, mx.sym.var("data"), "fc"), data=(1, 7))
    assert list(tables.nodes(model).frame()["shape"]) == [None, (5, 7), (5,), "N×5"]


def test_an_rnn_tells_its_features_its_states_and_which_axis_is_the_batch(mx):
    S = mx.sym
    symbol = S.RNN(S.var("data") * 2, mode="gru", state_size=4, num_layers=2, bidirectional=True, name="gru")
    found = texts(with_headers(symbol, data=(9, 2, 7)))
    assert (found["data"], found["gru_state"], found["gru"]) == ("T×N×7", "4×N×4", "T×N×8")


@pytest.mark.parametrize("numpy_mode", [False, True])
def test_a_constant_with_an_open_size_gets_it_from_its_readers(numpy_mode):
    builder = GraphBuilder()
    zeros = builder.add("_zeros", "zeros", shape=(-1 if numpy_mode else 0, 4))
    hidden = builder.add("FullyConnected", "fc", zeros, builder.variable("w"), num_hidden=3, no_bias=True)
    graph = builder.finish([builder.add("elemwise_add", "sum", hidden, builder.variable("data"))])
    graph = graph._replace(attrs={"is_np_shape": ["int", int(numpy_mode)]})
    assert with_known(graph, {"data": (6, 3)})[Tensor((0,))] == (6, 4)


def test_only_numpy_shape_mode_has_scalars_and_empty_tensors():
    builder = GraphBuilder()
    graph = builder.finish([builder.add("squeeze", "squeeze", builder.variable("data"), axis=0)])
    marked = graph._replace(attrs={"is_np_shape": ["int", 1]})
    assert [with_known(x, {"data": (1,)})[Tensor((1,))] for x in (graph, marked)] == [(1,), ()]
    assert [solve(x, {"data": (1, 0)}).shape(Edge(1)) for x in (graph, marked)] == [(None,), (0,)]


@pytest.mark.parametrize("name", ["hstack", "dstack"])
@pytest.mark.parametrize("shape", [(3,), (2, 3), (2, 3, 4)])
def test_stacks_for_which_mxnet_forgets_its_inputs_agree_with_numpy(name, shape):
    builder = GraphBuilder()
    graph = builder.finish([builder.add(f"_npi_{name}", "stack", *[builder.variable("x")] * 2, num_args=2)])
    assert with_known(graph, {"x": shape})[Tensor((1,))] == getattr(np, name)([np.zeros(shape)] * 2).shape


def test_a_size_that_the_values_decide_stays_free():
    builder = GraphBuilder()
    x, mask = builder.variable("x"), builder.variable("mask")
    heads = [builder.add("_contrib_boolean_mask", "kept", x, mask), builder.add("_npx_nonzero", "places", x)]
    shapes = solve(builder.finish(heads), {"x": (5, 3)})
    assert [shapes.shape(edge) for edge in (mask, *heads)] == [(5,), (None, 3), (None, 2)]


INNER, HIDDEN = {"inner_weight": (5, 3), "inner_bias": (5,)}, {"hidden_weight": (5, 5), "hidden_bias": (5,)}


def scanned(S):
    def step(x, states):
        state = dense(S, states[0], "hidden") + dense(S, x, "inner", flatten=False)
        return S.concat(state, x), [state]

    outputs, states = S.contrib.foreach(step, S.var("data"), [S.var("begin_state")])
    return S.Group([outputs, *states]), {"data": (7, 2, 3), "begin_state": (2, 5), **INNER, **HIDDEN}


def counted(S):
    def step(count, x):
        return [S.sum(x, axis=1)], [count + 1, dense(S, x, "inner")]

    start = [S.zeros((1,)), S.var("data")]
    outputs, states = S.contrib.while_loop(lambda count, x: count < 3, step, start, max_iterations=4)
    return S.Group([*outputs, *states]), {"data": (2, 5), **INNER, "inner_weight": (5, 5)}


def branched(S):
    x = S.var("data")
    chosen = S.contrib.cond(S.sum(x) > 0, lambda: dense(S, x, "inner"), lambda: dense(S, x * 2, "hidden"))
    return chosen, {"data": (2, 3), **INNER, **HIDDEN, "hidden_weight": (5, 3)}


def with_given_arrays(symbol, given):
    saved = [
        Array(name, "float32", x, None) for name, x in given.items() if name.endswith(("weight", "bias"))
    ]
    return model_of(symbol)._replace(arrays=tuple(saved))


@pytest.mark.parametrize("build", [scanned, counted, branched])
def test_control_flow(mx, build):
    """`infer_shape` gives up on some of these, so the oracle is a run."""
    symbol, given = build(mx.sym)
    run = mx.nd.CachedOp(mx.sym.Group([*symbol, *symbol]))(
        *(mx.nd.ones(given[x]) for x in symbol.list_inputs())
    )
    outputs, model = [x.asnumpy().shape for x in run[: len(symbol)]], with_given_arrays(symbol, given)
    assert_agrees(model.graph, {"data": given["data"]}, given, outputs)
    assert with_free_sizes(model.graph, {**given, "data": (None,) * len(given["data"])}, given) == outputs
    inside = [node_id for node_id, _ in model.graph.walk() if len(node_id) > 1]
    known = with_known(model.graph, given)
    assert inside and all(Tensor(node_id) in known for node_id in inside)
    assert guess_shapes(model).inputs["data"][-1] == given["data"][-1]


@pytest.mark.parametrize("build", [scanned, counted, branched])
def test_an_array_that_does_not_fit_inside_a_subgraph_is_blamed(mx, build):
    symbol, given = build(mx.sym)
    model = with_given_arrays(symbol, {**given, "inner_bias": (9,)})
    [finding] = [x for x in checks.check(model, quick=True) if x.severity == "error"]
    assert (finding.code, finding.names) == ("shape-operator", ("inner_bias",))
    assert "saved as 9, but FullyConnected inner needs 5" in finding.message


@pytest.mark.parametrize("op", ["_CachedOp", "_CachedOpThreadSafe", "_FusedOp", "_TensorRT"])
def test_a_container_has_the_shapes_of_its_subgraph(op):
    inner, outer = GraphBuilder(), GraphBuilder()
    body = inner.finish([inner.add("transpose", "turned", inner.variable("x"))])
    node = outer.append(Node(op, "node", {}, (outer.variable("data"),), (body,)))
    assert solve(outer.finish([node]), {"data": (2, 3)}).shape(node) == (3, 2)


@pytest.mark.parametrize("mode", ["fused", "none", "naive"])
def test_fused_and_quantized_graphs(mx, mode):
    from mxnet.contrib.quantization import quantize_model

    S, shape = mx.sym, (2, 3, 6, 6)
    x = S.relu(S.BatchNorm(S.Convolution(S.var("data"), kernel=(3, 3), num_filter=4, name="first")))
    x = S.Convolution(x, kernel=(1, 1), num_filter=4, name="second") + x
    x = S.concat(S.Convolution(x, kernel=(1, 1), num_filter=2, no_bias=True, name="third"), x)
    symbol = dense(S, dense(S, S.Pooling(x, kernel=(2, 2), pool_type="max"), "hidden"), "last", 2)
    plain = with_headers(symbol, data=shape)
    arrays = {x.name: mx.nd.ones(x.shape) for x in plain.arrays}
    aux = {name: arrays.pop(name) for name in symbol.list_auxiliary_states()}
    symbol = symbol.get_backend_symbol("MKLDNN_QUANTIZE")
    if mode != "fused":
        batches = mx.io.NDArrayIter(mx.nd.array(np.random.default_rng(0).normal(size=shape)), batch_size=2)
        options = {"label_names": None, "calib_data": batches, "quantized_dtype": "auto", "calib_mode": mode}
        symbol, arrays, aux = quantize_model(symbol, arrays, aux, **options)
        symbol = symbol.get_backend_symbol("MKLDNN_QUANTIZE")
    assert_every_tensor_agrees(mx, symbol, data=shape)
    model = model_of(symbol, arrays | aux)
    assert any(node.subgraphs for node in model.graph.nodes)
    assert guess_shapes(model).inputs == {"data": (1, 3, 6, 6)}
    assert totals(model).multiply_adds == totals(plain).multiply_adds


def test_fused_attention(mx):
    S, data = mx.sym, mx.sym.var("data")
    scores = S.softmax(S.contrib.interleaved_matmul_selfatt_qk(data, heads=2))
    symbol = S.contrib.interleaved_matmul_selfatt_valatt(data, scores, heads=2).get_backend_symbol("MKLDNN")
    assert {"_sg_mkldnn_selfatt_qk", "_sg_mkldnn_selfatt_valatt"} <= {
        x.op for x in model_of(symbol).graph.nodes
    }
    assert_every_tensor_agrees(mx, symbol, data=(5, 2, 24))


def chain(weights):
    builder = GraphBuilder()
    x, variables = builder.variable("data"), {}
    for number, name in enumerate(weights):
        weight = variables[name] = variables.get(name) or builder.variable(name)
        x = builder.add("FullyConnected", f"fc{number}", x, weight, num_hidden=4, no_bias=True)
    return builder.finish([x])


def test_it_goes_on_past_a_conflict_and_blames_each_cause_once():
    graph = chain(["w0", "w1", "w2", "w3"])
    shapes = solve(graph, {"data": (2, 4), "w0": (5, 4), "w1": (4, 5), "w2": (4, 9), "w3": (4, 4)})
    assert [(x.node, x.position, x.wanted) for x in shapes.conflicts] == [
        ((2,), 1, (4, 4)),
        ((6,), 1, (4, 4)),
    ]
    assert shapes.shape(graph.heads[0]) == (2, 4)


def test_a_weight_that_many_steps_share_is_one_cause():
    assert len(solve(chain(["w"] * 20), {"data": (2, 4), "w": (5, 4)}).conflicts) == 1


def test_an_image_that_is_too_small_is_one_cause(mx):
    graph = model_of(mx.gluon.model_zoo.vision.get_model("alexnet")(mx.sym.var("data"))).graph
    [conflict] = solve(graph, {"data": (1, 3, 16, 16)}).conflicts
    assert conflict.reason == "has a 3×3 kernel, too large for the 1×192×1×1 that reaches it"


def test_arrays_that_no_input_can_fit_are_told_what_would(mx):
    S = mx.sym
    image = dense(S, S.Convolution(S.var("data"), kernel=(1, 1), num_filter=4), "fc")
    series = S.RNN(S.var("data"), S.var("packed"), mode="rnn_relu", state_size=4, num_layers=1)
    for symbol, known, needs in (
        (image, {"fc_weight": (5, 37)}, "a multiple of 4 columns"),
        (series, {"packed": (37,)}, "24 values and a multiple of 4 more"),
    ):
        [conflict] = solve(model_of(symbol).graph, known).conflicts
        assert (conflict.position, conflict.reason) == (1, f"needs {needs}, whatever is fed")


@pytest.mark.parametrize("op", ["relu", "Pad", "elemwise_add"])
def test_a_long_way_back_takes_a_few_visits_a_node(op, monkeypatch):
    builder, count, visits = GraphBuilder(), 1500, []
    x = data = builder.variable("data")
    for number in range(count):
        attrs = {"mode": "edge", "pad_width": (0, 0, 0, 0, 1, 0, 0, 0)} if op == "Pad" else {}
        x = builder.add(op, f"n{number}", x, *[data] * (op == "elemwise_add"), **attrs)
    x = builder.add(
        "Convolution", "conv", x, builder.variable("w"), kernel=(1, 1), num_filter=2, no_bias=True
    )
    visit = Solver._visit
    monkeypatch.setattr(Solver, "_visit", lambda *arguments: visits.append(1) or visit(*arguments))
    assert shape_text(solve(builder.finish([x]), {"w": (2, 7, 1, 1)}).of(Tensor((0,)))) == "?×7×?×?"
    assert len(visits) < 5 * count


@pytest.mark.parametrize(
    ("op", "attrs"),
    [
        ("slice", {"begin": (1,), "end": (1 << 20,)}),
        ("tile", {"reps": (1 << 30, 1)}),
        ("khatri_rao", {"num_args": 2}),
    ],
)
def test_a_formula_that_grows_without_bound_is_forgotten(op, attrs):
    builder = GraphBuilder()
    x = builder.variable("data")
    for number in range(600):
        x = builder.add(op, f"n{number}", *[x] * attrs.get("num_args", 1), **attrs)
    graph = builder.finish([x])
    model = Model(graph._replace(nodes=(graph.nodes[0].with_attrs(__shape__="(0, 3)"), *graph.nodes[1:])))
    shapes = infer_shapes(model)
    assert (shapes.conflicts, shapes.shape(Edge(1))) == ([], (None, 3))
    assert max(len(str(text)) for text in texts(model).values()) < 400
    assert shapes.shape(x) == (None if op == "tile" else (None, 3))


def test_totals(mx):
    S = mx.sym
    x = S.Convolution(S.var("data"), kernel=(3, 3), num_filter=2, name="conv")
    model = with_headers(dense(S, S.Cast(x, dtype="float16").astype("float32"), "fc"), data=(1, 3, 6, 6))
    parameters, work, values = 54 + 2 + 160 + 5, 32 * 27 + 160, 32 * (4 + 2 + 4) + 5 * 4
    assert totals(model) == Totals(parameters, work, values, {"data": (1, 3, 6, 6)}, ("data",), {})
    given = {"data": InputSpec((4, 3, 6, 6))}
    fed = Totals(parameters, 4 * work, 4 * values, {"data": (4, 3, 6, 6)}, (), {})
    assert totals(model._replace(inputs=given)) == totals(model._replace(inputs=given, arrays=None)) == fed
    unknown = Totals(parameters, None, None, {}, (), {})
    assert totals(model._replace(inputs={"data": InputSpec((4, 3, 7, 7))})) == unknown
    assert totals(Model(None, model.arrays)) == unknown


def test_a_loop_counts_its_work_at_every_step(mx):
    symbol, given = scanned(mx.sym)
    model = with_given_arrays(symbol, given)._replace(inputs={"data": InputSpec(given["data"])})
    assert totals(model).multiply_adds == 7 * 2 * (5 * 5 + 3 * 5)


@pytest.mark.parametrize("bidirectional", [False, True])
def test_gluons_deferred_input_width_is_found_through_the_packing(mx, bidirectional):
    layer = mx.gluon.rnn.LSTM(5, num_layers=2, bidirectional=bidirectional, prefix="")
    symbol = layer(mx.sym.var("data"), [mx.sym.var("state"), mx.sym.var("cell")])[0]
    graph = formats.parse_graph(symbol.tojson().encode(), "lstm")
    shapes = infer_shapes(Model(graph, inputs={"data": InputSpec((3, 4, 7))}))
    found = {node.name: shapes.of(Tensor((index,))) for index, node in enumerate(graph.nodes)}
    stock = dict(zip(symbol.list_arguments(), symbol.infer_shape(data=(3, 4, 7))[0], strict=True))
    assert {name: found[name] for name in stock} == stock and found["l0_i2h_weight"] == (20, 7)
