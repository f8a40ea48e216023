"""The fused RNN, and operators on padded sequences."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from mxinspect.backends.onnx.builder import Builder
from mxinspect.backends.onnx.operators.control_flow import scan
from mxinspect.backends.onnx.registry import Attrs, operator
from mxinspect.backends.onnx.values import Size, Value
from mxinspect.backends.refusals import projection_outside_lstm
from mxinspect.ops.shapes.sizes import LARGEST

# For each of ONNX's gates, which of MXNet's it is.
_GATE_ORDER = {"lstm": (0, 3, 1, 2), "gru": (1, 0, 2), "rnn_tanh": (0,), "rnn_relu": (0,)}


class _Weights(NamedTuple):
    """Of one direction of one layer. The first axis of all but the projection is the gate."""

    of_input: Value
    of_state: Value
    projection: Value | None
    input_bias: Value
    state_bias: Value


def _unpacked(
    g: Builder, packed: Value, widths: Sequence[int], gates: int, cell: int, projection: int | None
) -> list[_Weights]:
    """`widths` has the input's features for each layer and direction. All matrices precede all biases."""
    packed, start = g.folded(packed), 0

    def take(*shape: int) -> Value:
        nonlocal start
        part = g.narrow(packed, 0, start, math.prod(shape))
        start += math.prod(shape)
        return g.reshape(part, shape)

    matrices = [
        (
            take(gates, cell, width),
            take(gates, cell, projection or cell),
            take(projection, cell) if projection else None,
        )
        for width in widths
    ]
    return [_Weights(*group, take(gates, cell), take(gates, cell)) for group in matrices]


def _is_zero(g: Builder, x: Value) -> bool:
    while x.step and x.step.op in ("Cast", "Expand", "Identity") and x.step.inputs[0]:
        x = x.step.inputs[0]
    values = g.known(x)
    return values is not None and not values.any()


def _layer(
    g: Builder,
    x: Value,
    weights: list[_Weights],
    states: list[Value | None],
    lengths: Value | None,
    mode: str,
) -> list[Value]:
    """The output and the last states."""
    directions, (gates, cell, _) = len(weights), weights[0].of_input.shape

    def joined(parts: list[Value], *shape: Size) -> Value:
        ordered = [g.add("Gather", part, _GATE_ORDER[mode], shape=part.shape) for part in parts]
        return g.folded(g.reshape(g.concat(ordered, 0), (directions, *shape)))

    y, *last = g.add_many(
        {"lstm": "LSTM", "gru": "GRU"}.get(mode, "RNN"),
        x,
        joined([w.of_input for w in weights], gates * cell, weights[0].of_input.shape[2]),
        joined([w.of_state for w in weights], gates * cell, cell),
        joined([bias for w in weights for bias in (w.input_bias, w.state_bias)], 2 * gates * cell),
        lengths,
        *states,
        dtypes=[x.dtype] * (1 + len(states)),
        hidden_size=cell,
        direction="bidirectional" if directions == 2 else None,
        linear_before_reset=1 if mode == "gru" else None,
        activations=["Relu"] * directions if mode == "rnn_relu" else None,
    )
    steps, batch = x.shape[:2]
    y.sizes = (steps, directions, batch, cell)
    if directions == 1:
        return [g.squeeze(y, [1]), *last]
    return [g.reshape(g.transpose(y, [0, 2, 1, 3]), (steps, batch, 2 * cell)), *last]


def _projected_layer(g: Builder, x: Value, weights: list[_Weights], states: list[Value]) -> list[Value]:
    """ONNX's LSTM has no projection, so each direction is a loop."""
    results = [
        _scanned(g, x, w, [g.squeeze(g.narrow(state, 0, number, 1), [0]) for state in states], number == 1)
        for number, w in enumerate(weights)
    ]
    ys, *last = zip(*results, strict=True)
    return [g.concat(ys, 2), *(g.concat([g.unsqueeze(part, [0]) for part in parts], 0) for parts in last)]


def _scanned(g: Builder, x: Value, w: _Weights, states: list[Value], backwards: bool) -> list[Value]:
    (steps, batch, _), rows = x.shape, 4 * w.of_input.shape[1]
    assert w.projection is not None
    of_input = g.folded(g.transpose(g.reshape(w.of_input, (rows, w.of_input.shape[2])), [1, 0]))
    of_state, projection = (
        g.folded(g.reshape(w.of_state, (rows, w.of_state.shape[2]))),
        g.folded(w.projection),
    )
    input_bias, state_bias = (g.folded(g.reshape(bias, (rows,))) for bias in (w.input_bias, w.state_bias))

    def step(hidden: Value, cell: Value, from_input: Value) -> list[Value]:
        total = from_input + g.add("Gemm", hidden, of_state, state_bias, transB=1)
        enter, stay, new, leave = g.add_many("Split", total, [rows // 4] * 4, dtypes=[x.dtype] * 4, axis=1)
        cell = g.add("Sigmoid", stay) * cell + g.add("Sigmoid", enter) * g.add("Tanh", new)
        hidden = g.add("Gemm", g.add("Sigmoid", leave) * g.add("Tanh", cell), projection, transB=1)
        return [hidden, cell, hidden]

    from_inputs = g.add("Add", g.add("MatMul", x, of_input), input_bias, shape=(steps, batch, rows))
    hidden, cell, y = scan(g, step, states, [from_inputs], backwards)
    y.sizes = (steps, batch, projection.shape[0])
    return [y, hidden, cell]


def _refused(attrs: Attrs) -> str | None:
    return projection_outside_lstm(attrs) or (
        "both a projection and sequence lengths"
        if attrs.projection_size and attrs.use_sequence_length
        else None
    )


@operator("RNN", ignores=("p",), refuses=_refused)
def rnn(
    g: Builder,
    x: Value,
    packed: Value,
    *states: Value,
    mode: Literal["lstm", "gru", "rnn_tanh", "rnn_relu"],
    state_size: int,
    num_layers: int,
    bidirectional: bool,
    state_outputs: bool,
    projection_size: int | None,
    lstm_state_clip_min: Literal[None],
    lstm_state_clip_max: Literal[None],
    use_sequence_length: bool,
) -> list[Value]:
    states, lengths = (states[:-1], states[-1].to("int32")) if use_sequence_length else (states, None)
    directions, gates = 1 + bidirectional, len(_GATE_ORDER[mode])
    widths = [g.fixed(x.shape[2])] + [directions * (projection_size or state_size)] * (num_layers - 1)
    widths = [width for width in widths for _ in range(directions)]
    weights = _unpacked(g, packed, widths, gates, state_size, projection_size)
    last = []
    for start in range(0, len(weights), directions):
        own, first = weights[start : start + directions], [g.narrow(s, 0, start, directions) for s in states]
        if projection_size:
            x, *ends = _projected_layer(g, x, own, first)
        else:
            given = [None if _is_zero(g, whole) else part for whole, part in zip(states, first, strict=True)]
            x, *ends = _layer(g, x, own, given, lengths, mode)
        last.append(ends)
    return [x, *(g.concat(parts, 0) for parts in zip(*last, strict=True) if state_outputs)]


def _along(g: Builder, vector: Value, axis: int, rank: int) -> Value:
    return g.unsqueeze(vector, [other for other in range(rank) if other != axis])


@operator("SequenceMask")
def sequence_mask(
    g: Builder,
    x: Value,
    lengths: Value | None = None,
    *,
    use_sequence_length: bool,
    value: float,
    axis: Literal[0, 1],
) -> Value:
    if lengths is None:
        return x
    steps = _along(g, g.arange(x.shape[axis]), axis, x.ndim)
    return g.add("Where", steps < _along(g, lengths.to("int64"), 1 - axis, x.ndim), x, value)


@operator("SequenceLast")
def sequence_last(
    g: Builder, x: Value, lengths: Value | None = None, *, use_sequence_length: bool, axis: Literal[0, 1]
) -> Value:
    if lengths is None:
        return g.add("Gather", x, g.size(-1), axis=axis)
    return g.add("GatherND", g.move_axis(x, axis, 1), g.unsqueeze(lengths.to("int64") - 1, [1]), batch_dims=1)


@operator("SequenceReverse")
def sequence_reverse(
    g: Builder, x: Value, lengths: Value | None = None, *, use_sequence_length: bool, axis: Literal[0]
) -> Value:
    if lengths is None:
        return g.add("Slice", x, [-1], [-LARGEST], [0], [-1])
    return g.add("ReverseSequence", x, lengths.to("int64"), time_axis=0, batch_axis=1)
