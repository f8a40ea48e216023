"""What a model's outputs are for, as its graph tells, and the figures that its users know it by."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mxinspect import ops
from mxinspect.compare import boxes
from mxinspect.compare.batches import Batch
from mxinspect.compare.labels import class_numbers, misfit
from mxinspect.compare.sensitivity import maker
from mxinspect.errors import WrongCall
from mxinspect.model import Graph
from mxinspect.running.result import Score
from mxinspect.text import counted, error_text, printable, shape_text, share_text

_ALL_BUT_ZERO = 1e-3
_SHORTEST_EMBEDDING = 64  # of those that are not normalised, which may as well be class scores
_LENGTHS = ("norm", "sqrt", "_npi_sqrt", "_npi_norm")


@dataclass
class Counts:
    """What the scores are made from. Those of batches add up."""

    predictions: int = 0
    agreed: int = 0
    labelled: int = 0
    right_before: int = 0
    right: int = 0
    vectors: int = 0
    cosines: float = 0.0
    least_cosine: float = 1.0
    box_batches: int = 0
    boxes: int = 0
    found_boxes: int = 0
    new_boxes: int = 0

    def __add__(self, other: Counts) -> Counts:
        total = Counts(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))
        total.least_cosine = min(self.least_cosine, other.least_cosine)
        return total

    def scores(self) -> list[Score]:
        scores = []
        if self.labelled:
            after, before = self.right / self.labelled, self.right_before / self.labelled
            change = f"{share_text(before)} before and {share_text(after)} after"
            text = f"Accuracy on {counted(self.labelled, 'labelled input')} is {change}."
            scores.append(Score("accuracy", after, before, text))
        if self.predictions:
            share = self.agreed / self.predictions
            text = f"Top-1 agreement: {share_text(share)}, on {counted(self.predictions, 'input')}."
            scores.append(Score("top1", share, None, text))
        if self.vectors:
            least, mean = _cosine_texts(self.least_cosine, self.cosines / self.vectors)
            text = (
                f"Each output vector's cosine to the original's is at least {least}, and {mean} on average."
            )
            scores.append(Score("cosine", self.least_cosine, None, text))
        if self.boxes or self.new_boxes:
            text = (
                f"Matched boxes: {self.found_boxes:,} of the original's {self.boxes:,}, by class and an "
                f"overlap of {boxes.LEAST_OVERLAP:g}, with {counted(self.new_boxes, 'new box', 'new boxes')}."
            )
            scores.append(Score("boxes", self.found_boxes / (self.boxes + self.new_boxes), None, text))
        return scores

    def remarks(self) -> list[str]:
        if self.box_batches and not self.boxes:
            return ["The original finds no box in these inputs, so they say little about it."]
        return []


class Scorer:
    """Recognises a classifier, an embedding or a detector."""

    def __init__(self, graph: Graph) -> None:
        self._layout = boxes.layout_of(graph)
        last = graph.nodes[maker(graph, graph.heads[0].node)]
        sources = [graph.nodes[maker(graph, edge.node)] for edge in last.inputs]
        is_alone = len(graph.heads) == 1
        self._classifies = is_alone and ops.has(last, ops.SCORES_CLASSES)
        is_neck = is_alone and ops.has(last, ops.BATCH_NORM) and ops.has(sources[0], ops.DENSE)
        self._may_embed = is_neck or (self._classifies and "softmax" not in last.op.lower())
        divides = "div" in last.op.lower() and len(sources) == 2
        self._embeds = is_alone and (
            last.op == "L2Normalization" or (divides and ops.canonical_name(sources[1].op) in _LENGTHS)
        )

    @property
    def classifies(self) -> bool:
        return self._classifies and not self._embeds

    def count(
        self, outputs: Sequence[NDArray[Any]], reference: Sequence[NDArray[Any]], batch: Batch
    ) -> Counts:
        counts = Counts()
        if batch.padding:
            outputs, reference = (
                [x[: -batch.padding] if x.ndim else x for x in xs] for xs in (outputs, reference)
            )
        got, wanted = _as_rows(outputs[0]), _as_rows(reference[0])
        if got is None or wanted is None:
            if batch.labels is not None and batch.needs_labels:
                given = f"the model gives {shape_text(reference[0].shape)}"
                raise misfit(f"accuracy needs a row of class scores for each input, and {given}")
        else:
            self._count_rows(counts, got, wanted, batch)
        with np.errstate(all="ignore"):
            matched = self._layout and boxes.match(self._layout, outputs, reference)
        if matched:
            counts.box_batches, (counts.boxes, counts.found_boxes, counts.new_boxes) = 1, matched
        return counts

    def _count_rows(self, counts: Counts, got: NDArray[Any], wanted: NDArray[Any], batch: Batch) -> None:
        said, said_before = np.where(np.isnan(got).any(1), -1, got.argmax(1)), wanted.argmax(1)
        labels = self._labels(batch, *wanted.shape)
        if labels is not None:
            counts.labelled = len(labels)
            counts.right, counts.right_before = (int((x == labels).sum()) for x in (said, said_before))
        if self._classifies or labels is not None:
            counts.predictions, counts.agreed = len(said), int((said == said_before).sum())
        if self._embeds or (self._may_embed and labels is None and got.shape[1] >= _SHORTEST_EMBEDDING):
            cosines = _cosines(got.astype("float64"), wanted.astype("float64"))
            counts.vectors, counts.cosines = len(cosines), float(cosines.sum())
            counts.least_cosine = float(cosines.min())

    def _labels(self, batch: Batch, inputs: int, classes: int) -> NDArray[Any] | None:
        may_fit = self.classifies and batch.class_count in (0, classes)
        if batch.labels is None or not (batch.needs_labels or may_fit):
            return None
        if self._embeds:
            raise misfit("the model gives embeddings, and accuracy needs class scores")
        try:
            return class_numbers(batch.labels, inputs, classes)
        except WrongCall:
            if batch.needs_labels:
                raise
            return None


def accuracy_of(counts: Counts) -> tuple[Score, ...]:
    """For a run with no original beside it."""
    if not counts.labelled:
        return ()
    share = counts.right / counts.labelled
    text = f"Accuracy on {counted(counts.labelled, 'labelled input')} is {share_text(share)}."
    return (Score("accuracy", share, None, text),)


def near_zero_remarks(
    names: Sequence[str], errors: Sequence[float], peaks: Sequence[float]
) -> tuple[str, ...]:
    """A sentence if the worst of these outputs is all but zero in the reference, and otherwise none."""
    worst = max(range(len(errors)), key=errors.__getitem__, default=None)
    if worst is None or not errors[worst] or peaks[worst] >= _ALL_BUT_ZERO:
        return ()
    text = (
        f"The error of {error_text(errors[worst])} is that of {names[worst]}, an output that is all but "
        f"zero: it peaks at {peaks[worst]:.2g}."
    )
    if others := [error for error, peak in zip(errors, peaks, strict=True) if peak >= _ALL_BUT_ZERO]:
        text += f" The error of the {counted(len(others), 'larger output')} is {error_text(max(others))}."
    return (printable(text),)


def _as_rows(output: NDArray[Any]) -> NDArray[Any] | None:
    """A vector for each input, if that is what the output holds."""
    is_rows = output.ndim > 1 and output.shape[1] > 1 and 0 < output.size == len(output) * output.shape[1]
    return output.reshape(len(output), -1) if is_rows else None


def _cosines(got: NDArray[Any], wanted: NDArray[Any]) -> NDArray[Any]:
    """0 where a vector is not finite, or only one of the two is zero."""
    with np.errstate(all="ignore"):
        cosines = (got * wanted).sum(1) / np.linalg.norm(got, axis=1) / np.linalg.norm(wanted, axis=1)
    return np.where((got == wanted).all(1), 1.0, np.where(np.isfinite(cosines), cosines, 0).clip(-1, 1))


def _cosine_texts(least: float, mean: float) -> list[str]:
    """Rounded down, to two digits past the nines of the least."""
    digits = min(max(math.ceil(-math.log10(1 - least)) + 1, 2), 9) if least < 1 else 0
    return [f"{math.floor(cosine * 10**digits) / 10**digits:.{digits}f}" for cosine in (least, mean)]
