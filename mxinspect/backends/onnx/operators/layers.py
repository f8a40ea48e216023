"""The layers that hold most of a model's weights."""

from typing import Any, Literal

from mxinspect.backends.onnx.builder import Builder
from mxinspect.backends.onnx.registry import Shape, operator
from mxinspect.backends.onnx.values import Value
from mxinspect.backends.refusals import unusual_kernel

Layout = Literal["NCW", "NCHW", "NCDHW", "NWC", "NHWC", "NDHWC"]

# These tune a kernel, or say only what the arrays say too.


@operator("FullyConnected")
def fully_connected(
    g: Builder, x: Value, weight: Value, bias: Value | None = None, *, flatten: bool
) -> Value:
    if flatten or x.ndim == 2:
        return g.add("Gemm", x if x.ndim == 2 else g.add("Flatten", x), weight, bias, transB=1)
    y = g.add("MatMul", x, g.folded(g.transpose(weight, [1, 0])))
    return y + bias if bias else y


@operator("Embedding")
def embedding(g: Builder, ids: Value, weight: Value, *, input_dim: int) -> Value:
    return g.add("Gather", weight, g.add("Clip", ids.to("int64"), 0, input_dim - 1))


def channels_first(g: Builder, x: Value, layout: Layout | None) -> Value:
    """As ONNX has data and kernels. ONNX Runtime cancels the Transposes that meet."""
    return g.folded(g.move_axis(x, -1, 1)) if layout and layout.endswith("C") else x


def in_layout(g: Builder, y: Value, layout: Layout | None) -> Value:
    return g.transpose(y, [0, *range(2, len(layout)), 1]) if layout and layout.endswith("C") else y


def _window(kernel: Shape, stride: Shape, dilate: Shape, pad: Shape, groups: int) -> dict[str, Any]:
    ones = (1,) * len(kernel)
    pads = 2 * (pad or (0,) * len(kernel))
    return {
        "kernel_shape": kernel,
        "strides": stride or ones,
        "dilations": dilate or ones,
        "pads": pads,
        "group": groups,
    }


@operator("Convolution", "Convolution_v1", refuses=unusual_kernel)
def convolution(
    g: Builder,
    x: Value,
    weight: Value,
    bias: Value | None = None,
    *,
    kernel: Shape,
    stride: Shape,
    dilate: Shape,
    pad: Shape,
    num_group: int,
    layout: Layout | None,
) -> Value:
    x, weight = channels_first(g, x, layout), channels_first(g, weight, layout)
    y = g.add("Conv", x, weight, bias, **_window(kernel, stride, dilate, pad, num_group))
    return in_layout(g, y, layout)


@operator("Deconvolution", refuses=unusual_kernel)
def deconvolution(
    g: Builder,
    x: Value,
    weight: Value,
    bias: Value | None = None,
    *,
    kernel: Shape,
    stride: Shape,
    dilate: Shape,
    pad: Shape,
    adj: Shape,
    target_shape: Shape,
    num_group: int,
    layout: Layout | None,
) -> Value:
    x, weight = channels_first(g, x, layout), channels_first(g, weight, layout)
    window = _window(kernel, stride, dilate, pad, num_group)
    if any(target_shape):
        axes = zip(x.shape[2:], kernel, window["strides"], window["dilations"], target_shape, strict=True)
        excess = [s * (g.fixed(size) - 1) + d * (k - 1) + 1 - target for size, k, s, d, target in axes]
        window["pads"] = [(e + 1) // 2 for e in excess] + [e // 2 for e in excess]
    elif any(adj):
        window["output_padding"] = adj
    return in_layout(g, g.add("ConvTranspose", x, weight, bias, **window), layout)
