"""Opening, fixing, casting, testing and saving, in real JupyterLab."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import mxinspect
from mxinspect.model import Array
from tests.support.checkpoints import tiny_model, write
from tests.support.faults import retyped, with_value

MIXED = "mxinspect.example('mixed-dtypes')"


def fill_of(card):
    return card.locator("rect").first.evaluate("(rect) => getComputedStyle(rect).fill")


def test_a_broken_checkpoint_is_fixed_cast_run_and_saved(inspect, mx, tmp_path, monkeypatch):
    screen = inspect()
    screen.root.get_by_role("button", name="mixed-dtypes").click()
    head = screen.card("head_dense0_fwd")
    expect(screen.verdict).to_contain_text("2 errors")
    expect(screen.rows("mismatches")).to_have_count(5)
    expect(head).to_have_attribute("data-dtype", "float16")
    expect(head).to_contain_class("mxg-error")
    broken_fill = fill_of(head)

    expect(screen.root).not_to_contain_text("Reading the values")
    screen.click("Fix")
    expect(screen.notice).to_contain_text("Applied: Widen head_dense0_fwd")
    expect(screen.verdict).to_contain_text("No errors")
    expect(screen.root.locator("[data-table=mismatches]")).to_contain_text("No mismatches")
    expect(screen.rows("mismatches")).to_have_count(0)
    expect(head).to_have_attribute("data-dtype", "float32")
    expect(screen.root.locator(".mxg-card.mxg-error")).to_have_count(0)
    assert fill_of(head) != broken_fill

    screen.cast("float16")
    expect(head).to_have_attribute("data-dtype", "float16")
    screen.tab("Forward")
    screen.click("Run forward test")
    expect(screen.result).to_contain_text("Ran with")
    expect(screen.result).to_contain_text("Error against the original")
    expect(screen.root.locator(".mxi-grid:visible")).to_contain_text("1×10")

    expect(screen.root).to_contain_text("Not saved yet")
    screen.click("Save…")
    screen.enter("Prefix", "half")
    expect(screen.notice).to_contain_text("Saved half-symbol.json and half-0000.params")
    expect(screen.root).not_to_contain_text("Not saved yet")
    _, weights, _ = mx.model.load_checkpoint(str(tmp_path / "half"), 0)
    assert weights["head_dense0_weight"].dtype == np.float16

    # The Code tab's lines, run elsewhere, write the very same files.
    (tmp_path / "again").mkdir()
    monkeypatch.chdir(tmp_path / "again")
    code = screen.code()
    for _ in range(2):  # the second time, the files are there
        exec(code, {})
    for name in ("half-symbol.json", "half-0000.params"):
        assert Path(name).read_bytes() == (tmp_path / name).read_bytes()


def test_the_mismatch_table_and_the_graph_select_each_other(inspect):
    screen = inspect(MIXED)
    screen.row("mismatches", "block_conv1_weight").click()
    expect(screen.root.locator(".mxg-card.mxg-selected")).to_have_attribute("data-name", "block_conv1_fwd")
    screen.card("head_dense0_fwd").get_by_text("FullyConnected", exact=True).click()
    selected = screen.root.locator("[data-table=mismatches] tr[aria-selected=true] td:first-child")
    expect(selected).to_have_text(["head_dense0_weight", "head_dense0_bias"])


def test_undo_and_redo_move_the_checkpoint_and_its_code(inspect, tmp_path):
    write(tiny_model(), tmp_path)
    screen = inspect("'model'")
    expect(screen.button("Undo")).to_be_disabled()
    screen.cast("float64")
    assert screen.saved_dtypes()["conv_weight"] == "float64"
    screen.click("Undo")
    expect(screen.card("conv")).to_have_attribute("data-dtype", "float32")
    assert screen.saved_dtypes()["conv_weight"] == "float32"
    assert "float64" not in screen.code()
    screen.click("Redo")
    expect(screen.card("conv")).to_have_attribute("data-dtype", "float64")
    assert screen.saved_dtypes()["conv_weight"] == "float64"
    assert "float64" in screen.code()


def test_inputs_can_be_stated(inspect, tmp_path, needs_mxnet):
    write(tiny_model(), tmp_path)
    screen = inspect("'model'")
    expect(screen.field("Shape of data")).to_have_attribute("placeholder", re.compile("^1×3×"))
    screen.enter("Shape of data", "wide")
    expect(screen.notice).to_contain_text("'wide' is not a shape")
    screen.enter("Shape of data", "7x3x8x8")
    expect(screen.root.locator(".mxg-edge-label").filter(has_text="7×4×6×6").first).to_be_visible()
    screen.field("Dtype of data").select_option("float16")
    expect(screen.verdict).to_contain_text("1 error")
    screen.field("Dtype of data").select_option("")
    expect(screen.verdict).to_contain_text("No problems")

    np.savez(tmp_path / "three.npz", data=np.ones((3, 3, 8, 8), "float32"))
    screen.tab("Forward")
    screen.click("Run forward test")
    expect(screen.root.locator(".mxi-grid:visible")).to_contain_text("7×5")
    screen.field("Input values").fill("three.npz")
    screen.click("Run forward test")
    expect(screen.root.locator(".mxi-grid:visible")).to_contain_text("3×5")


def test_saving_replaces_files_only_after_a_second_click(inspect, tmp_path):
    write(tiny_model(), tmp_path)
    write(tiny_model(), tmp_path, "source")
    before = (tmp_path / "model-0000.params").read_bytes()
    screen = inspect("'source'")
    screen.cast("float64")
    screen.click("Save…")
    screen.enter("Prefix", "source")
    expect(screen.notice).to_contain_text("this work came from that file")
    expect(screen.button("Replace")).to_have_count(0)
    screen.enter("Prefix", "model")
    expect(screen.button("Replace")).to_be_visible()
    screen.field("Prefix").fill("another")
    expect(screen.button("Replace")).to_have_count(0)
    screen.enter("Prefix", "model")
    expect(screen.button("Replace")).to_be_visible()
    assert (tmp_path / "model-0000.params").read_bytes() == before
    screen.click("Replace")
    expect(screen.notice).to_contain_text("Saved model-symbol.json")
    assert set(mxinspect.load(tmp_path / "model").parameters()["dtype"]) == {"float64"}
    expect(screen.root).to_contain_text("Saved as model-symbol.json and model-0000.params.")
    screen.notebook.value("__import__('os').remove('model-0000.params')")
    expect(screen.root).to_contain_text("Not saved yet")
    expect(screen.notice).to_have_count(0)
    screen.field("Prefix").fill("model.HTML")
    screen.click("Write report")
    expect(screen.notice).to_contain_text("Wrote model.html")
    assert "conv_weight" in (tmp_path / "model.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no such file"), (b"<!DOCTYPE html><html>", "web page"), (b'{"nodes": [{"op": "nu', "cut short")],
)
def test_a_bad_file_gives_one_line_and_the_inspector_goes_on(inspect, tmp_path, content, cause):
    if content:
        (tmp_path / "bad-symbol.json").write_bytes(content)
    screen = inspect("'bad-symbol.json'")
    expect(screen.notice).to_contain_text(re.compile(f"bad-symbol.json: .*{cause}"))
    expect(screen.notice.locator("details")).to_have_count(0)
    assert screen.notebook.value("inspector0.checkpoint") is None

    write(tiny_model(), tmp_path)
    screen.enter("Path", "model")
    expect(screen.verdict).to_contain_text("No problems")
    screen.enter("Path", "bad-symbol.json")
    expect(screen.notice).to_contain_text(cause)
    assert "conv_weight" in screen.saved_dtypes()


def test_the_folder_browser_opens_a_checkpoint_and_pairs_arrays_with_it(inspect, tmp_path):
    folder = tmp_path / "模型 one"
    folder.mkdir()
    write(tiny_model(), folder)
    write(tiny_model("float64"), folder, "other")
    screen = inspect()
    screen.root.get_by_role("button", name="模型 one/").click()
    screen.root.get_by_role("button", name="model-symbol.json").click()
    expect(screen.card("conv")).to_have_attribute("data-dtype", "float32")
    screen.click("Browse")
    screen.root.locator("li", has_text="other-0000.params").get_by_text("use as arrays").click()
    expect(screen.card("conv")).to_have_attribute("data-dtype", "float64")


def test_an_unsafe_fix_is_shown_first_and_applied_by_a_confirming_click(inspect):
    screen = inspect("mxinspect.example('structural-names')")
    expect(screen.button("Fix")).to_have_count(0)
    screen.field("Filter findings").fill("nothing like it")
    screen.click("Review fix…")
    finding = screen.root.locator("[data-code=names-structural]")
    broken = mxinspect.load(mxinspect.example("structural-names"))
    old, new = (finding.locator(f".mxi-renames span:nth-child(3n + {n})") for n in (1, 3))
    expect(old).to_have_count(len(broken.arrays))
    fixed = broken.fix(unsafe=True)
    for before, after in zip(old.all_inner_texts(), new.all_inner_texts(), strict=True):
        assert np.array_equal(broken.arrays[before], fixed.arrays[after])
    expect(finding).to_contain_text("is missing in file")
    expect(finding).to_contain_text("a reasoned guess")
    assert "0.0.weight" in screen.saved_dtypes()
    screen.click("Apply the guess")
    expect(screen.verdict).to_contain_text("No problems")
    assert "stem_conv0_weight" in screen.saved_dtypes()
    assert "fix(unsafe=True, codes=['names-structural'])" in screen.code()


def test_one_finding_is_fixed_alone(inspect, tmp_path):
    model = retyped(tiny_model(), dense_bias="float16")
    write(model._replace(arrays=tuple(array._replace(kind=None) for array in model.arrays)), tmp_path)
    screen = inspect("'model'")
    screen.tab("Findings")
    findings = screen.root.locator(".mxi-finding")
    expect(findings).to_have_count(2)
    screen.root.locator("[data-code=dtype-array]").get_by_role("button", name="Apply").click()
    expect(findings).to_have_count(1)
    assert screen.saved_dtypes()["dense_bias"] == "float32"


def test_the_scan_of_values_adds_its_findings_after_the_first_drawing(inspect, tmp_path):
    write(with_value(tiny_model(), "conv_weight", np.nan), tmp_path)
    screen = inspect("'model'")
    expect(screen.verdict).to_contain_text("NaN")
    expect(screen.card("conv")).to_contain_class("mxg-error")
    expect(screen.button("Fix")).to_have_count(0)


def test_the_newest_epoch_opens_and_the_others_are_offered(inspect, tmp_path):
    write(tiny_model("float64"), tmp_path, epoch=3)
    write(tiny_model(), tmp_path, epoch=12)
    screen = inspect("'model'")
    expect(screen.field("Epoch")).to_have_value("12")
    screen.field("Epoch").select_option("3")
    expect(screen.card("conv")).to_have_attribute("data-dtype", "float64")


def test_a_graph_with_two_possible_params_files_lists_both(inspect, tmp_path):
    for name, dtype in (("early", "float32"), ("late", "float64")):
        os.replace(write(tiny_model(dtype), tmp_path, name), tmp_path / "deploy.json")
    screen = inspect("'deploy.json'")
    expect(screen.card("conv")).to_be_visible()
    candidates = ["deploy.json + early-0000.params", "deploy.json + late-0000.params"]
    expect(screen.notice.locator(".mxi-candidates button")).to_have_text(candidates)
    screen.click(candidates[1])
    expect(screen.card("conv")).to_have_attribute("data-dtype", "float64")


def test_the_sound_file_of_a_pair_is_shown(inspect, tmp_path):
    screen = inspect("mxinspect.example('truncated')")
    expect(screen.verdict).to_contain_text("truncated-0000.params: cut short")
    expect(screen.card("stem_conv0_fwd")).to_be_visible()

    Path(write(tiny_model(), tmp_path)).write_text("<!DOCTYPE html><html>")
    screen.enter("Path", "model-symbol.json")
    expect(screen.verdict).to_contain_text("web page")
    screen.tab("Parameters")
    screen.row("parameters", "conv_weight").click()
    expect(screen.details).to_contain_text("4×3×3×3")


def test_the_stock_loading_code_loads_what_was_saved(inspect, mx, tmp_path, monkeypatch):
    write(tiny_model("float64", declared="float32"), tmp_path)
    screen = inspect("'model'")
    screen.click("Fix")
    expect(screen.verdict).to_contain_text("No problems")
    screen.click("Save…")
    screen.click("Save")
    expect(screen.notice).to_contain_text("Saved model-fixed-symbol.json")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(np, "bool", bool, raising=False)  # so that what the code sets is taken back
    stock = {}
    exec(screen.code("stock"), stock)
    output = stock["predict"](np.ones((2, 3, 8, 8))).asnumpy()
    assert (output.shape, output.dtype) == ((2, 5), np.float64)


def test_two_inspectors_do_not_disturb_each_other(inspect):
    first, second = inspect(MIXED), inspect(MIXED)
    first.row("mismatches", "head_dense0_bias").click()
    second.click("Fix")
    expect(second.verdict).to_contain_text("No errors")
    second.cast("float64")
    expect(first.rows("mismatches")).to_have_count(5)
    expect(first.details.locator("h3")).to_have_text("head_dense0_bias")
    expect(second.root.locator(".mxg-selected")).to_have_count(0)
    assert first.saved_dtypes()["stem_conv0_weight"] == "float16"
    assert second.saved_dtypes()["stem_conv0_weight"] == "float64"


def test_a_pair_of_100_mb_is_uploaded_and_its_cast_downloaded(inspect, tmp_path):
    model = tiny_model()
    large = np.random.default_rng(0).random(25_000_000, "float32")
    arrays = (*model.arrays, Array.of("spare", large))
    (tmp_path / "mine").mkdir()
    write(model._replace(arrays=arrays), tmp_path / "mine")
    files = sorted((tmp_path / "mine").iterdir())
    screen = inspect()
    screen.upload(*files)
    expect(screen.card("conv")).to_be_visible()
    assert sorted(os.listdir(tmp_path / "uploads/1")) == [file.name for file in files]
    assert all(file.read_bytes() == (tmp_path / "uploads/1" / file.name).read_bytes() for file in files)

    screen.cast("float16")
    screen.click("Save…")
    download = screen.download("Download")
    assert download.suggested_filename == "model-cast.zip"
    download.save_as(tmp_path / "got.zip")
    assert not mxinspect.diff(tmp_path / "got.zip", mxinspect.load(tmp_path / "mine").cast("float16"))


def test_an_archive_is_uploaded_and_replaces_no_earlier_upload(inspect, tmp_path):
    screen = inspect()
    for dtype in ("float32", "float64"):
        (tmp_path / dtype).mkdir()
        write(tiny_model(dtype), tmp_path / dtype)
        screen.upload(shutil.make_archive(str(tmp_path / "model"), "gztar", tmp_path / dtype))
        expect(screen.card("conv")).to_have_attribute("data-dtype", dtype)
    assert set(mxinspect.load(tmp_path / "uploads/1/model.tar.gz").parameters()["dtype"]) == {"float32"}


def test_an_upload_over_the_limit_gets_a_message(inspect, tmp_path):
    with open(tmp_path / "huge.params", "wb") as file:
        file.truncate(3 << 29)
    screen = inspect()
    screen.upload(tmp_path / "huge.params")
    expect(screen.notice).to_contain_text("huge.params: its 1.50 GiB is over the upload limit of 1.00 GiB")
    assert not (tmp_path / "uploads").exists()
    screen.enter("Path", mxinspect.example("digits"))
    expect(screen.verdict).to_be_visible()
    expect(screen.notice).to_have_count(0)


def test_a_cancelled_upload_leaves_nothing(inspect, tmp_path):
    with open(tmp_path / "large.params", "wb") as file:
        file.truncate(1 << 30)
    screen = inspect()
    screen.upload(tmp_path / "large.params")
    screen.click("Cancel")
    expect(screen.notice).to_contain_text("Cancelled")
    expect(screen.notice).to_have_attribute("data-tone", "note")
    assert os.listdir(tmp_path / "uploads") == []


def test_a_reloaded_page_shows_the_current_state(inspect):
    screen = inspect(MIXED)
    screen.click("Fix")
    expect(screen.verdict).to_contain_text("No errors")
    screen.enter("Input values", "pictures")
    screen.enter("Pixel mean", "0.5")
    screen.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    screen.page.reload()
    expect(screen.field("Input values")).to_have_value("pictures")
    expect(screen.field("Pixel mean")).to_have_value("0.5")
    expect(screen.verdict).to_contain_text("No errors")
    screen.click("Undo")
    expect(screen.verdict).to_contain_text("2 errors")
