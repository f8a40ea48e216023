"""An export says where it came from, how it was proved, and what it takes and gives."""

import hashlib
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

from mxinspect import images, load
from mxinspect.backends.torch.exported import import_export, open_export
from mxinspect.model import edit
from tests.support.checkpoints import TINY_INPUT, tiny_model, write


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "private").mkdir()
    return write(tiny_model(), folder)


def exported(checkpoint, to, **options):
    """The result, and all that the export says of itself."""
    if to == "torch":
        return checkpoint.export("net", to=to, **options), import_export("net").__doc__
    result = checkpoint.export("net.onnx", **options)
    onnx.checker.check_model("net.onnx", full_check=True)
    return result, "\n".join(x.value for x in onnx.load("net.onnx").metadata_props)


@pytest.mark.parametrize("to", ["onnx", "torch"])
def test_it_has_the_hashes_the_proof_the_scaling_and_the_outputs(needs_mxnet, path, to):
    sources = {x.name: hashlib.sha256(x.read_bytes()).hexdigest() for x in Path("private").iterdir()}
    Image.fromarray(np.random.RandomState(0).randint(0, 255, (8, 8, 3), "uint8")).save("private/patient.png")
    pictures = images("private/patient.png", scale=1, mean=(104, 117, 123), std=2, channels="BGR")
    result, text = exported(load(path, inputs=pictures), to, tolerance=2e-4)
    assert result.proved
    assert len(sources) == 2
    assert all(f"{digest}  {name}" in text for name, digest in sources.items())
    assert f"against {result.reference}" in text
    assert "within 0.0002" in text
    assert "BGR pictures in NCHW, as (pixel * 1 - [104, 117, 123]) / 2" in text
    assert "dense_output" in text
    assert "private" not in text
    assert "patient" not in text


@pytest.mark.parametrize("to", ["onnx", "torch"])
def test_an_unproved_export_says_so(path, to):
    np.savez("patients.npz", data=np.ones(TINY_INPUT, "float32"))
    _, text = exported(load(path, inputs="patients.npz").cast("float16", prove=False), to, prove=False)
    assert "Unproved." in text
    assert "No proof was asked for." in text
    assert "cast" in text
    assert "patients" not in text


@pytest.mark.parametrize("name", ['"""\nraise SystemExit\n"""\\N', "data: int8 ", "\n    data: int8 "])
def test_text_from_the_checkpoint_stays_text(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    model = tiny_model()
    model = model._replace(graph=edit.rename(model.graph, {(model.graph.heads[0].node,): name}).graph)
    _, text = exported(load(write(model, tmp_path), inputs={"data": TINY_INPUT}), "torch", prove=False)
    assert name.replace("\n", "\\n") + "_output" in text
    assert open_export("net").inputs["data"].dtype == "float32"


def test_a_default_scaling_is_called_one_and_a_skipped_file_is_not_named(needs_mxnet, path):
    Path("scans").mkdir()
    Image.fromarray(np.random.RandomState(0).randint(0, 255, (8, 8, 3), "uint8")).save("scans/1.png")
    Path("scans/patient.txt").write_text("no picture")
    result, text = exported(load(path, inputs=images("scans")), "onnx")
    assert "patient" in " ".join(result.notes)
    assert "patient" not in text
    assert "only a default" in text
