"""The table of float16 kernels, held to MXNet's own on the CPU."""

import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mxinspect import ops
from mxinspect.casting import emulate, plan_cast
from mxinspect.inference.kernel_losses import accumulation_of
from mxinspect.inference.shapes import solve
from mxinspect.model import Edge, InputSpec, Model, Node
from mxinspect.ops import kernels
from mxinspect.ops.kernels import KERNELS, NO_KERNEL, float16_kernel
from mxinspect.running.kernel_doubts import own_kernels_note
from tests.support.casts import dtypes_by_name
from tests.support.kernel_sweep import RUNS, UNTRIED, one_node, run

# These are never run. Whether one of oneDNN's integer kernels takes a sample depends on the processor.
NOT_SWEPT = {
    "its code is elsewhere": """Custom _CustomFunction _NDArray _Native _CachedOp _CachedOpThreadSafe _cond
        _foreach _while_loop _FusedOp _TensorRT _sg_mkldnn_conv _sg_mkldnn_fully_connected
        _sg_mkldnn_selfatt_qk _sg_mkldnn_selfatt_valatt""",
    "it needs a GPU": "CuDNNBatchNorm _contrib_count_sketch _contrib_fft _contrib_ifft",
    "it is for integers": """_contrib_dequantize _contrib_quantize_asym _contrib_quantized_act
        _contrib_quantized_batch_norm _contrib_quantized_concat _contrib_quantized_conv
        _contrib_quantized_elemwise_add _contrib_quantized_elemwise_mul _contrib_quantized_fully_connected
        _contrib_quantized_pooling _contrib_quantized_rnn _cvimdecode _cvimread _imdecode _npi_bitwise_and
        _npi_bitwise_and_scalar _npi_bitwise_not _npi_bitwise_or _npi_bitwise_or_scalar _npi_bitwise_xor
        _npi_bitwise_xor_scalar _npi_lcm _npi_lcm_scalar _npx_constraint_check _random_randint
        _sample_unique_zipfian""",
    "it needs sparse arrays": """_contrib_dgl_adjacency _contrib_dgl_csr_neighbor_non_uniform_sample
        _contrib_dgl_csr_neighbor_uniform_sample _contrib_dgl_graph_compact _contrib_dgl_subgraph
        _contrib_edge_id _contrib_getnnz _sparse_retain _square_sum""",
    "it is made for NDArrays, not graphs": """_NoGradient _copyto _npi_boolean_mask_assign_scalar
        _npi_boolean_mask_assign_tensor _onehot_encode _scatter_set_nd _set_value fill_element_0index""",
    "it serves training or calibration": """_contrib_calibrate_entropy _contrib_group_adagrad_update
        _multi_adamw_update _multi_lamb_update _multi_mp_adamw_update _multi_mp_lamb_update
        _sparse_adagrad_update lamb_update_phase2 mp_lamb_update_phase1 mp_lamb_update_phase2
        multi_mp_sgd_mom_update multi_mp_sgd_update multi_sgd_mom_update multi_sgd_update
        preloaded_multi_mp_sgd_mom_update preloaded_multi_mp_sgd_update preloaded_multi_sgd_mom_update
        preloaded_multi_sgd_update reset_arrays""",
    "no model is known to use it": "_contrib_hawkesll _npi_insert_slice",
}


def test_an_operator_has_a_cpu_kernel_where_the_table_says_so(needs_mxnet):
    left_out = {op for names in NOT_SWEPT.values() for op in names.split()}
    swept = {operator.name for operator in ops.OPERATORS.values()} - left_out
    command = [sys.executable, "-m", "tests.support.kernel_sweep", *sorted(swept)]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, check=True)
    found, wrong = json.loads(done.stdout), []
    for op, (verdict, sample) in found.items():
        if sample:
            kernel = float16_kernel(Node(op, "", sample[0], (Edge(0),) * sample[1]))
            if (kernel.cpu != NO_KERNEL) != (verdict == RUNS):
                wrong.append((op, verdict))
    assert wrong == []
    assert {op for op, (verdict, _) in found.items() if verdict != UNTRIED} == swept


def row(n):
    return [(4, n)]


def picture(n):
    return [(1, 2, math.isqrt(n), math.isqrt(n))]


def columns(n):
    side = math.isqrt(n)
    return {"kernel": (side, side), "output_size": (2 * side - 1,) * 2}


# Nodes that sum n terms: the operators, their attributes, and their inputs' shapes.
SUMS = [
    ("softmax log_softmax softmin multi_sum_sq", {}, row),
    ("SoftmaxOutput", {}, lambda n: [(4, n), (4,)]),
    ("SoftmaxOutput", {"multi_output": True}, lambda n: [(2, n, 3), (2, 3)]),
    ("SoftmaxOutput", {"preserve_shape": True}, lambda n: [(2, 3, n), (2, 3)]),
    ("softmax_cross_entropy", {}, lambda n: [(1, n), (1,)]),
    ("L2Normalization", {}, row),
    ("L2Normalization", {"mode": "channel"}, lambda n: [(2, n, 3)]),
    ("L2Normalization", {"mode": "spatial"}, picture),
    ("LayerNorm", {"axis": 1}, lambda n: [(4, n), (n,), (n,)]),
    ("LayerNorm", {"axis": 1}, lambda n: [(2, n, 3), (n,), (n,)]),
    ("GroupNorm", {"num_groups": 2}, lambda n: [*picture(n), (2,), (2,)]),
    ("BatchNorm", {}, lambda n: [*picture(n), *[(2,)] * 4]),
    ("moments", {"axes": 1}, row),
    ("sum nansum mean norm prod nanprod _np_sum _np_prod _np_cumsum", {"axis": 1}, row),
    ("_npi_mean _npi_var _npi_std", {"axis": 1}, row),
    ("mean", {"axis": 0, "exclude": True}, row),
    ("norm", {"axis": 1, "ord": 1}, row),
    ("_npi_average", {"axis": 1, "weighted": False}, row),
    ("_npi_einsum", {"num_args": 2, "subscripts": "ij,ij->i"}, lambda n: row(n) * 2),
    ("_npi_bincount", {"has_weights": True}, lambda n: [(n,)] * 2),
    ("_np_trace", {}, lambda n: [(n, n)]),
    ("add_n", lambda n: {"num_args": n}, lambda n: [(4,)] * n),
    ("Pooling Pooling_v1", {"global_pool": True, "pool_type": "avg"}, picture),
    ("Pooling Pooling_v1", lambda n: {"kernel": picture(n)[0][2:], "pool_type": "sum"}, picture),
    ("_contrib_AdaptiveAvgPooling2D", {"output_size": 1}, picture),
    ("col2im", columns, lambda n: [(1, n, n)]),
    ("Correlation", {"max_displacement": 0}, lambda n: [(1, n, 2, 2)] * 2),
]
EACH_SUM = [pytest.param(op, *rest, id=op) for names, *rest in SUMS for op in names.split()]
LONG = 48 * 48


def loss(mx, graph, values):
    """Of the float16 kernel, against float32 with a rounded output."""
    values = {name: x.astype("float16") for name, x in values.items()}
    with np.errstate(all="ignore"):
        wanted = run(mx, graph, values, "float32").astype("float16").astype("float64")
        got = run(mx, graph, values, "float16").astype("float16").astype("float64")
        distance = np.where(np.isinf(wanted), 0, abs(got - wanted)).max()
        return distance and np.nan_to_num(distance / abs(wanted).max(), nan=np.inf)


def summing(mx, op, attrs, shapes, n, low, high):
    """What the table says of a node that sums `n` values of this range, and what MXNet loses."""
    given = {f"x{position}": shape for position, shape in enumerate(shapes(n))}
    attrs = attrs(n) if callable(attrs) else {"num_arrays": 1} if op == "multi_sum_sq" else attrs
    graph, random = one_node(op, attrs, len(given)), np.random.default_rng(0)
    if "prod" in op:  # so that the product stays in range
        low, high = 1, 1.002
    values = {name: low + (high - low) * random.random(shape, "float32") for name, shape in given.items()}
    node, known = graph.nodes[-1], solve(graph, given).known
    held = accumulation_of((len(graph.nodes) - 1,), node, known.get)
    return float16_kernel(node, len(given["x0"])), held, loss(mx, graph, values)


@pytest.mark.parametrize(("op", "attrs", "shapes"), EACH_SUM)
def test_a_sum_is_held_in_what_the_table_says(mx, op, attrs, shapes):
    # Values that are all but equal show most clearly that a sum stops growing.
    spreads = op in ("LayerNorm", "GroupNorm", "BatchNorm", "_npi_var", "_npi_std")
    alike = (0, 1) if spreads else (0.7, 0.75)
    kernel, held, lost = summing(mx, op, attrs, shapes, LONG, *alike)
    assert lost > 0.005 if kernel.cpu == kernels.FLOAT16 else lost < 0.003
    if kernel.cpu != kernels.FLOAT16:
        lost = summing(mx, op, attrs, shapes, LONG, 0, 100)[2]
        assert lost > 0.5 if kernel.rounds_total else lost < 0.003
    if kernel.loses:
        assert held.terms == LONG and held.is_unsafe
        _, held, lost = summing(mx, op, attrs, shapes, kernel.most_terms, 0, 1)
        assert lost < 0.004 and not held.is_unsafe


@pytest.mark.parametrize("op", ["sum", "nansum", "mean", "_np_sum", "_npi_mean"])
def test_a_compensated_sum_has_the_range_of_float16(mx, op):
    graph = one_node(op, {}, 1)
    lost = loss(mx, graph, {"x0": np.array([60_000, 60_000, -60_000])})
    assert (lost > 1) == (float16_kernel(graph.nodes[-1]).cpu == kernels.COMPENSATED)


BOXES = np.array([[[0, 0.9, 0, 0, 320, 320], [0, 0.8, 5, 5, 325, 325]]])
WIDE_PICTURE = np.random.RandomState(0).rand(1, 4, 8, 600)
REGION = np.array([[0, 301.5, 1, 592.5, 7]])
POOLED = {"pooled_size": 2, "output_dim": 1, "group_size": 2, "spatial_scale": 0.99}
BY_PLACE = {
    "_contrib_box_nms": ({}, BOXES),
    "_contrib_box_iou": ({}, BOXES[0, :, 2:], BOXES[0, :, 2:]),
    "BilinearSampler": ({}, WIDE_PICTURE, np.random.RandomState(0).rand(1, 2, 4, 4)),
    "ROIPooling": ({"pooled_size": (6, 199), "spatial_scale": 0.99}, WIDE_PICTURE, REGION),
    "_contrib_ROIAlign": ({"pooled_size": (6, 99), "spatial_scale": 0.99}, WIDE_PICTURE, REGION),
    "_contrib_RROIAlign": (
        {"pooled_size": (1, 1), "spatial_scale": 1},
        np.full((1, 1, 200, 200), 0.7),
        np.array([[0, 100, 100, 190, 190, 0]]),
    ),
    "_contrib_PSROIPooling": (POOLED, np.full((1, 4, 200, 200), 0.7), np.array([[0, 0, 0, 199, 199]])),
    "_contrib_DeformablePSROIPooling": ({**POOLED, "no_trans": True}, WIDE_PICTURE, REGION),
}


@pytest.mark.parametrize("op", BY_PLACE)
def test_areas_and_positions_are_held_in_float16(mx, op):
    attrs, *values = BY_PLACE[op]
    graph = one_node(op, attrs, len(values))
    assert loss(mx, graph, {f"x{position}": x for position, x in enumerate(values)}) > 0.01
    assert accumulation_of((len(values),), graph.nodes[-1], {}.get).is_unsafe


def test_every_cpu_kernel_that_accumulates_is_measured():
    measured = {sample.values[0] for sample in EACH_SUM} | set(BY_PLACE)
    listed = {
        ops.canonical_name(op)
        for op, kernel in KERNELS.items()
        if callable(kernel) or kernel.cpu not in (NO_KERNEL, kernels.NOTHING)
    }
    assert listed - measured == {"_square_sum", "_contrib_hawkesll"}


def test_the_wheels_header_sums_a_batch_of_products_in_float16_and_a_single_one_in_float32(mx):
    batched, single = (KERNELS[op] for op in ("batch_dot", "dot"))
    header = (Path(mx.__file__).parent / "include" / batched.read_in).read_text()
    engine = header.partition("struct BLASEngine<gpu, half::half_t>")[2].partition("void gemv(")[0]
    one, _, many = engine.partition("void batched_gemm(")
    assert "cublasSgemmEx" in one and "cublasHgemm" not in one and single.cuda == kernels.FLOAT32
    assert "cublasHgemmStridedBatched" in many and batched.cuda == kernels.FLOAT16


# Nodes that only a GPU runs in float16, and loses by it: their attributes, and their inputs' shapes.
ON_A_GPU = [
    ("batch_dot", {}, [(1, 2, 100), (1, 100, 2)]),
    ("batch_dot", {"transpose_a": True}, [(1, 100, 2), (1, 100, 2)]),
    ("_npi_matmul", {}, [(2, 100), (100, 2)]),
    (
        "SpatialTransformer",
        {"target_shape": (2, 2), "transform_type": "affine", "sampler_type": "bilinear"},
        [(1, 1, 4, 4), (1, 6)],
    ),
    (
        "_contrib_ModulatedDeformableConvolution",
        {"kernel": (1, 1), "num_filter": 1, "no_bias": True},
        [(1, 1, 4, 4), (1, 2, 4, 4), (1, 1, 4, 4), (1, 1, 1, 1)],
    ),
]


def fed_node(op, attrs, shapes):
    inputs = {f"x{position}": InputSpec(shape) for position, shape in enumerate(shapes)}
    return Model(graph=one_node(op, attrs, len(shapes)), arrays=(), inputs=inputs)


@pytest.mark.parametrize(("op", "attrs", "shapes"), ON_A_GPU)
def test_an_emulation_leaves_no_node_to_a_kernel_that_the_cpu_lacks(op, attrs, shapes):
    narrow = plan_cast(fed_node(op, attrs, shapes), "float16", pin={"*": "float16"})._model
    assert dtypes_by_name(narrow)["node"] == "float16"
    assert dtypes_by_name(emulate(narrow, own_kernels=True).model)["node"] == "float32"
    assert own_kernels_note(narrow) == []


def test_only_code_that_is_not_mxnets_has_no_entry():
    nodes = (Node(operator.name, "") for operator in ops.OPERATORS.values() if not operator.subgraphs)
    unknown = {node.op for node in nodes if float16_kernel(node) is None}
    assert unknown == {"Custom", "_CustomFunction", "_NDArray", "_Native"}


@pytest.mark.parametrize(("op", "attrs", "shapes"), ON_A_GPU)
def test_a_cast_keeps_wide_what_only_a_gpu_would_spoil(op, attrs, shapes):
    plan = plan_cast(fed_node(op, attrs, shapes), "float16")
    (reason,) = [step.reason for step in plan.kept if step.name == "node"]
    deed = "sums 100 products" if "dot" in op or "matmul" in op else "works out positions in the picture"
    assert dtypes_by_name(plan._model)["node"] == "float32"
    assert reason == f"MXNet's {op} kernel {deed} in float16 on a GPU"


@pytest.mark.parametrize(("op", "inner"), [("batch_dot", 64), ("dot", 1000)])
def test_a_short_batch_of_products_and_any_single_one_are_narrowed(op, inner):
    plan = plan_cast(
        fed_node(op, {}, [(1, inner, inner), (inner if op == "dot" else 1, inner, 2)]), "float16"
    )
    assert dtypes_by_name(plan._model)["node"] == "float16"


def test_a_cast_keeps_wide_an_operator_that_has_a_float16_kernel_on_the_cpu_alone():
    plan = plan_cast(fed_node("_npi_unique", {}, [(5,)]), "float16")
    assert dtypes_by_name(plan._model)["node"] == "float32"
