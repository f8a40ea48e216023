"""Operators on 8-bit values: the float32 operator's rule, and a range beside each tensor."""

from mxinspect.ops.shapes import elementwise, layers, reshaping, windows
from mxinspect.ops.shapes.call import Call, Outputs, Rule

RANGE = [(1,), (1,)]


def suggest_ranges(call: Call, first: int) -> None:
    for position in range(first, call.count):
        call.suggest(position, (1,))


def _want_ranges(call: Call, first: int) -> None:
    for position in range(first, call.count):
        call.want(position, (1,))


def _with_range(rule: Rule, tensors: int) -> Rule:
    """The ranges follow the first `tensors` inputs, and a bias."""

    def quantized(call: Call) -> Outputs:
        _want_ranges(call, tensors if getattr(call.attrs, "no_bias", True) else tensors + 1)
        return [rule(call)[0], *([] if getattr(call.attrs, "enable_float_output", False) else RANGE)]

    return quantized


def _equal(call: Call) -> Outputs:
    a, b = call.alike([0, 1])
    return [call.equal(a, b, "needs equal shapes, and gets {0} and {1}")]


def dequantize(call: Call) -> Outputs:
    _want_ranges(call, 1)
    return elementwise.unchanged(call)


def concat(call: Call) -> Outputs:
    _want_ranges(call, call.count // 3)
    return [*reshaping.joined(call, call.alike(range(call.count // 3)), call.attrs.dim), *RANGE]


def rnn(call: Call) -> Outputs:
    _want_ranges(call, 4)
    return layers.rnn(call)


unchanged = _with_range(elementwise.unchanged, 1)
equal = _with_range(_equal, 2)
flatten = _with_range(reshaping.flatten, 1)
pooling = _with_range(windows.pooling, 1)
convolution = _with_range(windows.convolution, 2)
fully_connected = _with_range(layers.fully_connected, 2)
embedding = _with_range(layers.embedding, 2)
batch_norm = _with_range(layers.batch_norm, 5)
