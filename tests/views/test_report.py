import itertools
import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import mxinspect
from mxinspect import Checkpoint, checks
from mxinspect.model import InputSpec, Model
from mxinspect.text import printable
from mxinspect.views.page import page_html, table_html
from mxinspect.views.report import report_html
from mxinspect.views.summary import summary_html
from mxinspect.views.tables import Table
from tests.support.browser import watched_page
from tests.support.checkpoints import tiny_model
from tests.support.drawn_models import HOSTILE_NAMES, hostile, resnet, with_stale_dtypes
from tests.support.faults import with_attrs

DEEP = "stage1_unit2_conv46"
STALE = tiny_model("float16", declared="float32")


@pytest.fixture
def report(page, tmp_path):
    def show(model):
        path = tmp_path / "report.html"
        path.write_text(report_html(Checkpoint(model).check()), encoding="utf-8")
        requests = []

        def hear(request):
            requests.append(request.url)

        page.on("request", hear)
        page.goto(path.as_uri(), wait_until="networkidle")
        page.remove_listener("request", hear)
        assert requests == [path.as_uri()]
        return page

    return show


def test_it_has_the_verdict_the_graph_the_findings_the_details_and_the_tables(report):
    page, findings = report(STALE), checks.check(STALE)
    expect(page.locator(".verdict")).to_have_text(Checkpoint(STALE).check().verdict)
    expect(page.locator('.mxg-card[data-name="conv"]')).to_contain_class("mxg-error")
    expect(page.locator(".static-graph")).to_be_hidden()
    expect(page.locator(".finding p")).to_have_text([x.message.replace("`", "") for x in findings])
    expect(page.locator(".finding p code")).to_have_text(["__dtype__"])
    expect(page.locator("[data-table=Parameters] tbody tr")).to_have_count(8)
    panel = page.get_by_label("Selection")
    page.locator("[data-table=Mismatches] tr", has_text="dense_bias").click()
    expect(page.locator(".mxg-param.mxg-selected")).to_have_attribute("data-name", "dense_bias")
    expect(panel).to_contain_text("dense_bias: The graph declares float32")
    page.locator('.mxg-card[data-name="conv"]').get_by_text("Convolution", exact=True).click()
    expect(panel.locator("h3")).to_have_text("conv")
    expect(panel.locator("tr", has_text="conv_weight")).to_contain_text("4×3×3×3")
    page.get_by_label("Deselect").click()
    expect(panel).to_be_hidden()
    expect(page.locator(".mxg-selected")).to_have_count(0)


def test_it_is_read_with_no_script(chromium, tmp_path):
    model = with_stale_dtypes(resnet("module", (3, 3)), f"{DEEP}_weight")
    model = model._replace(inputs={"data": InputSpec((2, 3, 8, 8))})
    path = Path(Checkpoint(model).report(tmp_path / "report.html"))
    with watched_page(chromium, 800, java_script_enabled=False, color_scheme="dark") as page:
        page.goto(path.as_uri())
        expect(page.locator("body")).to_have_css("background-color", "rgb(33, 35, 39)")
        expect(page.locator("button")).to_have_count(0)
        expect(page.locator(".card.op")).to_have_count(sum(not x.is_variable for x in model.graph.nodes))
        for name in ("stage1", "stage1_unit2", DEEP):  # the marks lead down to the fault
            card = page.locator(".card.error:visible").last
            expect(card).to_have_attribute("title", name)
            card.click()
        about = page.locator(".about:visible")
        for said in ("Convolution", "2×8×8×8", "The graph declares float16", "num_filter2"):
            expect(about).to_contain_text(said)
        assert "f32 2×8×8×8" in page.locator(".level text:visible").all_text_contents()
        measure = "all => all.filter(x => x.checkVisibility()).map(x => x.getBoundingClientRect().toJSON())"
        boxes = page.locator(".card, .port, .about").evaluate_all(measure)
        assert len(boxes) > 25
        assert not any(overlap(a, b) for a, b in itertools.combinations(boxes, 2))
        page.locator('.card[title="stage2"]').click()
        expect(about).to_have_count(0)

        page.locator("[data-table=Nodes] summary").click()
        expect(page.locator("[data-table=Nodes] tbody tr")).to_have_count(len(model.graph.nodes))
        expect(page.locator("[data-table=Nodes] tbody tr").first).to_have_text("datavariable0float322×3×8×8")
        text = page.locator("body").inner_text()
        assert "`" not in text and "null" not in text
        assert page.locator("body").bounding_box()["width"] <= 800


def overlap(a, b):
    sides = (("x", "width"), ("y", "height"))
    return all(min(a[at] + a[size], b[at] + b[size]) - max(a[at], b[at]) > 1 for at, size in sides)


def test_a_filter_finds_what_the_table_shows_and_a_row_leads_to_its_page(page, tmp_path):
    rows = [
        ("dense_weight", "float32", (256, 2048), 524_288, 0.00012345),
        ("dense_bias", "float16", (256,), 256, 0.25),
        ("conv_weight", "bfloat16", (8, 3, 1, 1), 24, None),
        ("conv_scale", "uint8", (), 1, None),
        ("conv_shift", "int8", (1,), 1, None),
    ]
    table = Table(("name", "dtype", "shape", "values", "error"), rows)
    links = ["javascript:a #1.html", *[None] * 4]
    (tmp_path / links[0]).write_text(page_html("Arrived", ""))
    (tmp_path / "index.html").write_text(page_html("All", table_html("Arrays", table, links, is_open=True)))
    page.goto((tmp_path / "index.html").as_uri())
    wanted = {
        ("524,288", "524288", "524,2", "256x2048", "256×2048", "256 x 2048", "(256, 2048)"): [0],
        ("f32", "FP32", "float32", "weight dense", "1.23e-4", "0.00012345"): [0],
        ("f16", "fp16", "half", "float16", "dense  f16"): [1],
        ("bf16", "bfloat16", "8x3"): [2],
        ("u8", "uint8", "scalar"): [3],
        ("i8", "int8"): [4],
        ("float", "FLOAT "): [0, 1, 2],
        ("conv f32", "2048x256", "(", "\\"): [],
    }
    for queries, found in wanted.items():
        for query in queries:
            page.get_by_role("searchbox").fill(query)
            assert page.locator("td:first-child").all_inner_texts() == [rows[at][0] for at in found], query
    page.get_by_role("searchbox").fill("")
    page.get_by_role("button", name="values").click()
    expect(page.locator("tbody td:nth-child(4)")).to_have_text(["1", "1", "24", "256", "524,288"])
    page.get_by_text("524,288").click()
    expect(page.locator("h1")).to_have_text("Arrived")


def test_blocks_open_and_the_graph_pans_with_no_kernel(report):
    page = report(with_stale_dtypes(resnet("module"), "stage1_unit2_conv46_weight"))
    page.locator(".finding.error button").first.click()
    card = page.locator(".mxg-card.mxg-selected")
    expect(card).to_have_attribute("data-name", "stage1_unit2_conv46")
    card.hover()
    before = card.bounding_box()
    page.mouse.down()
    page.mouse.move(before["x"] + before["width"] / 2 + 90, before["y"] + before["height"] / 2, steps=3)
    page.mouse.up()
    assert card.bounding_box()["x"] - before["x"] == pytest.approx(90, abs=2)


def test_tables_scroll_sort_and_filter(report):
    page, nodes = report(resnet("module")), resnet("module").graph.nodes
    table = page.locator("[data-table=Nodes]")
    table.locator("summary").click()
    expect(table.locator("tr.mxi-entry").first).to_have_text(
        re.compile(r"N×.*H×W1×3×\d+×\d+")
    )  # and the guess
    expect(table.locator(".mxi-count")).to_have_text(f"{len(nodes)} rows")
    table.locator(".mxi-scroller").evaluate("(box) => (box.scrollTop = box.scrollHeight)")
    expect(table.locator("tr.mxi-entry td:first-child").last).to_have_text(nodes[-1].name)
    table.get_by_role("searchbox").fill("elemwise_add")
    expect(table.locator("tbody tr")).to_have_count(16)
    for _ in range(2):
        table.get_by_role("button", name="name").click()
    numbers = [int(name.removeprefix("_plus")) for name in table.locator("td:first-child").all_inner_texts()]
    assert numbers == sorted(numbers, reverse=True)


def test_names_stay_text(report):
    page = report(hostile()._replace(symbol_path="<b>x-symbol.json"))
    expect(page.locator("h1")).to_have_text("<b>x-symbol.json")
    names = page.locator(".mxg-card").evaluate_all("cards => cards.map(card => card.dataset.name)")
    assert {*map(printable, HOSTILE_NAMES)} <= {*names}
    assert {*map(printable, HOSTILE_NAMES)} <= {*page.locator("td").all_text_contents()}
    assert {*map(printable, HOSTILE_NAMES)} <= {*page.locator(".about h3").all_text_contents()}
    assert page.evaluate("[window.hacked, document.scripts.length, document.images.length]") == [None, 2, 0]


def test_arrays_alone_give_a_report(report):
    page = report(Model(arrays=STALE.arrays, params_path="a.params"))
    expect(page.locator("#graph")).to_be_hidden()
    expect(page.locator("[data-table=Parameters] tbody tr")).to_have_count(8)


def test_it_does_not_name_the_folder_of_a_damaged_file():
    path = mxinspect.example("truncated")
    model = mxinspect.load(path)._model
    html = report_html(Checkpoint(model).check())
    assert "truncated-0000.params" in html
    assert os.path.dirname(path) not in html


def test_it_does_not_depend_on_the_weights():
    first, second = (tiny_model(seed=seed) for seed in (1, 2))
    assert first.arrays[0].values().tobytes() != second.arrays[0].values().tobytes()
    assert report_html(Checkpoint(first).check()) == report_html(Checkpoint(second).check())


def test_a_constant_in_the_graph_file_stays_out_of_it():
    constant = '["constant", {"value": [0.271828]}]'
    for name in ("conv", "conv_bias", "data"):
        assert "271828" not in report_html(Checkpoint(with_attrs(STALE, name, __init__=constant)).check())


def test_a_summary_needs_no_script_and_keeps_names_as_text(page):
    page.set_content(summary_html(Checkpoint(STALE).check()))
    expect(page.locator("body")).to_contain_text(Checkpoint(STALE).check().verdict)
    expect(page.locator("body")).to_contain_text("4 float16")
    expect(page.locator("td code")).to_have_text(["__dtype__"])
    page.set_content(summary_html(Checkpoint(hostile()).check()))
    expect(page.locator("body")).to_contain_text(HOSTILE_NAMES[0])
    expect(page.locator("script, img, style")).to_have_count(0)


def test_it_shows_shapes_and_sizes_with_no_framework(report):
    page = report(tiny_model()._replace(inputs={"data": InputSpec((2, 3, 8, 8))}))
    expect(page.locator(".mxg-edge-label text").nth(1)).to_have_text("f32 2×4×6×6")
    parameters, multiply_adds = 108 + 4 + 16 + 180 + 5, 2 * (4 * 6 * 6 * 27 + 180)
    activations = 4 * 2 * (3 * 4 * 6 * 6 + 36 + 5)
    expect(page.locator(".facts")).to_contain_text(
        f"Parameters{parameters}Multiply-adds{multiply_adds:,}Activations{activations / 1024:.1f} KiB"
    )
