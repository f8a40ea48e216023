import tracemalloc

import numpy as np
import pytest

import mxinspect
from mxinspect import formats
from mxinspect.cli import main
from mxinspect.diffing import diff_models
from mxinspect.errors import Cancelled, UnreadableFile
from mxinspect.model import Array, Edge, GraphBuilder, Model, Node, edit
from mxinspect.model.arrays import CHUNK
from mxinspect.progress import Progress
from tests.support import layouts
from tests.support.checkpoints import tiny_model, write
from tests.support.faults import (
    ending_in,
    one_node,
    renamed,
    reopened,
    retyped,
    with_attrs,
    with_value,
    with_values,
)

TINY = tiny_model()


def rows(a, b, columns=("kind", "name", "change")):
    return list(diff_models(a, b).table()[list(columns)].itertuples(index=False, name=None))


def arrays(*values):
    return Model(arrays=tuple(Array.of("", np.asarray(each), None) for each in values))


def test_a_saved_copy_is_equal_even_with_nan(tmp_path):
    model = with_value(TINY, "conv_bias", np.nan)
    diff = diff_models(model, reopened(model, tmp_path))
    assert not diff
    assert (str(diff), len(diff.table())) == ("No differences.", 0)


def test_each_change_of_an_array():
    changed = with_values(retyped(TINY, bn_beta="float64"), conv_bias=np.ones(7, "float32"))
    changed = with_value(changed, "dense_bias", TINY.saved()["dense_bias"].values()[-1] + 0.5)
    changed = renamed(changed, lambda name: name.replace("bn_gamma", "scale"))
    a, b = TINY._replace(graph=None), changed._replace(graph=None)
    assert rows(a, b, ["name", "change", "before", "after", "detail"]) == [
        ("conv_bias", "reshaped", "4", "7", ""),
        ("bn_gamma", "removed", "float32 4", "", ""),
        ("bn_beta", "retyped", "float32", "float64", ""),
        ("dense_bias", "changed", "", "", "1 of 5 values, by up to 0.5"),
        ("scale", "added", "", "float32 4", ""),
    ]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_cast_is_retyping_and_nothing_else(tmp_path, dtype):
    original = mxinspect.load(write(tiny_model(declared="float32"), tmp_path))
    table = mxinspect.diff(original, original.cast(dtype)).table()
    assert set(table["change"]) == {"retyped"}
    assert list(table[table["kind"] == "node"]["name"]) == ["data", "conv", "bn", "relu", "pool", "dense"]


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (np.float32([1e5]), np.float16([np.inf])),
        (np.float32([1.5]), np.int32([1])),
        (np.float32([1]), np.float32([np.nan])),
        (np.int64([2**60]), np.int64([2**60 + 1])),
        (np.array([True]), np.array([False])),
    ],
)
def test_values_that_rounding_does_not_explain(a, b):
    assert ("array", "[1]", "changed") in rows(arrays([0], a), arrays([0], b))


def test_sparse_against_dense_and_sparse(tmp_path):
    def sparse(value, row):
        path = tmp_path / f"{value}-{row}.params"
        path.write_bytes(layouts.params_file([layouts.sparse_record((3, 1), [[value]], [row])]))
        return formats.open_model(str(path))

    assert rows(sparse(5, 1), arrays(np.float32([[0], [5], [0]])), ["after", "detail"]) == [
        ("dense", "storage")
    ]
    assert rows(sparse(4, 1), sparse(6, 1), ["detail"]) == [("1 of 3 values, by up to 2",)]
    assert rows(sparse(3, 1), sparse(3, 2), ["detail"]) == [("2 of 3 values, by up to 3",)]


def test_values_stream_even_when_the_pieces_differ(tmp_path):
    class Uneven:
        def chunks(self):
            yield np.zeros(5, "float32")
            yield from (np.zeros(CHUNK - 1, "float32") for _ in range(39))
            yield np.ones(CHUNK + 34, "float32")

    size = 40 * CHUNK
    stored = reopened(Model(arrays=(Array.of("w", np.zeros(size, "float32")),)), tmp_path)
    tracemalloc.start()
    try:
        said = str(diff_models(stored, Model(arrays=(Array("w", "float32", (size,), Uneven(), "arg"),))))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert f"{CHUNK + 34:,} of {size:,} values" in said
    assert peak < 4 * size / 2


def test_each_change_of_a_node():
    changed = with_attrs(ending_in(TINY, "softmax"), "relu", act_type="tanh")
    changed = with_attrs(with_attrs(changed, "conv", kernel="[3L,3L]"), "bn", fix_gamma="0")
    assert rows(TINY, changed, ["name", "change", "before", "after"]) == [
        ("relu", "changed", "relu", "tanh"),
        ("head", "added", "", "softmax ?×5"),
        ("(outputs)", "changed", "dense", "head"),
    ]
    assert ("node", "head", "removed") in rows(changed, TINY)
    wider = with_attrs(TINY._replace(arrays=None), "dense", num_hidden="9")
    assert ("dense", "reshaped", "?×5", "?×9") in rows(
        TINY._replace(arrays=None), wider, ["name", "change", "before", "after"]
    )


def test_a_fix_reads_as_dtypes_and_as_the_one_input_that_moved():
    broken = mxinspect.load(mxinspect.example("mixed-dtypes"))
    found = rows(broken._model, broken.fix()._model, ["name", "before", "after", "detail"])
    assert ("stem_conv0_weight", "float32", "float16", "attribute __dtype__") in found
    assert (
        "head_dense0_fwd",
        "head_flatten0_flatten0",
        "head_flatten0_flatten0_to_float32",
        "inputs",
    ) in found


def chain(ops):
    builder = GraphBuilder()
    x = builder.variable("data")
    for op in ops:
        x = builder.add(op, "fwd", x)
    return Model(builder.finish([x]))


def test_a_node_put_among_others_of_its_name():
    found = rows(
        chain(["relu", "exp", "abs"]), chain(["relu", "tanh", "exp", "abs"]), ["change", "after", "detail"]
    )
    assert found == [("changed", "fwd", "inputs"), ("added", "tanh", "")]


def test_a_long_chain_of_one_name():
    assert len(diff_models(chain(["relu"] * 50_000), chain(["relu"] * 50_001))) == 2


def test_subgraphs():
    def looping(op):
        loop = Node("_CachedOp", "loop", inputs=(Edge(0),), subgraphs=(one_node(op, {}).graph,))
        return Model(chain([]).graph._replace(nodes=(Node("null", "data"), loop), heads=(Edge(1),)))

    assert rows(looping("relu"), looping("tanh"), ["name", "before", "after"]) == [
        ("loop/node", "relu", "tanh")
    ]


def test_names_stay_text():
    diff = diff_models(TINY, edit.replace_arrays(TINY, (), [Array.of("<script>\x1b[2J", np.ones(1))]))
    assert "<script>" not in diff._repr_html_()
    assert "\x1b" not in str(diff)


def test_an_unreadable_file_is_not_shown_as_removed_arrays():
    broken = TINY._replace(
        arrays=None, unreadable=(UnreadableFile("b.params", "cut short", "file-truncated"),)
    )
    with pytest.raises(UnreadableFile, match="cut short"):
        diff_models(TINY, broken)


def test_it_can_be_cancelled():
    progress = Progress()
    progress.cancel()
    with pytest.raises(Cancelled):
        diff_models(TINY, TINY, progress)


def test_a_node_counts_once_however_many_of_its_attributes_changed():
    edited = with_attrs(TINY, "conv", workspace="1", cudnn_off="1", cudnn_tune="off")
    assert (diff_models(TINY, edited).summary, len(diff_models(TINY, edited))) == ("1 node changed.", 3)
    assert diff_models(chain(["relu"] * 3), chain(["relu"])).summary == "2 nodes removed, other outputs."


@pytest.mark.parametrize(
    ("a", "b", "said"),
    [
        (np.float32([1e-9, 2e-9]), np.float16([0, 0]), "2 of 2 values, by up to 2e-09, 2 flushed to zero"),
        (np.float32([1, 2]), np.float32([np.nan, 2]), "1 of 2 values, 1 became NaN"),
        (np.float32([1, 2]), np.float32([np.inf, 2.5]), "2 of 2 values, by up to 0.5, 1 became inf"),
        (np.float32([np.nan]), np.float32([1]), "1 of 1 value, 1 became finite"),
    ],
)
def test_values_that_are_lost_are_told_apart(a, b, said):
    assert rows(arrays(a), arrays(b), ["change", "detail"])[-1] == ("changed", said)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_narrowed_copy_differs_in_the_same_values_from_either_side(dtype):
    wide = arrays(np.float32([0.1, 1 / 3, 1e-44, 0]))
    narrow = wide._replace(arrays=tuple(array.astype(dtype) for array in wide.arrays))
    said = "1 of 4 values, by up to 9.81e-45, 1"
    assert rows(wide, narrow, ["detail"]) == [("",), (f"{said} flushed to zero",)]
    assert rows(narrow, wide, ["detail"]) == [("",), (f"{said} had been flushed to zero",)]


def test_a_long_list_of_inputs_shows_where_it_differs():
    def joining(names):
        builder = GraphBuilder()
        return Model(builder.finish([builder.add("add_n", "sum", *map(builder.variable, names))]))

    assert ("h", "x and y", "inputs") in rows(
        joining("abcdefghij"), joining("abcdefgxyij"), ["before", "after", "detail"]
    )


def test_a_half_that_one_side_lacks_is_not_called_added(tmp_path, capsys):
    symbol = write(TINY, tmp_path, epoch=2)
    (tmp_path / "old").mkdir()
    params = write(with_value(TINY, "conv_bias", 9)._replace(graph=None), tmp_path / "old", epoch=1)
    diff = mxinspect.diff(params, symbol)
    assert diff.summary == "1 array changed."
    assert f"The graphs were not compared: {params} has no symbol file." in str(diff)
    assert main(["diff", symbol, symbol, "--params-a", params, "--epoch-b", "2"]) == 0
    assert capsys.readouterr().out.startswith(
        f"1 array changed.\nFrom {symbol} with {params} to {symbol} with"
    )
