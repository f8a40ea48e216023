"""Each operator's ONNX form in a second runtime. The reference is ONNX Runtime, which is held to MXNet."""

import sys

import numpy as np
import pytest

from mxinspect.backends.onnx.translating import SizeNotFixed
from tests.backends.torch.test_operators import CONTROL_FLOW, CORNERS, DRAWS, assert_same
from tests.support.checkpoints import model_of
from tests.support.onnx_oracle import in_onnx, proto_of
from tests.support.openvino_oracle import core, in_openvino
from tests.support.torch_cases import CASES, Case, drawn


def openvinos_fault(case):
    """Why a right file gives another result there, if it does."""
    if case.op == "_npi_std" and case.attrs.get("dtype") == "float64":
        return "it has no float64 kernels, and here leaves part of the converted result at zero"
    return None


def assert_as_in_onnx_runtime(model, feeds, what, as_a_layer=False):
    """In a layer, the first input has free sizes and the others are weights."""
    free, saved = (list(feeds)[:1], list(feeds)[1:]) if as_a_layer else ((), ())
    try:
        got = in_openvino(model, feeds, free, saved)
    except SizeNotFixed:  # as an export does
        got = in_openvino(model, feeds, (), saved)
    assert_same(got, in_onnx(model, feeds), what, 1e-4)


@pytest.mark.parametrize("op", CASES)
def test_every_operator(op):
    for seed in range(DRAWS.get(op, 12) // 4):
        case = drawn(op, seed)
        if not openvinos_fault(case):
            assert_as_in_onnx_runtime(case.model(), case.feeds(), case, as_a_layer=seed % 3 == 2)


@pytest.mark.parametrize("case", CORNERS, ids=str)
def test_corners(case):
    assert_as_in_onnx_runtime(case.model(), case.feeds(), case)


def test_an_lstm_with_a_projection():
    cases = (drawn("RNN", seed) for seed in range(60))
    case = next(x for x in cases if x.attrs.get("projection_size") and x.attrs.get("bidirectional"))
    assert_as_in_onnx_runtime(case.model(), case.feeds(), case)


@pytest.mark.parametrize("op", CONTROL_FLOW)
def test_control_flow(mx, op):
    model = model_of(CONTROL_FLOW[op](mx.sym, mx.sym.var("x"), mx.sym.var("w")), {})
    random = np.random.RandomState(0)
    feeds = {"x": random.randn(3, 4).astype("float32"), "w": random.randn(4).astype("float32")}
    assert_as_in_onnx_runtime(model, feeds, op)


@pytest.mark.parametrize("run", [in_onnx, in_openvino])
@pytest.mark.parametrize(("length", "kinds"), [(50, 1), (300, 3), (70_000, 1 << 24)])
def test_ties_keep_their_order(run, length, kinds):
    """The longest has more pairs of positions than 32 bits can number."""
    x = np.random.RandomState(0).randint(0, kinds, (2, length)).astype("float32")
    for op, attrs, expected in [
        ("argsort", {}, x.argsort(kind="stable")),
        ("topk", {"k": 7}, (-x).argsort(kind="stable")[:, :7]),
        ("topk", {"k": 7, "is_ascend": True}, x.argsort(kind="stable")[:, :7]),
        ("argmax", {"axis": 1}, x.argmax(1)),
        ("argmin", {"axis": 0}, x.argmin(0)),
    ]:
        case = Case(op, [x], attrs)
        assert np.array_equal(run(case.model(), case.feeds())[0], expected), str(case)


def test_suppression_of_many_boxes_with_tied_scores():
    random = np.random.RandomState(0)
    low = 200 * random.rand(2, 1000, 2)
    classes, scores = random.randint(0, 3, (2, 1000, 1)), random.randint(0, 20, (2, 1000, 1)) / 20
    boxes = np.concatenate([classes, scores, low, low + 40], 2).astype("float32")
    case = Case("_contrib_box_nms", [boxes], {"id_index": 0, "topk": 400, "valid_thresh": 0.01})
    assert_as_in_onnx_runtime(case.model(), case.feeds(), case)
    assert "Unique" not in {node.op_type for node in proto_of(case.model(), case.feeds()).graph.node}


def test_its_telemetry_is_never_loaded():
    core()
    assert [
        name for name, module in sys.modules.items() if module and "telemetry" in name and "openvino" in name
    ] == []
