"""`mxinspect check` on many checkpoints, and the survey that --csv and --forward ask for."""

from __future__ import annotations

import gc
import os
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from typing import Any

from mxinspect import fleet, formats
from mxinspect.checkpoint import Checkpoint
from mxinspect.checks import Diagnosis
from mxinspect.cli.input_flags import described_inputs
from mxinspect.cli.terminal import DONE, FAILED, UNUSABLE, complain, print_json, progress_line, say
from mxinspect.errors import CannotSave, MissingDependency, MxinspectError
from mxinspect.progress import Progress
from mxinspect.text import counted, printable
from mxinspect.views import diagnoses


def tree_of(paths: Sequence[str], options: Namespace, reserved: str | None = None) -> fleet.Tree:
    if options.inputs:  # a wrong file is the call's fault, not that of every checkpoint in turn
        formats.read_inputs(options.inputs)

    def prepare(checkpoint: Checkpoint) -> Checkpoint:
        fed = checkpoint.with_inputs(options.inputs).with_inputs(described_inputs(options))
        return fed.with_operators(options.operators)

    gc.set_threshold(50_000)  # a command hardly collects, but here each checkpoint leaves its garbage
    with progress_line() as progress:
        return fleet.Tree(
            paths, progress, params=options.params, epoch=options.epoch, prepare=prepare, reserved=reserved
        )


def surveyor_of(
    tree: fleet.Tree, options: Namespace, forward: bool = False, quick: bool = False
) -> fleet.Surveyor:
    """Each next step is given what this command was given."""
    flags = [f"--input={name}={value}" for name, value in options.input]
    flags += [f"--inputs={os.path.expanduser(options.inputs)}"] if options.inputs else []
    flags += [f"--operators={os.path.expanduser(options.operators)}"] if options.operators else []
    return fleet.Surveyor(tree, forward=forward, quick=quick, flags=flags)


class RowPrinter:
    def __init__(self, tree: fleet.Tree) -> None:
        self._width = min(max(len(member.path) for member in tree.members), 60)

    def print(self, state: str, path: str, verdict: str, progress: Progress) -> None:
        progress.report("")  # or the end of a longer line of progress would stay
        verdict = verdict.removeprefix(f"{path}: ")
        print(printable(f"{state:10}  {path:{self._width}}  {verdict}"), flush=True)


def check_each(tree: fleet.Tree, options: Namespace) -> int:
    """Each row is printed as soon as it is known, and one bad file does not stop the rest."""
    printer, states, records = RowPrinter(tree), Counter[str](), []
    with progress_line() as progress:
        for member, part in tree.each(progress):
            try:
                record = _record(member.path, tree.open(member).check(quick=options.quick, progress=part))
            except MissingDependency:  # no fault of this checkpoint
                raise
            except MxinspectError as error:
                record = _record(member.path, error)
            state = "incomplete" if record["status"] == "incomplete" else record["state"]
            states[state] += 1
            if options.json:
                records.append(record)
            else:
                printer.print(state, member.path, record["verdict"], progress)
    tally = ", ".join(f"{count} {state.replace('errors', 'with errors')}" for state, count in states.items())
    if options.json:
        print_json(records)
    else:
        print(f"\n{counted(states.total(), 'checkpoint')}: {tally}")
    if states.keys() == {"unreadable"}:
        return UNUSABLE
    if states["errors"] or states["unreadable"]:
        return FAILED
    return strict_status(options, states["incomplete"], "incomplete")


def strict_status(options: Namespace, count: int, shortfall: str) -> int:
    """The exit status when no row failed, though `count` of them fall short in this way."""
    if not (options.strict and count):
        return DONE
    complain(f"--strict counts this as a failure: {counted(count, 'checkpoint')} {shortfall}.")
    return FAILED


def survey(tree: fleet.Tree, options: Namespace) -> int:
    target = None if options.csv is None else _csv_target(options)
    tree.require_something()
    surveyor = surveyor_of(tree, options, options.forward, options.quick)
    printer, records = RowPrinter(tree), []
    with progress_line() as progress:
        for member, part in tree.each(progress):
            row, opened = surveyor.visit(member, part)
            if options.json:
                found = opened.check(quick=options.quick) if isinstance(opened, Checkpoint) else opened
                records.append(_record(member.path, found))
            else:
                said = row.forward if row.status == "fails" else None
                printer.print(row.status, member.path, said or row.verdict, progress)
        rows = surveyor.rows(progress)
    if target:
        # With the mark, a spreadsheet reads it as UTF-8. A file's name need not be text.
        data = fleet.table(fleet.gravest_first(rows)).csv().encode("utf-8-sig", "backslashreplace")
        formats.write_files({target: lambda file: file.write(data)}, options.overwrite)
    if options.json:
        records = [record | {"survey": row._asdict()} for record, row in zip(records, rows, strict=True)]
        is_one = len(records) == 1 and records[0]["state"] != "unreadable"  # as without a survey
        print_json(records[0] if is_one else records)
    else:
        print(f"\n{fleet.tally(rows)}")
        if target:
            say(f"wrote {target}")
    if all(row.status == "unreadable" for row in rows):
        return UNUSABLE
    if any(row.tone == "error" for row in rows):
        return FAILED
    short = sum(row.status == "incomplete" or row.forward == "not run" for row in rows)
    return strict_status(options, short, "incomplete or not run" if options.forward else "incomplete")


def _csv_target(options: Namespace) -> str:
    """A refusal is better before the work than after it."""
    target = formats.path_of(options.csv, "--csv")
    if os.path.isfile(target) and formats.is_checkpoint_file(target):
        raise CannotSave(f"{target}: this file is part of a checkpoint, so it stays. Choose another name.")
    formats.require_writable([target], options.overwrite, [options.inputs] if options.inputs else [])
    return target


def _record(path: str, found: Diagnosis | MxinspectError) -> dict[str, Any]:
    if isinstance(found, MxinspectError):
        return {"path": path, "state": "unreadable", "status": "unreadable", "verdict": str(found)}
    state = "errors" if found.errors else "ok"
    return {"path": path, "state": state, "status": fleet.status_of(found), **diagnoses.as_dict(found)}
