"""The survey offers just the engines and formats that then do the work."""

import contextlib

import numpy as np
import pytest

import mxinspect
from mxinspect import fleet
from mxinspect.model import Array, GraphBuilder, Model, dtypes
from mxinspect.running import Runtime
from tests.support.checkpoints import write


@pytest.mark.parametrize(
    ("op", "dtype", "has_onnx_engine", "has_onnx_file"),
    [
        ("_npi_bitwise_and", "int32", False, False),
        ("broadcast_add", "int32", True, True),
        ("broadcast_add", "bfloat16", True, False),
    ],
)
def test_onnx_is_offered_where_it_works(tmp_path, op, dtype, has_onnx_engine, has_onnx_file):
    builder = GraphBuilder()
    data = builder.variable("data", __shape__=(2, 3), __dtype__=dtypes.FLAGS[dtype])
    graph = builder.finish([builder.add(op, "node", data, builder.variable("mask_weight"))])
    path = write(Model(graph, (Array.of("mask_weight", np.ones((2, 3), dtypes.to_numpy(dtype))),)), tmp_path)
    (row,) = fleet.survey_rows(tmp_path)
    assert ("onnx" in row.engines, "onnx" in row.exports) == (has_onnx_engine, has_onnx_file)
    assert ("onnx: cannot take node" in row.obstacles) == (not has_onnx_file)

    checkpoint, runtime, outputs = mxinspect.load(path), Runtime("onnx", lambda *_: None), None
    with contextlib.suppress(mxinspect.RunFailed):
        outputs = runtime.load(checkpoint._model).run(runtime.feeds(checkpoint._model))
    with contextlib.suppress(mxinspect.CannotRepair):
        checkpoint.export(tmp_path / "model.onnx", prove=False)
    assert (outputs is not None, (tmp_path / "model.onnx").exists()) == (has_onnx_engine, has_onnx_file)
