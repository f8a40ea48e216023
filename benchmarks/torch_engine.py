"""The PyTorch engine beside torch.nn layers written by hand, and beside MXNet, on ResNet-50.

    python -m benchmarks.torch_engine [--device cpu|gpu:0]

It runs float32 at batch 1 on a CPU, and each float dtype at batch 32 on a GPU.

Method: all contenders hold the same seeded weights, and their outputs must agree. Each is warmed up; then
they take turns, and the median pass counts. A pass goes from an input on the device to a synchronised
output there. TF32 is off for all. On both sides BatchNorm's arrays stay float32, as MXNet requires.
MXNet, through SymbolBlock, is measured on the CPU when it is installed.
"""

import argparse
import importlib.util
import statistics
import sys
import time

import numpy as np
import torch
from torch import nn

from benchmarks.measure import print_table
from mxinspect import casting, gluon
from mxinspect.backends.torch import devices, to_module
from mxinspect.backends.torch.engine import TorchProgram
from mxinspect.backends.torch.tensors import DTYPES, to_array
from mxinspect.gluon.framework import import_mxnet
from mxinspect.model import Model
from mxinspect.text import size_text
from tests.support.torch_nets import resnet, with_random_weights
from tests.support.torch_oracle import error_of

AGREEMENT = {"float32": 1e-4, "float16": 1e-2, "bfloat16": 6e-2}


def normalized(channels: int, filters: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(channels, filters, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(filters)]


class Bottleneck(nn.Module):
    def __init__(self, channels: int, inner: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *normalized(channels, inner, 1),
            nn.ReLU(inplace=True),
            *normalized(inner, inner, 3, stride),
            nn.ReLU(inplace=True),
            *normalized(inner, 4 * inner, 1),
        )
        same = channels == 4 * inner
        self.shortcut = nn.Identity() if same else nn.Sequential(*normalized(channels, 4 * inner, 1, stride))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.body(x).add_(self.shortcut(x)).relu_()


def by_hand(model: Model, dtype: str) -> nn.Module:
    layers, channels = [*normalized(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)], 64
    for stage, count in enumerate((3, 4, 6, 3)):
        for block in range(count):
            layers.append(Bottleneck(channels, 64 << stage, 2 if stage and not block else 1))
            channels = 256 << stage
    net = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 1000))
    keys = [key for key in net.state_dict() if not key.endswith("num_batches_tracked")]
    saved = {key: torch.from_numpy(x.values()) for key, x in zip(keys, model.arrays or (), strict=True)}
    net.load_state_dict(saved, strict=False)
    for layer in net.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            layer.to(DTYPES[dtype])
    return net.eval()


def row(model: Model, dtype: str, batch: int, device: torch.device, passes: int) -> list[str]:
    data = torch.from_numpy(np.random.RandomState(0).rand(batch, 3, 224, 224)).to(DTYPES[dtype])
    cast, feeds, x = casting.plan_cast(model, dtype)._model, {"data": to_array(data)}, data.to(device)
    program = TorchProgram(cast, device)
    peak = program.measure(feeds).peak_bytes  # while nothing else is on the device
    values, layers, module = (
        program.on_device(feeds),
        by_hand(model, dtype).to(device),
        to_module(cast).to(device),
    )
    contenders = {
        "layers": lambda: layers(x),
        "engine": lambda: program.compute(values)[0],
        "module": lambda: module(x),
    }
    if device.type == "cpu" and importlib.util.find_spec("mxnet"):
        mx = import_mxnet()
        block, same = gluon.block_of_model(cast, mx.cpu()), mx.nd.array(feeds["data"])
        contenders["MXNet"] = lambda: torch.from_numpy(block(same).asnumpy())
    times: dict[str, list[float]] = {name: [] for name in contenders}
    with torch.inference_mode(), devices.full_precision():
        expected = to_array(layers(x))
        for name, run in contenders.items():
            if (error := error_of([to_array(run())], [expected])) > AGREEMENT[dtype]:
                sys.exit(f"In {dtype}, {name} differs from the layers by {error:.2g}.")
        for _ in range(3 + passes):
            for name, run in contenders.items():
                start = time.perf_counter()
                run()
                devices.synchronize(device)
                times[name].append(time.perf_counter() - start)
    median = {name: statistics.median(seconds[3:]) for name, seconds in times.items()}
    cells = [
        f"{median[name] * 1000:.2f} ms" if name in median else "-" for name in (*list(median)[:3], "MXNet")
    ]
    ratio = median["engine"] / median["layers"]
    return [dtype, str(batch), *cells, f"{ratio:.2f}", size_text(peak) if peak else "-"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    usable = {one.name: one.label for one in devices.listed() if not one.unavailable}
    parser.add_argument("--device", default="cpu", choices=usable)
    parser.add_argument("--passes", type=int, default=30)
    options = parser.parse_args()
    device = devices.named(options.device)
    model = with_random_weights(resnet(), {"data": (1, 3, 224, 224)})
    runs = (
        [("float32", 1)]
        if device.type == "cpu"
        else [(d, 32) for d in ("float32", *devices.native_dtypes(device))]
    )
    print(f"ResNet-50 on {usable[options.device]}, PyTorch {torch.__version__}.\n")
    print_table(
        [
            "dtype",
            "batch",
            "torch.nn",
            "engine",
            "to_torch()",
            "MXNet",
            "engine / torch.nn",
            "engine's peak memory",
        ],
        [row(model, dtype, batch, device, options.passes) for dtype, batch in runs],
    )


if __name__ == "__main__":
    main()
