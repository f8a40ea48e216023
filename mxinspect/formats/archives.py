"""Unpacks an archive's graphs, arrays and metadata, and nothing else, into a temporary folder."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from mxinspect import temporary
from mxinspect.errors import UnreadableFile
from mxinspect.formats import first_bytes, metadata, npz, pairing
from mxinspect.formats.files import File
from mxinspect.formats.packed import Bounded, Budget, open_zip, unpacking

_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}  # each kind is also the module that reads it
_KINDS = ("zip", "tar", *_COMPRESSIONS.values())
SUFFIXES = (".zip", ".tar", ".tgz", ".tbz2", ".txz", ".mar", ".model", *(f".tar{x}" for x in _COMPRESSIONS))
# What a failed download leaves under an archive's name.
FAILED_DOWNLOADS = ("lfs", "web", "cut")


class Unpacked(NamedTuple):
    """Both are by paths such as `model.tar.gz/model_algo-1/model-symbol.json`."""

    files: dict[str, File]
    unopened: dict[str, UnreadableFile]  # archives within it, which may hold a checkpoint too


def is_archive(file: File) -> bool:
    kind = first_bytes.kind_of(file.head())
    if kind == "zip":  # so are MXNet 2.0's params
        return not pairing.role_by_name(file.name) and not npz.holds_only_arrays(file)
    return kind in _KINDS and not pairing.role_by_name(file.name)


def is_bare_archive(path: str, head: bytes) -> bool:
    """One with no ending, as SageMaker's `model_algo-1`. Other endings mark wheels or documents."""
    return not os.path.splitext(path)[1] and first_bytes.kind_of(head) in _KINDS


def unpack(archive: File) -> Unpacked:
    """The members that may be part of a checkpoint, with those of the archives directly within it.

    On disk they are numbered, so no name or link in the archive decides where anything is written.
    The folder goes when the last of the files is no longer in use.
    """
    with unpacking(archive.name):
        unpacker = _Unpacker(archive)
    files, nested = unpacker.copy_members(archive)
    unopened = {}
    # These come last, so that one which is damaged or spends the budget costs none of the outer files.
    for inner in nested:
        try:
            inner_files, too_deep = unpacker.copy_nested(inner)
        except UnreadableFile as error:
            unopened[inner.name] = error.with_traceback(None)
            continue
        files = inner_files | files
        for name in (each.name for each in too_deep):
            cause = "only one level of archives within an archive is opened; unpack the outer one first"
            unopened[name] = UnreadableFile(name, cause, "file-too-large")
    if not unopened and all(metadata.is_metadata(name) for name in files):
        raise UnreadableFile(archive.name, "the archive holds no symbol or params file", "file-missing")
    return Unpacked(files, unopened)


class _Unpacker:
    def __init__(self, outermost: File) -> None:
        self._folder, self._budget, self._copies = temporary.Folder(), Budget(outermost), 0

    def copy_members(self, archive: File) -> tuple[dict[str, File], list[File]]:
        """The files that may be part of a checkpoint, and the archives that may hold more."""
        files, nested = {}, []
        with unpacking(archive.name):
            for inner, stream in _members(archive, self._budget):
                parts = [part for part in re.split(r"[/\\]", inner) if part not in ("", ".", "..")]
                if not parts or any(map(pairing.is_ignored, parts)):
                    continue
                name, head = os.sep.join([archive.name, *parts]), stream.read(first_bytes.HEAD_BYTES)
                if pairing.role_by_name(name) or pairing.role_by_content(head) or metadata.is_metadata(name):
                    files[name] = self._copy(name, head, stream)
                elif _may_hold_checkpoint(name, head):
                    nested.append(self._copy(name, head, stream))
        return files, nested

    def copy_nested(self, archive: File) -> tuple[dict[str, File], list[File]]:
        if first_bytes.kind_of(head := archive.head()) in FAILED_DOWNLOADS:
            raise first_bytes.wrong_kind(archive.name, head, "an archive", "file-damaged")
        files, nested = self.copy_members(archive)
        os.remove(archive.path)
        if _is_compressed_half(archive.name) and len(files) == 1:  # it stays beside its partner
            name, (file,) = os.path.splitext(archive.name)[0], files.values()
            files = {name: File(file.path, name, self._folder)}
        return files, nested

    def _copy(self, name: str, head: bytes, rest: IO[bytes]) -> File:
        import shutil

        self._copies += 1
        path = os.path.join(self._folder.path, str(self._copies))
        with open(path, "xb") as copy:
            copy.write(head)
            shutil.copyfileobj(rest, copy)
        return File(path, name, self._folder)


def _may_hold_checkpoint(name: str, head: bytes) -> bool:
    kind = first_bytes.kind_of(head)
    if name.lower().endswith(SUFFIXES):
        return kind in _KINDS or kind in FAILED_DOWNLOADS
    return (kind in _COMPRESSIONS.values() and _is_compressed_half(name)) or is_bare_archive(name, head)


def _is_compressed_half(name: str) -> bool:
    stem, ending = os.path.splitext(name)
    return ending.lower() in _COMPRESSIONS and pairing.role_by_name(stem) is not None


def _members(archive: File, budget: Budget) -> Iterator[tuple[str, IO[bytes]]]:
    from importlib import import_module

    kind = first_bytes.kind_of(archive.head())
    if kind == "zip":
        yield from _zip_members(archive, budget)
        return
    with archive.open() as packed, unpacking(archive.name):
        plain: Any = Bounded(packed if kind == "tar" else import_module(kind).open(packed), archive, budget)
        is_one_file = kind != "tar" and pairing.role_by_content(plain.read(first_bytes.HEAD_BYTES))
        plain.seek(0)
        if is_one_file:  # such as model-0000.params.gz
            yield os.path.splitext(os.path.basename(archive.name))[0], plain
        else:
            yield from _tar_members(archive, plain, budget)
        while plain.read(1 << 20):  # a checksum is compared only at the end, which lies past tar's padding
            pass


def _zip_members(archive: File, budget: Budget) -> Iterator[tuple[str, IO[bytes]]]:
    import stat

    with open_zip(archive, budget) as opened:
        budget.count_files(len(opened.infolist()))
        for member in opened.infolist():
            if not member.is_dir() and not stat.S_ISLNK(member.external_attr >> 16):
                with opened.open(member) as stream:
                    yield member.filename, stream


def _tar_members(archive: File, plain: Any, budget: Budget) -> Iterator[tuple[str, IO[bytes]]]:
    import tarfile

    with tarfile.TarFile(fileobj=plain) as opened:
        declared = 0
        for member in opened:
            budget.count_files(1)
            declared += max(member.size, 0)
            budget.count_bytes(archive, max(declared, member.offset_data))
            stream = opened.extractfile(member) if member.isfile() else None
            if stream:
                yield member.name, stream
