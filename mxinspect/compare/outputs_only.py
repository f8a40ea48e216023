"""Judges one model's outputs against another's, with no look at the layers: two passes for each batch."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from typing import NamedTuple

from mxinspect.compare.batches import Batch
from mxinspect.compare.judge import Judge, Verdict, with_logits
from mxinspect.compare.programs import ModelProgram
from mxinspect.compare.ties import past_ties
from mxinspect.model import Model
from mxinspect.progress import Progress
from mxinspect.running import Session


class Judged(NamedTuple):
    verdict: Verdict
    emulated: tuple[str, ...]


def judge_outputs(
    session: Session,
    reference: Model,
    other: Model,
    judge: Judge,
    tolerance: float,
    batches: Iterable[Batch],
    progress: Progress,
) -> Judged:
    original, program = (ModelProgram(session, model) for model in with_logits(reference, other))
    figures = []
    with closing(original), closing(program):
        for number, batch in enumerate(batches, 1):
            progress.report(f"Running the original, batch {number}")
            feeds = original.feeds(batch)
            expected = original.run(feeds)
            original.require_finite(expected[: len(judge.names)], feeds)
            progress.report(f"Running the cast, batch {number}")
            got = program.run(feeds)
            found = judge.figures(got, expected, batch)
            figures.append(
                found if judge.measure else past_ties(found, got, program, original, feeds, tolerance)
            )
    return Judged(judge.verdict(figures, tolerance), program.emulated)
