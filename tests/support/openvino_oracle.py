"""Writes one graph as ONNX, and runs it in OpenVINO."""

import functools
import sys

from tests.support.onnx_oracle import proto_of


@functools.cache
def core():
    # Importing openvino imports its converter, which reports usage if the telemetry package is installed.
    sys.modules["openvino.tools.ovc"] = sys.modules["openvino_telemetry"] = None
    import openvino

    return openvino.Core()


def in_openvino(model, feeds, free=(), saved=()):
    proto = proto_of(model, feeds, free=free, saved=saved)
    # By default it computes in bfloat16 or float16 on processors that have them.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    compiled = core().compile_model(core().read_model(proto.SerializeToString()), "CPU", settings)
    outputs = compiled([feeds[x.name] for x in proto.graph.input])
    return [outputs[number].copy() for number in range(len(proto.graph.output))]
