import csv
import io
from collections import Counter

import numpy as np

from mxinspect import checks
from mxinspect.model import Array, Model
from mxinspect.model.arrays import Sparse
from mxinspect.views import tables
from tests.support.checkpoints import model_of, tiny_model
from tests.support.faults import retyped


def test_nodes_are_the_tensors_that_mxnet_infers(mx):
    halves = mx.sym.split(mx.sym.BatchNorm(mx.sym.var("data"), name="norm"), num_outputs=2, name="halves")
    symbol = mx.sym.Group([mx.sym.cast(halves[0], dtype="int32", name="whole"), halves[1]])
    tensors = symbol.get_internals()
    inferred = tensors.infer_type(data="float32")[1]
    stock = Counter((tensors[index].name, np.dtype(dtype).name) for index, dtype in enumerate(inferred))
    frame = tables.nodes(model_of(symbol)).frame()
    assert Counter(zip(frame["name"], frame["dtype"], strict=True)) == stock
    assert list(frame[frame["name"] == "halves"]["output"]) == [0, 1]


def test_each_row_knows_its_node():
    model = retyped(tiny_model(), dense_bias="float64")
    for table in (
        tables.mismatches(model),
        tables.parameters(model),
        tables.nodes(model),
        tables.inputs(model),
    ):
        assert table.rows
        assert [model.graph.at(node).name for node in table.nodes] == [row[0] for row in table.rows]


def test_a_mismatch_and_its_finding():
    model = retyped(tiny_model(), dense_bias="float64")
    [row] = tables.mismatches(model).rows
    assert row[:6] == ("dense_bias", "dense", "bias", "float64", None, "float32")
    [finding] = tables.findings(checks.check(model)).frame().itertuples()
    assert (finding.severity, finding.names) == ("error", "dense_bias")
    assert finding.fix.startswith("safe: ")


def test_half_a_checkpoint_gives_empty_tables_with_their_columns():
    whole = tiny_model()
    for table in (tables.mismatches, tables.nodes, tables.inputs):
        frame = table(Model(None, whole.arrays)).frame()
        assert frame.empty and tuple(frame.columns) == table(whole).columns
    assert tables.parameters(Model(whole.graph)).frame().empty
    assert tables.parameters(Model(None, whole.arrays)).rows[0][:3] == (
        "conv_weight",
        "float32",
        (4, 3, 3, 3),
    )


def test_csv_defuses_formulas_and_nothing_else():
    cells = ("=SUM(A1)", "+1", "-x", "@a", "\tb", 'a,"b"\nc', -1.5, (2, 3), None)
    text = tables.Table(tuple("abcdefghi"), [cells]).csv()
    read = list(csv.reader(io.StringIO(text, newline="")))[1]
    assert read == ["'=SUM(A1)", "'+1", "'-x", "'@a", "'\tb", 'a,"b"\nc', "-1.5", "2×3", ""]


def test_a_sparse_array_counts_all_its_values_and_only_its_stored_bytes():
    rows = Array.of("", np.int64([1]))
    array = Array.of("w", np.ones((1, 2), "float32"))
    array = array._replace(shape=(3, 2), sparse=Sparse("row_sparse", (1, 2), (rows,)))
    ((*_, values, size, _, _),) = tables.parameters(Model(None, (array,))).rows
    assert (values, size) == (6, 16)
