"""Nothing is lost or replaced unasked, whoever writes."""

import os
import shutil
import signal
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import pytest

import mxinspect
from mxinspect import CannotSave, MxinspectWarning, Progress, WouldReplace, formats
from mxinspect.cli import main
from mxinspect.formats import writing
from mxinspect.model import edit
from tests.support.checkpoints import TINY_INPUT, tiny_model, write


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def net(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tiny_model(), tmp_path, "net")


@pytest.mark.parametrize(
    "command",
    [
        "report net -o net-0000.params",
        "report net -o net-symbol.json",
        "report m.zip -o m.zip",
        "report m.zip/net -o ./m.zip",
        "report net --inputs feeds.npz -o feeds.npz",
        "report link-symbol.json --params net-0000.params -o net-symbol.json",
        "run net --save net-symbol.json",
        "run net --inputs feeds.npz --save feeds.npz",
        "run net --against m.zip --save m.zip",
        "cast net --to float16 --no-proof -o new/../net",
        "fix net -o here/net",
    ],
)
def test_no_command_replaces_what_it_read(command, capsys):
    os.mkdir("packed")
    write(tiny_model(), Path("packed"), "net")
    shutil.make_archive("m", "zip", "packed")
    np.savez("feeds.npz", data=np.ones(TINY_INPUT, "float32"))
    os.symlink("net-symbol.json", "link-symbol.json")
    os.symlink(".", "here")
    before = contents()
    assert main([*command.split(), "--overwrite"]) == 2
    assert "this work came from that file" in capsys.readouterr().err
    assert contents() == before and not os.path.exists("new")


def test_a_source_is_known_after_the_working_folder_changes(tmp_path, monkeypatch):
    checkpoint = mxinspect.load("net")
    monkeypatch.chdir(tmp_path.parent)
    with pytest.raises(CannotSave, match="came from that file"):
        checkpoint.save(tmp_path / "net", overwrite=True)


def test_a_graph_alone_does_not_replace_its_own_file():
    os.remove("net-0000.params")
    before = contents()
    with pytest.raises(CannotSave, match="came from that file"):
        mxinspect.load("net").cast("float16", prove=False).save("net", overwrite=True)
    assert contents() == before


def test_fixed_arrays_go_beside_the_graph_that_they_came_with_and_leave_it_alone():
    broken = mxinspect.example("structural-names")
    shutil.copy(broken, "own-symbol.json")
    shutil.copy(broken.replace("symbol.json", "0000.params"), "own-0010.params")
    before = contents()
    with pytest.warns(MxinspectWarning, match="own opens own-0010.params, a later epoch than own-0000"):
        mxinspect.load("own").fix(unsafe=True).save("own", overwrite=True)
    assert contents().items() > before.items()
    assert mxinspect.load("own-0000.params").check().tone == "ok"


@pytest.mark.parametrize("has_graph", [True, False])
def test_a_new_graph_is_not_left_to_open_with_old_arrays(tmp_path, capsys, has_graph):
    write(tiny_model("float64", declared="float64"), tmp_path, "out", epoch=10)
    if not has_graph:
        os.remove("out-symbol.json")
    before = contents()
    assert main(["fix", "net", "-o", "out", "--overwrite"]) == 2
    assert "out opens out-0010.params" in capsys.readouterr().err
    assert contents() == before


def test_replacing_a_graph_names_every_file_and_the_epochs_that_share_it(tmp_path):
    for epoch in (1, 2, 3):
        write(tiny_model("float64", declared="float64"), tmp_path, "out", epoch)
    checkpoint, sharing = (
        mxinspect.load("net"),
        "The graph that out-0001.params and out-0002.params came with",
    )
    with pytest.raises(WouldReplace, match=sharing) as refusal:
        checkpoint.save("out", epoch=3)
    assert refusal.value.paths == ("out-0003.params", "out-symbol.json")
    with pytest.warns(MxinspectWarning, match=sharing):
        checkpoint.save("out", epoch=3, overwrite=True)
    assert not mxinspect.diff("out", checkpoint)


def test_of_two_writers_that_reach_the_rename_together_one_is_refused(monkeypatch):
    together, locked = threading.Barrier(2), writing._locked
    monkeypatch.setattr(writing, "_locked", lambda folder: (together.wait(60), locked(folder))[1])

    def save(dtype):
        try:
            return formats.save_model(tiny_model(dtype, declared=dtype), "out") and dtype
        except WouldReplace:
            return None

    with ThreadPoolExecutor(2) as pool:
        (winner,) = filter(None, pool.map(save, ["float32", "float64"]))
    saved = mxinspect.load("out")
    assert set(saved.parameters()["dtype"]) == {winner} and saved.mismatches().empty
    assert len(os.listdir()) == 4


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_mode(mode):
    checkpoint = mxinspect.load("net")
    paths = [*checkpoint.save("out"), checkpoint.report("out.html")]
    for path in paths:
        os.chmod(path, mode)
    checkpoint.cast("float64").save("out", overwrite=True)
    checkpoint.report("out.html", overwrite=True)
    assert {stat.S_IMODE(os.stat(path).st_mode) for path in paths} == {mode}


def in_a_child(code, tmp_path):
    (tmp_path / "tmp").mkdir()
    command = [sys.executable, "-c", f"import os, signal, mxinspect\n{code}"]
    return subprocess.run(command, env=os.environ | {"TMPDIR": str(tmp_path / "tmp")}).returncode


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_partial_file_and_no_unpacked_weights(tmp_path, number):
    shutil.make_archive(str(tmp_path.parent / tmp_path.name), "gztar", tmp_path)
    before = contents()
    code = (
        f"signal.signal({number:d}, signal.SIG_DFL)\n"  # the tests may run under nohup
        f"ckpt = mxinspect.load('{tmp_path}.tar.gz')\n"
        "assert os.listdir('tmp')\n"
        f"ckpt.save('out', progress=mxinspect.Progress(lambda *_: os.kill(os.getpid(), {number:d})))"
    )
    assert in_a_child(code, tmp_path) == -number
    assert contents() == before and os.listdir("tmp") == []


def test_a_signal_among_the_renames_waits_for_the_pair_to_be_whole(tmp_path):
    write(tiny_model("float64", declared="float64"), tmp_path, "out")
    code = (
        "replace = os.replace\n"
        "os.replace = lambda *paths: (replace(*paths), os.kill(os.getpid(), signal.SIGTERM))\n"
        "mxinspect.load('net').save('out', overwrite=True)"
    )
    assert in_a_child(code, tmp_path) == -signal.SIGTERM
    assert len(contents()) == 4 and not mxinspect.diff("net", "out")


def other_model():
    model = tiny_model(seed=1)
    return edit.rename_variables(model, {"dense_bias": "other_bias"})


def test_two_overwriting_writers_take_turns(monkeypatch):
    """The second tries to run from start to end between two of the first one's renames."""
    replace, second = os.replace, []

    def interrupted(source, destination):
        replace(source, destination)
        if destination == "out-0000.params" and not second:
            second.append(pool.submit(formats.save_model, other_model(), "out", 0, True))
            wait(second, 0.3)

    monkeypatch.setattr(os, "replace", interrupted)
    with ThreadPoolExecutor(1) as pool:
        formats.save_model(tiny_model(), "out", 0, True)
    second[0].result()
    saved = mxinspect.load("out")
    assert "other_bias" in saved.arrays and not saved.check().errors
    assert not [name for name in os.listdir() if name.startswith(".")]


def test_arrays_are_not_left_beside_a_graph_that_was_replaced_meanwhile():
    def replace_the_pair(*_):
        if "other_bias" not in mxinspect.load("net").arrays:
            formats.save_model(other_model(), "net", 0, True)

    with pytest.raises(CannotSave, match="another process replaced it"):
        formats.save_model(tiny_model(seed=2), "net", 0, True, Progress(replace_the_pair))
    assert not mxinspect.load("net").check().errors


def test_the_lock_of_a_killed_writer_is_taken_over(monkeypatch):
    monkeypatch.setattr(writing, "_LOCK_SECONDS", 0.05)
    Path(".mxinspect-lock").touch()
    formats.save_model(other_model(), "net", 0, True)
    assert sorted(os.listdir()) == ["net-0000.params", "net-symbol.json"]


def test_a_leftover_goes_only_with_an_overwrite_that_succeeds():
    def failing(file):
        raise OSError("No space left")

    Path("m.data").write_text("stale")
    before, writers = contents(), {"m": lambda file: file.write(b"new")}
    with pytest.raises(WouldReplace, match=r"m\.data"):
        formats.write_files(writers, False, remove=["m.data"])
    with pytest.raises(CannotSave, match="came from that file"):
        formats.write_files(writers, True, ["m.data"], remove=["m.data"])
    with pytest.raises(CannotSave, match="No space"):
        formats.write_files({"m": failing}, True, remove=["m.data"])
    assert contents() == before
    formats.write_files(writers, True, remove=["m.data", "absent"])
    assert sorted(os.listdir()) == ["m", "net-0000.params", "net-symbol.json"]


def test_a_programs_own_handler_stays(tmp_path):
    code = (
        "signal.signal(signal.SIGTERM, lambda *_: os._exit(7))\n"
        "mxinspect.load('net').save('out')\n"
        "os.kill(os.getpid(), signal.SIGTERM)"
    )
    assert in_a_child(code, tmp_path) == 7
