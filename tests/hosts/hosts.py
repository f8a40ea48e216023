"""Each host shows an empty Inspector on `page`, with `folder` as its working folder.

All are served on loopback behind a base URL, as on Binder and JupyterHub.
"""

import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import nbformat

from tests.support.browser import PATIENCE_SECONDS, Notebook, serve_lab, wait_for_kernel

BASE_URL = "/user/someone"
BEHIND_BASE_URL = f"--ServerApp.base_url={BASE_URL}"
ROOT = Path(__file__).parents[2]
SHOW = "import mxinspect\nmxinspect.Inspector()"
MARIMO_NOTEBOOK = """import marimo

app = marimo.App(width="full")


@app.cell
def _():
    import mxinspect

    mxinspect.Inspector()
"""
MARIMO_SETTINGS = "[runtime]\nauto_instantiate = true\n"


@contextlib.contextmanager
def strict_notebook(page, folder):
    with serve_lab(folder, BEHIND_BASE_URL) as lab:
        notebook = Notebook(lab, page, folder)
        notebook.run(Path(__file__).with_name("strict_comm.py").read_text())
        yield notebook
        assert notebook.value("repr(dropped)") == "[]"
        page.close()  # or it would report that its server has gone


@contextlib.contextmanager
def strict_jupyterlab(page, folder):
    with strict_notebook(page, folder) as notebook:
        notebook.run(SHOW)
        yield


@contextlib.contextmanager
def notebook_7(page, folder):
    kernel = {"name": "python3", "display_name": "Python 3"}
    cells = [nbformat.v4.new_code_cell(SHOW)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), folder / "a.ipynb")
    application = ("notebook", "--JupyterNotebookApp.expose_app_in_browser=True")
    with serve_lab(folder, BEHIND_BASE_URL, application=application) as server:
        page.goto(f"{server.url}notebooks/a.ipynb?token={server.token}")
        wait_for_kernel(page)
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        yield
        page.close()


@contextlib.contextmanager
def voila(page, folder):
    """Binder's demo, served as it is there: by Voilà inside JupyterLab's server. It works in `work`."""
    shutil.copytree(ROOT / "binder", folder.with_name("binder"))
    with serve_lab(folder.parent, BEHIND_BASE_URL) as server:
        page.goto(f"{server.url}voila/render/binder/demo.ipynb?token={server.token}")
        tour = page.get_by_role("link", name="Take the tour").evaluate("(link) => link.href")
        assert (ROOT / tour.removeprefix(f"{server.url}lab/tree/")).is_file()
        yield
        page.close()


@contextlib.contextmanager
def marimo(page, folder):
    (folder / "a.py").write_text(MARIMO_NOTEBOOK)
    (folder / ".marimo.toml").write_text(MARIMO_SETTINGS)
    with socket.create_server(("127.0.0.1", 0)) as unused:
        address = unused.getsockname()
    token = secrets.token_hex(16)
    command = [
        *(sys.executable, "-m", "marimo", "edit", "a.py", "--headless", "--skip-update-check"),
        *(f"--host={address[0]}", f"--port={address[1]}", f"--base-url={BASE_URL}"),
        f"--token-password={token}",
    ]
    homes = {f"XDG_{kind}_HOME": str(folder / ".home") for kind in ("CONFIG", "STATE", "CACHE")}
    server = subprocess.Popen(command, cwd=folder, env=os.environ | homes, stdin=subprocess.DEVNULL)
    try:
        _wait_for_port(server, address)
        page.goto(f"http://{address[0]}:{address[1]}{BASE_URL}/?access_token={token}")
        yield
        page.close()
    finally:
        server.terminate()
        server.wait()


def _wait_for_port(server, address):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(ConnectionRefusedError), socket.create_connection(address):
            return
        time.sleep(0.1)
    raise RuntimeError("The server did not start.")
