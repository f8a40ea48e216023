"""Functions for a worker to run. They live here because the worker must be able to import them."""

import ctypes
import os
import sys
import time

from mxinspect import inference
from mxinspect.errors import WrongCall


def pid(runtime):
    return os.getpid()


def echo(runtime, value):
    return value


def environment(runtime):
    return dict(os.environ)


def count(runtime):
    runtime.state["calls"] = runtime.state.get("calls", 0) + 1
    return runtime.state["calls"]


def crash(runtime):
    os.write(2, b"Error: the last words\n")
    ctypes.string_at(0)


def hang(runtime):
    runtime.progress.report(str(os.getpid()), 0.5)
    time.sleep(600)


def make_noise(runtime):
    print("noise")
    print("noise", file=sys.stderr)
    os.write(1, b"noise\n")
    return sys.stdin.read()


def refuse(runtime):
    raise WrongCall("Not like that.")


def divide_by_zero(runtime):
    return 1 / 0


def feeds(runtime, model, seed=0):
    return runtime.feeds(model, seed)


def run_and_trace(runtime, model):
    """The outputs, and every top-level tensor."""
    program, fed = runtime.load(model), runtime.feeds(model)
    tensors = [tensor for tensor in inference.infer(model).dtypes if len(tensor.node) == 1]
    return program.run(fed), list(program.trace(fed, tensors))


def growth_while_tracing(runtime, model):
    """By how many bytes the process grows at most while every tensor is traced."""
    import psutil

    program, fed = runtime.load(model), runtime.feeds(model)
    process = psutil.Process()
    before = process.memory_info().rss
    return max(process.memory_info().rss for _ in program.trace(fed, inference.infer(model).dtypes)) - before
