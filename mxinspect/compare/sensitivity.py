"""Whether outputs could show a fault at all: a saturated softmax and a constant output show none."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mxinspect import ops
from mxinspect.compare.measure import Gap
from mxinspect.model import Edge, Graph, Model

_NEARLY = 0.01
_MOST_ROWS, _MOST_VALUES = 4, 2048  # of a sample


def maker(graph: Graph, index: int) -> int:
    """The node that computed these values, before any that only moved them."""
    node = graph.nodes[index]
    while node.inputs and ops.has(node, ops.MOVES) and not ops.has(node, ops.SCORES_CLASSES):
        node = graph.nodes[index := node.inputs[0].node]
    return index


def logits_of(graph: Graph) -> dict[int, Edge]:
    """By the number of each output that a softmax, a sigmoid or the like gives: what that reads."""
    makers = (graph.nodes[maker(graph, head.node)] for head in graph.heads)
    return {
        number: node.inputs[0]
        for number, node in enumerate(makers)
        if ops.has(node, ops.SQUASHES) and not ops.has(node, ops.COMPARES)
    }


def with_outputs(model: Model, further: Iterable[Edge]) -> Model:
    graph = model.require_graph("A proof")
    heads = (*graph.heads, *further)
    return model if heads == graph.heads else model._replace(graph=graph._replace(heads=heads))


def is_saturated(output: NDArray[Any]) -> bool:
    """Whether every value is all but 0 or ±1, so that the logits could change and leave no trace."""
    sizes = np.abs(output.astype("float32"))
    is_one = np.abs(sizes - 1) < _NEARLY
    return bool(is_one.any() and (is_one | (sizes < _NEARLY)).all())


def sample(output: NDArray[Any], rows: int) -> NDArray[Any]:
    """Enough of an output to tell whether it depends on the input: a short row for each of a few inputs."""
    by_input = output.reshape(rows if output.shape[:1] == (rows,) and rows else 1, -1)
    steps = (
        max(math.ceil(size / most), 1)
        for size, most in zip(by_input.shape, (_MOST_ROWS, _MOST_VALUES), strict=True)
    )
    return by_input[tuple(slice(None, None, step) for step in steps)].copy()


def movement(samples: Iterable[NDArray[Any]]) -> float | None:
    """The error of a program that gave its first answer for every input. None with only one input."""
    by_width: dict[int, list[NDArray[Any]]] = {}
    for rows in samples:
        by_width.setdefault(rows.shape[1], []).append(rows)
    tables = (table for table in map(np.concatenate, by_width.values()) if len(table) > 1)
    return max((Gap.between(np.broadcast_to(x[:1], x.shape), x).error for x in tables), default=None)
