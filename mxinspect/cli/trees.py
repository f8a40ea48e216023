"""`fix`, `export` and `report` on a folder tree: a row per checkpoint, and a folder that mirrors the tree."""

from __future__ import annotations

import os
import warnings
from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from mxinspect import fleet, formats
from mxinspect.checkpoint import Checkpoint
from mxinspect.cli.opening import samples_for, without_samples
from mxinspect.cli.surveying import RowPrinter, strict_status, surveyor_of, tree_of
from mxinspect.cli.terminal import DONE, FAILED, UNUSABLE, print_json, progress_line, say, worded
from mxinspect.errors import (
    Cancelled,
    CannotRepair,
    MissingDependency,
    MxinspectError,
    MxinspectWarning,
    UnreadableFile,
    WrongCall,
)
from mxinspect.export.registry import FORMATS
from mxinspect.fleet.mirror import require_apart, require_folder
from mxinspect.progress import Progress
from mxinspect.text import counted, listed

_INDEX = "index"
_FAILURES = ("failed", "unreadable")


class _Outcome(NamedTuple):
    state: str
    verdict: str
    record: dict[str, Any] | None = None  # what --json adds
    falls_short: bool = False  # of what --strict asks


def fix(options: Namespace) -> int:
    folder, tree = _folder_and_tree(options)
    require_apart(tree, folder)

    def repair(checkpoint: Checkpoint, name: str, progress: Progress) -> _Outcome:
        with suppress(CannotRepair):  # its errors are said below
            checkpoint = checkpoint.fix(unsafe=options.unsafe, progress=progress)
        found = checkpoint.check(progress=progress)
        if found.errors:
            guesses = not options.unsafe and any(each.fix and not each.fix.safe for each in found.errors)
            return _Outcome(
                "failed", f"{found.verdict} --unsafe applies a guess." if guesses else found.verdict
            )
        with warnings.catch_warnings(action="ignore", category=MxinspectWarning):
            saved = checkpoint.save(
                os.path.join(folder, name),
                epoch=found.model.epoch,
                overwrite=options.overwrite,
                progress=progress,
            )
        fixes = [f"[{code}] {description}" for code, description in found.model.applied]
        left = [] if found.tone == "ok" else [found.verdict]
        said = " ".join([f"Wrote {listed(saved)}.", *fixes, *saved.cautions, *left])
        return _Outcome("fixed" if fixes else "copied", said, falls_short=not fleet.is_whole(found.model))

    return _each(tree, repair, options, "incomplete")


def export(options: Namespace) -> int:
    if options.to is None:
        raise WrongCall(f"{options.path} holds several checkpoints, so --to must name the format.")
    from mxinspect.export.exporting import require_settings

    to = FORMATS[options.to]
    require_settings(to, options.opset, options.tolerance, not options.no_proof)
    opening, pictures = without_samples(options, takes_npz=False)
    folder, tree = _folder_and_tree(opening)

    def write(checkpoint: Checkpoint, name: str, progress: Progress) -> _Outcome:
        result = checkpoint.export(
            os.path.join(folder, name + to.ending),
            to.name,
            opset=options.opset,
            prove=not options.no_proof,
            tolerance=options.tolerance,
            inputs=samples_for(checkpoint, pictures, options),
            labels=options.labels,
            overwrite=options.overwrite,
            progress=progress,
        )
        written = "proved" if result.proved else "unproved" if to.engine else "written"
        said = " ".join(filter(None, [result.verdict, result.failure, result.doubt]))
        falls_short = written == "unproved" or not fleet.is_whole(checkpoint.check(quick=True).model)
        return _Outcome(written if result.ok else "failed", said, result.to_dict(), falls_short)

    return _each(tree, write, options, "incomplete or unproved")


def report(options: Namespace) -> int:
    """A damaged checkpoint is what a report is for, so only a page that cannot be written is a failure."""
    from mxinspect.fleet.index_page import index_html

    folder, tree = _folder_and_tree(options, reserved=_INDEX)
    index = os.path.join(folder, f"{_INDEX}.html")
    for name in _INDEX, *(member.name for member in tree.members):
        formats.require_writable([os.path.join(folder, f"{name}.html")], options.overwrite)
    surveyor, printer, status = surveyor_of(tree, options), RowPrinter(tree), DONE
    pages = {}
    with progress_line() as progress:
        for member, part in tree.each(progress):
            row, opened = surveyor.visit(member, part)
            page = f"{member.name}.html"
            try:
                if isinstance(opened, Checkpoint):
                    opened.report(os.path.join(folder, page), overwrite=options.overwrite)
                    pages[member.path] = page
            except MxinspectError as error:
                row, status = row._replace(status="failed", verdict=worded(error)), FAILED
            printer.print(row.status, member.path, row.verdict, progress)
        rows = surveyor.rows(progress)
    html = index_html(os.path.expanduser(options.path), rows, pages)
    formats.write_files({index: lambda file: file.write(html.encode())}, options.overwrite)
    print(f"\n{fleet.tally(rows)}")
    say(f"wrote {index} and {counted(len(pages), 'page')}")
    return status


def _folder_and_tree(options: Namespace, reserved: str | None = None) -> tuple[str, fleet.Tree]:
    folder = os.path.expanduser(options.output)
    require_folder(folder)
    return folder, tree_of([options.path], options, reserved)


def _each(
    tree: fleet.Tree, job: Callable[[Checkpoint, str, Progress], _Outcome], options: Namespace, shortfall: str
) -> int:
    """Each row is printed as soon as it is known, and one failure does not stop the rest."""
    printer, records, short = RowPrinter(tree), [], 0
    with progress_line() as progress:
        for member, part in tree.each(progress):
            try:
                state, verdict, record, falls_short = job(tree.open(member), member.name, part)
                short += falls_short
            except (Cancelled, MissingDependency):
                raise
            except MxinspectError as error:
                state = "unreadable" if isinstance(error, UnreadableFile) else "failed"
                verdict, record = worded(error), {"ok": False, "code": error.code}
            records.append({**(record or {}), "path": member.path, "state": state, "verdict": verdict})
            if not options.json:
                printer.print(state, member.path, verdict, progress)
    states = Counter(record["state"] for record in records)
    tally = ", ".join(f"{count:,} {state}" for state, count in states.most_common())
    if options.json:
        print_json(records)
    else:
        print(f"\n{counted(len(records), 'checkpoint')}: {tally}")
    if states.keys() == {"unreadable"}:
        return UNUSABLE
    return strict_status(options, short, shortfall) if states.keys().isdisjoint(_FAILURES) else FAILED
