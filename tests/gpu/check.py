"""Check the PyTorch engine on a device against stored outputs of stock MXNet.

    python -m tests.gpu.check [--device gpu:0|cpu]

It needs only PyTorch, NumPy and this checkout. Every operator and four small nets run in the device's own
float32, float16 and bfloat16 kernels, and each net's float16 result is compared with the CPU emulation too.
Exit status: 0 all agree, 1 some do not, 2 the device is not there.
"""

import argparse
import json
import math
import sys
from pathlib import Path

import numpy as np
import torch

from mxinspect import ops
from mxinspect.backends.torch import devices
from mxinspect.backends.torch.engine import load
from mxinspect.backends.torch.interpreter import Interpreter
from mxinspect.backends.torch.registry import Context
from mxinspect.backends.torch.tensors import DTYPES, to_tensor
from mxinspect.errors import RunFailed
from mxinspect.text import text_table
from tests.support.torch_cases import CASES, drawn
from tests.support.torch_nets import NETS, net_and_feeds
from tests.support.torch_oracle import error_of

STORED = Path(__file__).with_name("mxnet_outputs.npz")
SEEDS = range(3)
# The errors allowed. The narrow dtypes have 11 and 8 bits, so one rounding costs up to 0.0005 and 0.004.
FOR_OPERATORS = {"float32": 1e-4, "float16": 4e-3, "bfloat16": 3e-2}
FOR_NETS = {"float32": 1e-4, "float16": 1e-2, "bfloat16": 6e-2}
AGAINST_EMULATION = 4e-3


def stored_outputs():
    with np.load(STORED) as stored:
        shapes, values = json.loads(stored["shapes"].item()), iter(stored["values"])
    return {
        name: [np.fromiter(values, "float32", math.prod(shape)).reshape(shape) for shape in outputs]
        for name, outputs in shapes.items()
    }


def computed(graph, values, narrow, dtype, device):
    """The outputs with the `narrow` variables in `dtype`. NumPy has no bfloat16, so PyTorch converts."""
    tensors = {
        name: to_tensor(x).to(device, DTYPES[dtype] if name in narrow else None) for name, x in values.items()
    }
    with torch.inference_mode(), devices.full_precision():
        return [y.cpu().double().numpy() for y in Interpreter(graph).run(tensors, Context(device))]


def operator_errors(dtype, device, stored):
    """The error of each case, or why it did not run."""
    for op in CASES:
        for seed in SEEDS:
            case = drawn(op, seed)
            graph = case.model().graph
            accepted = ops.signature_of(graph.nodes[-1]).accepts or [dtype]
            wants_float64 = "float64" in case.attrs.values() and device.type == "mps"
            if dtype not in accepted or wants_float64 or (dtype != "float32" and not case.floats()):
                continue
            try:
                yield (
                    case,
                    error_of(
                        computed(graph, case.feeds(), case.floats(), dtype, device), stored[f"{op} {seed}"]
                    ),
                )
            except RunFailed as error:
                yield f"{case} ({error})", math.inf


def net_errors(name, device, reference):
    """(dtype, what it is compared with, error, error allowed)"""
    model, feeds = net_and_feeds(name)
    values = {**{array.name: array.values() for array in model.arrays}, **feeds}
    narrow = {name for name, x in values.items() if x.dtype == "float32" and not name.startswith("batchnorm")}
    half = model._replace(arrays=tuple(x.astype("float16") if x.name in narrow else x for x in model.arrays))
    half_feeds = {name: x.astype("float16") if name in narrow else x for name, x in feeds.items()}
    native = load(half, device, ["float16"]).run(half_feeds)
    emulated = load(half, torch.device("cpu"), []).run(half_feeds)
    outputs = {
        "float32": load(model, device, []).run(feeds),
        "float16": native,
        "bfloat16": computed(model.graph, values, narrow, "bfloat16", device),
    }
    for dtype, allowed in FOR_NETS.items():
        yield dtype, "MXNet", error_of(outputs[dtype], reference), allowed
    yield "float16", "CPU emulation", error_of(native, emulated), AGAINST_EMULATION


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", default="gpu:0")
    name, found = parser.parse_args().device, devices.listed()
    chosen = next((one for one in found if one.name in (name, f"{name}:0") and not one.unavailable), None)
    if chosen is None:
        reasons = [one.unavailable or f"There is {one.name}." for one in found]
        print(f"There is no device {name}.", *reasons, file=sys.stderr)
        return 2
    device, stored, rows = devices.named(chosen.name), stored_outputs(), []
    print(f"{chosen.label}, PyTorch {torch.__version__}, NumPy {np.__version__}")
    for dtype, allowed in FOR_OPERATORS.items():
        errors = list(operator_errors(dtype, device, stored))
        for case, error in errors:
            if error > allowed:
                print(f"FAIL {dtype} {case}: {error:.2g}")
        rows.append((f"{len(errors)} operator cases", dtype, "MXNet", max(e for _, e in errors), allowed))
    rows += [(name, *row) for name in NETS for row in net_errors(name, device, stored[name])]
    verdicts = ["ok" if error <= allowed else "FAIL" for *_, error, allowed in rows]
    header = "what", "dtype", "against", "error", "allowed", ""
    print(text_table(header, [(*row, verdict) for row, verdict in zip(rows, verdicts, strict=True)]))
    return int("FAIL" in verdicts)


if __name__ == "__main__":
    sys.exit(main())
