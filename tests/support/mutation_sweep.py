"""Changes one attribute or one input's shape in each operator's samples, and asks who refuses the node.

A program, since MXNet aborts on some of them: `python -m tests.support.mutation_sweep COUNT SEED OP ...`.
"""

import faulthandler
import itertools
import json
import multiprocessing
import os
import random
import resource
import signal
import sys
from typing import NamedTuple

from mxinspect import ops
from mxinspect.gluon.framework import import_mxnet
from mxinspect.inference.shapes import solve
from tests.support.kernel_sweep import one_node, run, samples_with_shapes, values_of_shape
from tests.support.shape_oracle import stock_shapes

INTEGERS = [0, 1, 2, 3, 5, 9, -1, -2, -5]
# They choose a dtype, a device or the number of inputs, which other tests cover.
LEFT_ALONE = ("dtype", "out_dtype", "out_type", "ctx", "stype", "forward_stype", "num_args", "num_arrays")


class Case(NamedTuple):
    op: str
    attrs: dict
    shapes: list
    change: str = ""  # the attribute's name, or "shape"
    inference_only: bool = False

    def graph(self):
        return one_node(self.op, self.attrs, len(self.shapes))

    def given(self):
        return {f"x{position}": tuple(shape) for position, shape in enumerate(self.shapes)}


def our_refusal(case):
    """Empty if we take the node."""
    graph = case.graph()
    refusals = [str(error) for error in ops.bad_attributes(graph.nodes[-1])]
    return next(iter(refusals + [x.reason for x in solve(graph, case.given()).conflicts]), "")


def stock_refusal(mx, case):
    """Empty if MXNet runs the node. Many kernels refuse what their shape inference let through."""
    if case.inference_only:
        return "" if stock_shapes(mx, case.graph(), case.given()) else "infers no shapes"
    values = {name: values_of_shape(shape) for name, shape in case.given().items()}
    if "ROI" in case.op:  # regions that are valid in any picture
        values["x1"] = values["x1"] * 0 + range(case.shapes[1][-1])
    if "eig" in case.op:  # real eigenvalues
        values["x0"] = values["x0"] * 0
    try:
        run(mx, case.graph(), values, "float32")
    except (mx.MXNetError, ValueError, MemoryError) as error:
        return " ".join(str(error).split())[-230:] or "fails"
    return ""


def changed_tuple(rng, sizes, new_size):
    """One size replaced, dropped or added."""
    at = rng.randrange(len(sizes) or 1)
    before, after = tuple(sizes[:at]), tuple(sizes[at + 1 :])
    replaced = (*before, new_size, *after)
    return rng.choice([replaced, replaced, replaced, before + after, (*sizes, new_size)])


def changed_value(rng, attribute, value):
    if attribute.takes_none and rng.random() < 0.15:
        return None
    if attribute.choices:
        return rng.choice(attribute.choices)
    if attribute.kind == "bool":
        return not value
    if attribute.kind in ("shape", "ints", "bounds"):
        changed = changed_tuple(rng, value or (), rng.choice(INTEGERS))
        return rng.choice([(), None]) if rng.random() < 0.15 else changed
    return rng.choice([size for size in INTEGERS if size >= 0 or attribute.kind in ("int", "long")])


def mutated(rng, case):
    operator, node = ops.describe(case.op), case.graph().nodes[-1]
    kinds = ("choice", "bool", "shape", "ints", "bounds", "int", "uint", "long")
    keys = [key for key, x in operator.attributes.items() if x.kind in kinds and key not in LEFT_ALONE]
    if keys and (not case.shapes or rng.random() < 0.6):
        key = rng.choice(keys)
        value = changed_value(rng, operator.attributes[key], operator.value(node, key))
        return case._replace(attrs={**case.attrs, key: str(value)}, change=key)
    shapes = list(case.shapes)
    for position in rng.sample(range(len(shapes)), min(len(shapes), 1)):
        shapes[position] = changed_tuple(rng, shapes[position], rng.choice([1, 2, 3, 5])) or (1,)
    return case._replace(shapes=shapes, change="shape")


def in_children(job, items, died):
    """`job` of each item, or `died` where the process crashes or hangs."""

    def serve(pipe, start):
        faulthandler.disable()  # a crash is an answer here
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        for item in items[start:]:
            signal.alarm(60)
            pipe.send(job(item))

    results = []
    while len(results) < len(items):
        start, (ours, theirs) = len(results), multiprocessing.Pipe(duplex=False)
        child = multiprocessing.get_context("fork").Process(target=serve, args=(theirs, start))
        child.start()
        theirs.close()
        try:
            while len(results) < len(items):
                results.append(ours.recv())
        except EOFError:
            if len(results) == start:  # otherwise an earlier job may have damaged the heap
                results.append(died)
        child.kill()
        child.join()
    return results


def sound_cases(mx, op):
    """The samples that MXNet runs, or else those whose shapes it infers."""
    cases = []
    for graph, shapes in itertools.islice(samples_with_shapes(mx, op), 8):
        node = graph.nodes[-1]
        inputs = [shapes[graph.nodes[edge.node].name] for edge in node.inputs]
        cases.append(Case(op, dict(node.attrs), inputs))
    # Whether oneDNN runs a quantized node depends on the processor, and Rayleigh's kernel always crashes.
    is_run = "quantize" not in op and op != "_npi_rayleigh"
    running = [case for case in cases if is_run and not stock_refusal(mx, case)]
    inferred = (case._replace(inference_only=True) for case in cases)
    return running or [case for case in inferred if not stock_refusal(mx, case)]


def sweep(mx, names, count, seed):
    """How many nodes were tried and refused, and those on which we and MXNet disagree."""
    cases = []
    for op, sound in zip(names, in_children(lambda op: sound_cases(mx, op), names, []), strict=True):
        rng = random.Random(f"{op} {seed}")
        drawn = [mutated(rng, rng.choice(sound)) for _ in range(count if sound else 0)]
        distinct = {repr(case): case for case in drawn}.values()
        cases += [case for case in distinct if not ops.signature_of(case.graph().nodes[-1]).is_miscounted]

    ours = [our_refusal(case) for case in cases]
    stocks = in_children(lambda case: stock_refusal(mx, case), cases, "crashes")
    disagreements = [
        {**case._asdict(), "ours": our, "stock": stock}
        for case, our, stock in zip(cases, ours, stocks, strict=True)
        # Where only MXNet's inference was asked, its kernel may well refuse what we do.
        if bool(our) != bool(stock) and not (our and case.inference_only)
    ]
    tried = sorted({case.op for case in cases})
    return {"operators": tried, "refused": sum(map(bool, ours)) / len(cases), "disagreements": disagreements}


if __name__ == "__main__":
    os.environ.update(MXNET_ENGINE_TYPE="NaiveEngine", MXNET_SUBGRAPH_BACKEND="NONE", OMP_NUM_THREADS="1")
    os.environ.update(OPENBLAS_NUM_THREADS="1", DMLC_LOG_STACK_TRACE_DEPTH="0")
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))  # a negative size must not take the machine
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    count, seed, *names = sys.argv[1:]
    print(json.dumps(sweep(import_mxnet(), names, int(count), seed)))
