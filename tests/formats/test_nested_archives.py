"""One level of archives within an archive, as SageMaker packs them, and never a checkpoint passed over."""

import gzip
import sys

import pytest

import mxinspect
from mxinspect import formats
from mxinspect.errors import UnreadableFile
from mxinspect.fleet import survey_rows
from mxinspect.formats import limits
from tests.formats.test_archives import GRAPH, PARAMS, open_archive, tar_bytes, tar_gz_bytes
from tests.support.layouts import params_bytes, zip_bytes

PAIR = {"net-symbol.json": GRAPH, "net-0003.params": PARAMS}


def surveyed(folder):
    return {row.path.removeprefix(f"{folder}/"): row for row in survey_rows(folder)}


@pytest.mark.parametrize("outer", [zip_bytes, tar_gz_bytes])
@pytest.mark.parametrize(
    ("name", "inner"), [("model_algo-1", zip_bytes), ("in/net.tar.gz", tar_gz_bytes), ("net.tar", tar_bytes)]
)
def test_a_pair_one_archive_deep_opens(tmp_path, outer, name, inner):
    path = tmp_path / "model.tar.gz"
    model = open_archive(path, outer({name: inner(PAIR)}))
    assert (model.symbol_path, model.sources) == (f"{path}/{name}/net-symbol.json", (str(path), str(path)))
    assert params_bytes(model.arrays) == PARAMS
    assert formats.open_model(model.symbol_path).params_path == model.params_path
    assert {key: row.status for key, row in surveyed(tmp_path).items()} == {"model.tar.gz": "ok"}


def test_a_compressed_params_file_in_an_archive_pairs_with_its_graph(tmp_path):
    members = {"net-symbol.json": GRAPH, "net-0003.params.gz": gzip.compress(PARAMS)}
    assert params_bytes(open_archive(tmp_path / "net.tar", tar_bytes(members)).arrays) == PARAMS


@pytest.mark.parametrize(("content", "status"), [(zip_bytes(PAIR), "ok"), (PARAMS, "incomplete")], ids=[0, 1])
def test_each_host_has_a_row(tmp_path, content, status):
    (tmp_path / "model.tar.gz").write_bytes(tar_gz_bytes({"model_algo-1": content, "model_algo-2": content}))
    rows = surveyed(tmp_path)
    assert {key.split("/")[1]: row.status for key, row in rows.items()} == dict.fromkeys(
        ["model_algo-1", "model_algo-2"], status
    )
    with pytest.raises(UnreadableFile, match="2 checkpoints fit"):
        mxinspect.load(tmp_path / "model.tar.gz")


def test_an_archive_with_no_ending_is_found_on_disk(tmp_path):
    (tmp_path / "model_algo-1").write_bytes(zip_bytes(PAIR))
    (tmp_path / "LICENSE").write_text("text")
    (tmp_path / "notes.docx").write_bytes(zip_bytes(PAIR)[:50])
    assert {key: row.status for key, row in surveyed(tmp_path).items()} == {"model_algo-1": "ok"}
    with pytest.raises(UnreadableFile, match="the folder has model_algo-1"):
        mxinspect.load(tmp_path)


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (zip_bytes(PAIR)[:300], "cut short"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (zip_bytes({"deep.zip": zip_bytes(PAIR)}), "only one level"),
    ],
    ids=range(3),
)
def test_an_inner_archive_that_is_not_opened_has_a_row_and_costs_no_other(tmp_path, content, says):
    (tmp_path / "alone.tar").write_bytes(tar_bytes({"bad.zip": content}))
    assert open_archive(tmp_path / "both.tar", tar_bytes({"bad.zip": content} | PAIR)).arrays
    rows = surveyed(tmp_path)
    assert rows.pop("both.tar/net-symbol.json").status == "ok"
    assert [(row.status, says in row.verdict) for row in rows.values()] == [("unreadable", True)] * 2


def test_code_in_an_archive_is_no_checkpoint_and_is_not_run(tmp_path):
    code = {"service.py": f"open({str(tmp_path / 'ran')!r}, 'w')".encode()}
    (tmp_path / "code.zip").write_bytes(zip_bytes({"source.tar.gz": tar_gz_bytes(code), "synset.txt": b"a"}))
    (tmp_path / "net.mar").write_bytes(zip_bytes(PAIR | code | {"source.tar.gz": tar_gz_bytes(code)}))
    assert list(surveyed(tmp_path)) == ["net.mar"]
    assert not (tmp_path / "ran").exists() and "service" not in sys.modules


@pytest.mark.parametrize("pack", [zip_bytes, tar_gz_bytes])
@pytest.mark.parametrize(
    ("limit", "value", "filler"),
    [
        ("ARCHIVE_MEMBERS", 20, {f"{number}.jpg": b"" for number in range(10)}),
        ("EXPANSION_FLOOR", 3 << 20, {"zeros.bin": bytes(2 << 20)}),
    ],
)
def test_the_limits_are_for_all_the_archives_together(tmp_path, monkeypatch, pack, limit, value, filler):
    monkeypatch.setattr(limits, limit, value)
    inner = pack(PAIR | filler)
    (tmp_path / "all.tgz").write_bytes(tar_gz_bytes({"a": inner, "b": inner}))
    found = {key: row.finding for key, row in surveyed(tmp_path).items() if row.status != "ok"}
    assert found == {"all.tgz/b": "file-too-large"}
    assert mxinspect.load(tmp_path / "all.tgz/a").check().errors == []
