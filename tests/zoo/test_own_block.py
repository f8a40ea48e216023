"""`--block FILE.py:NAME`: the user's own class gives lone arrays their graph."""

import os
from pathlib import Path

import numpy as np
import pytest

import mxinspect
from mxinspect.cli import main
from mxinspect.errors import WrongCall

NETS = """import mxnet as mx
from mxnet.gluon import nn

class Pair(nn.HybridBlock):
    def __init__(self, units=4):
        super().__init__()
        self.left, self.right, self.norm = nn.Dense(units), nn.Dense(units), nn.BatchNorm()

    def hybrid_forward(self, F, x, y):
        return self.norm(self.left(x) - F.tanh(self.right(y))), self.left(y)

class Silent(Pair):
    def hybrid_forward(self, F, x, y):
        pass

class Eager(Pair):
    def hybrid_forward(self, F, x, y):
        return x.asnumpy()

def wider():
    return Pair(5)

def other():
    return nn.Dense(4)

def number():
    return 3

def broken():
    return Pair(1 / 0)
"""
X, Y = np.random.RandomState(0).randn(2, 3, 6).astype("float32")


@pytest.fixture
def net(mx):
    Path("nets.py").write_text(NETS)
    scope = {}
    exec(NETS, scope)
    scope["Pair"]()  # so that the saved names have other counters than a new process gives
    net = scope["Pair"]()
    net.initialize(mx.init.Xavier())
    net(mx.nd.array(X), mx.nd.array(Y))
    net.save_parameters("weights.params")
    return net


@pytest.mark.parametrize(("block", "by_name"), [("nets.py:Pair", False), ("nets:Pair", True)])
def test_it_gives_a_pair_that_stock_mxnet_loads(mx, net, block, by_name):
    if by_name:
        net.collect_params().save("weights.params")
    assert main(["fix", "weights.params", "--block", block, "-o", "net"]) == 0
    rebuilt = mx.gluon.SymbolBlock.imports("net-symbol.json", ["data0", "data1"], "net-0000.params")
    feeds = mx.nd.array(X), mx.nd.array(Y)
    for got, expected in zip(rebuilt(*feeds), net(*feeds), strict=True):
        np.testing.assert_allclose(got.asnumpy(), expected.asnumpy(), atol=1e-6)
    assert len(mx.model.load_checkpoint("net", 0)[2]) == 2


def test_it_can_be_cast_and_exported(net):
    checkpoint = mxinspect.load("weights.params", inputs={"x": X, "y": Y}, block="nets.py:Pair")
    assert checkpoint.inputs()["name"].tolist() == ["x", "y"]
    assert checkpoint.cast("float16").export("net.onnx").proved


@pytest.mark.parametrize(
    ("block", "said"),
    [
        ("absent.py:Pair", "absent.py: there is no such file."),
        ("nets.py", "nets.py: name the function or class after a colon"),
        ("nets.py:pair", "nets.py: it has no pair. It defines Pair, Silent"),
        ("nets.py:broken", "nets.py:30: ZeroDivisionError"),
        ("nets.py:number", "nets.py:26: number must return a Gluon block, not int."),
        ("nets.py:Silent", "nets.py:13: Silent must return one or more tensors, but returns nothing."),
        ("nets.py:Eager", "nets.py:18: Eager gives no graph"),
        (
            "nets.py:wider",
            "nets.py:20: the arrays do not fit the block. 4 arrays of another shape",
        ),
        ("nets.py:other", "nets.py:23: the arrays do not fit the block. 2 arrays missing from the file"),
    ],
)
def test_a_bad_block_gets_one_line_and_nothing_is_written(net, block, said, capsys):
    assert main(["export", "weights.params", "--block", block, "-o", "net.onnx"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert said in line
    assert sorted(os.listdir()) == ["nets.py", "weights.params"]


def test_code_that_is_not_named_is_not_run(net, capsys):
    Path("weights.py").write_text("open('ran', 'w')")
    assert main(["run", "weights.params"]) == 2
    assert "--block FILE.py:NAME" in capsys.readouterr().err
    assert main(["check", ".", "weights.params", "--block", "weights.py:net"]) == 2
    with pytest.raises(WrongCall, match="For a live block"):
        mxinspect.load("weights.params", block=net)
    assert not Path("ran").exists()
