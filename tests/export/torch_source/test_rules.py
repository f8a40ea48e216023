"""Every operator of the PyTorch engine through generated source. The engine itself is held to MXNet."""

import ast
import inspect
import os
import subprocess
import sys
from types import NoneType
from typing import Literal, get_origin

import numpy as np
import pytest
import torch

from mxinspect import ops
from mxinspect.backends.attributes import alternatives
from mxinspect.backends.torch.registry import OPERATORS
from mxinspect.export.torch_source import engine
from mxinspect.ops.ignored_attributes import IGNORED_ATTRIBUTES
from tests.support.checkpoints import write
from tests.support.torch_cases import CASES, Case, drawn
from tests.support.torch_sources import Source, as_list, assert_same, ruff_complaints, side_by_side

pytestmark = pytest.mark.filterwarnings("ignore:LSTM with projections")

DRAWS = dict.fromkeys(["Pooling", "Convolution", "Deconvolution", "RNN", "Reshape", "slice", "LeakyReLU"], 24)
# How much work these do depends on values, which the meta device does not have.
READ_VALUES = """_contrib_box_nms _contrib_MultiBoxDetection _contrib_Proposal _contrib_MultiProposal
_contrib_ROIAlign ROIPooling"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("sources")


@pytest.fixture(scope="module")
def sources(folder):
    cases = {op: [drawn(op, seed) for seed in range(DRAWS.get(op, 3))] for op in CASES}
    return {op: Source(*side_by_side(each), folder / op) for op, each in cases.items()}


def test_the_table_read_without_pytorch_is_the_engines():
    def supported(annotation, dtype):
        kinds = {x: "dtype" if x is dtype else "any" for x in alternatives(annotation)}
        return {x if x is NoneType or get_origin(x) is Literal else word for x, word in kinds.items()}

    def described(entry, dtype):
        keywords = [x for x in entry.parameters.values() if x.kind is x.KEYWORD_ONLY]
        kinds = [(x.name, x.kind) for x in entry.parameters.values()]
        return kinds, [supported(x.annotation, dtype) for x in keywords], entry.refuses

    read = engine.operators()
    assert read.keys() == OPERATORS.keys()
    for op, entry in OPERATORS.items():
        assert read[op].function == (entry.function.__module__, entry.function.__name__), op
        assert described(read[op], engine.TorchDType) == described(entry, torch.dtype), op


def test_each_ignored_attribute_is_one_that_its_operator_has():
    for op, names in IGNORED_ATTRIBUTES.items():
        assert set(names) <= ops.OPERATORS[op].attributes.keys(), op


def test_source_is_written_without_pytorch_or_positions_in_bytecode(tmp_path):
    model, feeds = side_by_side([drawn(op, 1) for op in ("round", "rcbrt", "nansum", "_rmod_scalar", "LRN")])
    expected = Source(model, feeds, tmp_path / "here").text
    script = (
        "import sys; sys.modules['torch'] = None; import mxinspect\n"
        f"ckpt = mxinspect.load(sys.argv[1], inputs={ {name: x.shape for name, x in feeds.items()} })\n"
        "ckpt.export(sys.argv[2], to='torch', prove=False)"
    )
    command = [sys.executable, "-c", script, write(model, tmp_path), tmp_path / "there"]
    subprocess.run(command, env={**os.environ, "PYTHONNODEBUGRANGES": "1"}, check=True)
    helpers = expected[expected.index("# What follows") :]
    assert "def round_halves_away(" in helpers
    assert (tmp_path / "there/model.py").read_text("utf-8").endswith(helpers)


def test_each_operator_computes_what_the_engine_does(sources):
    for op, source in sources.items():
        for got, expected in zip(source.run(), source.in_engine(), strict=True):
            assert_same([got], [expected], what=op)


def test_no_tensor_is_made_on_a_fixed_device(sources):
    for op in sources.keys() - set(READ_VALUES.split()):
        net = sources[op].module.Model().eval().to("meta")
        outputs = as_list(net(*(x.to("meta") for x in sources[op].arguments())))
        assert {y.device.type for y in outputs} == {"meta"}, op


def test_it_imports_only_torch_safetensors_and_the_standard_library(sources):
    nodes = (node for source in sources.values() for node in ast.walk(ast.parse(source.text)))
    imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    roots = {(getattr(node, "module", None) or node.names[0].name).partition(".")[0] for node in imports}
    assert roots - sys.stdlib_module_names == {"torch", "safetensors"}


def test_ruff_finds_nothing(sources, folder):
    assert len(list(folder.glob("*/model.py"))) == len(sources)
    assert ruff_complaints(folder) == ""


def test_a_helper_is_the_engines_own_text_and_comes_only_where_it_is_needed(sources):
    own = inspect.getsource(OPERATORS["gather_nd"].function)
    assert own[own.index("def ") :] in sources["gather_nd"].text
    for op in ("Convolution", "FullyConnected", "elemwise_add", "transpose", "Concat", "_npi_einsum"):
        functions = [
            node.name for node in ast.parse(sources[op].text).body if isinstance(node, ast.FunctionDef)
        ]
        assert functions == ["load"], op


def test_helpers_of_one_name_from_two_files_stay_apart(tmp_path):
    """All the operators in one file."""
    cases = [drawn(op, 1) for op in CASES if not op.startswith("_np")]
    source = Source(*side_by_side(cases), tmp_path)
    names = [node.name for node in ast.parse(source.text).body if isinstance(node, ast.FunctionDef)]
    assert len(names) == len(set(names)) > 60
    for got, expected in zip(source.run(), source.in_engine(), strict=True):
        assert_same([got], [expected])


def array(*values, dtype):
    return np.array(values, dtype)


@pytest.mark.parametrize(
    "case",
    [
        Case("_mul_scalar", [array(0, 1, dtype="float16")], {"scalar": -1e18}),
        Case("_mul_scalar", [array(1e300, dtype="float64")], {"scalar": 0.1234567890123}),
        Case("_div_scalar", [array(-7, 8, dtype="int32")], {"scalar": 2}),
        Case("_rpower_scalar", [array(2, 3, dtype="float32")], {"scalar": -2}),
        Case("_plus_scalar", [array(1, dtype="float32")], {"scalar": "-inf"}),
        Case("_npi_add", [array(1, 2, dtype="float32"), array(3, 4, dtype="float64")], {}),
        Case("clip", [array(-5, 3, 9, dtype="float32")], {"a_min": 7, "a_max": 2}),
        Case("_Plus", [array(1, 2, dtype="float32")] * 2, {}),
    ],
    ids=str,
)
def test_scalars_and_dtypes_keep_mxnets_rules(case, tmp_path):
    source = Source(*side_by_side([case]), tmp_path)
    assert_same(source.run(), source.in_engine(), allowed=0)


def test_a_check_of_values_is_kept_and_can_be_traced(tmp_path):
    case = Case("gather_nd", [array(5, 6, 7, dtype="float32"), array([2, 0], dtype="float32")], {})
    source = Source(*side_by_side([case]), tmp_path)
    traced = torch.export.export(source.net, source.arguments()).module()
    assert traced(*source.arguments()).tolist() == [7, 5]
    with pytest.raises(ValueError, match="out of range"):
        source.net(source.arguments()[0], torch.tensor([[3.0, 0.0]]))
