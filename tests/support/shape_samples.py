"""Nodes and input shapes on which to hold each operator's shape rule to MXNet's, valid or not."""

import random

from mxinspect import formats, ops
from mxinspect.model import Edge, GraphBuilder
from tests.support import operator_samples
from tests.support.torch_cases import CASES, drawn

IMAGE, ONE = (2, 4, 7, 9), (1,)
WINDOW = {"kernel": (3, 2), "stride": (2, 1), "pad": (1, 0)}
FILTERS = {**WINDOW, "num_filter": 6, "no_bias": False}
REDUCED = [
    ([(2, 3, 4)], {"axis": axis, "keepdims": keep}) for axis in (None, 1, -1) for keep in (False, True)
]

# The shapes of the first inputs, and attributes. MXNet works out the other inputs.
_WRITTEN = {
    "Convolution": [([(2, 7, 9, 4)], {**FILTERS, "layout": "NHWC"})],
    "Convolution Convolution_v1 _contrib_quantized_conv": [([IMAGE], FILTERS)],
    "_contrib_quantized_conv": [([IMAGE], {**FILTERS, "no_bias": True})],
    "_contrib_DeformableConvolution": [([IMAGE, (2, 12, 4, 8)], FILTERS)],
    "_contrib_ModulatedDeformableConvolution": [([IMAGE, (2, 12, 4, 8), (2, 6, 4, 8)], FILTERS)],
    "Pooling_v1 _contrib_quantized_pooling": [([IMAGE], WINDOW), ([IMAGE], {**WINDOW, "global_pool": True})],
    "Pooling": [([(2, 3, 9)], {"kernel": (2,), "stride": (2,), "pooling_convention": "same"})],
    "im2col": [([IMAGE], WINDOW)],
    "col2im": [([(2, 24, 32)], {**WINDOW, "output_size": (7, 9)})],
    "Correlation": [([IMAGE, IMAGE], {"max_displacement": 2, "pad_size": 2, "stride1": 2})],
    "Crop": [([IMAGE], {"num_args": 1, "h_w": (3, 4)}), ([IMAGE, (2, 1, 5, 5)], {"num_args": 2})],
    "Reshape": [
        ([IMAGE], {"target_shape": (4, 0)}),
        ([IMAGE], {"target_shape": (1, 0, 9), "keep_highest": True}),
    ],
    "SoftmaxOutput": [([IMAGE], {flag: True}) for flag in ("multi_output", "preserve_shape", "use_ignore")],
    "CTCLoss": [([(5, 2, 4), (2, 3)], {})],
    "RNN": [([(5, 2, 4)], {"mode": "gru", "state_size": 3, "num_layers": 2, "use_sequence_length": True})],
    "_contrib_quantized_rnn": [([(5, 2, 4)], {"mode": "lstm", "state_size": 3, "num_layers": 2})],
    "_contrib_quantized_concat": [([(2, 3), (2, 4)], {"num_args": 2})],
    "_contrib_BilinearResize2D": [
        ([IMAGE], {"mode": mode, "scale_height": 1.5, "scale_width": 0.7})
        for mode in ("size", "odd_scale", "to_even_down", "to_even_up", "to_odd_down", "to_odd_up")
    ]
    + [([(1, 1, 6, 8)], {"mode": "odd_scale", "scale_height": 2, "scale_width": 0.5})],
    "ROIPooling _contrib_ROIAlign": [([IMAGE, (3, 5)], {"pooled_size": (2, 3)})],
    "_contrib_RROIAlign": [([IMAGE, (3, 6)], {"pooled_size": (2, 3)})],
    "_contrib_PSROIPooling": [([IMAGE, (3, 5)], {"pooled_size": 2})],
    "_contrib_DeformablePSROIPooling": [([IMAGE, (3, 5), (3, 2, 2, 2)], {"pooled_size": 2})],
    "_contrib_Proposal": [([(1, 24, 5, 6)], {"output_score": x}) for x in (False, True)],
    "_contrib_MultiProposal": [([(2, 24, 5, 6)], {"output_score": x}) for x in (False, True)],
    "_contrib_MultiBoxPrior": [([IMAGE], {"sizes": (1, 2), "ratios": (1, 2, 3)})],
    "_contrib_MultiBoxDetection": [([(2, 3, 5), (2, 20), (1, 5, 4)], {})],
    "_contrib_MultiBoxTarget": [([(1, 6, 4), (2, 3, 5), (2, 3, 6)], {})],
    "_contrib_box_encode": [([(2, 3), (2, 3), (2, 3, 4), (2, 5, 4), (4,), (4,)], {})],
    "_contrib_box_decode": [([(2, 3, 4), (1, 3, 4)], {})],
    "_contrib_box_iou": [([(2, 3, 4), (5, 4)], {})],
    "_contrib_count_sketch": [([(2, 5), (1, 5), (1, 5)], {"out_dim": 3})],
    "_contrib_index_copy": [([(5, 3), (2,), (2, 3)], {})],
    "_contrib_index_array": [([IMAGE], {"axes": (1, 0)})],
    "SpatialTransformer": [([IMAGE, (2, 6)], {"target_shape": (3, 5)})],
    "_contrib_interleaved_matmul_encdec_qk": [([(5, 2, 8), (3, 2, 16)], {"heads": 2})],
    "_contrib_interleaved_matmul_encdec_valatt": [([(3, 2, 16), (4, 5, 3)], {"heads": 2})],
    "_contrib_interleaved_matmul_selfatt_qk": [([(5, 2, 24)], {"heads": 2})],
    "_contrib_interleaved_matmul_selfatt_valatt": [([(5, 2, 24), (4, 5, 5)], {"heads": 2})],
    "_image_resize": [
        ([shape], {"size": size, "keep_ratio": keep})
        for shape in ((8, 12, 3), (2, 12, 8, 3))
        for size, keep in ((5, True), (5, False), ((4, 6), False))
    ],
    "_image_crop": [([(8, 12, 3)], {"x": 0, "y": 1, "width": 4, "height": 5})],
    """_image_to_tensor _image_adjust_lighting _image_flip_left_right _image_flip_top_bottom
    _image_random_brightness _image_random_color_jitter _image_random_contrast _image_random_flip_left_right
    _image_random_flip_top_bottom _image_random_hue _image_random_lighting _image_random_saturation""": [
        ([(3, 5, 3)], {})
    ],
    "_linalg_gemm": [([(2, 3, 4), (2, 5, 4), (2, 3, 5)], {"transpose_b": True})],
    "_linalg_gemm2": [([(3, 2, 4), (4, 2, 5)], {"axis": 0})],
    "_linalg_trmm _linalg_trsm": [([(2, 3, 3), (2, 3, 5)], {}), ([(5, 5), (3, 5)], {"rightside": True})],
    "_linalg_maketrian": [([(2, 6)], {"offset": offset}) for offset in (0, -1, 2)],
    "_linalg_makediag _linalg_extractdiag _linalg_extracttrian": [([(2, 4, 4)], {"offset": -1})],
    "_linalg_gelqf _npi_svd _linalg_syrk": [([(2, 3, 5)], {})],
    "_linalg_potrf _linalg_potri _npi_cholesky": [([(3, 3)], {}), ([(2, 4, 4)], {})],
    "_npi_pinv": [([(2, 3, 5), ()], {})],
    "_npi_tensorinv": [([(4, 6, 8, 3)], {})],
    "_npi_polyval": [([(3,), (2, 4)], {})],
    "_npi_matmul _np_dot": [
        (pair, {}) for pair in ([(2, 1, 3, 4), (5, 4, 6)], [(4,), (2, 4, 3)], [(3, 4), (4,)])
    ],
    "_npi_tensordot": [([(2, 3, 4), (4, 5, 3)], {"a_axes_summed": (1, 2), "b_axes_summed": (2, 0)})],
    "_npi_tensordot_int_axes": [([(2, 3, 4), (3, 4, 5)], {"axes": 2})],
    "_npi_einsum": [
        ([(2, 3, 4), (2, 4, 5)], {"num_args": 2, "subscripts": subscripts})
        for subscripts in ("bij,bjk->bik", "...ij,...jk->k...i", "bij,bjk")
    ],
    "_npx_reshape": [
        ([(2, 1, 6, 4)], {"newshape": codes, "reverse": reverse})
        for codes in ((-2, -3, -4), (-5, -6, 2, -1, -2), (-1, -2), (4, -1))
        for reverse in (False, True)
    ],
    "_np_reshape": [([IMAGE], {"newshape": (-1, 9)}), ([(1, 1)], {"newshape": ()})],
    "_np_moveaxis": [([IMAGE], {"source": (0, 3), "destination": (-1, 1)})],
    "_np_transpose": [([IMAGE], {"axes": (1, 3, 0, 2)})],
    "_np_squeeze": [([(2, 1, 1)], {"axis": axis}) for axis in (None, -1, (1, 2))],
    "_np_diag _np_diagflat diag": [([shape], {"k": k}) for shape in ((3,), (3, 5)) for k in (-1, 2)],
    "_np_diagonal _np_trace": [([IMAGE], {"offset": 1, "axis1": 3, "axis2": 1})],
    "_np_cumsum": [([IMAGE], {"axis": 1})],
    "_np_roll": [([IMAGE], {"shift": 1})],
    "_npi_flip": [([IMAGE], {"axis": 1})],
    "_npi_rot90": [([IMAGE], {"k": k, "axes": (1, 2)}) for k in (1, 2)],
    "_npi_pad": [([(2, 3)], {"pad_width": ((1, 2), (0, 3))})],
    "_npi_concatenate": [([(2, 3), (2, 4)], {"num_args": 2, "axis": axis}) for axis in (1, None)],
    "_npi_broadcast_to": [([(3, 1)], {"shape": (2, 3, 4)})],
    "_npi_dsplit": [
        ([(2, 7, 7)], {"indices": (0, 2, 3), "axis": 2}),
        ([(2, 6, 6)], {"indices": (), "sections": 3, "axis": 2}),
    ],
    "_npi_hsplit _split_v2": [
        ([(2, 7, 7)], {"indices": (0, 2, 3), "axis": 1}),
        ([(2, 6, 6)], {"indices": (), "sections": 3, "axis": 1}),
    ],
    "_npi_diff": [([IMAGE], {"n": 2})],
    """_np_all _np_any _np_max _np_min _np_prod _np_sum _npi_argmax _npi_argmin _npi_mean _npi_std _npi_var
    _square_sum nansum nanprod""": REDUCED,
    "_npi_average": [([(2, 3)], {"weighted": False, "axis": 1, "returned": True})],
    "_npi_zeros _npi_ones _npi_identity _zeros_without_dtype": [([], {"shape": (3, 3)})],
    "_random_randint": [([], {"shape": (3, 3), "low": 0, "high": 9})],
    """_random_exponential _random_gamma _random_generalized_negative_binomial _random_negative_binomial
    _random_normal _random_poisson _random_uniform""": [([], {"shape": (2, 3)})],
    """_sample_exponential _sample_gamma _sample_generalized_negative_binomial _sample_negative_binomial
    _sample_normal _sample_poisson _sample_uniform _sample_multinomial""": [
        ([(2, 3)] * 2, {"shape": (4, 5)})
    ],
    "_npi_normal _npi_uniform _npi_normal_n _npi_uniform_n": [
        ([(3, 1), (4,)], {"size": size, **dict.fromkeys(["loc", "scale", "low", "high"])})
        for size in (None, (2, 3, 4))
    ],
    "_npi_bernoulli": [([], {"size": (2, 3), "prob": 0.5, "logit": None})],
    """_npi_exponential _npi_gamma _npi_gumbel _npi_logistic _npi_pareto _npi_powerd _npi_rayleigh
    _npi_weibull""": [([], {"size": (2, 3), "a": 1, "scale": 1, "shape": 1})],
    "_random_pdf_dirichlet": [([(2, 5, 3), (2, 3)], {})],
    """_random_pdf_exponential _random_pdf_gamma _random_pdf_generalized_negative_binomial
    _random_pdf_negative_binomial _random_pdf_normal _random_pdf_poisson _random_pdf_uniform""": [
        ([(2, 5), (2,), (2,)], {})
    ],
    "_npi_arange": [([], {"start": 1, "stop": 8, "step": 2})],
    "_npi_blackman _npi_hamming _npi_hanning": [([], {"M": 5})],
    "_npi_eye _eye": [([], {"N": 2, "M": 3})],
    "_contrib_quantized_elemwise_add _contrib_quantized_elemwise_mul": [([(2, 3), (2, 3)], {})],
    "_image_normalize": [([(3, 5, 4)], {"mean": (0, 0, 0), "std": (1, 1, 1)})],
    "_npi_norm": [([(2, 3, 4)], attrs) for attrs in ({}, {"flag": -2}, {"axis": 1}, {"axis": (0, 2)})],
    "_npi_vstack _npi_column_stack": [([shape] * 2, {"num_args": 2}) for shape in ((3,), (2, 3), (2, 3, 4))],
    "khatri_rao": [([(2, 3), (4, 3)], {"num_args": 2})],
    "_histogram": [([(9,), (4,)], {})],
    "_ravel_multi_index": [([(2, 5)], {"shape": (3, 4)})],
    "_unravel_index": [([(5,)], {"shape": (3, 4)})],
    "scatter_nd": [([(3,), (2, 3)], {"shape": (4, 5)})],
    "_scatter_set_nd": [([(4, 5), (3,), (2, 3)], {"shape": (4, 5)})],
    "_slice_assign _slice_assign_scalar": [([(4, 5), (1, 5)], {"begin": (0,), "end": (1,)})],
    "_sparse_retain batch_take softmax_cross_entropy": [([(4, 5), (4,)], {})],
    "_npi_boolean_mask_assign_scalar _npi_boolean_mask_assign_tensor": [
        ([(4, 5), (4, 5), ONE], {"start_axis": 0})
    ],
}


def samples(mx, op):
    """(a graph of one node, the shapes of its first inputs)."""
    for seed in range(12 if op in CASES else 0):
        case = drawn(op, seed)
        yield case.model().graph, {name: x.shape for name, x in case.feeds().items()}
    written = [sample for names, listed in _WRITTEN.items() if op in names.split() for sample in listed]
    for shapes, attrs in written:
        yield _sample(mx, op, attrs, shapes)
    pick = random.Random(op)
    for attrs in () if written or op in CASES else operator_samples.VARIANTS.get(op, [{}]):
        for shape in [(3, 3), (2, 3, 3), (4,), tuple(pick.randint(2, 5) for _ in range(4))]:
            yield _sample(mx, op, attrs, [shape])
            yield _sample(mx, op, attrs, [shape] * 3)


def _sample(mx, op, attrs, shapes):
    *variables, node = formats.parse_graph(operator_samples.sample(mx, op, attrs).tojson(), "sample").nodes
    if "axis" in attrs:  # MXNet's description of some operators calls it by another name
        node = node.with_attrs(axis=str(attrs["axis"]))
    builder = GraphBuilder()
    inputs = tuple(builder.variable(f"x{position}") for position in range(len(variables)))
    index = builder.append(node._replace(inputs=inputs)).node
    heads = [Edge(index, output) for output in range(len(ops.signature_of(builder.nodes[index]).outputs))]
    if op == "_contrib_allclose":  # it gives a scalar
        return builder.finish(heads)._replace(attrs={"is_np_shape": ["int", 1]}), {"x0": (3,), "x1": (3,)}
    return builder.finish(heads), {f"x{n}": shape for n, shape in enumerate(shapes[: len(inputs)])}
