"""No machine has every mix of frameworks and GPUs, so the order of `auto` is tested on described machines."""

import sys

import pytest

from mxinspect import Checkpoint, running
from mxinspect.backends.mxnet import BACKEND
from mxinspect.errors import MissingDependency, WrongCall
from mxinspect.model import GraphBuilder
from mxinspect.running import Choice, choosing
from tests.support.checkpoints import tiny_model

NO_KERNELS = {"cpu": None, "gpu:0": "No kernels."}
NO_GPU = {"cpu": None, "gpu": "No GPU."}
ONE_GPU = {"cpu": None, "gpu:0": None}
TWO_GPUS = {**ONE_GPU, "gpu:1": None}
ABSENT = {"cpu": "Not installed.", "gpu": "Not installed."}


@pytest.fixture
def machine(monkeypatch):
    def describe(**frameworks):
        frameworks.setdefault("onnx", ABSENT)

        def probe(engine, progress):
            found = [Choice(engine, device, engine, why) for device, why in frameworks[engine].items()]
            return choosing._Probe(found, frameworks[engine] is not ABSENT)

        monkeypatch.setattr(choosing, "_probe", probe)
        monkeypatch.setattr(choosing, "_lacks_gpu", lambda engine: None)

    return describe


@pytest.fixture
def hide(tmp_path, monkeypatch):
    """Make packages fail to import in the workers."""

    def hidden(*names):
        for name in names:
            (tmp_path / f"{name}.py").write_text(f"raise ModuleNotFoundError(\"No module named '{name}'\")")
        monkeypatch.syspath_prepend(tmp_path)

    return hidden


@pytest.mark.parametrize(
    ("mxnet", "torch", "asked", "chosen"),
    [
        (ONE_GPU, ONE_GPU, ("auto", "auto"), ("mxnet", "gpu:0")),
        (NO_KERNELS, ONE_GPU, ("auto", "auto"), ("torch", "gpu:0")),
        (NO_KERNELS, NO_GPU, ("auto", "auto"), ("mxnet", "cpu")),
        (ABSENT, NO_GPU, ("auto", "auto"), ("torch", "cpu")),
        (ONE_GPU, ONE_GPU, ("auto", "cpu"), ("mxnet", "cpu")),
        (ONE_GPU, NO_GPU, ("torch", "auto"), ("torch", "cpu")),
        (ONE_GPU, TWO_GPUS, ("auto", "gpu:1"), ("torch", "gpu:1")),
        ({**TWO_GPUS, "gpu:0": "No kernels."}, ABSENT, ("auto", "gpu"), ("mxnet", "gpu:1")),
    ],
)
def test_the_order_of_preference(machine, mxnet, torch, asked, chosen):
    machine(mxnet=mxnet, torch=torch)
    session = running.session(*asked)
    assert (session.engine, session.device) == chosen
    assert bool(session.notes) == (asked[1] == "auto" and chosen[1] == "cpu")


@pytest.mark.parametrize(
    ("others", "asked", "chosen"),
    [
        (NO_GPU, ("auto", "auto"), ("mxnet", "cpu")),
        (NO_GPU, ("auto", "gpu"), ("onnx", "gpu:0")),
        (NO_GPU, ("onnx", "auto"), ("onnx", "gpu:0")),
        (ABSENT, ("auto", "auto"), ("onnx", "gpu:0")),
        (ABSENT, ("auto", "cpu"), ("onnx", "cpu")),
    ],
)
def test_onnx_runtime_is_taken_only_where_no_other_engine_serves(machine, others, asked, chosen):
    machine(mxnet=others, torch=others, onnx=ONE_GPU)
    session = running.session(*asked)
    assert (session.engine, session.device) == chosen
    assert [choice.engine for choice in running.choices()][-2:] == ["onnx", "onnx"]


def test_a_gpu_that_is_not_there_is_an_error_with_every_reason(machine):
    machine(mxnet=NO_KERNELS, torch=ABSENT)
    with pytest.raises(WrongCall, match=r"No GPU can be used. No kernels. Not installed."):
        running.session("auto", "gpu")
    machine(mxnet=ABSENT, torch=TWO_GPUS)
    with pytest.raises(WrongCall, match=r"gpu:2 cannot be used. PyTorch sees only gpu:0 and gpu:1."):
        running.session("torch", "gpu:2")


def test_auto_passes_over_a_gpu_engine_that_lacks_an_operator(machine):
    machine(mxnet=NO_GPU, torch=ONE_GPU)
    builder = GraphBuilder()
    quantized = builder.finish([builder.add("_contrib_quantize_v2", "quantize", builder.variable("data"))])
    assert running.session(graph=tiny_model().graph).engine == "torch"
    assert running.session(device="gpu", graph=quantized).engine == "torch"
    session = running.session(graph=quantized)
    assert (session.engine, session.device) == ("mxnet", "cpu")
    assert "PyTorch cannot run quantize" in session.notes[0]


@pytest.mark.parametrize(
    ("engine", "device"), [("caffe", "cpu"), ("auto", "tpu"), ("auto", "gpu:-1"), ("auto", 0)]
)
def test_a_wrong_name_lists_the_right_ones(engine, device):
    with pytest.raises(WrongCall, match="choose auto"):
        running.forward(tiny_model(), engine=engine, device=device)


def test_without_a_gpu_auto_says_so_and_gpu_is_refused(engine, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    if sys.platform == "darwin" and engine == "torch":
        pytest.skip("Apple's GPU cannot be hidden")
    result = running.forward(tiny_model(), engine=engine)
    assert (result.ok, result.device) == (True, "cpu")
    assert "fell back to the CPU" in str(result)
    with pytest.raises(WrongCall, match=r"No GPU can be used.*(without CUDA|no GPU)"):
        running.forward(tiny_model(), engine=engine, device="gpu")


def test_without_mxnet_pytorch_does_the_work(hide):
    hide("mxnet")
    result = Checkpoint(tiny_model("float16")).forward(device="cpu", against=Checkpoint(tiny_model()))
    assert (result.ok, result.engine, result.emulated) == (True, "torch", ("float16",))
    reasons = {(choice.engine, choice.device): choice.unavailable for choice in running.choices()}
    assert "MXNet" in reasons["mxnet", "cpu"]
    assert reasons["torch", "cpu"] is None


def test_without_mxnet_and_pytorch_onnx_runtime_does_the_work(hide):
    hide("mxnet", "torch")
    result = Checkpoint(tiny_model("float16")).forward(device="cpu", against=Checkpoint(tiny_model()))
    assert (result.ok, result.engine, result.emulated) == (True, "onnx", ("float16",))
    assert 0 < result.error < 0.01


def test_without_any_framework_the_error_says_what_to_install(hide):
    hide("mxnet", "torch", "onnxruntime")
    with pytest.raises(MissingDependency, match=r"MXNet.*\[torch\].*\[onnx\]"):
        running.forward(tiny_model())
    with pytest.raises(MissingDependency, match=r"\[torch\]"):
        running.forward(tiny_model(), engine="torch", device="gpu")


def test_a_framework_that_crashes_on_import_is_unavailable(tmp_path, hide):
    hide("mxnet", "onnxruntime")
    (tmp_path / "torch.py").write_text("import os; os.abort()")
    with pytest.raises(MissingDependency, match=r"PyTorch does not start.*crashed"):
        running.forward(tiny_model())


def test_a_cuda_build_without_kernels_for_the_card_is_explained():
    said = "MapPlanKernel ErrStr:no kernel image is available for execution on the device"
    assert "holds no kernels for gpu:0" in BACKEND.gpu_refusal(said, "gpu:0")
    assert "driver is too old" in BACKEND.gpu_refusal("driver is too old")


def test_mxnet_running_out_of_gpu_memory_is_recognised(mx):
    from mxinspect.backends.mxnet.calls import failure

    error = mx.MXNetError("MXNetError: Memory allocation failed out of memory")
    assert str(failure(error)).startswith("The GPU ran out of memory")


@pytest.mark.parametrize("device", ["cuda", "cuda:0", "gpu(0)"])
def test_a_device_may_be_spelled_as_the_frameworks_do(machine, device):
    machine(mxnet=NO_GPU, torch=ONE_GPU)
    assert running.session(device=device).device == "gpu:0"
