"""What a host can ask of the graph, on a bare page. test_in_jupyterlab.py has what a reader does with it."""

import itertools
import json
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from mxinspect import casting, inference
from mxinspect.model import Model, Tensor
from mxinspect.text import printable
from mxinspect.views import bundle, overlays, palette
from mxinspect.views.scene import scene
from tests.support.checkpoints import tiny_model
from tests.support.drawn_models import (
    HOSTILE_NAMES,
    hostile,
    node_named,
    resnet,
    unrolled_lstm,
    with_stale_dtypes,
)

DEEP = "stage1_unit2_conv46"


class Mounted:
    numbers = itertools.count()

    def __init__(self, page, model, width=900):
        self.page, self.name = page, f"graph{next(self.numbers)}"
        page.emulate_media(reduced_motion="reduce")
        page.add_style_tag(content=bundle.styles())
        page.evaluate(
            f"""() => {{ {bundle.script()}
                const box = document.body.appendChild(document.createElement("div"));
                Object.assign(box, {{id: "{self.name}", style: "width: {width}px; height: 500px"}});
                box.heard = [];
                box.graph = mountGraph(box, {{onSelect: (selection) => box.heard.push(selection)}});
            }}"""
        )
        self.box = page.locator(f"#{self.name}")
        self.update(scene=scene(model))

    def call(self, method, argument=None):
        text = json.dumps(argument, allow_nan=False)
        return self.box.evaluate(f"(box, text) => box.graph.{method}(JSON.parse(text))", text)

    def update(self, **changes):
        self.call("update", changes)

    def card(self, name):
        return self.box.locator(f'.mxg-card[data-name="{name}"]')

    def place(self, name):
        """The middle of a card's top edge."""
        box = self.box.locator(f'[data-name="{name}"] > :is(.mxg-body, .mxg-outline)').bounding_box()
        return box["x"] + box["width"] / 2, box["y"]

    def names(self, selector):
        return self.box.locator(selector).evaluate_all("found => found.map(each => each.dataset.name)")

    def rectangles(self, selector):
        code = "found => found.map(each => each.getBoundingClientRect().toJSON())"
        return self.box.locator(selector).evaluate_all(code)


def overlap(a, b):
    sides = (("left", "right"), ("top", "bottom"))
    return all(min(a[end], b[end]) - max(a[start], b[start]) > 1 for start, end in sides)


@pytest.mark.parametrize("width", [600, 1000])
def test_the_first_screen_holds_the_whole_model_at_a_size_that_can_be_read(page, width):
    graph = Mounted(page, tiny_model(), width)
    models = [resnet(naming, (3, 8, 36, 3)) for naming in ("gluon", "module", "mute")]
    for model in [*models, unrolled_lstm(100), unrolled_lstm(100, named=False)]:
        graph.update(scene=scene(model), keepView=False)
        (view,), texts = graph.rectangles(".mxg-view"), graph.rectangles(".mxg-drawing text")
        assert all(overlap(text, view) and text["height"] >= 9.5 for text in texts)
        assert not any(overlap(a, b) for a, b in itertools.combinations(texts, 2))
        expect(graph.box.locator(".mxg-overview")).to_be_hidden()


@pytest.mark.parametrize(
    ("problems", "said"),
    [
        ([("error", DEEP)], "1 node at fault"),
        ([("warning", DEEP)], "1 node with a warning"),
        ([("warning", DEEP), ("error", f"{DEEP}_weight")], "1 node at fault"),
        ([("warning", "data"), ("error", DEEP)], "1 node at fault, 1 with a warning"),
    ],
)
def test_only_an_error_puts_a_node_at_fault(page, problems, said):
    model = resnet("module")
    graph = Mounted(page, model)
    graph.update(
        problems=[
            {"severity": severity, "message": "Look.", "nodes": [overlays.node_key(node_named(model, name))]}
            for severity, name in problems
        ]
    )
    expect(graph.box.locator(".mxg-bar").get_by_text(said, exact=True)).to_be_visible()


def test_nothing_overlaps_when_every_block_is_open(page):
    graph = Mounted(page, unrolled_lstm(4))
    graph.box.get_by_label("Open all blocks").click()
    assert graph.names(".mxg-card[data-kind=block]") == []
    shapes = graph.rectangles(".mxg-card > .mxg-body, .mxg-port rect, .mxg-edge-label rect")
    assert len(graph.names(".mxg-card[data-kind=op]")) == 111
    assert not any(overlap(a, b) for a, b in itertools.combinations(shapes, 2))


def test_a_block_opens_where_it_is_and_closing_puts_everything_back(page):
    graph = Mounted(page, resnet("module", (2, 2, 2, 2)), 1400)
    graph.box.get_by_label("Zoom out").click(click_count=3)
    before = {name: graph.place(name) for name in ("data", "stage1", "stage4")}
    graph.card("stage1").dblclick(position={"x": 20, "y": 8})
    assert graph.names(".mxg-frame") == ["stage1"]
    assert graph.place("stage1") == pytest.approx(before["stage1"], abs=1.5)
    graph.box.locator(".mxg-header .mxg-toggle").click()
    for name, place in before.items():
        assert graph.place(name) == pytest.approx(place, abs=2)


def test_the_host_selects_and_hears_only_the_readers_clicks(page):
    model = resnet("module")
    graph, weight = Mounted(page, model), node_named(model, f"{DEEP}_weight")
    graph.call("select", weight)
    assert graph.names(".mxg-frame") == ["stage1", "stage1_unit2"]
    expect(graph.box.locator(".mxg-param.mxg-selected")).to_be_in_viewport()
    assert graph.call("selection") == {"kind": "node", "node": [*weight], "name": f"{DEEP}_weight"}
    graph.card(DEEP).locator(".mxg-param").last.click()
    graph.card(DEEP).click(position={"x": 40, "y": 12})
    assert graph.box.evaluate("box => box.heard.map(each => each.name)") == [f"{DEEP}_bias", DEEP]
    graph.call("select", [weight, node_named(model, "stage1_unit1_conv10")])
    selection = graph.call("selection")
    assert (selection["kind"], selection["name"], len(selection["nodes"])) == ("block", "stage1", 32)


def test_a_path_lights_its_cards_its_edges_and_the_blocks_that_hide_it(page):
    model = resnet("module")
    graph = Mounted(page, model)
    graph.update(path=[node_named(model, name) for name in (DEEP, "_conv1", "data")])
    assert graph.names(".mxg-card.mxg-lit") == ["data", "_conv1", "stage1"]
    expect(graph.box.locator(".mxg-edge.mxg-lit")).to_have_count(1)
    graph.update(path=None)
    assert graph.names(".mxg-lit") == []


def test_late_shapes_move_nothing(page):
    model = tiny_model()
    graph = Mounted(page, model)
    before = graph.rectangles(".mxg-body")
    graph.update(shapes=overlays.shapes({Tensor(node_named(model, "conv")): (1, 4, 6, 6)}))
    assert "f32 1×4×6×6" in graph.box.locator(".mxg-edge-label text").all_text_contents()
    assert graph.rectangles(".mxg-body") == before


@pytest.mark.parametrize(
    ("target", "effect"),
    [("[data-name=relu]", ".mxg-selected"), (".mxg-legend button", "[aria-pressed=true]")],
)
def test_a_click_survives_shapes_that_arrive_during_it(page, target, effect):
    model = tiny_model()
    graph = Mounted(page, model)
    graph.box.locator(target).hover()
    page.mouse.down()
    graph.update(shapes=overlays.shapes({Tensor(node_named(model, "conv")): (1, 4, 6, 6)}))
    page.mouse.up()
    expect(graph.box.locator(target + effect)).to_have_count(1)


def test_a_plan_is_previewed_with_its_pins(page):
    model = tiny_model()
    graph, pin = Mounted(page, model), {node_named(model, "dense"): "float32"}
    plan = casting.plan_cast(model, "float16", pin=pin)
    graph.update(preview=overlays.preview(plan._node_dtypes, "Cast to float16"), pins=overlays.pins(pin))
    expect(graph.card("conv")).to_contain_text("f32 → f16")
    expect(graph.card("conv")).to_have_attribute("data-dtype", "float16")
    expect(graph.card("dense")).to_have_attribute("data-dtype", "float32")
    expect(graph.card("dense").locator(".mxg-pin")).to_have_text("pin f32")
    expect(graph.box.locator(".mxg-legend")).to_contain_text("Cast to float16")


@pytest.mark.parametrize(
    ("kind", "value", "step", "text"),
    [
        ("error", 0.05, "3", "5%"),
        ("error", float("nan"), "4", "NaN"),
        ("headroom", 40.0, "2", "40×"),
        ("headroom", 0.5, "4", "0.5×"),
    ],
)
def test_a_block_takes_the_heat_of_its_worst_layer(page, kind, value, step, text):
    model = resnet("module")
    graph, harmless = Mounted(page, model), 0.0 if kind == "error" else float("inf")
    values = {node_id: harmless for node_id, _ in model.graph.walk()} | {node_named(model, DEEP): value}
    graph.update(heat=overlays.heat(values, kind))
    assert graph.names(f'.mxg-card[data-heat="{step}"]') == ["stage1"]
    assert text in graph.card("stage1").locator("text").all_text_contents()
    expect(graph.card("stage2")).to_have_attribute("data-heat", "0")
    graph.box.locator(f'.mxg-legend [data-heat="{step}"]').click()
    assert graph.names(".mxg-card.mxg-match") == ["stage1"]


def test_names_on_hot_cards_are_not_grey(page):
    model = tiny_model()
    graph = Mounted(page, model)
    graph.update(heat=overlays.heat({node_named(model, "conv"): 1.0}, "error"))
    fills = graph.card("conv").locator("text").evaluate_all("all => all.map(x => getComputedStyle(x).fill)")
    assert len(fills) > 2 and len(set(fills)) == 1


def test_a_new_version_keeps_the_readers_place_and_another_model_starts_afresh(page):
    model = resnet("module")
    graph = Mounted(page, model)
    graph.call("select", node_named(model, DEEP))
    before = graph.place(DEEP)
    cast = casting.plan_cast(model, "float16", pin={DEEP: "float32"}, keep_io=True)._model
    graph.update(scene=scene(cast))
    assert graph.place(DEEP) == pytest.approx(before, abs=1.5)
    assert graph.call("selection")["node"] == [*node_named(cast, DEEP)] != [*node_named(model, DEEP)]
    assert graph.box.locator(".mxg-frame .mxg-cast").count() >= 2
    graph.update(scene=scene(tiny_model()))
    assert (graph.call("selection"), graph.names(".mxg-frame")) == (None, [])
    graph.update(scene=scene(Model()))
    expect(graph.box.get_by_text("There is no graph to draw.")).to_be_visible()
    graph.update(scene=scene(model))
    expect(graph.card("stage1")).to_be_visible()


def test_mismatches_show_before_any_finding_has_come(page):
    model = with_stale_dtypes(resnet("module"), f"{DEEP}_weight")
    assert len(inference.infer(model).mismatches) == 1
    assert Mounted(page, model).names(".mxg-card.mxg-error") == ["stage1"]


def test_an_unknown_operator_is_shown_as_unknown_and_names_stay_text_in_svg(page):
    graph = Mounted(page, hostile())
    expect(graph.card("last")).to_have_attribute("data-dtype", "unknown")
    assert "unknown" in graph.card("last").locator("text").all_text_contents()
    picture = ElementTree.fromstring(graph.call("svg"))
    assert {*map(printable, HOSTILE_NAMES)} <= {group.get("data-name") for group in picture.iter()}
    tags = {element.tag.partition("}")[2] for element in picture.iter()}
    assert tags == {"svg", "g", "rect", "path", "text", "title"}


def test_a_search_finds_what_the_cards_show_and_the_legend_narrows_it(page):
    model = casting.plan_cast(tiny_model(), "float16", pin={"dense": "float32"})._model
    graph = Mounted(page, model)
    graph.update(shapes=overlays.shapes({Tensor(node_named(model, "relu")): (1, 4, 6, 6)}))
    search, count = graph.box.locator(".mxg-search"), graph.box.locator(".mxg-matches")
    for query, found in {
        "4x3x3x3": ["conv"],
        "1×4×6×6": ["relu"],
        "fp16 Convolution": ["conv"],
        "fullyconnected (5, 36)": ["dense"],
        "convolution f32": [],
        "conv_output": ["conv"],
        "relu_fwd_output0": ["relu"],
        "arg:dense_weight": ["dense"],
        "aux:bn_moving_var": ["bn"],
        "con_output": [],
    }.items():
        search.fill(query)
        assert graph.names(".mxg-card:not(.mxg-dim)") == found, query
    search.fill("weight")
    expect(count).to_have_text("2 found")
    for dtype, found in [("float32", ["dense"]), ("float16", ["conv"]), ("float16", ["conv", "dense"])]:
        graph.box.locator(f'.mxg-legend [data-dtype="{dtype}"]').click()
        assert graph.names(".mxg-card:not(.mxg-dim)") == found
        expect(count).to_have_text(f"{len(found)} found")

    graph.update(scene=scene(resnet("module")))
    search.fill("stage2 41 ops")
    assert graph.names(".mxg-match") == []
    search.fill("stage2 42 ops")
    assert graph.names(".mxg-match") == ["stage2"]


def test_an_export_is_the_whole_model_with_a_title_and_a_legend_whatever_is_on_screen(page):
    model = casting.plan_cast(resnet("module"), "float16", pin={DEEP: "float64"})._model
    graph = Mounted(page, model._replace(symbol_path="secret/net-symbol.json"))
    plain = graph.call("svg")
    picture = ElementTree.fromstring(plain)
    fills = {x.get("data-name"): x[0].get("fill") for x in picture.iter() if x.get("data-kind") == "op"}
    assert fills.keys() == {node.name for node in model.graph.nodes if not node.is_variable}
    for name, dtype in [(DEEP, "float64"), ("_conv1", "float16")]:
        assert fills[name] == "rgb({}, {}, {})".format(*bytes.fromhex(palette.fill(dtype)[1:]))
    title, *keys = (text.text for text in picture.iterfind("*[@class='mxg-caption']//{*}text"))
    assert title == picture.findtext("{*}title") == "net-symbol.json"
    assert [key.partition(":")[0] for key in keys] == ["float16", "float64", "float32"]

    graph.call("select", node_named(model, DEEP))
    graph.update(path=[node_named(model, DEEP)])
    graph.box.locator(".mxg-search").fill("relu")
    assert graph.call("svg") == plain
    with page.expect_download() as download:
        graph.box.get_by_label("Export as folded on screen").click()
    groups = list(ElementTree.parse(download.value.path()).iterfind(".//*[@data-kind='block']"))
    opened = [group.get("data-name") for group in groups if "mxg-frame" in group.get("class")]
    assert opened == ["stage1", "stage1_unit2"]
    assert not any("mxg-dim" in group.get("class") for group in groups)


def test_two_graphs_on_a_page_are_apart(page):
    model = resnet("module")
    first, second = Mounted(page, model), Mounted(page, model)
    before = second.box.inner_html()
    first.call("select", node_named(model, DEEP))
    first.box.locator(".mxg-search").fill("relu")
    first.call("destroy")
    assert (first.box.inner_html(), second.box.inner_html()) == ("", before)
