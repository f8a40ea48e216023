"""From a cell that fails, through the button under it, to a mended checkpoint."""

import re

import pytest
from playwright.sync_api import expect

import mxinspect
from tests.support.browser import notebook  # noqa: F401

FAILING = """import mxnet as mx
module = mx.mod.Module.load("model", 0, label_names=None)
module.bind([mx.io.DataDesc("data", (1, 1, 8, 8), "float16")], for_training=False)"""


def test_the_button_opens_the_inspector_at_the_node(notebook, needs_mxnet):  # noqa: F811
    mxinspect.load(mxinspect.example("mixed-dtypes")).save(notebook.folder / "model")
    notebook.run("%load_ext mxinspect")
    with pytest.raises(AssertionError, match="uniform type"):  # `run` passes the cell's traceback on
        notebook.run(FAILING)
    output = notebook.page.locator(".jp-CodeCell").nth(1).locator(".jp-OutputArea").first
    expect(output).to_contain_text("simple_bind error")
    expect(output).to_contain_text("mxinspect checked model-symbol.json and model-0000.params")
    expect(output).to_contain_text("[dtype-")

    output.get_by_role("button", name="Open in the Inspector").click()
    inspector = output.locator(".mxi-inspector")
    expect(inspector.locator(".mxi-details")).to_contain_text(re.compile(r"\w+0_weight"))
    expect(inspector.get_by_role("button", name="Deselect")).to_be_visible()
    for label in "Fix", "Save…":
        expect(inspector).to_have_attribute("aria-busy", "false")
        inspector.get_by_role("button", name=label, exact=True).click()
        expect(inspector.locator(".mxi-verdict-text")).to_contain_text("No errors")
    prefix = inspector.get_by_label("Prefix", exact=True).filter(visible=True)
    prefix.fill("mended")
    prefix.press("Enter")
    expect(inspector.locator(".mxi-notice")).to_contain_text("Saved mended-symbol.json")
    notebook.run(FAILING.replace('"model"', '"mended"'))
