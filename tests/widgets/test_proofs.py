"""The Inspector's casts and exports are proved unless the user says otherwise, and a proof can fail."""

import os

import numpy as np
import onnx
from playwright.sync_api import expect

import mxinspect
from tests.support import own_operators
from tests.support.checkpoints import tiny_model, write
from tests.support.digit_pictures import write_digits


def test_one_click_on_cast_gives_a_float16_file_that_keeps_its_accuracy(inspect, tmp_path):
    screen = inspect("mxinspect.example('overflow')")
    screen.tab("Cast")
    screen.click("Cast")
    expect(screen.result).to_contain_text("within the tolerance")
    expect(screen.result).to_have_attribute("data-tone", "ok")
    expect(screen.result.locator(".mxi-kept")).to_contain_text("norm_square")
    screen.click("Save…")
    screen.click("Save")
    expect(screen.notice).to_contain_text("Saved overflow-cast-symbol.json")

    saved = mxinspect.load(tmp_path / "overflow-cast")
    assert saved.arrays["conv2_weight"].dtype == np.float16
    labels = np.load(mxinspect.example("digits-labels"))["label"]
    scores = saved.forward(mxinspect.example("digits-inputs")).outputs[0]
    assert round(100 * np.mean(scores.argmax(1) == labels)) >= 94


def test_a_damaged_file_fails_to_verify(inspect, tmp_path):
    mxinspect.load(write(tiny_model(), tmp_path)).export(tmp_path / "right.onnx", prove=False)
    damaged = onnx.load(tmp_path / "right.onnx")
    (weight,) = (each for each in damaged.graph.initializer if each.name == "conv_weight")
    weight.CopyFrom(onnx.numpy_helper.from_array(-onnx.numpy_helper.to_array(weight), weight.name))
    onnx.save(damaged, tmp_path / "edited.onnx")
    screen = inspect("'model'")
    screen.tab("Export")
    screen.enter("File to verify", "edited.onnx")
    expect(screen.result).to_have_attribute("data-tone", "error")
    expect(screen.result).to_contain_text("conv")
    os.replace(tmp_path / "right.onnx", tmp_path / "edited.onnx")
    screen.come_back()
    expect(screen.result).to_have_count(0)
    screen.click("Verify")
    expect(screen.result).to_have_attribute("data-tone", "ok")


def test_a_search_carries_nothing_into_the_next(clicks):
    clicks.act("open_example", name="overflow")
    clicks.pin("conv2_fwd")
    dtypes = []
    for tolerance in ("0.05", "0.0005", "0.05"):
        assert not clicks.search(tolerance)
        dtypes.append(clicks.dtypes())
    assert dtypes[0] == dtypes[2] != dtypes[1] and dtypes[2]["conv2_fwd"] == "float32"


def test_cast_and_export_take_the_pictures_the_labels_and_the_tolerance(clicks, tmp_path):
    write_digits(tmp_path / "digits")
    clicks.act("open_example", name="digits")
    clicks.type(inputs="digits", labels="labels.npz")
    assert not clicks.cast("float64", prove=True)  # it runs nothing, so it has no use for them
    assert not clicks.cast("float16", prove=True)
    assert "12 labelled inputs" in " ".join(clicks.screen["plan"]["lines"])
    assert "scale=" not in clicks.screen["code"]
    clicks.act("export")
    assert "12 labelled inputs" in " ".join(clicks.screen["export"]["lines"])
    clicks.type(export_tolerance="1e-12", export_target="strict.onnx")
    clicks.act("export")
    assert clicks.screen["export"]["tone"] == "error" and not (tmp_path / "strict.onnx").exists()


def test_a_cast_that_nothing_can_run_is_amber_and_is_no_safe_cast(clicks, tmp_path):
    os.remove(write(tiny_model(), tmp_path))
    clicks.act("open", path="model-0000.params")
    clicks.type(inputs="left-from-another-checkpoint")
    assert clicks.search("")["tone"] == "error" and not clicks.screen["opened"]["cast"]
    clicks.cast(prove=True)
    assert clicks.screen["plan"]["tone"] == "warning" and clicks.screen["opened"]["cast"]


def test_class_subfolders_are_offered_and_give_the_labels(clicks, tmp_path):
    _, labels = write_digits(tmp_path / "digits")
    for file, label in zip(sorted((tmp_path / "digits").iterdir()), labels, strict=True):
        os.renames(file, tmp_path / "classes" / str(int(label)) / file.name)
    clicks.act("open_example", name="digits")
    clicks.act("use_values", files=[clicks.ask("folder", path="classes")["pictures"]])
    clicks.cast(prove=True)
    assert "12 labelled inputs" in " ".join(clicks.screen["plan"]["lines"])


def test_a_file_of_operators_runs_only_at_its_button_and_is_watched(inspect, tmp_path):
    write(own_operators.gated(), tmp_path)
    (tmp_path / "ops.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n{own_operators.REPLACEMENT}")
    screen = inspect("'model'")
    screen.tab("Findings")
    screen.field("File of operators").fill("ops.py")
    screen.click("Open")
    screen.tab("Findings")
    assert not (tmp_path / "ran").exists()
    screen.click("Use its operators")
    expect(screen.root.locator("[data-code=op-supplied]")).to_be_visible()
    expect(screen.root.locator("[data-code=op-custom]")).to_have_count(0)
    assert screen.code().endswith("ckpt = ckpt.with_operators('ops.py')")
    (tmp_path / "ops.py").write_text("")
    screen.come_back()
    expect(screen.verdict).to_contain_text("Changed or removed since it was opened: ops.py")
    screen.click("Open again")
    expect(screen.root.locator("[data-code=op-custom]")).to_be_attached()
