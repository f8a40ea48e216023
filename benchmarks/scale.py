"""How time and memory grow with the graph, the params file and the number of checkpoints.

    python benchmarks/scale.py [--repeats 3] [--gigabytes 2] [--only nodes|size|fleet]

The graphs are chains of FullyConnected and relu, of 5,000 and 50,000 nodes with the variables. The large
file has eight float32 arrays, one of which is half of it; it needs twice its size in the temporary folder.
Each figure is the median of whole processes. Start-up flatters a ratio, so it is also given net of the same
job on a chain of four, or on two checkpoints. The fleets are of 100 and 1,000 chains of 40 nodes, in one
folder and in a folder each. Every tenth has the arrays of the one before it, and every tenth needs a fix.
"""

import argparse
import tempfile

from measure import IMPORT_MXNET, MXINSPECT, Command, Cost, cost_of, costs_of, print_table, python

# argv: the prefix, then the width of the input and of each layer.
MAKE = """
import sys
import numpy as np
from mxinspect import formats
from mxinspect.model import Array, GraphBuilder, Model

values = np.random.default_rng(0).uniform(-0.1, 0.1, 1 << 18).astype("float32")

class Repeated:
    def __init__(self, size):
        self.size = size

    def chunks(self):
        return (values[: self.size - start] for start in range(0, self.size, values.size))

builder, arrays = GraphBuilder(), []
x = builder.variable("data")
widths = [int(width) for width in sys.argv[2].split(",")]
for i, (columns, rows) in enumerate(zip(widths, widths[1:])):
    weight, bias = builder.variable(f"fc{i}_weight"), builder.variable(f"fc{i}_bias")
    x = builder.add("FullyConnected", f"fc{i}", x, weight, bias, num_hidden=rows)
    x = builder.add("Activation", f"relu{i}", x, act_type="relu")
    arrays.append(Array(f"fc{i}_weight", "float32", (rows, columns), Repeated(rows * columns), "arg"))
    arrays.append(Array(f"fc{i}_bias", "float32", (rows,), Repeated(rows), "arg"))
formats.save_model(Model(builder.finish([x]), tuple(arrays)), sys.argv[1])
"""
# argv: the folder, how many checkpoints, and what follows each one's number in its prefix.
MAKE_FLEET = """
import sys
import numpy as np
from mxinspect import formats
from mxinspect.model import Array, GraphBuilder, Model

builder, shapes = GraphBuilder(), {}
x = builder.variable("data")
for i in range(10):
    own = {f"fc{i}_weight": (32, 32), f"fc{i}_bias": (32,)}
    x = builder.add("FullyConnected", f"fc{i}", x, *map(builder.variable, own), num_hidden=32)
    x = builder.add("Activation", f"relu{i}", x, act_type="relu")
    shapes |= own
graph = builder.finish([x])
for number in range(int(sys.argv[2])):
    random, kind = np.random.default_rng(number - (number % 10 == 1)), None if number % 10 == 5 else "arg"
    arrays = [Array.of(name, random.random(shape, "float32"), kind) for name, shape in shapes.items()]
    formats.save_model(Model(graph, tuple(arrays)), f"{sys.argv[1]}/net{number}{sys.argv[3]}")
"""
STOCK = f"""
import sys; {IMPORT_MXNET}
symbol, args, auxs = mx.model.load_checkpoint(sys.argv[1], 0)
symbol.infer_type(data="float32")
"""
NODES_PER_LAYER = 4


def jobs(prefix: str, widths: list[int]) -> dict[str, Command]:
    cost_of(python(MAKE, prefix, ",".join(map(str, widths))))
    to_half = ["--to", "float16", "--no-proof", "-o", f"{prefix}-half", "--overwrite"]
    return {
        "`mxinspect check --quick`": [MXINSPECT, "check", prefix, "--quick"],
        "`mxinspect check`": [MXINSPECT, "check", prefix],
        "`mxinspect cast --to float16 --no-proof`": [MXINSPECT, "cast", prefix, *to_half],
        "Stock: `load_checkpoint`, `infer_type`": python(STOCK, prefix),
    }


def growth(least: Cost, small: Cost, large: Cost) -> list[str]:
    start, short, long = least.seconds, small.seconds, large.seconds
    net = f"{(long - start) / (short - start):.1f}" if short > 1.2 * start else "too close to tell"
    return [f"{short:.3f} s", f"{long:.3f} s", f"{long / short:.1f}", net]


def nodes(folder: str, repeats: int) -> None:
    least, small, large = (
        costs_of(jobs(f"{folder}/chain{count}", [4] * (count // NODES_PER_LAYER + 1)), repeats)
        for count in (4, 5_000, 50_000)
    )
    rows = [[job, *growth(least[job], small[job], large[job])] for job in small]
    print_table(["Job", "5,000 nodes", "50,000 nodes", "Ratio", "Net of start-up"], rows)


def size(folder: str, repeats: int, gigabytes: float) -> None:
    side = round((gigabytes * 1e9 / 4 / 2) ** 0.5)
    costs = costs_of(jobs(f"{folder}/large", [side, side, side // 2, side // 2, side // 2]), repeats)
    rows = [[job, *cost.cells()] for job, cost in costs.items()]
    print_table([f"Job, on {gigabytes:g} GB", "Time", "CPU time", "Peak memory"], rows)


def fleet_jobs(folder: str, count: int, ending: str) -> dict[str, Command]:
    cost_of(python(MAKE_FLEET, folder, str(count), ending))
    return {
        "`check FOLDER`": [MXINSPECT, "check", folder],
        "`check FOLDER --csv`": [MXINSPECT, "check", folder, "--csv", f"{folder}.csv", "--overwrite"],
        "`fix FOLDER`": [MXINSPECT, "fix", folder, "-o", f"{folder}-mended", "--overwrite"],
    }


def fleet(folder: str, repeats: int) -> None:
    rows = []
    for layout, ending in ("one folder", ""), ("a folder each", "/model"):
        least, small, large = (
            costs_of(fleet_jobs(f"{folder}/{count} in {layout}", count, ending), repeats)
            for count in (2, 100, 1_000)
        )
        for job in small:
            memory = [f"{costs[job].mebibytes:.0f} MiB" for costs in (small, large)]
            rows.append([f"{job}, {layout}", *growth(least[job], small[job], large[job]), *memory])
    print_table(["Job", "100", "1,000", "Ratio", "Net of start-up", "Peak at 100", "Peak at 1,000"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--gigabytes", type=float, default=2)
    parser.add_argument("--only", choices=["nodes", "size", "fleet"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.only in (None, "nodes"):
            nodes(folder, options.repeats)
        if options.only in (None, "size"):
            size(folder, options.repeats, options.gigabytes)
        if options.only in (None, "fleet"):
            fleet(folder, options.repeats)


if __name__ == "__main__":
    main()
