"""Accuracy, top-1 agreement, cosines, boxes, and the user's own measure."""

import numpy as np
import pytest

from mxinspect import Checkpoint, example, load
from mxinspect.compare.scores import near_zero_remarks
from mxinspect.errors import WrongCall
from mxinspect.progress import Progress
from tests.support.casts import run_stock
from tests.support.checkpoints import TINY_INPUT, model_of, random_arrays, tiny_model

pytestmark = pytest.mark.usefixtures("needs_mxnet")

DATA = np.random.RandomState(1).randn(10, *TINY_INPUT[1:]).astype("float32")
ROWS = np.random.RandomState(0).rand(8, 16).astype("float32")
LABELS = np.arange(10) % 5


@pytest.fixture(scope="module")
def tiny():
    return Checkpoint(tiny_model())


@pytest.fixture(scope="module")
def other():
    return Checkpoint(tiny_model(seed=1))


def scores(result):
    return {score.name: score for score in result.scores}


def dense_then(mx, layers, seed=0, width=16):
    symbol = layers(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=width, name="first"))
    return Checkpoint(model_of(symbol, random_arrays(symbol, seed=seed, data=ROWS.shape)))


def test_every_form_of_labels_gives_stock_mxnets_accuracy(mx, tiny, other, tmp_path):
    before, after = (run_stock(mx, c._model, data=DATA)[0].argmax(1) for c in (tiny, other))
    labels = np.where(np.arange(10) < 7, before, after)
    np.savez(tmp_path / "both.npz", data=DATA, label=labels)
    parts = [DATA[:6], DATA[6:]]
    forms = [
        (DATA, labels),
        (DATA, labels.tolist()),
        (DATA, np.eye(5)[labels]),
        (DATA, tmp_path / "both.npz"),
        (iter(parts), mx.nd.array(labels[:, None])),
        (parts, iter([labels[:6], labels[6:]])),
        (mx.gluon.data.DataLoader(mx.gluon.data.ArrayDataset(DATA, labels), batch_size=4), None),
        (mx.io.NDArrayIter(DATA, labels, batch_size=4), None),  # which pads its last batch
        (mx.io.NDArrayIter(DATA, LABELS, batch_size=4), labels),
    ]
    expected = (after == labels).mean(), (before == labels).mean()
    assert expected[0] < expected[1]
    for inputs, given in forms:
        found = tiny.compare(other, inputs, labels=given)
        assert scores(found)["accuracy"][1:3] == expected and found.top1 == (before == after).mean()


def test_a_search_scores_all_its_inputs(mx):
    original, inputs, labels = load(example("overflow")), example("digits-inputs"), example("digits-labels")
    plan = original.plan("float16", tolerance=0.01, inputs=inputs, labels=labels)
    said = run_stock(mx, original._model, data=np.load(inputs)["data"])[0].argmax(1)
    accuracy = scores(plan)["accuracy"]
    assert (
        accuracy.before
        == (said == np.load(labels)["label"]).mean()
        == pytest.approx(accuracy.value, abs=0.01)
    )
    assert "360 labelled inputs" in accuracy.text and plan.comparison.scores == plan.scores


def test_a_loaders_labels_that_are_no_classes_are_left_alone(tiny, other):
    for labels in (np.full(10, 0.5), np.zeros((10, 3, 6)), ["cat.png"] * 10):
        assert list(scores(tiny.compare(other, [(DATA, labels)]))) == ["top1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": LABELS[:9]}, "9 labels for 10 inputs"),
        ({"labels": LABELS[:9], "inputs": [DATA[:5], DATA[5:]]}, "9 labels for 10 inputs"),
        ({"labels": LABELS, "inputs": [DATA[:5], DATA[5:8]]}, "10 labels for 8 inputs"),
        ({"labels": LABELS + 1}, "one is 5, and the model's classes are 0 to 4"),
        ({"labels": LABELS * np.nan}, "one is nan"),
        ({"labels": np.zeros((10, 2))}, r"they are \d+×2"),
        ({"labels": ["cat"] * 10}, "must be class numbers"),
        ({"labels": []}, "must be class numbers"),
        ({"labels": {"a": LABELS, "b": LABELS}}, "holds a and b"),
        ({"labels": LABELS, "inputs": None}, "the inputs are random"),
        ({"measure": "accuracy"}, "measure must be a function"),
        ({"measure": lambda got, wanted: 1 / 0}, "Your measure raised ZeroDivisionError"),
        ({"measure": lambda got: 0}, "Your measure raised TypeError"),
        ({"measure": lambda got, wanted: None}, "returned None"),
        ({"measure": lambda got, wanted: True}, "returned True"),
        ({"measure": lambda got, wanted: float("nan")}, "returned nan"),
        ({"measure": lambda got, wanted: got[0] - wanted[0]}, r"returned \d+ values"),
    ],
)
def test_bad_labels_and_measures_are_refused_before_any_trial(tiny, other, options, message):
    heard, options = [], {"inputs": DATA, "tolerance": 0.01, **options}
    with pytest.raises(WrongCall, match=message):
        tiny.plan("float16", **options, progress=Progress(lambda text, share: heard.append(text)))
    assert not any("Trial" in text for text in heard)
    with pytest.raises(WrongCall, match=message):
        tiny.compare(other, **options)


def test_a_measure_must_be_an_error_and_needs_a_run(tiny):
    with pytest.raises(WrongCall, match="gives 1 for the original against itself"):
        tiny.plan("float16", tolerance=0.01, inputs=DATA, measure=lambda got, wanted: 1.0)
    with pytest.raises(WrongCall, match="nothing is run, so labels cannot be used"):
        tiny.cast("float16", labels=LABELS, prove=False)


@pytest.mark.parametrize(
    ("layers", "message"),
    [(lambda S, x: S.L2Normalization(x), "embeddings"), (lambda S, x: S.sum(x), "gives 1")],
)
def test_labels_need_class_scores(mx, layers, message):
    model = dense_then(mx, lambda x: layers(mx.sym, x))
    with pytest.raises(WrongCall, match=message):
        model.compare(model, ROWS, labels=LABELS[:8])


def test_a_search_holds_the_users_measure_and_not_the_error(mx):
    """The second output is ruined, and what to do about it is the measure's to say."""
    original = dense_then(mx, lambda x: mx.sym.Group([x, (x + 1024) - 1024]))

    def plan_for(output):
        def measure(got, wanted):
            return np.abs(got[output] - wanted[output]).mean()

        return original.plan("float16", tolerance=0.01, inputs=ROWS, measure=measure), measure

    (lax, _), (strict, measure) = plan_for(0), plan_for(1)
    assert not lax.kept and scores(lax)["output error"].value > 0.1 and lax.comparison.ok
    assert strict.kept and strict.held_out_error <= 0.01 and "your measure is" in strict.summary
    found = original.compare(original.cast(strict), np.split(ROWS, 4), measure=measure)
    assert found.error == pytest.approx(strict.error, rel=0.01) and found.summary.startswith(
        "Your measure is"
    )
    assert not original.compare(original.cast(lax), ROWS, measure=measure).ok


def test_a_measure_gets_batches_joined_if_their_shapes_allow(mx):
    model, shapes = Checkpoint(model_of(mx.sym.relu(mx.sym.var("data")), {})), []

    def measure(got, wanted):
        shapes.append((got[0].shape, got[0].dtype.name))
        return got[0].shape[1]

    half = model.cast("float16", prove=False)
    model.compare(half, [ROWS, ROWS[:3]], measure=measure)
    assert model.compare(half, [ROWS, ROWS[:, :3]], measure=measure).error == 16
    assert shapes == [((11, 16), "float32"), ((8, 16), "float32"), ((8, 3), "float32")]


def test_no_measure_passes_a_nan(mx):
    model = dense_then(mx, lambda x: mx.sym.square(x * 3000))
    assert not model.compare(model.cast("float16", prove=False), ROWS, measure=lambda got, wanted: 0).ok


@pytest.mark.parametrize(
    ("layers", "names"),
    [
        (lambda S, x: S.L2Normalization(x), ["cosine"]),
        (lambda S, x: S.broadcast_div(x, S.norm(x, axis=1, keepdims=True)), ["cosine"]),
        (lambda S, x: S.BatchNorm(x).flatten(), ["cosine"]),
        (lambda S, x: x, ["top1", "cosine"]),
        (lambda S, x: S.softmax(x), ["top1"]),
        (lambda S, x: S.tanh(x), []),
    ],
)
def test_the_graph_tells_an_embedding_from_a_classifier(mx, layers, names):
    ours, theirs = (dense_then(mx, lambda x: layers(mx.sym, x), seed, width=64) for seed in (0, 1))
    found = scores(ours.compare(theirs, np.split(ROWS, 2)))
    assert list(found) == names
    if "cosine" in names:
        a, b = (run_stock(mx, c._model, data=ROWS)[0] for c in (ours, theirs))
        cosines = (a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
        assert found["cosine"].value == pytest.approx(cosines.min(), abs=1e-5)


# Class, score and corners. The second is suppressed by the first.
BOXES = np.array(
    [
        [
            [0, 0.9, 0, 0, 9, 9],
            [0, 0.8, 0, 0, 9, 8],
            [1, 0.7, 20, 0, 29, 9],
            [1, 0.6, 40, 0, 49, 9],
            [2, 0, 0, 0, 1, 1],
        ]
    ],
    "float32",
)


@pytest.mark.parametrize("form", ["whole", "centred", "cut apart"])
def test_boxes_are_matched_by_class_and_overlap(mx, form):
    def detector(change):
        x = mx.sym.var("data") + mx.sym.var("change_weight", shape=BOXES.shape)
        x = mx.sym.contrib.box_nms(x, id_index=0, out_format="center" if form == "centred" else "corner")
        if form == "cut apart":
            x = mx.sym.Group([x.slice_axis(axis=2, begin=a, end=b) for a, b in [(2, 6), (1, 2), (0, 1)]])
        return Checkpoint(model_of(x, {"change_weight": change}))

    change = np.zeros_like(BOXES)
    original = detector(change.copy())
    change[0, 0, 2:] = 0.2  # still the same box
    change[0, 2, 1] = -0.2  # and so is this, later in the order
    change[0, 3, 0] = 1  # of another class: one lost and one new
    change[0, 4, 1] = 0.5  # new
    score = scores(original.compare(detector(change), BOXES))["boxes"]
    assert score.value == 2 / 5 and "2 of the original's 3" in score.text and "2 new boxes" in score.text
    empty = original.compare(original, BOXES * 0)
    assert not empty.scores and "finds no box" in empty.remarks[0]


def test_an_output_that_is_all_but_zero_is_named(mx):
    original = dense_then(mx, lambda x: mx.sym.Group([x, mx.sym.exp(mx.sym.tanh(x) - 16, name="faint")]))
    found = original.compare(original.cast("float16", prove=False), ROWS)
    peak = run_stock(mx, original._model, data=ROWS)[1].max()
    assert (
        not found.ok and f"faint, an output that is all but zero: it peaks at {peak:.2g}" in found.remarks[0]
    )
    assert "The error of the 1 larger output is 0.000" in found.remarks[0]
    assert "all but zero" in original.plan("float16", tolerance=0.01, inputs=ROWS).remarks[-1]


def test_a_faint_output_that_decides_nothing_is_not_remarked():
    assert near_zero_remarks(["a", "b"], [0.1, 0.01], [5, 1e-7]) == ()
    assert near_zero_remarks(["a"], [0], [0]) == near_zero_remarks([], [], []) == ()
