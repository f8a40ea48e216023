"""What running and proving a model costs, beside stock MXNet in one run. Linux only.

    python benchmarks/proofs.py [--net resnet152_v2] [--only processes|warm|large] [--repeats 5]

The net is from model_zoo, with random weights. Figures are medians, with the files in the page cache.

processes  Whole commands, as multiples of a process in which stock MXNet calls `imports` and makes one pass.
warm       A second call in one Python process, as multiples of a bare pass of stock MXNet.
large      A proved ONNX export of 480 MiB of weights, and of a chain of 18,000 nodes.

Memory is the largest sum, over a command and its workers, of their proportional set sizes, read every 20 ms.
"""

import argparse
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

from measure import ENVIRONMENT, IMPORT_MXNET, MXINSPECT, Command, cost_of, costs_of, print_table, python

START = f"import sys, time; {IMPORT_MXNET}\n"
MAKE_ZOO_NET = """
mx.random.seed(0)
net = mx.gluon.model_zoo.vision.get_model(sys.argv[2])
net.initialize(mx.init.Xavier())
net.hybridize()
net(mx.nd.ones((1, 3, 224, 224)))
net.export(sys.argv[1])
"""
MAKE_DENSE_NET = """
layers, width = map(int, sys.argv[2:])
x = mx.sym.var("data")
for _ in range(layers):
    x = x + 0.01 * mx.sym.FullyConnected(x, num_hidden=width, no_bias=True)
weights = {name: mx.nd.random.normal(0, width**-0.5, (width, width)) for name in x.list_arguments()[1:]}
mx.model.save_checkpoint(sys.argv[1], 0, x, weights, {})
"""
STOCK = """
net = mx.gluon.SymbolBlock.imports(sys.argv[1] + "-symbol.json", ["data"], sys.argv[1] + "-0000.params")
data = mx.nd.random.uniform(shape=(1, 3, 224, 224))
net(data).asnumpy()
"""
BARE_PASSES = """
for _ in range(int(sys.argv[2])):
    start = time.perf_counter()
    net(data).asnumpy()
    print(time.perf_counter() - start)
"""


def peak_mebibytes(command: Command) -> tuple[float, float]:
    """The seconds that it took, and its memory."""
    start, peak = time.perf_counter(), 0.0
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=ENVIRONMENT)
    while process.poll() is None:
        with suppress(OSError):  # a worker has just ended
            peak = max(peak, _mebibytes(process.pid))
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, peak


def _mebibytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    own = sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024
    children = (
        child for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()
    )
    return own + sum(_mebibytes(int(child)) for child in children)


def processes(prefix: str, repeats: int) -> None:
    stock, written = "Stock: `imports` and one pass", ["--overwrite", "-o"]
    commands = {
        stock: python(START + STOCK, prefix),
        "`run`": [MXINSPECT, "run", prefix],
        "`cast --to float16`, proved": [
            MXINSPECT,
            "cast",
            prefix,
            "--to",
            "float16",
            "--strict",
            *written,
            f"{prefix}_half",
        ],
        "`export` to ONNX, proved": [MXINSPECT, "export", prefix, "--strict", *written, f"{prefix}.onnx"],
    }
    costs = costs_of(commands, repeats)
    rows = [
        [
            job,
            f"{cost.seconds:.2f} s",
            f"{cost.seconds / costs[stock].seconds:.2f}",
            f"{peak_mebibytes(commands[job])[1]:.0f} MiB",
        ]
        for job, cost in costs.items()
    ]
    print_table(["Job", "Time", "Times stock's", "Memory"], rows)


def warm(prefix: str, repeats: int) -> None:
    import mxinspect

    passes = subprocess.check_output(
        python(START + STOCK + BARE_PASSES, prefix, str(3 * repeats)), env=ENVIRONMENT
    )
    bare, original = median(map(float, passes.split())), mxinspect.load(prefix)
    half = original.cast("float16", prove=False)
    jobs = {"`forward()`": original.forward, "`compare(half)`": lambda: original.compare(half)}
    rows = [["Stock: one pass", f"{bare:.3f} s", "1"]]
    for job, call in jobs.items():
        seconds = []
        for _ in range(repeats + 1):
            start = time.perf_counter()
            call()
            seconds.append(time.perf_counter() - start)
        rows.append([job, f"{median(seconds[1:]):.3f} s", f"{median(seconds[1:]) / bare:.1f}"])
    print_table(["Job", "Time", "Bare passes"], rows)


def large(prefix: str, _: int) -> None:
    rows = []
    for name, layers, width in ("480 MiB of weights", 30, 2048), ("18,000 nodes", 4500, 8):
        cost_of(python(START + MAKE_DENSE_NET, f"{prefix}_dense", str(layers), str(width)))
        export = [MXINSPECT, "export", f"{prefix}_dense", "--strict", "--overwrite", "-o", f"{prefix}.onnx"]
        seconds, mebibytes = peak_mebibytes(export)
        rows.append([name, f"{seconds:.1f} s", f"{mebibytes:,.0f} MiB"])
    print_table(["A proved ONNX export of", "Time", "Memory"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (processes, warm, large)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--net", default="resnet152_v2")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        cost_of(python(START + MAKE_ZOO_NET, f"{scratch}/net", options.net))
        for part in [parts[options.only]] if options.only else parts.values():
            part(f"{scratch}/net", options.repeats)


if __name__ == "__main__":
    main()
