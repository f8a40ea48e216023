"""A row for each checkpoint of a tree. One checkpoint is open at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mxinspect import checks, formats
from mxinspect.checkpoint import Checkpoint
from mxinspect.checks import Diagnosis
from mxinspect.errors import Cancelled, MissingDependency, MxinspectError, UnreadableFile
from mxinspect.fleet import same_arrays
from mxinspect.fleet.describing import description, is_whole
from mxinspect.fleet.members import Member, Tree
from mxinspect.fleet.next_steps import command_line, next_words, words
from mxinspect.fleet.rows import Row, gravest_first, table
from mxinspect.fleet.support import support_for
from mxinspect.progress import Progress, checked_progress

if TYPE_CHECKING:
    import pandas as pd

    from mxinspect.argument_types import Path


def survey(
    folder: Path, *, forward: bool = False, quick: bool = False, progress: Progress | None = None
) -> pd.DataFrame:
    """A row per checkpoint in a folder tree or an archive: what it is, what is wrong, and what to do next.

    The gravest rows come first. `forward` runs each forward test too. `quick` reads no values, so it
    misses NaN, inf and equal arrays.
    """
    import pandas as pd

    rows = survey_rows(folder, forward=forward, quick=quick, progress=progress)
    frame = table(rows).frame()
    for column in ("same_arrays", "bytes", "parameters"):  # a gap would turn them all into floats
        frame[column] = pd.array([getattr(row, column) for row in rows], dtype="Int64")
    return frame


def survey_rows(
    folder: Path, *, forward: bool = False, quick: bool = False, progress: Progress | None = None
) -> list[Row]:
    """The same rows, with no pandas."""
    root, progress = formats.path_of(folder, "folder"), checked_progress(progress)
    tree = Tree([root], progress)
    tree.require_something()
    surveyor = Surveyor(tree, forward=forward, quick=quick)
    for member, part in tree.each(progress):
        surveyor.visit(member, part)
    return gravest_first(surveyor.rows(progress))


class Surveyor:
    """`visit` each member of the tree, then take the `rows`. `flags` are added to each next step."""

    def __init__(
        self, tree: Tree, *, forward: bool = False, quick: bool = False, flags: Sequence[str] = ()
    ) -> None:
        self._tree, self._forward, self._quick, self._flags = tree, forward, quick, flags
        self._rows: list[tuple[Member, Row]] = []
        self._fingerprints: dict[Member, bytes] = {}

    def visit(self, member: Member, progress: Progress) -> tuple[Row, Checkpoint | MxinspectError]:
        """The row, but for `same_arrays`, and the checkpoint, or why it could not be read."""
        opened: Checkpoint | MxinspectError
        try:
            opened = self._tree.open(member)
            row = self._row(member, opened, progress)
        except (Cancelled, MissingDependency):
            raise
        except MxinspectError as error:
            row, opened = self._unreadable(member, error), error.with_traceback(None)
        self._rows.append((member, row))
        return row, opened

    def rows(self, progress: Progress | None = None) -> list[Row]:
        groups = same_arrays.groups(self._tree, self._fingerprints, progress)
        return [row._replace(same_arrays=groups.get(member)) for member, row in self._rows]

    def _command(self, step: Sequence[str]) -> str:
        chooses_arrays = any(word.startswith(("--params", "--epoch")) for word in step)
        epoch = [] if self._tree.epoch is None or chooses_arrays else [f"--epoch={self._tree.epoch}"]
        return command_line([*step, *epoch, *self._flags])

    def _unreadable(self, member: Member, error: MxinspectError) -> Row:
        return Row(
            member.path,
            "unreadable",
            finding=error.code if isinstance(error, UnreadableFile) else None,
            verdict=str(error).removeprefix(f"{member.path}: "),
            next_step=self._command(words("check", member)),
            bytes=self._tree.bytes_of(member.path, member.params),
            params=member.params,
        )

    def _row(self, member: Member, checkpoint: Checkpoint, progress: Progress) -> Row:
        found = checkpoint.check(quick=self._quick, progress=progress)
        model = found.model
        if not self._quick and (fingerprint := same_arrays.fingerprint(model.arrays or ())):
            self._fingerprints[member] = fingerprint
        repaired = _repaired(found, progress)
        taken = support_for(found, repaired, progress)
        status, forward = status_of(found), None
        step = next_words(member, found, repaired, taken.exports, progress)
        if self._forward:
            forward = _outcome(checkpoint, progress) if taken.engines else "not run"
            if taken.engines and forward != "ok" and status != "errors":
                status, step = "fails", words("run", member)
        return Row(
            member.path,
            status,
            finding=next((finding.code for finding in found.findings), None),
            verdict=found.verdict,
            next_step=self._command(step),
            engines=", ".join(taken.engines),
            exports=", ".join(taken.exports),
            obstacles=" ".join(taken.obstacles),
            forward=forward,
            bytes=self._tree.bytes_of(model.symbol_path, model.params_path),
            params=model.params_path if model.symbol_path else None,
            **description(model, taken.shapes or {}),
        )


def _repaired(found: Diagnosis, progress: Progress) -> Diagnosis:
    if not any(finding.fix and finding.fix.safe for finding in found.findings):
        return found
    repair = checks.repair(found.model, quick=found.quick, progress=progress)
    return Diagnosis(repair.model, repair.remaining, found.quick)


def status_of(found: Diagnosis) -> str:
    if found.errors:
        return "errors"
    if not is_whole(found.model):
        return "incomplete"
    return {"warning": "warnings", "note": "headers ok", "ok": "ok"}[found.tone]


def _outcome(checkpoint: Checkpoint, progress: Progress) -> str:
    """Why the forward test fails, or "ok"."""
    try:
        return checkpoint.forward(progress=progress).failure or "ok"
    except (Cancelled, MissingDependency):
        raise
    except MxinspectError as error:
        return str(error)
