"""Dense, normalising and recurrent layers, attention, and loss heads."""

from mxinspect.ops.rnn_gates import RNN_GATES
from mxinspect.ops.shapes.call import BATCH, FEATURES, OUTPUT, STEPS, Call, Impossible, Outputs, Use, replaced
from mxinspect.ops.shapes.sizes import Sizes, product


def fully_connected(call: Call) -> Outputs:
    units, flatten, data = call.attrs.num_hidden, call.attrs.flatten, call.shapes[0]
    width = None if not data else product(data[1:]) if flatten else data[-1]
    call.want(1, (units, width))
    if not call.attrs.no_bias and call.count > 2:
        # MXNet allows a column too, which a sparse bias has to be.
        call.want(2, (units, 1) if len(call.shapes[2] or ()) == 2 else (units,))
    if flatten and data is None:
        call.means(OUTPUT, BATCH, sure=False)
        return [(None, units)]
    data = call.sizes(extra=0)
    call.multiply_adds = (*data, units)
    return [(data[0], units) if flatten else (*data[:-1], units)]


def embedding(call: Call) -> Outputs:
    call.want(1, (call.attrs.input_dim, call.attrs.output_dim))
    call.uses[0] = Use("ids", call.attrs.input_dim)
    ids = call.sizes(extra=-1)
    call.means(0, (BATCH + STEPS)[: len(ids)], sure=False)
    return [(*ids, call.attrs.output_dim)]


def _per_channel(call: Call, axis: int, arrays: int, lenient: bool = False) -> tuple[Sizes, int]:
    positions = range(1, min(1 + arrays, call.count))
    # MXNet reads the first values of a BatchNorm's arrays, whatever their shapes.
    unchecked = {at: shape for at in positions if lenient and (shape := call.shapes[at]) is not None}
    for position in positions:
        if call.shapes[0] is None and position not in unchecked:
            call.want(position, (None,))
    data = call.sizes(extra=0)
    axis = call.axis(axis, len(data))
    for position in positions:
        if position in unchecked:
            call.should_equal(
                (data[axis],), (product(unchecked[position]),), "has arrays that do not fit {0}"
            )
        else:
            call.want(position, (data[axis],))
    return data, axis


def _with_statistics(call: Call, data: Sizes, statistic: Sizes) -> Outputs:
    return [data, statistic, statistic] if call.attrs.output_mean_var else [data]


def local_response_norm(call: Call) -> Outputs:
    return [call.sizes(rank=4)]


def l2_norm(call: Call) -> Outputs:
    return [call.sizes(extra=0) if call.attrs.mode == "instance" else call.at_least(3)]


def batch_norm(call: Call) -> Outputs:
    data, axis = _per_channel(call, getattr(call.attrs, "axis", 1), 4, call.lenient)
    return _with_statistics(call, data, (data[axis],))


def instance_norm(call: Call) -> Outputs:
    _per_channel(call, 1, 2)
    return [call.at_least(3)]


def batch_norm_v1(call: Call) -> Outputs:
    outputs = batch_norm(call)
    call.ranked((2, 4))
    return outputs


def softmax_activation(call: Call) -> Outputs:
    return [call.at_least(3) if call.attrs.mode == "channel" else call.sizes(extra=0)]


def layer_norm(call: Call) -> Outputs:
    data, axis = _per_channel(call, call.attrs.axis, 2)
    return _with_statistics(call, data, replaced(data, axis, 1))


def group_norm(call: Call) -> Outputs:
    groups = call.attrs.num_groups
    for position in (1, 2):  # MXNet 1.x has a scale per group, where other frameworks have one per channel
        call.want(position, (groups,))
    data = call.at_least(3)
    call.divided(data[1], groups, f"has {groups} groups, which do not divide the channels of {{0}}")
    return _with_statistics(call, data, (data[0], groups))


def sparseness_penalty(call: Call) -> Outputs:
    data = call.at_least(2)
    call.suggest(1, data[1:2])
    return [data]


def rnn(call: Call) -> Outputs:
    attrs = call.attrs
    if len(call.shapes[0] or "TNC") != 3:
        raise Impossible("needs 3 axes (steps, batch and features), and gets {0}")
    steps, batch, features = call.sizes(rank=3)
    call.means(0, STEPS + BATCH + FEATURES)
    cell, layers, directions = attrs.state_size, attrs.num_layers, 2 if attrs.bidirectional else 1
    hidden = attrs.projection_size or cell
    # Each row of each gate reads the layer below and the state, and has two biases.
    columns = features + (layers - 1) * directions * hidden + layers * (hidden + 2)
    projections = layers * cell * (attrs.projection_size or 0)
    weights = directions * (len(RNN_GATES[attrs.mode]) * cell * columns + projections)
    state_sizes = (hidden, cell) if attrs.mode == "lstm" else (hidden,)
    states = [(layers * directions, batch, size) for size in state_sizes]
    for position, shape in enumerate([(weights,), *states], 1):
        call.want(position, shape)
    if attrs.use_sequence_length:
        call.want(2 + len(states), (batch,))
        call.uses[2 + len(states)] = Use("length", steps)
    call.multiply_adds = (steps, batch, weights)
    return [(steps, batch, directions * hidden), *(states if attrs.state_outputs else ())]


def _sequences(call: Call, extra: int) -> Sizes:
    data, axis = call.at_least(2, extra=extra), call.attrs.axis
    call.means(0, BATCH + STEPS if axis else STEPS + BATCH)
    call.want(1, (data[0 if axis else 1],))
    call.uses[1] = Use("length", data[axis])
    return data


def sequence(call: Call) -> Outputs:
    return [_sequences(call, 0)]


def sequence_last(call: Call) -> Outputs:
    return [replaced(_sequences(call, 1), call.attrs.axis)]


def _attention_sizes(call: Call, position: int, parts: int) -> Sizes:
    """The steps, the batch size and the width of one of the projections that an input interleaves."""
    steps, batch, width = call.sizes(position, 3)
    call.means(position, STEPS + BATCH + FEATURES)
    heads = call.attrs.heads
    call.require(
        width, "multiple", parts * heads, f"cannot cut {{{position}}} into {parts * heads} projections"
    )
    return steps, batch, width // parts


def self_attention_scores(call: Call) -> Outputs:
    steps, batch, width = _attention_sizes(call, 0, 3)
    call.multiply_adds = (batch, steps, steps, width)
    return [(batch * call.attrs.heads, steps, steps)]


def self_attention_values(call: Call) -> Outputs:
    steps, batch, width = _attention_sizes(call, 0, 3)
    call.want(1, (batch * call.attrs.heads, steps, steps))
    call.multiply_adds = (batch, steps, steps, width)
    return [(steps, batch, width)]


def cross_attention_scores(call: Call) -> Outputs:
    (queries, batch, width), (keys, _, _) = _attention_sizes(call, 0, 1), _attention_sizes(call, 1, 2)
    call.want(1, (None, batch, 2 * width))
    call.multiply_adds = (batch, queries, keys, width)
    return [(batch * call.attrs.heads, queries, keys)]


def cross_attention_values(call: Call) -> Outputs:
    (keys, batch, width), queries = _attention_sizes(call, 0, 2), call.sizes(1, 3)[1]
    call.want(1, (batch * call.attrs.heads, None, keys))
    call.multiply_adds = (batch, queries, keys, width)
    return [(queries, batch, width)]


def softmax_output(call: Call) -> Outputs:
    """A label of the data's own shape holds a probability for each class."""
    data, label = call.sizes(extra=0), call.shapes[1] if call.count > 1 else None
    if call.attrs.multi_output:
        accepted = [(data[0], product(data[2:])), replaced(data, 1), replaced(data, 1, 1)]
    else:
        accepted = [data[:-1] or (1,)]
    call.suggest(1, accepted[0])
    if label is None:
        return [data]
    reason = "cannot take a label of {1} for {0}"
    if len(label) != len(data):
        call.require(product(label), "equal", product(accepted[0]), reason)
    if all(isinstance(size, int) for size in label + data) and label not in (data, *accepted):
        raise Impossible(reason)
    return [data]


def regression_output(call: Call) -> Outputs:
    data, label = call.sizes(extra=0), call.shapes[1] if call.count > 1 else None
    call.suggest(1, data[:1] if data[1:] == (1,) else data)
    if label is not None:
        call.require(product(label), "equal", product(data), "cannot take a label of {1} for {0}")
        call.require(label[0], "equal", data[0], "cannot take a label of {1} for {0}")
    return [data]


def svm_output(call: Call) -> Outputs:
    data = call.at_least(2)
    call.want(1, data[:-1])
    return [data]


def cross_entropy(call: Call) -> Outputs:
    batch, classes = call.sizes(rank=2)
    call.want(1, (batch,))
    call.uses[1] = Use("ids", classes)
    return [(1,)]


def ctc_loss(call: Call) -> Outputs:
    steps, batch, _ = call.sizes(rank=3)
    call.means(0, STEPS + BATCH + FEATURES)
    call.want(1, (batch, None))
    call.uses[1] = Use("transcript")
    if call.count > 1 and len(label := call.shapes[1] or ()) == 2:
        call.require(steps, "at least", label[1], "has fewer steps in {0} than labels in {1}")
    for position in range(2, call.count):
        call.want(position, (batch,))
    return [(batch,)]
