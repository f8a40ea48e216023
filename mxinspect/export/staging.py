"""An export is written out of sight first, so that one that fails its proof replaces nothing."""

from __future__ import annotations

import functools
import os
import shutil
from collections.abc import Mapping
from typing import BinaryIO, NamedTuple

from mxinspect import formats
from mxinspect.export.draft import Draft
from mxinspect.formats.writing import Writer


class Staged(NamedTuple):
    target: str
    copies: Mapping[str, Writer]  # by the path that each file is meant for


def stage(draft: Draft, target: str, folder: str) -> Staged:
    """Write the draft into a private folder. The files keep their names, since one may name another."""
    beside = os.path.dirname(os.path.abspath(target))
    moved = {path: os.path.join(folder, os.path.relpath(path, beside)) for path in [target, *draft.files]}
    formats.write_files({moved[path]: write for path, write in draft.files.items()}, overwrite=True)
    return Staged(moved[target], {path: functools.partial(_copy, moved[path]) for path in draft.files})


def _copy(path: str, file: BinaryIO) -> None:
    with open(path, "rb") as staged:
        shutil.copyfileobj(staged, file, 1 << 20)
