"""check and cast beside stock MXNet, as whole processes.

    python benchmarks/files.py [FOLDER] [--repeats 5]

It measures each PREFIX-symbol.json under FOLDER that has a PREFIX-NNNN.params beside it. With no folder, the
checkpoint is model_zoo's resnet152_v2 with random weights, exported by MXNet (241 MB). Each figure is the
median of the repeats, with the files in the page cache. Our cast also flushes its files to the disk, which
MXNet's save does not; both replace the output of the run before. A job that ends in an error is not timed.
"""

import argparse
import glob
import subprocess
import tempfile
from pathlib import Path

from measure import IMPORT_MXNET, MXINSPECT, Command, cost_of, costs_of, print_table, python

START = f"import sys; {IMPORT_MXNET}\n"
EXPORT = """
net = mx.gluon.model_zoo.vision.resnet152_v2()
net.initialize(mx.init.Xavier())
net.hybridize()
net(mx.nd.ones((1, 3, 224, 224)))
net.export(sys.argv[1])
"""
# argv: the symbol file, the params file, and for a cast the file to write.
STOCK_CHECK = """
symbol, arrays = mx.sym.load(sys.argv[1]), mx.nd.load(sys.argv[2])
saved = {key.split(":")[-1]: array.dtype for key, array in arrays.items()}
symbol.infer_type(**{name: saved.get(name, "float32") for name in symbol.list_arguments()})
"""
STOCK_CAST = """
net = mx.gluon.SymbolBlock.imports(sys.argv[1], ["data"], sys.argv[2])
net.cast("float16")
net.collect_params().save(sys.argv[3])
"""
CHECK, CAST = "Stock: import, `sym.load`, `nd.load`, `infer_type`", "Stock: `imports`, `cast`, save"


def checkpoints(folder: Path) -> dict[Path, Path]:
    """Each symbol file, with the params file of its last epoch."""
    found = {}
    for symbol in sorted(folder.rglob("*-symbol.json")):
        prefix = glob.escape(symbol.name.removesuffix("symbol.json"))
        if epochs := list(symbol.parent.glob(f"{prefix}{'[0-9]' * 4}.params")):
            found[symbol] = max(epochs)
    return found


def jobs(symbol: Path, params: Path, scratch: str) -> dict[str, tuple[Command, str]]:
    """Each job's command, and the job of stock MXNet that it is held against."""
    files: Command = [symbol, "--params", params]
    to_half = ["--to", "float16", "--no-proof", "-o", f"{scratch}/half", "--overwrite"]
    return {
        CHECK: (python(START + STOCK_CHECK, symbol, params), CHECK),
        "`mxinspect check --quick`": ([MXINSPECT, "check", *files, "--quick"], CHECK),
        "`mxinspect check`": ([MXINSPECT, "check", *files], CHECK),
        CAST: (python(START + STOCK_CAST, symbol, params, f"{scratch}/stock.params"), CAST),
        "`mxinspect cast --to float16 --no-proof`": ([MXINSPECT, "cast", *files, *to_half], CAST),
    }


def measure(symbol: Path, params: Path, scratch: str, repeats: int) -> None:
    planned = jobs(symbol, params, scratch)
    working = {
        job: command
        for job, (command, _) in planned.items()
        if subprocess.run(command, capture_output=True).returncode == 0
    }
    costs, rows = costs_of(working, repeats), []
    for job, (_, stock) in planned.items():
        if job not in costs:
            rows.append([job, "ends in an error", "", "", ""])
        else:
            ratio = (
                f"{costs[stock].seconds / costs[job].seconds:.1f}" if job != stock and stock in costs else ""
            )
            rows.append([job, *costs[job].cells(), ratio])
    name = symbol.name.removesuffix("-symbol.json")
    print_table([f"Job, on {name}", "Time", "CPU time", "Peak memory", "Times as fast as stock"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.folder is None:
            cost_of(python(START + EXPORT, f"{scratch}/resnet152"))
        found = checkpoints(options.folder or Path(scratch))
        if not found:
            parser.error(f"{options.folder} holds no PREFIX-symbol.json with a PREFIX-NNNN.params beside it")
        for symbol, params in found.items():
            measure(symbol, params, scratch, options.repeats)


if __name__ == "__main__":
    main()
