"""Real errors of MXNet, and what is said under them."""

import math
import pickle
import re
from contextlib import closing

import numpy as np
import pytest

import mxinspect
from mxinspect.scripts import diagnosing
from mxinspect.scripts.session import Session

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*emulated", "ignore:Cannot decide type", "ignore:(?s).*label"
)

SETUP = """
def new(classes=3):
    net = mx.gluon.nn.HybridSequential()
    net.add(mx.gluon.nn.Conv2D(4, 3), mx.gluon.nn.BatchNorm(), mx.gluon.nn.Dense(classes))
    return net

def saved():
    net = new()
    net.initialize()
    net.hybridize()
    net(x)
    net.export("net")
    net.save_parameters("paths.params")
    mxinspect.load("net").cast("float16", prove=False).save("half")
    mx.sym.SoftmaxOutput(net(mx.sym.var("data")), name="softmax").save("loss.json")
    mx.nd.save("stray.params", {**mx.nd.load("net-0000.params"), "arg:stray": x})

def module(prefix, data):
    loaded = mx.mod.Module.load(prefix, 0, label_names=None)
    loaded.bind([mx.io.DataDesc("data", data.shape, data.dtype)], for_training=False)
    loaded.forward(mx.io.DataBatch([data]))
    return loaded

def symbol_block():
    return mx.gluon.SymbolBlock(mx.sym.load("net-symbol.json"), mx.sym.var("data"))

x, imports = mx.nd.ones((2, 1, 8, 8)), mx.gluon.SymbolBlock.imports
half, large = x.astype("float16"), mx.nd.ones((2, 1, 9, 9))
saved()
"""
LOADED = "net = new(); net.load_parameters('paths.params'); "
# The code, its finding, and what the change says.
FAILURES = [
    ("imports('loss.json', ['data'], 'net-0000.params')", "input-label", r"\['data', 'softmax_label'\]"),
    ("imports('net-symbol.json', 'image', 'net-0000.params')", "input-name", r"\['data'\]"),
    ("imports('net-symbol.json', 'data', 'stray.params')", "names-extra", "ignore_extra=True"),
    ("imports('half-symbol.json', 'data', 'half-0000.params')(x)", "input-dtype", r"astype\('float16'\)"),
    ("imports('net-0000.params', 'data', 'net-symbol.json')", "file-swapped", "fix"),
    (
        "symbol_block().load_parameters('paths.params')",
        "names-structural",
        "'net-symbol.json', 'paths.params'",
    ),
    ("net = symbol_block(); net.collect_params().load('paths.params')", "names-structural", "unsafe=True"),
    ("new().collect_params().load('paths.params')", "names-structural", "net.load_parameters"),
    ("new().load_parameters('net-0000.params')", "names-prefix", "prefix="),
    ("new(4).load_parameters('paths.params')", "shape-operator", "sizes that were saved"),
    ("new()[:2].load_parameters('paths.params')", "names-extra", "ignore_extra=True"),
    (f"{LOADED}net(half)", "input-dtype", r"astype\('float32'\)"),
    (f"{LOADED}net.hybridize(); net(large)", "input-shape", r"1, 8, 8\)"),
    ("mx.nd.load('net-symbol.json')", "file-damaged", "again"),
    ("mx.sym.load('net-0000.params')", "file-not-a-graph", "JSON"),
    ("mx.model.load_checkpoint('net', 3)", "file-missing", "Correct the path"),
    ("module('net', large)", "input-shape", r"1, 8, 8\)"),
    (
        "mx.mod.Module(mx.sym.load('net-symbol.json'), ['image'], None)",
        "input-name",
        r"data_names=\['data'\]",
    ),
    (
        "m = mx.mod.Module(mx.sym.load('loss.json'), label_names=None); "
        "m.bind([('data', x.shape)], None, False); m.set_params(*mx.model.load_checkpoint('net', 0)[1:])",
        "input-label",
        r"label_names=\['softmax_label'\]",
    ),
    (
        "s, args, aux = mx.model.load_checkpoint('net', 0); "
        "s.bind(mx.cpu(), dict(args, data=half), aux_states=aux)",
        "input-dtype",
        "float32",
    ),
    (
        "m = module('half', half); m.get_outputs()[0].asnumpy()",
        "op-no-cpu-kernel",
        r"'half-0000.params'\).cast",
    ),
    ("module('half', half).get_outputs()[0].asnumpy()", "op-no-cpu-kernel", r"'half-0000.params'\).cast"),
]


@pytest.fixture
def run(mx, tmp_path, monkeypatch):
    """Runs code after SETUP, and gives the explanation of its error."""
    monkeypatch.chdir(tmp_path)
    with closing(Session()) as session:
        variables = {"mx": mx, "mxinspect": mxinspect}
        exec(SETUP, variables)

        def explanation_of(code):
            try:
                exec(code, variables)
            except Exception as error:
                variables["error"] = error
                return session.explanation_of(error)
            pytest.fail("It raised nothing.")

        explanation_of.variables = variables
        yield explanation_of
    try:
        mx.nd.waitall()
    except mx.MXNetError as error:  # a late error is raised once more here, and must not reach another test
        assert "gemm" in str(error)


@pytest.mark.parametrize(("code", "finding", "change"), FAILURES)
def test_the_finding_and_the_change(run, code, finding, change):
    explanation = run(code)
    assert explanation.causes[0].code == finding
    assert re.search(change, explanation.causes[0].change)
    assert f"[{finding}]" in str(explanation)
    assert "checked" in explanation.headline
    assert mxinspect.explain(run.variables["error"]).causes == explanation.causes


def test_the_change_works_as_it_is_written(run):
    call = run(FAILURES[0][0]).causes[0].change.split("`")[1]
    assert len(eval(f"mx.gluon.{call}", run.variables).collect_params().keys()) == 8
    mending = run(FAILURES[5][0]).causes[0].change.split("`")[1]
    eval(mending, run.variables)
    eval("imports('fixed-symbol.json', 'data', 'fixed-0000.params')(x).asnumpy()", run.variables)


def test_a_model_that_the_program_changed_is_not_blamed_on_its_files(run):
    explanation = run(
        "s, args, aux = mx.model.load_checkpoint('net', 0); name = [n for n in args if 'dense' in n][0]\n"
        "m = mx.mod.Module(s, label_names=None); m.bind([('data', x.shape)]); "
        "m.set_params({**args, name: x}, aux)"
    )
    assert explanation.causes[0].code == "shape-operator"
    assert isinstance(explanation.checkpoint.source, mxinspect.Checkpoint)


def test_other_errors_get_nothing(run):
    for code in [
        "1 / 0",
        "raise AssertionError(\"Parameter 'w' is missing in file\")",
        "mx.nd.ones(2) + mx.nd.ones(3)",
        "mx.nd.elemwise_add(x, half)",
        "mx.nd.random.normal(0, -1, (2, 2)).asnumpy()",
        "mx.gluon.nn.Lambda(lambda x: {}['key'])(x)",
        "mxinspect.load('nothing')",
    ]:
        assert run(code) is None, code


def test_scalars_and_metrics_sum_in_float64_as_under_numpy_1(mx, run):
    large, byte = mx.nd.array([60000], dtype="float16"), mx.nd.array([200], dtype="uint8")
    assert isinstance(large.asscalar(), np.float16)
    assert (0 + large.asscalar() + large.asscalar(), byte.asscalar() * 2) == (120000, 400)
    assert (large.asscalar() / mx.nd.ones(1)).asscalar() == 60000
    metric = mx.metric.MAE()
    for _ in range(2):
        metric.update([large * 0], [large])
    assert metric.get()[1] == 60000


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # NumPy 1 still does these, and warns
def test_one_value_converts_to_a_number_and_arrays_to_bytes(mx, run):
    one = mx.nd.array([2]).asnumpy()
    assert (float(one), int(one * 2), math.sqrt(one + 2), type(one.mean())) == (2, 4, 2, np.float32)
    assert repr(one) == "array([2.], dtype=float32)"
    assert type(pickle.loads(pickle.dumps(one))) is type(one + np.ones(2)) is np.ndarray
    header, _ = mx.recordio.unpack(mx.recordio.pack(mx.recordio.IRHeader(0, [1.0, 2.0], 0, 0), b"x"))
    assert np.fromstring(header.label.tostring(), np.float32).tolist() == [1, 2]


def test_a_fault_in_the_explainer_shows_nothing(run, monkeypatch):
    monkeypatch.setattr(diagnosing, "_of_call", lambda *_: 1 / 0)
    assert run(FAILURES[0][0]) is None
    assert "missing from the file" in str(run.variables["error"])
