"""An ONNX file, written with neither MXNet nor PyTorch."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import partial
from typing import BinaryIO, NamedTuple

from mxinspect import inference
from mxinspect.backends.binding import output_name
from mxinspect.backends.interface import NodeFailed
from mxinspect.backends.onnx import models
from mxinspect.backends.onnx.models import DEFAULT_OPSET, OPSETS
from mxinspect.backends.onnx.translating import SizeNotFixed, unsupported
from mxinspect.backends.onnx.values import Body, Value
from mxinspect.backends.wording import node_text
from mxinspect.errors import CannotRepair, RunFailed, WrongCall
from mxinspect.export.draft import Draft
from mxinspect.export.provenance import Provenance
from mxinspect.formats.writing import Writer
from mxinspect.inference.inputs.dynamic_axes import BATCH, DynamicAxes, dynamic_axes, named_shape, size_names
from mxinspect.model import Model, NodeId, Tensor
from mxinspect.ops.shapes.sizes import Formula, Size
from mxinspect.progress import Progress
from mxinspect.text import listed, printable

__all__ = ["draft", "unsupported"]

_DOC_STRING = (
    "A network from an Apache MXNet checkpoint, as mxinspect exported it. On NVIDIA GPUs from Ampere on, "
    "ONNX Runtime multiplies float32 in TF32 by default, which can move outputs in their third digit. For "
    "full float32, give CUDAExecutionProvider the option use_tf32=0."
)


def draft(model: Model, target: str, opset: int | None, progress: Progress) -> Draft:
    from mxinspect.backends.onnx import kernels, protos, streaming

    opset, graph = checked_opset(opset), model.require_graph("An export")
    if (name := os.path.basename(target)).encode(errors="replace").decode() != name:
        raise WrongCall(printable(f"{target}: ONNX's tools open no file whose name is not UTF-8."))
    progress.report("Writing the graph")
    axes = dynamic_axes(model)
    try:
        body, names, fixed = _translated(model, axes, opset)
        kernels.refuse_bfloat16(body)
        maker = protos.Protos(graph, opset, names)
        proto = maker.model(body, os.path.splitext(name)[0] or "model")
        proto.doc_string = _DOC_STRING
        kernels.refuse_missing_kernels(body, maker, proto)
    except NodeFailed as failure:
        cause = f"{node_text(graph, failure.node)} cannot be written: {failure.cause.rstrip('.')}."
        raise CannotRepair(printable(f"{model.name}: nothing was exported. {cause}")) from failure
    except RunFailed as failure:  # such as a release that is older than the opset
        cause = f"ONNX Runtime does not open it: {failure}"
        raise CannotRepair(printable(f"{model.name}: nothing was exported. {cause}")) from failure
    files = streaming.files(proto, maker.arrays, target, progress)
    inputs = {x.name: named_shape(x.shape, names) for x in body.inputs}
    outputs = {maker.names[x]: named_shape(x.sizes, names) for x in body.outputs if x.sizes is not None}
    data_path = streaming.data_path(target)
    note = f"Weights above 2 GB go to {os.path.basename(data_path)}: keep it beside the model."
    notes, stale = ([printable(note)], []) if data_path in files else ([], [data_path])
    nodes = listed(dict.fromkeys(node_text(graph, node) for node in fixed.values()))
    cause = f"the ONNX form of {nodes} needs fixed sizes"
    written = Draft(files, inputs, notes, outputs, replaces=stale, tensors=_tensor_names(model, maker.names))
    return written._replace(annotated=partial(_annotated, target)).with_fixed(axes, fixed, cause)


def _annotated(target: str, files: Mapping[str, Writer], provenance: Provenance) -> dict[str, Writer]:
    """protobuf merges messages that follow each other, so the metadata is appended to the proved bytes."""
    import onnx

    def write(file: BinaryIO) -> None:
        files[target](file)
        further = onnx.ModelProto()
        for section in provenance.sections():
            further.metadata_props.add(key=f"mxinspect.{section.key}", value="\n".join(section.lines))
        file.write(further.SerializeToString())

    return {**files, target: write}


def _tensor_names(model: Model, names: Mapping[Value, str]) -> dict[Tensor, str]:
    """Each is as in MXNet's `list_outputs`, such as `conv_output`, with a number added if that is taken."""
    graph = model.require_graph("An export")
    written = {(x.step.origin, x.name): name for x, name in names.items() if x.step}
    found = {}
    for node, signature in inference.infer(model).signatures.items():
        for number in range(len(signature.outputs)):
            if len(node) == 1 and (name := written.get((node, output_name(graph.at(node), number)))):
                found[Tensor(node, number)] = name
    return found


def checked_opset(opset: int | None) -> int:
    from mxinspect.backends.onnx.protos import NEWEST_OPSET

    known = range(OPSETS[0], min(OPSETS[-1], NEWEST_OPSET) + 1)
    if opset is not None and (type(opset) is not int or opset not in known):
        raise WrongCall(f"Opset {opset!r} cannot be written; choose one from {known[0]} to {known[-1]}.")
    return opset or DEFAULT_OPSET


class _Translated(NamedTuple):
    body: Body
    names: dict[Size, str]  # of the dynamic axes
    fixed: dict[str, NodeId]  # the axes that only ONNX needs fixed, and the node that it needs that for


def _translated(model: Model, axes: DynamicAxes, opset: int) -> _Translated:
    """Fixes axes until every node can be written. Raises NodeFailed if even the example's shapes cannot."""
    dtypes = {item.name: item.dtype for item in inference.infer(model).inputs}
    fixed: dict[str, NodeId] = {}
    while True:
        symbolic, free = axes.symbolic(fixed)
        inputs = {name: models.InputType(dtypes[name], shape) for name, shape in symbolic.items()}
        shapes = models.shapes_of(model, inputs)
        try:
            body = models.translate(model, inputs, opset, shapes)
        except NodeFailed as failure:
            if not free:
                raise
            needed = failure.size.free if isinstance(failure, SizeNotFixed) else frozenset()
            sizes = {name: shapes.size(size) for name, size in free.items()}
            suspects = [name for name, x in sizes.items() if isinstance(x, Formula) and x.free & needed]
            suspects = suspects or list(free)
            # The batch is given up only when nothing else is left to try.
            fixed |= dict.fromkeys([name for name in suspects if name != BATCH] or suspects, failure.node)
        else:
            outputs = [x.sizes for x in body.outputs]
            return _Translated(body, size_names(shapes, free, outputs), fixed)
