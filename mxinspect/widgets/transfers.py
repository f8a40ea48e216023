"""Files to and from the browser. They travel in pieces, so no limit of the server is in the way."""

from __future__ import annotations

import itertools
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from mxinspect import temporary
from mxinspect.errors import UnreadableFile, WrongCall
from mxinspect.formats import pairing
from mxinspect.formats.file_systems import Disk
from mxinspect.progress import Progress
from mxinspect.text import size_text
from mxinspect.widgets.paths import short

if TYPE_CHECKING:
    from mxinspect.checkpoint import Checkpoint

UPLOADS = "uploads"  # in the working folder, where the notebook and the Code tab's lines find them again
LARGEST_UPLOAD = 1 << 30


class Transfers:
    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._awaiting: str | None = None  # the folder of the last checkpoint, if only half of it has come
        # Each has a temporary folder, which goes when the transfer is dropped or the kernel ends.
        self._under_way: dict[int, tuple[temporary.Folder, list[str]]] = {}

    def begin_upload(self, files: list[dict[str, Any]]) -> int:
        names = [os.path.basename(file["name"]) for file in files]
        for name, file in zip(names, files, strict=True):
            if file["size"] > LARGEST_UPLOAD:
                cause = (
                    f"its {size_text(file['size'])} is over the upload limit of {size_text(LARGEST_UPLOAD)}. "
                    "Copy it to the kernel's machine in another way, and open it by its path"
                )
                raise UnreadableFile(name, cause, "file-too-large")
            if names.count(name) > 1:
                raise WrongCall(f"{name}: two of the files have this name.")
        os.makedirs(UPLOADS, exist_ok=True)
        folder = temporary.Folder(".", UPLOADS)
        paths = [os.path.join(folder.path, name) for name in names]
        for path in paths:
            open(path, "xb").close()
        return self._keep(folder, paths)

    def upload_piece(self, upload: int, index: int, piece: memoryview) -> None:
        with open(self._under_way[upload][1][index], "ab") as file:
            file.write(piece)

    def finish_upload(self, upload: int) -> list[str]:
        """Move the files into a new folder, uploads/1, uploads/2 and so on, so that no others pair with them.

        Only the other half of a pair that is being uploaded file by file joins the folder before.
        """
        paths = self._under_way[upload][1]
        names = [os.path.basename(path) for path in paths]
        folder = self._awaiting if self._awaiting and _completes(self._awaiting, paths) else _new_folder()
        targets = [os.path.join(folder, name) for name in names]
        for path, target in zip(paths, targets, strict=True):
            shutil.move(path, target)
        self.drop(upload)
        if groups := Disk().groups_in(folder):
            self._awaiting = None if any(group.is_whole for group in groups) else os.path.abspath(folder)
        return [short(target) for target in targets]

    def pack(self, checkpoint: Checkpoint, name: str, progress: Progress) -> dict[str, Any]:
        """The pair as one zip, since a browser may refuse a second download from one click."""
        import zipfile

        folder = temporary.Folder()
        packed = os.path.join(folder.path, f"{name}.zip")
        with zipfile.ZipFile(packed, "w") as archive:
            for path in checkpoint.save(os.path.join(folder.path, name), progress=progress):
                archive.write(path, os.path.basename(path))
                os.remove(path)
        return self._offer(folder, packed)

    def copy(self, paths: Sequence[str], name: str, progress: Progress) -> dict[str, Any]:
        """One file as it is, or several as a zip in which they find each other as they do on disk."""
        import zipfile

        folder = temporary.Folder()
        if len(paths) == 1:
            return self._offer(folder, shutil.copy(paths[0], folder.path))
        home = os.path.commonpath(paths)
        packed = os.path.join(folder.path, f"{name}.zip")
        with zipfile.ZipFile(packed, "w") as archive:
            for done, path in enumerate(paths):
                progress.report(os.path.basename(path), done / len(paths))
                archive.write(path, os.path.relpath(path, home))
        return self._offer(folder, packed)

    def _offer(self, folder: temporary.Folder, path: str) -> dict[str, Any]:
        return {
            "download": self._keep(folder, [path]),
            "name": os.path.basename(path),
            "size": os.path.getsize(path),
        }

    def download_piece(self, download: int, start: int, size: int) -> bytes:
        with open(self._under_way[download][1][0], "rb") as file:
            file.seek(start)
            return file.read(size)

    def drop(self, transfer: int) -> None:
        self._under_way.pop(transfer)[0].remove()

    def _keep(self, folder: temporary.Folder, paths: list[str]) -> int:
        number = next(self._numbers)
        self._under_way[number] = folder, paths
        return number


def _new_folder() -> str:
    numbers = itertools.count(1)
    while True:
        folder = os.path.join(UPLOADS, str(next(numbers)))
        with suppress(FileExistsError):
            os.mkdir(folder)
            return folder


def _completes(folder: str, paths: list[str]) -> bool:
    """Whether these files and the folder's are two halves, which by their names belong together."""
    disk = Disk()
    there, coming = disk.roles_in(folder), {path: role for path in paths if (role := disk.role(path))}
    is_free = not any(os.path.lexists(os.path.join(folder, os.path.basename(path))) for path in paths)
    are_halves = set(there.values()).isdisjoint(coming.values())
    return is_free and are_halves and any(group.is_whole for group in pairing.grouped(there | coming))
