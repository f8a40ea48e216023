"""Paths as people give them: in quotes, as a URL, or from JupyterLab's root, as its Copy Path does."""

import os
import re

from mxinspect.errors import UnreadableFile
from mxinspect.formats.file_systems import file_system_of, is_packed
from mxinspect.text import listed

_QUOTED = re.compile(r"""r?["'`“](.*)["'`”]""", re.DOTALL)
_ENDING = re.compile(r"(\.html?|\.zip|(-symbol)?\.json|(-\d{4})?\.params)$", re.IGNORECASE)


def unquoted(text: str) -> str:
    """Unless the quotes are part of a file's name."""
    if os.path.lexists(text):
        return text
    text = text.strip()
    text = quoted[1] if (quoted := _QUOTED.fullmatch(text)) else text
    if text.startswith("file://"):
        from urllib.parse import urlsplit
        from urllib.request import url2pathname

        return url2pathname(urlsplit(text).path)
    return text


def stem(prefix: str) -> str:
    """One box names the pair, its zip and the report, so any of their names stands for all three."""
    return _ENDING.sub("", unquoted(prefix))


def working_folder() -> str:
    """Empty once it has been deleted, when absolute paths still work."""
    try:
        return os.getcwd()
    except FileNotFoundError:
        return ""


def short(path: str) -> str:
    """From the working folder, if it lies there."""
    return path.removeprefix(os.path.join(working_folder(), ""))


def absolute(path: str | None, folder: str) -> str | None:
    return path and os.path.normpath(os.path.join(folder, os.path.expanduser(path)))


def relocated(path: str, folder: str) -> str:
    """A path that was written in the working folder `folder`, as it must be written in today's."""
    return path if folder == working_folder() else short(absolute(path, folder) or "")


class Finder:
    """Finds the paths of one click, and remembers where it looked for those that are nowhere."""

    lab_root: str | None = None  # only the browser knows it, and it is the same for every Inspector

    def __init__(self, earlier_folder: str | None = None) -> None:
        """`earlier_folder` was the working folder when the checkpoint was opened, before any `%cd`."""
        self._earlier_folder = earlier_folder
        self.misses: list[str] = []

    def find(self, text: str, beside: str | None = None) -> str:
        """`beside` is a checkpoint whose folder is tried second, after the working folder."""
        path = unquoted(text)
        if not path or os.path.isabs(os.path.expanduser(path)):
            return path
        folders = ["", *map(os.path.expanduser, filter(None, [self._earlier_folder, self.lab_root]))]
        if beside is not None:
            folders.insert(1, _folder_of(beside))
        for folder in folders:
            if _names_something(os.path.join(folder, path)):
                return short(os.path.join(folder, path))
        tried = dict.fromkeys(os.path.abspath(folder) for folder in folders)
        self.misses.append(f"Looked for {path} in {listed(tried)}.")
        return path


def namesake(name: str, checkpoint: str) -> str | None:
    """Another file beside `checkpoint` that this bare name may have meant."""
    other = os.path.join(_folder_of(checkpoint), name)
    are_two = os.path.isfile(name) and os.path.isfile(other) and not os.path.samefile(name, other)
    return other if are_two and not os.path.dirname(name) else None


def _folder_of(checkpoint: str) -> str:
    path = os.path.expanduser(checkpoint)
    return path if os.path.isdir(path) or is_packed(path) else os.path.dirname(path)


def _names_something(path: str) -> bool:
    """A file, a folder, the prefix of some files, or a member of an archive."""
    try:
        place = file_system_of(path)
        if place.exists(path) or place.is_folder(path):
            return True
        names = map(os.path.basename, place.paths_in(os.path.dirname(path)))
    except UnreadableFile as error:  # opening it will say what is wrong with it
        return error.code != "file-missing"
    prefix = re.compile(re.escape(os.path.basename(path)) + "[-._]")
    return any(map(prefix.match, names))
