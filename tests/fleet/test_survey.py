"""The survey of a folder tree."""

import contextlib
import os
import shlex
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import mxinspect
from mxinspect import fleet, formats
from mxinspect.cli import main
from mxinspect.export.registry import FORMATS
from mxinspect.formats import archives, file_systems
from mxinspect.model import Array, GraphBuilder, Model
from mxinspect.model.arrays import CHUNK
from tests.support.checkpoints import tiny_model, write
from tests.support.fleets import make_fleet


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_fleet(Path("models"))


def by_folder(rows):
    return {Path(row.path).parent.name: row for row in rows}


def test_each_checkpoint_has_a_status_and_a_lone_file_is_not_ok(tree):
    rows = fleet.survey_rows(tree)
    assert {name: (row.status, row.pair, row.finding) for name, row in by_folder(rows).items()} == {
        "good": ("ok", "whole", None),
        "it's a copy": ("ok", "whole", None),
        "stale": ("errors", "whole", "dtype-declared"),
        "structural": ("errors", "whole", "names-structural"),
        "cut": ("errors", "graph only", "file-truncated"),
        "graph": ("incomplete", "graph only", None),
        "arrays": ("incomplete", "arrays only", None),
        "page": ("unreadable", None, "file-web-page"),
    }
    assert fleet.tally(rows) == "8 checkpoints: 2 ok, 2 incomplete, 3 with errors, 1 unreadable"
    assert not any(row.engines for row in rows if row.pair != "whole")


def test_the_frame_says_what_a_checkpoint_is(tree):
    for epoch in (1, 2, 7):
        shutil.copy("models/good/net-0000.params", f"models/good/net-{epoch:04d}.params")
    frame = mxinspect.survey(tree).set_index("path")
    row = frame.loc[os.path.join("models", "good", "net-symbol.json")]
    assert (row.epochs, row.mxnet_version, row.parameters) == ("0 to 2, 7", "1.9.1", 313)
    assert (row["dtypes"], row.inputs) == ("float32", "data: float32 N×3×H×W")
    assert row.params == os.path.join("models", "good", "net-0007.params")
    assert row.bytes == os.path.getsize(row.name) + os.path.getsize(row.params)
    assert frame.parameters.dtype == "Int64"


def test_a_quick_survey_does_not_call_unread_values_ok(tree):
    rows = by_folder(fleet.survey_rows(tree, quick=True))
    assert (rows["good"].status, rows["good"].same_arrays) == ("headers ok", None)


def test_a_graph_without_parameters_is_whole(tmp_path):
    builder = GraphBuilder()
    write(Model(builder.finish([builder.add("relu", "relu", builder.variable("data"))])), tmp_path)
    (row,) = fleet.survey_rows(tmp_path)
    assert (row.status, row.pair, row.parameters) == ("ok", "whole", 0)


def test_the_same_arrays_are_found_whatever_their_names_and_one_last_value_parts_them(tmp_path):
    values = np.arange(3 * CHUNK, dtype="float32")
    other = np.append(values[:-1], np.float32(0))
    files = {
        "a": {"x": values, "y": values[:2]},
        "b": {"x": other, "y": values[:2]},
        "c": {"q": values[:2], "p": values},
        "d": {"x": values, "y": values[1:3]},
        "e": {"x": other, "y": values[:2]},
    }
    for name, arrays in files.items():
        write(Model(None, tuple(Array.of(*each) for each in arrays.items())), tmp_path, name)
    assert [row.same_arrays for row in fleet.survey_rows(tmp_path)] == [1, 2, 1, None, 2]


def test_the_next_steps_that_mend_work_when_pasted(tree):
    os.rename("models", "-it's $HOME")
    rows = by_folder(fleet.survey_rows("-it's $HOME"))
    for name in ("stale", "structural"):
        words = shlex.split(rows[name].next_step)
        assert (words[1], "--unsafe" in words) == ("fix", name == "structural")
        assert main(words[1:]) == 0
    assert [row.finding for row in fleet.survey_rows("mended")] == ["op-no-cpu-kernel", None]


def test_a_spoilt_epoch_is_pointed_to_the_one_before(tmp_path):
    write(tiny_model(), tmp_path)
    shutil.copy(tmp_path / "model-0000.params", tmp_path / "model-0003.params")
    (tmp_path / "model-0004.params").write_bytes((tmp_path / "model-0000.params").read_bytes()[:600])
    (row,) = fleet.survey_rows(tmp_path)
    words = shlex.split(row.next_step)
    assert (row.status, words[-1], main(words[1:])) == ("errors", "--epoch=3", 0)


def test_the_exports_that_a_row_names_are_those_that_can_be_written(tmp_path):
    builder = GraphBuilder()
    alien = builder.finish([builder.add("_linalg_potrf", "factor", builder.variable("data"))])
    models = {dtype: tiny_model(dtype) for dtype in ("float32", "float64", "bfloat16")}
    models |= {"stale": tiny_model("float16", declared="float32"), "alien": Model(alien)}
    models |= {"graph": tiny_model()._replace(arrays=None), "arrays": tiny_model()._replace(graph=None)}
    for name, model in models.items():
        write(model, tmp_path / name)
    rows = by_folder(fleet.survey_rows(tmp_path))
    for name, row in rows.items():
        written = []
        for to in FORMATS:
            with contextlib.suppress(mxinspect.MxinspectError):
                mxinspect.load(row.path).export(tmp_path / "out" / name / to, to, prove=False)
                written.append(to)
        assert row.exports == ", ".join(written), name
    assert (rows["float32"].engines, rows["float32"].obstacles) == ("mxnet, onnx, torch", "")
    assert (rows["bfloat16"].engines, rows["float64"].engines) == ("mxnet, onnx, torch", "mxnet, torch")
    assert rows["alien"].obstacles == "onnx and torch: cannot take _linalg_potrf."
    assert (rows["alien"].engines, rows["graph"].exports) == ("mxnet", "")


def test_the_next_steps_that_export_work_when_pasted(tree):
    rows = by_folder(fleet.survey_rows(tree))
    for name, file in ("it's a copy", "net.onnx"), ("arrays", "net.safetensors"):
        assert main(shlex.split(rows[name].next_step)[1:]) == 0
        assert Path("exported", name, file).is_file()


def test_a_lone_file_is_pointed_to_its_likely_half(tmp_path):
    write(tiny_model(), tmp_path)
    os.rename(tmp_path / "model-0000.params", tmp_path / "other-0000.params")
    write(tiny_model(), tmp_path, "third")
    lone = [row for row in fleet.survey_rows(tmp_path) if row.status == "incomplete"]
    words = ["check", str(tmp_path / "model-symbol.json"), "--params", str(tmp_path / "other-0000.params")]
    assert [shlex.split(row.next_step)[1:] for row in lone] == [words, words]


def test_a_folder_that_cannot_be_read_costs_one_row(tree, monkeypatch):
    scandir = os.scandir

    def refusing(path):
        if os.path.basename(path) == "stale":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    *others, denied = sorted(fleet.survey_rows(tree), key=lambda row: row.path.endswith("stale"))
    assert (len(others), denied.status, denied.verdict) == (
        7,
        "unreadable",
        "cannot be read: Permission denied",
    )


@pytest.mark.parametrize("name", ["missing", "."])
def test_a_path_with_nothing_there_is_an_error(tmp_path, name):
    with pytest.raises(mxinspect.UnreadableFile):
        mxinspect.survey(tmp_path / name)


def test_progress_rises_and_cancel_stops_the_work(tree):
    shares = []

    def listen(message, share):
        shares.extend([share] * (share is not None))
        if len(shares) == 3:
            progress.cancel()

    progress = mxinspect.Progress(listen)
    with pytest.raises(mxinspect.Cancelled):
        mxinspect.survey(tree, progress=progress)
    assert shares == [0, 1 / 8, 2 / 8]


def test_a_folder_is_listed_and_an_archive_unpacked_no_more_often_for_holding_more(tmp_path, monkeypatch):
    calls = []
    for owner, name in ((file_systems.Disk, "paths_in"), (archives, "unpack")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args, real=real: calls.append(real) or real(*args))

    def passes(count):
        folder = tmp_path / str(count)
        for number in range(count):
            write(tiny_model(seed=number), folder, f"net{number}")
        with zipfile.ZipFile(tmp_path / "all.zip", "w") as packed:
            for file in folder.iterdir():
                packed.write(file, file.name)
        shutil.move(tmp_path / "all.zip", folder)
        calls.clear()
        assert len({row.same_arrays for row in fleet.survey_rows(folder)}) == count
        return len(calls)

    assert passes(3) == passes(9)


def test_names_for_a_mirror_are_distinct(tmp_path):
    graph = formats.graph_json(tiny_model().graph)
    for name in ("Net.json", "net-symbol.json", "net_2.json", "symbol.json"):
        (tmp_path / name).write_text(graph)
    assert [x.name for x in fleet.Tree([str(tmp_path)]).members] == ["Net", "net_2", "net_2_2", "model"]


@pytest.mark.mxnet
def test_the_forward_test_finds_what_no_check_can(tmp_path, needs_mxnet):
    builder = GraphBuilder()
    negative = builder.add("_minus_scalar", "less", builder.variable("data"), scalar=100)
    write(Model(builder.finish([builder.add("sqrt", "root", negative)])), tmp_path, "a")
    write(tiny_model(), tmp_path, "b")
    write(tiny_model()._replace(arrays=None), tmp_path, "c")
    broken, lone, good = fleet.survey_rows(tmp_path, forward=True)
    assert (broken.status, shlex.split(broken.next_step)[1]) == ("fails", "run")
    assert "NaN" in broken.forward
    assert (good.status, good.forward, lone.forward) == ("ok", "ok", "not run")


def test_the_weights_of_a_zoo_net_are_sent_to_the_fix_that_builds_its_graph(mx, tmp_path):
    net = mx.gluon.model_zoo.vision.get_model("mobilenet0.25", classes=3)
    net.initialize()
    net(mx.nd.zeros((1, 3, 32, 32)))
    net.save_parameters(str(tmp_path / "net.params"))
    (step,) = mxinspect.survey(tmp_path)["next_step"]
    assert step == f"mxinspect fix {tmp_path}/net.params -o mended/net --unsafe"
