"""Where files are looked for: on disk, or in an archive, whose members have paths like any file."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from os.path import normpath

from mxinspect.errors import UnreadableFile
from mxinspect.formats import archives, first_bytes, metadata, pairing
from mxinspect.formats.files import File, unreadable
from mxinspect.formats.pairing import FileSet, NameKey

# Not worth opening, which matters in a folder of a million images; and what a killed save set aside.
_NEVER = (".jpg", ".jpeg", ".png", ".npy", ".npz", ".py", ".txt", ".md", ".csv", ".xml", ".previous")


class Listing:
    """What one folder holds, worked out once, so that opening one of its checkpoints is no pass over it."""

    def __init__(self, folder: str, paths: list[str], roles: dict[str, str], key: NameKey) -> None:
        self.folder, self.roles, self.key = folder, roles, key
        self.groups = pairing.joined(pairing.grouped(roles, key))
        self.lone = [group for group in self.groups if not group.is_whole]
        self.by_graph = {group.graph: group for group in self.groups}
        self.metadata = {os.path.basename(x).lower(): x for x in paths if metadata.is_metadata(x)}
        self._paths = paths

    def as_listed(self, path: str) -> str:
        """A file of this folder as the disk spells it, which may be in another case than was typed."""
        return self._spellings.get(self.key(path), path)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {self.key(path): path for path in self.roles}

    @cached_property
    def misnamed(self) -> dict[str, str]:
        """The files that would have a role but for one more ending, as a browser or gzip adds."""
        paths = (path for path in self._paths if not pairing.role_by_name(path))
        return {path: role for path in paths if (role := pairing.role_by_name(os.path.splitext(path)[0]))}


class Disk:
    """It remembers the last folder that it listed, so it serves one piece of work."""

    _listed: Listing | None = None
    unopened: Mapping[str, UnreadableFile] = {}  # the archives within an archive that could not be opened

    def file(self, path: str) -> File:
        return File(path)

    def source(self, path: str) -> str:
        """The file on disk that holds `path`."""
        return os.path.realpath(path)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def paths_in(self, folder: str, start: str = "") -> list[str]:
        """The files whose names have this start, in any case."""
        start = start.casefold()
        try:
            with os.scandir(folder or ".") as entries:
                names = [x.name for x in entries if x.name.casefold().startswith(start) and not x.is_dir()]
        except (OSError, ValueError):
            return []
        return [os.path.join(folder, name) for name in sorted(names) if not pairing.is_ignored(name)]

    def name_key(self, paths: list[str]) -> NameKey:
        """How the folder of these files compares names. Windows and macOS usually ignore case."""
        for folder, name in map(os.path.split, paths):
            if name.swapcase() != name:
                respelled = os.path.join(folder, name.swapcase())
                return str.casefold if self.exists(respelled) and respelled not in paths else str
        return str

    def folders_under(self, root: str, denied: list[str] | None = None) -> Iterator[str]:
        """Links to folders are not followed, so there are no loops. Unreadable ones go in `denied`."""
        waiting = [root]
        while waiting:
            folder = waiting.pop()
            try:
                with os.scandir(folder) as entries:
                    names = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
            except OSError as error:
                if folder == root:
                    raise unreadable(root, error) from None
                if denied is not None:
                    denied.append(folder)
                continue
            yield folder
            inner = [name for name in sorted(names, reverse=True) if not pairing.is_ignored(name)]
            waiting += [os.path.join(folder, name) for name in inner]

    def head(self, path: str) -> bytes:
        try:
            return self.file(path).head()
        except UnreadableFile:
            return b""

    def role(self, path: str) -> str | None:
        if path.lower().endswith(_NEVER):
            return None
        return pairing.role_by_name(path) or pairing.role_by_content(self.head(path))

    def listing(self, folder: str) -> Listing:
        if self._listed is None or self._listed.folder != folder:
            paths = self.paths_in(folder)
            self._listed = Listing(folder, paths, self._roles(paths), self.name_key(paths))
        return self._listed

    def roles_in(self, folder: str) -> dict[str, str]:
        return self.listing(folder).roles

    def _roles(self, paths: list[str]) -> dict[str, str]:
        roles = {path: role for path in paths if (role := self.role(path))}
        # A model.json that is a pointer or a web page shows what it should be only by its neighbour.
        prefixes = {(pairing.prefix_of(path, role), role) for path, role in roles.items()}
        for path in (path for path in paths if path.endswith(".json") and path not in roles):
            prefix = pairing.prefix_of(path, "graph")
            is_wanted = (prefix, "params") in prefixes and (prefix, "graph") not in prefixes
            if is_wanted and first_bytes.kind_of(self.head(path)) != "json":
                roles[path] = "graph"
        return roles

    def misnamed_in(self, folder: str, role: str) -> list[str]:
        return [path for path, would_be in self.listing(folder).misnamed.items() if would_be == role]

    def groups_in(self, folder: str) -> list[FileSet]:
        return self.listing(folder).groups

    def archives_in(self, folder: str) -> list[str]:
        return [path for path in self.paths_in(folder) if is_packed(path) and not self.role(path)]

    def metadata_for(self, folder: str) -> dict[str, str]:
        """The paths of the metadata that applies to the checkpoints in this folder, by name in lower case."""
        return self.listing(folder).metadata


class Archive(Disk):
    def __init__(self, archive: File) -> None:
        files, self.unopened = archives.unpack(archive)
        self._members = {normpath(path): file for path, file in files.items()}
        self._root, self._source = normpath(archive.name) + os.sep, os.path.realpath(archive.path)
        self._folders: dict[str, list[str]] = {}
        for folder, name in map(os.path.split, sorted(self._members)):
            self._folders.setdefault(folder, []).append(name)

    def file(self, path: str) -> File:
        if not self.exists(path):
            raise UnreadableFile(path, "no such file in the archive", "file-missing")
        return self._members[normpath(path)]

    def source(self, path: str) -> str:
        return self._source

    def is_folder(self, path: str) -> bool:
        return any(self.folders_under(path))

    def exists(self, path: str) -> bool:
        return normpath(path) in self._members

    def paths_in(self, folder: str, start: str = "") -> list[str]:
        names = self._folders.get(normpath(folder), ())
        return [os.path.join(folder, name) for name in names if name.casefold().startswith(start.casefold())]

    def folders_under(self, root: str, denied: list[str] | None = None) -> Iterator[str]:
        inside = normpath(root) + os.sep
        folders = (folder for folder in self._folders if (folder + os.sep).startswith(inside))
        return (os.path.join(root, folder[len(inside) :]) for folder in folders)

    def archives_in(self, folder: str) -> list[str]:
        return []  # they have become folders

    def metadata_for(self, folder: str) -> dict[str, str]:
        """An archive is one artifact, so what lies further up in it applies too. The nearest wins."""
        found: dict[str, str] = {}
        while (normpath(folder) + os.sep).startswith(self._root):
            found = self.listing(folder).metadata | found
            folder = os.path.dirname(normpath(folder))
        return found


def is_packed(path: str) -> bool:
    """Whether it is an archive that may hold checkpoints. Only a file with no ending is read to tell."""
    if os.path.splitext(path)[1]:
        return path.lower().endswith(archives.SUFFIXES)
    return archives.is_bare_archive(path, Disk().head(path))


def file_system_of(path: str) -> Disk:
    archive = archive_around(path)
    return Archive(archive) if archive else Disk()


class FileSystems:
    """For opening many checkpoints in turn: a folder is listed once, and an archive unpacked once."""

    def __init__(self) -> None:
        self._disk = Disk()
        self._unpacked: dict[str, Archive] = {}

    def of(self, path: str) -> Disk:
        archive = archive_around(path)
        if archive is None:
            return self._disk
        if archive.name not in self._unpacked:
            self._unpacked.clear()  # first, so that two never lie unpacked at once
            self._unpacked[archive.name] = Archive(archive)
        return self._unpacked[archive.name]


def archive_around(path: str) -> File | None:
    """The archive that `path` names or leads into."""
    while not os.path.lexists(path) and os.path.dirname(path) not in ("", path):
        path = os.path.dirname(path)
    if os.path.isfile(path) and archives.is_archive(file := File(path)):
        return file
    return None
