import warnings

import numpy as np
import pytest

import mxinspect
from mxinspect import Checkpoint, MxinspectWarning, WrongCall, example, load
from mxinspect.casting import lineage
from mxinspect.cli import main
from mxinspect.model import GraphBuilder, Model
from tests.support.checkpoints import tiny_model, write


def test_widening_says_that_lost_digits_do_not_come_back(tmp_path, capsys):
    half = Checkpoint(tiny_model()).cast("float16", prove=False)
    with pytest.warns(MxinspectWarning, match="Lost digits do not come back: dense_weight and dense_bias"):
        half.cast("float16", pin={"dense": "float32"}, prove=False)
    assert main(["cast", half.save(tmp_path / "half")[0], "--to", "float32"]) == 0
    assert "Lost digits do not come back" in capsys.readouterr().out


def test_narrowing_what_a_mixed_checkpoint_holds_wide_says_so(tmp_path, capsys):
    mixed = Checkpoint(tiny_model()).cast("float16", pin={"pool": "float32"}, prove=False)
    with pytest.warns(MxinspectWarning, match="narrows what it holds wider, perhaps on purpose: pool\\."):
        mixed.cast("float16", prove=False)
    assert main(["cast", mixed.save(tmp_path / "mixed")[0], "--to", "float16"]) == 0
    assert "perhaps on purpose: pool." in capsys.readouterr().out


def test_a_first_cast_and_one_from_the_uncast_arrays_need_no_caution():
    original = Checkpoint(tiny_model())
    with warnings.catch_warnings(action="error"):
        original.cast("float64")
        half = original.cast("float16", prove=False).cast("float16", prove=False)
        again = half.uncast.cast("float16", pin={"dense": "float32"}, prove=False)
    assert not mxinspect.diff(again, original.cast("float16", pin={"dense": "float32"}, prove=False))


def test_a_plain_cast_says_that_activations_are_unchecked():
    plan = load(example("overflow")).plan("float16", prove=False)
    assert "No saved value overflows" in str(plan) and "Activations are unchecked" in str(plan)
    assert "✓" not in plan._repr_html_()


def test_the_uncast_checkpoint_gets_later_fixes_and_inputs():
    original = load(example("loss-head"))
    uncast = original.cast("float16", prove=False).fix(unsafe=True).with_inputs("3x1x8x8:float16").uncast
    assert not mxinspect.diff(uncast, original.fix(unsafe=True))
    assert uncast.inputs().values.tolist() == [["data", "data", "float32", (3, 1, 8, 8)]]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("loss-head", lambda c: c.fix(unsafe=True)),
        ("structural-names", lambda c: c.fix(unsafe=True)),
        ("digits", lambda c: c.cast("bfloat16", prove=False)),
    ],
)
def test_a_plan_from_before_a_change_is_refused(name, change):
    checkpoint = load(example(name))
    with pytest.raises(WrongCall, match="before a fix or a cast of this one"):
        change(checkpoint).cast(checkpoint.plan("float16", prove=False))


def test_a_plan_knows_its_checkpoint_by_its_values(tmp_path):
    path = write(tiny_model(), tmp_path)
    plan = load(path).plan("float16", prove=False)
    half = load(path).with_inputs("2x3x8x8").cast(plan)
    assert half.inputs().values.tolist() == [["data", "data", "float16", (2, 3, 8, 8)]]
    with pytest.raises(WrongCall, match="another checkpoint"):
        Checkpoint(tiny_model(seed=1)).cast(Checkpoint(tiny_model()).plan("float16", prove=False))


@pytest.mark.parametrize("keep_io", [False, True])
def test_nodes_of_one_name_are_told_apart_across_a_cast(keep_io):
    builder = GraphBuilder()
    x = builder.variable("data")
    for number in range(4):
        x = builder.add("_plus_scalar", "fwd", x, scalar=number)
    original = Model(builder.finish([x]), ())
    cast = (
        Checkpoint(original)
        .cast("float16", pin={(2,): "float64"}, keep_io=keep_io, prove=False)
        .check()
        .model
    )
    places = lineage.counterparts(original.graph, cast.graph)
    assert [cast.graph.at(places[n,]).attrs["scalar"] for n in range(1, 5)] == ["0", "1", "2", "3"]
    assert lineage.pin_argument(original.graph, cast.pins) == {(2,): "float64"}


def test_a_large_error_is_in_doubt_and_names_its_layer_in_the_same_figure_as_a_comparison(tmp_path, capsys):
    original, inputs = load(example("overflow")), example("digits-inputs")
    half = original.cast("float16", prove=False)
    result, comparison = half.forward(inputs), original.compare(half, inputs)
    assert not result.ok and result.first_broken == comparison.first_broken == "norm_square"
    assert f"original: {comparison.smallest_tolerance:g}, over" in result.doubt
    assert f"is {comparison.smallest_tolerance:g}, over" in comparison.summary
    assert "norm_square" in str(result) and "✓" not in result._repr_html_()

    run = ["run", half.save(tmp_path / "half")[0], "--against", example("overflow"), "--inputs", inputs]
    assert [main([*run, *more]) for more in ([], ["--tolerance", "0.5"], ["--tolerance", "2"])] == [1, 1, 0]
    assert capsys.readouterr().out.count("The first layer that breaks is norm_square") == 2


def test_an_error_that_cannot_be_measured_meets_no_tolerance():
    data = np.zeros((1, 3, 8, 8), "float32")
    tiny, other = Checkpoint(tiny_model()), load(example("digits"))
    assert "could not be measured" in tiny.forward(data, against=other).doubt
    assert not tiny.forward(data, against=other, tolerance=10).ok
    with pytest.raises(WrongCall, match="needs an original"):
        tiny.forward(tolerance=0.01)
