"""Engines with no int8 or fused operators."""

import pytest

from mxinspect import Checkpoint, MxinspectWarning
from mxinspect.model import edit
from tests.support import quantized_nets as nets
from tests.support.casts import error_of


@pytest.fixture(scope="module")
def made(mx):
    original, quantized, feeds = nets.float_and_quantized(mx, nets.residual)
    return Checkpoint(original), Checkpoint(quantized), feeds


@pytest.mark.parametrize("engine", ["torch", "onnx"])
def test_a_forward_test_runs_dequantized_and_says_so(made, engine):
    original, quantized, feeds = made
    result = quantized.forward(feeds, engine=engine, against=original, tolerance=0.02)
    assert result.ok, result.failure
    assert any("this ran dequantized" in note for note in result.notes)
    assert "the original ran dequantized" in str(original.forward(feeds, engine=engine, against=quantized))


def test_auto_keeps_to_the_engine_that_has_the_operators(made):
    _, quantized, feeds = made
    result = quantized.forward(feeds)
    assert (result.engine, result.ok) == ("mxnet", True)
    assert "dequantized" not in str(result)


def test_a_comparison_has_the_layers_of_the_quantized_graph(made):
    original, quantized, feeds = made
    found = original.compare(quantized, feeds, engine="onnx", tolerance=0.02)
    assert found.ok
    assert "the other ran dequantized" in str(found)
    errors = {layer.name: layer.error for layer in found.layers}
    assert errors["quantized_pool"] < 1e-6 < found.layers[-1].error


def test_faults_are_laid_at_the_quantized_graphs_own_nodes(made):
    _, quantized, feeds = made
    model = edit.with_arrays(quantized._model, lambda x: x.scaled(-1) if x.name == "b1_bn_moving_var" else x)
    result = Checkpoint(model).forward(feeds, engine="torch")
    assert any(node.name == "b1_bn" for node in model.graph.at(result.node).subgraphs[0].nodes)
    unscaled = edit.replace_arrays(quantized._model, ["fc2_weight_quantize_min"])
    assert "fc2_weight_quantize_min" in Checkpoint(unscaled).forward(feeds, engine="torch").failure


def test_to_torch(made):
    import torch

    original, quantized, feeds = made
    with pytest.warns(MxinspectWarning, match="dequantized") as warned:
        module = quantized.to_torch()
    assert warned[0].filename == __file__
    got, expected = (
        x(torch.from_numpy(feeds["data"])).detach().numpy() for x in (module, original.to_torch())
    )
    assert 0 < error_of([got], [expected]) < 0.02
