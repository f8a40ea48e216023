import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from mxinspect import formats
from mxinspect.errors import UnreadableFile, WrongCall
from mxinspect.formats import Location
from mxinspect.formats.file_systems import Disk
from tests.support import layouts
from tests.support.checkpoints import tiny_model, write

GRAPH = formats.graph_json(tiny_model().graph).encode()
PARAMS = layouts.params_bytes(tiny_model().arrays)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(*names, **contents):
    for name in (*names, *contents):
        os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
        with open(name, "wb") as file:
            file.write(contents.get(name, GRAPH if name.endswith(".json") else PARAMS))


def opened(*args, **options):
    model = formats.open_model(*args, **options)
    assert not model.unreadable
    return tuple(path and os.path.normpath(path) for path in (model.symbol_path, model.params_path))


def refusal(*args, **options):
    with pytest.raises(UnreadableFile) as caught:
        formats.open_model(*args, **options)
    return caught.value


@pytest.mark.parametrize("folder", ["models", "my models [1]/модель 模型"])
@pytest.mark.parametrize("name", ["net", "res net-50.v2", "сеть"])
@pytest.mark.parametrize("ending", ["/NAME-symbol.json", "/NAME-0010.params", "/NAME", "/NAME-0010", "/", ""])
def test_every_way_to_name_a_checkpoint(folder, name, ending):
    files = f"{folder}/{name}-symbol.json", f"{folder}/{name}-0010.params"
    make(*files, f"{folder}/{name}-0009.params", f"{folder}/mean_224.nd", f"{folder}/._{name}-0011.params")
    make(**{f"{folder}/config.json": b'{"nodes": [4, 4]}', f"{folder}/inputs.npz": layouts.mixed_zip()})
    assert opened(folder + ending.replace("NAME", name)) == files


@pytest.mark.parametrize(
    ("graph", "params"),
    [
        ("model.json", "model.params"),
        ("net-symbol.json", "net.param"),
        ("net_symbol.json", "net-0100.params"),
        ("resnet-50-symbol.json", "resnet-50.params"),
        ("net_deploy.json", "net.nd"),
        ("symbol.json", "params.best"),
        ("symbol_17L_deploy.json", "train_17L_iter_800000.params"),
        ("net-symbol.json", "weights.bin"),
    ],
)
def test_names_from_the_wild_pair_up(graph, params):
    make(graph, params, "other-symbol.json", "other-0000.params")
    assert opened(graph) == opened(params) == (graph, params)


def test_the_newest_epoch_is_opened_and_the_others_are_offered():
    make("net-symbol.json", "net-0002.params", "net-10000.params", "net-9999.params", "net-b-0003.params")
    model = formats.open_model("net")
    assert (model.epoch, model.epochs) == (10000, (2, 9999, 10000))
    assert formats.open_model("net-0002.params").epoch == 2
    assert opened("net-0002.params", epoch=9999) == ("net-symbol.json", "net-9999.params")
    assert refusal("net", epoch=3).cause == "no params file of epoch 3; there are 2, 9999 and 10000"
    with pytest.raises(WrongCall):
        formats.open_model("net", "net-0002.params", 2)


def test_the_best_of_sockeye_comes_before_the_newest():
    make("symbol.json", "params.00001", "params.best", "params.00002")
    assert opened(".") == ("symbol.json", "params.best")
    assert opened(".", epoch=2) == ("symbol.json", "params.00002")


def test_two_standard_names_pair_only_when_their_folder_is_opened():
    make("a-symbol.json", "b-0000.params")
    assert opened("a-symbol.json") == ("a-symbol.json", None)
    assert opened("b-0000.params") == (None, "b-0000.params")
    assert opened(".") == opened("a", "b-0000.params") == ("a-symbol.json", "b-0000.params")


def test_a_folder_with_one_checkpoint_further_down():
    make("run/out/net-symbol.json", "run/out/net-0000.params", "run/.git/x-symbol.json")
    assert opened("run") == ("run/out/net-symbol.json", "run/out/net-0000.params")


def test_a_prefix_wins_over_a_folder_of_the_same_name():
    make("net-symbol.json", "net/inner-symbol.json")
    assert (opened("net")[0], opened("net/")[0]) == ("net-symbol.json", "net/inner-symbol.json")


def test_several_checkpoints_in_a_folder_are_listed():
    make("m/a-symbol.json", "m/a-0000.params", "m/b-symbol.json", "m/b-0000.params")
    error = refusal("m")
    assert (error.code, error.cause) == (
        "file-ambiguous",
        "2 checkpoints fit; open one of a-symbol.json and b-symbol.json",
    )


def test_a_graph_with_several_possible_params_is_shown_and_lists_them():
    make("deploy.json", "first.params", "second.params")
    model = formats.open_model("deploy.json")
    assert model.graph and model.arrays is None
    assert model.unreadable[0].code == "file-ambiguous"
    assert "first.params and second.params" in model.unreadable[0].cause
    assert "first.params" in refusal(".").cause
    assert opened("deploy.json", "second.params") == opened(".", "second.params")


def test_arrays_with_several_possible_graphs_list_them():
    make("net-symbol.json", "net_deploy.json", "net-0000.params")
    assert "net-symbol.json and net_deploy.json" in refusal("net-0000.params").cause


@pytest.mark.parametrize("by_name", [True, False])
def test_swapped_files_are_opened_the_right_way_round(by_name):
    if by_name:
        make(**{"net-symbol.json": PARAMS, "net-0000.params": GRAPH})
        model = formats.open_model("net")
    else:
        make("net-symbol.json", "net-0000.params")
        model = formats.open_model("net-0000.params", "net-symbol.json")
    assert (len(model.graph.nodes), len(model.arrays)) == (14, 8)
    assert [error.code for error in model.unreadable] == ["file-swapped"]


def test_when_one_file_is_sound_it_is_shown():
    make("a-symbol.json", "b-0000.params", **{"a-0000.params": PARAMS[:99], "b-symbol.json": b"<html>"})
    a, b, c = formats.open_model("a"), formats.open_model("b"), formats.open_model("a", "absent.params")
    assert (bool(a.graph), a.arrays, a.unreadable[0].path) == (True, None, "a-0000.params")
    assert (b.graph, len(b.arrays), b.unreadable[0].path) == (None, 8, "b-symbol.json")
    assert (bool(c.graph), str(c.unreadable[0])) == (True, "absent.params: no such file")


def test_a_plainly_named_graph_that_is_damaged_is_found_by_its_params():
    make("model.params", "net.params", **{"model.json": b"<html>", "net.json": b'{"classes": 10}'})
    assert [error.code for error in formats.open_model("model.params").unreadable] == ["file-web-page"]
    assert opened("net.params") == (None, "net.params")


def test_when_neither_is_sound_both_are_named():
    make(**{"net-symbol.json": b"{}", "net-0000.params": b""})
    said = str(refusal("net"))
    assert "net-symbol.json: JSON, but not" in said and "net-0000.params: cut short" in said


@pytest.mark.parametrize(
    "path", ["absent", "absent/net-symbol.json", "empty", "link-symbol.json", "a\0b", ""]
)
def test_nothing_there(path):
    os.mkdir("empty")
    os.symlink("nowhere", "link-symbol.json")
    assert refusal(path).code == "file-missing"


def test_a_mistyped_name_is_told_what_is_there():
    make("net-symbol.json")
    assert refusal("nte").cause == "no such file, folder or prefix; the folder has net-symbol.json"


def test_a_pipe_is_not_waited_on():
    os.mkfifo("net-0000.params")
    os.mkfifo("pipe")
    assert "a pipe" in refusal("net").cause


def test_a_file_of_another_kind():
    make("net-symbol.json", **{"notes.txt": b"hello"})
    assert "not a symbol file, a params file or an archive" in refusal("notes.txt").cause


def test_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    symbol = write(tiny_model(), tmp_path)
    assert opened("~/model")[0] == symbol


def test_every_checkpoint_in_a_tree_is_found():
    pair = {"m-symbol.json": GRAPH, "m-0000.params": PARAMS}
    make("t/a-symbol.json", "t/a-0001.params", "t/a-0002.params", "t/sub/b-symbol.json", "t/.hidden/c.params")
    make(
        **{
            "t/bad.params": b"<html>",
            "t/one.zip": layouts.zip_bytes(pair),
            "t/pictures.zip": layouts.zip_bytes({"cat.png": b""}),
            "t/sentencepiece.model": b"\n\x0e\n\x05<unk>",
            "t/sub/cut.zip": layouts.zip_bytes(pair)[:200],
            "t/two.mar": layouts.zip_bytes(pair | {"n/n-symbol.json": GRAPH}),
        }
    )
    make("t/sub/c-0000.params")
    os.symlink("..", "t/sub/loop")
    found = formats.find_checkpoints("t")
    assert found == [
        Location("t/a-symbol.json"),
        Location("t/bad.params"),
        Location("t/one.zip"),
        Location("t/two.mar/m-symbol.json"),
        Location("t/two.mar/n/n-symbol.json"),
        Location("t/sub/b-symbol.json", "t/sub/c-0000.params"),
        Location("t/sub/cut.zip"),
    ]
    assert opened(*found[3]) == ("t/two.mar/m-symbol.json", "t/two.mar/m-0000.params")
    assert formats.find_checkpoints("t/a") == [Location("t/a")]


@pytest.mark.parametrize(
    ("neighbour", "is_tree"),
    [
        ("cut/ocr-0030.params", True),
        ("half/net-symbol.json", True),
        ("good/other.params", True),
        ("good/mean_224.nd", False),
        ("good/mean.params", False),
    ],
)
def test_half_a_checkpoint_beside_a_whole_one_makes_a_tree(neighbour, is_tree):
    write(tiny_model(), Path("zoo/good"), "net")
    Path("zoo", neighbour).parent.mkdir(exist_ok=True)
    whole = Path("zoo/good", "net-symbol.json" if neighbour.endswith("json") else "net-0000.params")
    Path("zoo", neighbour).write_bytes(whole.read_bytes()[:200])
    archive = shutil.make_archive("packed", "zip", "zoo")
    assert formats.is_tree("zoo") == formats.is_tree(archive) == is_tree
    assert formats.open_model(archive).is_one_of_several == is_tree
    assert not formats.open_model(f"{archive}/good/net").is_one_of_several


class DiskThatIgnoresCase(Disk):
    def _stored(self, path):
        return next((name for name in os.listdir() if name.lower() == path.lower()), path)

    def exists(self, path):
        return super().exists(self._stored(path))

    def file(self, path):
        return super().file(self._stored(path))


@pytest.mark.parametrize("typed", ["Digits-symbol.json", "DIGITS", "Digits-0003.PARAMS", "Digits-0003"])
def test_on_a_disk_that_ignores_case_any_spelling_opens_the_pair(typed):
    write(tiny_model(), Path(), "digits")
    write(tiny_model(), Path(), "other")
    shutil.copy("digits-0000.params", "diGits-0003.params")
    model = formats.open_model(typed, file_systems=SimpleNamespace(of=lambda path: DiskThatIgnoresCase()))
    assert (model.symbol_path, model.params_path) == ("digits-symbol.json", "diGits-0003.params")
    assert model.epochs == (0, 3)
