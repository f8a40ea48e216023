"""Each operator's ONNX form in ONNX Runtime against stock MXNet, on the samples of its PyTorch form."""

import numpy as np
import pytest

from mxinspect import inference
from mxinspect.backends.interface import NodeFailed
from mxinspect.backends.onnx.models import DEFAULT_OPSET, OPSETS
from mxinspect.backends.onnx.registry import OPERATORS
from mxinspect.backends.torch.engine import TorchEngine
from mxinspect.backends.torch.registry import OPERATORS as IN_TORCH
from mxinspect.model import InputSpec
from tests.backends.torch.test_operators import CONTROL_FLOW, CORNERS, DRAWS, assert_same
from tests.support.checkpoints import model_of
from tests.support.onnx_oracle import in_onnx, proto_of
from tests.support.torch_cases import CASES, drawn
from tests.support.torch_oracle import case_in_mxnet, in_mxnet


def ways(names, seed):
    """With all sizes known, with free sizes or with weights; in the oldest, the usual or the newest opset."""
    opset = (OPSETS[0], DEFAULT_OPSET, OPSETS[-1])[seed // 3 % 3]
    kinds = [{}, {"free": names}, {"free": names[:1], "saved": names[1:]}]
    return [{**way, "opset": opset} for way in kinds]


def is_lacking(opset, said):
    if opset == OPSETS[0]:
        return said.startswith(f"ONNX's opset {opset} has no")
    # ONNX Runtime has these only up to opset 21.
    return any(f"implementation for {op}(22)" in said for op in ("RoiAlign", "MaxRoiPool"))


def assert_as_in_mxnet(model, feeds, expected, what, seed=4, allowed=1e-5, one_way=False):
    every_way = ways(list(feeds), seed)
    for way in [every_way[seed % 3]] if one_way else every_way:
        try:
            got = in_onnx(model, feeds, **way)
        except Exception as error:
            if not is_lacking(way["opset"], str(error)):
                raise AssertionError(f"{what}, {way}") from error
            got = in_onnx(model, feeds, **{**way, "opset": DEFAULT_OPSET})
        assert_same(got, expected, f"{what}, {way}", allowed)


def test_onnx_has_every_operator_that_pytorch_has_but_two_draws():
    assert sorted(IN_TORCH.keys() ^ OPERATORS.keys()) == ["_sample_gamma", "_sample_poisson"]


@pytest.mark.parametrize("op", CASES)
def test_values_dtypes_and_shapes_are_mxnets(mx, op):
    for seed in range(DRAWS.get(op, 12)):
        case = drawn(op, seed)
        assert_as_in_mxnet(case.model(), case.feeds(), case_in_mxnet(mx, case), case, seed, one_way=True)


@pytest.mark.parametrize("op", [op for op in CASES if drawn(op, 0).floats()])
def test_the_float16_form_runs_and_gives_the_dtypes_that_are_inferred(op):
    """MXNet has no float16 kernel on a CPU for many, so the reference is the emulation."""
    case = drawn(op, 0).astype("float16")
    feeds = case.feeds()
    model = case.model()._replace(
        inputs={name: InputSpec(x.shape, x.dtype.name) for name, x in feeds.items()}
    )
    if inference.infer(model).mismatches:
        with pytest.raises(NodeFailed, match="float16"):
            in_onnx(model, feeds)
    else:
        assert_same(in_onnx(model, feeds), TorchEngine().load(model, "cpu").run(feeds), case, 4e-3)


@pytest.mark.parametrize("case", CORNERS, ids=str)
def test_corners(mx, case):
    allowed = 0 if case.op in ("clip", "_arange") else 1e-5
    assert_as_in_mxnet(case.model(), case.feeds(), case_in_mxnet(mx, case), case, allowed=allowed)


@pytest.mark.parametrize("op", CONTROL_FLOW)
def test_control_flow(mx, op):
    model = model_of(CONTROL_FLOW[op](mx.sym, mx.sym.var("x"), mx.sym.var("w")), {})
    for seed in range(6):
        random = np.random.RandomState(seed)
        rows, columns = random.randint(2, 5, 2)
        feeds = {"x": random.randn(rows, columns), "w": random.randn(columns)}
        feeds = {name: x.astype("float32") for name, x in feeds.items()}
        assert_as_in_mxnet(model, feeds, in_mxnet(mx, model, feeds), seed, seed)


def test_no_average_pool_has_other_pads_at_its_end():
    """Before July 2026, ONNX Runtime's CUDA provider dropped them."""
    pads = []
    for case in (drawn("Pooling", seed) for seed in range(DRAWS["Pooling"])):
        for node in proto_of(case.model(), case.feeds(), free=["x0"]).graph.node:
            pads += [x.ints for x in node.attribute if (node.op_type, x.name) == ("AveragePool", "pads")]
    assert any(map(any, pads))
    assert [x for x in pads if x[: len(x) // 2] != x[len(x) // 2 :]] == []
