"""The columns that say what a checkpoint is."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from mxinspect import inference
from mxinspect.inference.shapes import infer_shapes
from mxinspect.model import Graph, Model, Tensor
from mxinspect.text import shape_text

WHOLE = "whole"


def description(model: Model, examples: Mapping[str, Sequence[int]]) -> dict[str, Any]:
    """`examples` are shapes that the inputs are known to take."""
    values = Counter[str]()
    for array in model.arrays or ():
        values[array.dtype] += array.dense_size
    return {
        "pair": pair(model),
        "epochs": _epochs(model.epochs),
        "mxnet_version": model.graph and _version(model.graph),
        "parameters": values.total() if model.arrays is not None else 0 if is_whole(model) else None,
        "dtypes": ", ".join(dtype for dtype, _ in values.most_common()),
        "inputs": _inputs(model, examples) if model.graph else "",
    }


def pair(model: Model) -> str:
    """By what could be read. A graph with no parameters needs no second file."""
    if model.graph is None:
        return "arrays only"
    lacks_arrays = model.arrays is None and (model.unreadable or inference.infer(model).parameters)
    return "graph only" if lacks_arrays else WHOLE


def is_whole(model: Model) -> bool:
    return pair(model) == WHOLE


def _epochs(epochs: tuple[int, ...]) -> str:
    """Runs are written as "1 to 90", since a spreadsheet takes "1-12" for a date."""
    runs = itertools.groupby(enumerate(epochs), lambda numbered: numbered[1] - numbered[0])
    spans = ([epoch for _, epoch in run] for _, run in runs)
    return ", ".join(f"{x[0]} to {x[-1]}" if len(x) > 2 else ", ".join(map(str, x)) for x in spans)


def _version(graph: Graph) -> str:
    if graph.legacy:
        return "before 0.9"
    number = graph.attrs["mxnet_version"][1]
    if number <= 905:  # reading brings any 0.9 up to 0.9.5, as MXNet does
        return "0.9.x"
    return f"{number // 10000}.{number // 100 % 100}.{number % 100}"


def _inputs(model: Model, examples: Mapping[str, Sequence[int]]) -> str:
    """Only sizes that the checkpoint fixes are numbers. Labels are not fed at inference."""
    shapes = infer_shapes(model).tensors
    said = []
    for fed in (each for each in inference.infer(model).inputs if each.role != "label"):
        if (shape := shapes.get(Tensor(fed.node))) is not None:
            said.append(f"{fed.name}: {fed.dtype} {shape_text(shape)}")
        elif fed.name in examples:  # as before a Flatten, which takes any number of axes
            said.append(f"{fed.name}: {fed.dtype} such as {shape_text(examples[fed.name])}")
        else:
            said.append(f"{fed.name}: {fed.dtype}")
    return "; ".join(said)
