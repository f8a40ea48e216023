"""The one measure: what large values may not hide, and what it must not mistake for a fault."""

import functools

import numpy as np
import pytest

from mxinspect import Checkpoint, WrongCall
from mxinspect.compare.measure import Gap, error_between
from mxinspect.model import Array, GraphBuilder, Model

RANDOM = np.random.RandomState(0)
SCORES = RANDOM.uniform(0.1, 0.9, (6, 1))
BOXES = RANDOM.uniform(0, 500, (6, 4))
CLASSES = RANDOM.randint(0, 20, (6, 1))


def error(got, reference):
    return Gap.between(np.asarray(got, "float64"), np.asarray(reference, "float64")).error


@pytest.mark.parametrize(
    ("got", "reference", "expected"),
    [
        ([1, 3], [1, -4], 1.75),
        ([0], [0], 0),
        ([1], [0], np.inf),
        ([np.nan], [1], np.inf),
        ([], [], 0),
        ([1], [1, 1], np.inf),
        ([1, -np.inf], [1, -np.inf], 0),
        ([-np.inf, 1], [1, -np.inf], np.inf),
        ([1, np.inf], [1, -np.inf], np.inf),
        ([3, -np.inf], [2, -np.inf], 0.5),
        ([3, -1e9], [2, -1e9], 0.5),
        ([3e-4, -1e9], [2e-4, -1e9], 0.5),
        ([3, -1e9, -2e9], [2, -1e9, -2e9], 0.5),
        ([3, -10000.5], [2, -10000], 0.5),
        ([2, -2e9], [2, -1e9], 1),
        ([1, -65504], [1, np.finfo("float32").min], 0),
    ],
)
def test_the_error(got, reference, expected):
    assert error(got, reference) == pytest.approx(expected)


def test_another_number_of_outputs_is_no_match():
    assert error_between([SCORES, SCORES], [SCORES]) == np.inf


@pytest.mark.parametrize("layout", [lambda x: x, lambda x: x[None], lambda x: x.T[None, ..., None]])
@pytest.mark.parametrize("beside", [[BOXES], [CLASSES, BOXES]])
def test_pixels_hide_no_scores(layout, beside):
    got, reference = (layout(np.hstack([scores, *beside])) for scores in (1 - SCORES, SCORES))
    assert error(got, reference) == pytest.approx(abs(1 - 2 * SCORES).max())


def test_a_mask_in_one_batch_hides_nothing_in_another():
    batches = [([1.0, -1e9], [1.0, -1e9]), ([3.0, 1.0], [2.0, 1.0])]
    for order in batches, batches[::-1]:
        gaps = (Gap.between(*map(np.array, batch)) for batch in order)
        assert functools.reduce(Gap.plus, gaps).error == 0.5


@pytest.mark.parametrize("scale", [1e-3, 1, 30, 1e4])
@pytest.mark.parametrize("shape", [(1, 1000), (8, 10), (4, 16, 7, 7), (64, 2)])
def test_rounding_is_measured_against_the_peak(scale, shape):
    """A value that all but cancels carries the rounding of the large ones, and is no fault."""
    for seed in range(50):
        random = np.random.RandomState(seed)
        reference = scale * random.randn(*shape)
        got = reference + scale * 1e-3 * random.uniform(-1, 1, shape)
        assert error(got, reference) == pytest.approx(abs(got - reference).max() / abs(reference).max())


def test_small_probabilities_are_not_held_to_their_own_size():
    assert error([[1, 2e-9, 3e-6]], [[1, 1e-9, 2e-6]]) == pytest.approx(1e-6)


def masked_scores(fill, seed):
    net = GraphBuilder()
    scores = net.add("broadcast_mul", "scores", net.variable("data"), net.variable("a_weight"))
    masked = net.add(
        "SequenceMask", "mask", scores, net.variable("length"), use_sequence_length=True, axis=1, value=fill
    )
    weight = np.random.RandomState(seed).randn(1, 1, 3).astype("float32")
    feeds = {"data": np.random.RandomState(0).rand(2, 4, 3).astype("float32"), "length": np.float32([2, 3])}
    return Checkpoint(Model(net.finish([masked]), (Array.of("a_weight", weight),))).with_inputs(feeds)


@pytest.mark.parametrize("fill", [-1e9, -np.inf])
def test_every_job_sees_past_a_mask_and_accepts_it(needs_mxnet, tmp_path, fill):
    ours, unrelated, target = masked_scores(fill, 0), masked_scores(fill, 1), tmp_path / "net.onnx"
    assert ours.forward().ok and ours.forward(against=ours).error == ours.compare(ours).error == 0
    assert ours.plan("float16").proved and ours.plan("float16", tolerance=0.01).proved
    assert ours.export(target).proved
    for result in ours.forward(against=unrelated), unrelated.compare(ours), unrelated.verify(target):
        assert not result.ok and result.first_broken == "scores"


def test_a_mask_hides_no_overflow(needs_mxnet):
    huge = {"data": np.full((2, 4, 3), 3e38, "float32")}
    assert "scores" in masked_scores(-np.inf, 0).forward(huge).failure


def saturated(factor):
    net = GraphBuilder()
    dense = net.add(
        "FullyConnected", "logits", *map(net.variable, ["data", "a_weight", "a_bias"]), num_hidden=3
    )
    weight = factor * np.random.RandomState(0).randn(3, 4).astype("float32")
    arrays = Array.of("a_weight", weight), Array.of("a_bias", np.float32([25, 0, 0]))
    return Checkpoint(Model(net.finish([net.add("softmax", "scores", dense)]), arrays))


def test_a_saturated_softmax_is_judged_by_its_logits(needs_mxnet):
    ours, other = saturated(1), saturated(-1)
    for result in ours.compare(other), other.forward(against=ours):
        assert not result.ok and result.first_broken == "logits"
    assert ours.compare(ours).ok and "its logits counts too" in str(ours.plan("float16"))


def test_draws_that_the_two_sides_cannot_share_are_named(needs_mxnet):
    net = GraphBuilder()
    lit = net.add("_image_random_brightness", "lit", net.variable("data"), min_factor=0.1, max_factor=2)
    augmenting = Checkpoint(Model(net.finish([lit]), ())).with_inputs((4, 4, 3))
    for result in augmenting.compare(augmenting), augmenting.forward(against=augmenting):
        assert "its own random values at lit" in result.doubt


def test_a_length_that_a_kernel_would_read_past_is_refused(needs_mxnet):
    net = GraphBuilder()
    scores = net.add("softmax", "scores", net.variable("data"), net.variable("length"), use_length=True)
    checkpoint, data = Checkpoint(Model(net.finish([scores]), ())), np.ones((2, 4), "float32")
    assert checkpoint.forward({"data": data, "length": np.int32([4, 2])}).ok
    with pytest.raises(WrongCall, match="length holds a length of 6, but the sequence has only 4"):
        checkpoint.forward({"data": data, "length": np.int32([6, 4])})
