"""What a classifier makes of each picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mxinspect.model.model import Pictures
from mxinspect.running.result import Picture
from mxinspect.text import counted

_TOP = 3
_MOST_THUMBNAILS = 60


def described_pictures(
    pictures: Pictures, scores: NDArray[Any] | None, names: Sequence[str], notes: list[str]
) -> list[Picture]:
    """`scores` is a classifier's output for all the pictures, and None for any other model.

    `names` are those of synset.txt. If they do not fit, `notes` is told.
    """
    files = pictures.files
    has_rows = scores is not None and scores.shape[:1] == (len(files),) and scores.ndim > 1
    rows = np.asarray(scores, "float64").reshape(len(files), -1) if has_rows else np.empty((len(files), 0))
    if names and len(names) != rows.shape[1]:
        if has_rows:
            counts = f"{counted(len(names), 'name')} for {counted(rows.shape[1], 'class', 'classes')}"
            notes.append(f"synset.txt has {counts}, so it is not used.")
        names = ()
    best = np.argsort(-rows, axis=1, kind="stable")[:, :_TOP]
    return [
        Picture(
            file,
            tuple((int(number), float(rows[row, number])) for number in best[row]),
            pictures.thumbnail(file) if row < _MOST_THUMBNAILS else "",
            tuple(names[number] for number in best[row]) if names else (),
        )
        for row, file in enumerate(files)
    ]
