"""An export is written only once it has been run, and a wrong one is caught and its layer named."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import mxinspect
from mxinspect.checkpoint import Checkpoint
from mxinspect.cli import main
from mxinspect.export.registry import Format
from mxinspect.model import Array, GraphBuilder, InputSpec, Model, edit
from mxinspect.views.results import sheet_of
from tests.support.checkpoints import TINY_INPUT, tiny_model, write

TARGETS = {"onnx": "out.onnx", "torch": "out"}
each_format = pytest.mark.parametrize("to", TARGETS)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tiny(*dtypes):
    return Checkpoint(tiny_model(*dtypes)).with_inputs(TINY_INPUT)


def spoil(monkeypatch, change):
    """Each format is handed another model than the one that it is proved against."""
    draft = Format.draft
    monkeypatch.setattr(Format, "draft", lambda to, model, *rest: draft(to, change(model), *rest))


def scaling(name, factor):
    def scaled(array):
        return (
            Array.of(name, array.values() * np.float32(factor), array.kind) if array.name == name else array
        )

    return lambda model: edit.with_arrays(model, scaled)


@each_format
def test_it_is_proved_against_mxnet_at_two_batch_sizes(needs_mxnet, to):
    result = tiny().export(TARGETS[to], to)
    assert result.proved and result.error < 1e-5 and result.reference.startswith("MXNet 1.9.1")
    assert {run.shapes["data"][0] for run in result.runs} == {1, 2, 3}
    assert "seeded noise" in str(result)
    assert sheet_of(result).tone == "ok" and result.reference in result.verdict
    record = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert [file["bytes"] for file in record["written"]] == list(map(os.path.getsize, result.files))


@each_format
def test_a_mismatch_names_its_layer_and_spares_the_last_export(
    needs_mxnet, monkeypatch, tmp_path, capsys, to
):
    path = write(tiny_model(), tmp_path)
    words = ["export", path, "--to", to, "-o", TARGETS[to], "--input", "data=1x3x8x8", "--overwrite"]
    assert main([*words, "--no-proof"]) == 0
    assert "unproved" in capsys.readouterr().out
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    spoil(monkeypatch, scaling("bn_gamma", 1.1))
    assert main(words) == 1
    assert "The first layer that differs is bn (BatchNorm)" in capsys.readouterr().out
    assert {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == before


def test_a_tolerance_of_ones_own_is_held_to(needs_mxnet, monkeypatch):
    spoil(monkeypatch, scaling("dense_weight", 1.01))
    failed = tiny().export("out.onnx")
    assert (failed.ok, failed.proved, failed.first_broken, failed.files) == (False, False, "dense", ())
    assert sheet_of(failed).tone == "error"
    assert tiny().export("out.onnx", tolerance=0.05).proved


def test_a_fault_that_only_another_batch_size_shows_is_caught(needs_mxnet, monkeypatch):
    builder = GraphBuilder()
    graph = builder.finish([builder.add("mean", "mean", builder.variable("data"), axis=0)])
    spoil(
        monkeypatch, lambda model: edit.with_nodes(model, lambda n: n._replace(op="max") if n.inputs else n)
    )
    result = Checkpoint(Model(graph, (), {"data": InputSpec((1, 4))})).export("out.onnx")
    assert [run.error == 0 for run in result.runs] == [run.shapes["data"][0] == 1 for run in result.runs]
    assert result.first_broken == "mean"


def ranking_model():
    """The order of two scores that all but tie decides the output."""
    builder = GraphBuilder()
    scores = builder.add("broadcast_mul", "scores", builder.variable("data"), builder.variable("a_weight"))
    order = builder.add("argsort", "order", scores)
    output = builder.add("broadcast_mul", "output", order, builder.variable("b_weight"))
    weights = {"a_weight": [[1, 1.00001]], "b_weight": [[2, 3]]}
    arrays = tuple(Array.of(name, np.array(x, "float32")) for name, x in weights.items())
    return Checkpoint(Model(builder.finish([output]), arrays)).with_inputs(np.ones((1, 2), "float32"))


def test_a_near_tie_is_proved_on_both_sides_and_hides_no_fault(needs_mxnet, monkeypatch):
    tie = scaling("a_weight", [[1.00002, 1]])
    spoil(monkeypatch, tie)
    result = ranking_model().export("out.onnx")
    assert result.proved and "nearly tie at order" in result.doubt and sheet_of(result).tone == "warning"
    for weight, layer in ("a_weight", "scores"), ("b_weight", "output"):
        with monkeypatch.context() as further:
            spoil(further, scaling(weight, 1.1))
            assert ranking_model().export("other.onnx").first_broken == layer


def test_an_output_that_never_changes_is_not_green(needs_mxnet):
    dead = scaling("dense_bias", 0)(scaling("dense_weight", 0)(tiny_model()))
    result = Checkpoint(dead).with_inputs(TINY_INPUT).export("out.onnx")
    assert result.ok and "the same outputs whatever" in result.doubt and sheet_of(result).tone == "warning"


def test_float16_stays_and_only_the_exports_own_fixes_are_listed(needs_mxnet):
    import onnx

    stale = tiny("float16", "float32").with_inputs("float16")
    result = stale.export("out.onnx")
    assert result.proved and result.tolerance == 0.02 and result.applied
    weights = {x.name: x.data_type for x in onnx.load("out.onnx").graph.initializer}
    assert weights["conv_weight"] == onnx.TensorProto.FLOAT16
    assert stale.fix().export("out.onnx", overwrite=True, prove=False).applied == ()


@pytest.mark.parametrize(
    ("hidden", "said"),
    [
        (["mxnet"], "proved against PyTorch"),
        (["mxnet", "torch"], "No reference was installed"),
        (["onnxruntime"], "It was not run"),
    ],
)
def test_it_says_what_it_could_be_proved_with(tmp_path, hidden, said):
    for name in hidden:
        (tmp_path / "hidden" / name).mkdir(parents=True)
        (tmp_path / "hidden" / name / "__init__.py").write_text("raise ImportError('hidden')")
    command = [sys.executable, "-m", "mxinspect", "export", mxinspect.example("legacy"), "-o", "out.onnx"]
    env = os.environ | {"PYTHONPATH": str(tmp_path / "hidden")}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert said in done.stdout and ("unproved" in done.stdout) == (hidden != ["mxnet"])
    assert (tmp_path / "out.onnx").exists()


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("truncated -o out.onnx", 2, "truncated-0000.params"),
        ("structural-names -o out.onnx", 1, "--unsafe"),
        ("digits -o out.onnx --input data=1x2x8x8", 2, "do not fit at stem_conv0"),
        ("digits -o out.onnx --opset 99", 2, "99"),
        ("digits -o out --to torch --opset 17", 2, "An opset is for ONNX"),
        ("digits -o out", 2, "tells no format"),
        ("digits -o out.safetensors --to onnx", 2, "onnx is asked for"),
        ("digits -o taken.onnx", 2, "add --overwrite"),
        ("digits -o taken.onnx/out.onnx --no-proof", 2, "a file stands where its folder should be"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(tmp_path, capsys, words, status, said):
    (tmp_path / "taken.onnx").write_text("mine")
    name, *flags = words.split()
    assert main(["export", mxinspect.example(name), *flags]) == status
    (line,) = capsys.readouterr().err.splitlines()
    assert said in line
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"taken.onnx": "mine"}


@each_format
def test_an_operator_that_cannot_be_written_is_named_with_all_its_nodes(to):
    builder = GraphBuilder()
    x = builder.variable("data")
    for number in range(9):
        x = builder.add("Custom", f"mine{number}", x, op_type="mine")
    with pytest.raises(mxinspect.CannotRepair, match=r"`mine` at `mine0`, .* `mine7` and `mine8` has no"):
        Checkpoint(Model(builder.finish([x]), ())).export(TARGETS[to], to)
    assert not os.listdir()


def test_cancelling_the_proof_leaves_nothing():
    progress = mxinspect.Progress(lambda message, _: message == "Running the export" and progress.cancel())
    with pytest.raises(mxinspect.Cancelled):
        tiny().export("out.onnx", progress=progress)
    assert not os.listdir()


def test_it_says_where_stock_bind_is_wrong(needs_mxnet):
    """Fusion folds the ReLU into the first convolution, though the sum needs the values from before it."""
    builder = GraphBuilder()

    def convolution(name, x):
        weight = builder.variable(f"{name}_weight")
        return builder.add("Convolution", name, x, weight, kernel=(1, 1), num_filter=8, no_bias=True)

    first = convolution("first", builder.variable("data"))
    relu = builder.add("Activation", "relu", first, act_type="relu")
    graph = builder.finish([builder.add("elemwise_add", "sum", first, convolution("second", relu))])
    weights = np.random.default_rng(0).normal(size=(2, 8, 8, 1, 1)).astype("float32")
    arrays = (Array.of("first_weight", weights[0]), Array.of("second_weight", weights[1]))
    result = Checkpoint(Model(graph, arrays)).with_inputs((1, 8, 4, 4)).export("out.onnx")
    assert result.proved and any("Module and bind fuse" in note for note in result.notes)
    assert not any("fuse" in note for note in tiny().export("other.onnx").notes)


def test_it_says_where_stock_roi_align_gives_noise(needs_mxnet):
    builder = GraphBuilder()
    inputs = builder.variable("data"), builder.variable("rois")
    pooled = builder.add("_contrib_ROIAlign", "pool", *inputs, pooled_size=(2, 2), spatial_scale=1)
    ckpt = Checkpoint(Model(builder.finish([pooled]), ()))
    for image in 0, -1:
        rois = np.float32([[0, 0, 0, 5, 5], [image, 1, 1, 4, 4]])
        result = ckpt.with_inputs({"data": (1, 2, 8, 8), "rois": rois}).export("out.onnx", overwrite=True)
        assert result.proved and any("gives noise" in note for note in result.notes) == (image < 0)


def test_a_run_in_which_the_original_gives_nan_proves_nothing(needs_mxnet):
    builder = GraphBuilder()
    root = builder.add(
        "sqrt", "root", builder.add("_minus_scalar", "less", builder.variable("data"), scalar=2)
    )
    ckpt = Checkpoint(Model(builder.finish([root]), ()))
    on_noise = ckpt.with_inputs((1, 2)).export("noise.onnx")
    assert on_noise.ok and not on_noise.proved and "NaN" in on_noise.doubt
    on_mine = ckpt.with_inputs(np.float32([[3, 6]])).export("mine.onnx")
    assert on_mine.proved and "both signs were left out" in str(on_mine) and sheet_of(on_mine).tone == "ok"
