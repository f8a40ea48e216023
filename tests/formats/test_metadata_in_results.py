"""What a person sees of the files beside a checkpoint."""

import json
import re

import pytest
from PIL import Image

import mxinspect
from mxinspect.errors import NeedsGraph
from mxinspect.fleet import survey_rows
from tests.inference.test_stated_shapes import any_size
from tests.support.checkpoints import tiny_model, write
from tests.support.layouts import params_bytes, zip_bytes

NAMES = ["n01 tench, Tinca tinca", "<img src=x onerror=1>", "café\x1b[2J", "007", "=1+1"]


def run_on_a_picture(folder):
    Image.new("RGB", (8, 8), "teal").save(folder / "a.png")
    pictures = mxinspect.images(folder / "a.png", size=(8, 8))
    return mxinspect.load(write(tiny_model(), folder)).forward({"data": pictures}, device="cpu")


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(NAMES).replace(" ", "\xa0").encode(),
        (" \r\n".join(NAMES) + "\r\n\r\n").encode("utf-8-sig"),
        "\r".join(NAMES).encode("utf-16"),
    ],
    ids=range(3),
)
def test_class_names_are_read_however_they_were_saved(tmp_path, content):
    (tmp_path / "synset.txt").write_bytes(content)
    assert mxinspect.load(write(tiny_model(), tmp_path)).check().model.metadata.class_names == tuple(NAMES)


def test_the_top_classes_are_named_as_text(needs_mxnet, tmp_path):
    names = [f"<b>{number}</b>\x1b[2J" for number in range(5)]
    (tmp_path / "synset.txt").write_text("\n".join(names))
    result = run_on_a_picture(tmp_path)
    best = int(result.outputs[0].argmax())
    assert result.pictures[0].names == tuple(names[number] for number, _ in result.pictures[0].classes)
    assert f"a.png: <b>{best}</b>\\x1b[2J (class {best}, " in str(result)
    assert f"&lt;b&gt;{best}&lt;/b&gt;" in result._repr_html_() and "\x1b" not in result._repr_html_()


def test_names_for_another_number_of_classes_are_not_used(needs_mxnet, tmp_path):
    (tmp_path / "synset.txt").write_text("\n".join([*NAMES, "background"]))
    result = run_on_a_picture(tmp_path)
    assert result.pictures[0].names == ()
    assert "synset.txt has 6 names for 5 classes, so it is not used." in result.notes


def test_a_run_says_where_its_shape_came_from(needs_mxnet, tmp_path):
    (tmp_path / "model-shapes.json").write_text('[{"name": "data", "shape": [2, 3, 4, 20]}]')
    result = mxinspect.load(write(tiny_model(), tmp_path)).forward(device="cpu")
    assert result.inputs["data"].shape == (2, 3, 4, 20)
    assert [note for note in result.notes if "2×3×4×20" in note] == ["From model-shapes.json: data 2×3×4×20."]


def test_an_export_is_proved_at_the_stated_shape_and_takes_others(needs_mxnet, tmp_path):
    (tmp_path / "model-shapes.json").write_text('[{"name": "data", "shape": [2, 3, 37, 53]}]')
    result = mxinspect.load(write(any_size(), tmp_path)).export(tmp_path / "net.onnx")
    assert result.proved and result.inputs == {"data": ("batch", 3, "height", "width")}
    assert "From model-shapes.json: data 2×3×37×53." in result.notes


def test_a_malformed_file_is_a_note(tmp_path):
    (tmp_path / "signature.json").write_text('{"inputs": 3}')
    found = mxinspect.load(write(tiny_model(), tmp_path)).check()
    assert found.tone == "ok" and found.verdict.endswith(
        "signature.json is not used: it has no list of inputs."
    )


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_gluonts_folder_gets_the_lines_that_write_its_graph(tmp_path, is_packed):
    network = {"__kind__": "instance", "class": "gluonts.mx.model.deepar._network.DeepARPredictionNetwork"}
    files = {
        "prediction_net-network.json": json.dumps(network).encode(),
        "prediction_net-0000.params": params_bytes(tiny_model().arrays),
        "parameters.json": b"{}",
    }
    path = tmp_path / "it's a forecaster"
    if is_packed:
        path.write_bytes(zip_bytes(files))
    else:
        path.mkdir()
        for name, content in files.items():
            (path / name).write_bytes(content)
    (row,) = survey_rows(tmp_path)
    assert row.finding == "format-gluonts" and "GluonTS predictor (DeepARPredictionNetwork)" in row.verdict
    checkpoint = mxinspect.load(path)
    lines = re.findall("`(.*?)`", checkpoint.check().findings[0].message)[-1]
    assert ("unpacked" if is_packed else str(path)) in compile(lines, "lines", "exec").co_consts
    with pytest.raises(NeedsGraph, match=re.escape(lines)):
        checkpoint.export(tmp_path / "net.onnx")
