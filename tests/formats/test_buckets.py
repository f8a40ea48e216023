"""BucketingModule saves a graph for each bucket, and one params file for all."""

import shutil

import pytest

import mxinspect
from mxinspect.errors import UnreadableFile
from mxinspect.fleet import survey_rows
from mxinspect.formats import pairing


@pytest.fixture
def folder(mx, tmp_path):
    def bucket(length):
        words = mx.sym.Embedding(mx.sym.var("data"), input_dim=20, output_dim=6, name="words")
        states, _ = mx.rnn.LSTMCell(6, prefix="cell_").unroll(length, words, merge_outputs=True)
        return mx.sym.FullyConnected(states, num_hidden=20, flatten=False, name="next"), ("data",), None

    module = mx.mod.BucketingModule(bucket, default_bucket_key=6)
    module.bind([("data", (2, 6))])
    module.init_params(mx.init.Xavier())
    module.switch_bucket(3, [("data", (2, 3))])
    for epoch in 1, 4:
        module.save_checkpoint(str(tmp_path / "lm"), epoch)
    return tmp_path


@pytest.mark.parametrize("is_packed", [False, True])
def test_every_bucket_is_a_whole_checkpoint(folder, tmp_path_factory, is_packed):
    root = shutil.make_archive(tmp_path_factory.mktemp("zip") / "lm", "zip", folder) if is_packed else folder
    assert [(row.path, row.params, row.status, row.epochs) for row in survey_rows(root)] == [
        (f"{root}/lm-{key}-symbol.json", f"{root}/lm-0004.params", "ok", "1, 4") for key in (3, 6)
    ]
    assert mxinspect.load(f"{root}/lm-3", epoch=1).check().model.params_path == f"{root}/lm-0001.params"


@pytest.mark.parametrize("name", ["", "lm", "lm-0004.params", "lm.buckets"])
def test_no_bucket_is_picked_for_the_user(folder, name):
    with pytest.raises(UnreadableFile, match=r"open one of lm-3-symbol\.json and lm-6-symbol\.json"):
        mxinspect.load(folder / name)


def test_only_the_list_of_buckets_makes_graphs_share_arrays():
    def pairs(*names):
        groups = pairing.grouped({name: pairing.role_by_name(name) or "params" for name in names})
        return {group.graph: group.params for group in groups if group.graph}

    names = "net-18-symbol.json", "net-(5, 9)-symbol.json", "net-50-symbol.json", "net-0001.params"
    assert set(pairs(*names).values()) == {()}
    assert pairs(*names, "net.buckets", "net-50-0002.params") == {
        "net-18-symbol.json": ("net-0001.params",),
        "net-(5, 9)-symbol.json": ("net-0001.params",),
        "net-50-symbol.json": ("net-50-0002.params",),
    }
