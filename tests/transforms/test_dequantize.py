"""Against checkpoints that real MXNet fuses and quantizes here."""

import pickle
from collections import Counter

import numpy as np
import pytest

from mxinspect import Checkpoint, MxinspectWarning, checks, formats, ops
from mxinspect.errors import CannotRepair
from mxinspect.model import GraphBuilder, Model, edit
from mxinspect.transforms import can_dequantize, cut, dequantize, portable
from tests.support import quantized_nets as nets
from tests.support.casts import error_of
from tests.support.checkpoints import model_of, random_arrays, tiny_model
from tests.support.stock_runs import in_stock_mxnet

# The options, and whether any array is then saved in 8 bits.
WAYS = {
    "fused": ({"quantized": False}, False),
    "fused int8": ({}, True),
    "int8": ({"fused": False}, True),
    "uncalibrated": ({"calib_mode": "none"}, True),
    "channel-wise": ({"quantize_granularity": "channel-wise"}, False),
}
CASES = [
    *((nets.residual, way) for way in WAYS),
    *((net, "fused int8") for net in (nets.loose, nets.words, nets.attention, nets.recurrent)),
    (nets.attention, "fused"),
]


@pytest.fixture(scope="module")
def unfused(mx):
    return nets.float_and_quantized(mx, nets.residual, fused=False)


def operators(model):
    return Counter(node.op for node in model.graph.nodes)


@pytest.mark.parametrize(("net", "way"), CASES)
def test_the_float_model_comes_back(mx, tmp_path, net, way):
    options, is_rounded = WAYS[way]
    original, changed, feeds = nets.float_and_quantized(mx, net, **options)
    assert can_dequantize(changed.graph)
    plain = pickle.loads(pickle.dumps(dequantize(changed)))
    assert operators(plain) == operators(original)
    assert checks.check(plain) == []
    assert plain.saved().keys() == original.saved().keys()
    for name, array in original.saved().items():  # within half a step of 8 bits
        assert error_of([plain.saved()[name].values()], [array.values()]) <= (
            0.501 / 127 if is_rounded else 0
        )
    got, expected = (in_stock_mxnet(mx, model, tmp_path, feeds)[0] for model in (plain, original))
    assert error_of([got], [expected]) <= (0.02 if is_rounded else 1e-6)
    assert dequantize(plain) is plain


def test_it_computes_what_the_int8_kernels_do(mx, tmp_path):
    """Short of a matrix product, whose int8 result depends on the processor."""
    _, quantized, feeds = nets.float_and_quantized(mx, nets.table)
    assert quantized.saved()["embed_weight_quantize"].dtype == "int8"
    got, expected = (in_stock_mxnet(mx, x, tmp_path, feeds)[0] for x in (dequantize(quantized), quantized))
    assert error_of([got], [expected]) < 0.005


def test_every_quantized_operator_says_what_it_stands_for():
    names = ops.names_with(ops.QUANTIZED) - ops.names_with(ops.RESCALES)
    assert len(names) > 10
    assert [name for name in names if ops.OPERATORS[name].plain not in ops.OPERATORS] == []


def test_a_batch_norm_gives_its_relu_back(mx, tmp_path):
    symbol = mx.sym.contrib.BatchNormWithReLU(mx.sym.var("data"), fix_gamma=False, name="bn")
    feeds = {"data": np.random.RandomState(0).randn(2, 8, 4, 4).astype("float32")}
    model = model_of(symbol, random_arrays(symbol, data=(2, 8, 4, 4)))
    plain = dequantize(model)
    assert operators(plain) == {"null": 5, "BatchNorm": 1, "Activation": 1}
    got, expected = (in_stock_mxnet(mx, x, tmp_path, feeds)[0] for x in (plain, model))
    assert error_of([got], [expected]) < 1e-6


@pytest.mark.parametrize("calibration", [{}, {"min_calib_range": 0, "max_calib_range": 2}])
def test_an_input_of_bytes_stays_one(mx, tmp_path, calibration):
    data = mx.sym.var("data", dtype="uint8")
    symbol = mx.sym.contrib.dequantize(*mx.sym.contrib.quantize_v2(data, out_type="uint8", **calibration))
    model, feeds = model_of(symbol, {}), {"data": np.array([[0, 7, 255]], "uint8")}
    expected = symbol.eval(data=mx.nd.array(feeds["data"], dtype="uint8"))[0].asnumpy()
    plain = mx.sym.load_json(formats.graph_json(dequantize(model).graph))
    got = plain.eval(data=mx.nd.array(feeds["data"], dtype="uint8"))[0].asnumpy()
    assert error_of([got], [expected]) < 0.003


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (
            lambda model: edit.replace_arrays(model, ["fc1_weight_quantize_max"]),
            "scale of fc1_weight_quantize, which quantized_fc1 reads, is missing: it comes from "
            "fc1_weight_quantize_max, and no array holds it",
        ),
        (lambda model: model._replace(arrays=None), "no params file was found"),
        (lambda model: edit.replace_arrays(model, ["fc2_weight_quantize"]), "values of fc2_weight_quantize"),
        (
            lambda model: edit.with_arrays(model, lambda x: x.scaled(np.nan) if "_max" in x.name else x),
            "one finite number",
        ),
        (lambda model: cut(model, start="quantized_pool"), "the scale of quantized_pool_output0"),
        (
            lambda model: edit.with_nodes(
                model, lambda x: x.with_attrs(output_type="uint8") if x.name == "quantized_fc1" else x
            ),
            "quantized_fc1 .* attribute that MXNet 1.9.1 refuses: output_type",
        ),
    ],
)
def test_what_cannot_be_told_is_never_guessed(unfused, spoil, said):
    with pytest.raises(CannotRepair, match=said):
        dequantize(spoil(unfused[1]))


def test_arithmetic_on_the_raw_integers_is_refused():
    builder = GraphBuilder()
    x = builder.add("Flatten", "flat", builder.add("_contrib_quantize_v2", "q", builder.variable("data")))
    model = Model(builder.finish([builder.add("Cast", "raw", x, dtype="float32")]), ())
    with pytest.raises(CannotRepair, match=r"raw \(Cast\) reads the raw integers"):
        dequantize(model)


def test_a_fused_node_that_lost_its_quantized_flag_is_refused(mx):
    _, quantized, _ = nets.float_and_quantized(mx, nets.words, calib_mode="none")
    with pytest.raises(CannotRepair, match=r"scale of \w*sg_mkldnn"):
        dequantize(edit.with_nodes(quantized, lambda node: node.with_attrs(quantized=...)))


def test_outputs_that_are_ranges_go(unfused):
    plain = dequantize(cut(unfused[1], "quantized_pool"))
    assert [plain.graph.nodes[head.node].name for head in plain.graph.heads] == ["pool"]
    assert "the outputs lose 2 ranges" in plain.applied[-1].description


def test_exports_findings_and_casts_speak_of_it(unfused):
    quantized = unfused[1]
    assert "dequantized" in portable(quantized).notes[0]
    assert not can_dequantize(portable(quantized).model.graph)
    assert all("cast --dequantize" in finding.message for finding in checks.check(quantized))
    with pytest.warns(MxinspectWarning, match="cast --dequantize"):
        Checkpoint(quantized).cast("float16", prove=False)
    assert Checkpoint(quantized).dequantize().plan("float16").cautions == []
    assert not can_dequantize(tiny_model().graph)
