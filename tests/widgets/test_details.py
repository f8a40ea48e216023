"""Details, tables, previews, differences and precision, in real JupyterLab."""

import csv
import re

import numpy as np
from playwright.sync_api import expect

import mxinspect
from mxinspect import running
from mxinspect.model import Array, Model
from mxinspect.text import printable
from tests.support.checkpoints import tiny_model, write
from tests.support.drawn_models import HOSTILE_NAMES, hostile, resnet, with_stale_dtypes
from tests.support.faults import retyped, with_values

OVERFLOW = "mxinspect.example('overflow')"


def rows_of(download):
    with open(download.path(), encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def rerun(screen):
    """What `ckpt` is once the Code tab's lines have run."""
    variables = {}
    exec(screen.code(), variables)
    return variables["ckpt"]


def dtypes_of(checkpoint):
    return dict(checkpoint.parameters().values[:, :2].tolist())


def test_a_node_shows_its_slots_and_lights_why_a_dtype_is_required(inspect, tmp_path):
    write(retyped(tiny_model(), dense_weight="float64", dense_bias="float64"), tmp_path)
    screen = inspect("'model'")
    screen.card("dense").get_by_text("FullyConnected", exact=True).click()
    slot = screen.details.locator("[data-slot=bias] td")
    expect(slot).to_have_text(["bias", "f64", "–", "f32", "✕"])
    expect(screen.details.locator(".mxi-facts").last).to_have_text("num_hidden5")
    expect(screen.details.locator(".mxi-shapes")).to_have_text("data1×4×3×3→ output1×5")
    trail = screen.details.locator(".mxi-trail button")
    expect(trail).to_have_text(["dense_weight", "dense", "pool", "relu", "bn", "conv", "conv_weight"])
    expect(screen.details.locator(".mxi-about button")).to_have_text(["dtype-array"])
    for name in ("pool", "bn", "conv"):
        expect(screen.card(name)).to_contain_class("mxg-lit")
    trail.last.click()
    expect(screen.details.locator("h3")).to_have_text("conv_weight")
    expect(screen.root.locator(".mxg-lit")).to_have_count(0)


def test_it_opens_at_a_named_node_inside_a_closed_block(inspect, tmp_path):
    model = resnet("gluon")
    name = [node.name for node in model.graph.nodes if node.op == "Convolution"][-3]
    screen = inspect(f"{write(model, tmp_path)!r}, node={name!r}")
    expect(screen.details.locator("h3")).to_have_text(name)
    expect(screen.card(name)).to_contain_class("mxg-selected")
    expect(screen.card(name)).to_be_in_viewport()


def test_an_array_shows_what_a_dtype_would_lose(inspect, tmp_path):
    values = np.array([1e6, 1e-12, 1e-12, 1.0], "float32")
    write(with_values(tiny_model(), conv_bias=values), tmp_path)
    screen = inspect("'model'")
    screen.row("parameters", "conv_bias").click()
    losses = screen.details.locator(".mxi-losses")
    expect(losses).to_contain_text("25% would overflow and 50% would flush to zero")
    expect(screen.details).to_contain_text("1e-12 to 1e+06")
    expect(screen.details.locator(".mxi-bar-lost")).to_have_count(2)
    expect(screen.details.locator(".mxi-bar")).to_have_count(1)
    screen.field("Range of").select_option("bfloat16")
    expect(losses).to_contain_text(re.compile(" 0% would overflow and 0% would flush"))
    expect(screen.details.locator(".mxi-bar")).to_have_count(3)


def test_a_table_of_10000_rows_sorts_filters_scrolls_and_exports(inspect, tmp_path):
    arrays = [Array.of(f"layer{n}", np.zeros(1 + n * 37 % 101, "float32")) for n in range(10_000)]
    screen = inspect(repr(write(Model(None, tuple(arrays)), tmp_path)))
    rows = screen.rows("parameters")
    expect(rows.first).to_contain_text("layer0")
    assert rows.count() < 100
    scroller = screen.root.locator("[data-table=parameters] .mxi-scroller")
    scroller.evaluate("(box) => (box.scrollTop = 26 * 5000)")
    expect(screen.row("parameters", "layer5003")).to_be_in_viewport()
    scroller.evaluate("(box) => (box.scrollTop = box.scrollHeight)")
    expect(screen.row("parameters", "layer9999")).to_be_in_viewport()

    screen.field("Filter parameters").fill("layer99")
    expect(screen.root.locator(".mxi-count:visible")).to_have_text("111 of 10,000 rows")
    screen.click("values")
    screen.root.locator("th[aria-sort=ascending] button").click()
    wanted = sorted((x for x in arrays if "layer99" in x.name), key=lambda array: -array.size)
    expect(rows.first.locator("td").first).to_have_text(wanted[0].name)
    exported = rows_of(screen.download("Export CSV"))
    assert [row[0] for row in exported] == ["name", *(array.name for array in wanted)]


def test_a_plan_is_previewed_and_a_node_is_pinned(inspect, tmp_path, monkeypatch):
    write(tiny_model(), tmp_path)
    screen = inspect("'model'")
    screen.tab("Cast")
    screen.click("Preview")
    expect(screen.result).to_contain_text("Preview: A cast to float16")
    expect(screen.result).to_contain_text("BatchNorm")
    expect(screen.card("dense")).to_contain_class("mxg-changed")
    screen.card("dense").get_by_text("FullyConnected", exact=True).click()
    screen.field("Pin").select_option("float32")
    expect(screen.card("dense")).to_contain_class("mxg-pinned")
    expect(screen.card("dense")).not_to_contain_class("mxg-changed")
    expect(screen.card("conv")).to_contain_class("mxg-changed")
    assert set(screen.saved_dtypes().values()) == {"float32"}

    screen.cast("float16")
    saved = screen.saved_dtypes()
    assert (saved["conv_weight"], saved["dense_weight"]) == ("float16", "float32")
    monkeypatch.chdir(tmp_path)
    assert dtypes_of(rerun(screen)) == saved


def test_a_block_is_pinned(inspect, tmp_path):
    write(resnet("gluon"), tmp_path)
    screen = inspect("'model'")
    screen.root.locator(".mxg-card[data-kind=block][data-name*=stage2]").click()
    screen.field("Pin").select_option("float32")
    screen.cast("float16")
    nodes = screen.notebook.value(
        "inspector0.checkpoint.nodes().query('op == \"Convolution\"').values.tolist()"
    )
    assert {("stage2" in name, dtype) for name, _, _, dtype, *_ in nodes} == {
        (True, "float32"),
        (False, "float16"),
    }


def test_a_narrow_screen_cuts_nothing_off_and_a_block_lists_its_findings(inspect, tmp_path):
    model = resnet("gluon")
    deep = max((node.name for node in model.graph.nodes if node.name.endswith("_weight")), key=len)
    write(with_stale_dtypes(model, deep), tmp_path)
    screen = inspect("'model'")
    screen.root.evaluate("(root) => (root.style.width = '720px')")  # what a window of 900 pixels leaves
    screen.root.locator(".mxg-card.mxg-error").click()
    expect(screen.details.locator(".mxi-about button")).to_have_text(["dtype-declared"])
    expect(screen.rows("mismatches")).to_have_count(1)
    for box in (".mxg-bar", ".mxi-details", "[data-table=mismatches] .mxi-scroller"):
        assert screen.root.locator(box).evaluate("(box) => box.scrollWidth <= box.clientWidth"), box


def test_a_narrow_table_breaks_short_names_too_to_keep_the_reason_in_sight(inspect, tmp_path):
    symbol = mxinspect.example("digits")
    _, params = mxinspect.load(symbol).cast("float64").save(tmp_path / "wide")
    screen = inspect(f"{symbol!r}, params={params!r}")
    screen.root.evaluate("(root) => (root.style.width = '720px')")
    expect(screen.row("mismatches", "stem_batchnorm0_running_mean")).to_be_visible()
    table = screen.root.locator("[data-table=mismatches] .mxi-scroller")
    assert table.evaluate("(box) => box.scrollWidth <= box.clientWidth")


def test_differences_are_listed_from_the_opened_files_or_from_another_checkpoint(inspect, tmp_path):
    write(tiny_model(), tmp_path)
    write(with_values(tiny_model(), dense_bias=np.zeros(7, "float32")), tmp_path, "other")
    screen = inspect("'model'")
    screen.tab("Diff")
    screen.click("Show differences")
    expect(screen.result).to_contain_text("No differences")
    screen.enter("Other checkpoint", "other")
    expect(screen.row("diff", "dense_bias").locator("td")).to_have_text(
        ["array", "dense_bias", "reshaped", "7", "5"]
    )
    screen.cast("float64")
    screen.tab("Diff")
    screen.enter("Other checkpoint", "")
    expect(screen.result).to_contain_text("8 arrays retyped")
    screen.row("diff", "conv_weight").click()
    expect(screen.card("conv")).to_contain_class("mxg-selected")


def test_names_with_markup_stay_text(inspect, tmp_path):
    names = [name.replace("\ud800", "") for name in HOSTILE_NAMES]  # a file cannot hold half a character
    arrays = [Array.of(f"{name}_weight", np.ones((2, 2), "float16")) for name in names]
    write(hostile(names)._replace(arrays=tuple(arrays)), tmp_path, "<img src=x>")
    screen = inspect("'<img src=x>'")
    screen.tab("Parameters")
    for index, name in enumerate(names):
        cell = screen.rows("parameters").nth(index).locator("td").first
        assert cell.text_content() == f"{name}_weight"
        cell.click()
        expect(screen.details.locator("h3")).to_have_text(printable(f"{name}_weight"))
    exported = [row[0] for row in rows_of(screen.download("Export CSV"))[1:]]
    assert exported == [f"'{x.name}" if x.name[0] in "=+-@" else x.name for x in arrays]
    screen.click("Browse")
    expect(screen.root.locator(".mxi-browser")).to_contain_text("<img src=x>-symbol.json")
    for tab in ("Mismatches", "Findings", "Nodes", "Code"):
        screen.tab(tab)
    expect(screen.rows("nodes").first).to_be_attached()
    expect(screen.root.locator("img, script, iframe, mjx-container")).to_have_count(0)


def test_keys_pressed_in_the_inspector_are_not_notebook_commands(inspect):
    screen = inspect(OVERFLOW)
    cells = screen.page.locator(".jp-Cell").count()
    screen.tab("Nodes")
    screen.page.keyboard.type("ddab")
    screen.page.keyboard.press("ArrowRight")
    expect(screen.root.locator("[data-tab=Cast]")).to_have_attribute("aria-selected", "true")
    for control in (screen.root.locator(".mxg-view"), screen.button("Browse"), screen.field("Target dtype")):
        control.focus()
        screen.page.keyboard.type("ddam")
    expect(screen.verdict).to_be_visible()
    assert screen.page.locator(".jp-Cell").count() == cells


def test_fields_take_keys_and_tab_moves_through_rows(inspect):
    screen = inspect(OVERFLOW)
    keyboard = screen.page.keyboard
    screen.field("Filter parameters").click()
    keyboard.type("conv2 x")
    keyboard.press("Backspace")
    expect(screen.field("Filter parameters")).to_have_value("conv2 ")
    expect(screen.rows("parameters")).to_have_count(2)
    screen.rows("parameters").first.focus()
    keyboard.press("Tab")
    keyboard.press("Enter")
    expect(screen.details.locator("h3")).to_have_text("conv2_bias")


def test_only_the_devices_that_are_there_are_offered(inspect):
    choices = running.choices()
    screen = inspect(OVERFLOW)
    screen.tab("Forward")
    usable = [choice for choice in choices if not choice.unavailable]
    options = screen.field("Engine and device").locator("option")
    expect(options).to_have_text(["the best device there is", *(choice.label for choice in usable)])
    reasons = [f"{choice.label}: {choice.unavailable}" for choice in choices if choice.unavailable]
    expect(screen.root.locator(".mxi-absent li")).to_have_text(reasons)
    screen.field("Engine and device").select_option(label=usable[-1].label)
    screen.click("Run forward test")
    expect(screen.result).to_contain_text(f"Ran with {usable[-1].label}")


def test_a_failed_run_names_its_node(inspect, tmp_path):
    write(with_values(tiny_model(), conv_weight=np.full((4, 3, 3, 3), 3e38, "float32")), tmp_path)
    screen = inspect("'model'")
    screen.tab("Forward")
    screen.click("Run forward test")
    expect(screen.result).to_contain_text("Failed")
    screen.click("Show it in the graph")
    expect(screen.card("conv")).to_contain_class("mxg-selected")


def test_the_layer_that_breaks_is_shown_and_the_safe_cast_is_found(inspect, tmp_path):
    screen = inspect(OVERFLOW)
    screen.upload(mxinspect.example("digits-inputs"))
    expect(screen.field("Input values")).to_have_value(re.compile("digits-inputs.npz"))
    screen.cast("float16")
    screen.tab("Precision")
    screen.click("Measure this cast")
    expect(screen.result).to_contain_text("The first layer that breaks is norm_square")
    expect(screen.result).to_contain_text("digits-inputs.npz")
    square, mean = screen.card("norm_square"), screen.root.locator(".mxi-point[data-name=norm_mean]")
    expect(square).to_have_attribute("data-heat", "4")
    expect(screen.card("data")).not_to_have_attribute("data-heat", "4")
    screen.click("Headroom")
    expect(screen.root.locator(".mxg-legend")).to_contain_text("Headroom")
    expect(screen.button("Headroom")).to_be_focused()
    mean.click()
    expect(screen.card("norm_mean")).to_contain_class("mxg-selected")
    square.click()
    expect(screen.root.locator(".mxi-cursor-name")).to_have_text("norm_square: inf")

    screen.click("Find the safe cast")
    expect(screen.result).to_contain_text("within the tolerance of 0.02")
    expect(screen.root.locator(".mxi-point-over")).to_have_count(0)
    screen.click("Dtype")
    expect(square).to_have_attribute("data-dtype", "float32")
    expect(screen.card("conv2_fwd")).to_have_attribute("data-dtype", "float16")


def test_a_search_shows_progress_can_be_cancelled_and_its_code_runs(inspect, tmp_path, monkeypatch):
    # So many values that the search cannot end before the click.
    np.savez(tmp_path / "many.npz", data=np.random.default_rng(0).random((100_000, 1, 8, 8), "float32"))
    screen = inspect(OVERFLOW)
    screen.field("Input values").fill("many.npz")
    screen.tab("Precision")
    screen.click("Find the safe cast")
    expect(screen.root.locator(".mxi-task")).to_contain_text("Finding the safe cast")
    expect(screen.button("Find the safe cast")).to_be_disabled()
    assert screen.notebook.value("1 + 1") == 2  # the kernel is free meanwhile
    screen.click("Cancel")
    expect(screen.notice).to_contain_text("Cancelled")
    expect(screen.notice).to_have_attribute("data-tone", "note")
    assert set(screen.saved_dtypes().values()) == {"float32"}

    screen.field("Input values").clear()
    expect(screen.field("Input values")).to_have_value("")
    screen.click("Find the safe cast")
    expect(screen.result).to_contain_text("within the tolerance")
    monkeypatch.chdir(tmp_path)
    assert dtypes_of(rerun(screen)) == screen.saved_dtypes()
