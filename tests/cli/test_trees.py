"""The commands on a folder tree."""

import csv
import json
import os
import re
import shlex
import shutil
from pathlib import Path
from urllib.parse import unquote

import pytest
from PIL import Image

import mxinspect
from mxinspect import fleet
from mxinspect.cli import main
from tests.support.checkpoints import tiny_model, write
from tests.support.fleets import make_fleet


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command beside the tree `models`. What goes to stderr comes after what goes to stdout."""
    monkeypatch.chdir(tmp_path)
    make_fleet(Path("models"))

    def run(line, status=0):
        returned = main(shlex.split(line))
        printed = capsys.readouterr()
        assert returned == status, printed
        return printed.out + printed.err

    return run


def contents(folder):
    return {str(path): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def states(said):
    """By the folder in `models`."""
    return {folder: state for state, folder in re.findall(r"^(\w+) +models/(.*?)/", said, re.MULTILINE)}


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_csv_holds_the_survey(cli):
    said = cli("check models --csv out/all.csv", status=1)
    assert said.endswith(
        "8 checkpoints: 2 ok, 2 incomplete, 3 with errors, 1 unreadable\nwrote out/all.csv\n"
    )
    rows = [row._asdict() for row in fleet.survey_rows("models")]
    as_text = [{key: "" if value is None else str(value) for key, value in row.items()} for row in rows]
    assert read_csv("out/all.csv") == as_text


def test_a_survey_leaves_the_json_as_it_was_and_adds_its_row(cli):
    plain = json.loads(cli("check models --json", status=1))
    surveyed = json.loads(cli("check models --json --csv all.csv", status=1))
    statuses = [record.pop("survey")["status"] for record in surveyed]
    assert surveyed == plain
    assert {x["state"] for x, status in zip(plain, statuses, strict=True) if status == "incomplete"} == {"ok"}
    one = json.loads(cli("check models/good --json"))
    assert json.loads(cli("check models/good --json --csv one.csv")).items() > one.items()


def test_no_name_becomes_a_formula_or_breaks_the_csv(cli):
    names = ["=1+1", "+x", "-x", "@x", 'a,"b"\nc', os.fsdecode(b"\xff")]
    for name in names:
        write(tiny_model(), Path(name))
    cli(f"check --csv all.csv -- {shlex.join(names)}")
    rows = read_csv("all.csv")
    assert [os.path.dirname(row["path"]) for row in rows] == [
        "'=1+1",
        "'+x",
        "'-x",
        "'@x",
        names[4],
        r"\udcff",
    ]
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in rows for cell in row.values())


def test_the_csv_replaces_nothing_unasked_and_never_a_checkpoint(cli):
    Path("all.csv").write_text("mine")
    before = contents(".")
    assert "add --overwrite" in cli("check models --csv all.csv", status=2)
    assert "so it stays" in cli("check models --csv models/good/net-0000.params --overwrite", status=2)
    assert "no such file" in cli("check missing --csv new.csv", status=2)
    assert contents(".") == before
    cli("check models/good --csv all.csv --overwrite")
    assert len(read_csv("all.csv")) == 1


def test_the_next_step_keeps_the_inputs_and_the_epoch(cli):
    shutil.copy("models/stale/net-0000.params", "models/stale/net-0005.params")
    cli("check models/stale --csv all.csv --epoch 0 --input data=2x3x8x8", status=1)
    step = read_csv("all.csv")[0]["next_step"]
    assert step.endswith("--epoch=0 --input=data=2x3x8x8")
    cli(step.removeprefix("mxinspect"))


def test_forward_runs_those_that_can_run(cli):
    cli("check models/good models/graph --forward --csv all.csv")
    assert [row["forward"] for row in read_csv("all.csv")] == ["not run", "ok"]


def test_fix_mirrors_the_tree_and_leaves_the_originals(cli):
    os.rename("models/stale/net-0000.params", "models/stale/net-0012.params")
    before = contents("models")
    said = cli("fix models -o mended", status=1)
    assert states(said) == {
        **dict.fromkeys(["arrays", "good", "graph", "it's a copy"], "copied"),
        **{"cut": "failed", "page": "unreadable", "stale": "fixed", "structural": "failed"},
    }
    assert "--unsafe applies a guess" in said
    assert "Only the graph was checked" in said
    assert sorted(os.listdir("mended/stale")) == ["net-0012.params", "net-symbol.json"]
    assert not any(row.tone == "error" for row in fleet.survey_rows("mended"))
    first = contents("mended")
    again = cli("fix models -o mended --unsafe", status=1)
    assert (states(again)["structural"], states(again)["good"]) == ("fixed", "failed")
    assert "add --overwrite" in again
    assert contents("mended").items() > first.items()
    assert states(cli("fix models -o mended --overwrite", status=1))["stale"] == "fixed"
    assert contents("models") == before


def test_checkpoints_that_would_share_a_target_each_get_their_own(cli):
    for seed, folder in enumerate(["packed", "two/a", "two/b"]):
        write(tiny_model(seed=seed), Path(folder), "net")
    write(tiny_model(seed=3), Path("packed"), "other")
    shutil.make_archive("two/a", "zip", "packed")
    shutil.make_archive("two/b/net", "gztar", "models/stale")
    assert cli("fix two -o out").endswith("5 checkpoints: 4 copied, 1 fixed\n")
    assert [x.name for x in fleet.Tree(["out"]).members] == [
        "a/net",
        "a/net_2",
        "a/other",
        "b/net",
        "b/net_2",
    ]
    assert mxinspect.load("out/a/net").arrays["dense_bias"].tolist() != (
        mxinspect.load("out/a/net_2").arrays["dense_bias"].tolist()
    )
    assert cli("fix two/a.zip -o unpacked").endswith("2 checkpoints: 2 copied\n")


def test_a_new_folder_inside_the_source_takes_the_copies_once(cli):
    assert "8 checkpoints" in cli("fix models -o models/mended", status=1)
    assert "Nothing was written" in cli("fix models -o models/mended --overwrite", status=2)


@pytest.mark.parametrize("target", ["models", ".", "models/good", "link", "beside", "store", "new/../models"])
def test_copies_never_go_among_the_originals(cli, target):
    os.symlink("models", "link")
    os.mkdir("beside")
    os.symlink("../models/good", "beside/stale")
    os.renames("models/good/net-0000.params", "store/stale/net-0000.params")
    os.symlink("../../store/stale/net-0000.params", "models/good/net-0000.params")
    before = contents(".")
    assert "Nothing was written" in cli(f"fix models -o {target} --overwrite", status=2)
    assert contents(".") == before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fix models -o taken/out", "a file stands where"),
        ("fix models -o ''", "not the name of a folder"),
        ("report models -o all.html", "need a folder"),
        ("export models -o out", "--to must name"),
        ("export models --to onnx --opset 1 -o out", "Opset 1"),
        ("export models --to safetensors --opset 17 -o out", "An opset is for ONNX"),
        ("check models --csv all.csv --code", "--code"),
        ("check models --params models/good/net-0000.params", "take one checkpoint"),
    ],
)
def test_a_wrong_call_gets_one_line_and_no_files(cli, line, cause):
    Path("taken").touch()
    (said,) = cli(line, status=2).splitlines()
    assert cause in said
    assert sorted(os.listdir()) == ["models", "taken"]


def test_a_folder_with_a_checkpoint_of_its_own_is_a_tree_only_on_request(cli):
    write(tiny_model(), Path("models"), "top")
    assert "end -o with a slash" in cli("fix models -o one")
    assert os.path.isfile("one-symbol.json")
    assert "9 checkpoints" in cli("fix models -o all/", status=1)


def test_report_writes_an_index_that_leads_to_each_page(cli):
    write(tiny_model(), Path("models/<b>#?"), "net")
    write(tiny_model(), Path("models"), "Index")
    assert cli("report models -o site/").endswith("wrote site/index.html and 9 pages\n")
    index = re.sub(
        r"<(script|style).*?</\1>", "", Path("site/index.html").read_text("utf-8"), flags=re.DOTALL
    )
    links = [unquote(link) for link in re.findall(r'<a href="(.*?)"', index)]
    assert {f"site/{link}" for link in links} == contents("site").keys() - {"site/index.html"}
    assert "Index_2.html" in links
    assert all(text in index for text in ("10 checkpoints: 4 ok", "file-web-page", "&lt;b&gt;#?"))
    assert "<b>#" not in index
    assert "dtype-declared" in Path("site/stale/net.html").read_text("utf-8")
    os.remove("site/index.html")
    before = contents("site")
    assert "add --overwrite" in cli("report models -o site/", status=2)
    assert contents("site") == before


def test_export_gives_a_row_per_checkpoint(cli, needs_mxnet):
    records = json.loads(cli("export models --to onnx -o out --json", status=1))
    proved = {Path(x["path"]).parent.name for x in records if x["state"] == "proved"}
    assert (len(records), proved) == (8, {"good", "it's a copy", "stale"})
    assert set(contents("out")) == {f"out/{name}/net.onnx" for name in proved}
    assert [x["ok"] for x in records] == [x["state"] == "proved" for x in records]
    said = cli("export models --to onnx -o out --no-proof --overwrite", status=1)
    assert states(said)["good"] == "unproved"
    assert states(cli("export models --to safetensors -o models", status=1))["arrays"] == "written"


def test_an_interrupt_leaves_whole_checkpoints_only(cli, monkeypatch):
    fsync, calls = os.fsync, iter(range(2))

    def interrupting(descriptor):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", interrupting)
    cli("fix models -o mended", status=130)
    assert list(contents("mended")) == ["mended/arrays/net-0000.params"]


def test_half_a_pair_is_never_called_ok(cli):
    said = cli("check models", status=1)
    assert list(states(said).values()).count("incomplete") == 2 and "2 incomplete" in said
    assert [row.status for row in fleet.survey_rows("models")][:2] == ["unreadable", "errors"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("check models --overwrite", "--overwrite is for --csv"),
        ("check models --inputs absent.npz", "absent.npz: no such file"),
        ("fix models -o out --inputs models", "only an .npz file"),
        ("export models --to onnx -o out --scale 1", "--scale is for pictures"),
        ("export models --to onnx -o out --no-proof --tolerance 1", "this export has none"),
    ],
)
def test_a_flag_that_cannot_apply_is_refused_before_any_row(cli, line, said):
    printed = cli(line, status=2)
    assert said in printed and not states(printed)


@pytest.mark.parametrize(
    "line",
    [
        "check some",
        "check some/lone",
        "check some --csv all.csv --overwrite",
        "fix some -o out/ --overwrite",
        "export pairs --to onnx --no-proof -o out --overwrite",
    ],
)
def test_strict_fails_half_a_pair_and_an_unproved_export(cli, line):
    for name in ("some/whole", "pairs/a", "pairs/b"):
        write(tiny_model(), Path(name))
    write(tiny_model()._replace(arrays=None), Path("some/lone"))
    cli(line)
    assert "--strict counts" in cli(f"{line} --strict", status=1)
    cli("check pairs --strict")


def test_strict_fails_a_forward_test_that_was_not_run(cli):
    for name in ("a", "b"):
        write(tiny_model()._replace(graph=None), Path("halves"), name)
    assert "2 checkpoints incomplete or not run" in cli("check halves --forward --strict", status=1)


def test_a_tree_is_exported_on_pictures(cli):
    for name in ("a", "b"):
        write(tiny_model(), Path("pairs"), name)
    os.mkdir("photos")
    for number in range(3):
        Image.radial_gradient("L").rotate(number, translate=(40, 0)).save(f"photos/{number}.png")
    records = json.loads(cli("export pairs --to onnx -o out --inputs photos --strict --json"))
    assert [record["state"] for record in records] == ["proved", "proved"]
    assert all("3 image files" in json.dumps(record) for record in records)
