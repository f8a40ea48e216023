"""Corners that the drawn cases leave out, mostly since stock MXNet leaves values unwritten or fails there."""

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


@pytest.mark.parametrize("op", ["_contrib_PSROIPooling", "_contrib_DeformablePSROIPooling"])
def test_position_sensitive_pooling_ignores_spare_channels(mx, op):
    x, regions = np.random.RandomState(0).randn(2, 9, 6, 5), np.array([[1, 0, 1, 4, 5], [0, 1, 0, 3, 3]])
    attrs = {"pooled_size": 2, "group_size": 2, "output_dim": 2, "spatial_scale": 1}
    attrs |= {"no_trans": True} if "Deformable" in op else {}
    case = Case(op, [x.astype("float32"), regions.astype("float32")], attrs)
    assert_everywhere(case.model(), case.feeds(), in_mxnet(mx, case.model(), case.feeds()), case)


@pytest.mark.parametrize(("op", "axis"), [("_image_flip_top_bottom", 0), ("_image_flip_left_right", 1)])
def test_the_mxnet_engine_flips_the_middle_line_too(mx, op, axis):
    from mxinspect.backends.mxnet.engine import start

    case = Case(op, [np.random.RandomState(0).randn(5, 7, 3).astype("float32")], {})
    assert_same(start().load(case.model(), "cpu").run(case.feeds()), [np.flip(case.inputs[0], axis)], case, 0)
