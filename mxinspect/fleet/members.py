"""The checkpoints under some paths, each with a name of its own for a tree that mirrors them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from mxinspect import formats
from mxinspect.checkpoint import Checkpoint
from mxinspect.errors import UnreadableFile
from mxinspect.formats import archives, pairing
from mxinspect.model import Array
from mxinspect.progress import Progress


class Member(NamedTuple):
    path: str
    params: str | None  # only where the graph would not find its arrays
    name: str  # relative and with no ending, such as "vision/resnet"


class Tree:
    """`params`, `epoch` and `prepare`, which may give the inputs, apply to every checkpoint as it is opened.

    No member is given the name that is `reserved`.
    """

    def __init__(
        self,
        paths: Sequence[str],
        progress: Progress | None = None,
        *,
        params: str | None = None,
        epoch: int | None = None,
        prepare: Callable[[Checkpoint], Checkpoint] = lambda checkpoint: checkpoint,
        reserved: str | None = None,
    ) -> None:
        self.members: list[Member] = []
        self.epoch, self._prepare = epoch, prepare
        self._file_systems = formats.FileSystems()
        self._numbers = {reserved: 1}  # of each name, as a disk that ignores case sees it
        for root in map(os.path.expanduser, paths):
            found = formats.find_checkpoints(root, progress, self._file_systems)
            for path, paired in found or [formats.Location(root)]:
                self.members.append(Member(path, params or paired, self._unused_name(_name(path, root))))

    def require_something(self) -> None:
        """A wrong path is an error, where a damaged file is a row."""
        try:
            if len(self.members) == 1:
                self.open(self.members[0])
        except UnreadableFile as error:
            if error.code == "file-missing":
                raise

    def _unused_name(self, wanted: str) -> str:
        name = wanted
        while name.casefold() in self._numbers:
            self._numbers[wanted.casefold()] += 1
            name = f"{wanted}_{self._numbers[wanted.casefold()]}"
        self._numbers[name.casefold()] = 1
        return name

    def each(self, progress: Progress | None) -> Iterator[tuple[Member, Progress]]:
        """Each member, with the handle for the work on it."""
        return in_turn(self.members, progress)

    def open(self, member: Member) -> Checkpoint:
        model = formats.open_model(member.path, member.params, self.epoch, self._file_systems)
        return self._prepare(Checkpoint(model))

    def arrays_of(self, member: Member) -> Sequence[Array]:
        return formats.open_model(member.path, member.params, self.epoch, self._file_systems).arrays or ()

    def bytes_of(self, *paths: str | None) -> int | None:
        """Of these files together. One in an archive counts as unpacked."""
        try:
            return sum(self._file_systems.of(path).file(path).size for path in paths if path)
        except UnreadableFile:
            return None


def in_turn(
    members: Sequence[Member], progress: Progress | None, job: str = ""
) -> Iterator[tuple[Member, Progress]]:
    for done, member in enumerate(members):
        message = f"{job}{done + 1:,} of {len(members):,}: {member.path}"
        part = _MemberProgress(progress or Progress(), message, done / len(members))
        part.report(message)
        yield member, part


class _MemberProgress(Progress):
    """Whatever the work on one checkpoint says, the listener hears how far the whole tree is."""

    def __init__(self, overall: Progress, message: str, share: float) -> None:
        super().__init__()
        self._overall, self._first_report = overall, iter([(message, share)])

    def report(self, message: str | None = None, share: float | None = None) -> None:
        self._overall.report(*next(self._first_report, ()))


def _name(path: str, root: str) -> str:
    inside = os.path.basename(os.path.abspath(path)) if path == root else os.path.relpath(path, root)
    *folders, file = inside.split(os.sep)
    role = pairing.role_by_name(file) or ("graph" if file.lower().endswith(".json") else "params")
    stem = _unpacked(file) if _unpacked(file) != file else pairing.prefix_of(file, role)
    # A hidden name would hide the copy from the next survey, and `save` takes an ending off a prefix.
    stem = os.path.splitext(stem)[0] if stem.endswith((".json", ".params")) else stem
    return os.path.join(*map(_unpacked, folders), stem.lstrip(".") or "model")


def _unpacked(name: str) -> str:
    ending = max((x for x in archives.SUFFIXES if name.lower().endswith(x)), key=len, default="")
    return name[: len(name) - len(ending)] or name
