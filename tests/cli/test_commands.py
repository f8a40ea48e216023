"""The command line: what it prints, what it writes, and its exit status."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pytest

import mxinspect
from mxinspect.cli import main
from mxinspect.model import Array
from tests.support.checkpoints import TINY_INPUT, tiny_model, write


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds the checkpoints `good` and `stale`."""
    monkeypatch.chdir(tmp_path)
    write(tiny_model(), tmp_path, "good")
    write(tiny_model("float16", declared="float32"), tmp_path, "stale")

    def run(words, *more, status=0):
        returned = main([*words.split(), *more])
        printed = capsys.readouterr()
        assert returned == status, printed
        return printed.out + printed.err

    return run


def test_check_lists_every_mismatch(cli):
    said = cli("check stale", status=1)
    assert "float16" in said.splitlines()[0]
    rows = [line.split() for line in said.splitlines()]
    assert ["dense_bias", "dense", "bias", "float16", "float32", "float16"] in rows


def test_check_as_json(cli):
    found = json.loads(cli("check stale --json --input data=1x3x8x8", status=1))
    assert found["inputs"] == [{"name": "data", "role": "data", "dtype": "float16", "shape": [1, 3, 8, 8]}]
    assert found["findings"][0]["fix"]["safe"] is True
    assert len(found["mismatches"]) == 4


def test_check_takes_a_fed_dtype_as_a_fact(cli):
    assert "fed" in cli("check good --input data=float64", status=1)


def test_check_prints_code_that_compiles(cli):
    assert "mx" in compile(cli("check good --code"), "code", "exec").co_names


def test_one_bad_file_does_not_stop_a_tree(cli):
    os.mkdir("deep")
    Path("deep/page-symbol.json").write_text("<!DOCTYPE html><html></html>")
    states = {Path(row["path"]).name: row["state"] for row in json.loads(cli("check . --json", status=1))}
    assert states == {
        "good-symbol.json": "ok",
        "stale-symbol.json": "errors",
        "page-symbol.json": "unreadable",
    }
    assert cli("check good missing", status=1).splitlines()[-1] == "2 checkpoints: 1 ok, 1 unreadable"
    cli("check missing absent", status=2)


def test_the_newest_epoch_opens_and_the_others_are_offered(cli):
    shutil.copy("good-0000.params", "good-0007.params")
    assert "good-0007.params (--epoch also opens 0)" in cli("check good")
    assert "good-0000.params" in cli("check good --epoch 0")


@pytest.mark.parametrize(
    "command", ["check", "fix -o out", "cast --to float16", "run", "report -o a.html", "lab"]
)
@pytest.mark.parametrize("content", [None, b"", b"\x00\x01 junk"])
def test_bad_input_gives_one_line_that_names_the_file(cli, command, content):
    if content is not None:
        Path("bad.params").write_bytes(content)
    (line,) = cli(command, "bad.params", status=2).splitlines()
    assert line.startswith("mxinspect: bad.params: ")


def test_fix_writes_a_clean_checkpoint_and_replaces_nothing_unasked(cli):
    assert "wrote out-0000.params" in cli("fix stale -o out")
    cli("check out")
    before = Path("out-0000.params").read_bytes()
    cli("fix good -o out", status=2)
    assert Path("out-0000.params").read_bytes() == before
    cli("fix good -o out --overwrite")
    assert Path("out-0000.params").read_bytes() != before


@pytest.mark.parametrize(
    ("example", "advice"), [("truncated", "cannot be repaired"), ("structural-names", "--unsafe")]
)
def test_fix_writes_nothing_while_errors_remain(cli, example, advice):
    assert advice in cli("fix -o out", mxinspect.example(example), status=1).splitlines()[-1]
    assert not list(Path().glob("out*"))


def test_cast_shows_its_plan_and_writes_only_when_told_where(cli):
    before = set(os.listdir())
    assert "Nothing was written" in cli("cast good --to float16")
    assert set(os.listdir()) == before
    cli("cast good --to float16 --pin dense=float32 -o half")
    dtypes = mxinspect.load("half").parameters().set_index("name")["dtype"]
    assert list(dtypes[["conv_weight", "bn_gamma", "dense_weight"]]) == ["float16", "float32", "float32"]
    assert "conv_weight" in cli("diff good half")


def test_run_saves_outputs_and_measures_against_an_original(cli, needs_mxnet):
    np.savez("feeds.npz", data=np.ones(TINY_INPUT))
    cli("cast good --to bfloat16 -o narrow")
    result = json.loads(
        cli("run narrow --device cpu --inputs feeds.npz --against good --save out.npz --json")
    )
    assert 0 < result["error"] < 0.05
    assert np.load("out.npz")["output0"].shape == (1, 5)
    assert "--overwrite" in cli("run good --save out.npz", status=2)


def test_report_replaces_nothing_unasked(cli):
    cli("report stale -o report.html")
    assert "dense_bias" in Path("report.html").read_text(encoding="utf-8")
    assert "report.html" in cli("report good -o report.html", status=2)


def test_lab_writes_a_notebook_and_hands_other_flags_to_jupyter(cli):
    Path("inspect.ipynb").write_text("the user's own")
    command = [sys.executable, "-m", "mxinspect", "lab", "stale", "--show-config-json", "--port=9123"]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "9123" in said
    assert Path("inspect.ipynb").read_text() == "the user's own"
    assert "mxinspect.Inspector('stale')" in nbformat.read("inspect-2.ipynb", 4).cells[0].source


def test_a_name_cannot_drive_the_terminal(cli):
    for name in ("stale-symbol.json", "stale-0000.params"):
        escape = b"\\u001b[2Jv" if name.endswith("json") else b"\x1b[2Jv"
        Path(name).write_bytes(Path(name).read_bytes().replace(b"conv_bias", escape + b"bias"))
    said = cli("check stale", status=1) + cli("fix stale -o out") + cli("cast stale --to float32")
    assert "\\x1b[2Jvbias" in said
    assert "\x1b" not in said


def test_cast_writes_nothing_that_would_not_load(cli):
    said = cli("cast --to float16 -o out", mxinspect.example("structural-names"), status=1)
    assert "nothing was written" in said.splitlines()[-1]
    assert not list(Path().glob("out*"))


def test_cast_says_what_stock_mxnet_may_still_refuse(cli):
    labelled = mxinspect.example("loss-head")
    assert "Parameter 'softmax_label' is missing" in cli("cast --to float64", labelled)
    assert "cannot run this on a CPU" in cli("cast good --to float16")
    assert "MXNet says" not in cli("cast good --to float64")


def test_cast_says_when_symbolblock_would_refuse_a_sparse_weight(cli, mx):
    table = mx.sym.var("table", stype="row_sparse")
    lookup = mx.sym.Embedding(mx.sym.var("data"), table, input_dim=4, output_dim=3)
    mx.model.save_checkpoint("sparse", 0, lookup, {"table": mx.nd.ones((4, 3)).tostype("row_sparse")}, {})
    assert "which SymbolBlock refuses" in cli("cast sparse --to float16 -o half")
    cli("fix half -o dense")
    assert "SymbolBlock" not in cli("cast dense --to float32 -o full")
    block = mx.gluon.SymbolBlock.imports("full-symbol.json", ["data"], "full-0000.params")
    assert block(mx.nd.array([2])).asnumpy().tolist() == [[1, 1, 1]]


def test_run_makes_the_folder_for_its_outputs(cli, needs_mxnet):
    cli("run good --device cpu --save new/out.npz")
    assert np.load("new/out.npz")["output0"].shape == (1, 5)


def test_run_on_a_graph_alone_asks_for_the_arrays(cli, needs_mxnet):
    os.remove("good-0000.params")
    assert "A run needs its arrays" in cli("run good --device cpu", status=1)


@pytest.mark.parametrize(
    ("words", "written"),
    [("fix", "net-0000.params"), ("export --to onnx --no-proof", "net.onnx"), ("report", "index.html")],
)
def test_a_target_that_ends_in_a_slash_takes_a_folder_of_one_checkpoint(cli, tmp_path, words, written):
    write(tiny_model("float16", declared="float32"), tmp_path / "models", "net")
    cli(f"{words} models -o out/")
    assert (tmp_path / "out" / written).exists()


@pytest.mark.parametrize("words", ["check absent", "run good --colour", "verify x.onnx --against good"])
def test_a_failure_is_one_json_object_with_its_code(cli, capsys, words):
    with contextlib.suppress(SystemExit):
        assert main([*words.split(), "--json"]) == 2
    record = json.loads(capsys.readouterr().out)
    assert record["ok"] is False and record["code"] in ("file-missing", "wrong-call") and record["error"]


def test_an_unknown_flag_cannot_drive_the_terminal(cli, capsys):
    with pytest.raises(SystemExit):
        main(["check", "good", "--\x1b[2J"])
    assert "--\\x1b[2J" in capsys.readouterr().err


def test_a_terminal_with_no_size_takes_output(cli, monkeypatch):
    """Windows calls NUL a terminal, and has no size for it."""
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "No problems" in cli("check good")


def test_run_fails_on_a_variance_that_check_calls_an_error(cli, needs_mxnet, tmp_path):
    model = tiny_model()
    negated = (Array.of(x.name, -x.values(), x.kind) if "var" in x.name else x for x in model.arrays)
    write(model._replace(arrays=tuple(negated)), tmp_path, "negative")
    assert "variance" in cli("run negative", status=1)


def test_with_no_words_it_lists_the_commands(capsys):
    with pytest.raises(SystemExit) as stopped:
        main([])
    assert stopped.value.code == 2
    assert {"check", "explain", "export"} <= set(capsys.readouterr().err.split())
