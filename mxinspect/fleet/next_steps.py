"""The one command that takes a checkpoint furthest. It writes beside no source, but in the current folder."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Sequence

from mxinspect import checks
from mxinspect.checks import Diagnosis
from mxinspect.export.registry import FORMATS
from mxinspect.fleet.describing import is_whole
from mxinspect.fleet.members import Member
from mxinspect.progress import Progress


def next_words(
    member: Member, found: Diagnosis, repaired: Diagnosis, exports: Sequence[str], progress: Progress
) -> list[str]:
    """`repaired` is what the safe fixes leave. The first of `exports` is the best way off MXNet."""
    model = found.model
    earlier = [epoch for epoch in model.epochs if epoch < (model.epoch or 0)]
    if earlier and not member.params and _params_are_damaged(repaired):
        return words("check", member, f"--epoch={earlier[-1]}")
    if not is_whole(model) and model.likely_partners and not model.unreadable:
        graph, arrays = (
            (member.path, model.likely_partners[0])
            if model.graph
            else (model.likely_partners[0], member.path)
        )
        return words("check", Member(graph, arrays, member.name))
    fixing = words("fix", member, "-o", os.path.join("mended", member.name))
    if any(finding.code == "graph-zoo" and finding.fix for finding in found.findings):
        return [*fixing, "--unsafe"]
    if repaired.errors:
        return [*fixing, "--unsafe"] if _unsafe_fixes_suffice(repaired, progress) else words("check", member)
    if found.quick and not found.errors:
        return words("check", member)
    if found.errors or any(x.severity == "warning" and x.fix and x.fix.safe for x in found.findings):
        return fixing
    if not exports:
        return words("check", member)
    target = os.path.join("exported", member.name + FORMATS[exports[0]].ending)
    return words("export", member, "--to", exports[0], "-o", target)


def _params_are_damaged(found: Diagnosis) -> bool:
    """As when training diverged, or was killed while it saved."""
    is_damaged = any(error.path == found.model.params_path for error in found.model.unreadable)
    return is_damaged or any(error.code.startswith("values-") for error in found.errors)


def words(command: str, member: Member, *flags: str) -> list[str]:
    params = ["--params", _no_flag(member.params)] if member.params else []
    return ["mxinspect", command, _no_flag(member.path), *params, *flags]


def command_line(parts: Sequence[str]) -> str:
    return subprocess.list2cmdline(parts) if os.name == "nt" else shlex.join(parts)


def _no_flag(path: str) -> str:
    return os.path.join(os.curdir, path) if path.startswith("-") else path


def _unsafe_fixes_suffice(repaired: Diagnosis, progress: Progress) -> bool:
    if not any(finding.fix for finding in repaired.findings):
        return False
    left = checks.repair(repaired.model, unsafe=True, quick=repaired.quick, progress=progress).remaining
    return not Diagnosis(repaired.model, left).errors
