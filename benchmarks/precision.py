"""The precision search beside MXNet's AMP and its stock cast.

    python benchmarks/precision.py FOLDER [--tolerance 0.002] [--shape 1x3x160x160] [--top 1] [--only PART]

It measures each sound checkpoint under FOLDER that has its arrays and one input. A shape that is not
given is guessed.

peers: each method makes a float16 checkpoint, and each is measured against the original by the same
`compare`, on the CPU with float16 emulated. The search gets 4 seeded batches of one image; "fresh" is the
error on 4 others of the same kind. Pixels are uniform in [0, TOP). Where an inputs.npz lies beside a
checkpoint, the search gets that one batch, and the fresh one is uniform in its range.
Sizes are of the .params file. Times leave out imports and the start of the worker.

seeds: the search alone, for ten seeds. Each has its own uniform inputs, and its own fresh ones.

cost: ResNet-50 with seeded random weights, at a tolerance that the plain cast meets and at half of the plain
cast's error. A search is counted in passes, and timed in bare emulated passes of the plain cast.
"""

import argparse
import logging
import os
import re
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from checkpoints import checkpoints_under, sizes_of

import mxinspect
from mxinspect import checks, formats, inference
from mxinspect.gluon.framework import import_mxnet
from mxinspect.inference.inputs.guessing import guess_shapes
from mxinspect.search.costs import multiply_adds, narrow_share

ON_THE_CPU = {"engine": "mxnet", "device": "cpu"}


def uniform(shape, top, seed):
    return [np.random.default_rng([seed, n]).random(shape, "float32") * top for n in range(4)]


def subjects_under(folder, shape, top):
    """Name, the two files, the inputs that the search gets, and fresh ones."""
    for name, model in checkpoints_under(folder):
        is_sound = all(finding.severity != "error" for finding in checks.check(model, quick=True))
        if not (is_sound and model.graph and model.arrays and len(inference.infer(model).inputs) == 1):
            print(f"Left out {name}: it is not a sound checkpoint with one input.", file=sys.stderr)
            continue
        files, own = [model.symbol_path, model.params_path], Path(model.symbol_path).with_name("inputs.npz")
        if own.exists():
            (data,) = np.load(own).values()
            fresh = np.random.default_rng(1).uniform(data.min(), data.max(), data.shape).astype(data.dtype)
            yield name, files, [data], [fresh]
        else:
            (sizes,) = [shape] if shape else guess_shapes(model).inputs.values()
            yield name, files, uniform(sizes, top, 0), uniform(sizes, top, 1)


def by_amp(mx, files, prefix):
    from mxnet.contrib import amp

    symbol = mx.sym.load(files[0])
    saved = {re.sub("^(arg|aux):", "", key): x for key, x in mx.nd.load(files[1]).items()}
    args, auxs = (
        {name: saved[name] for name in names if name in saved}
        for names in (symbol.list_arguments(), symbol.list_auxiliary_states())
    )
    converted = amp.convert_model(symbol, args, auxs, cast_optional_params=True)
    mx.model.save_checkpoint(prefix, 0, *converted, remove_amp_cast=False)


def by_stock_cast(mx, files, prefix):
    inputs = [item.name for item in inference.infer(formats.open_model(*files)).inputs]
    block = mx.gluon.SymbolBlock.imports(files[0], inputs, files[1], ignore_extra=True)
    block.cast("float16")
    mx.sym.load(files[0]).save(f"{prefix}-symbol.json")
    mx.nd.save(f"{prefix}-0000.params", {name: p.data() for name, p in block.collect_params().items()})


def timed(work, *args, **options):
    start = time.perf_counter()
    return work(*args, **options), time.perf_counter() - start


def share_in_float16(checkpoint, batch):
    model = checkpoint.with_inputs(batch.shape)._model
    dtypes = {
        tensor.node: dtype for tensor, dtype in inference.infer(model).dtypes.items() if not tensor.output
    }
    return narrow_share(multiply_adds(model.graph, guess_shapes(model).tensors), dtypes, "float16")


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def beside_peers(mx, subjects, tolerance, folder):
    row("model", "method", "error", "fresh", "file", "multiply-adds in float16", "time")
    row(*["---"] * 7)
    for name, files, seen, fresh in subjects:
        original = mxinspect.load(*files)
        original.forward(seen[0], **ON_THE_CPU)  # starts the worker

        def by_search(mx, files, prefix, seen=seen):
            mxinspect.load(*files).cast("float16", tolerance=tolerance, inputs=seen, **ON_THE_CPU).save(
                prefix
            )

        methods = {
            'stock cast("float16")': by_stock_cast,
            "amp.convert_model": by_amp,
            f"search, {tolerance}": by_search,
        }
        for label, method in methods.items():
            prefix = os.path.join(tempfile.mkdtemp(dir=folder), "half")
            seconds = timed(method, mx, files, prefix)[1]
            half = mxinspect.load(prefix)
            half = half.fix() if len(half.mismatches()) else half  # the stock cast leaves the graph as it was
            errors = [original.compare(half, inputs, **ON_THE_CPU).error for inputs in (seen, fresh)]
            size = os.path.getsize(f"{prefix}-0000.params") / os.path.getsize(files[1])
            share = share_in_float16(half, seen[0])
            row(name, label, *(f"{e:.2g}" for e in errors), f"{size:.0%}", f"{share:.0%}", f"{seconds:.2f} s")


def on_ten_seeds(subjects, tolerance, top, folder):
    row("model", "within the tolerance", "fresh", "file", "with a held-out error")
    row(*["---"] * 5)
    for name, files, (batch, *_), _ in subjects:
        original, errors, sizes, held_out = mxinspect.load(*files), [], [], 0
        for seed in range(10):
            given, fresh = (uniform(batch.shape, top, 2 * seed + n) for n in (0, 1))
            plan = original.plan("float16", tolerance=tolerance, inputs=given, **ON_THE_CPU)
            saved = original.cast(plan).save(os.path.join(folder, "seeded"), overwrite=True)
            errors.append(original.compare(saved[0], fresh, **ON_THE_CPU).error)
            sizes.append(os.path.getsize(saved[1]) / os.path.getsize(files[1]))
            held_out += plan.held_out_error is not None
        within = sum(error <= tolerance for error in errors)
        row(
            name,
            f"{within} of 10",
            f"{min(errors):.2g} to {max(errors):.2g}",
            f"{min(sizes):.0%} to {max(sizes):.0%}",
            f"{held_out} of 10",
        )


def cost_of_a_search(mx, folder):
    mx.random.seed(0)
    net = mx.gluon.model_zoo.vision.resnet50_v1()
    net.initialize(mx.init.Xavier(magnitude=2))
    net.hybridize()
    net(mx.nd.zeros((1, 3, 224, 224))).wait_to_read()
    net.export(f"{folder}/resnet50")
    original = mxinspect.load(f"{folder}/resnet50")
    original.cast("float16", prove=False).save(f"{folder}/half")
    half = mxinspect.load(f"{folder}/half")
    row("ResNet-50, batch", "tolerance", "error", "file", "passes", "time", "in bare passes")
    row(*["---"] * 7)
    for batch in (1, 8):
        data = np.random.default_rng(0).random((batch, 3, 224, 224), "float32")
        bare = min(half.forward(data, **ON_THE_CPU).seconds for _ in range(3))
        tolerance = 0.01
        for _ in range(2):
            plan, seconds = timed(original.plan, "float16", tolerance=tolerance, inputs=data, **ON_THE_CPU)
            outcome = f"{tolerance:.2g}", f"{plan.error:.2g}", f"{plan.size_after / plan.size_before:.0%}"
            row(
                str(batch),
                *outcome,
                str(plan.passes),
                f"{seconds:.1f} s",
                f"{seconds / bare:.1f}",
            )
            tolerance = plan.curve[0].error / 2


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tolerance", type=float, default=0.002)
    parser.add_argument("--shape", type=sizes_of)
    parser.add_argument("--top", type=float, default=1)
    parser.add_argument("--only", nargs="+", choices=("peers", "seeds", "cost"), metavar="PART")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    mx = import_mxnet()
    subjects = list(subjects_under(options.folder, options.shape, options.top))
    with tempfile.TemporaryDirectory() as folder:
        parts = {
            "peers": lambda: beside_peers(mx, subjects, options.tolerance, folder),
            "seeds": lambda: on_ten_seeds(subjects, options.tolerance, options.top, folder),
            "cost": lambda: cost_of_a_search(mx, folder),
        }
        for part in options.only or parts:
            parts[part]()
            print()


if __name__ == "__main__":
    main()
