"""A verdict covers what was checked, and names it."""

import bz2
import gzip
import lzma
import os
import shutil
from pathlib import Path

import pytest

import mxinspect
from mxinspect.cli import main
from tests.support.checkpoints import tiny_model, write


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tiny_model(), tmp_path)


def test_only_a_full_check_of_both_halves_is_green():
    checkpoint = mxinspect.load("model")
    assert checkpoint.check().tone == "ok"
    quick = checkpoint.check(quick=True)
    assert quick.tone == "note" and "the values are unchecked" in quick.verdict


@pytest.mark.parametrize(
    ("file", "becomes", "said"),
    [
        ("model-0000.params", None, "Only the graph was checked: no params file"),
        ("model-symbol.json", None, "Only the arrays were checked: no symbol file"),
        ("model-0000.params", "other-0007.params", "Only the graph was checked"),
        ("model-symbol.json", "other-symbol.json", "Only the arrays were checked"),
        ("model-symbol.json", "model-symbol.json.txt", "Only the arrays were checked"),
    ],
)
def test_a_half_is_not_green_and_the_likely_file_is_named(file, becomes, said, capsys):
    (kept,) = set(os.listdir()) - {file}
    os.rename(file, becomes) if becomes else os.remove(file)
    checkpoint = mxinspect.load(kept)
    diagnosis = checkpoint.check()
    assert diagnosis.tone == "warning" and diagnosis.verdict.startswith(said)
    assert diagnosis.model.likely_partners == tuple(filter(None, [becomes]))
    assert 'class="verdict warning"' in Path(checkpoint.report("report.html")).read_text("utf-8")
    assert main(["check", kept]) == 0
    assert (becomes or said) in capsys.readouterr().out.splitlines()[0]


def test_an_absent_half_is_said_beside_an_error_too(tmp_path):
    write(tiny_model("float16"), tmp_path, "half")
    os.remove("half-0000.params")
    verdict = mxinspect.load("half", inputs="float16").cast("float16", prove=False).check().verdict
    assert "1 warning" in verdict and "Only the graph was checked" in verdict


@pytest.mark.parametrize(("ending", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_compressed_params_file_is_named_and_opens(ending, module):
    packed = Path(f"model-0000.params.{ending}")
    packed.write_bytes(module.compress(Path("model-0000.params").read_bytes()))
    os.remove("model-0000.params")
    assert packed.name in mxinspect.load(".").check().verdict
    assert "model-symbol.json" in mxinspect.load(packed).check().verdict
    whole = mxinspect.load("model-symbol.json", packed)
    assert whole.check().tone == "ok" and not mxinspect.diff(whole, mxinspect.Checkpoint(tiny_model()))


def test_a_folder_of_misnamed_files_names_them():
    os.rename("model-symbol.json", "model-symbol.json.txt")
    Path("model-0000.params.gz").write_bytes(gzip.compress(Path("model-0000.params").read_bytes()))
    os.remove("model-0000.params")
    with pytest.raises(mxinspect.UnreadableFile, match=r"model-symbol.json.txt and model-0000.params.gz"):
        mxinspect.load(".")
    assert mxinspect.load("model-symbol.json.txt", "model-0000.params.gz").check().tone == "ok"


@pytest.mark.parametrize("form", ["bztar", "xztar"])
def test_every_compressed_tar_opens_and_a_cut_one_says_so(tmp_path, form):
    archive = shutil.make_archive(str(tmp_path.parent / tmp_path.name), form, tmp_path)
    assert not mxinspect.diff(archive, "model")
    os.truncate(archive, os.path.getsize(archive) - 9)
    with pytest.raises(mxinspect.UnreadableFile, match="cut short"):
        mxinspect.load(archive)


def test_a_report_of_a_changed_checkpoint_says_what_was_applied():
    broken = mxinspect.load(mxinspect.example("mixed-dtypes"))
    changed = broken.fix().cast("float64", pin={"*": "float64"}, prove=False)
    for page in (Path(changed.report("changed.html")).read_text("utf-8"), changed._repr_html_()):
        assert "A changed copy of mixed-dtypes-symbol.json" in page
        assert "The files named above are unchanged" in page
        assert page.index("<li>Widen head_dense0_fwd") < page.index("<li>A cast to float64")
    assert "changed in memory" in repr(changed)
    assert "unchanged" not in broken._repr_html_()
