"""Each result and question goes when the checkpoint, a file or a setting that it came from changes."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import mxinspect
from mxinspect.model import Array, Model
from mxinspect.widgets import screen
from tests.support.checkpoints import tiny_model, write
from tests.support.digit_pictures import write_digits
from tests.support.faults import retyped

BROKEN = retyped(tiny_model(), dense_bias="float16")


def test_replace_answers_only_the_question_that_is_still_true(clicks, tmp_path):
    write(tiny_model("float64"), tmp_path, "model-fixed")
    taken = tmp_path / "model-fixed-0000.params"
    before = taken.read_bytes()
    clicks.act("open", path=write(BROKEN, tmp_path))
    clicks.act("fix")
    assert clicks.act("save")["replace"]
    clicks.type(prefix="other")
    assert clicks.screen["notice"] is None
    assert "Nothing was replaced" in clicks.replace()["text"]
    assert taken.read_bytes() == before and not list(tmp_path.glob("other*"))

    assert clicks.save("model-fixed")["replace"]
    taken.write_bytes(b"newer work")
    assert "Nothing was replaced" in clicks.replace()["text"]
    clicks.save("model-fixed")
    assert clicks.replace()["text"].startswith("Saved model-fixed")


def test_a_forward_result_follows_its_pictures_their_scale_and_its_device(clicks, tmp_path):
    write_digits(tmp_path / "digits", 3)
    clicks.act("open_example", name="digits")
    clicks.type(inputs="digits")
    clicks.act("forward")
    clicks.type(outputs_file="digits/outputs.npz", dtype="bfloat16")  # it depends on neither
    clicks.act("save_outputs")
    for name, other in {"inputs": "", "scale": "1", "channels": "BGR", "device": "onnx cpu"}.items():
        assert len(clicks.screen["forward"]["pictures"]) == 3
        was = clicks.setting(name)
        clicks.type(**{name: other})
        assert clicks.screen["forward"] is None
        assert clicks.act("save_outputs")["text"] == "Run the forward test first."
        clicks.type(**{name: was})
    shutil.copy("digits/digit 00.png", "digits/more.png")
    clicks.act("report")
    assert clicks.screen["forward"] is None and "evidence=" not in clicks.screen["code"]


def test_a_checkpoint_whose_files_change_is_marked_and_loses_its_results(clicks, tmp_path):
    clicks.act("open", path=write(tiny_model(), tmp_path))
    clicks.act("diff")
    assert clicks.screen["diff"] and not clicks.screen["disk"]["changedFiles"]
    os.remove("model-0000.params")
    clicks.workbench.check_disk()
    assert clicks.screen["disk"]["changedFiles"] == "model-0000.params" and not clicks.screen["diff"]


def test_a_cancel_after_the_last_trial_leaves_the_checkpoint_as_it_was(clicks, monkeypatch):
    table = screen.layer_table
    monkeypatch.setattr(screen, "layer_table", lambda found: clicks.ask("cancel") or table(found))
    clicks.act("open_example", name="overflow")
    assert clicks.search()["text"] == "Cancelled."
    assert set(clicks.dtypes("parameters").values()) == {"float32"}
    assert not (clicks.screen["plan"] or clicks.screen["comparison"] or clicks.screen["opened"]["undo"])


def test_an_export_whose_name_is_edited_while_it_runs_still_reports(clicks, monkeypatch):
    sheet = screen.sheet
    monkeypatch.setattr(screen, "sheet", lambda *a, **k: clicks.type(export_target="next") or sheet(*a, **k))
    clicks.act("open_example", name="digits")
    clicks.type(export_format="safetensors")
    assert "Wrote digits.safetensors" in clicks.act("export")["text"]


def test_rows_of_a_survey_get_their_own_names_and_keep_their_changes(clicks, tmp_path):
    for folder in ("a", "b/c", "b-c"):
        write(BROKEN, tmp_path / "zoo" / folder)
    clicks.act("open", path="zoo")
    names = set()
    for folder in ("a", "b/c", "b-c"):
        clicks.open_row(f"{folder}/model-symbol.json")
        clicks.act("fix")
        names.add(clicks.setting("prefix"))
    assert len(names) == 3 and "a-model-fixed" in names
    clicks.act("back_to_survey")
    assert [row[2] for row in clicks.ask("survey_table")["rows"]] == ["not saved"] * 3
    for unsaved in clicks.screen["unsaved"]:
        exec(unsaved["code"], variables := {})
        assert variables["ckpt"].check().tone == "ok"

    clicks.open_row("a/model-symbol.json")
    assert clicks.dtypes("parameters")["dense_bias"] == "float32"
    clicks.act("save")
    assert len(clicks.screen["unsaved"]) == 2
    assert {row[0]: row[2] for row in clicks.ask("survey_table")["rows"]}["a/model-symbol.json"] == (
        "saved as a-model-fixed-symbol.json and a-model-fixed-0000.params"
    )
    clicks.act("undo")
    assert clicks.screen["opened"]["path"] == "zoo/a/model-symbol.json"
    assert clicks.dtypes("parameters")["dense_bias"] == "float16"


def test_rows_epochs_and_code_survive_a_change_of_the_working_folder(clicks, tmp_path):
    write(BROKEN, tmp_path / "zoo" / "a", epoch=1)
    write(BROKEN, tmp_path / "zoo" / "a", epoch=2)
    write(tiny_model(), tmp_path / "zoo" / "b")
    write(tiny_model("float64"), tmp_path / "elsewhere" / "zoo" / "b")  # a decoy
    clicks.act("open", path="zoo")
    clicks.open_row("a/model-symbol.json")
    os.chdir("elsewhere")
    assert not clicks.act("open_epoch", epoch=1)
    clicks.act("fix")
    clicks.save("out")
    os.chdir(tmp_path / "zoo")
    clicks.workbench.check_disk()
    exec(clicks.screen["code"], variables := {})
    assert variables["ckpt"].check().tone == "ok" and not list(Path().glob("out*"))
    clicks.save(str(tmp_path / "elsewhere" / "again"))
    os.chdir(tmp_path / "elsewhere")
    assert "'again-0000.params'" in clicks.look("loading_code").replace('"', "'")
    clicks.open_row("b/model-symbol.json")
    assert set(clicks.dtypes("parameters").values()) == {"float32"}


def test_uploaded_labels_go_beside_the_pictures(clicks, tmp_path):
    write_digits(tmp_path / "digits", 3)
    clicks.act("open_example", name="digits")
    clicks.upload(*Path("digits").iterdir())
    clicks.upload("labels.npz")
    assert (clicks.setting("inputs"), clicks.setting("labels")) == ("uploads/1", "uploads/2/labels.npz")
    np.savez("y.npz", np.arange(3))
    clicks.upload("y.npz", mxinspect.example("digits-inputs"))
    assert clicks.setting("inputs") == "uploads/3/digits-inputs.npz"
    assert clicks.setting("labels") == "uploads/3/y.npz"


@pytest.mark.parametrize("other", ["1", "model-0001.params"])
@pytest.mark.parametrize("has_graph", [True, False])
def test_diff_takes_an_epoch_or_a_file_with_or_without_a_graph(clicks, tmp_path, other, has_graph):
    write(tiny_model(seed=1), tmp_path, epoch=1)
    symbol = write(tiny_model(), tmp_path, epoch=2)
    if not has_graph:
        os.remove(symbol)
    clicks.act("open", path="model-0002.params")
    clicks.type(diff_params=other)
    assert not clicks.act("diff")
    assert clicks.screen["diff"]["headline"] == "8 arrays changed."


def test_arrays_that_share_a_name_show_their_own_values(clicks, tmp_path):
    model = tiny_model()
    twin = Array.of("conv_bias", np.full(4, 7, "float32"), "aux")
    clicks.act("open", path=write(Model(model.graph, (*model.arrays, twin)), tmp_path))
    table = clicks.table("parameters")
    first, last = (index for index, row in enumerate(table["rows"]) if row[0] == "conv_bias")
    assert table["nodes"][first] is None  # so a click selects the array itself
    arg, aux = (clicks.look("statistics", index=index, target="float16") for index in (first, last))
    assert (arg["name"], aux["name"]) == ("arg:conv_bias", "aux:conv_bias")
    assert aux["mean"] == "7" != arg["mean"]


def test_nodes_has_the_guessed_shapes_that_the_graph_shows(clicks):
    clicks.act("open_example", name="digits")
    table = clicks.table("nodes")
    assert table["columns"][-1] == "guessed_shape" and table["rows"][-1][-1] == "1×10"


@pytest.mark.parametrize("is_archive", [False, True])
def test_one_whole_pair_among_broken_ones_opens_as_a_survey(clicks, tmp_path, is_archive):
    write(tiny_model(), tmp_path / "zoo" / "a")
    (tmp_path / "zoo" / "b").mkdir()
    Path("zoo/b/cut-0030.params").write_bytes(Path("zoo/a/model-0000.params").read_bytes()[:200])
    path = shutil.make_archive("zoo", "zip", "zoo") if is_archive else "zoo"
    assert "inputs are for one" in clicks.act("open", path=path, inputs={"data": "2x3x8x8"})["text"]
    clicks.act("open", path=path)
    assert clicks.screen["opened"]["isSurvey"] and clicks.screen["survey"]["tone"] == "error"
    assert [row[0] for row in clicks.ask("survey_table")["rows"]] == [
        "b/cut-0030.params",
        "a/model-symbol.json",
    ]
    clicks.open_row("a/model-symbol.json")
    assert clicks.screen["opened"]["files"] == ["model-symbol.json", "model-0000.params"]


def test_another_epoch_keeps_the_inputs_that_were_given(clicks, tmp_path):
    for epoch in (1, 2):
        write(tiny_model(), tmp_path, epoch=epoch)
    clicks.act("open", path="model", inputs={"data": "2x3x8x8"})
    clicks.act("open_epoch", epoch=1)
    assert clicks.screen["opened"]["inputs"][0]["givenShape"] == "2×3×8×8"


def test_a_deleted_working_folder_does_not_stop_work_on_absolute_paths(clicks, tmp_path):
    os.mkdir("gone")
    os.chdir("gone")
    os.rmdir(tmp_path / "gone")
    assert not clicks.act("open_example", name="digits")
    assert clicks.save(str(tmp_path / "out"))["tone"] == "ok"
