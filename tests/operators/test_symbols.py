"""`F` makes the graphs that `mx.sym` makes."""

import numpy as np
import pytest

from mxinspect import formats
from mxinspect.model import Edge, Node
from mxinspect.transforms.replacements.inlining import expansion

A, B = np.random.RandomState(0).uniform(0.5, 2, (2, 4, 4)).astype("float32")
CALLS = """\
a + b, a - b, a * b, a / b, a % b, a ** b, -a, abs(a - b)
a + 2, a - 2, a * 2.5, a / 2, a % 0.7, a ** 2, 2 + a, 2 - a, 2 * a, 2 / a, 2 % a, 2 ** a, a * np.float32(3)
a > b, a >= b, a < b, a <= b, a == a, a != b, a > 1, a >= 1, 1 > a, a <= 1, a == 1, a != 1
F.maximum(a, b), F.maximum(1, a), F.minimum(a, 1), F.pow(2, a), F.power(a, b), F.hypot(a, 3)
a.reshape((0, 2, -1)), a.reshape(shape=[-1]), a.transpose((1, 0)), a.sum(None, True), a.clip(0.8, 1.2)
a.astype("int32"), a.astype(np.float64), a.expand_dims(0).flatten(), a.mean(axis=None), a.softmax(axis=0)
F.concat(a, b, a, dim=0), F.stack(*[a, b], axis=1), F.add_n(a, b), F.dot(a, b, transpose_b=True)
F.split(a, 2)[1], F.split(a, num_outputs=4, axis=0)[3], *a.split(2, axis=0)
*F.split_v2(a, (1, 3), axis=1), *a.split_v2(2)
F.Group([a + 1, F.topk(b, k=2, ret_typ="both")])
F.FullyConnected(weight=b, data=a, num_hidden=4, no_bias=True, name="fc"), F.broadcast_sub(rhs=a, lhs=b)
F.FullyConnected(a, b, None, num_hidden=4, no_bias=True), F.LeakyReLU(a, act_type="elu", slope=0.5)
F.where(a > 1, a, F.zeros_like(b)), F.slice(a, (None, 1), (2, None)), F.slice_axis(a, 1, 1, None)
F.zeros((2, 3)), F.ones(2, "int32"), F.full((2,), 7), F.eye(3, k=1), F.arange(4), F.arange(1, 7, 2, 2)
F.contrib.arange_like(a, axis=0), F.linalg.gemm2(a, b, alpha=2), F.op.relu(a), F._internal._plus_scalar(a, 1)
F.UpSampling(a.reshape((1, 1, 4, 4)), scale=2, sample_type="nearest"), F.linspace(0, 1, 5)
a, a
""".splitlines()


def expanded(function):
    return expansion(function, Node("Mine", "mine", {}, (Edge(0), Edge(1))), 1, 99)


@pytest.mark.parametrize("call", CALLS)
def test_a_call_computes_what_it_does_in_mxnet(mx, call):
    def outputs(symbol):
        given = {"input0": mx.nd.array(A), "input1": mx.nd.array(B)}
        return [x.asnumpy() for x in symbol.eval(**{name: given[name] for name in symbol.list_arguments()})]

    function = eval(f"lambda F, a, b: [{call}]")
    ours = mx.sym.load_json(formats.graph_json(expanded(function)))
    theirs = mx.sym.Group(function(mx.sym, mx.sym.var("input0"), mx.sym.var("input1")))
    for got, expected in zip(outputs(ours), outputs(theirs), strict=True):
        np.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize(
    ("call", "said"),
    [
        ("F.sigmod(a)", "F has no sigmod; did you mean sigmoid"),
        ("F.var('w')", "F has no var"),
        ("F.FullyConnected(a, num_hidden=3)", "takes data, weight and bias, but was given 1 symbol"),
        ("F.broadcast_sub(a, right=b)", "no further input called right"),
        ("F.sum(a, axes=1)", "axes=1 is unknown"),
        ("F.relu(a, 1)", "and then its attributes"),
        ("F.Custom(a, op_type='x')", "cannot be part of a replacement"),
        ("F.relu(F.split(a, 2))", "2 outputs was used as one"),
        ("a * '2'", "attributes come as text"),
        ("a if a > 0 else b", "use F.where"),
        ("a[:, 0]", "use F.slice_axis"),
        ("a.shape", "sizes are not known"),
        ("None", "returns nothing"),
    ],
)
def test_a_mistake_is_refused_where_it_is_made(call, said):
    with pytest.raises(Exception, match=said):
        expanded(eval(f"lambda F, a, b: {call}"))
