"""Write checks/zoo/fingerprints.jsonl: `python -m mxinspect.gluon.make_fingerprints`, with GluonCV installed.

Each net is traced with two numbers of classes, and its shapes are inferred. Nothing is downloaded.
"""

import re
from collections.abc import Iterator
from typing import Any

from mxinspect import formats
from mxinspect.checks.zoo import fingerprints, keys
from mxinspect.checks.zoo.fingerprints import GLUONCV, MXNET, ClassAxis, Fingerprint, Layout, Net, Shapes
from mxinspect.gluon import zoo_nets
from mxinspect.gluon.framework import import_mxnet, reason_of
from mxinspect.gluon.gluoncv_import import import_gluoncv
from mxinspect.gluon.symbols import flattened, graph_of

mx = import_mxnet()

_CLASSES = 3  # and one more
# Video, depth and tracking nets, int8 graphs that are downloaded whole, and builders that are not one net.
_LEFT_OUT = re.compile(
    r"_int8$|kinetics|ucf101|hmdb51|sthsthv2|^(i3d|slowfast|monodepth|siamrpn|custom_|resnet.*_custom)"
)
# The side of a picture that the net takes, where that is not 224.
_SIDES = {"cifar": 32, "inception|xception": 299, "nasnet_6": 331, "ssd_300": 300, "ssd_512|center_net": 512}
# These change nothing at inference.
_IGNORED_ATTRIBUTES = re.compile(r"__\w+__|momentum|use_global_stats|cudnn_off|key|ndev")


def nets() -> Iterator[Net]:
    try:
        mx.gluon.model_zoo.vision.get_model("")
    except ValueError as error:  # its list of names is nowhere but in this message
        yield from (Net(MXNET, name) for name in str(error).partition("\n")[2].split())
    for name in import_gluoncv().model_zoo.get_model_list():
        if not _LEFT_OUT.search(name):
            has_option = zoo_nets.SEGMENTERS.match(name)
            yield from (Net(GLUONCV, name, aux) for aux in ((True, False) if has_option else (None,)))


def fingerprint_of(net: Net) -> Fingerprint:
    (block, outputs, few), (_, _, more) = _measured(net, _CLASSES), _measured(net, _CLASSES + 1)
    layouts = dict.fromkeys(map(_layout, few, more))
    prefix = keys.common_prefix(list(block.collect_params()))
    return Fingerprint(net, _graph_digest(outputs), re.sub(r"0?_$", "", prefix), tuple(layouts))


def _measured(net: Net, classes: int) -> tuple[Any, Any, list[Shapes]]:
    """The block, its outputs, and its arrays as saved by `save_parameters`, by name, and by `export`."""
    side = next((side for pattern, side in _SIDES.items() if re.match(pattern, net.name)), 224)
    block = zoo_nets.construct(net, classes, (side, side))
    outputs = mx.sym.Group(flattened(block(mx.sym.var("data"))))
    arguments, _, auxiliary = outputs.infer_shape(data=(1, 3, side, side))
    inferred = dict(
        zip(outputs.list_arguments() + outputs.list_auxiliary_states(), arguments + auxiliary, strict=True)
    )
    by_name = {name: inferred.get(name, p.shape) for name, p in block.collect_params().items()}
    if unknown := [name for name, shape in by_name.items() if not shape or not all(shape)]:
        raise ValueError(f"the shape of {unknown[0]} is not known")
    by_path = {path: by_name[p.name] for path, p in block._collect_params_with_prefix().items()}
    exported = {name: shape for name, shape in by_name.items() if name in inferred}
    return block, outputs, [fingerprints.learned(shapes) for shapes in (by_path, by_name, exported)]


def _layout(few: Shapes, more: Shapes) -> Layout:
    axes = [
        ClassAxis(array, axis, larger - size, size - (larger - size) * _CLASSES)
        for array, key in enumerate(few)
        for axis, (size, larger) in enumerate(zip(few[key], more[key], strict=True))
        if larger != size
    ]
    if not axes:
        raise ValueError("it ignores the number of classes")
    return Layout.of(few, axes)


def _graph_digest(outputs: Any) -> str:
    graph = graph_of(outputs)
    nodes = [
        (
            node.op,
            sorted(x for x in node.attrs.items() if not _IGNORED_ATTRIBUTES.fullmatch(x[0])),
            node.inputs,
        )
        for node in graph.nodes
    ]
    return fingerprints.digest([nodes, graph.heads])


def main() -> None:
    zoo_nets.forbid_downloads()
    lines = []
    for net in nets():
        try:
            lines.append(fingerprints.as_line(fingerprint_of(net)))
        except Exception as error:  # some of GluonCV's nets cannot be built, or have no graph
            print(f"Left out {net}: {type(error).__name__}: {reason_of(error)[:200]}", flush=True)
    formats.write_files({fingerprints.PATH: lambda file: file.write("".join(lines).encode())}, overwrite=True)
    print(f"Wrote {len(lines)} fingerprints to {fingerprints.PATH}.")


if __name__ == "__main__":
    main()
