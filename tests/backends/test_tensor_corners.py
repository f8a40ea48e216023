"""What the seeded samples do not reach, in both back ends against stock MXNet."""

import numpy as np
import pytest

from mxinspect.backends.interface import NodeFailed
from mxinspect.backends.onnx.translating import unsupported
from mxinspect.backends.torch import interpreter
from tests.backends.torch.test_operators import GRID, INTEGERS, array, assert_same, in_torch
from tests.support.onnx_oracle import in_onnx
from tests.support.torch_cases import Case, drawn
from tests.support.torch_oracle import case_in_mxnet

FIVE, BOOLS, SCALAR = array(0, 1, 2, 3, 4), array(1, 0, 1, dtype="bool"), np.array(1.5, "float32")
CORNERS = [
    Case("take", [FIVE, array(4, 1, 0)], {"mode": "raise"}),
    Case("_split_v2", [FIVE], {"indices": (), "sections": 3, "axis": 0}),
    Case("_npi_concatenate", [GRID, FIVE], {"axis": None, "num_args": 2}),
    Case("repeat", [GRID], {"repeats": 2, "axis": 2}),
    Case("repeat", [GRID], {"repeats": 2, "axis": -1}),
    Case("floor", [array(2**24 + 1, dtype="int32")], {}),
    Case("_npi_less_scalar", [INTEGERS], {"scalar": 3.5, "is_int": False}),
    Case("_npi_less_scalar", [BOOLS], {"scalar": 2}),
    Case("_npi_multiply", [BOOLS, FIVE[:3]], {}),
    Case("_npi_where", [BOOLS, BOOLS[::-1], ~BOOLS], {}),
    Case("_np_sum", [BOOLS], {}),
    Case("_npi_bitwise_xor", [INTEGERS, INTEGERS[::-1]], {}),
    Case("_npi_nan_to_num", [array(np.nan, np.inf, -np.inf)], {}),
    Case("_npi_zeros", [], {"shape": ()}),
    Case("_np_dot", [SCALAR, FIVE], {}),
    Case("_np_reshape", [FIVE[:1]], {"newshape": ()}),
    Case("_npx_reshape", [FIVE[:1]], {"newshape": (-3, -4)}),
    Case("_npi_norm", [FIVE], {"flag": 1}),
    Case("_arange", [], {"start": 0, "stop": 1000, "step": 0.1}),
]


def in_both(case, opset=18):
    model, feeds = case.model(), case.feeds()
    return [in_torch(model, feeds), in_onnx(model, feeds, opset), in_onnx(model, feeds, opset, list(feeds))]


@pytest.mark.parametrize("case", CORNERS, ids=str)
def test_corners(mx, case):
    expected = case_in_mxnet(mx, case)
    for got in in_both(case):
        assert_same(got, expected, case, allowed=1e-7)


SIZES = array(1e-20, 1e-8, 1e-4, 0.49999997, 0.5, 0.9999, 1, 1.5, 2, 2.5, 8, 30.5, 8388609, 1e30, np.inf)


@pytest.mark.parametrize("op", "expm1 log1p log2 log10 cbrt round rint trunc erfinv gamma gammaln".split())  # noqa: SIM905
def test_functions_that_onnx_lacks_are_right_at_every_scale(mx, op):
    case = Case(op, [np.concatenate([SIZES, -SIZES, array(0, np.nan)])], {})
    (expected,) = case_in_mxnet(mx, case)
    from_torch, from_onnx, _ = in_both(case)
    tiny = 1e-13 if op == "gammaln" else 1e-37  # it has roots at 1 and 2
    np.testing.assert_allclose(from_onnx[0], expected, rtol=1e-6, atol=tiny)
    np.testing.assert_allclose(from_torch[0], expected, rtol=2e-5, atol=tiny)


@pytest.mark.parametrize("dtype", ["float16", "float64", "int64", "uint8"])
def test_other_dtypes(mx, dtype):
    """ONNX and ONNX Runtime have some of these nodes for fewer dtypes than MXNet."""
    names = (
        "abs relu sqrt elemwise_sub broadcast_mod _maximum_scalar _lesser sum argmax where _np_cumsum add_n"
    )
    for op in names.split():
        case = drawn(op, 0)
        case = case._replace(inputs=[abs(x) * 4 for x in case.inputs]).astype(dtype)
        expected = case_in_mxnet(mx, case)
        for got in in_both(case, opset=13):
            assert_same(got, expected, case, 2e-3 if dtype == "float16" else 1e-12)


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (Case("_npi_norm", [GRID], {"axis": (2, 3), "flag": 0}), "_npi_norm with a norm of matrices"),
        (Case("_npi_around", [GRID], {"decimals": 2}), "_npi_around with decimals=2"),
        (Case("_np_reshape", [GRID], {"newshape": -1, "order": "F"}), "_np_reshape with order=F"),
        (Case("sample_normal", [FIVE, FIVE], {}), "the operator sample_normal"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_what_has_no_exact_form_is_refused_by_name(case, words):
    graph = case.model().graph
    for refused in unsupported(graph), interpreter.unsupported(graph):
        assert [words in reason for reason in refused.values()] == [True]


def test_erfinv_is_not_passed_off_as_float64():
    case = Case("erfinv", [array(0.5, dtype="float64")], {})
    with pytest.raises(NodeFailed, match="erfinv as exactly as float64"):
        in_onnx(case.model(), case.feeds())


def test_take_can_be_told_to_raise():
    case = Case("take", [FIVE, array(5)], {"mode": "raise"})
    with pytest.raises(NodeFailed, match="out of range"):
        in_torch(case.model(), case.feeds())
    with pytest.raises(Exception, match="out of data bounds"):
        in_onnx(case.model(), case.feeds())
