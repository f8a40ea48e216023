"""What the drawn cases cannot hold to MXNet, which leaves an output unwritten or needs float64 there."""

import itertools

import numpy as np
import pytest

from tests.backends.torch.test_operators import assert_same, in_torch
from tests.support.onnx_oracle import in_onnx
from tests.support.openvino_oracle import in_openvino
from tests.support.torch_cases import Case
from tests.support.torch_oracle import in_mxnet

X = np.random.RandomState(0).randn(2, 3, 7).astype("float32")


def assert_everywhere(model, feeds, expected, what):
    for run in in_torch, in_onnx, in_openvino:
        assert_same(run(model, feeds), expected, f"{what} in {run}")
    assert_same(in_onnx(model, feeds, free=list(feeds)), expected, what)


@pytest.mark.parametrize("kind", ["max", "avg", "sum"])
def test_pooling_with_the_same_convention(mx, kind):
    for kernel, stride in itertools.product((1, 2, 4), (1, 2, 3)):
        # MXNet 1.9.1 reads three pads here, and oneDNN has no such kernel.
        attrs = {"kernel": (kernel,), "stride": (stride,), "pad": (0, 0, 0), "pool_type": kind}
        case = Case("Pooling", [X], {**attrs, "pooling_convention": "same"})
        (expected,) = in_mxnet(mx, case.model(), case.astype("float64").feeds())
        assert_everywhere(case.model(), case.feeds(), [expected.astype("float32")], case)


def test_rrelu_has_the_mean_slope(mx):
    case = Case("LeakyReLU", [X], {"act_type": "rrelu", "upper_bound": 0.5})
    model = case.model()
    model = model._replace(graph=model.graph._replace(heads=model.graph.heads[:1]))
    assert_everywhere(model, case.feeds(), in_mxnet(mx, model, case.feeds()), case)
