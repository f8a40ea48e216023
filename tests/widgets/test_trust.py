"""In real JupyterLab: green only over what was checked, and no result that is out of date."""

import os

import numpy as np
from playwright.sync_api import expect

from tests.support.checkpoints import tiny_model, write
from tests.support.faults import with_values


def tone_of(screen):
    return expect(screen.root.locator(".mxi-verdict:visible"))


def pin(screen, name, operator):
    screen.card(name).get_by_text(operator, exact=True).click()
    expect(screen.details.locator("h3")).to_have_text(name)
    screen.field("Pin").select_option("float32")
    expect(screen.card(name)).to_contain_class("mxg-pinned")


def test_only_the_users_own_pins_outlast_casts_and_can_be_removed(inspect):
    screen = inspect("mxinspect.example('overflow')")
    screen.cast("float16")
    expect(screen.result).to_have_attribute("data-tone", "warning")
    screen.tab("Forward")
    screen.click("Run forward test")
    expect(screen.result).to_contain_text("The first layer that breaks is norm_square")
    expect(screen.result).to_have_attribute("data-tone", "error")

    pin(screen, "conv2_fwd", "Convolution")
    screen.tab("Precision")
    screen.click("Find the safe cast")
    expect(screen.result).to_contain_text("within the tolerance")
    expect(screen.root.locator(".mxi-pin:visible .mxi-mono")).to_have_text(["conv2_fwd"])
    screen.tab("Nodes")
    screen.row("nodes", "logits_fwd").click()
    expect(screen.details.locator("h3")).to_have_text("logits_fwd")
    screen.field("Pin").select_option("float32")
    screen.cast("float16")

    def after(name):
        return expect(screen.row("plan", name).locator(".mxi-dtype").last)

    for name in ("logits_fwd", "conv2_fwd"):
        after(name).to_have_text("float32")

    screen.click("Unpin logits_fwd")
    expect(screen.field("Pin")).to_have_value("")
    screen.click("Cast")
    after("logits_fwd").to_have_text("float16")
    after("conv2_fwd").to_have_text("float32")


def test_half_a_checkpoint_is_not_green_and_its_other_half_is_offered(inspect, tmp_path):
    write(tiny_model(), tmp_path)
    os.rename(tmp_path / "model-0000.params", tmp_path / "other-0003.params")
    screen = inspect("'model-symbol.json'")
    expect(screen.verdict).to_contain_text("Only the graph was checked")
    tone_of(screen).to_have_attribute("data-tone", "warning")
    screen.tab("Mismatches")
    expect(screen.root.locator("[data-table=mismatches]")).to_contain_text("those dtypes are unchecked")
    screen.click("Open with other-0003.params")
    tone_of(screen).to_have_attribute("data-tone", "ok")


def test_a_failed_open_shows_no_verdict_and_loses_no_work(inspect, tmp_path):
    write(tiny_model(), tmp_path)
    screen = inspect("'model'")
    screen.cast("float64")
    screen.enter("Path", "nowhere")
    expect(screen.notice).to_contain_text("nowhere: no such file")
    expect(screen.verdict).to_be_hidden()
    expect(screen.card("conv")).to_be_hidden()
    screen.click("Back to model-symbol.json")
    expect(screen.field("Path")).to_have_value("model")
    expect(screen.card("conv")).to_be_visible()
    expect(screen.card("conv")).to_have_attribute("data-dtype", "float64")


def test_a_failure_takes_the_earlier_result_away_and_a_refused_shape_stops_the_run(inspect, tmp_path):
    write(tiny_model(seed=1), tmp_path, epoch=1)
    write(tiny_model(), tmp_path, epoch=2)
    screen = inspect("'model'")
    screen.tab("Diff")
    screen.enter("Other params file", "model-0001.params")
    expect(screen.result).to_contain_text("8 arrays changed.From model-symbol.json with model-0001.params to")
    screen.enter("Other checkpoint", "nowhere")
    expect(screen.notice).to_contain_text("nowhere")
    expect(screen.result).to_have_count(0)

    screen.tab("Forward")
    screen.click("Run forward test")
    expect(screen.result).to_contain_text("Ran with")
    screen.field("Shape of data").fill("wide")
    screen.click("Run forward test")
    expect(screen.result).to_have_count(0)
    expect(screen.notice).to_contain_text("'wide' is not a shape")


def test_a_double_click_on_fix_is_one_step(inspect):
    screen = inspect("mxinspect.example('mixed-dtypes')")
    screen.wait_until_idle()
    screen.button("Fix").dblclick()
    expect(screen.verdict).to_contain_text("No errors")
    screen.click("Undo")
    expect(screen.verdict).to_contain_text("2 errors")
    expect(screen.button("Undo")).to_be_disabled()


def test_close_values_and_those_just_past_the_range_are_shown_as_they_are(inspect, tmp_path):
    close, large = np.float32([1, 1, 1, 1.0001]), np.float32([40000, 65519, 65520, 65535])
    write(with_values(tiny_model(), conv_bias=close, bn_beta=large), tmp_path)
    screen = inspect("'model'")
    screen.row("parameters", "conv_bias").click()
    expect(screen.details).to_contain_text("1 to 1.0001")
    screen.row("parameters", "bn_beta").click()
    expect(screen.details).to_contain_text("50% would overflow")
    for bar in (".mxi-bar", ".mxi-bar-lost"):
        expect(screen.details.locator(bar)).to_have_text(["2 from 32,768 to 65,536"])
