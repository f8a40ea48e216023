"""Writes one graph as ONNX, checks it, and runs it in ONNX Runtime."""

import onnx
import onnxruntime

from mxinspect.backends.onnx import models, protos
from mxinspect.backends.onnx.translating import SizeNotFixed
from mxinspect.model import Array


def proto_of(model, feeds, opset=models.DEFAULT_OPSET, free=(), saved=()):
    """The inputs named in `free` have every size but 1 left open, and those in `saved` become weights."""
    model = model._replace(arrays=(*model.arrays, *(Array.of(name, feeds[name]) for name in saved)))
    inputs = {
        name: models.InputType(
            x.dtype.name, tuple(None if name in free and size > 1 else size for size in x.shape)
        )
        for name, x in feeds.items()
        if name not in saved
    }
    maker = protos.Protos(model.graph, opset)
    proto = maker.model(models.translate(model, inputs, opset))
    proto.graph.initializer.extend(protos.tensor(name, array) for name, array in maker.arrays.items())
    return proto


def in_onnx(model, feeds, opset=models.DEFAULT_OPSET, free=(), saved=()):
    try:
        proto = proto_of(model, feeds, opset, free, saved)
    except SizeNotFixed:  # as an export does
        proto = proto_of(model, feeds, opset, (), saved)
    onnx.checker.check_model(proto, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options, ["CPUExecutionProvider"])
    return session.run(None, {x.name: feeds[x.name] for x in session.get_inputs()})
