import json
import subprocess
import sys

import anywidget
import numpy as np
import pytest

import mxinspect
from mxinspect.widgets.screen import plain
from tests.support.checkpoints import tiny_model, write


def test_a_viewer_without_widgets_gets_the_verdict_and_the_findings():
    data, _ = mxinspect.Inspector(mxinspect.example("mixed-dtypes"))._repr_mimebundle_()
    assert "2 errors" in data["text/plain"]
    assert "2 errors" in data["text/html"] and "dtype-declared" in data["text/html"]
    assert "<script" not in data["text/html"]


def test_a_viewer_without_widgets_gets_the_cause_of_a_bad_file_as_text(tmp_path):
    data, _ = mxinspect.Inspector(tmp_path / "<b>gone")._repr_mimebundle_()
    assert "<b>gone: no such file" in data["text/plain"]
    assert "&lt;b&gt;gone: no such file" in data["text/html"]


def test_the_first_drawing_needs_no_heavy_import():
    code = (
        "import sys, mxinspect\n"
        "mxinspect.Inspector(mxinspect.example('mixed-dtypes'))._repr_mimebundle_()\n"
        "print(sorted({'numpy', 'pandas', 'mxnet', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_it_takes_a_checkpoint_params_and_inputs(tmp_path):
    symbol = write(tiny_model(), tmp_path)
    write(tiny_model("float64"), tmp_path, "other")
    checkpoint = mxinspect.load(symbol)
    assert mxinspect.Inspector(checkpoint).checkpoint is checkpoint
    paired = mxinspect.Inspector(symbol, tmp_path / "other-0000.params").checkpoint
    assert set(paired.parameters()["dtype"]) == {"float64"}
    for source in (symbol, checkpoint):
        inspector = mxinspect.Inspector(source, inputs={"data": np.ones((2, 3, 8, 8), "float32")})
        assert list(inspector.checkpoint.inputs()["shape"]) == [(2, 3, 8, 8)]


@pytest.mark.parametrize(
    "arguments", [{"source": 3}, {"params": "a.params"}, {"inputs": (1, 3)}, {"node": "a"}]
)
def test_a_wrong_call_raises(arguments):
    with pytest.raises(mxinspect.MxinspectError, match="Inspector takes"):
        mxinspect.Inspector(**arguments)


def test_a_node_that_is_not_there_is_reported():
    inspector = mxinspect.Inspector(mxinspect.Checkpoint(tiny_model()), node="fc9")
    assert inspector._selected is None and "No node is named fc9" in inspector._notice["text"]


def test_only_checkpoint_is_public():
    added = set(dir(mxinspect.Inspector())) - set(dir(anywidget.AnyWidget()))
    assert {name for name in added if not name.startswith("_")} == {"checkpoint"}


def test_what_goes_to_the_browser_is_strict_json():
    sent = plain({"rows": [(float("nan"), -float("inf"), "é\ud800")]})
    text = json.dumps(sent, allow_nan=False, ensure_ascii=False).encode()
    assert json.loads(text) == {"rows": [["nan", "-inf", "é\\ud800"]]}
