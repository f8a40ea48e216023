"""Guards for zip and tar files, whose readers in the standard library trust the lengths they find."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from mxinspect.errors import MxinspectError, UnreadableFile
from mxinspect.formats import limits
from mxinspect.formats.files import File
from mxinspect.text import printable, size_text

if TYPE_CHECKING:
    from zipfile import ZipFile


class Budget:
    """The limits on files and bytes, which an archive shares with those within it."""

    def __init__(self, outermost: File) -> None:
        self._outermost, self._files, self._bytes = outermost, 0, 0
        self._bytes_by_archive: dict[File, int] = {}

    def count_files(self, more: int) -> None:
        self._files += more
        if self._files > limits.ARCHIVE_MEMBERS:
            what = f"{self._files:,} files or more"
            raise limits.too_large(self._outermost.name, what, limits.ARCHIVE_MEMBERS)

    def count_bytes(self, archive: File, at_least: int) -> None:
        """`archive` is now known to unpack to this many."""
        known = self._bytes_by_archive.get(archive, 0)
        self._bytes_by_archive[archive] = max(known, at_least)
        self._bytes += max(at_least - known, 0)
        limits.check_expansion(self._outermost.name, self._outermost.size, self._bytes)


class Bounded:
    """A stream that refuses to read a huge index or header into memory, or to unpack without end."""

    def __init__(self, stream: Any, file: File, budget: Budget) -> None:
        self._stream, self._file, self._budget = stream, file, budget

    def read(self, size: int = -1) -> bytes:
        name, limit = self._file.name, limits.ARCHIVE_INDEX_BYTES
        if size > limit:
            raise limits.too_large(name, f"an index or header of {size_text(size)}", size_text(limit))
        data = self._stream.read(size if size >= 0 else limit)
        self._budget.count_bytes(self._file, self._stream.tell() if data else 0)
        return data

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def unpacking(name: str) -> Iterator[None]:
    """zipfile, tarfile, gzip and zlib raise a dozen kinds of error on damaged input."""
    try:
        yield
    except (MxinspectError, MemoryError):
        raise
    except Exception as error:
        said = printable(error)[:200]
        if isinstance(error, EOFError) or said in ("File is not a zip file", "unexpected end of data"):
            cause = "cut short (truncated): the archive's end is missing; download or copy it again"
            raise UnreadableFile(name, cause, "file-truncated") from None
        raise UnreadableFile(name, f"cannot be unpacked: {said}") from None


@contextmanager
def open_zip(file: File, budget: Budget | None = None) -> Iterator[ZipFile]:
    import zipfile

    budget = budget or Budget(file)
    with (
        file.open() as stream,
        unpacking(file.name),
        zipfile.ZipFile(Bounded(stream, file, budget)) as archive,
    ):
        members = archive.infolist()
        budget.count_bytes(file, sum(member.file_size for member in members))
        for member in members:
            if member.flag_bits & 1:
                raise UnreadableFile(file.name, "the archive has a password; unpack it first")
            # zipfile puts no bound on what one read of bzip2 or LZMA unpacks to.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise UnreadableFile(file.name, "the archive is not compressed with deflate; unpack it first")
        yield archive
