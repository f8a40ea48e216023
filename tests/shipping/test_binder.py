import os
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

# Asks JupyterLab, configured as at its start, where it sends a visitor.
FIRST_PAGE = """
from jupyterlab.labapp import LabApp
server = LabApp.initialize_server(["--no-browser", "--port=0", "--ip=127.0.0.1"])
print(server.web_app.settings["default_url"])
"""


def test_binder_opens_on_the_demo(pytestconfig, tmp_path):
    root = pytestconfig.rootpath
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("JUPYTER", "XDG"))}
    options = {"cwd": root, "env": environment | {"HOME": str(tmp_path)}, "text": True}
    subprocess.run([root / "binder/postBuild"], check=True, **options)
    url = subprocess.check_output([sys.executable, "-c", FIRST_PAGE], **options).strip()
    assert url == "/voila/render/binder/demo.ipynb"
    assert (root / url.removeprefix("/voila/render/")).is_file()


def test_binder_gets_voila_and_both_engines(pytestconfig):
    """repo2docker does not check requirements.txt, and the extra is empty on a Python too new for MXNet."""

    def text(name):
        return Path(pytestconfig.rootpath, name).read_text(encoding="utf-8").strip()

    project, *others = text("binder/requirements.txt").split()
    assert others == ["voila"]
    extras = project.removeprefix(".[").removesuffix("]").split(",")
    python = text("binder/runtime.txt").removeprefix("python-")
    binder = {"python_version": python, "platform_machine": "x86_64", "sys_platform": "linux"}
    offered = tomllib.loads(text("pyproject.toml"))["project"]["optional-dependencies"]
    wanted = [Requirement(line) for extra in extras for line in offered[extra]]
    installed = {each.name for each in wanted if not each.marker or each.marker.evaluate(binder)}
    assert {"mxnet", "onnxruntime"} <= installed
