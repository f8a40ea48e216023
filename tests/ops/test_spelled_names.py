"""Everything asks the catalogue: no other file spells an operator's name without a reason."""

import ast
import re
from pathlib import Path

import pytest

import mxinspect
from mxinspect import ops

PACKAGE = Path(mxinspect.__file__).parent
HOMES = re.compile(r"ops/|export/torch_source/operators/|backends/\w+/operators/")

REASONS = {
    "backends/mxnet/cpu_faults.py": "it steers round the kernels that are wrong",
    **dict.fromkeys(
        (
            f"backends/onnx/{name}.py"
            for name in ("builder", "constant_folding", "fixed_draws", "kernels", "protos", "values")
        ),
        "these are ONNX's operators, some of which are named like MXNet's",
    ),
    "casting/pooling_floors.py": "it keeps max pooling at the narrow dtype's lowest value",
    "casting/emulation.py": "it inserts the one cast that rounds to bfloat16",
    "casting/rewrite.py": "it inserts Casts",
    "casting/settlement.py": "it says how many Casts a fix inserts",
    "checks/dtype_findings.py": "it quotes the message that each of these operators has in MXNet",
    "checks/rules/input_state.py": "its fix builds a state of zeros",
    "checks/rules/op_channels_last.py": "its fix inserts transposes",
    "compare/boxes.py": "each detector has its own layout of boxes",
    "compare/scores.py": "it recognises the few ways in which a face model ends in an embedding",
    "inference/inputs/scale_evidence.py": "it recognises the subtraction that centres pixels",
    **dict.fromkeys(
        (f"transforms/{name}.py" for name in ("arithmetic", "draws", "fixed_draws")),
        "it writes random draws as formulas",
    ),
    "transforms/dequantizing.py": "it scales an input of integers",
    "transforms/gradient_stops.py": "it replaces the one operator that stops gradients",
    "transforms/loss_heads.py": "it builds an inference head",
    "transforms/unfusing.py": "it adds the ReLU that a fused BatchNorm ends in",
}

_TAKES_AN_OPERATOR = {"Node", "add", "describe", "operators"}
_TESTS_A_PART = {"startswith", "endswith", "removeprefix", "removesuffix", "count"}


def texts(node):
    """The strings that an expression is, or is a collection of."""
    items = node.keys if isinstance(node, ast.Dict) else getattr(node, "elts", [node])
    return [item.value for item in items if isinstance(item, ast.Constant) and isinstance(item.value, str)]


def is_an_op(node):
    if isinstance(node, ast.Call):
        return ast.unparse(node.func).endswith("canonical_name") or is_an_op(
            getattr(node.func, "value", None)
        )
    return getattr(node, "attr", getattr(node, "id", "")) == "op"


def spelled(source):
    """Names such as `mean` and `fix` are words too, so those count only where they are used as names."""
    found = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Constant | ast.Tuple | ast.List | ast.Set | ast.Dict):
            words = [word for text in texts(node) for word in re.split(r"[\s|]+", text.strip())]
            are_all = all(map(ops.describe, words))
            if are_all and (len(words) > 1 or not re.fullmatch("[a-z]*", "".join(words))):
                found += words
        elif isinstance(node, ast.Compare) and any(map(is_an_op, sides := [node.left, *node.comparators])):
            found += [text for side in sides for text in texts(side) if text != "null"]
        elif isinstance(node, ast.keyword) and node.arg == "op":
            found += filter(ops.describe, texts(node.value))
        elif isinstance(node, ast.Call) and node.args:
            function = ast.unparse(node.func).rpartition(".")[2]
            if function in _TAKES_AN_OPERATOR:
                found += filter(ops.describe, texts(node.args[0]))
            elif function in _TESTS_A_PART and is_an_op(getattr(node.func, "value", None)):
                found += texts(node.args[0])
    return set(found)


def test_only_the_catalogue_and_the_back_ends_functions_spell_operators():
    paths = {path.relative_to(PACKAGE).as_posix(): path for path in PACKAGE.rglob("*.py")}
    found = {name: spelled(path.read_text("utf-8")) for name, path in paths.items() if not HOMES.match(name)}
    spelling = {name: words for name, words in found.items() if words}
    assert {name: words for name, words in spelling.items() if name not in REASONS} == {}
    assert REASONS.keys() - spelling.keys() == set(), "these reasons are no longer needed"


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ('LAYERS = {"RNN": 1, "other": 2}', {"RNN"}),
        ('ROOTS = ("sqrt", "cbrt")', {"sqrt", "cbrt"}),
        ('re.compile("LRN|sort")', {"LRN", "sort"}),
        ('node.op == "dot"', {"dot"}),
        ('"Norm" in node.op', {"Norm"}),
        ('ops.canonical_name(node.op) in ("mean", "mode")', {"mean", "mode"}),
        ('node.op.startswith("_sg_")', {"_sg_"}),
        ('builder.add("relu", name)', {"relu"}),
        ('node._replace(op="relu")', {"relu"}),
        ('command("fix", "Cast it."), {"mean": 1, "median": 2}, node.op == "null"', set()),
    ],
)
def test_each_way_to_spell_a_name_is_noticed(source, names):
    assert spelled(source) == names
