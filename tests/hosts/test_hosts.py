"""The main job, in each place where people open a notebook."""

import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import mxinspect
from tests.hosts import hosts
from tests.support.screen import InspectorOnPage

OUR_SCRIPT = "blob:|@file/"  # where anywidget and marimo load it from


def do_the_main_job(page, downloads):
    screen = InspectorOnPage(page.locator("body"))
    expect(screen.root.get_by_role("button", name="mixed-dtypes")).to_be_visible()
    # What a host says while it starts, such as that its fonts are out of reach, is its own affair.
    page.faults[:] = [fault for fault in page.faults if re.search(OUR_SCRIPT, fault)]
    screen.upload(*Path(mxinspect.example("mixed-dtypes")).parent.glob("mixed-dtypes-*"))
    expect(screen.verdict).to_contain_text("2 errors")
    expect(screen.rows("mismatches")).to_have_count(5)
    screen.card("head_dense0_fwd").get_by_text("FullyConnected", exact=True).click()
    expect(screen.details).to_contain_text("head_dense0_weight")

    screen.click("Fix")
    expect(screen.verdict).to_contain_text("No errors")
    expect(screen.root.locator("[data-table=mismatches]")).to_contain_text("No mismatches")
    screen.cast("float16")
    expect(screen.card("head_dense0_fwd")).to_have_attribute("data-dtype", "float16")
    screen.tab("Forward")
    screen.click("Run forward test")
    expect(screen.result).to_contain_text("Ran with")
    expect(screen.root.locator(".mxi-grid:visible")).to_contain_text("1×10")

    screen.click("Save…")
    screen.enter("Prefix", "half")
    expect(screen.notice).to_contain_text("Saved half-symbol.json and half-0000.params")
    with zipfile.ZipFile(screen.download("Download").path()) as archive:
        archive.extractall(downloads)


@pytest.mark.parametrize("host", [hosts.strict_jupyterlab, hosts.notebook_7, hosts.voila, hosts.marimo])
def test_the_main_job(host, page, tmp_path):
    folder = tmp_path / "work"
    folder.mkdir()
    with host(page, folder):
        do_the_main_job(page, tmp_path / "downloads")
    for name in ("half-symbol.json", "half-0000.params"):
        assert (tmp_path / "downloads" / name).read_bytes() == (folder / name).read_bytes()
    assert mxinspect.load(tmp_path / "downloads").arrays["head_dense0_weight"].dtype == np.float16


def test_a_strict_host_shows_progress_hears_cancel_and_then_rests(page, tmp_path):
    # So many values that the search cannot end before the click.
    np.savez(tmp_path / "many.npz", data=np.random.default_rng(0).random((100_000, 1, 8, 8), "float32"))
    with hosts.strict_notebook(page, tmp_path) as notebook:
        show = "import mxinspect\ninspector = mxinspect.Inspector(mxinspect.example('overflow'))\ninspector"
        screen = InspectorOnPage(notebook.run(show))
        screen.field("Input values").fill("many.npz")
        screen.tab("Precision")
        screen.click("Find the safe cast")
        expect(screen.root.locator(".mxi-task .mxi-muted")).not_to_be_empty()
        assert notebook.value("1 + 1") == 2

        # A cell holds the news back until it ends, and the screen says so.
        kernel = "jupyterapp.shell.currentWidget.sessionContext.session.kernel"
        hold = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.1)"
        page.evaluate(f"(code) => void {kernel}.requestExecute({{ code }})", hold)
        expect(screen.root.locator(".mxi-task")).to_contain_text("Waiting for the kernel")
        screen.click("Cancel")
        (tmp_path / "go").touch()
        expect(screen.notice).to_contain_text("Cancelled")

        def is_quiet():
            frames.clear()
            page.wait_for_timeout(1500)
            return not frames

        frames = []
        page.expose_function("heard", lambda: frames.append(None))
        page.evaluate(f"{kernel}.anyMessage.connect(() => heard())")
        assert any(is_quiet() for _ in range(20))

        # The host really is strict.
        notebook.value("(lambda t: t.start() or t.join())(threading.Thread(target=inspector.send, args=[1]))")
        assert frames and notebook.value("dropped.pop()")["content"] == 1
