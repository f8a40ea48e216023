import gc
import gzip
import io
import os
import pickle
import tarfile
import tempfile
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mxinspect import formats
from mxinspect.errors import UnreadableFile
from tests.support import layouts
from tests.support.checkpoints import tiny_model
from tests.support.layouts import params_bytes, zip_bytes

GRAPH = formats.graph_json(tiny_model().graph).encode()
PARAMS = params_bytes(tiny_model().arrays)
PAIR = {"net/net-symbol.json": GRAPH, "net/net-0003.params": PARAMS}


def tar_bytes(members, links=()):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, target in links:
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, target
            archive.addfile(link)
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def tar_gz_bytes(members, links=()):
    return gzip.compress(tar_bytes(members, links), mtime=0)


def open_archive(path, data, inner="", **options):
    path.write_bytes(data)
    return formats.open_model(str(path / inner), **options)


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "deep" / "temporary"
    folder.mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("net.zip", zip_bytes),
        ("net.mar", zip_bytes),
        ("net.model", zip_bytes),
        ("model.tar.gz", tar_gz_bytes),
        ("model.tar", tar_bytes),
        ("download", tar_gz_bytes),
    ],
)
def test_an_archive_is_read_as_data(tmp_path, temporary, name, pack):
    others = {
        "net/service.py": b"raise SystemExit",
        "net/signature.json": b'{"inputs": []}',
        "MAR-INF/MANIFEST.json": b"{}",
        "__MACOSX/net/._net-symbol.json": b"\0\5",
        "net/net-0001.params": params_bytes(()),
    }
    model = open_archive(tmp_path / name, pack(PAIR | others))
    assert (formats.graph_json(model.graph).encode(), params_bytes(model.arrays)) == (GRAPH, PARAMS)
    assert (model.params_path, model.epochs) == (str(tmp_path / name / "net/net-0003.params"), (1, 3))
    assert len(list(temporary.glob("*/*"))) == 4  # the graph, two epochs and the signature
    assert formats.open_model(str(tmp_path / name), epoch=1).arrays == ()


def test_the_temporary_folder_lasts_as_long_as_the_arrays(tmp_path, temporary):
    array = open_archive(tmp_path / "net.zip", zip_bytes(PAIR)).arrays[0].astype("float64")
    assert pickle.loads(pickle.dumps(array)).values().shape == (4, 3, 3, 3)
    gc.collect()
    assert array.values().shape == (4, 3, 3, 3)
    del array
    gc.collect()
    assert not os.listdir(temporary)


@pytest.mark.parametrize("pack", [zip_bytes, tar_gz_bytes])
def test_no_name_decides_where_a_member_is_written(tmp_path, temporary, pack):
    names = ["../a.params", "../../b.params", f"{tmp_path}/c.params", "..\\..\\d.params"]
    model = open_archive(tmp_path / "net.zip", pack(PAIR | dict.fromkeys(names, PARAMS)))
    outside = [path for path in tmp_path.rglob("*") if path.is_file() and path.parent.parent != temporary]
    assert model.arrays and outside == [tmp_path / "net.zip"]


def test_links_are_not_followed(tmp_path, temporary):
    (tmp_path / "outside.params").write_bytes(PARAMS)
    links = [("net-0000.params", str(tmp_path / "outside.params")), ("up", str(tmp_path))]
    model = open_archive(
        tmp_path / "n.tgz", tar_gz_bytes({"up/x.json": b"{}", "net-symbol.json": GRAPH}, links)
    )
    assert model.arrays is None and not (tmp_path / "x.json").exists()


def test_of_several_checkpoints_one_is_chosen_by_its_path_in_the_archive(tmp_path):
    data = zip_bytes(PAIR | {"b-symbol.json": GRAPH, "b-0000.params": PARAMS, "net/c.json": GRAPH})
    assert open_archive(tmp_path / "all.zip", data, "net/net").epoch == 3
    data = zip_bytes(PAIR | {"b/b-symbol.json": GRAPH, "b/b-0000.params": PARAMS})
    with pytest.raises(UnreadableFile, match=r"open one of b/b-symbol\.json and net/net-symbol\.json"):
        open_archive(tmp_path / "all.zip", data)
    assert open_archive(tmp_path / "all.zip", data, "b/b-symbol.json").epoch == 0
    assert formats.open_model(f"{tmp_path}/./all.zip//b/").epoch == 0


def test_a_damaged_member_is_named_by_its_path_in_the_archive(tmp_path):
    model = open_archive(tmp_path / "net.zip", zip_bytes(PAIR | {"net/net-0003.params": PARAMS[:500]}))
    assert str(model.unreadable[0]).startswith(f"{tmp_path}/net.zip/net/net-0003.params: cut short")


def test_the_params_of_mxnet_2_inside_an_archive(tmp_path):
    model = open_archive(tmp_path / "net.zip", zip_bytes(PAIR | {"net/net-0003.params": layouts.mixed_zip()}))
    assert model.arrays[0].values().tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (zip_bytes({"model.onnx": b"\x08"}), "holds no symbol or params file"),
        (zip_bytes({}), "holds no symbol or params file"),
        (zip_bytes(PAIR, zipfile.ZIP_BZIP2), "unpack it first"),
        (gzip.compress(b"no tar" * 200), "cannot be unpacked"),
        (tar_gz_bytes(PAIR)[:-8] + bytes(8), "CRC check failed"),
    ],
    ids=range(5),
)
def test_an_archive_that_is_of_no_use(tmp_path, data, says):
    with pytest.raises(UnreadableFile, match=says):
        open_archive(tmp_path / "net.zip", data)


@pytest.mark.parametrize("pack", [zip_bytes, tar_gz_bytes])
def test_an_archive_cut_short(tmp_path, pack):
    data = pack(PAIR)
    for size in range(0, len(data), 7):
        with pytest.raises(UnreadableFile, match="cut short"):
            open_archive(tmp_path / "net.mar", data[:size])


@settings(max_examples=300)
@given(st.sampled_from([zip_bytes, tar_bytes, tar_gz_bytes]), st.integers(0, 5000), st.binary(max_size=4))
def test_a_mutated_archive(tmp_path_factory, pack, position, new):
    data = bytearray(pack(PAIR))
    start = position % len(data)
    data[start : start + len(new)] = new
    try:
        model = open_archive(tmp_path_factory.getbasetemp() / "mutated.mar", data)
    except UnreadableFile as error:
        assert error.cause.isprintable()
    else:
        assert model.graph or model.arrays
