"""The package as users install it, used from outside the checkout.

Each environment is new, and holds only the packages that mxinspect declares for its extras. Those are
linked from the environment that runs the tests, which saves downloading gigabytes for each.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement
from PIL import Image

import mxinspect
from mxinspect.dependencies import PACKAGES
from tests.support.checkpoints import tiny_model, write

NOT_SOURCE = shutil.ignore_patterns(
    ".venv*", ".git", ".*_cache", "__pycache__", "build", "dist", "node_modules"
)


def run(*command, cwd=None, status=0):
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "GIT_"))}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=600)
    said = done.stdout + done.stderr
    assert done.returncode == status and "Traceback" not in said, said
    return done.stdout if status == 0 else said


def needed(requirements, extras, found):
    """Adds to `found` the installed distributions that these requirements lead to, by name and extras."""
    for requirement in map(Requirement, requirements or ()):
        marker, key = requirement.marker, (requirement.name, *requirement.extras)
        if key not in found and (not marker or any(marker.evaluate({"extra": e}) for e in ("", *extras))):
            found[key] = metadata.distribution(requirement.name)
            needed(found[key].requires, requirement.extras, found)
    return found


class Install:
    def __init__(self, folder, source, wheel, *extras, without_dependencies=(), no_deps=False):
        self.folder = folder
        venv.create(folder / "env", symlinks=True)
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder / "env"}))
        info = next(path for path in zipfile.Path(wheel).iterdir() if path.name.endswith(".dist-info"))
        declared = () if no_deps else needed(metadata.PathDistribution(info).requires, extras, {}).values()
        for distribution in (*declared, *map(metadata.distribution, without_dependencies)):
            for name in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
                if not (packages / name).is_symlink():
                    (packages / name).symlink_to(distribution.locate_file(name))
        self.python = folder / "env/bin/python"
        run(sys.executable, "-m", "pip", "--python", self.python, "install", "--no-deps", source, cwd=folder)
        assert self.evaluate("mxinspect.__file__") == str(packages / "mxinspect/__init__.py")

    def evaluate(self, expression):
        code = f"import importlib.util, json, mxinspect; print(json.dumps({expression}))"
        return json.loads(run(self.python, "-c", code, cwd=self.folder).splitlines()[-1])

    def frameworks(self):
        return self.evaluate("[name for name in ('mxnet', 'torch') if importlib.util.find_spec(name)]")

    def mxinspect(self, *words, status=0):
        return run(self.folder / "env/bin/mxinspect", *words, cwd=self.folder, status=status)

    def repair_and_cast(self):
        broken = self.evaluate("mxinspect.example('mixed-dtypes')")
        assert "float16" in self.mxinspect("check", broken, status=1)
        self.mxinspect("fix", broken, "-o", "fixed")
        self.mxinspect("cast", "fixed", "--to", "float16", "-o", "half")
        assert json.loads(self.mxinspect("check", "half", "--json"))["inputs"][0]["dtype"] == "float16"

    def do_the_main_job(self, engine):
        self.repair_and_cast()
        inputs, labels = self.evaluate("[mxinspect.example(f'digits-{x}') for x in ('inputs', 'labels')]")
        result = self.mxinspect("run", "half", "--inputs", inputs, "--save", "outputs.npz", "--json")
        assert json.loads(result)["engine"] == engine
        answers = np.load(self.folder / "outputs.npz")["output0"].argmax(axis=1)
        assert (answers == np.load(labels)["label"]).mean() > 0.9


@pytest.fixture(scope="module")
def repository(pytestconfig, tmp_path_factory):
    """The working tree, uncommitted changes too, as a repository of its own."""
    copy = shutil.copytree(
        pytestconfig.rootpath, tmp_path_factory.mktemp("git") / "source", ignore=NOT_SOURCE
    )
    git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "Copy"]):
        run(*git, *words)
    return copy


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, repository)  # by way of the sdist
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_the_whole_package_and_nothing_else(repository, wheel):
    files = (path for path in (repository / "mxinspect").rglob("*") if path.is_file())
    shipped = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert shipped == {path.relative_to(repository).as_posix() for path in files}


def test_the_wheel_has_the_version_the_licence_and_the_mark_of_types(wheel):
    (info,) = (path for path in zipfile.Path(wheel).iterdir() if path.name.endswith(".dist-info"))
    said = metadata.PathDistribution(info).metadata
    assert (said["Version"], said["License-Expression"]) == (mxinspect.__version__, "Apache-2.0")
    assert "Version 2.0, January 2004" in (info / "licenses/LICENSE").read_text(encoding="utf-8")
    assert zipfile.Path(wheel, "mxinspect/py.typed").exists()


def test_the_main_job_from_git_with_the_cpu_extra(needs_mxnet, tmp_path, repository, wheel):
    # With no host in it, the URL is refused by the pip that Python 3.11 ships.
    url = f"mxinspect[cpu] @ git+file://localhost{repository.as_posix()}"
    # From Python 3.13 on, NumPy 1 cannot be had, and the extra is empty.
    by_hand = ["mxnet"] if sys.version_info >= (3, 13) else []
    install = Install(tmp_path, url, wheel, "cpu", without_dependencies=by_hand)
    assert install.frameworks() == ["mxnet"]
    install.do_the_main_job("mxnet")


def test_the_main_job_with_mxnet_installed_without_its_dependencies(needs_mxnet, tmp_path, wheel):
    install = Install(tmp_path, wheel, wheel, without_dependencies=["mxnet"])
    assert install.frameworks() == ["mxnet"]
    install.do_the_main_job("mxnet")


def test_the_main_job_with_the_torch_extra_and_no_mxnet(tmp_path, wheel):
    install = Install(tmp_path, wheel, wheel, "torch")
    assert install.frameworks() == ["torch"]
    install.do_the_main_job("torch")


WITHOUT_A_FRAMEWORK = """
import mxinspect

ckpt = mxinspect.load(mxinspect.example("mixed-dtypes"))
assert all(len(table()) for table in (ckpt.mismatches, ckpt.findings, ckpt.parameters, ckpt.nodes))
assert "digraph" in ckpt.to_graphviz().source and "mx." in ckpt.loading_code()
assert mxinspect.diff(ckpt, ckpt.fix().cast("bfloat16", prove=False))
assert mxinspect.Inspector(mxinspect.example("mixed-dtypes")).checkpoint is not None
fixed = ckpt.fix()
for job in (fixed.forward, lambda: mxinspect.SymbolBlock, lambda: mxinspect.patch(), fixed.to_torch):
    try:
        job()
    except mxinspect.MxinspectError as error:
        print(error)
"""


def test_without_a_framework_the_rest_works_and_says_what_to_install(tmp_path, wheel):
    install = Install(tmp_path, wheel, wheel)
    assert install.frameworks() == []
    install.repair_and_cast()
    install.mxinspect("report", "half", "-o", "report.html")
    assert "conv" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "[torch]" in install.mxinspect("run", "half", status=2)
    forward, block, patch, to_torch = run(
        install.python, "-c", WITHOUT_A_FRAMEWORK, cwd=tmp_path
    ).splitlines()
    assert "[torch]" in forward and "[torch]" in to_torch
    assert all("--no-deps mxnet==1.9.1" in said or "no working build" in said for said in (block, patch))


def names_only(said, package):
    """Whether this is the one line that says what to install."""
    (line,) = said.splitlines()
    return f"needs {package}, which is not installed. Run pip install {package}," in line


def test_check_for_a_pipeline_with_no_other_package(tmp_path, repository, wheel):
    assert "`pip install --no-deps .`" in (repository / "docs/install.md").read_text(encoding="utf-8")
    install = Install(tmp_path, repository, wheel, no_deps=True)
    assert sum(path.lstat().st_size for path in (tmp_path / "env/lib").rglob("*")) < 10 << 20
    for dtype in "float32", "float16":
        install.mxinspect("check", write(tiny_model(dtype), tmp_path, dtype))
    broken = install.evaluate("mxinspect.example('mixed-dtypes')")
    assert "dtype-array" in install.mxinspect("check", "--quick", broken, status=1)
    for words in ["check", broken], ["check", broken, "float32"], ["run", "float32"]:
        assert names_only(install.mxinspect(*words, status=2), "numpy")
    assert names_only(install.mxinspect("lab", status=2), "jupyterlab") and not list(tmp_path.glob("*.ipynb"))


WITH_NUMPY_ALONE = """
import importlib.util
import mxinspect

ckpt, pictures = mxinspect.load("half"), mxinspect.images("a.png")
for job in (ckpt.nodes, ckpt.to_graphviz, lambda: list(pictures), lambda: mxinspect.Inspector):
    try:
        job()
    except mxinspect.MissingDependency as error:
        print(error)

assert importlib.util.find_spec("pandas") is None
try:
    import pandas
except ModuleNotFoundError as error:
    print(error)
"""


def test_with_numpy_alone_repairs_work_and_a_missing_package_is_named(tmp_path, repository, wheel):
    manual = (repository / "docs/install.md").read_text(encoding="utf-8")
    assert "`pip install --no-deps . numpy ml_dtypes`" in manual
    install = Install(tmp_path, wheel, wheel, without_dependencies=["numpy", "ml_dtypes"], no_deps=True)
    install.repair_and_cast()
    install.mxinspect("export", "half", "-o", "half.safetensors")
    assert names_only(install.mxinspect("export", "half", "-o", "half.onnx", status=2), "onnx")
    Image.new("L", (8, 8)).save(tmp_path / "a.png")
    *lines, own_import = run(install.python, "-c", WITH_NUMPY_ALONE, cwd=tmp_path).splitlines()
    for line, package in zip(lines, ["pandas", "graphviz", "pillow", "anywidget"], strict=True):
        assert names_only(line, package)
    assert own_import == "No module named 'pandas'"


def test_every_dependency_that_is_imported_can_be_named(wheel):
    (info,) = (path for path in zipfile.Path(wheel).iterdir() if path.name.endswith(".dist-info"))
    declared = {Requirement(x).name for x in metadata.PathDistribution(info).requires if "extra ==" not in x}
    # Without the first the graph gets a plainer layout, and only MXNet imports the second.
    assert declared - set(PACKAGES.values()) == {"pygraphviz", "requests"}
