"""In real JupyterLab: from a folder of pictures to a report for a reviewer."""

import numpy as np
from playwright.sync_api import expect

from tests.support.digit_pictures import write_digits


def test_pictures_are_run_saved_searched_on_and_reported(inspect, tmp_path):
    _, labels = write_digits(tmp_path / "digits")
    screen = inspect("mxinspect.example('overflow')")
    expect(screen.field("Pixel scale")).to_have_count(0)
    screen.enter("Input values", "digits")
    expect(screen.field("Pixel scale")).to_have_attribute("placeholder", "from the checkpoint")
    screen.tab("Forward")
    screen.click("Run forward test")
    cards = screen.root.locator(".mxi-picture")
    expect(cards).to_have_count(12)
    expect(cards.nth(4).locator("figcaption div").nth(1)).to_contain_text(f"class {int(labels[4])} ")
    assert cards.first.locator("img").evaluate("(image) => image.naturalWidth") == 8
    screen.click("Save outputs")
    expect(screen.notice).to_contain_text("Wrote outputs.npz")
    first = np.load(tmp_path / "outputs.npz")["output0"]
    assert first.shape == (12, 10)

    screen.enter("Pixel mean", "half")
    expect(cards).to_have_count(0)
    screen.click("Run forward test")
    expect(screen.notice).to_contain_text("mean must be a number")
    expect(cards).to_have_count(0)
    expect(screen.button("Save outputs")).to_have_count(0)
    screen.enter("Pixel mean", "0.1")
    screen.click("Run forward test")
    expect(screen.result).to_contain_text("− 0.1")
    screen.click("Save outputs")
    screen.click("Replace")
    expect(screen.notice).to_contain_text("Wrote outputs.npz")
    assert not np.allclose(np.load(tmp_path / "outputs.npz")["output0"], first)

    screen.tab("Precision")
    screen.enter("Labels", "labels.npz")
    screen.click("Find the safe cast")
    expect(screen.result).to_contain_text("Accuracy on 12 labelled inputs")
    expect(screen.result).to_contain_text("held out from the search")
    screen.tab("Forward")
    screen.click("Run forward test")
    expect(screen.result).to_contain_text("Top-1 agreement")
    screen.click("Save…")
    screen.click("Write report")
    expect(screen.notice).to_contain_text("Wrote overflow-cast.html")
    html = (tmp_path / "overflow-cast.html").read_text()
    assert html.count('class="evidence ok"') == 2 and "data:image/png" not in html


def test_uploaded_pictures_become_the_inputs(inspect, tmp_path):
    write_digits(tmp_path / "digits", 3)
    screen = inspect("mxinspect.example('digits')")
    screen.upload(*sorted((tmp_path / "digits").iterdir()))
    expect(screen.field("Input values")).to_have_value("uploads/1")
    screen.tab("Forward")
    screen.click("Run forward test")
    expect(screen.root.locator(".mxi-picture")).to_have_count(3)
