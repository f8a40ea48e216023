"""Operators from the user: a dict of replacements, and a file that may also have the real operator."""

import os
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import mxinspect
from mxinspect import Checkpoint, formats, running
from mxinspect.cli import main
from mxinspect.model import Edge, edit
from tests.support.checkpoints import model_of, write
from tests.support.own_operators import (
    DATA,
    EXPECTED,
    HIDDEN,
    REGISTERED,
    REPLACEMENT,
    SECOND,
    gated,
    has_run_operators,
    net,
)

pytestmark = pytest.mark.slow
UNPROVED = "The replacement of gate is itself unproved"
PROVED = "The replacement of gate is proved against the real operator"


def gate(F, x, slope):
    return x * F.sigmoid(float(slope) * x)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(gated(), tmp_path, "net")


def opened(source, path="net"):
    Path("ops.py").write_text(source)
    return mxinspect.load(path, inputs={"data": DATA}, operators="ops.py")


def close(got, expected=EXPECTED):
    np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-5)


def test_a_replacement_alone_serves_everything_and_is_never_green(needs_mxnet):
    checkpoint = mxinspect.load("net", inputs={"data": DATA}, operators={"gate": gate})
    ran, exported = checkpoint.forward(engine="onnx"), checkpoint.export("net.onnx")
    close(ran.outputs[0])
    close(onnxruntime.InferenceSession("net.onnx").run(None, {"data": DATA})[0])
    plan = checkpoint.plan("float16")
    assert ran.ok and exported.ok and not exported.proved and not plan.proved
    assert all(UNPROVED in result.doubt for result in (ran, exported, plan))
    assert checkpoint.fix().check().tone == "warning"


def test_a_file_with_both_is_proved_through_a_fix_a_cast_and_an_export(mx):
    arrays = (array._replace(name=f"old_{array.name}") for array in gated().arrays)
    write(gated()._replace(arrays=tuple(arrays)), Path(), "net")
    Path("ops.py").write_text(REGISTERED + REPLACEMENT)
    fixed = mxinspect.load("net", operators="ops.py").fix(unsafe=True)
    assert fixed.check().tone == "ok"
    assert PROVED in fixed.check().verdict
    symbol, params = fixed.save("out")
    close(mx.gluon.SymbolBlock.imports(symbol, ["data"], params)(mx.nd.array(DATA)).asnumpy())
    exported = fixed.cast("float16").export("net.onnx")
    assert exported.proved
    assert PROVED in " ".join(exported.notes)


def test_verify_holds_an_export_to_the_operators_that_it_is_given(needs_mxnet, capsys):
    assert opened(REPLACEMENT).export("net.onnx").ok
    verify = ["verify", "net.onnx", "--against", "net", "--operators", "ops.py"]
    assert main(verify) == 1
    assert UNPROVED in capsys.readouterr().out
    Path("ops.py").write_text(REGISTERED + REPLACEMENT)
    assert main(verify) == 0
    Path("ops.py").write_text(REPLACEMENT.replace("float(slope)", "2"))
    assert main(verify) == 1
    assert "act" in capsys.readouterr().out.partition("differs")[2]


def test_one_file_of_operators_serves_a_tree(mx):
    for name in "ab":
        Path("models", name).mkdir(parents=True)
        write(gated(), Path("models", name), "net")
    Path("ops.py").write_text(REPLACEMENT)
    assert main(["check", "models", "--operators", "ops.py"]) == 0
    assert main(["fix", "models", "--operators", "ops.py", "-o", "fixed/"]) == 0
    assert main(["export", "models", "--operators", "ops.py", "--to", "onnx", "-o", "files/"]) == 0
    for name in "ab":
        close(mxinspect.load(f"fixed/{name}/net").forward(DATA).outputs[0])
        close(onnxruntime.InferenceSession(f"files/{name}/net.onnx").run(None, {"data": DATA})[0])


def test_a_wrong_replacement_fails_everywhere_even_behind_a_saturated_softmax(needs_mxnet, capsys):
    def finish(builder, x, dense):
        scores = dense(builder.add("Custom", "act", x, op_type="gate", slope=1.5))
        return [builder.add("softmax", "chances", builder.add("_mul_scalar", "sharp", scores, scalar=1e4))]

    write(net(finish), Path(), "net")
    checkpoint = opened(REPLACEMENT.replace("float(slope)", "1.49") + REGISTERED.replace("1.5", "1.6"))
    said = "ops.py:1: gate differs from the real operator at act"
    assert checkpoint.export("wrong.onnx").failure.startswith(said)
    assert checkpoint.forward().failure.startswith(said)
    assert main(["fix", "net", "--operators", "ops.py", "-o", "wrong"]) == 1
    assert said in capsys.readouterr().err
    assert not list(Path().glob("wrong*"))


def test_a_replacement_is_tried_beyond_the_users_inputs(needs_mxnet):
    checkpoint = opened(REGISTERED + REPLACEMENT.replace("return x", "return F.minimum(x, 1)"))
    with pytest.raises(mxinspect.RunFailed, match="on values large, of both signs"):
        checkpoint.with_inputs(DATA / 20).fix()


def test_the_real_operator_runs_among_convolutions_in_a_worker_that_is_not_used_again(needs_mxnet):
    """Stock MXNet crashes on this graph, or gives other values each time."""

    def change(node):
        is_relu = node.attrs.get("act_type") == "relu"
        return node._replace(op="Custom", attrs={"op_type": "gate", "slope": "1.5"}) if is_relu else node

    model = edit.with_nodes(mxinspect.load(mxinspect.example("digits")).check().model, change)
    checkpoint = Checkpoint(model).with_inputs(mxinspect.example("digits-inputs"))
    Path("ops.py").write_text(REGISTERED)
    result = checkpoint.with_operators("ops.py").forward()
    assert (result.engine, result.doubt) == ("mxnet", None)
    expected = checkpoint.with_operators({"gate": gate}).forward(engine="onnx").outputs[0]
    np.testing.assert_allclose(result.outputs[0], expected, atol=1e-3)
    with running.session("mxnet", "cpu") as session:
        assert not session.call(has_run_operators)
    assert "--operators" in mxinspect.load("net").forward().failure


HEAD = """
import mxnet as mx

class Softmax(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        self.assign(out_data[0], req[0], mx.nd.softmax(in_data[0]))

@mx.operator.register("softmax")
class SoftmaxProp(mx.operator.CustomOpProp):
    list_arguments = lambda self: ["data", "label"]
    infer_shape = lambda self, shapes: ([shapes[0], shapes[0][:1]], shapes[:1], [])
    create_operator = lambda self, *_: Softmax()
"""


def test_a_real_loss_head_gets_the_label_that_it_asks_for(needs_mxnet):
    def finish(builder, x, dense):
        return [builder.add("Custom", "head", dense(x), builder.variable("head_label"), op_type="softmax")]

    write(net(finish), Path(), "net")
    close(opened(HEAD).forward().outputs[0].sum(1), 1)
    fixed = opened(f"{HEAD}\ndef softmax(F, data, label):\n    return F.softmax(data)").fix()
    assert (fixed.check().tone, list(fixed.inputs()["name"])) == ("ok", ["data"])


def test_a_file_that_imports_mxnet_needs_none(tmp_path, monkeypatch):
    (hiding := tmp_path / "hiding").mkdir()
    (hiding / "sitecustomize.py").write_text("import sys\nsys.modules['mxnet'] = None\n")
    monkeypatch.syspath_prepend(hiding)
    result = opened(f"from mxnet.gluon import nn\n{REGISTERED}{REPLACEMENT}").forward(engine="onnx")
    close(result.outputs[0])
    assert f"{UNPROVED}: the real operator could not be run. MXNet is not installed" in result.doubt


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("raise KeyError('no')", r":\d+: KeyError: 'no'$"),
        ("return x, x", r":1: gate returns 2 outputs, but the graph takes 1 from act\.$"),
        ("return []", r":1: gate returns 0 outputs, but the graph takes 1 from act\.$"),
        ("return F.concat(x, x)", r":1: gate gives N×16 at act, and then second \(FullyConnected\) "),
        ("return x + F.ones((3, 3))", r":1: gate does not fit the inputs of act: its elemwise_add "),
    ],
)
def test_a_bad_function_gets_one_line(body, said):
    scope = {}
    exec(compile(f"def gate(F, x, slope):\n    {body}", "cell", "exec"), scope)
    with pytest.raises(mxinspect.WrongCall, match=f"^cell{said}"):
        mxinspect.load("net", operators={"gate": scope["gate"]})


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (None, "ops.py: there is no such file."),
        ("def gate(F, x, slope):\n    return x * slope", "ops.py:2: TypeError: cannot combine"),
        ("def gate(F, x, slope):\n    while True: pass", "ops.py:2: it was stopped after 1 s."),
        (REGISTERED.replace("x = in_data[0].asnumpy()", "1 / 0"), "ops.py:6: ZeroDivisionError"),
        (
            REGISTERED.replace("x = in_data[0].asnumpy()", "while True: pass"),
            "ops.py:6: it was stopped after",
        ),
    ],
    ids=["missing", "raises", "hangs", "real raises", "real hangs"],
)
def test_a_bad_file_gets_one_line_and_nothing_is_written(needs_mxnet, capsys, monkeypatch, source, said):
    if source:
        Path("ops.py").write_text(source + REPLACEMENT if "register" in source else source)
    if "stopped" in said:
        monkeypatch.setenv("MXINSPECT_CODE_TIMEOUT", "1")
    assert main(["fix", "net", "--operators", "ops.py", "-o", "out"]) != 0
    assert sum(said in line for line in "".join(capsys.readouterr()).splitlines()) == 1
    assert set(os.listdir()) <= {"net-symbol.json", "net-0000.params", "ops.py"}


def test_only_a_function_that_takes_f_is_called():
    write(gated(op_type="mkdir"), Path(), "net")
    source = "def mkdir(*args):\n    raise SystemExit\ndef FullyConnected(x):\n    raise SystemExit"
    assert "Nothing in ops.py replaces it" in opened(source).check().findings[0].message


def test_a_forks_operator_with_two_outputs_and_an_array_that_goes_unread():
    def finish(builder, x, dense):
        parts = builder.add("Signs", "signs", x, builder.variable("signs_count"))
        return [dense(builder.add("elemwise_sub", "size", parts, Edge(parts.node, 1)))]

    model = net(finish)
    model = edit.replace_arrays(model, (), [model.arrays[0]._replace(name="signs_count")])
    checkpoint = Checkpoint(model).with_operators({"Signs": lambda F, x, _: (F.relu(x), F.minimum(x, 0))})
    assert set(checkpoint.arrays) == {"first_weight", "second_weight"}
    close(checkpoint.forward(DATA, engine="onnx").outputs[0], np.abs(HIDDEN) @ SECOND.T)


def test_a_stock_operator_is_its_own_reference(needs_mxnet):
    checkpoint = Checkpoint(gated("softsign", __hint__=1))
    right = checkpoint.with_operators({"softsign": lambda F, x: x / (1 + abs(x))})
    assert right.fix().check().tone == "ok"
    with pytest.raises(mxinspect.RunFailed, match="softsign differs from the real operator at act"):
        checkpoint.with_operators({"softsign": lambda F, x: F.tanh(x)}).fix()


def control_flow(mx, kind, subtract):
    a, b, contrib = mx.sym.var("a"), mx.sym.var("b"), mx.sym.contrib
    if kind == "foreach":
        return contrib.foreach(
            lambda row, state: ((x := subtract(subtract(row, state), b[0].sum(0))), x), a, b.max(0)
        )[0]
    if kind == "cond":
        return contrib.cond(subtract(a, b).sum() > -99, lambda: subtract(a, b), lambda: a + b)
    return contrib.while_loop(lambda x: subtract(x, b).sum() > -99, lambda x: (x, subtract(x, b)), a, 3)[1]


@pytest.mark.parametrize("kind", ["foreach", "cond", "while_loop"])
def test_a_replacement_may_read_its_inputs_in_another_order_inside_a_subgraph(mx, kind):
    symbol, feeds = control_flow(mx, kind, mx.sym.broadcast_sub), {"a": DATA, "b": DATA[::-1] * 2}
    checkpoint = Checkpoint(model_of(symbol, {}))
    graph = checkpoint.with_operators({"broadcast_sub": lambda F, x, y: -y + x}).check().model.graph
    assert "broadcast_sub" not in {node.op for _, node in graph.walk()}
    got, expected = (
        each.eval(**{name: mx.nd.array(x) for name, x in feeds.items()})[0].asnumpy()
        for each in (mx.sym.load_json(formats.graph_json(graph)), symbol)
    )
    close(got, expected)
    with pytest.raises(mxinspect.WrongCall, match="must use every input, since it is inside a subgraph"):
        checkpoint.with_operators({"broadcast_sub": lambda F, x, y: x})
