"""The shape of the package: which way imports point, what is public, and what starting it loads."""

import ast
import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import mxinspect
from tests.support.checkpoints import tiny_model, write

PACKAGE = Path(mxinspect.__file__).parent
LAYERS = [
    "errors",
    "dependencies",
    "progress",
    "text",
    "temporary",
    "display",
    "model",
    "ops",
    "folding",
    "formats",
    "inference",
    "transforms",
    "casting",
    "checks",
    "gluon",
    "backends",
    "running",
    "compare",
    "search",
    "diffing",
    "export",
    "views",
    "examples",
    "argument_types",
    "checkpoint",
    "fleet",
    "scripts",
    "widgets",
    "cli",
    "__main__",
    "__init__",
]
HEAVY = {"numpy", "pandas", "ipywidgets", "anywidget", "mxnet", "torch", "onnx", "graphviz", "pygraphviz"}


def imports():
    """(the importing file, relative to the package; the dotted name imported), wherever in the file."""
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path.relative_to(PACKAGE), prefix + alias.name) for alias in node.names)


def test_imports_point_up_the_list_of_layers():
    ours = [(path, name.split(".")[1]) for path, name in imports() if name.startswith("mxinspect.")]
    assert len(ours) > 100
    downward = [
        (str(path), layer)
        for path, layer in ours
        if layer != "__version__" and LAYERS.index(layer) > LAYERS.index(path.parts[0].removesuffix(".py"))
    ]
    assert downward == []


@pytest.mark.parametrize(
    ("framework", "home"), [("mxnet", "gluon/framework.py"), ("torch", "backends/torch/")]
)
def test_each_framework_is_imported_in_one_place(framework, home):
    importers = {path.as_posix() for path, name in imports() if name.split(".")[0] == framework}
    assert importers
    assert [path for path in importers if not path.startswith(home)] == []


def test_importing_and_a_quick_check_load_nothing_heavy(tmp_path):
    path = write(tiny_model("float16", declared="float32"), tmp_path)
    script = (
        "import sys, mxinspect, mxinspect.cli\n"
        "status = mxinspect.cli.main(['check', '--quick', sys.argv[1]])\n"
        f"print(status, sorted(set(sys.modules) & {HEAVY}))"
    )
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "1 []"


def parameters_of(function):
    return " ".join(name for name in inspect.signature(function).parameters if name != "self")


def test_the_public_surface_is_deliberate(needs_mxnet):
    """Whatever is here has been released: add to it, but remove and rename nothing."""
    functions = ["diff", "example", "explain", "images", "load", "load_parameters", "patch", "survey"]
    classes = ["Checkpoint", "Inspector", "Progress", "SymbolBlock"]
    results = [
        "Comparison",
        "Diagnosis",
        "Diff",
        "ExportResult",
        "Finding",
        "ForwardResult",
        "Plan",
        "ProvenPlan",
    ]
    errors = """Cancelled CannotRepair CannotSave MissingDependency MxinspectError MxinspectWarning RunFailed
        UnreadableFile WouldReplace WrongCall"""
    assert sorted(mxinspect.__all__) == sorted([*classes, *results, *errors.split(), *functions])
    assert all(callable(getattr(mxinspect, name)) for name in mxinspect.__all__)
    assert parameters_of(mxinspect.load) == "source params inputs epoch operators block"
    members = {
        name: member for name, member in vars(mxinspect.Checkpoint).items() if not name.startswith("_")
    }
    assert {name: parameters_of(getattr(member, "fget", member)) for name, member in members.items()} == {
        "arrays": "",
        "cast": "dtype options",
        "check": "quick progress",
        "compare": "other inputs tolerance labels measure device engine progress",
        "cut": "outputs start",
        "dequantize": "",
        "epochs": "",
        "export": "target to opset prove tolerance inputs labels measure overwrite progress",
        "findings": "quick progress",
        "fix": "unsafe codes progress",
        "forward": "inputs device engine timeout against tolerance progress",
        "inputs": "",
        "loading_code": "",
        "mismatches": "",
        "nodes": "",
        "parameters": "",
        "plan": "dtype pin keep_io prove tolerance inputs labels measure device engine progress",
        "report": "path overwrite evidence",
        "save": "prefix epoch overwrite progress",
        "to_graphviz": "",
        "to_torch": "",
        "uncast": "",
        "verify": "path inputs tolerance labels measure progress",
        "with_inputs": "inputs",
        "with_operators": "operators progress",
    }
