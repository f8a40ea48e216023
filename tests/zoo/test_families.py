"""One net of each zoo family, from its saved weights to a proved export."""

from pathlib import Path

import numpy as np
import pytest

import mxinspect
from mxinspect.backends.onnx.exported import open_export
from tests.zoo import weights

BARE = {"pretrained_base": False}
CUSTOM = {**BARE, "classes": ["cat", "dog"]}
SEGMENTS = {**BARE, "crop_size": 48}


def exported(checkpoint, size):
    """What ONNX Runtime gives for the picture, once the export is proved."""
    result = checkpoint.export("net.onnx")
    assert result.ok and result.proved, str(result)
    return open_export("net.onnx")({"data": weights.picture_of(size)})


def assert_close(got, expected):
    assert len(got) == len(expected)
    for ours, theirs in zip(got, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3 * np.abs(theirs).max())


def from_weights(mx, net, name, size):
    net.save_parameters("weights.params")
    lone = mxinspect.load("weights.params", inputs=(1, 3, *size))
    (finding,) = (x for x in lone.check(quick=True).findings if x.code == "graph-zoo")
    assert name in finding.names
    whole = (
        lone.fix(unsafe=True)
        if finding.fix
        else mxinspect.load("weights.params", inputs=(1, 3, *size), block=name)
    )
    assert not whole.check(quick=True).errors
    return whole


@pytest.mark.parametrize(
    ("name", "side"),
    [
        ("resnet18_v2", 32),
        ("mobilenet0.25", 32),
        ("mobilenetv2_0.25", 32),
        ("squeezenet1.1", 224),
        ("densenet121", 224),
        ("alexnet", 224),
        ("vgg11", 224),
        ("inceptionv3", 299),
    ],
)
def test_a_net_of_gluons_zoo(mx, name, side):
    size = side, side
    net = weights.seeded(mx, lambda: mx.gluon.model_zoo.vision.get_model(name, classes=5), size, gain=6)
    assert_close(exported(from_weights(mx, net, name, size), size), weights.answers(mx, net, size))


@pytest.mark.parametrize(
    ("name", "options", "size", "gain"),
    [
        ("cifar_resnet20_v1", {"classes": 4}, (32, 32), 4),
        ("ssd_300_mobilenet0.25_custom", CUSTOM, (300, 300), 7),
        ("yolo3_mobilenet0.25_custom", CUSTOM, (64, 96), 7),
        ("center_net_resnet18_v1b_voc", BARE, (64, 64), 4),
        ("fcn_resnet50_voc", {**SEGMENTS, "aux": False}, (48, 48), 4),
        ("psp_resnet50_ade", SEGMENTS, (48, 48), 4),
        ("deeplab_resnet50_citys", SEGMENTS, (48, 48), 4),
        ("simple_pose_resnet18_v1b", {**BARE, "num_joints": 5}, (64, 64), 4),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_net_of_gluoncv(mx, gluoncv, name, options, size, gain):
    net = weights.seeded(mx, lambda: gluoncv.get_model(name, **options), size, gain)
    assert_close(exported(from_weights(mx, net, name, size), size), weights.answers(mx, net, size))


FEW_REGIONS = """
from gluoncv import model_zoo

def build():
    net = model_zoo.get_model({name!r}, pretrained_base=False)
    net._rpn_test_post_nms = net.rpn._test_post_nms = net._rcnn_max_dets = 4
    return net
"""


@pytest.mark.parametrize("name", ["faster_rcnn_resnet50_v1b_voc", "mask_rcnn_resnet18_v1b_coco"])
def test_an_rcnn(mx, gluoncv, name):
    """The zoo's net is built whole. Its hundreds of regions take minutes to prove, so the export has four."""
    size, scope = (128, 160), {}
    Path("nets.py").write_text(FEW_REGIONS.format(name=name))
    exec(FEW_REGIONS.format(name=name), scope)
    net = weights.seeded(mx, scope["build"], size)
    whole = from_weights(mx, net, name, size)
    few = mxinspect.load("weights.params", inputs=(1, 3, *size), block="nets.py:build")
    assert list(few.arrays) == list(whole.arrays)
    assert_close(exported(few, size), weights.answers(mx, net, size))
