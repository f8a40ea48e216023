"""Whether each operator has a float16 kernel on the CPU and on CUDA, and what that accumulates in.

The CPU's half is measured. CUDA's is read, not run: `read_in` names the file in MXNet's tag 1.9.1. Where
that is empty, the CUDA kernel is assumed to be as on the CPU.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from mxinspect.model import Node
from mxinspect.ops import traits
from mxinspect.ops.catalogue import OPERATORS, has, signature_of

# What a kernel accumulates in.
NO_KERNEL = "no kernel"
NOTHING = "nothing"  # each output comes from a few values
FLOAT32 = "float32"  # or wider
COMPENSATED = "compensated float16"  # as precise as float32, but with the range of float16
FLOAT16 = "float16"  # a long sum stops growing

# What it holds inside.
VALUES, SQUARES, PRODUCTS = "values", "squares", "products"
EXPONENTIALS, FACTORS = "exponentials", "factors"
AREAS, POSITIONS = "the areas of boxes", "positions in the picture"

# The most terms that are safe. In float16 a sum of 64 is off by 0.002, and one of 1,000 by 0.02.
_MOST_IN_FLOAT16 = 64
# With no measured range, a total must have room for pixels of 255, or for a deviation of 32.
_MOST_IN_A_TOTAL = {VALUES: 256, SQUARES: 64}

Sizes = tuple[int | None, ...]
# From the typed attributes and the shapes of the first input and output: the sizes whose product is summed.
Terms = Callable[[Any, Sizes, Sizes], Iterable[int | None]]


class Kernel(NamedTuple):
    cpu: str
    cuda: str
    holds: str = ""
    terms: Terms | None = None
    rounds_total: bool = False  # the total, which no output shows, goes through float16 before a division
    read_in: str = ""
    data: int = 0  # the input whose dtype it computes in

    @property
    def loses_on_cpu(self) -> bool:
        """Whether it is less accurate than computing in float32 and rounding the outputs."""
        return self.cpu == FLOAT16 or self.rounds_total

    @property
    def loses(self) -> bool:
        return self.loses_on_cpu or self.cuda == FLOAT16

    @property
    def most_terms(self) -> int:
        return _MOST_IN_FLOAT16 if FLOAT16 in (self.cpu, self.cuda) else _MOST_IN_A_TOTAL[self.holds]


def _along(data: Sizes, axes: Any, exclude: bool = False) -> list[int | None]:
    if axes is None or axes == ():
        return list(data)
    named = {range(len(data))[axis] for axis in ([axes] if isinstance(axes, int) else axes)}
    return [size for axis, size in enumerate(data) if (axis in named) != exclude]


def _axis(attrs: Any, data: Sizes, _: Sizes) -> list[int | None]:
    return _along(data, attrs.axis, getattr(attrs, "exclude", False))


def _classes(attrs: Any, data: Sizes, _: Sizes) -> Sizes:
    return data[1:2] if attrs.multi_output else data[-1:] if attrs.preserve_shape else data[1:]


def _normalized(attrs: Any, data: Sizes, _: Sizes) -> Sizes:
    return {"instance": data[1:], "channel": data[1:2], "spatial": data[2:]}[attrs.mode]


def _group(attrs: Any, data: Sizes, _: Sizes) -> Sizes:
    return (data[1] and data[1] // max(attrs.num_groups, 1), *data[2:])


def _adaptive_window(_: Any, data: Sizes, output: Sizes) -> list[int | None]:
    """Windows overlap where the sizes do not divide."""
    sides = ((data[axis], output[axis]) for axis in (2, 3))
    return [math.ceil(old / new) + bool(old % new) if old and new else None for old, new in sides]


def _window(attrs: Any, data: Sizes, _: Sizes) -> Sizes:
    return data[2:] if getattr(attrs, "global_pool", False) else attrs.kernel


def _inner(attrs: Any, data: Sizes, _: Sizes) -> Sizes:
    return (data[-2 if getattr(attrs, "transpose_a", False) else -1],)


def _in_float16(holds: str, terms: Terms | None = None, read_in: str = "", data: int = 0) -> Kernel:
    return Kernel(FLOAT16, FLOAT16, holds, terms, read_in=read_in, data=data)


def _total(accumulator: str, holds: str, terms: Terms, read_in: str = "") -> Kernel:
    return Kernel(accumulator, accumulator, holds, terms, rounds_total=True, read_in=read_in)


def _layer_norm(node: Node, axes: int | None) -> Kernel:
    axis = OPERATORS[node.op].value(node, "axis")
    if axis == -1 or axis + 1 == axes:
        return Kernel(FLOAT32, FLOAT16, SQUARES, _axis, read_in="layer_norm.cu")
    return _total(COMPENSATED, SQUARES, _axis, "layer_norm-inl.h")


def _norm(node: Node, _: int | None) -> Kernel:
    if OPERATORS[node.op].value(node, "ord") == 1:
        return Kernel(COMPENSATED, COMPENSATED, read_in=_REDUCE)
    return _in_float16(SQUARES, _axis, _REDUCE)


def _pooling(summing: Kernel) -> Callable[[Node, int | None], Kernel]:
    return lambda node, _: _PLAIN if OPERATORS[node.op].value(node, "pool_type") == "max" else summing


_PLAIN = Kernel(NOTHING, NOTHING)
# It splits a long reduction among blocks of threads, and rounds the result of each to the output's dtype.
_REDUCE = "broadcast_reduce-inl.cuh"
_BLAS = "mshadow/dot_engine-inl.h"

# With MXNET_SAFE_ACCUMULATION and MXNET_FC_TRUE_FP16 unset, as they are by default.
# A function takes the node and its data's axes.
_FAMILIES: dict[str, Kernel | Callable[[Node, int | None], Kernel]] = {
    "softmax log_softmax softmin": _in_float16(EXPONENTIALS, _axis, "softmax-inl.h"),
    "SoftmaxOutput": _in_float16(EXPONENTIALS, _classes, "mshadow/cuda/tensor_gpu-inl.cuh"),
    "softmax_cross_entropy": _in_float16(EXPONENTIALS, lambda _, data, __: data, "loss_binary_op-inl.h"),
    "L2Normalization": _in_float16(SQUARES, _normalized, "l2_normalization-inl.h"),
    "LayerNorm": _layer_norm,
    "GroupNorm": _total(FLOAT32, SQUARES, _group, "group_norm-inl.h"),
    "moments": _total(FLOAT32, SQUARES, lambda attrs, data, _: _along(data, attrs.axes), "moments-inl.h"),
    "_npi_var _npi_std": _total(FLOAT32, SQUARES, _axis, _REDUCE),
    "mean": _total(COMPENSATED, VALUES, _axis, _REDUCE),
    "_npi_mean _npi_average": _total(FLOAT32, VALUES, _axis, _REDUCE),
    "norm": _norm,
    "sum nansum": Kernel(COMPENSATED, COMPENSATED, read_in=_REDUCE),
    "_square_sum": Kernel(COMPENSATED, COMPENSATED, read_in="square_sum-inl.h"),
    "_np_sum _np_prod": Kernel(FLOAT32, FLOAT32, read_in=_REDUCE),
    "_npi_einsum": Kernel(FLOAT32, FLOAT32, read_in="np_einsum_op-inl.h"),
    "multi_sum_sq": Kernel(FLOAT32, FLOAT32, read_in="multi_sum_sq.cu"),
    "BatchNorm": Kernel(FLOAT32, FLOAT32, read_in="batch_norm.cu"),
    "CuDNNBatchNorm": Kernel(NO_KERNEL, FLOAT32, read_in="cudnn_batch_norm-inl.h"),
    "prod nanprod": _in_float16(FACTORS, _axis, _REDUCE),
    "_npi_unique": Kernel(NOTHING, NO_KERNEL, read_in="np_unique_op.cu"),
    "_npi_percentile": _PLAIN,  # which a cast leaves wide all the same, as it does the other sorts
    "add_n": _in_float16(VALUES, lambda attrs, *_: [attrs.num_args], "elemwise_sum.h"),
    "_np_cumsum": _in_float16(VALUES, _axis, "np_cumsum-inl.h"),
    "_np_trace": _in_float16(VALUES, lambda attrs, data, _: [data[attrs.axis1]], "np_trace_op-inl.h"),
    "_npi_bincount": _in_float16(VALUES, lambda _, data, __: data, "np_bincount_op.cu", data=1),
    "_contrib_hawkesll": _in_float16(VALUES, read_in="hawkes_ll-inl.h"),
    "Pooling": _pooling(Kernel(FLOAT32, FLOAT32, read_in="pool.cuh")),
    "Pooling_v1": _pooling(_in_float16(VALUES, _window, "pooling_v1.cu")),
    "col2im": _in_float16(VALUES, _window, "im2col.cuh"),
    "_contrib_AdaptiveAvgPooling2D": _in_float16(VALUES, _adaptive_window, "adaptive_avg_pooling.cu"),
    "Correlation": _in_float16(
        SQUARES, lambda attrs, data, _: [data[1], attrs.kernel_size**2], "correlation.cu"
    ),
    "_contrib_box_nms _contrib_box_iou": _in_float16(AREAS, read_in="bounding_box.cu"),
    "_contrib_ROIAlign": _in_float16(POSITIONS, read_in="roi_align.cu"),
    "BilinearSampler": _in_float16(POSITIONS, read_in="bilinear_sampler.cu"),
    "ROIPooling": _in_float16(POSITIONS, read_in="roi_pooling.cu"),
    "_contrib_PSROIPooling": _in_float16(POSITIONS, read_in="psroi_pooling.cu"),
    "_contrib_DeformablePSROIPooling": _in_float16(POSITIONS, read_in="deformable_psroi_pooling.cu"),
    "_contrib_RROIAlign": Kernel(FLOAT16, NO_KERNEL, POSITIONS, read_in="rroi_align.cc"),
    "SpatialTransformer": Kernel(NO_KERNEL, FLOAT16, POSITIONS, read_in="spatial_transformer.cu"),
    "_contrib_ModulatedDeformableConvolution": Kernel(
        NO_KERNEL, FLOAT16, POSITIONS, read_in="modulated_deformable_im2col.cuh"
    ),
    # This one samples at positions within its window, which are small at any size of picture.
    "_contrib_DeformableConvolution": Kernel(NO_KERNEL, FLOAT32, read_in="deformable_im2col.cuh"),
    # A batch of products goes to the cuBLAS routine that sums in float16, and a single one does not.
    "batch_dot _npi_matmul": Kernel(NO_KERNEL, FLOAT16, PRODUCTS, _inner, read_in=_BLAS),
    "dot _np_dot _npi_tensordot": Kernel(NO_KERNEL, FLOAT32, read_in=_BLAS),
    "FullyConnected Convolution_v1": Kernel(NO_KERNEL, FLOAT32, read_in="linalg_impl.h"),
    """_contrib_interleaved_matmul_selfatt_qk _contrib_interleaved_matmul_selfatt_valatt
    _contrib_interleaved_matmul_encdec_qk _contrib_interleaved_matmul_encdec_valatt""": Kernel(
        NO_KERNEL, FLOAT32, read_in="transformer.cu"
    ),
    "RNN": Kernel(NO_KERNEL, FLOAT32, read_in="rnn-inl.h"),
    "Convolution": Kernel(NO_KERNEL, FLOAT32, read_in="convolution.cu"),
    "Deconvolution": Kernel(NO_KERNEL, FLOAT32, read_in="deconvolution.cu"),
    "_contrib_ifft": Kernel(NO_KERNEL, NO_KERNEL, read_in="ifft-inl.h"),
    "_contrib_count_sketch": Kernel(NO_KERNEL, NO_KERNEL, read_in="count_sketch.cu"),
    "_contrib_BilinearResize2D": Kernel(NOTHING, NOTHING, read_in="bilinear_resize-inl.cuh"),
    "_contrib_box_decode _contrib_box_encode": Kernel(NOTHING, NOTHING, read_in="bounding_box-inl.h"),
    "topk": Kernel(NOTHING, NOTHING, read_in="ordering_op-inl.h"),
    "argmax argmin argmax_channel": Kernel(NOTHING, NOTHING, read_in="broadcast_reduce_op.h"),
    """_image_adjust_lighting _image_flip_left_right _image_flip_top_bottom _image_random_brightness
    _image_random_color_jitter _image_random_contrast _image_random_flip_left_right
    _image_random_flip_top_bottom _image_random_hue _image_random_lighting
    _image_random_saturation""": Kernel(NOTHING, NO_KERNEL, read_in="image_random.cu"),
    # No .cu file registers these.
    """_contrib_calibrate_entropy _contrib_dgl_csr_neighbor_non_uniform_sample
    _contrib_dgl_csr_neighbor_uniform_sample _contrib_dgl_graph_compact _contrib_dgl_subgraph _contrib_edge_id
    _contrib_getnnz _contrib_quantize_asym _contrib_quantized_act _contrib_quantized_elemwise_mul
    _contrib_quantized_embedding _contrib_quantized_rnn _cvimdecode _cvimread
    _sample_unique_zipfian""": Kernel(NOTHING, NO_KERNEL),
}
KERNELS = {
    spelling: kernel
    for names, kernel in _FAMILIES.items()
    for name in names.split()
    for spelling in (name, *OPERATORS[name].aliases)
}


def float16_kernel(node: Node, axes: int | None = None) -> Kernel | None:
    """`axes` is how many its data has, if known. None for an operator whose code we do not know."""
    if kernel := KERNELS.get(node.op):
        return kernel if isinstance(kernel, Kernel) else kernel(node, axes)
    signature = signature_of(node)
    if signature is None:
        return None
    takes = {*OPERATORS[node.op].kernels} & {*(signature.accepts or ["float16"])}
    if "float16" not in takes or has(node, traits.FUSED):
        return Kernel(NO_KERNEL, NO_KERNEL)
    if has(node, traits.NO_CPU_FLOAT16):
        return Kernel(NO_KERNEL, NOTHING if has(node, traits.ALIGNS_DTYPES) else FLOAT32)
    return _PLAIN
