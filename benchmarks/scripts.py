"""What the extension and the patch cost a program that does not need them.

    python benchmarks/scripts.py [--repeats N] [--steps N]      (needs MXNet and IPython)

The extension is timed inside a new IPython that has not imported MXNet. A float32 training step is timed in
one process, in which stock and patched MXNet take turns on one net. "Patched" has all that the
extension puts in force. Figures are medians, and the change is the median over those pairs of steps.
"""

import argparse
import subprocess
import time
from contextlib import closing, nullcontext
from statistics import median

from measure import ENVIRONMENT, MXINSPECT, costs_of, print_table, python

from mxinspect.gluon.framework import import_mxnet
from mxinspect.scripts.session import Session

LOAD_EXTENSION = """
import time
from IPython.core.interactiveshell import InteractiveShell
shell, start = InteractiveShell.instance(), time.perf_counter()
shell.run_line_magic("load_ext", "mxinspect")
print(time.perf_counter() - start)
"""
WARM_UP = 3


def print_start_up(repeats):
    loads = [
        float(subprocess.check_output(python(LOAD_EXTENSION), env=ENVIRONMENT)) for _ in range(repeats + 1)
    ]
    costs = costs_of({"plain": python("pass"), "ours": [MXINSPECT, "python", "-c", "pass"]}, repeats)
    added = {
        "`%load_ext mxinspect`": median(loads[1:]),
        "`mxinspect python`, over `python`": costs["ours"].seconds - costs["plain"].seconds,
    }
    print_table(["Before MXNet is imported", "Adds"], [[name, f"{x:.3f} s"] for name, x in added.items()])


def perceptron(mx):
    net = mx.gluon.nn.HybridSequential()
    net.add(*(mx.gluon.nn.Dense(256, "relu") for _ in range(3)), mx.gluon.nn.Dense(10))
    return net, (64, 784)


def resnet(mx):
    return mx.gluon.model_zoo.vision.resnet18_v1(classes=10), (8, 3, 32, 32)


def training_step(mx, make, hybridized):
    net, shape = make(mx)
    net.initialize()
    net.hybridize(hybridized)
    trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.001})
    loss = mx.gluon.loss.SoftmaxCrossEntropyLoss()
    data, labels = mx.nd.random.uniform(shape=shape), mx.nd.zeros(shape[0])

    def step():
        start = time.perf_counter()
        with mx.autograd.record():
            losses = loss(net(data), labels)
        losses.backward()
        trainer.step(shape[0])
        losses.mean().asscalar()
        mx.nd.waitall()
        return time.perf_counter() - start

    return step


def training_row(mx, make, hybridized, steps):
    step, times = training_step(mx, make, hybridized), {False: [], True: []}
    for turn in range(WARM_UP + steps):
        for is_patched in (turn % 2 == 0, turn % 2 == 1):
            with closing(Session()) if is_patched else nullcontext():
                step()  # replacing methods empties Python's caches, which a real run pays for only once
                times[is_patched].append(step())
    stock, patched = times[False][WARM_UP:], times[True][WARM_UP:]
    change = median(ours / theirs for ours, theirs in zip(patched, stock, strict=True)) - 1
    name = f"{make.__name__}, {'hybridized' if hybridized else 'imperative'}"
    return [name, f"{median(stock) * 1000:.2f} ms", f"{median(patched) * 1000:.2f} ms", f"{change:+.1%}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument(
        "--steps", type=int, default=30, help="of the ResNet; the perceptron takes 20 times more"
    )
    options = parser.parse_args()
    print_start_up(options.repeats)
    mx = import_mxnet()
    rows = (
        training_row(mx, make, hybridized, steps)
        for make, steps in ((perceptron, 20 * options.steps), (resnet, options.steps))
        for hybridized in (False, True)
    )
    print_table(["float32 training step", "Stock", "Patched", "Change"], rows)


if __name__ == "__main__":
    main()
