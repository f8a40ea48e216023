"""Verdicts, the scan of values, what may reach an engine, and the page of findings."""

import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mxinspect import checks, formats
from mxinspect.checks import rules
from mxinspect.errors import Cancelled, RunFailed
from mxinspect.model import Array, GraphBuilder, InputSpec, Model, Node, dtypes, edit
from mxinspect.model.arrays import CHUNK
from mxinspect.progress import Progress
from tests.support import layouts
from tests.support.checkpoints import TINY_INPUT, model_of, random_arrays, tiny_model, write
from tests.support.faults import (
    codes,
    ending_in,
    one_node,
    only,
    renamed,
    reopened,
    retyped,
    with_value,
    with_values,
)

ROOT = Path(__file__).parents[2]
TINY = tiny_model()


def verdict_of(model):
    return checks.Diagnosis(model, checks.check(model)).verdict


def test_a_healthy_checkpoint_and_each_half_of_it():
    assert verdict_of(TINY) == "No problems found. The graph and its 8 arrays (float32) agree."
    for model in (TINY._replace(arrays=None), TINY._replace(graph=None), tiny_model("float64")):
        assert checks.check(model) == []
    assert checks.check(TINY._replace(inputs={"data": InputSpec((7, *TINY_INPUT[1:]), "float32")})) == []


@pytest.mark.parametrize("name", ["mobilenetv2_0.25", "squeezenet1.1"])
def test_a_model_zoo_net_has_no_findings(mx, name):
    symbol = mx.gluon.model_zoo.vision.get_model(name)(mx.sym.var("data"))
    assert checks.check(model_of(symbol, random_arrays(symbol, data=(1, 3, 224, 224)))) == []


def test_the_verdict_gives_the_gravest_cause():
    stale = tiny_model("float16", declared="float32")
    assert verdict_of(stale) == "1 error, 1 warning. The arrays are float16, but the graph declares float32."


def test_a_fed_shape_blames_the_input_that_is_at_fault():
    builder = GraphBuilder()
    heads = [
        builder.add(
            "FullyConnected",
            f"fc_{name}",
            builder.variable(name),
            builder.variable(f"{name}_weight"),
            num_hidden=2,
            no_bias=True,
        )
        for name in "ab"
    ]
    arrays = tuple(Array.of(f"{name}_weight", np.ones((2, 3), "float32")) for name in "ab")
    model = Model(builder.finish(heads), arrays, {"a": InputSpec((1, 3)), "b": InputSpec((1, 4))})
    finding = only(model, "input-shape")
    assert finding.names == ("b",)
    assert "b_weight would have to be 2×4, not 2×3" in finding.message


@pytest.mark.parametrize(
    ("model", "shape", "name"),
    [
        (with_values(TINY, conv_bias=np.ones(9, "float32")), TINY_INPUT, "conv_bias"),
        (with_values(TINY, dense_weight=np.ones((5, 37), "float32")), TINY_INPUT, "dense_weight"),
        (
            one_node("RNN", {"w": np.ones(50, "f"), "h": None}, mode="gru", state_size=2, num_layers=1),
            (1, 1, 3),
            "w",
        ),
    ],
)
def test_an_array_that_no_input_fits_is_not_blamed_on_the_input(model, shape, name):
    for inputs in ({}, {"data": InputSpec(shape)}):
        errors = [x for x in checks.check(model._replace(inputs=inputs)) if x.severity == "error"]
        assert [(x.code, x.names) for x in errors] == [("shape-operator", (name,))]


def test_of_a_gluon_rnns_arrays_only_the_wrong_one_is_blamed(mx):
    symbol = mx.gluon.rnn.GRU(2, input_size=3, prefix="gru_")(mx.sym.var("data"))
    arrays = random_arrays(symbol, data=(1, 1, 3)) | {"gru_l0_h2h_bias": np.ones(7, "float32")}
    assert [finding.names for finding in checks.check(model_of(symbol, arrays))] == [("gru_l0_h2h_bias",)]


@pytest.mark.parametrize("dtype", dtypes.FLOATS)
@pytest.mark.parametrize(
    ("value", "word"), [(np.nan, "NaN"), (-np.nan, "NaN"), (np.inf, "inf"), (-np.inf, "-inf")]
)
def test_one_bad_value_past_the_first_piece_is_found(dtype, value, word, tmp_path):
    values = np.zeros(CHUNK + 3, dtypes.to_numpy(dtype))
    values[:3] = dtypes.LARGEST[dtype], -dtypes.LARGEST[dtype], -0.0
    assert checks.check(Model(arrays=(Array.of("w", values),))) == []
    values[-1] = value
    spoilt = Model(arrays=(Array.of("w", values),))
    message = only(spoilt, "values-not-finite").message
    assert message.startswith(f"w holds {word}. Not finite: 1 of {values.size:,}")
    assert checks.check(spoilt, quick=True) == []
    assert only(reopened(spoilt, tmp_path), "values-not-finite").message == message


def test_values_that_are_sound_are_checked_without_numpy(tmp_path):
    script = "import sys, mxinspect; print(mxinspect.load(sys.argv[1]).check().tone, 'numpy' in sys.modules)"
    command = [sys.executable, "-c", script, reopened(TINY, tmp_path).symbol_path]
    assert subprocess.check_output(command, text=True).split() == ["ok", "False"]


def test_many_bad_arrays_make_one_finding():
    spoilt = with_value(with_value(TINY, "conv_bias", np.nan), "dense_weight", -np.inf)
    assert [(x.severity, x.names) for x in checks.check(spoilt)] == [("error", ("conv_bias", "dense_weight"))]


def test_a_mask_of_minus_infinity_is_no_error_even_before_a_layer():
    masked = one_node("broadcast_add", {"mask": np.array([0, -np.inf], "float32")})
    model = ending_in(ending_in(masked, "softmax"), "FullyConnected", "w", num_hidden=1, no_bias=True)
    model = edit.replace_arrays(model, (), [Array.of("w", np.ones((1, 2), "float32"))])
    assert [finding.severity for finding in checks.check(model)] == ["warning"]


def test_a_variance_is_found_by_position_and_eps_hides_a_tiny_one():
    def normalised(variance):
        ones = np.ones(1, "float32")
        return one_node("BatchNorm", {"a": ones, "b": ones, "moving_var": -ones, "d": variance * ones})

    assert "values-negative-variance" not in codes(normalised(0))
    assert only(normalised(-1e-9), "values-negative-variance")[1:3] == ("warning", ("d",))
    assert only(normalised(-1), "values-negative-variance")[1:3] == ("error", ("d",))


def test_a_file_that_changes_before_the_scan_is_a_finding(tmp_path):
    model = reopened(TINY, tmp_path)
    Path(model.params_path).write_bytes(b"something else")
    assert codes(model) == ["file-changed"]


def test_sparse_indices_out_of_range(tmp_path):
    path = tmp_path / "sparse.params"
    path.write_bytes(layouts.params_file([layouts.sparse_record((3, 1), [[1]], [7])], ["arg:w"]))
    assert codes(formats.open_model(str(path)))[0] == "file-damaged"


def test_the_scan_reports_progress_and_can_be_cancelled():
    shares = []
    checks.check(TINY, progress=Progress(lambda _, share: shares.append(share)))
    assert len(shares) == 8
    assert shares == sorted(shares)
    progress = Progress(lambda *_: progress.cancel())
    with pytest.raises(Cancelled):
        checks.check(TINY, progress=progress)


def test_quantized_and_fused_nodes_are_notes(mx):
    symbol = mx.sym.Convolution(mx.sym.var("data"), kernel=(1, 1), num_filter=4, name="conv")
    arrays = {name: mx.nd.array(values) for name, values in random_arrays(symbol, data=TINY_INPUT).items()}
    fused = symbol.get_backend_symbol("MKLDNN_QUANTIZE")
    quantized, arrays, _ = mx.contrib.quantization.quantize_model(
        fused, arrays, {}, calib_mode="none", quantized_dtype="auto"
    )
    found = [(finding.severity, finding.code) for finding in checks.check(model_of(quantized, arrays))]
    assert found == [("note", "op-quantized"), ("note", "op-fused")]


def in_a_subgraph(op):
    inner = ending_in(one_node("relu", {}), op).graph
    return ending_in(TINY, "relu")._replace(
        graph=TINY.graph._replace(nodes=(*TINY.graph.nodes, Node("_foreach", "loop", subgraphs=(inner,))))
    )


@pytest.mark.parametrize(
    ("model", "culprit"),
    [
        (ending_in(TINY, "_NDArray"), "head"),
        (ending_in(TINY, "_Native"), "head"),
        (in_a_subgraph("_NDArray"), "head"),
        (ending_in(TINY, "Custom", op_type="house_loss"), "head"),
        (ending_in(TINY, "HouseSpecial"), "head"),
        (edit.replace_arrays(TINY, {"dense_bias"}), "dense_bias"),
        (retyped(TINY, conv_bias="float16"), "conv_bias"),
    ],
)
def test_what_cannot_run_never_reaches_an_engine(model, culprit):
    with pytest.raises(RunFailed, match=culprit):
        checks.runnable(model)


def test_an_engine_gets_dense_arrays_and_a_model_that_pickles(tmp_path):
    symbol = write(one_node("dot", {"w": None}), tmp_path)
    (tmp_path / "model-0000.params").write_bytes(
        layouts.params_file([layouts.sparse_record((3, 1), [[5]], [1])], ["arg:w"])
    )
    (array,) = pickle.loads(pickle.dumps(checks.runnable(formats.open_model(symbol)))).arrays
    assert (array.sparse, array.values().tolist()) == (None, [[0], [5], [0]])
    assert checks.runnable(TINY) is TINY


def test_names_stay_text():
    finding = only(renamed(TINY, lambda name: name.replace("dense_bias", "<img>\x1b[2J\n")), "names-extra")
    assert "\x1b" not in str(finding) + repr(finding)
    assert "<img>" not in finding._repr_html_()


@pytest.mark.parametrize("rename", [str, lambda name: f"old_{name}", lambda name: name.replace("_", ".")])
def test_a_chain_of_50_000_nodes(rename):
    builder, weight, arrays = GraphBuilder(), np.ones((1, 1), "float32"), []
    x = builder.variable("data")
    for number in range(25_000):
        arrays.append(Array.of(rename(f"fc{number}_weight"), weight, None))
        x = builder.add(
            "FullyConnected", "fc", x, builder.variable(f"fc{number}_weight"), num_hidden=1, no_bias=True
        )
    (finding,) = checks.check(Model(builder.finish([x]), tuple(arrays)), quick=True)
    assert len(finding.names) >= 25_000


def test_a_quick_check_of_a_broken_checkpoint_loads_no_numpy(tmp_path):
    path = write(retyped(tiny_model("float16", declared="float32"), conv_bias="float64"), tmp_path)
    code = (
        "import sys; from mxinspect import checks, formats;"
        f"print(len(checks.check(formats.open_model({path!r}), quick=True)), 'numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "3 False\n"


def test_each_rule_has_a_file_named_for_its_code():
    files = {path.stem for path in Path(rules.__file__).parent.glob("*.py")} - {"__init__"}
    assert sorted(module.RULE.code.replace("-", "_") for module in rules.RULES) == sorted(files)
    assert all(module.RULE.stock or module.RULE.stock_note for module in rules.RULES)


def test_every_cause_that_a_reader_gives_has_a_rule():
    sources = "".join(path.read_text("utf-8") for path in Path(formats.__file__).parent.glob("*.py"))
    assert set(re.findall(r'"(file-[a-z-]+)"', sources)) <= {module.RULE.code for module in rules.RULES}
