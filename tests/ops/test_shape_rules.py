"""Each operator's shape rule against MXNet's `infer_shape`."""

import random

import pytest

from mxinspect import ops
from mxinspect.inference.shapes import fits, solve
from mxinspect.inference.shapes.result import without_formulas
from mxinspect.model import GraphBuilder
from tests.support.shape_oracle import assert_agrees, heads_of, stock_shapes, variables_of, with_free_sizes
from tests.support.shape_samples import samples

NO_RULE = {
    "its code is not in the checkpoint": "Custom _CustomFunction _NDArray _Native",
    "the values decide the output's shape": """_npi_bincount _npi_delete _npi_unique _cvimdecode _cvimread
        _imdecode _contrib_dgl_csr_neighbor_non_uniform_sample _contrib_dgl_csr_neighbor_uniform_sample
        _contrib_dgl_graph_compact _contrib_dgl_subgraph""",
    "it serves training or calibration": """_NoGradient _contrib_calibrate_entropy multi_lars multi_sum_sq
        reset_arrays _sample_unique_zipfian""",
    "it is made for NDArrays, not graphs": """_cvcopyMakeBorder _cvimresize _onehot_encode _set_value
        fill_element_0index""",
    "it needs sparse inputs": "_contrib_dgl_adjacency _contrib_edge_id _contrib_getnnz",
    "no model is known to use it": """_contrib_hawkesll _npi_choice _npi_diag_indices_from _npi_ediff1d
        _npi_insert_scalar _npi_insert_slice _npi_insert_tensor _npi_multinomial _npi_percentile
        _npi_tensorsolve""",
}
# tests/inference/test_shapes.py has the operators with subgraphs, and those that MXNet cannot infer.
# A build for CPUs lacks the last one, which has BatchNorm's rule.
ELSEWHERE = """_foreach _while_loop _cond _CachedOp _CachedOpThreadSafe _FusedOp _TensorRT _sg_mkldnn_conv
    _sg_mkldnn_fully_connected _sg_mkldnn_selfatt_qk _sg_mkldnn_selfatt_valatt
    _contrib_boolean_mask _npx_nonzero _npi_hstack _npi_dstack CuDNNBatchNorm"""
NAMES = sorted({operator.name for operator in ops.OPERATORS.values()})
WITH_RULE = [name for name in NAMES if ops.describe(name).shape]


def test_an_operator_without_a_rule_has_a_reason():
    lacking = {name for name in NAMES if name not in WITH_RULE and "update" not in name}  # but optimizers
    assert lacking == {name for names in NO_RULE.values() for name in names.split()}


@pytest.mark.parametrize("op", [name for name in WITH_RULE if name not in ELSEWHERE.split()])
def test_a_rule_agrees_with_mxnet(mx, op):
    pick, compared = random.Random(op), 0
    for graph, given in samples(mx, op):
        if not (stock := stock_shapes(mx, graph, given)):
            continue
        variables, outputs = stock
        print(graph.nodes[-1].attrs, given)
        assert_agrees(graph, given, variables, outputs)
        if len(given) > 1 and (alone := stock_shapes(mx, graph, {"x0": given["x0"]})):
            assert_agrees(graph, {"x0": given["x0"]}, *alone)
        # With every size free, the formulas come to the same numbers.
        free = with_free_sizes(graph, {name: (None,) * len(x) for name, x in variables.items()}, variables)
        assert (
            free == outputs
            or (free == [None] and op in ("squeeze", "_np_squeeze", "gather_nd"))
            or (op == "_linalg_maketrian" and fits(without_formulas(free[0]), outputs[0]))
        )
        # Knowing less, in any direction, never makes it wrong.
        for _ in range(3):
            some = {name: x for name, x in variables.items() if pick.random() < 0.7}
            vague = {name: tuple(pick.choice([size, None]) for size in x) for name, x in some.items()}
            found = with_free_sizes(graph, vague, variables)
            assert all(fits(x and without_formulas(x), y) for x, y in zip(found, outputs, strict=True))
        compared += 1
    assert compared


@pytest.mark.parametrize("op", WITH_RULE)
def test_attributes_and_inputs_that_make_no_sense_leave_shapes_unknown(op):
    pick, attributes = random.Random(op), ops.describe(op).attributes
    nonsense = ["x", "0", "1", "2", "-7", "1e30", "None", "(None, 1)", "(0, 0)", "(1, 2, 3, 4, 5)", "9" * 18]

    def some_value(attribute):
        for text in pick.sample([*attribute.choices, *nonsense], len(nonsense)):
            try:
                attribute.read(text)
            except ops.BadAttribute:
                continue
            return text
        return "x"

    for _ in range(15):
        builder = GraphBuilder()
        inputs = [builder.variable(f"x{n}") for n in range(pick.randint(0, 3))]
        attrs = {
            key: some_value(x) for key, x in attributes.items() if x.default is None or pick.random() < 0.3
        }
        graph = builder.finish([builder.add(op, "node", *inputs, **attrs)])
        shapes = [None, (), (3,), (None, 2), (2, None, 4), (1, 2, 3, 4)]
        found = solve(graph, {name: pick.choice(shapes) for name in variables_of(graph)})
        assert all(0 <= size < 1 << 63 for head in heads_of(graph) for size in found.known.get(head, ()))


def test_a_free_size_is_not_broadcast_to_a_smaller_one():
    builder = GraphBuilder()
    graph = builder.finish(
        [builder.add("broadcast_like", "node", builder.variable("x"), builder.variable("y"))]
    )
    conditions = solve(graph, {"x": (None,), "y": (None,)}, "nothing").conditions
    assert {condition.relation for condition in conditions} == {"stretches", "at least"}
    assert solve(graph, {"x": (3,), "y": (1,)}).conflicts
