"""A search proves its plan on inputs that it has not seen, and says so when it cannot."""

import numpy as np
import pytest

from mxinspect import Checkpoint
from mxinspect.errors import CannotRepair
from mxinspect.model import Array
from mxinspect.search.kept_weights import with_weights_kept
from tests.support.checkpoints import TINY_INPUT, model_of, random_arrays, tiny_model

pytestmark = pytest.mark.usefixtures("needs_mxnet")

DATA = np.random.RandomState(0).rand(8, *TINY_INPUT[1:]).astype("float32")
ROWS = np.random.RandomState(0).rand(8, 16).astype("float32")


@pytest.fixture(scope="module")
def tiny():
    return Checkpoint(tiny_model())


def after_a_dense_layer(mx, layers):
    symbol = layers(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=16, name="first"))
    return Checkpoint(model_of(symbol, random_arrays(symbol, data=ROWS.shape)))


def root_of_a_square(mx):
    return after_a_dense_layer(mx, lambda x: mx.sym.sqrt(mx.sym.square(x, name="square") + 1))


def wide_operators(plan):
    return {step.name for step in plan.kept if step.is_operator}


@pytest.mark.parametrize(
    ("inputs", "unseen", "what"),
    [
        (DATA, DATA[3::4], "2 of the 8 inputs"),
        (DATA[:5], DATA[[0, 4]], "2 of the 5 inputs"),
        (np.split(DATA, 8), DATA[3::4], "2 of the 8 batches"),
        (np.split(DATA, 2), DATA[4:], "1 of the 2 batches"),
    ],
)
def test_both_errors_are_what_a_comparison_finds(tiny, inputs, unseen, what):
    plan = tiny.plan("float16", tolerance=0.01, inputs=inputs)
    half = tiny.cast(plan)
    assert plan.held_out_error == pytest.approx(tiny.compare(half, unseen).error, rel=0.01)
    assert plan.error == pytest.approx(tiny.compare(half, inputs).error, rel=0.01)
    assert plan.remarks[0].startswith(f"On {what}, held out from the search, the error is 0.00")


def test_random_inputs_are_held_out_by_their_seeds(tiny):
    plan = tiny.plan("float16", tolerance=0.01)
    assert 0 < plan.held_out_error <= 0.01 and "2 of the 8 batches" in plan.remarks[0]


def test_random_inputs_are_drawn_afresh_after_a_miss(tiny):
    calls = []

    def failing_once(outputs, reference):
        """The first plan misses on the two batches that are held out, and any other passes."""
        if len(outputs[0]) == 2 and not np.array_equal(outputs[0], reference[0]):
            calls.append(outputs[0])
            return float(np.array_equal(outputs[0], calls[0]))
        return 0

    plan = tiny.plan("float16", tolerance=0.5, measure=failing_once)
    assert plan.held_out_error == 0 and wide_operators(plan) and "10 batches" in plan.inputs
    assert "2 batches with fresh seeds" in plan.remarks[0] and "An earlier plan" in plan.remarks[1]


def test_a_plan_that_misses_is_widened_and_nothing_is_called_unseen(mx):
    original, data = root_of_a_square(mx), ROWS.copy()
    assert not wide_operators(original.plan("float16", tolerance=0.01, inputs=data))
    data[7] *= 3000
    plan = original.plan("float16", tolerance=0.01, inputs=data)
    assert "square" in wide_operators(plan) and plan.held_out_error is None
    assert "the error was inf" in plan.remarks[0] and "No input is left" in plan.remarks[1]
    assert original.compare(original.cast(plan), data[3::4]).ok


def test_a_miss_that_cannot_be_mended_is_refused(mx):
    data = ROWS.copy()
    data[7] *= 3000
    with pytest.raises(CannotRepair, match="cannot be met with what is pinned"):
        root_of_a_square(mx).plan("float16", tolerance=0.01, inputs=data, pin={"square": "float16"})


def test_a_held_out_range_near_the_limit_counts_though_nothing_overflows(mx):
    original = after_a_dense_layer(mx, lambda x: mx.sym.square(x, name="square"))
    data = ROWS.copy()
    data[7] *= 100
    data[7] *= (50_000 / original.forward(data[7:]).outputs[0].max()) ** 0.5
    assert original.compare(original.cast("float16", prove=False), data[3::4]).ok
    plan = original.plan("float16", tolerance=0.01, inputs=data)
    assert "square" in wide_operators(plan) and plan.held_out_error is None
    assert "came too near" in plan.remarks[0]


@pytest.mark.parametrize(
    ("layers", "rows"),
    [
        (lambda x: x, 3),
        (lambda x: x.softmax(axis=0), 8),
        (lambda x: x.mean(axis=0), 8),
        (lambda x: x.reshape((8, 4, 4)), 8),
    ],
)
def test_a_batch_that_cannot_be_cut_is_searched_whole(mx, layers, rows):
    original = after_a_dense_layer(mx, layers)
    plan = original.plan("float16", tolerance=0.01, inputs=ROWS[:rows])
    assert plan.held_out_error is None and plan.remarks[0].startswith("Nothing was held out")
    assert plan.error == pytest.approx(original.compare(original.cast(plan), ROWS[:rows]).error, rel=0.01)


def test_a_cast_that_barely_passes_is_widened_for_a_margin(tiny):
    barely = tiny.plan("float16", tolerance=0.01, inputs=DATA[:3]).error * 1.05
    plan = tiny.plan("float16", tolerance=barely, inputs=DATA[:3])
    assert wide_operators(plan) and plan.error <= 0.6 * barely


def test_the_margin_gives_way_to_the_tolerance(tiny):
    options = {"inputs": DATA[:3], "pin": {"*": "float16"}}
    error = tiny.plan("float16", tolerance=0.01, **options).error
    plan = tiny.plan("float16", tolerance=error * 1.05, **options)
    assert plan.error == error and "No plan left a margin" in plan.remarks[1]


def test_kept_weights_are_read_once_for_each_dtype():
    reads, values = [], np.linspace(0, 1, 7, dtype="float32")

    class Counting:
        def chunks(self):
            reads.append(1)
            yield values

    model = tiny_model()._replace(arrays=(Array("weight", "float32", (7,), Counting()),))
    (weight,) = with_weights_kept(model).arrays
    for _ in range(3):
        rounded = weight.astype("float16")._replace(name="other").astype("float32")
        assert np.array_equal(rounded.values(), values.astype("float16").astype("float32"))
        assert np.array_equal(weight.values(), values)
    assert len(reads) == 2
