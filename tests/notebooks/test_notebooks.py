"""Each notebook runs twice in one kernel, writes nothing beside itself, and shows what its text promises."""

import copy
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[2] / "notebooks"
GOOD, CHANCE = r"9[2-9]\.\d%", r"1?\d\.\d%"
READS = f"It reads {GOOD}"

# What each one's outputs must show, in this order.
SHOWN = {
    "tour": [
        *("widget-view", "head_dense0_weight", "float16 emulated"),
        *("norm_square.*within the tolerance", GOOD, r"SymbolBlock\.imports"),
    ],
    "failed-imports": [
        *("missing from the file: softmax_label", r"SymbolBlock\.imports", "widget-view", READS),
        *("not enough values to unpack", "names-structural", READS),
        *("uniform type", "dtype-declared", READS),
        *("Invalid NDArray file format", "cut short", "input-name"),
    ],
    "float16": ["BatchNorm", "against the original", f"float32: {GOOD}", f"float16: {GOOD}", "Cast", "bytes"],
    "mixed-precision": [
        *(f"float32: {GOOD}", f"float16: {CHANCE}", "breaks is norm_square"),
        *("within the tolerance", f"mixed: {GOOD}", "widget-view"),
    ],
    "leaving-mxnet": [
        *("arg: and aux:", r"digits\.onnx, proved against MXNet", f"ONNX Runtime reads {GOOD}"),
        *(r"Features: \(360, 16, 4, 4\)", r"model\.safetensors, proved against MXNet", "class ResidualBlock"),
        *(r"Before: [2-7]\d\.\d%", r"Fine-tuned: (9\d|100)\.\d%"),
    ],
    "custom-operator": [
        *(r"def leaky_clip\(F, x, slope, top\)", "itself unproved"),
        *(r"digits\.onnx, proved against MXNet", "proved against the real operator", f"Runtime reads {GOOD}"),
    ],
    "survey": [
        *("incomplete", "names-structural", "file-truncated", "data: float32 N×1"),
        "same arrays: structural-names.*backup.*digits",
        *("mxinspect fix .*--unsafe", "cut short", "mxinspect export .*--to onnx"),
        *("mixed-dtypes-symbol.json: forward test ok", "structural-names-symbol.json: forward test ok"),
        "widget-view",
    ],
    "symbolblock": [
        *(f"float32: {GOOD}", f"float16: {GOOD}", "Stock: .*dtype incompatible", f"Patched: float32: {GOOD}"),
        *("float16", "missing from the file.*of another shape", "float16 emulated"),
    ],
}


def read(name):
    return nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)


def execute(notebook, folder):
    # The kernel flushes on a timer, so a message can end anywhere, even in the middle of one print.
    resources = {"metadata": {"path": folder}}
    NotebookClient(notebook, timeout=300, resources=resources, coalesce_streams=True).execute()


def shown(cells):
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    return "\n".join(
        output.get("text") or output.get("evalue") or " ".join(map(str, output["data"].items()))
        for output in outputs
    )


def test_a_line_that_the_kernel_sends_in_pieces_is_read_whole(tmp_path):
    source = """import sys
print("one", end=" ", flush=True)
print("aside", file=sys.stderr, flush=True)
print("line")"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    execute(notebook, tmp_path)
    assert "one line" in shown(notebook.cells)


def test_every_notebook_is_tested():
    assert {path.stem for path in FOLDER.glob("*.ipynb")} == set(SHOWN)


@pytest.mark.parametrize("name", SHOWN)
def test_it_is_clean_uses_only_the_public_api_and_links_to_what_exists(name):
    notebook = read(name)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    source = "\n".join(cell.source for cell in notebook.cells)
    assert not re.search(r"\._(?!_init__)\w|(from|import) mxinspect\.", source)
    assert set(re.findall(r"\]\((.+?)\.ipynb\)", source)) <= set(SHOWN)


@pytest.mark.parametrize("name", SHOWN)
def test_it_runs_twice(needs_mxnet, name, tmp_path):
    notebook = read(name)
    first = notebook.cells
    second = [nbformat.from_dict({**copy.deepcopy(cell), "id": f"{cell.id}-again"}) for cell in first]
    notebook.cells = first + second
    execute(notebook, tmp_path)
    assert not list(tmp_path.iterdir())
    for cells in notebook.cells[: len(first)], notebook.cells[len(first) :]:
        rest = shown(cells)
        assert name == "symbolblock" or "Warning" not in rest  # that one explains its warning
        for pattern in SHOWN[name]:
            found = re.search(pattern, rest)
            assert found, f"{pattern!r} is not in: {rest}"
            rest = rest[found.end() :]
