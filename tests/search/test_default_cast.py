"""With no option set, a cast keeps the model, or says that it could not tell."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import mxinspect
from mxinspect import Checkpoint, MxinspectWarning, WrongCall, example, load
from mxinspect.cli import main
from mxinspect.model import Array, GraphBuilder, Model
from mxinspect.running import worker
from mxinspect.views.results import sheet_of
from tests.support.checkpoints import tiny_model, write

pytestmark = pytest.mark.usefixtures("needs_mxnet")


def accuracy(checkpoint):
    (labels,) = np.load(example("digits-labels")).values()
    return (checkpoint.forward(example("digits-inputs")).outputs[0].argmax(1) == labels).mean()


def test_one_call_and_one_command_keep_the_accuracy(tmp_path, capsys):
    original = load(example("overflow"))
    assert accuracy(original.cast("float16", prove=False)) < 0.2
    assert main(["cast", example("overflow"), "--to", "float16", "-o", str(tmp_path / "half")]) == 0
    assert "norm_square: its values reach" in capsys.readouterr().out
    for half in load(tmp_path / "half"), original.cast("float16"):
        assert accuracy(half) == accuracy(original) > 0.93
        assert set(map(str, half.parameters()["dtype"])) == {"float16"}


@pytest.mark.parametrize("name", ["digits", "mixed-dtypes", "loss-head"])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_plain_cast_that_is_fine_stays_plain(name, dtype):
    original = load(example(name))
    plan = original.plan(dtype)
    assert plan.proved and plan.passes == 2 and plan.tolerance == {"float16": 0.02, "bfloat16": 0.1}[dtype]
    assert not mxinspect.diff(original.cast(plan), original.cast(original.plan(dtype, prove=False)))


def test_a_generator_serves_both_the_plain_cast_and_the_search():
    batches = iter(np.split(np.load(example("digits-inputs"))["data"], 4))
    plan = load(example("overflow")).plan("float16", inputs=batches, labels=example("digits-labels"))
    assert plan.proved and plan.kept and plan.scores[0].value == plan.scores[0].before > 0.93
    assert "4 batches" in plan.inputs and plan.comparison.ok


def test_no_proof_and_a_widening_cast_start_no_worker(monkeypatch):
    monkeypatch.setattr(worker, "borrow", None)
    digits = load(example("digits"))
    assert sheet_of(digits.plan("float16", prove=False)).tone == "warning"
    assert sheet_of(digits.plan("float64")).tone == "note"


@pytest.mark.parametrize(
    "options", [{"tolerance": 0.1}, {"measure": max}, {"engine": "torch"}, {"device": "cpu"}]
)
def test_no_proof_refuses_what_only_a_proof_uses(options):
    with pytest.raises(WrongCall, match=f"{next(iter(options))} cannot be used"):
        load(example("digits")).plan("float16", prove=False, **options)


def with_a_foreign_operator():
    model = tiny_model()
    nodes = [x._replace(op="Mish", attrs={}) if x.name == "relu" else x for x in model.graph.nodes]
    return model._replace(graph=model.graph._replace(nodes=tuple(nodes)))


@pytest.mark.parametrize(
    ("model", "why"),
    [
        (tiny_model()._replace(arrays=None), "the graph alone"),
        (tiny_model()._replace(graph=None), "needs the graph"),
        (with_a_foreign_operator(), "Mish"),
    ],
)
def test_what_cannot_be_run_is_cast_in_amber(tmp_path, model, why):
    plan = Checkpoint(model).plan("float16")
    assert plan.changes and not plan.proved and why in plan.doubt and sheet_of(plan).tone == "warning"
    with pytest.warns(MxinspectWarning, match="unproved"):
        Checkpoint(model).cast("float16")
    words = ["cast", write(model, tmp_path), "--to", "float16"]
    assert [main([*words, *more]) for more in ([], ["--strict"], ["--tolerance", "0.1"])] == [0, 1, 1]


def test_with_no_engine_it_is_written_and_a_tolerance_fails(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\nsys.modules.update(dict.fromkeys(['mxnet', 'torch', 'onnxruntime']))"
    )

    def command(*words):
        env = os.environ | {"PYTHONPATH": str(tmp_path)}
        command = [sys.executable, "-m", "mxinspect", *words, example("digits"), "--json"]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        return done.returncode, json.loads(done.stdout)

    status, record = command("cast", "--to", "float16", "-o", "half")
    assert (status, record["proved"], len(record["written"])) == (0, False, 2) and "MXNet" in record["doubt"]
    assert command("cast", "--to", "float16", "--tolerance", "0.1")[0] == 1
    assert command("run", "half", "--tolerance", "0.1", "--against")[0] == 1
    assert command("export", "-o", "net.onnx", "--tolerance", "0.1")[0] == 1
    assert not (tmp_path / "net.onnx").exists()


def test_where_no_plan_will_do_it_is_written_with_the_error():
    """The answer is what float16 rounds off the only weight."""
    net = GraphBuilder()
    data = net.variable("data")
    product = net.add("broadcast_mul", "product", data, net.variable("a_weight"))
    rest = net.add("broadcast_sub", "rest", product, data)
    model = Model(net.finish([rest]), (Array.of("a_weight", np.full((1, 4), 1.0001, "float32")),))
    plan = Checkpoint(model).plan("float16")
    assert plan.changes and not plan.proved and "unproved: the error is 1" in plan.doubt


def test_a_ranking_that_rounding_turns_is_no_reason_to_stay_wide():
    net = GraphBuilder()
    scores = net.add("broadcast_mul", "scores", net.variable("data"), net.variable("a_weight"))
    graph = net.finish([net.add("argmax", "best", scores, axis=1)])
    original = Checkpoint(Model(graph, (Array.of("a_weight", np.float32([[1, 1.0001]])),)))
    plan = original.plan("float16", inputs=np.ones((1, 2), "float32"))
    assert plan.proved and plan.size_after * 2 == plan.size_before and "nearly tie at best" in plan.doubt
    result = original.cast(plan).forward()
    assert result.ok and "nearly tie at best" in result.doubt


def test_a_second_search_starts_afresh_but_for_the_pins():
    original, options = load(example("digits")), {"inputs": example("digits-inputs")}
    first = original.cast("float16", tolerance=0.05, pin={"head_pool0*": "float32"}, **options)
    strict = first.cast("float16", tolerance=0.0005, **options)
    again = strict.cast("float16", tolerance=0.05, **options)
    assert mxinspect.diff(first, strict) and not mxinspect.diff(first, again)
    assert again.uncast is original


def test_a_ctc_loss_gets_a_label_that_it_can_be_computed_on():
    net = GraphBuilder()
    letters = net.add("broadcast_mul", "letters", net.variable("data"), net.variable("a_weight"))
    graph = net.finish([letters, net.add("CTCLoss", "loss", letters, net.variable("label"))])
    original = Checkpoint(Model(graph, (Array.of("a_weight", np.ones((1, 1, 6), "float32")),)))
    assert 0 < original.forward().outputs[1].item() < 100 and original.plan("float16").proved


def test_a_model_that_takes_nan_for_a_missing_value_is_proved(tmp_path):
    net = GraphBuilder()
    data = net.variable("data")
    is_there = net.add("broadcast_equal", "is_there", data, data)
    graph = net.finish([net.add("where", "filled", is_there, data, net.add("ones_like", "ones", data))])
    original = Checkpoint(Model(graph, ())).with_inputs(np.float32([[2, np.nan, 3]]))
    assert original.plan("float16").proved and original.export(tmp_path / "net.onnx").proved
