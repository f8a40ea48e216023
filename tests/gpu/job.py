"""The main job on a device, through the public calls and the worker, with the PyTorch engine.

    python -m tests.gpu.job [--device gpu|cpu]

It needs the package's dependencies and PyTorch. An assertion fails if a step does not do what it should.
"""

import argparse

import numpy as np

import mxinspect
from mxinspect.checkpoint import Checkpoint
from mxinspect.model import GraphBuilder, Model


def too_large():
    builder = GraphBuilder()
    data = builder.variable("data")
    grown = builder.add("UpSampling", "grow", data, scale=1 << 22, sample_type="nearest", num_args=1)
    return Checkpoint(Model(builder.finish([grown]), ())).with_inputs((1, 1, 8, 8))


def run(device):
    where = {"engine": "torch", "device": device}
    images = mxinspect.example("digits-inputs")
    labels = next(iter(np.load(mxinspect.example("digits-labels")).values()))

    fixed = mxinspect.load(mxinspect.example("mixed-dtypes")).fix()
    for dtype in ("float32", "float16", "bfloat16"):
        result = fixed.cast(dtype, prove=False).forward(images, **where)
        accuracy = np.mean(result.outputs[0].astype("float32").argmax(axis=1) == labels)
        print(f"{result}\nAccuracy in {dtype}: {accuracy:.1%}\n")
        assert result.ok and result.device.startswith(device) and accuracy > 0.9
        assert bool(result.emulated) == (device == "cpu" and dtype != "float32")
        assert bool(result.peak_bytes) == (device != "cpu")

    fragile = mxinspect.load(mxinspect.example("overflow"))
    broken = fragile.compare(fragile.cast("float16", prove=False), images, **where)
    plan = fragile.plan("float16", tolerance=0.01, inputs=images, **where)
    print(broken.summary, plan, sep="\n", end="\n\n")
    assert not broken.ok and broken.first_broken
    assert fragile.cast(plan).forward(images, **where).error <= 0.01

    exhausted = too_large().forward(**where)
    print(exhausted.failure)
    assert "ran out of memory at grow" in exhausted.failure
    assert fixed.forward(**where).ok


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", default="gpu")
    run(parser.parse_args().device)
