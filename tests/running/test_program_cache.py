"""A worker keeps a program for as long as its model is the same."""

import pickle

import numpy as np
import pytest

import mxinspect
from mxinspect import casting, inference
from mxinspect.model import InputSpec
from mxinspect.running import Runtime, program_cache
from tests.support.checkpoints import TINY_INPUT, tiny_model, write

IMAGE = np.random.RandomState(0).rand(*TINY_INPUT).astype("float32")


def sent(model):
    """As it reaches a worker."""
    return pickle.loads(pickle.dumps(model))


@pytest.fixture
def runtime():
    return Runtime("onnx", lambda *_: None)


@pytest.fixture
def model(tmp_path):
    return mxinspect.load(write(tiny_model(), tmp_path), inputs=IMAGE)._model


def test_the_same_model_is_loaded_once_whatever_its_inputs_hold(runtime, model):
    half = casting.plan_cast(model, "float16")._model
    first = [runtime.load(sent(x)) for x in (model, half)]
    runtime.reset("cpu")
    other_values = model._replace(inputs={"data": model.inputs["data"]._replace(values=IMAGE + 1)})
    assert first[0] is not first[1]
    assert [runtime.load(sent(x)) for x in (other_values, half)] == first


def test_other_inputs_or_arrays_in_memory_are_loaded_anew(runtime, model):
    assert runtime.load(model) is not runtime.load(model._replace(inputs={"data": InputSpec((2, 3, 8, 8))}))
    assert runtime.load(tiny_model()) is not runtime.load(tiny_model())


def test_a_file_that_changed_is_never_answered_from_memory(runtime, model, tmp_path):
    (before,) = runtime.load(sent(model)).run({"data": IMAGE})
    again = mxinspect.load(write(tiny_model(seed=1), tmp_path), inputs=IMAGE)._model
    assert not np.allclose(runtime.load(sent(again)).run({"data": IMAGE})[0], before)
    with pytest.raises(mxinspect.UnreadableFile, match="changed on disk"):
        runtime.load(sent(model)).run({"data": IMAGE})


def test_the_oldest_makes_room(runtime, model, monkeypatch):
    monkeypatch.setattr(program_cache, "MOST_BYTES", sum(array.nbytes for array in model.arrays))
    first = runtime.load(model)
    assert runtime.load(model) is first
    runtime.load(tiny_model())
    assert runtime.load(model) is not first


@pytest.mark.parametrize("engine", ["mxnet", "torch", "onnx"])
def test_runs_and_traces_in_turn_give_the_same(request, engine, model):
    """MXNet's two ways to run share the weights, which oneDNN lays out anew."""
    if engine == "mxnet":
        request.getfixturevalue("mx")
    program, feeds = Runtime(engine, lambda *_: None).load(model), {"data": IMAGE}
    tensors = list(inference.infer(model).dtypes)
    traced, (output,) = dict(program.trace(feeds, tensors)), program.run(feeds)
    for tensor, values in program.trace(feeds, tensors):
        np.testing.assert_allclose(values, traced[tensor], atol=1e-6)
    assert np.array_equal(program.run(feeds)[0], output)
