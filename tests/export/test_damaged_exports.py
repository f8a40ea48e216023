"""Seeded random nets are exported, and then damaged. Stock MXNet says which damage changes an answer."""

import random

import numpy as np
import onnx
import onnxruntime
import pytest

from mxinspect import Checkpoint
from tests.support.casts import run_stock
from tests.support.checkpoints import model_of, random_arrays
from tests.support.onnx_damage import damages

SEEDS, DAMAGES_EACH = range(14), 12
CHANGED = 0.02  # of a column's own size. The tolerance is lower, so that no verdict hangs on a close call.


def random_net(mx, seed):
    """A body of random layers, under a head that could hide what the body does."""
    draw, S = random.Random(seed), mx.sym
    is_picture = draw.random() < 0.5
    shapes = {"data": (1, 3, 8, 8) if is_picture else (1, 8)}
    x, biases = S.var("data"), {}
    if draw.random() < 0.4:
        shapes["mask"] = shapes["data"]
        x = x * S.var("mask")

    def linear(x, name, width=4):
        if is_picture:
            return S.Convolution(x, kernel=(3, 3), pad=(1, 1), num_filter=width, name=name)
        return S.FullyConnected(x, num_hidden=width, name=name)

    x = linear(x, "stem")
    for name in (f"layer{number}" for number in range(draw.randint(1, 3))):
        kind = draw.choice(["relu", "tanh", "norm", "residual", "dead"])
        y = linear(x, name)
        x = {"tanh": S.tanh(y), "norm": S.BatchNorm(y, name=f"{name}_norm"), "residual": x + y}.get(
            kind, S.relu(y)
        )
        if kind == "dead":
            biases[f"{name}_bias"] = [-3] * 4
    head = ["plain", "softmax", "saturated", "boxes", "masked", "two", "sigmoid"][seed % 7]
    y = linear(x, "head")
    if head in ("softmax", "saturated"):
        y = S.softmax(y, axis=1)
    elif head == "boxes":
        y = S.concat(linear(x, "box"), S.sigmoid(y))
    elif head == "two":
        y = S.Group([y * 1000, S.sigmoid(linear(x, "other"))])
    elif head == "sigmoid":
        y = S.sigmoid(y)
    biases |= {
        "saturated": {"head_bias": [15, 0, 0, 0]},
        "boxes": {"box_bias": [300] * 4},
        "masked": {"head_bias": [-1e4, 0, 0, 0]},
    }.get(head, {})
    arrays = random_arrays(y, seed=seed, **shapes) | {name: np.float32(x) for name, x in biases.items()}
    return Checkpoint(model_of(y, arrays)).with_inputs(shapes), shapes


def probes(shapes):
    """Inputs that the proof never sees: of other sizes, both signs, and with masks."""
    draw = np.random.RandomState(7)
    for rows, sides, size in (16, (8, 8), 1), (8, (5, 13), 1), (8, (12, 6), 4):
        shape = (rows, 3, *sides) if len(shapes["data"]) == 4 else (rows, 8)
        feeds = {"data": draw.uniform(-size, size, shape), "mask": draw.rand(*shape) < 0.7}
        yield {name: feeds[name].astype("float32") for name in shapes}


def changes_an_answer(path, answers):
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    session = onnxruntime.InferenceSession(path, options)
    for feeds, expected in answers:
        try:
            outputs = session.run(None, feeds)
        except Exception:
            return True
        for got, wanted in zip(outputs, expected, strict=True):
            if got.shape != wanted.shape:
                return True
            gaps, sizes = (
                np.abs(x).swapaxes(0, 1).reshape(x.shape[1], -1).max(1) for x in (got - wanted, wanted)
            )
            if not (gaps <= CHANGED * np.maximum(sizes, 1)).all():
                return True
    return False


@pytest.mark.parametrize("seed", SEEDS)
def test_no_right_export_is_refused_and_no_damage_that_changes_an_answer_is_proved(mx, tmp_path, seed):
    checkpoint, shapes = random_net(mx, seed)
    sound, damaged = str(tmp_path / "sound.onnx"), str(tmp_path / "damaged.onnx")
    for result in checkpoint.export(sound), checkpoint.export(tmp_path / "source", "torch"):
        assert result.proved, result
    answers = [(feeds, run_stock(mx, checkpoint._model, **feeds)) for feeds in probes(shapes)]
    assert not changes_an_answer(sound, answers)
    possible, harmful = damages(onnx.load(sound).graph, shapes), []
    for name in random.Random(seed).sample(sorted(possible), len(possible)):
        model = onnx.load(sound)
        possible[name](model.graph)
        onnx.save(model, damaged)
        if len(harmful) < DAMAGES_EACH and changes_an_answer(damaged, answers):
            harmful.append(name)
            result = checkpoint.verify(damaged)
            assert not result.ok, f"{name}: {result}"
            assert result.first_broken or "does not run" in result.failure
    assert harmful
