import gc
import tempfile

import numpy as np
import pytest

from mxinspect import Checkpoint, load
from mxinspect.errors import Cancelled, CannotRepair, WrongCall
from mxinspect.progress import Progress
from tests.support.casts import assert_sound, casts_in, error_of, run_emulated, run_stock
from tests.support.checkpoints import model_of, random_arrays, tiny_model

pytestmark = pytest.mark.usefixtures("needs_mxnet")

WIDTH = 64


def draw(seed):
    return np.random.RandomState(seed).rand(8, WIDTH).astype("float32")


def op(S, kind, name, *inputs, **attrs):
    """`_internal` has the operators with a scalar, which can be named only there."""
    return getattr(S._internal if kind.startswith("_") else S, kind)(*inputs, name=name, **attrs)


def square_in_a_normalisation(S, x):
    x = op(S, "_mul_scalar", "scaled", x, scalar=2000)
    power = S.mean(S.square(x, name="square"), axis=1, keepdims=True, name="mean")
    return S.broadcast_div(x, S.sqrt(power, name="root"))


def an_exp(S, x):
    return S.log(S.exp(op(S, "_mul_scalar", "scaled", S.sigmoid(x), scalar=25), name="exp"), name="log") / 25


def a_long_sum(S, x):
    total = S.sum(S.tile(x.abs() + 4, reps=(1, 512)), axis=1, keepdims=True, name="sum")
    return S.broadcast_mul(x, op(S, "_div_scalar", "shrunk", total, scalar=32768))


def a_residual_stream(S, x):
    stream = branch = S.tanh(x * 4) * 12000
    for block in range(6):
        stream = S.elemwise_add(stream, branch, name=f"add{block}")
    return op(S, "_div_scalar", "shrunk", stream, scalar=60000)


def an_underflow(S, x):
    small = op(S, "_mul_scalar", "scaled", x, scalar=1e-4)
    power = S.mean(S.square(small, name="square"), axis=1, keepdims=True, name="mean")
    return S.broadcast_div(small, S.sqrt(power, name="root"), name="ratio")


def a_cancellation(S, x):
    return op(S, "_minus_scalar", "down", op(S, "_plus_scalar", "up", x, scalar=1024), scalar=1024)


def an_overflow_in_a_loop(S, x):
    def step(row, _):
        large = op(S, "_mul_scalar", "scaled", row, scalar=1000)
        return op(S, "_div_scalar", "shrunk", S.square(large, name="square"), scalar=1e4), []

    return S.contrib.foreach(step, x, [])[0]


# The layer that must be named, and the most that may stay wide.
TROUBLES = {
    square_in_a_normalisation: ("square", {"square", "mean", "root"}),
    an_exp: ("exp", {"exp", "log"}),
    a_long_sum: ("sum", {"sum", "shrunk"}),
    a_residual_stream: ("add4", {"add1", "add2", "add3", "add4", "add5", "shrunk"}),
    an_underflow: ("square", {"scaled", "square", "mean", "root", "ratio"}),
    a_cancellation: ("up", {"up", "down"}),
    an_overflow_in_a_loop: ("square", {"scaled", "square", "shrunk"}),
}


def between_dense_layers(mx, trouble):
    x = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=WIDTH, name="first")
    symbol = mx.sym.FullyConnected(trouble(mx.sym, x), num_hidden=4, name="last")
    return Checkpoint(model_of(symbol, random_arrays(symbol, data=(8, WIDTH))))


def wide_operators(plan):
    return {step.name for step in plan.kept if step.is_operator}


@pytest.mark.parametrize("trouble", TROUBLES)
def test_the_trouble_is_found_and_only_it_stays_wide(mx, tmp_path, trouble):
    original, (culprit, most) = between_dense_layers(mx, trouble), TROUBLES[trouble]
    assert not original.compare(original.cast("float16", prove=False), draw(0)).ok
    plan = original.plan("float16", tolerance=0.01, inputs=draw(0))
    assert culprit in wide_operators(plan) and culprit in str(plan)
    assert {name for name in wide_operators(plan) if not name.startswith("_foreach")} <= most
    assert plan.size_after == plan.size_before / 2 and plan.narrow_share == 1
    saved = load(original.cast(plan).save(tmp_path / "half")[0])._model
    assert_sound(mx, saved)
    assert len(casts_in(saved)) <= 4
    errors = [
        error_of(run_emulated(mx, saved, data=draw(seed)), run_stock(mx, original._model, data=draw(seed)))
        for seed in (0, 1)
    ]
    assert errors[0] == pytest.approx(plan.error, rel=0.01) and max(errors) < 0.02 and plan.error <= 0.01


@pytest.mark.parametrize(
    "inside",
    [
        lambda S, x: S.L2Normalization(x * 1000, eps=1e-4),
        lambda S, x: S.L2Normalization(S.sign(x) * 100, eps=1e-4),  # each square fits
        lambda S, x: S.mean(x + 10_000, axis=1),
    ],
)
def test_an_overflow_inside_a_kernel_is_foreseen(mx, inside):
    """The sum is short, so only its range tells. PyTorch would not meet it, but MXNet's own kernel would."""
    original = Checkpoint(model_of(inside(mx.sym, mx.sym.var("data", shape=draw(0).shape)), {}))
    expected = run_stock(mx, original._model, data=draw(0))
    assert error_of(run_stock(mx, original.cast("float16", prove=False)._model, data=draw(0)), expected) > 0.5
    proven = original.cast("float16", tolerance=0.01, inputs=draw(0), engine="torch")
    assert error_of(run_stock(mx, proven._model, data=draw(0)), expected) < 0.01


@pytest.mark.parametrize("engine", ["mxnet", "torch", "onnx"])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 0.01), ("bfloat16", 0.02)])
def test_both_dtypes_on_every_engine_from_a_generator(mx, engine, dtype, tolerance):
    original = between_dense_layers(mx, a_cancellation)
    plan = original.plan(dtype, tolerance=tolerance, inputs=map(draw, range(3)), engine=engine, keep_io=True)
    assert wide_operators(plan) == {"up", "down"} and plan.engine == engine and "3 batches" in plan.inputs
    assert plan.comparison.error == pytest.approx(plan.error, rel=0.05)
    assert {layer.name for layer in plan.comparison.by_node.values()} >= {"first", "up", "down"}
    result = original.cast(plan).forward(draw(0), engine=engine)
    assert result.inputs["data"].dtype == result.outputs[0].dtype == "float32"


def test_a_plain_cast_that_passes_takes_two_passes():
    plan = Checkpoint(tiny_model()).plan("float16", tolerance=0.01)
    assert (plan.passes, wide_operators(plan), plan.random_inputs) == (2, set(), True)
    assert "prove less" in str(plan)


def test_the_one_sensitive_layer_of_a_deep_net_is_found_in_few_passes(mx):
    x = mx.sym.var("data")
    for depth in range(30):
        x = x + 0.1 * mx.sym.tanh(mx.sym.FullyConnected(x, num_hidden=WIDTH, name=f"fc{depth}"))
    arrays = random_arrays(x, data=(8, WIDTH))
    # Large weights that cancel each other: their rounding is what shows.
    arrays["fc17_weight"] += 2000 * np.repeat([[1, -1]], WIDTH // 2, 1)
    data = np.tile(draw(0)[:, : WIDTH // 2], 2)
    for name, values in arrays.items():  # so that the two halves of the stream stay equal
        if name != "fc17_weight":
            values[WIDTH // 2 :] = values[: WIDTH // 2]
    arrays["fc17_weight"][WIDTH // 2 :] = arrays["fc17_weight"][: WIDTH // 2]
    plan = Checkpoint(model_of(x, arrays)).plan("float16", tolerance=0.01, inputs=data)
    assert plan.curve[0].error > 0.01 and plan.passes <= 15
    assert [step.name for step in plan.kept if step.name.endswith("weight")] == ["fc17_weight"]
    assert "rounding the weights of fc17" in str(plan)


def test_a_tolerance_that_no_narrow_weight_meets():
    with pytest.raises(
        CannotRepair, match=r"nothing can be narrowed\. The smallest tolerance that a trial met"
    ):
        Checkpoint(tiny_model()).cast("float16", tolerance=1e-9)


def test_a_pin_that_defeats_the_tolerance(mx):
    with pytest.raises(CannotRepair, match="cannot be met with what is pinned"):
        between_dense_layers(mx, an_exp).cast(
            "float16", tolerance=0.01, inputs=draw(0), pin={"exp": "float16"}
        )


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_nothing_to_narrow(dtype):
    with pytest.raises(CannotRepair, match="Nothing can be narrowed"):
        Checkpoint(tiny_model("float16")).cast(dtype, tolerance=0.01)


def test_float64_to_float32(mx):
    original = between_dense_layers(
        mx, lambda S, x: op(S, "_minus_scalar", "down", x + 1e6, scalar=1e6)
    ).cast("float64")
    plan = original.plan("float32", tolerance=1e-4, inputs=draw(0))
    assert "down" in wide_operators(plan) and plan.narrow_share == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": {"wrong": draw(0)}}, "no input named wrong"),
        ({"inputs": [draw(0), draw(0)[:, :3]]}, "data"),
        ({"inputs": [draw(0), draw(0) * np.nan]}, "NaN"),
        ({"inputs": draw(0) * 3e38}, "reference itself gives NaN or inf.*first in first"),
        ({"tolerance": -1}, "tolerance"),
        ({"tolerance": float("nan")}, "tolerance"),
    ],
)
def test_bad_input_is_refused_before_any_trial(mx, options, message):
    heard = []
    progress = Progress(lambda text, share: heard.append(text))
    with pytest.raises(WrongCall, match=message):
        between_dense_layers(mx, a_cancellation).plan(
            "float16", **{"tolerance": 0.01, **options}, progress=progress
        )
    assert not any("Trial" in text for text in heard)


def test_progress_and_cancelling_and_no_files_left(mx, tmp_path, monkeypatch):
    original = between_dense_layers(mx, a_cancellation)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    progress = Progress(lambda text, share: "Trial" in text and progress.cancel())
    with pytest.raises(Cancelled):
        original.plan("float16", tolerance=0.01, inputs=map(draw, range(50)), progress=progress)
    assert original.cast("float16", tolerance=0.01, inputs=draw(0)).forward(draw(0)).error <= 0.01
    gc.collect()
    assert list(tmp_path.glob("mxinspect-search-*")) == []
