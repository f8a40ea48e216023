"""Real Chromium and a real JupyterLab on loopback, for tests, benchmarks and screenshots.

Import the fixtures that a folder needs into its conftest.py: `chromium` and `page`, and for notebooks also
`lab` and `notebook`. A test that uses `page` fails on a console error or a request that leaves the machine.
"""

import contextlib
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

# Long, because CI machines are slow and shared. Nothing waits this long unless it fails.
PATIENCE_SECONDS = 120

LAB_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none", "kernelShutdown": True},
    "docmanager-extension/plugin": {"autosave": False},
}


@contextlib.contextmanager
def launch_chromium():
    program = shutil.which("chromium")
    if program is None:
        raise FileNotFoundError("The browser tests need `chromium` on PATH.")
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


@contextlib.contextmanager
def watched_page(browser, width=1500, height=1100, **options):
    """A page that blocks outside requests. Leaving it asserts that there were none, and no errors."""
    faults = []

    def is_outside(url):
        parts = urlsplit(url)
        return parts.scheme in ("http", "https", "ws", "wss") and parts.hostname != "127.0.0.1"

    def refuse(route):
        faults.append(f"outside request: {route.request.url}")
        route.abort()

    def hear(message):
        if message.type == "error":
            faults.append(f"console error: {message.text} ({message.location.get('url')})")

    with browser.new_context(viewport={"width": width, "height": height}, **options) as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        context.route(is_outside, refuse)
        page = context.new_page()
        page.faults = faults  # for tests that share a page, and each answer for their own
        page.on("console", hear)
        page.on("pageerror", lambda error: faults.append(f"uncaught: {error.stack or error}"))
        yield page
        assert not faults, "\n".join(faults)


class Lab(NamedTuple):
    url: str
    token: str
    root: Path

    def call(self, method, path):
        headers = {"Authorization": f"token {self.token}"}
        request = urllib.request.Request(f"{self.url}api/{path}", method=method, headers=headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.loads(response.read() or "null")


LAB = (
    *("jupyterlab", "--LabApp.expose_app_in_browser=True", "--LabApp.extension_manager=readonly"),
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
)


@contextlib.contextmanager
def serve_lab(root, *options, application=LAB):
    """A Jupyter server with its stock limits and settings of its own; the kernel is this Python."""
    with tempfile.TemporaryDirectory() as temporary:
        home = Path(temporary)
        for plugin, settings in LAB_SETTINGS.items():
            file = home / "settings" / "@jupyterlab" / f"{plugin}.jupyterlab-settings"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(settings))
        folders = {
            "JUPYTER_CONFIG_DIR": "config",
            "JUPYTER_DATA_DIR": "data",
            "JUPYTER_RUNTIME_DIR": "runtime",
            "JUPYTERLAB_SETTINGS_DIR": "settings",
            "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
            "IPYTHONDIR": "ipython",
        }
        token = secrets.token_hex(16)
        command = [
            *(sys.executable, "-m", *application, *options, "--no-browser", "--allow-root", "--ip=127.0.0.1"),
            "--port=0",
            f"--ServerApp.root_dir={root}",
            f"--IdentityProvider.token={token}",
        ]
        environment = os.environ | {name: str(home / folder) for name, folder in folders.items()}
        with (home / "log").open("w") as log:
            server = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        try:
            yield Lab(_address_of(server, home), token, Path(root))
        finally:
            server.terminate()
            server.wait()


def _address_of(server, home):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        for file in home.glob("runtime/jpserver-*.json"):
            with contextlib.suppress(json.JSONDecodeError):  # still being written
                return json.loads(file.read_text())["url"]
        time.sleep(0.1)
    raise RuntimeError(f"JupyterLab did not start:\n{(home / 'log').read_text()}")


def wait_for_kernel(page):
    page.wait_for_function(
        """() => {
            const kernel = window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel;
            return kernel?.connectionStatus === "connected" && kernel.status === "idle";
        }"""
    )


class Notebook:
    """An empty notebook with a started kernel, whose working directory is `folder`."""

    def __init__(self, lab, page, folder=None):
        self.lab, self.page = lab, page
        self.folder = Path(folder or tempfile.mkdtemp(dir=lab.root))
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        empty = {"cells": [], "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}
        file = self.folder / "inspect.ipynb"
        file.write_text(json.dumps(empty))
        self.path = file.relative_to(lab.root).as_posix()
        page.goto(f"{lab.url}lab/tree/{self.path}?reset&token={lab.token}")
        wait_for_kernel(page)
        page.evaluate("jupyterapp.shell.collapseLeft()")

    def run(self, code):
        """Run `code` in a new cell, wait for its end, and return the locator of the cell's output."""
        index = self.page.evaluate(
            """async (source) => {
                const notebook = jupyterapp.shell.currentWidget.content;
                const index = notebook.widgets.length - 1;
                notebook.model.sharedModel.insertCell(index, { cell_type: "code", source });
                notebook.activeCellIndex = index;
                await notebook.widgets[index].ready;
                await jupyterapp.commands.execute("notebook:run-cell");
                return index;
            }""",
            code,
        )
        output = self.page.locator(".jp-Notebook .jp-CodeCell").nth(index).locator(".jp-OutputArea").first
        errors = [each for each in self.outputs(index) if each["output_type"] == "error"]
        assert not errors, "\n".join(errors[0]["traceback"])
        return output

    def outputs(self, index):
        """A cell's outputs as they would be saved in the notebook's file."""
        return self.page.evaluate(
            "(index) => jupyterapp.shell.currentWidget.content.widgets[index].model.outputs.toJSON()", index
        )

    def value(self, expression):
        """The value of a Python expression in the kernel, through JSON, with no cell made for it."""
        reply = self.page.evaluate(
            """async (expression) => {
                const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
                const request = { code: "", silent: true, user_expressions: { value: expression } };
                return (await kernel.requestExecute(request).done).content.user_expressions.value;
            }""",
            f"__import__('IPython').display.Pretty(__import__('json').dumps({expression}))",
        )
        assert reply["status"] == "ok", "\n".join(reply["traceback"])
        return json.loads(reply["data"]["text/plain"])

    def theme(self, name):
        """`name` is "Light" or "Dark"."""
        theme = f"JupyterLab {name}"
        self.page.evaluate(
            "(theme) => jupyterapp.commands.execute('apputils:change-theme', { theme })", theme
        )
        expect(self.page.locator("body")).to_have_attribute("data-jp-theme-name", theme)
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)


@pytest.fixture(scope="module")
def chromium():
    """Not for the whole session: while it lives, Playwright's event loop is in the way of other tests."""
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def page(chromium):
    with watched_page(chromium) as page:
        yield page


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    with serve_lab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab


@pytest.fixture
def notebook(lab, chromium):
    try:
        with watched_page(chromium) as page:
            yield Notebook(lab, page)
    finally:
        for session in lab.call("GET", "sessions"):
            lab.call("DELETE", f"sessions/{session['id']}")
