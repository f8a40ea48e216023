import pytest
from playwright.sync_api import expect

from tests.support.browser import Notebook, chromium, lab, watched_page  # noqa: F401
from tests.support.screen import InspectorOnPage
from tests.widgets.clicks import Clicks


class Screen(InspectorOnPage):
    """An Inspector in a cell of its own. `name` is its variable in the kernel."""

    def __init__(self, notebook, arguments, name):
        self.notebook, self.name = notebook, name
        output = notebook.run(f"import mxinspect\n{name} = mxinspect.Inspector({arguments})\n{name}")
        super().__init__(output)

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
