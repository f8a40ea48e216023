"""Constructing a zoo net with any number of classes, with no values and no download."""

import re
import sys
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from unittest import mock

from mxinspect.checks.zoo.fingerprints import MXNET, Net
from mxinspect.gluon.framework import import_mxnet
from mxinspect.gluon.gluoncv_import import gluoncv_importable, import_gluoncv
from mxinspect.text import shape_text

mx = import_mxnet()

DETECTORS = re.compile(r"ssd|yolo|center_net|\w+_rcnn")
SEGMENTERS = re.compile(r"fcn|psp|deeplab|icnet|fastscnn|danet")


def construct(net: Net, classes: int, picture: tuple[int, int] | None = None) -> Any:
    """`picture` is the height and width that a segmentation net is built for, in place of its usual ones."""
    # With a name manager of its own, the names do not depend on what was built before.
    with ExitStack() as patches, mx.name.NameManager(), warnings.catch_warnings():
        warnings.simplefilter("ignore")

        def patch(owner: Any, name: str, value: Any) -> None:
            patches.enter_context(mock.patch.object(owner, name, value, create=True))

        # Some constructors draw random weights, which is slow. One needs them, to measure its backbone.
        if not net.name.startswith("center_net_resnet"):
            patch(mx.gluon.Parameter, "initialize", lambda *_, **__: None)
            patch(mx.gluon.Parameter, "reset_ctx", lambda *_, **__: None)
        if net.zoo == MXNET:
            return mx.gluon.model_zoo.vision.get_model(net.name, classes=classes)
        gluoncv = import_gluoncv()
        patches.enter_context(gluoncv_importable())
        options = _options(gluoncv, net, classes, patch)
        if picture and SEGMENTERS.match(net.name):
            options |= {"height": picture[0], "width": picture[1]}
        block = gluoncv.model_zoo.get_model(net.name, pretrained=False, **options)
    if re.fullmatch(r"resnet.*_0\.\d+", net.name):  # a pruned net reads every shape from a table
        block.fc.weight._shape, block.fc.bias._shape = (classes, block.fc.weight.shape[1]), (classes,)
    return block


def size_remark(net: Net, block: Any, picture: tuple[int, int] | None) -> str:
    """A sentence for the nets that resize to a size that is written into the graph."""
    if not SEGMENTERS.match(net.name):
        return ""
    if picture:
        return f"It is built for pictures of {shape_text(picture)}."
    usual = shape_text((block.crop_size, block.crop_size))
    return f"It is built for pictures of {usual}, GluonCV's default; give the input's shape for another size."


def _options(gluoncv: Any, net: Net, classes: int, patch: Callable[[Any, str, Any], None]) -> dict[str, Any]:
    """Only classifiers take their classes as an argument. The others ask a data set's class."""
    data, names = gluoncv.data, [f"class{number}" for number in range(classes)]
    if DETECTORS.match(net.name):
        patch(data.VOCDetection, "CLASSES", names)
        patch(data.COCODetection, "CLASSES", names)
        return {"pretrained_base": False} | ({"classes": names} if net.name.endswith("_custom") else {})
    if SEGMENTERS.match(net.name):
        for data_set in data.datasets.values():
            patch(data_set, "NUM_CLASS", classes)
        return {"pretrained_base": False, "aux": net.aux}
    if net.name.startswith("alpha_pose"):
        patch(data.COCOKeyPoints, "KEYPOINTS", names)
        return {"pretrained_base": False}
    if "_pose_" in net.name:
        return {"pretrained_base": False, "num_joints": classes}
    if net.name.startswith("hrnet"):
        module = sys.modules["gluoncv.model_zoo.hrnet"]
        get_hrnet = module.get_hrnet
        patch(
            module, "get_hrnet", lambda *args, **given: get_hrnet(*args, **given | {"num_classes": classes})
        )
        return {}
    return {"classes": classes}


def forbid_downloads() -> None:
    """For the rest of this process, in case a release of GluonCV ignores `pretrained_base`."""

    def refuse(event: str, _: object) -> None:
        if event in ("socket.getaddrinfo", "socket.connect"):
            raise RuntimeError("it tried to download something")

    sys.addaudithook(refuse)
