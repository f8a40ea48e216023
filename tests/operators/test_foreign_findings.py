"""What `check` and `fix --unsafe` make of a foreign operator, with no code from the user."""

import ast
import re

import numpy as np
import pytest

import mxinspect
from mxinspect import Checkpoint, ops
from mxinspect.model import Edge, GraphBuilder, Model
from tests.support.own_operators import DATA, HIDDEN, SECOND, gated, net

SCORES = HIDDEN @ SECOND.T


def finding_of(model):
    [found] = (x for x in Checkpoint(model).check().findings if x.code in ("op-custom", "op-unknown"))
    return found


def stub_of(model):
    return re.search(r"mx\.sym: `([^`]*)`", finding_of(model).message)[1]


def after_unsafe_fix(model):
    fixed = Checkpoint(model).fix(unsafe=True)
    assert fixed.check().tone == "ok"
    assert list(fixed.inputs()["name"]) == ["data"]
    return fixed.forward(DATA, engine="onnx").outputs


def test_the_stub_has_the_inputs_and_attributes_of_every_node():
    def finish(builder, x, dense):
        one = builder.add("Warp", "one", x, builder.variable("one_grid"), x, mode="a", __lr_mult__=1)
        return [dense(builder.add("Warp", "two", one, x, x, mode="b", edge=0))]

    assert stub_of(net(finish)) == "def Warp(F, x, grid, x2, mode, edge=None): ..."
    assert "(act has slope='1.5')" in finding_of(gated()).message


@pytest.mark.parametrize("text", ["a): print(1)\n#", "']; print(1) #`", "lambda", "x", "ﬁ", "\x1b[2J", ""])
def test_text_of_the_checkpoint_stays_text_in_a_stub_that_works(text):
    model = gated(op_type=text, **{text: text})
    stub, scope = stub_of(model), {}
    calls = [ast.unparse(node) for node in ast.walk(ast.parse(stub)) if isinstance(node, ast.Call)]
    assert stub.isprintable()
    assert calls in ([], ["globals()"])
    exec(stub.removesuffix("...") + ("return " if stub.startswith("def") else "") + "F.ones((4, 8))", scope)
    assert "op-custom" not in set(Checkpoint(model).with_operators({text: scope[text]}).findings()["code"])


def test_warp_ctc_is_a_softmax():
    def finish(builder, x, dense):
        label = builder.add("Cast", "ids", builder.variable("label"), dtype="int32")
        return [builder.add("WarpCTC", "ctc", dense(x), label, input_length=2, label_length=1)]

    assert not finding_of(net(finish)).fix.safe
    [got] = after_unsafe_fix(net(finish))
    np.testing.assert_allclose(got, np.exp(SCORES) / np.exp(SCORES).sum(1, keepdims=True), atol=1e-5)


def proposal(**attrs):
    builder = GraphBuilder()
    inputs = map(builder.variable, ("cls_prob", "bbox_pred", "im_info"))
    rois = builder.add("Custom", "rois", *inputs, op_type="proposal", **attrs)
    return Model(builder.finish([rois, Edge(rois.node, 1)] if "output_score" in attrs else [rois]), ())


def test_proposal_keeps_the_defaults_of_the_python_operator():
    graph = Checkpoint(proposal(feat_stride=8, output_score=True)).fix(unsafe=True).check().model.graph
    node = graph.nodes[graph.heads[0].node]
    node = graph.nodes[node.inputs[0].node]
    said = ops.attributes(node)
    assert (node.op, said.feature_stride, said.scales, len(graph.heads)) == (
        "_contrib_Proposal",
        8,
        (8, 16, 32),
        2,
    )
    assert said.threshold == pytest.approx(0.3)


def test_a_variant_of_proposal_is_not_guessed_at():
    assert finding_of(proposal(angles="(0, 90)")).fix is None


@pytest.mark.parametrize(("op", "attrs"), [("Focal", {}), ("Custom", {"op_type": "focal"})])
@pytest.mark.parametrize("is_marked", [False, True])
def test_a_foreign_loss_head_is_cut_off(op, attrs, is_marked):
    def finish(builder, x, dense):
        fed = map(builder.variable, ("label", "sample_weight"))
        loss = builder.add(op, "loss", dense(x), *fed, **attrs)
        return [builder.add("MakeLoss", "marked", loss) if is_marked else loss]

    [got] = after_unsafe_fix(net(finish))
    np.testing.assert_allclose(got, SCORES, atol=1e-5)


@pytest.mark.parametrize(
    "finish",
    [
        lambda builder, x, dense: [builder.add("Mine", "no_label", dense(x))],
        lambda builder, x, dense: [dense(builder.add("Mine", "inner", x, builder.variable("label")))],
    ],
)
def test_no_other_foreign_operator_is_cut_off(finish):
    assert finding_of(net(finish)).fix is None


def weighted(builder, x, weight):
    error = builder.add("elemwise_sub", "error", x, builder.variable("box_label"))
    return builder.add(
        "MakeLoss", "loss", builder.add("elemwise_mul", "weighted", builder.variable(weight), error)
    )


def test_a_weight_that_only_a_loss_reads_is_an_input():
    model = net(lambda builder, x, dense: [dense(x), weighted(builder, x, "box_weight")])
    assert not Checkpoint(model).check().errors
    np.testing.assert_allclose(*after_unsafe_fix(model), SCORES, atol=1e-5)


@pytest.mark.parametrize("only_a_loss", [False, True])
def test_a_weight_of_the_net_itself_is_still_missing(only_a_loss):
    def finish(builder, x, dense):
        scores = dense(builder.add("broadcast_mul", "scaled", x, builder.variable("scale_weight")))
        return [*([] if only_a_loss else [scores]), weighted(builder, scores, "box_weight")]

    [error] = Checkpoint(net(finish)).check().errors
    assert (error.code, error.names) == ("names-missing", ("scale_weight",))


def test_an_export_says_what_to_give(tmp_path):
    said = "Custom operator `swish` at `act` has no ONNX form. Give one with `--operators`."
    with pytest.raises(mxinspect.CannotRepair, match=f"{re.escape(said)}$"):
        Checkpoint(gated(op_type="swish")).export(tmp_path / "net.onnx")
