"""Finds the checkpoints in a folder tree or an archive."""

from __future__ import annotations

import os
from collections.abc import Iterator

from mxinspect.errors import UnreadableFile
from mxinspect.formats import archives, first_bytes, pairing
from mxinspect.formats.file_systems import Archive, Disk, FileSystems, is_packed
from mxinspect.formats.pairing import Location
from mxinspect.progress import Progress

# Where something was found, and whether it is surely a checkpoint or half of one.
_Found = tuple[Location, bool]


def find_checkpoints(
    path: str, progress: Progress | None = None, file_systems: FileSystems | None = None
) -> list[Location]:
    """Every checkpoint in a folder tree or an archive, at its newest epoch. Any other path is itself one.

    A damaged file is listed too, as is a folder that cannot be read: opening it says what is wrong.
    """
    found = _found(os.path.expanduser(path), progress or Progress(), file_systems or FileSystems())
    return [location for location, _ in found]


def is_tree(path: str, progress: Progress | None = None) -> bool:
    """Whether there are several checkpoints, whole or not. A mean image beside the only one is none."""
    count, checkpoints = 0, []
    for location, is_checkpoint in _found(os.path.expanduser(path), progress or Progress(), FileSystems()):
        count += 1
        if is_checkpoint:
            checkpoints.append(location)
        if len(checkpoints) > 1:
            return True
    return count > 1 and (not checkpoints or is_packed(checkpoints[0].path))


def may_hold_several(path: str) -> bool:
    """By its kind alone, with nothing listed or unpacked."""
    path = os.path.expanduser(path)
    return _is_folder(path) or is_packed(path)


def is_checkpoint_file(path: str) -> bool:
    """Whether it is, or by its name may hold, a graph or arrays."""
    return bool(Disk().role(path)) or is_packed(path)


def _is_folder(path: str) -> bool:
    """A prefix outranks a folder of the same name."""
    return os.path.isdir(path) and not os.path.lexists(f"{path}-symbol.json")


def _found(path: str, progress: Progress, file_systems: FileSystems) -> Iterator[_Found]:
    if not _is_folder(path):
        yield from (is_packed(path) and _in_archive(path, file_systems)) or [(Location(path), True)]
        return
    disk = Disk()
    denied: list[str] = []
    for folder in disk.folders_under(path, denied):
        progress.report(f"Looking for checkpoints in {folder}")
        yield from _locations(disk, folder)
        for name in disk.archives_in(folder):
            progress.report(f"Looking for checkpoints in {name}")
            yield from _in_archive(name, file_systems)
    yield from ((Location(folder), False) for folder in denied)


def _locations(fs: Disk, folder: str) -> list[_Found]:
    """Params are named only where the graph would not find them, which leaves the epoch free to choose."""
    groups = fs.groups_in(folder)
    together = pairing.as_one(groups)
    return [
        (Location(x.name, None if together is groups else x.params[-1]), not x.is_side_file) for x in together
    ]


def _in_archive(path: str, file_systems: FileSystems) -> list[_Found]:
    """Empty for an archive of other things. One that is damaged may have held a checkpoint."""
    itself = [(Location(path), True)]
    try:
        fs = file_systems.of(path)
    except UnreadableFile as error:
        return [] if error.code == "file-missing" else itself
    if not isinstance(fs, Archive):
        return itself if first_bytes.kind_of(fs.head(path)) in archives.FAILED_DOWNLOADS else []
    found = [each for folder in fs.folders_under(path) for each in _locations(fs, folder)]
    found += [(Location(inner), False) for inner in fs.unopened]
    return found if len(found) > 1 else itself
