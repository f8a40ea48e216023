"""One small net of each of GluonCV's families, with seeded weights."""

import functools
import math
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from mxinspect.gluon.gluoncv_import import gluoncv_importable, import_gluoncv
from tests.support.checkpoints import model_of

FOLDER = Path(__file__).parents[2] / ".venv-gluoncv"
SETUP = "pip install --no-deps --target .venv-gluoncv gluoncv==0.10.5.post0"


@functools.cache
def model_zoo():
    """`gluoncv.model_zoo`. MXNet must have been imported."""
    if not FOLDER.exists():
        pytest.skip(f"GluonCV is not set up: {SETUP}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", [*sys.path, str(FOLDER)])
        return import_gluoncv().model_zoo


class Family(NamedTuple):
    net: str  # its name in the zoo
    picture: tuple[int, int]
    options: dict = {}  # noqa: RUF012
    batches: tuple[int, ...] = (1, 2)  # sizes that its graph takes
    gain: float = 4  # the square of the largest weight, times the values that a unit reads


_BARE = {"pretrained_base": False}
_REGIONS = 12  # of an R-CNN, in place of hundreds
_SEGMENTS = {**_BARE, "aux": False, "crop_size": 48}
FAMILIES = {
    "classification": Family("resnet18_v1b", (64, 64)),
    "ssd": Family("ssd_300_mobilenet0.25_voc", (300, 300), _BARE, gain=7),
    "yolo": Family("yolo3_mobilenet0.25_voc", (64, 96), _BARE, gain=7),
    "center_net": Family("center_net_resnet18_v1b_voc", (64, 64), _BARE),
    "faster_rcnn": Family("faster_rcnn_resnet50_v1b_voc", (96, 128), _BARE, (1,)),
    "mask_rcnn": Family("mask_rcnn_resnet18_v1b_coco", (96, 128), _BARE, (1,)),
    "mask_rcnn_fpn": Family("mask_rcnn_fpn_resnet18_v1b_coco", (128, 128), _BARE, (1,), gain=2.5),
    "fcn": Family("fcn_resnet50_voc", (48, 48), _SEGMENTS),
    "psp": Family("psp_resnet50_ade", (48, 48), _SEGMENTS),
    "deeplab": Family("deeplab_resnet50_ade", (48, 48), _SEGMENTS),
    "pose": Family("simple_pose_resnet18_v1b", (64, 64), _BARE),
}


def pictures(family, batch=1, seed=0):
    random = np.random.RandomState([batch, seed])
    return {"data": random.randn(batch, 3, *FAMILIES[family].picture).astype("float32")}


def built(mx, family):
    """The family's net as a Model, whose one input is `data`."""
    net, picture, options, _, gain = FAMILIES[family]
    with warnings.catch_warnings(), mx.name.NameManager(), gluoncv_importable():
        warnings.simplefilter("ignore")
        block = model_zoo().get_model(net, **options)
        if hasattr(block, "rpn"):  # not every net takes this as an option
            block._rpn_test_post_nms = block.rpn._test_post_nms = _REGIONS
            block._rcnn_max_dets = _REGIONS
        symbol = mx.sym.Group(list(flat(block(mx.sym.var("data")))))
    shapes, _, aux_shapes = symbol.infer_shape(data=(1, 3, *picture))
    names = symbol.list_arguments() + symbol.list_auxiliary_states()
    parameters, random = block.collect_params(), np.random.default_rng(0)
    arrays = {
        name: seeded_values(mx, parameters[name], shape, gain, random)
        for name, shape in zip(names, shapes + aux_shapes, strict=True)
        if name != "data"
    }
    return model_of(symbol, arrays)


def flat(outputs):
    for output in outputs if isinstance(outputs, list | tuple) else [outputs]:
        yield from flat(output) if isinstance(output, list | tuple) else [output]


def seeded_values(mx, parameter, shape, gain, random):
    """Anchors keep theirs. The rest keep activations near 1, so that no two scores saturate to a tie."""
    if isinstance(parameter, mx.gluon.Constant):
        return parameter.value.asnumpy()
    uniform = random.random(shape, "float32")
    if parameter.name.endswith(("gamma", "var")):
        return 0.6 + uniform / 2
    return (2 * uniform - 1) * (0.1 if len(shape) == 1 else math.sqrt(gain / math.prod(shape[1:])))
