"""A small net with one Custom operator, and the parts of a file of operators for it."""

import sys

import numpy as np

from mxinspect.model import Array, GraphBuilder, Model

REPLACEMENT = """\
def gate(F, x, slope):
    return x * F.sigmoid(float(slope) * x)
"""
REGISTERED = """\
import mxnet as mx
import numpy as np

class Gate(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        x = in_data[0].asnumpy()
        self.assign(out_data[0], req[0], mx.nd.array(x / (1 + np.exp(-1.5 * x))))

@mx.operator.register("gate")
class GateProp(mx.operator.CustomOpProp):
    def __init__(self, slope):
        super().__init__()

    def create_operator(self, *_):
        return Gate()
"""
_random = np.random.RandomState(0)
DATA = _random.normal(size=(4, 5)).astype("float32")
FIRST, SECOND = (_random.normal(size=shape).astype("float32") for shape in ((8, 5), (3, 8)))
HIDDEN = DATA @ FIRST.T
EXPECTED = (HIDDEN / (1 + np.exp(-1.5 * HIDDEN))) @ SECOND.T


def net(finish):
    """data → first (N×8) → `finish(builder, hidden, dense)`, which gives the outputs and may call `dense`."""
    builder = GraphBuilder()

    def layer(x, name="second", size=3):
        weight = builder.variable(f"{name}_weight")
        return builder.add("FullyConnected", name, x, weight, num_hidden=size, no_bias=True)

    graph = builder.finish(finish(builder, layer(builder.variable("data"), "first", 8), layer))
    return Model(graph, (Array.of("first_weight", FIRST, "arg"), Array.of("second_weight", SECOND, "arg")))


def gated(op="Custom", **attrs):
    attrs = attrs or {"op_type": "gate", "slope": 1.5}
    return net(lambda builder, x, dense: [dense(builder.add(op, "act", x, **attrs))])


def has_run_operators(_):
    """A job for a worker."""
    return "GateProp" in dir(sys.modules.get("ops") or sys.modules.get("_user_code"))
