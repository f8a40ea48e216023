import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import Notebook, chromium, lab, watched_page  # noqa: F401
from tests.widgets.clicks import Clicks

STEPS = {
    "Look": ["Findings", "Mismatches", "Parameters", "Nodes"],
    "Change": ["Cast", "Precision", "Cut", "Diff"],
    "Prove and ship": ["Forward", "Export", "Code"],
}


class Screen:
    """One Inspector on the page, as a person handles it. `name` is its variable in the kernel."""

    def __init__(self, notebook, arguments, name):
        self.notebook, self.page, self.name = notebook, notebook.page, name
        output = notebook.run(f"import mxinspect\n{name} = mxinspect.Inspector({arguments})\n{name}")
        self.root = output.locator(".mxi-inspector")
        self.root.wait_for()
        self.verdict = self.root.locator(".mxi-verdict-text")
        self.notice = self.root.locator(".mxi-notice")
        self.details = self.root.locator(".mxi-details")
        self.result = self.root.locator(".mxi-result:visible")

    def button(self, label):
        return self.root.get_by_role("button", name=label, exact=True)

    def wait_until_idle(self):
        """The progress line moves what is below it when it goes, and a click could then miss."""
        expect(self.root).to_have_attribute("aria-busy", "false")

    def click(self, label):
        if label != "Cancel":
            self.wait_until_idle()
        self.button(label).click()

    def field(self, label):
        return self.root.get_by_label(label, exact=True).filter(visible=True)

    def enter(self, label, text):
        """Key by key, since `fill` would pass even where typing does not work."""
        field = self.field(label)
        field.clear()
        field.press_sequentially(text)
        expect(field).to_have_value(text)
        field.press("Enter")

    def tab(self, name):
        self.wait_until_idle()
        step = next(step for step, tabs in STEPS.items() if name in tabs)
        self.root.locator(f'[data-step="{step}"]').click()
        self.root.locator(f"[data-tab={name}]").click()

    def rows(self, table):
        return self.root.locator(f"[data-table={table}] tr.mxi-entry")

    def row(self, table, name):
        return self.rows(table).filter(has=self.page.get_by_title(name, exact=True)).first

    def card(self, name):
        return self.root.locator(f'.mxg-card[data-name="{name}"]')

    def upload(self, *paths):
        with self.page.expect_file_chooser() as choosing:
            self.click("Upload")
        choosing.value.set_files(paths)

    def download(self, label):
        with self.page.expect_download() as downloading:
            self.click(label)
        return downloading.value

    def cast(self, dtype, prove=False):
        self.tab("Cast")
        self.field("Prove it").set_checked(prove)
        self.field("Target dtype").select_option(dtype)
        self.click("Cast")
        expect(self.result).to_contain_text(re.compile(f"Done.* A cast to {dtype}"))

    def saved_dtypes(self):
        """Of `inspector.checkpoint`, by the arrays' names."""
        return dict(self.notebook.value(f"{self.name}.checkpoint.parameters().values[:, :2].tolist()"))

    def code(self, which="clicked"):
        self.tab("Code")
        block = self.root.locator(f"[data-code={which}]")
        expect(block).to_contain_text("import")
        return block.text_content()


@pytest.fixture
def clicks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Clicks()


@pytest.fixture(scope="module")
def shared_notebook(lab, chromium):  # noqa: F811
    """Starting JupyterLab's page and a kernel takes longer than most tests, so a module shares them."""
    with watched_page(chromium, height=1500) as page:
        yield Notebook(lab, page)
    for session in lab.call("GET", "sessions"):
        lab.call("DELETE", f"sessions/{session['id']}")


@pytest.fixture
def inspect(shared_notebook, tmp_path):
    """`inspect("'model'")` runs `Inspector('model')` in a kernel whose working folder is `tmp_path`."""
    notebook, screens = shared_notebook, []
    notebook.value(f"__import__('os').chdir({str(tmp_path)!r})")

    def run(arguments=""):
        screens.append(Screen(notebook, arguments, f"inspector{len(screens)}"))
        return screens[-1]

    yield run
    printed = notebook.page.locator(".jp-OutputArea-output[data-mime-type*=stderr]").all_inner_texts()
    for screen in screens:
        notebook.value(f"{screen.name}.close() if {screen.name!r} in globals() else None")  # after a restart
    notebook.page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
    faults = [*notebook.page.faults, *printed]
    notebook.page.faults.clear()
    assert not faults
