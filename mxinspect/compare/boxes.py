"""Reads a detector's boxes from its outputs, and matches them to another's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mxinspect import ops
from mxinspect.model import Graph

LEAST_OVERLAP = 0.5  # intersection over union
_MOST_BOXES = 100  # the best of each picture, as COCO counts


class Layout(NamedTuple):
    """The columns of the rows that non-maximum suppression gives."""

    kind: int = 0  # -1 where boxes have no class
    score: int = 1
    corners: int = 2
    centred: bool = False


def layout_of(graph: Graph) -> Layout | None:
    """That of the last suppression, if the graph has one."""
    for index in sorted(graph.visiting_order(), reverse=True):
        node = graph.nodes[index]
        name = ops.canonical_name(node.op)
        if name == "_contrib_MultiBoxDetection":
            return Layout()
        if name == "_contrib_box_nms" and not ops.bad_attributes(node):
            said = ops.attributes(node)
            return Layout(said.id_index, said.score_index, said.coord_start, said.out_format == "center")
    return None


def match(
    layout: Layout, outputs: Sequence[NDArray[Any]], reference: Sequence[NDArray[Any]]
) -> tuple[int, int, int] | None:
    """How many boxes the reference has, how many of them are found again, and how many are new.

    None if the outputs are not boxes.
    """
    columns = _columns(layout, reference)
    if columns is None:
        return None
    wanted = found = new = 0
    for ours, theirs in zip(*(_pictures(layout, x, columns) for x in (reference, outputs)), strict=True):
        wanted += len(ours[:_MOST_BOXES])
        found += _found_again(ours[:_MOST_BOXES], theirs)
        new += len(theirs[:_MOST_BOXES]) - _found_again(theirs[:_MOST_BOXES], ours)
    return wanted, found, new


def _columns(layout: Layout, outputs: Sequence[NDArray[Any]]) -> list[tuple[int, int]] | None:
    """The output and column of the score, the four coordinates, and the class if there is one."""
    widths = [output.shape[-1] if output.ndim in (2, 3) else 0 for output in outputs]
    if 4 in widths:  # cut apart, as GluonCV's classes, scores and boxes are
        boxes = widths.index(4)
        single = [n for n, x in enumerate(outputs) if x.shape == (*outputs[boxes].shape[:-1], 1)]
        single.sort(key=lambda n: bool((outputs[n] % 1).any()))  # a class is a whole number
        if single:
            return [(single[-1], 0), *((boxes, n) for n in range(4)), *((n, 0) for n in single[:-1][:1])]
    columns = [layout.score, *range(layout.corners, layout.corners + 4)]
    if layout.kind >= 0:
        columns.append(layout.kind)
    return [(0, column) for column in columns] if widths[0] > max(columns) else None


def _pictures(
    layout: Layout, outputs: Sequence[NDArray[Any]], columns: list[tuple[int, int]]
) -> list[NDArray[Any]]:
    """For each picture, rows of score, corners and class, the best first. A suppressed row is all -1."""
    rows = np.stack([outputs[output][..., column].astype("float64") for output, column in columns], -1)
    if layout.centred:
        centre, half = rows[..., 1:3], rows[..., 3:5] / 2
        rows[..., 1:5] = np.concatenate([centre - half, centre + half], -1)
    kept = (x[(x[:, 0] > 0) & (x[:, 5:] >= 0).all(1)] for x in (rows if rows.ndim == 3 else [rows]))
    return [x[np.argsort(-x[:, 0], kind="stable")] for x in kept]


def _found_again(boxes: NDArray[Any], among: NDArray[Any]) -> int:
    """Each box takes the free one of its class that it overlaps most."""
    free = np.ones(len(among), bool)
    for box in boxes if len(among) else ():
        sides = np.minimum(box[3:5], among[:, 3:5]) - np.maximum(box[1:3], among[:, 1:3])
        shared = sides.clip(0).prod(1)
        union = (box[3:5] - box[1:3]).prod() + (among[:, 3:5] - among[:, 1:3]).prod(1) - shared
        overlap = np.where(union > 0, shared / np.where(union > 0, union, 1), 0.0)
        overlap[np.isclose(among[:, 1:5], box[1:5], rtol=0.01).all(1) & (overlap == 0)] = 1  # of no area
        overlap = np.nan_to_num(overlap) * (free & (among[:, 5:] == box[5:]).all(1))
        if overlap.max() >= LEAST_OVERLAP:
            free[overlap.argmax()] = False
    return int((~free).sum())
