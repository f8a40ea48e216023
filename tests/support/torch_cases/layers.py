"""Cases for layers, activations, normalisations and recurrent operators."""

import math

from tests.support.torch_cases.drawing import PLAIN_KERNEL, case


@case("Activation")
def activation(d):
    return [d.values(d.shape())], {"act_type": d.one("relu", "sigmoid", "softrelu", "softsign", "tanh")}


@case("LeakyReLU")
def leaky_relu(d):
    shape, kind = d.shape(2), d.one(..., "prelu", "prelu", "elu", "selu", "gelu")
    slopes = [d.values(d.one(shape[1:2], (1,), d.stretchable(shape[:2])))] if kind == "prelu" else []
    return [d.values(shape), *slopes], {"act_type": kind, "slope": d.one(..., d.float(0, 2))}


@case("hard_sigmoid")
def hard_sigmoid(d):
    return [d.values(d.shape())], {"alpha": d.one(..., d.float(0, 1)), "beta": d.one(..., d.float(0, 1))}


@case("_contrib_quadratic")
def quadratic(d):
    return [d.values(d.shape())], {name: d.one(..., d.float(-2, 2)) for name in "abc"}


@case("smooth_l1")
def smooth_l1(d):
    return [d.values(d.shape())], {"scalar": d.float(0.5, 3)}


@case("Dropout")
def dropout(d):
    return [d.values(d.shape())], {"p": d.float(0, 0.9), "axes": d.one(..., (0,))}


@case("softmax log_softmax softmin")
def softmax(d):
    shape = d.shape(2, 4, 2)
    axis = d.axis(len(shape))
    attrs = {"axis": axis, "temperature": d.one(..., None, 2.5), "dtype": d.one(..., "float64")}
    if d.op == "softmax" and d.flag():
        lengths = d.whole(shape, 0, shape[axis]).take(0, axis).astype("int32")
        return [d.values(shape), lengths], {**attrs, "use_length": True, "axis": axis % len(shape)}
    return [d.values(shape)], attrs


@case("SoftmaxActivation")
def softmax_activation(d):
    return [d.values(d.shape(3))], {"mode": d.one(..., "channel")}


@case("SoftmaxOutput")
def softmax_output(d):
    shape, attrs = d.shape(2), {"use_ignore": d.flag(), d.one("multi_output", "preserve_shape"): d.flag()}
    label = (shape[0], math.prod(shape[2:])) if attrs.get("multi_output") else shape[:-1]
    return [d.values(shape), d.whole(label, 0, 0)], {**attrs, **PLAIN_KERNEL}


@case("LinearRegressionOutput MAERegressionOutput LogisticRegressionOutput SVMOutput")
def regression(d):
    shape = d.shape(2, 2)
    return [d.values(shape), d.whole(shape[:1] if d.op == "SVMOutput" else shape, 0, 0)], {}


def with_bias(d, inputs, attrs, size, default=False):
    no_bias = d.one(..., True, False)
    bias = [] if (default if no_bias is ... else no_bias) else [d.values(size)]
    return inputs + bias, {**attrs, "no_bias": no_bias}


@case("FullyConnected")
def dense(d):
    shape, hidden, flatten = d.shape(2), d.int(1, 5), d.one(..., False)
    weight = d.values((hidden, math.prod(shape[1:]) if flatten else shape[-1]))
    return with_bias(d, [d.values(shape), weight], {"num_hidden": hidden, "flatten": flatten}, hidden)


@case("Embedding")
def embedding(d):
    rows, width = d.int(2, 9), d.int(1, 4)
    ids = (d.whole(d.shape(1, 3), -4, 2 * rows + 4) / 2).astype(d.one("float32", "int32"))
    return [ids, d.values((rows, width))], {"input_dim": rows, "output_dim": width}


@case("Convolution Convolution_v1 Deconvolution")
def convolution(d):
    rank = 2 if d.op == "Convolution_v1" else d.one(1, 2, 2, 3)
    groups, kernel, dilate = (
        d.one(1, 1, 2, 3),
        d.ints(rank, 1, 3),
        d.ints(rank, 1, d.int(1, 2) if rank < 3 else 1),
    )
    channels, filters = groups * d.int(1, 2), groups * d.int(1, 2)
    stride, pad = d.ints(rank, 1, 3), d.ints(rank, 0, 2)
    attrs = {"kernel": kernel, "num_filter": filters, "num_group": groups}
    attrs.update(d.one({}, *[{"stride": stride, "pad": pad, "dilate": dilate}] * 3))
    if d.op != "Deconvolution":
        inputs = (d.int(1, 2), channels, *d.ints(rank, 5, 7)), (filters, channels // groups, *kernel)
        return with_bias(d, [*map(d.values, inputs)], attrs, filters)
    sizes = d.ints(rank, 2, 4)
    if "stride" in attrs:
        whole = [
            s * (n - 1) + e * (k - 1) + 1 for n, s, e, k in zip(sizes, stride, dilate, kernel, strict=True)
        ]
        if min(size - 2 * p for size, p in zip(whole, pad, strict=True)) < 1:
            return None
        target = tuple(max(size - d.int(0, 3) * (s > 1), 1) for size, s in zip(whole, stride, strict=True))
        if rank < 3 and max(dilate) == 1:  # the plain kernel has no third dimension, and dilates wrongly
            attrs.update(d.one({"adj": tuple(d.int(0, s - 1) for s in stride)}, {"target_shape": target}))
            attrs.update(PLAIN_KERNEL)
    inputs = (d.int(1, 2), channels, *sizes), (channels, filters // groups, *kernel)
    return with_bias(d, [*map(d.values, inputs)], attrs, filters, default=True)


@case("Pooling")
def pooling(d):
    rank, kind = d.one(1, 2, 2, 3), d.one(..., "max", "avg", "avg", "sum", "lp")
    kernel, sizes = d.ints(rank, 1, 4), d.ints(rank, 4, 7)
    attrs = {
        "kernel": kernel,
        "pool_type": kind,
        "stride": d.one(..., *[tuple(d.int(1, k) for k in kernel)] * 3),
        "pad": d.one(..., *[tuple(d.int(0, k - 1) for k in kernel)] * 2),
        "pooling_convention": d.one(..., "full"),
        "global_pool": d.one(..., False, False, True),
        "count_include_pad": d.one(..., True, False) if kind == "avg" else ...,
        "p_value": d.int(1, 3) if kind == "lp" else ...,
        "layout": d.one(..., ..., f"N{'DHW'[-rank:]}C", f"NC{'DHW'[-rank:]}"),
    }
    shape = (2, *sizes, 2) if str(attrs["layout"]).endswith("C") else (2, 2, *sizes)
    return [d.values(shape, 0 if kind == "lp" else -2)], attrs


@case("_contrib_AdaptiveAvgPooling2D")
def adaptive(d):
    return [d.values((2, 2, *d.ints(2, 2, 7)))], {"output_size": d.one(..., d.int(1, 4), d.ints(2, 1, 4))}


@case("BatchNorm BatchNorm_v1 _contrib_SyncBatchNorm")
def batch_norm(d):
    shape = d.shape(2) if d.op == "BatchNorm" else d.ints(4, 1, 3)
    axis = d.one(..., d.axis(len(shape))) if d.op == "BatchNorm" else ...
    size = shape[1 if axis is ... else axis]
    attrs = {"axis": axis, "eps": d.one(..., 0.1), "fix_gamma": d.one(..., False, False)}
    attrs.update(use_global_stats=d.one(..., True), key="key" if "Sync" in d.op else ...)
    return [d.values(shape), d.values(size), d.values(size), d.values(size), d.values(size, 0.1, 2)], attrs


@case("LayerNorm")
def layer_norm(d):
    shape = d.shape(2, 4, 2)
    axis = d.axis(len(shape))
    inputs = [d.distinct(shape), d.values(shape[axis]), d.values(shape[axis])]
    return inputs, {"axis": axis, "eps": d.one(..., 0.1)}


@case("InstanceNorm GroupNorm")
def grouped_norm(d):
    groups = d.int(1, 3)
    channels, attrs = (groups * d.int(1, 2), {"num_groups": groups}) if d.op == "GroupNorm" else (groups, {})
    x = d.values((2, channels, *d.shape(1, 2, 3)))
    return [x, d.values(groups), d.values(groups)], {**attrs, "eps": d.one(..., 0.1)}


@case("L2Normalization")
def l2(d):
    return [d.values(d.shape(3))], {"mode": d.one(..., "channel", "spatial"), "eps": d.one(..., 0.1)}


@case("LRN")
def lrn(d):
    attrs = {"alpha": d.one(..., 0.5), "beta": d.one(..., 0.5), "knorm": d.one(..., 1)}
    return [d.values((2, d.int(1, 7), 2, 3))], {**attrs, "nsize": d.one(1, 3, 5)}


@case("RNN")
def rnn(d):
    mode, both = d.one("lstm", "lstm", "gru", "rnn_tanh", "rnn_relu"), d.flag()
    (steps, batch, features, hidden), layers, directions = d.ints(4, 1, 4), d.int(1, 3), 1 + both
    projection = d.one(..., None, *range(1, hidden) if mode == "lstm" else ())
    shown, rows = hidden, {"lstm": 4, "gru": 3}.get(mode, 1) * hidden * directions
    size = 0
    if isinstance(projection, int):
        shown, size = projection, layers * directions * projection * hidden
    size += rows * (features + (layers - 1) * shown * directions + layers * (shown + 2))
    states = [d.values((layers * directions, batch, n)) for n in (shown, hidden)[: 1 + (mode == "lstm")]]
    attrs = {"mode": mode, "state_size": hidden, "num_layers": layers, "bidirectional": both}
    attrs.update(state_outputs=d.one(..., True), p=d.one(..., 0.5), projection_size=projection)
    if shown != hidden:  # MXNet projects into the last state, and crashes if there is none
        attrs["state_outputs"] = True
    return [d.values((steps, batch, features)), d.values(size, -0.5, 0.5), *states], attrs


@case("SequenceMask SequenceLast SequenceReverse")
def sequence(d):
    shape, axis = d.shape(2), 0 if d.op == "SequenceReverse" else d.int(0, 1)
    lengths = [d.whole(shape[1 - axis], 1, shape[axis])] if d.int(0, 3) else []
    value = d.one(..., -3.5) if d.op == "SequenceMask" else ...
    return [d.values(shape), *lengths], {"use_sequence_length": bool(lengths), "axis": axis, "value": value}


@case("Pooling_v1")
def pooling_v1(d):
    attrs = {
        "kernel": d.ints(2, 1, 4),
        "pool_type": d.one(..., "max", "avg", "sum"),
        "stride": d.one(..., d.ints(2, 1, 3), d.ints(2, 1, 3)),
        "pad": d.one(..., d.ints(2, 0, 2)),
        "pooling_convention": d.one(..., "full"),
        "global_pool": d.one(..., False, False, True),
    }
    return [d.values((2, 2, *d.ints(2, 4, 7)), -2, 1)], attrs


@case("IdentityAttachKLSparseReg")
def sparseness_penalty(d):
    x = d.values(d.shape(2, 2), 0, 1)
    return [x, d.values(x.shape[1], 0, 1)], {"sparseness_target": d.one(..., 0.2), "penalty": d.one(..., 0.1)}
