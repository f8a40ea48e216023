"""The scale that a model was trained on is found, used, and held against what the user gives."""

import numpy as np
import pytest
from PIL import Image

import mxinspect
from mxinspect import Checkpoint
from mxinspect.inference.inputs.guessing import guess_shapes
from mxinspect.inference.inputs.pixel_scalings import scaled, usual_scalings
from mxinspect.model import Array, GraphBuilder, Model, edit
from mxinspect.running import session
from mxinspect.running.feeding import continuous_inputs, make_feeds
from mxinspect.running.trained_scale import at_trained_scale
from tests.support.checkpoints import tiny_model
from tests.support.digit_pictures import write_digits

SIDE = 48
UNIT, RAW, SIGNED, STANDARDISED, CENTRED = usual_scalings(3)


def photos(count, seed):
    """Enlarged noise with some grain: smooth, but not made as the product makes its pictures."""
    random = np.random.default_rng(seed)
    coarse = random.normal(115, 60, (count, 5, 5, 1)) + random.normal(0, 20, (count, 5, 5, 3))
    large = [Image.fromarray(x.clip(0, 255).astype("uint8")).resize((SIDE, SIDE)) for x in coarse]
    return (np.stack(large) + random.normal(0, 12, (count, SIDE, SIDE, 3))).clip(0, 255).astype("uint8")


def with_batch_norm(builder, x, values, arrays):
    """A BatchNorm with the statistics of `values`, whose channels are last."""
    rows = values.reshape(-1, values.shape[-1])
    ones = np.ones(rows.shape[1])
    arrays |= {"gamma": ones, "beta": 0 * ones, "moving_mean": rows.mean(0), "moving_var": rows.var(0)}
    return builder.add("BatchNorm", "bn", x, *map(builder.variable, list(arrays)[-4:]))


def finished(builder, x, arrays):
    return Model(builder.finish([x]), tuple(Array.of(n, np.float32(v)) for n, v in arrays.items()))


def convolution(builder, x):
    return builder.add(
        "Convolution", "conv", x, builder.variable("weight"), kernel=(3, 3), num_filter=16, no_bias=True
    )


WEIGHT = np.random.default_rng(0).normal(0, 0.3, (16, 3, 3, 3))


def trained_on(scaling, on_the_input=False, step=1):
    builder, values = GraphBuilder(), scaled(photos(16, 0), scaling)[..., ::step]
    x, arrays = builder.variable("data", __shape__=(1, 3, SIDE, SIDE)), {"weight": WEIGHT}
    if on_the_input:
        return finished(builder, convolution(builder, with_batch_norm(builder, x, values, arrays)), arrays)
    windows = np.lib.stride_tricks.sliding_window_view(values, (3, 3), (1, 2))
    filtered = np.einsum("nhwcij,ocij->nhwo", windows, WEIGHT, optimize=True)
    return finished(builder, with_batch_norm(builder, convolution(builder, x), filtered, arrays), arrays)


@pytest.fixture(scope="module")
def worker():
    with session("auto", "cpu", graph=tiny_model().graph, timeout=None, progress=None) as opened:
        yield opened


@pytest.fixture
def folder(tmp_path):
    for number, picture in enumerate(photos(6, 1)):
        Image.fromarray(picture).save(tmp_path / f"{number}.png")
    return tmp_path


def choose(worker, model, inputs=None):
    return at_trained_scale(worker, Checkpoint(model).with_inputs(inputs)._model)


def fed(model, **options):
    return make_feeds(model, model.inputs, guess_shapes(model), 0, [], **options)


@pytest.mark.parametrize("on_the_input", [False, True])
@pytest.mark.parametrize("scaling", usual_scalings(3), ids=lambda x: x.name)
def test_pictures_are_read_as_the_first_batch_norm_says(worker, folder, scaling, on_the_input):
    found = choose(worker, trained_on(scaling, on_the_input), mxinspect.images(folder, batch_size=6))
    expected = scaled(photos(6, 1), scaling).transpose(0, 3, 1, 2)
    np.testing.assert_allclose(found.model.inputs["data"].values, expected, atol=1e-4)
    np.testing.assert_allclose(next(found.model.picture_batches())["data"], expected, atol=1e-4)
    assert f"scaled to {scaling.name}, since" in found.notes[0] and "your pictures" in found.notes[0]
    assert found.warnings == []


def test_the_mean_follows_the_order_of_the_channels(worker, folder):
    pictures = mxinspect.images(folder, batch_size=6, channels="BGR")
    values = choose(worker, trained_on(CENTRED, step=-1), pictures).model.inputs["data"].values
    np.testing.assert_allclose(values[:, 0], photos(6, 1)[..., 2] - 103.94, atol=1e-3)


@pytest.mark.parametrize("engine", ["mxnet", "torch", "onnx"])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_made_up_pictures_are_smooth_and_at_that_scale(engine, dtype):
    model = trained_on(RAW)
    if dtype == "float16":
        model = edit.with_arrays(model, lambda x: x.astype(dtype) if x.name == "weight" else x)
    with session(engine, "cpu", graph=model.graph, timeout=None, progress=None) as opened:
        found = choose(opened, model)
    values = fed(found.model)["data"].astype("float32")
    assert 0 <= values.min() < 60 and 200 < values.max() <= 255
    assert np.corrcoef(values[..., 1:].ravel(), values[..., :-1].ravel())[0, 1] > 0.6
    assert "0 to 255, since that best fits the statistics saved in bn" in found.notes[0]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([("_minus_scalar", 127.5), ("_mul_scalar", 1 / 128)], RAW),
        ([("_div_scalar", 255)], RAW),
        ([("_mul_scalar", 0.00390625)], RAW),
        ([("_plus_scalar", -128)], RAW),
        ([("broadcast_sub", (123, 117, 104))], RAW),
        ([("_mul_scalar", 2), ("_minus_scalar", 1)], UNIT),
        ([("_mul_scalar", 255)], UNIT),
        ([("_plus_scalar", 128)], None),
        ([("_mul_scalar", 4095)], None),
        ([("_div_scalar", 0)], None),
    ],
)
def test_arithmetic_at_the_start_needs_no_run(steps, expected):
    builder, arrays = GraphBuilder(), {"weight": WEIGHT}
    x = builder.variable("data")
    for op, operand in steps:
        if op.endswith("scalar"):
            x = builder.add(op, op, x, scalar=operand)
        else:
            arrays["mean"] = np.reshape(operand, (1, 3, 1, 1))
            x = builder.add(op, op, x, builder.variable("mean"))
    found = choose(None, finished(builder, convolution(builder, x), arrays), (1, 3, 8, 8))
    assert found.model.inputs["data"].scaling == expected
    assert ("only a default" in found.notes[0]) == (expected is None)


def test_statistics_that_were_never_trained_are_no_evidence(worker, folder):
    fresh = {"moving_mean": np.zeros(16, "float32"), "moving_var": np.ones(16, "float32")}
    untrained = edit.with_arrays(trained_on(RAW), lambda x: Array.of(x.name, fresh.get(x.name, x.values())))
    for model in (untrained, *(tiny_model(seed=seed) for seed in range(6))):
        found = choose(worker, model)
        assert "only a default" in found.notes[0] and fed(found.model)["data"].max() < 1
        assert choose(worker, model, mxinspect.images(folder, scale=1, size=8)).warnings == []
        found = choose(worker, model, mxinspect.images(folder, size=8))
        assert found.model.pictures()["data"].scale == 1 / 255 and "only a default" in found.notes[0]


def test_a_start_that_cannot_run_is_no_evidence(worker):
    model = edit.with_nodes(trained_on(RAW), lambda x: x._replace(op="Foreign") if x.name == "conv" else x)
    assert "only a default" in choose(worker, model, (1, 3, SIDE, SIDE)).notes[0]


def test_blank_pictures_leave_the_choice_to_made_up_ones(worker, tmp_path):
    Image.new("RGB", (SIDE, SIDE)).save(tmp_path / "black.png")
    found = choose(worker, trained_on(RAW), mxinspect.images(tmp_path))
    assert found.model.pictures()["data"].scale == 1 and "made-up pictures" in found.notes[0]


@pytest.mark.parametrize(
    ("trained", "given", "is_far"),
    [
        (RAW, UNIT, True),
        (CENTRED, STANDARDISED, True),
        (SIGNED, RAW, True),
        (RAW, CENTRED, False),
        (STANDARDISED, UNIT, False),
    ],
)
def test_only_another_magnitude_is_warned_of(worker, folder, trained, given, is_far):
    model, values = trained_on(trained), scaled(photos(2, 1), given).transpose(0, 3, 1, 2)
    pictures = mxinspect.images(folder, scale=given.scale, mean=given.mean, std=given.std)
    from_values, from_pictures = choose(worker, model, values), choose(worker, model, pictures)
    assert len(from_values.warnings) == len(from_pictures.warnings) == is_far
    assert from_values.model.inputs["data"].values is values
    assert from_pictures.model.pictures()["data"] is pictures
    assert choose(worker, model, 0 * values).warnings == []


def test_features_get_the_mean_and_variance_of_a_batch_norm_on_them(worker):
    builder, arrays = GraphBuilder(), {}
    table = np.random.default_rng(0).normal((40, 50_000, -3), (10, 20_000, 1), (500, 3))
    model = finished(builder, with_batch_norm(builder, builder.variable("data"), table, arrays), arrays)
    values = fed(choose(worker, model, (2000, 3)).model)["data"]
    np.testing.assert_allclose([values.mean(0), values.std(0)], [table.mean(0), table.std(0)], rtol=0.1)
    assert choose(worker, model, np.float32(table)).warnings == []
    assert len(choose(worker, model, np.float32(table / table.std(0))).warnings) == 1


@pytest.mark.parametrize("name", ["digits", "overflow"])
def test_the_examples_keep_their_own_scale(worker, tmp_path, name):
    pixels, _ = write_digits(tmp_path / "digits")
    model = mxinspect.load(mxinspect.example(name))._model
    for paths in (tmp_path / "digits", tmp_path / "digits" / "digit 03.png"):
        pictures = choose(worker, model, mxinspect.images(paths, channels="L")).model.pictures()["data"]
        assert (pictures.scale, pictures.mean, pictures.std) == (1 / 255, 0, 1)
    assert choose(worker, model, np.float32(pixels / 255)).warnings == []


def test_a_ragged_mask_hides_some_of_every_row_and_is_not_continuous():
    builder = GraphBuilder()
    x = builder.add("elemwise_mul", "masked", builder.variable("data"), builder.variable("mask"))
    model = Checkpoint(finished(builder, x, {})).with_inputs({"data": (20, 5, 1), "mask": (20, 5, 1)})._model
    assert fed(model)["mask"].all()
    assert set(fed(model, ragged=True)["mask"].sum(1).ravel()) == {1, 2, 3, 4}
    assert continuous_inputs(model, guess_shapes(model)) == ["data"]
