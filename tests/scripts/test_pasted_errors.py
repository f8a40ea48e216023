"""`explain` on text. The older wordings are as the source of each version has them."""

import io
import sys

import pytest

import mxinspect
from mxinspect.checks.rules import RULES
from mxinspect.cli import main

LOADING = "AssertionError: Failed loading Parameter"
MISSING = "AssertionError: Parameter '{}' is missing in file: m.params, which contains parameters: '{}', 'b'."


@pytest.mark.parametrize(
    ("text", "code", "held"),
    [
        (
            f"{LOADING} 'w' from saved params: dtype incompatible expected <class 'numpy.float32'> vs saved "
            "<class 'numpy.float16'>. Set cast_dtype=True",
            "dtype-declared",
            "names: w; dtypes: float32 and float16",
        ),
        (
            f"{LOADING} w from saved params: dtype incompatible expacted float32 vs saved float16",
            "dtype-declared",
            "names: w; dtypes: float32 and float16",
        ),
        (
            f"{LOADING} w from saved params: shape incompatible expacted (4L, 0L) vs saved (3L, 9L)",
            "shape-operator",
            "(4L, 0L) and (3L, 9L)",
        ),
        (
            "AssertionError: Parameter conv0_weight is missing in file m.params",
            "names-missing",
            "check m.params",
        ),
        (
            "Parameter 'w_weight' is missing in param_dict, which contains parameters: 'a'",
            "names-missing",
            "w_weight",
        ),
        ("Parameter w loaded from file m.params is not present in ParameterDict", "names-extra", "names: w"),
        (MISSING.format("softmax_label", "a"), "input-label", "softmax_label"),
        (MISSING.format("data0", "a"), "input-name", "data0"),
        (MISSING.format("conv0_weight", "features.0.weight"), "names-structural", "conv0_weight"),
        (MISSING.format("net1_weight", "net0_weight"), "names-prefix", "net1_weight"),
        (
            "Error in operator fc: Shape inconsistent, Provided=(3,4), inferred shape=(3,5)",
            "input-shape",
            "fc",
        ),
        ("Check failed: kernel size (3) exceeds input (2 padded to 2)", "input-shape", "check PATH"),
        ("Incompatible attr in node  at 0-th output: expected [5], got [3]", "shape-operator", "[5] and [3]"),
        ("Incompatible attr in node add at 1-th input: expected float16, got float32", "dtype-array", "add"),
        ("\x1b[0;31mMXNetError\x1b[0m: FP16 gemm on cpu\n not implemented!", "op-no-cpu-kernel", "patch()"),
        (
            "float16 fully connected layer is currentlyonly supported by CuDNN version.",
            "op-no-cpu-kernel",
            "GPU",
        ),
        ("Parameter is missing in file", "names-missing", "mxinspect check"),
        ("dtype incompatible", "dtype-array", "mxinspect check"),
        ("AttributeError: module 'numpy' has no attribute 'bool'.", "import", "%load_ext mxinspect"),
        ("AttributeError: `np.NINF` was removed in the NumPy 2.0 release.", "import", "np.NINF"),
        ("ModuleNotFoundError: No module named 'mxnet'", "import", "not installed"),
    ],
)
def test_the_likeliest_cause_and_what_the_text_holds(text, code, held):
    explanation = mxinspect.explain(text)
    assert explanation.causes[0].code == code
    assert held in str(explanation)


def test_every_message_of_every_rule_leads_back_to_it():
    for rule in (module.RULE for module in RULES):
        for message in (*rule.stock, *rule.other_wordings):
            text = "MXNetError: " + message.replace("{name}", "some_name").replace("…", "3")
            assert rule.code in str(mxinspect.explain(text)), text


@pytest.mark.parametrize(
    "text",
    [
        "ZeroDivisionError: division by zero",
        "ValueError: too many values to unpack (expected 2)",
        "FileNotFoundError: [Errno 2] No such file or directory: 'data.csv'",
        "NotImplementedError: 3D plots are not supported",
        "AttributeError: module 'numpy' has no attribute 'arry'",
        "is missing",
        "Parameter " * 20_000,
    ],
    ids=lambda text: text[:20],
)
def test_other_text_is_not_recognised(text):
    assert "not recognised" in str(mxinspect.explain(text))


def test_names_stay_text_and_other_arguments_are_refused():
    explanation = mxinspect.explain("Parameter '<img/src=x>\x07' is missing in file")
    assert "<img" not in explanation._repr_html_()
    assert "\x07" not in str(explanation)
    with pytest.raises(mxinspect.WrongCall, match="not int"):
        mxinspect.explain(3)


def test_the_command_takes_words_or_standard_input(capsys, monkeypatch):
    assert main(["explain", "-----", "Invalid NDArray file format"]) == 0
    assert main(["explain", "something else"]) == 1
    for piped, status in (b"\xff Cannot find custom operator swish", 0), (b"", 2):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
        assert main(["explain"]) == status
    said = capsys.readouterr()
    assert all(words in said.out for words in ("file-truncated", "not recognised", "swish"))
    assert said.err.count("\n") == 1
