"""`verify` holds anybody's file to the checkpoint, and an export is held to the model computed wide."""

import json
import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from PIL import Image

from mxinspect import Checkpoint, UnreadableFile, WrongCall, example, images, load
from mxinspect.cli import main
from mxinspect.model import Array, GraphBuilder, Model
from mxinspect.views.results import sheet_of
from tests.support.onnx_damage import change_array

pytestmark = pytest.mark.usefixtures("needs_mxnet")

INPUTS, LABELS = example("digits-inputs"), example("digits-labels")
DATA = np.load(INPUTS)["data"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def digits():
    checkpoint = load(example("digits"))
    checkpoint.export("net.onnx", prove=False)
    return checkpoint


def edit(change, path="net.onnx"):
    model = onnx.load(path)
    change(model.graph)
    onnx.save(model, path)


def test_the_command_exits_0_only_for_a_proved_file(digits, capsys):
    words = [
        "verify",
        "net.onnx",
        "--against",
        example("digits"),
        "--inputs",
        INPUTS,
        "--labels",
        LABELS,
        "--json",
    ]
    assert main(words) == 0
    record = json.loads(capsys.readouterr().out)
    assert record["proved"] and [score["name"] for score in record["scores"]] == ["accuracy", "top1"]
    edit(change_array("block_conv1_weight", lambda weight: weight * 1.05))
    assert main(words) == 1
    record = json.loads(capsys.readouterr().out)
    assert (record["code"], record["first_broken"]) == ("proof-failed", "block_conv1_fwd")
    assert main([*words, "--tolerance", "0.5"]) == 0


def test_every_batch_is_run(digits):
    """The file is wrong only for values that the last batch alone has."""

    def clip(graph):
        graph.initializer.append(onnx.numpy_helper.from_array(np.float32(100), "most"))
        graph.node[0].input[0] = "clipped"
        graph.node.insert(0, onnx.helper.make_node("Min", ["data", "most"], ["clipped"]))

    edit(clip)
    batches = [DATA[n : n + 1] for n in range(20)]
    assert digits.verify("net.onnx", iter(batches)).proved
    assert "On 21 batches" in digits.verify("net.onnx", [*batches, DATA[:1] * 1000]).failure


def test_a_file_with_other_names_and_fixed_sizes_is_run_as_it_is(digits):
    def rename(graph):
        graph.input[0].name = graph.node[0].input[0] = "picture"
        for axis, size in zip(graph.input[0].type.tensor_type.shape.dim, (5, 1, 9, 8), strict=True):
            axis.dim_value = size

    edit(rename)
    result = digits.verify("net.onnx")
    assert result.proved and {run.shapes["data"] for run in result.runs} == {(5, 1, 9, 8)}


def test_a_quantized_file_is_judged_on_values_that_it_was_made_for(digits):
    from onnxruntime import quantization

    class Samples(quantization.CalibrationDataReader):
        batches = iter([{"data": DATA}])

        def get_next(self):
            return next(self.batches, None)

    quantization.quantize_static("net.onnx", "int8.onnx", Samples())
    refused = digits.verify("int8.onnx", INPUTS)
    assert (
        "has int8 weights" in refused.failure and "tolerance of" in refused.failure and refused.first_broken
    )
    assert digits.verify("int8.onnx", INPUTS, tolerance=0.1).proved

    def changed_answers(got, wanted):
        return (got[0].argmax(1) != wanted[0].argmax(1)).mean()

    by_measure = digits.verify("int8.onnx", INPUTS, tolerance=0.03, measure=changed_answers)
    assert by_measure.proved and "your measure is" in by_measure.verdict


def test_edited_source_is_run_and_its_layer_named(digits):
    digits.cast("float16").export("half", "torch", prove=False)
    assert digits.verify("half/model.py", tolerance=0.02).proved
    digits.export("net", "torch", prove=False)
    source = open("net/model.py").read()  # noqa: SIM115
    with open("net/model.py", "w") as file:
        file.write(
            source.replace("self.batchnorm1 = nn.BatchNorm2d(16", "self.batchnorm1 = nn.BatchNorm2d(16, 0.5")
        )
    assert digits.verify("net").first_broken == "block_batchnorm1_fwd"
    with open("net/model.py", "w") as file:
        file.write("1 / 0")
    assert "It does not open. division by zero" in digits.verify("net").failure
    assert sorted(os.listdir("net")) == ["model.py", "model.safetensors"]


@pytest.mark.parametrize(
    ("name", "said"),
    [("absent.onnx", "no such file"), (".", "neither"), ("text.onnx", "cannot be read as ONNX")],
)
def test_what_is_no_export_is_named(tmp_path, name, said):
    (tmp_path / "text.onnx").write_text("<html>Not found</html>")
    with pytest.raises(UnreadableFile, match=said):
        load(example("digits")).verify(name)


def test_a_file_for_another_model_says_how_it_differs(digits):
    assert "is 1×10, where the original's is 1×16×4×4" in digits.cut("head_pool0").verify("net.onnx").failure
    assert (
        "gives 1 output, and the original 2"
        in digits.cut(["head_pool0", "head_dense0_fwd"]).verify("net.onnx").failure
    )


@pytest.mark.parametrize("to", ["onnx", "torch"])
def test_a_ruined_cast_is_not_its_own_reference(to):
    ruined = load(example("overflow")).cast("float16", prove=False)
    for checkpoint in ruined, load(ruined.save("ruined")[0]):
        result = checkpoint.export("out" if to == "torch" else "out.onnx", to)
        assert not result.ok and result.first_broken == "norm_square"
        assert "narrow dtype causes this" in result.failure and "Cast the original again" in result.failure


def test_an_export_of_a_searched_cast_takes_its_tolerance_and_inputs():
    half = load(example("overflow")).cast("float16", tolerance=0.004, inputs=INPUTS)
    result = half.export("half.onnx")
    assert result.proved and result.tolerance == half.forward(INPUTS).tolerance == 0.004
    assert "your inputs" in result.runs[0].values


def test_pictures_in_class_folders_give_the_accuracy(tmp_path, capsys):
    (labels,) = np.load(LABELS).values()
    for number in range(20):
        (folder := tmp_path / "pictures" / str(labels[number])).mkdir(parents=True, exist_ok=True)
        Image.fromarray((DATA[number, 0] * 255).astype("uint8")).save(folder / f"secret{number}.png")
    assert main(["export", example("digits"), "-o", "net.onnx", "--inputs", "pictures"]) == 0
    assert "Accuracy on 20 labelled inputs" in capsys.readouterr().out
    digits = load(example("digits"))
    result = digits.forward(images("pictures", channels="L"))
    saved = np.load(result.save("out.npz"))
    wanted = [int(os.path.basename(os.path.dirname(file))) for file in saved["files"]]
    assert (saved["output0"].argmax(1) == wanted).mean() == result.scores[0].value > 0.8
    plan = digits.plan("float16", inputs=images("pictures", channels="L"))
    report = digits.cast(plan).report("report.html", evidence=[result])
    assert "secret" not in (tmp_path / report).read_text()


def test_exactly_tied_scores_may_come_in_any_order_but_the_wrong_way_round():
    net = GraphBuilder()
    order = net.add("argsort", "order", net.add("sign", "scores", net.variable("data")), is_ascend=False)
    checkpoint = Checkpoint(Model(net.finish([order]), ())).with_inputs(DATA.reshape(360, 64)[:4] - 0.5)
    for to, target in ("torch", "net"), ("onnx", "net.onnx"):
        result = checkpoint.export(target, to)
        assert result.proved and "tie at order" in result.doubt

    def reverse(graph):
        graph.node.insert(0, onnx.helper.make_node("Neg", ["data"], ["negated"]))
        graph.node[1].input[0] = "negated"

    edit(reverse)
    assert not checkpoint.verify("net.onnx").ok


def test_outputs_that_could_not_have_differed_prove_nothing():
    net = GraphBuilder()
    dead = net.add(
        "relu", "dead", net.add("broadcast_add", "shifted", net.variable("data"), net.variable("a_bias"))
    )
    checkpoint = Checkpoint(Model(net.finish([dead]), (Array.of("a_bias", np.full((1, 4), -99, "float32")),)))
    result = checkpoint.export("net.onnx")
    assert (
        result.proved and "the same outputs whatever" in result.doubt and sheet_of(result).tone == "warning"
    )
    edit(change_array("a_bias", lambda bias: bias * 2))
    assert checkpoint.verify("net.onnx").first_broken == "shifted"

    def hide(graph):
        graph.node[0].output[0] = graph.node[1].input[0] = "unknown"

    edit(hide)
    hidden = checkpoint.verify("net.onnx")
    assert hidden.ok and not hidden.proved and "no inner layer can be compared" in hidden.doubt


def test_without_mxnet_source_is_proved_against_onnx_runtime(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['mxnet'] = None")
    command = [sys.executable, "-m", "mxinspect", "export", example("digits"), "--to", "torch", "-o", "net"]
    done = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True
    )
    assert "proved against ONNX Runtime" in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("net.onnx", {"prove": False, "tolerance": 0.1}),
        ("net.onnx", {"prove": False, "labels": LABELS}),
        ("net.safetensors", {"tolerance": 0.1}),
        ("net.safetensors", {"inputs": INPUTS}),
    ],
)
def test_what_only_a_proof_uses_is_refused_without_one(target, options):
    with pytest.raises(WrongCall):
        load(example("digits")).export(target, **options)
    assert not os.listdir()


def test_a_float16_comparison_may_go_either_way_only_where_its_sides_all_but_tie():
    """As in CenterNet, which keeps the scores that equal the largest around them."""
    net = GraphBuilder()
    heat = net.add("sigmoid", "heat", net.add("_mul_scalar", "faint", net.variable("data"), scalar=0.02))
    around = net.add("Pooling", "around", heat, kernel=(3, 3), pad=(1, 1))
    peaks = net.add("broadcast_mul", "peaks", net.add("broadcast_equal", "is_peak", around, heat), heat)
    half = Checkpoint(Model(net.finish([peaks]), ())).with_inputs((1, 2, 16, 16)).cast("float16", prove=False)
    result = half.export("net.onnx")
    assert result.proved and "tie at is_peak" in result.doubt

    def invert(graph):
        next(node for node in graph.node if node.op_type == "Equal").op_type = "Greater"

    edit(invert)
    assert not half.verify("net.onnx").ok


def test_an_axis_that_takes_only_a_few_sizes_is_given_with_its_range():
    digits = load(example("digits"))
    result = digits.export("net.onnx", prove=False)
    assert (result.inputs, result.ranges) == (
        {"data": ("batch", 1, 8, 8)},
        {"height": (8, 9), "width": (8, 9)},
    )
    assert digits.verify("net.onnx", np.ones((2, 1, 9, 8), "float32")).proved
    body = digits.cut("head_pool0").export("body.onnx", prove=False)
    assert (body.inputs, body.ranges) == ({"data": ("batch", 1, "height", "width")}, {})
