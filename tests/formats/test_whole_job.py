"""Whatever the readers let through, the layers above give a result or our own error."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mxinspect
from mxinspect import MxinspectError, formats
from mxinspect.cli import main
from mxinspect.model import GraphBuilder, Model
from tests.support.checkpoints import tiny_model, write

INDEX = st.integers(0, 13)
EDGES = st.lists(st.tuples(INDEX, st.integers(0, 2)), max_size=6)
ODD_VALUES = ["", "None", "0", "-1", "99999999999", "1e400", "nan", "(0, 0)", "()", "(0.5, 2)", "²", "int8"]
KEYS = ["kernel", "stride", "axis", "num_group", "num_hidden", "no_bias", "dtype", "__dtype__", "__shape__"]
OPERATORS = [
    "null",
    "Cast",
    "RNN",
    "Concat",
    "Reshape",
    "BatchNorm",
    "Embedding",
    "SoftmaxOutput",
    "_foreach",
]
CHANGES = st.one_of(
    st.fixed_dictionaries({"op": st.sampled_from(OPERATORS)}),
    st.fixed_dictionaries({"name": st.sampled_from(["", "data", "conv_weight", "bn_gamma"])}),
    st.fixed_dictionaries({"attrs": st.dictionaries(st.sampled_from(KEYS), st.sampled_from(ODD_VALUES))}),
    st.fixed_dictionaries({"inputs": EDGES}),
)


@settings(max_examples=150)
@given(st.lists(st.tuples(INDEX, CHANGES), min_size=1, max_size=3))
def test_a_mutated_graph_is_checked_fixed_and_cast(tmp_path_factory, changes):
    folder = tmp_path_factory.mktemp("job")
    symbol = write(tiny_model(), folder)
    document = json.loads(formats.graph_json(tiny_model().graph))
    for index, change in changes:
        document["nodes"][index] |= change
    (folder / "model-symbol.json").write_text(json.dumps(document), encoding="utf-8")
    checkpoint = mxinspect.load(symbol)
    assert len(checkpoint.parameters()) == 8 and repr(checkpoint).isprintable()
    for job in (lambda: checkpoint.fix(unsafe=True), lambda: checkpoint.cast("float16", prove=False)):
        with suppress(MxinspectError):
            job().save(folder / "out", overwrite=True)
        if (folder / "out-symbol.json").exists():
            assert not formats.open_model(str(folder / "out")).unreadable


def test_a_chain_of_fifty_thousand_nodes_is_cast(tmp_path):
    builder = GraphBuilder()
    x = builder.variable("data")
    for number in range(50_000):
        x = builder.add("relu", f"relu{number}", x)
    symbol = write(Model(builder.finish([x])), tmp_path)
    assert main(["cast", symbol, "--to", "float16", "--no-proof", "-o", str(tmp_path / "half")]) == 0
    nodes = formats.open_model(str(tmp_path / "half")).graph.nodes
    assert (len(nodes), nodes[0].declared_dtype) == (50_001, "float16")


@pytest.mark.parametrize("command", [["check"], ["fix", "-o", "out"], ["cast", "--to", "float16"], ["run"]])
@pytest.mark.parametrize("data", [None, b"", b"<html>", b'{"nodes": [{"op": 1}]}'])
def test_the_terminal_gets_one_line(tmp_path, monkeypatch, capsys, command, data):
    monkeypatch.chdir(tmp_path)
    if data is not None:
        (tmp_path / "net-symbol.json").write_bytes(data)
    assert main([*command, "net-symbol.json"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("mxinspect: net-symbol.json: ")
