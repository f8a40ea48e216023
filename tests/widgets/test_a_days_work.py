"""In real JupyterLab: one checkpoint after another, surveys, cuts and exports, and a kernel that goes."""

import json
import zipfile

import numpy as np
import onnxruntime
import safetensors.numpy
from playwright.sync_api import expect

import mxinspect
from tests.support import gluoncv_zoo, quantized_nets
from tests.support.browser import wait_for_kernel
from tests.support.checkpoints import tiny_model, write
from tests.support.fleets import make_fleet


def select(screen, name, operator):
    screen.wait_until_idle()
    screen.card(name).get_by_text(operator, exact=True).click()
    expect(screen.details.locator("h3")).to_have_text(name)


def test_paths_are_taken_as_people_give_them_and_nothing_typed_outlives_its_checkpoint(
    inspect, lab, tmp_path
):
    write(tiny_model(), lab.root / "my models", "net")
    write(tiny_model("float64"), lab.root / "my models", "wide")
    write(tiny_model("float16", declared="float32"), tmp_path / "here", "stale")
    screen = inspect("'my models/net-symbol.json'")  # as Copy Path gives it
    expect(screen.card("conv")).to_have_attribute("data-dtype", "float32")
    screen.field("Filter parameters").fill("no such array")
    screen.click("Save…")
    screen.field("Prefix").fill("for-the-first")
    screen.enter("Params file", "wide-0000.params")
    expect(screen.card("conv")).to_have_attribute("data-dtype", "float64")
    expect(screen.rows("parameters")).to_have_count(8)
    screen.click("Save…")
    expect(screen.field("Prefix")).to_have_value("net-copy")

    screen.enter("Path", '"here/stale"')
    expect(screen.verdict).to_contain_text("error")
    screen.tab("Findings")
    screen.field("Filter findings").fill("declared fp16")
    expect(screen.root.locator(".mxi-finding")).to_have_attribute("data-code", "dtype-declared")
    screen.field("Filter findings").fill("nothing like it")
    screen.enter("Path", "gone/net")
    expect(screen.notice).to_contain_text(f"Looked for gone/net in {tmp_path} and {lab.root}.")
    screen.enter("Path", "here")
    expect(screen.verdict).to_be_visible()
    screen.tab("Findings")
    expect(screen.field("Filter findings")).to_have_value("")
    expect(screen.root.locator("[data-code=dtype-declared]")).to_be_visible()

    screen.click("Browse")
    entries = screen.root.locator(".mxi-browser .mxi-entry")
    expect(entries).to_have_count(3)
    entries.first.press("Enter")
    expect(entries.filter(has_text="here/")).to_be_focused()
    screen.page.keyboard.press("Enter")
    expect(entries).to_have_count(3)
    expect(entries.first).to_be_focused()

    file = screen.notebook.folder / "inspect.ipynb"
    assert not json.loads(file.read_text())["cells"]
    with screen.page.expect_response(
        lambda response: response.request.method == "PUT" and ".ipynb" in response.url
    ):
        screen.field("Path").press("Control+s")
    assert "my models/net" in file.read_text()


def test_a_narrow_screen_keeps_the_verdict_legible_and_an_arrays_range_in_sight(inspect):
    screen = inspect("mxinspect.example('structural-names')")
    screen.root.evaluate("(root) => (root.style.width = '360px')")  # 800 pixels, with the file browser open
    assert screen.verdict.bounding_box()["width"] > 200
    assert screen.root.evaluate("(root) => root.scrollWidth <= root.clientWidth")
    screen.root.evaluate("(root) => (root.style.width = '620px')")
    screen.enter("Path", mxinspect.example("mixed-dtypes"))
    screen.row("mismatches", "head_dense0_weight").click()
    for part in (screen.details.get_by_text("range", exact=True), screen.details.locator(".mxi-histogram")):
        expect(part).to_be_in_viewport(ratio=1)


def test_in_a_low_window_a_click_on_a_row_brings_its_details_into_sight(inspect):
    screen = inspect("mxinspect.example('digits')")
    size = screen.page.viewport_size
    screen.page.set_viewport_size({"width": 1280, "height": 720})
    try:
        row = screen.row("parameters", "head_dense0_weight")
        row.evaluate("(row) => row.scrollIntoView({ block: 'start' })")
        row.press("Enter")
        expect(screen.details.locator("h3")).to_have_text("head_dense0_weight")
        expect(screen.details).to_be_in_viewport(ratio=0.9)
        expect(row).to_be_focused()
    finally:
        screen.page.set_viewport_size(size)
    screen.field("Filter parameters").fill("arg:head_dense0_weight")
    expect(screen.rows("parameters")).to_have_count(1)
    screen.field("Filter parameters").fill("aux:head_dense0_weight")
    expect(screen.rows("parameters")).to_have_count(0)


def test_a_tree_is_surveyed_sorted_and_opened_row_by_row(inspect, tmp_path):
    make_fleet(tmp_path / "models")
    screen = inspect("'models'")
    rows, tally = screen.rows("survey"), screen.root.locator(".mxi-tally")
    expect(rows).to_have_count(8)
    expect(tally).to_contain_text("8 checkpoints: 2 ok")
    screen.click("status")
    expect(rows.first).to_contain_text("unreadable")
    order = rows.locator("td:first-child").all_inner_texts()
    focused = screen.page.locator(".mxi-inspector:focus-within")
    screen.row("survey", "stale/net-symbol.json").press("Enter")
    expect(screen.verdict).to_contain_text("error")
    expect(tally).to_be_hidden()
    expect(focused).to_have_count(1)
    screen.wait_until_idle()
    screen.button("Fix").press("Enter")
    expect(screen.verdict).to_contain_text("No errors")
    screen.wait_until_idle()
    expect(focused).to_have_count(1)
    screen.click("Back to the survey")
    expect(screen.row("survey", "stale/net-symbol.json")).to_be_focused()
    expect(screen.row("survey", "stale/net-symbol.json")).to_contain_text("not saved")
    expect(rows.locator("td:first-child")).to_have_text(order)
    with open(screen.download("Export CSV").path(), encoding="utf-8-sig") as file:
        assert [line.split(",")[0] for line in file][1:] == [f"models/{path}" for path in order]

    screen.row("survey", "arrays/net-0000.params").click()
    expect(screen.verdict).to_be_visible()
    screen.tab("Export")
    expect(screen.field("Export to")).to_have_value("arrays-net.safetensors")
    screen.click("Back to the survey")
    screen.row("survey", "page/net-symbol.json").click()
    expect(screen.notice).to_contain_text("web page")
    screen.click("Back to the survey")
    screen.click("Run the forward tests")
    expect(screen.root.locator(".mxi-task")).to_contain_text("Surveying")
    screen.click("Cancel")
    expect(screen.notice).to_contain_text("Cancelled")
    expect(rows).to_have_count(8)
    screen.click("Back to net-0000.params")
    screen.click("Undo")
    expect(screen.root).to_contain_text("Not saved yet")


def test_a_graph_is_cut_at_a_node_and_the_nodes_values_are_shown(inspect, tmp_path, monkeypatch):
    write(tiny_model(), tmp_path)
    data = np.random.default_rng(0).normal(size=(2, 3, 8, 8)).astype("float32")
    np.savez(tmp_path / "batch.npz", data=data)
    screen = inspect("'model'")
    screen.field("Input values").fill("batch.npz")
    screen.tab("Forward")
    expect(screen.field("Engine and device")).to_contain_text("ONNX Runtime")
    screen.field("Engine and device").select_option("onnx cpu")
    screen.click("Run forward test")
    expect(screen.result).to_contain_text("Ran with ONNX Runtime")
    select(screen, "conv", "Convolution")
    screen.click("Show its values")
    saved = mxinspect.load(tmp_path / "model").arrays
    windows = np.lib.stride_tricks.sliding_window_view(data, (3, 3), (2, 3))
    wanted = np.einsum("nchwij,ocij->nhwo", windows, saved["conv_weight"]) + saved["conv_bias"]
    shown = screen.details.locator(".mxi-output")
    expect(shown).to_contain_text("2×4×6×6")
    extent = shown.locator(".mxi-facts span").nth(1).inner_text()
    assert np.allclose([*map(float, extent.split(" to "))], [wanted.min(), wanted.max()], rtol=0.01)

    select(screen, "pool", "Pooling")
    screen.click("End the graph here")
    expect(screen.card("dense")).to_have_count(0)
    select(screen, "conv", "Convolution")
    expect(screen.button("Show its values")).to_have_count(0)
    screen.click("Start here")
    expect(screen.field("Shape of data")).to_have_attribute("placeholder", "1×4×6×6")
    monkeypatch.chdir(tmp_path)
    exec(screen.code(), variables := {})
    assert set(variables["ckpt"].arrays) == set(screen.saved_dtypes()) == {x for x in saved if x[:2] == "bn"}
    screen.click("Undo")
    screen.click("Undo")
    expect(screen.card("dense")).to_be_visible()
    screen.tab("Cut")
    screen.enter("Outputs", "relu, pol")
    expect(screen.notice).to_contain_text("The nearest: pool")


def test_dequantize_is_offered_only_where_it_applies(inspect, mx, tmp_path):
    _, quantized, _ = quantized_nets.float_and_quantized(mx, quantized_nets.table)
    write(quantized, tmp_path)
    screen = inspect("'model'")
    assert "int8" in screen.saved_dtypes().values()
    screen.tab("Cast")
    screen.click("Dequantize")
    expect(screen.button("Dequantize")).to_have_count(0)
    assert set(screen.saved_dtypes().values()) == {"float32"}
    assert screen.code().endswith("ckpt = ckpt.dequantize()")


def test_a_model_is_exported_with_proof_and_its_download_runs(inspect, tmp_path, monkeypatch):
    write(tiny_model(), tmp_path)
    (tmp_path / "model.onnx").write_text("earlier")
    screen = inspect("'model'")
    screen.tab("Export")
    screen.click("Export")
    expect(screen.notice).to_contain_text("This would replace model.onnx")
    assert (tmp_path / "model.onnx").read_text() == "earlier"
    screen.click("Replace")
    expect(screen.result).to_contain_text("Wrote model.onnx, proved against")
    expect(screen.result).to_have_attribute("data-tone", "ok")
    expect(screen.root.locator("[data-code=export]")).to_contain_text("ckpt.export('model.onnx'")
    download = screen.download("Download the export")
    assert download.suggested_filename == "model.onnx"
    data = np.random.default_rng(0).random((5, 3, 8, 8), "float32")
    (got,) = onnxruntime.InferenceSession(download.path().read_bytes()).run(None, {"data": data})
    wanted = mxinspect.load(tmp_path / "model").forward({"data": data}).outputs[0]
    np.testing.assert_allclose(got, wanted, atol=1e-4)

    screen.field("Input values").fill("other.npz")
    expect(screen.result).to_have_count(0)
    screen.field("Input values").clear()
    screen.enter("Example shape of data", "4x3x8x8")
    expect(screen.field("Shape of data")).to_have_value("4×3×8×8")
    expect(screen.result).to_have_count(0)
    screen.click("Undo")
    expect(screen.result).to_contain_text("proved")
    (tmp_path / "model.onnx").write_text("later")
    screen.come_back()
    expect(screen.result).to_have_count(0)

    screen.field("Example shape of data").fill("3x3x8x8")
    screen.button("Export").click(delay=400)  # straight from the field, and as slowly as a person
    screen.click("Replace")
    expect(screen.result).to_contain_text("proved")
    expect(screen.field("Shape of data")).to_have_value("3×3×8×8")
    screen.field("Format").select_option("safetensors")
    screen.click("Export")
    arrays = safetensors.numpy.load(screen.download("Download the export").path().read_bytes())
    assert np.array_equal(arrays["conv_weight"], mxinspect.load(tmp_path / "model").arrays["conv_weight"])
    screen.field("Format").select_option("torch")
    screen.field("Prove it").uncheck()
    screen.click("Export")
    expect(screen.result).to_contain_text("unproved")
    with zipfile.ZipFile(screen.download("Download the export").path()) as archive:
        assert sorted(archive.namelist()) == ["model.py", "model.safetensors"]
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.safetensors").write_text("later")
    exec("\n".join(line for line in screen.code().splitlines() if "onnx" not in line), {})
    assert safetensors.numpy.load_file("model.safetensors").keys() == arrays.keys()


def test_an_inspector_says_that_its_kernel_has_gone(inspect, lab):
    screen = inspect("mxinspect.example('mixed-dtypes')")
    screen.click("Fix")
    expect(screen.verdict).to_contain_text("No errors")
    screen.enter("Path", "nowhere")  # so that the changed checkpoint is not on screen
    expect(screen.root.locator(".mxi-unsaved")).to_contain_text("mixed-dtypes-symbol.json")
    session = "jupyterapp.shell.currentWidget.sessionContext"
    screen.page.evaluate(f"{session}.restartKernel()")
    expect(screen.notice).to_contain_text(
        "Disconnected. The kernel was restarted or shut down. Run this cell"
    )
    expect(screen.button("Open")).to_be_disabled()
    expect(screen.root.locator("[data-code=unsaved]")).to_contain_text("ckpt.fix()")

    wait_for_kernel(screen.page)
    again = inspect("mxinspect.example('mixed-dtypes')")
    expect(again.rows("mismatches")).to_have_count(5)
    screen.page.evaluate(f"{session}.shutdown()")
    expect(again.notice).to_contain_text("Disconnected")
    screen.page.evaluate(f"{session}.changeKernel({{ name: 'python3' }}).then(() => null)")
    wait_for_kernel(screen.page)


def test_lone_arrays_get_a_graph_from_a_block_or_from_the_zoo(inspect, mx, tmp_path):
    net = mx.gluon.model_zoo.vision.get_model("mobilenet0.25", classes=3)
    net.initialize()
    net(mx.nd.ones((1, 3, 32, 32)))
    net.save_parameters(str(tmp_path / "w.params"))
    screen = inspect("'w.params'")
    screen.enter("Block", "gone.py:build")
    expect(screen.notice).to_contain_text("gone.py")
    screen.click("Review fix…")
    screen.click("Apply the guess")
    expect(screen.root.locator(".mxg-card").first).to_be_visible()
    expect(screen.field("Block")).to_have_count(0)
    screen.tab("Export")
    expect(screen.field("Export to")).to_have_value("w.onnx")
    screen.click("Undo")
    expect(screen.root.locator(".mxg-card").first).to_be_hidden()
    screen.enter("Block", "mobilenet0.25")
    expect(screen.field("Input values")).to_be_visible()
    assert "load('w.params', block='mobilenet0.25')" in screen.code()


def test_where_several_zoo_nets_fit_a_click_picks_one(inspect, mx, tmp_path):
    net = gluoncv_zoo.model_zoo().get_model("resnet50_v1d", classes=2)
    net.initialize()
    net(mx.nd.ones((1, 3, 32, 32)))
    net.collect_params().save(str(tmp_path / "w.params"), net.prefix)
    screen = inspect("'w.params'")
    screen.notebook.value(f"__import__('sys').path.append({str(gluoncv_zoo.FOLDER)!r})")
    screen.click("Open as resnet50_v1d")
    expect(screen.root.locator(".mxg-card").first).to_be_visible()
    assert "block='resnet50_v1d'" in screen.code()
    given = inspect("'w.params', block='resnet50_v1c'")
    expect(given.root.locator(".mxg-card").first).to_be_visible()
    assert "block='resnet50_v1c'" in given.code()
    screen.notebook.value("__import__('sys').path.pop()")
