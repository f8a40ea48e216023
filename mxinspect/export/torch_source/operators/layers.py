"""Dense layers, convolutions, pooling and resizing."""

from collections.abc import Sequence

from mxinspect.export.torch_source import weights
from mxinspect.export.torch_source.program import Argument
from mxinspect.export.torch_source.rules import Code, Made, OperatorCall, rule
from mxinspect.export.torch_source.spelling import literal, number, one_or_all


@rule("FullyConnected")
def fully_connected(call: OperatorCall) -> Made:
    x, rank = call.x, call.rank()
    if call.attrs.flatten and rank != 2:
        x = f"{x}.flatten(1)" if rank > 2 else f"{x}.reshape({x}.shape[0], -1)"
    if not (held := call.weights("weight", "bias")):
        return f"F.linear({', '.join([x, *call.inputs[1:]])})"
    outputs, inputs = weights.shape_of(held["weight"])
    arguments = [
        Argument("in_features", str(inputs)),
        Argument("out_features", str(outputs)),
        Argument("bias", str("bias" in held), "True"),
    ]
    return Code(f"{call.layer('fc', 'nn.Linear', arguments, held)}({x})", is_fresh=True)


@rule("Embedding")
def embedding(call: OperatorCall) -> Made:
    """MXNet takes an id that is out of range for the nearest one."""
    ids = f"{call.x}{'' if call.dtypes[0] == 'int64' else '.long()'}.clamp(0, {call.attrs.input_dim - 1})"
    if not (held := call.weights("weight")):
        return f"F.embedding({ids}, {call.inputs[1]})"
    count, width = map(str, weights.shape_of(held["weight"]))
    arguments = [Argument("num_embeddings", count), Argument("embedding_dim", width)]
    return f"{call.layer('embedding', 'nn.Embedding', arguments, held)}({ids})"


def _channel_axis(call: OperatorCall) -> int:
    return -1 if (getattr(call.attrs, "layout", None) or "").endswith("C") else 1


def _window(name: str, sizes: Sequence[int], default: int) -> Argument:
    return Argument(name, one_or_all(sizes or [default]), str(default))


@rule("Convolution", "Convolution_v1", "Deconvolution")
def convolution(call: OperatorCall) -> Made:
    a, axis, is_transposed = call.attrs, _channel_axis(call), call.op == "Deconvolution"
    if is_transposed and any(a.target_shape):
        return None
    settings = [
        _window("stride", a.stride, 1),
        _window("padding", a.pad, 0),
        *([_window("output_padding", a.adj, 0)] if is_transposed else []),
        _window("dilation", a.dilate, 1),
        Argument("groups", str(a.num_group), "1"),
    ]
    x = call.channels_second(axis)
    if not (held := call.weights("weight", "bias")):
        kernel = call.inputs[1] if axis == 1 else f"{call.inputs[1]}.movedim(-1, 1)"
        given = [
            x,
            kernel,
            *call.inputs[2:],
            *(f"{n}={text}" for n, text, usual in settings if text != usual),
        ]
        return call.channels_back(
            f"F.conv{'_transpose' if is_transposed else ''}{len(a.kernel)}d({', '.join(given)})", axis
        )
    if axis != 1:
        held["weight"] = weights.channels_first(held["weight"])
    first, second, *_ = weights.shape_of(held["weight"])
    inputs, outputs = (first, second * a.num_group) if is_transposed else (second * a.num_group, first)
    arguments = [
        Argument("in_channels", str(inputs)),
        Argument("out_channels", str(outputs)),
        Argument("kernel_size", one_or_all(a.kernel)),
        *settings,
        Argument("bias", str("bias" in held), "True"),
    ]
    constructor = f"nn.Conv{'Transpose' if is_transposed else ''}{len(a.kernel)}d"
    layer = call.layer("deconv" if is_transposed else "conv", constructor, arguments, held)
    return call.channels_back(f"{layer}({x})", axis, is_fresh=True)


@rule("Pooling")
def pooling(call: OperatorCall) -> Made:
    a, axis, count = call.attrs, _channel_axis(call), call.rank() - 2
    if a.pool_type not in ("max", "avg") or a.pooling_convention == "same" or not call.is_float or count < 1:
        return None
    if a.global_pool:
        constructor, arguments = (
            f"nn.Adaptive{a.pool_type.title()}Pool{count}d",
            [Argument("output_size", "1")],
        )
    else:
        stride, pad = a.stride or (1,) * count, a.pad or (0,) * count
        rounds_up = a.pooling_convention == "full" and max(stride) > 1
        # PyTorch pads by at most half a kernel, and drops a last window that starts in the padding.
        if any(2 * p > k or (rounds_up and s + p > k) for k, s, p in zip(a.kernel, stride, pad, strict=True)):
            return None
        constructor = f"nn.{a.pool_type.title()}Pool{count}d"
        arguments = [
            Argument("kernel_size", one_or_all(a.kernel)),
            Argument("stride", one_or_all(stride), "None"),
            _window("padding", pad, 0),
            Argument("ceil_mode", str(rounds_up), "False"),
        ]
        if a.pool_type == "avg":
            arguments.append(
                Argument("count_include_pad", str(a.count_include_pad is not False or not any(pad)), "True")
            )
    return call.channels_back(
        f"{call.layer('pool', constructor, arguments)}({call.channels_second(axis)})", axis
    )


@rule("_contrib_AdaptiveAvgPooling2D")
def adaptive_average(call: OperatorCall) -> Made:
    if set(call.attrs.output_size) - {1}:  # the layer raises on Apple's MPS for sizes that do not divide
        return None
    arguments = [Argument("output_size", "1")]
    return f"{call.layer('pool', 'nn.AdaptiveAvgPool2d', arguments)}({call.x})"


@rule("Dropout")
def dropout(call: OperatorCall) -> Made:
    if not call.attrs.p:
        return call.operands[0].as_it_is()
    if call.attrs.axes:
        return None
    return call.elementwise(
        call.layer("dropout", "nn.Dropout", [Argument("p", number(call.attrs.p))]) + "({0})"
    )


@rule("UpSampling")
def up_sampling(call: OperatorCall) -> Made:
    if call.attrs.sample_type != "nearest" or len(call.inputs) > 1 or not call.is_float:
        return None
    return f'F.interpolate({call.x}, scale_factor={call.attrs.scale}, mode="nearest")'


@rule("_contrib_BilinearResize2D")
def bilinear_resize(call: OperatorCall) -> Made:
    """For a size of one, MXNet takes the first pixel, as PyTorch does only if it aligns the corners."""
    a = call.attrs
    if a.mode == "like" and a.align_corners:
        size = f"{call.inputs[1]}.shape[2:]"
    elif a.mode == "size" and a.scale_height is None and (a.align_corners or min(a.height, a.width) > 1):
        size = literal((a.height, a.width))
    else:
        return None
    return f'F.interpolate({call.x}, {size}, mode="bilinear", align_corners={a.align_corners})'
