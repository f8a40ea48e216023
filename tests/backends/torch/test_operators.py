"""Each operator against stock MXNet."""

import numpy as np
import pytest
import torch

from mxinspect import formats, ops
from mxinspect.backends.interface import NodeFailed
from mxinspect.backends.torch.interpreter import Interpreter
from mxinspect.backends.torch.registry import OPERATORS, Context
from mxinspect.backends.torch.tensors import to_array, to_tensor
from mxinspect.inference.shapes import with_known
from mxinspect.model import Tensor
from mxinspect.transforms.draws import STANDARD_DRAWS
from tests.support.checkpoints import model_of
from tests.support.torch_cases import CASES, Case, drawn
from tests.support.torch_oracle import case_in_mxnet, error_of, in_mxnet

# Operators with many attributes get more draws.
DRAWS = dict.fromkeys(["Pooling", "Convolution", "Deconvolution", "RNN", "Reshape", "slice", "LeakyReLU"], 60)


def in_torch(model, feeds):
    values = {name: to_tensor(x) for name, x in feeds.items()}
    return [to_array(y) for y in Interpreter(model.graph).run(values, Context(torch.device("cpu")))]


def assert_same(got, expected, what, allowed=1e-5):
    assert [(y.shape, y.dtype) for y in got] == [(y.shape, y.dtype) for y in expected], str(what)
    assert error_of(got, expected) <= allowed, str(what)


def foreach(sym, x, w):
    def body(rows, states):
        total = sym.tanh(states[0] + rows[0] * w)
        return [total - rows[1]], [total, states[1] * 2]

    outputs, states = sym.contrib.foreach(body, [x, x * x], [w + 1, w - 1])
    return sym.Group([*outputs, *states])


def while_loop(sym, x, w):
    outputs, states = sym.contrib.while_loop(
        lambda count, total: count < sym.sum(sym.ones_like(w)),
        lambda count, total: ([sym.broadcast_mul(total, count)], [count + 1, total + x]),
        [sym.zeros(1), x * 2],
        max_iterations=9,
    )
    # Past the last step MXNet's rows are undefined, and there are at least two steps.
    return sym.Group([sym.slice_axis(outputs[0], axis=0, begin=0, end=2), *states])


def cond(sym, x, w):
    return sym.contrib.cond(sym.sum(w) > 0, lambda: sym.broadcast_mul(x, w), lambda: x - 1)


CONTROL_FLOW = {"_foreach": foreach, "_while_loop": while_loop, "_cond": cond}


def test_no_operator_lacks_a_case():
    assert OPERATORS.keys() == CASES.keys() | CONTROL_FLOW.keys() | STANDARD_DRAWS


@pytest.mark.parametrize("op", CASES)
def test_values_dtypes_and_shapes_are_mxnets(mx, op):
    for seed in range(DRAWS.get(op, 12)):
        case = drawn(op, seed)
        model, expected = case.model(), case_in_mxnet(mx, case)
        assert_same(in_torch(model, case.feeds()), expected, case)
        if seed < 3:
            shapes = with_known(model.graph, {name: x.shape for name, x in case.feeds().items()})
            found = [shapes[Tensor((head.node,), head.output)] for head in model.graph.heads]
            assert found == [y.shape for y in expected], str(case)


@pytest.mark.parametrize("op", CONTROL_FLOW)
def test_control_flow(mx, op):
    model = model_of(CONTROL_FLOW[op](mx.sym, mx.sym.var("x"), mx.sym.var("w")), {})
    assert op in {node.op for node in model.graph.nodes}
    for seed in range(6):
        random = np.random.RandomState(seed)
        rows, columns = random.randint(2, 5, 2)
        feeds = {
            "x": random.randn(rows, columns).astype("float32"),
            "w": random.randn(columns).astype("float32"),
        }
        expected = in_mxnet(mx, model, feeds)
        assert_same(in_torch(model, feeds), expected, seed)
        shapes = with_known(model.graph, {name: x.shape for name, x in feeds.items()})
        assert [shapes[Tensor((h.node,), h.output)] for h in model.graph.heads] == [y.shape for y in expected]


def mxnet_accepts(mx, case):
    with mx.util.np_shape(case.op.startswith("_np")):
        symbol = mx.sym.load_json(formats.graph_json(case.model().graph))
        fed = {name: x.dtype for name, x in case.feeds().items()}
        try:
            arguments, outputs, states = symbol.infer_type(**fed)
        except mx.MXNetError:
            return False
        # An operator may overwrite an input's dtype in place of raising, and the input is then misread.
        found = dict(zip(symbol.list_arguments(), arguments or (), strict=False))
        found |= dict(zip(symbol.list_auxiliary_states(), states or (), strict=False))
        return outputs is not None and all(found.get(name, dtype) == dtype for name, dtype in fed.items())


@pytest.mark.parametrize(
    "op", [op for op in CASES if any(len(drawn(op, seed).inputs) > 1 for seed in range(4))]
)
def test_a_mix_of_dtypes_fails_just_where_it_does_in_mxnet(mx, op):
    case = max((drawn(op, seed) for seed in range(4)), key=lambda case: len(case.inputs))
    for position, x in enumerate(case.inputs):
        mixed = case._replace(
            inputs=[*case.inputs[:position], x.astype("float64"), *case.inputs[position + 1 :]]
        )
        if mxnet_accepts(mx, mixed):
            assert in_torch(mixed.model(), mixed.feeds()), str(mixed)
        else:
            with pytest.raises(NodeFailed, match="float64"):
                in_torch(mixed.model(), mixed.feeds())


def array(*values, dtype="float32"):
    return np.array(values, dtype)


GRID = np.arange(-8, 8, dtype="float32").reshape(1, 1, 4, 4)
INTEGERS = array(-7, -1, 3, 8, dtype="int32")
CORNERS = [
    Case("_mul_scalar", [array(0, 1, dtype="float16")], {"scalar": -1e18}),
    Case("_mul_scalar", [INTEGERS], {"scalar": 0.5, "is_int": False}),
    Case("_div_scalar", [INTEGERS], {"scalar": 2}),
    Case("elemwise_div", [INTEGERS, INTEGERS[::-1]], {}),
    Case("broadcast_mod", [INTEGERS, array(0, 3, -2, 5, dtype="int32")], {}),
    Case("_npi_true_divide", [INTEGERS, INTEGERS[::-1]], {}),
    Case("_npi_add", [array(1, 2), array(3, 4, dtype="float64")], {}),
    Case("_greater_scalar", [INTEGERS], {"scalar": 0}),
    Case("sum", [INTEGERS], {}),
    Case("_npi_mean", [INTEGERS], {}),
    Case("clip", [INTEGERS], {"a_min": -2, "a_max": 4}),
    Case("clip", [array(-5, 3, 9, np.nan)], {"a_min": 7, "a_max": 2}),
    Case("clip", [array(2**30 + 1, 2**24 + 1, 3, dtype="int32")], {"a_min": 2**24 + 1, "a_max": 2**30}),
    Case("_arange", [], {"start": 2**24 + 1, "stop": 2**24 + 4, "dtype": "int32"}),
    *(Case("BatchNorm", [array(1, 5, 3), *[array(1, 2, 4)] * 4], {"axis": axis}) for axis in (0, -1)),
    Case("L2Normalization", [np.zeros((1, 2), "float16")], {}),
    Case("argsort", [array(1, 0, 1, 0, 1)], {}),
    Case("_Plus", [array(1, 2), array(3, 4)], {}),
    Case("Reshape", [GRID], {"shape": "[1L, -1L]", "__ctx_group__": "stage1"}),
    Case("Pooling", [GRID], {"kernel": (1, 1), "stride": (2, 2), "pooling_convention": "full"}),
]


@pytest.mark.parametrize("case", CORNERS, ids=str)
def test_corners(mx, case):
    allowed = 0 if case.op in ("clip", "_arange") else 1e-5
    assert_same(in_torch(case.model(), case.feeds()), case_in_mxnet(mx, case), case, allowed)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int32", "int64"])
def test_scalars_beyond_an_integer_dtypes_range_act_as_in_mxnet(mx, dtype):
    x = array(0, 3, 100, 127, dtype=dtype)
    bounds = [(0, 256), (-1, 1e10), ("-inf", "inf"), (4, "inf"), (2.5, 7.5), (300, 400), (-400, -300), (7, 2)]
    cases = [Case("clip", [x], {"a_min": low, "a_max": high}) for low, high in bounds]
    for scalar in (300, -300):
        cases += [Case(f"_{op}_scalar", [x], {"scalar": scalar}) for op in ("plus", "maximum", "greater")]
        cases.append(Case("_full", [], {"shape": (2,), "value": scalar, "dtype": dtype}))
        cases.append(Case("one_hot", [array(1)], {"depth": 2, "on_value": scalar, "dtype": dtype}))
    for case in cases:
        assert_same(in_torch(case.model(), case.feeds()), case_in_mxnet(mx, case), case, allowed=0)


@pytest.mark.parametrize("narrow", [False, True])
def test_amp_multicast_gives_the_dtypes_that_mxnet_infers(mx, narrow):
    inputs = [array(1.5), array(2.5, dtype="float16")]
    case = Case("amp_multicast", inputs, {"num_outputs": 2, "cast_narrow": narrow})
    symbol = mx.sym.amp_multicast(mx.sym.var("a"), mx.sym.var("b"), **case.attrs)
    expected = map(np.ndarray.astype, inputs, symbol.infer_type(a="float32", b="float16")[1])
    assert_same(in_torch(case.model(), case.feeds()), list(expected), case)


@pytest.mark.parametrize(
    "case",
    [
        Case("elemwise_add", [np.ones((2, 3), "float32"), np.ones((1, 3), "float32")], {}),
        Case("slice_axis", [GRID], {"axis": 2, "begin": 0, "end": 9}),
        Case("SliceChannel", [GRID], {"axis": 2, "num_outputs": 3}),
        Case("squeeze", [GRID], {"axis": 2}),
        Case("FullyConnected", [GRID, np.ones((3, 16), "float32")], {"num_hidden": 2, "no_bias": True}),
        Case("Convolution", [GRID[0], GRID], {"kernel": (4, 4), "num_filter": 1, "no_bias": True}),
        Case("batch_dot", [np.ones((1, 2, 2), "float32"), np.ones((3, 2, 2), "float32")], {}),
        Case("Pooling", [GRID], {"kernel": (5, 5)}),
    ],
    ids=str,
)
def test_shapes_that_pytorch_would_let_through_fail_as_in_mxnet(mx, case):
    with pytest.raises(mx.MXNetError):
        case_in_mxnet(mx, case)
    with pytest.raises(NodeFailed):
        in_torch(case.model(), case.feeds())


def test_every_alias_of_an_operator_runs(mx):
    registered = mx.operator.get_all_registered_operators()
    aliases = [name for name in registered if name not in CASES and ops.canonical_name(name) in CASES]
    assert {"_Plus", "concat", "_npx_batch_norm"} <= set(aliases)
    for alias in aliases:
        case = drawn(ops.canonical_name(alias), 0)
        expected = in_torch(case.model(), case.feeds())
        assert_same(in_torch(case._replace(op=alias).model(), case.feeds()), expected, alias, allowed=0)
