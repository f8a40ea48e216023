"""The one guard that every writer goes through: all files or none, and nothing replaced unasked."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO

from mxinspect import temporary
from mxinspect.errors import CannotSave, WouldReplace, WrongCall

Writer = Callable[[BinaryIO], object]

_BUFFER_BYTES = 1 << 18
_LOCK_SECONDS = 10  # a lock is held for a few renames, so one that lasts this long is a killed writer's


def write_files(
    writers: Mapping[str, Writer],
    overwrite: bool,
    sources: Collection[str] = (),
    remove: Iterable[str] = (),
    last_check: Callable[[], None] = lambda: None,
) -> None:
    """Write each file whole under a hidden name, making its folder, and only then rename them all.

    `sources` are the files that the work came from, which not even `overwrite` replaces.
    `remove` names the files of an earlier result that this one has no use for. If they are there, they
    go as the others are replaced, so only with `overwrite`.
    `last_check` may raise to stop the renames. No other writer renames in the folder between it and them.
    """
    leftovers = [path for path in remove if path not in writers]
    require_writable([*writers, *leftovers], overwrite, sources)
    token = os.urandom(4).hex()
    drafts: dict[str, str] = {}
    target = draft = ""
    try:
        with ExitStack() as cleanup:
            for target, write in writers.items():
                os.makedirs(os.path.dirname(target) or ".", exist_ok=True)
                hidden = f".mxinspect-{token}-{len(drafts)}.partial"
                draft = os.path.join(os.path.dirname(_resolved(target)), hidden)
                drafts[target] = cleanup.enter_context(temporary.file(draft))
                _write_draft(draft, target, write)
            with _locked(os.path.dirname(draft)), temporary.uninterrupted():
                # Again, since writing may have taken minutes.
                require_writable([*drafts, *leftovers], overwrite, sources)
                last_check()
                _put_in_place(drafts, leftovers, token, overwrite)
    except (FileExistsError, NotADirectoryError) as error:
        raise CannotSave(
            f"{target}: a file stands where its folder should be. Nothing was written."
        ) from error
    except OSError as error:
        raise CannotSave(f"{target}: {error.strerror or error}. Nothing was written.") from error


def require_writable(
    targets: Collection[str], overwrite: bool, sources: Iterable[str] = (), consequence: str = ""
) -> None:
    """Raise unless all of `targets` may be written. `consequence` is what else replacing them would do."""
    for target in targets:
        if not os.path.basename(target) or "\0" in target:
            raise WrongCall(f"{target!r} is not the name of a file.")
        if os.path.isdir(_resolved(target)):
            raise CannotSave(f"{target}: a folder has this name.")
        if any(_is_same_file(_resolved(target), source) for source in sources):
            raise CannotSave(f"{target}: this work came from that file, so it stays. Choose another name.")
    if not overwrite and (taken := [target for target in targets if os.path.lexists(_resolved(target))]):
        raise WouldReplace(taken, consequence)


def _resolved(path: str) -> str:
    """Where `path` will be once its folders are made: `new/../net` is `net`, even with no `new` yet."""
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def _is_same_file(one: str, other: str) -> bool:
    return os.path.exists(one) and os.path.exists(other) and os.path.samefile(one, other)


def _write_draft(draft: str, target: str, write: Writer) -> None:
    with open(draft, "xb", _BUFFER_BYTES) as file:
        if os.path.exists(target):  # before any value is in it, so that a private file stays private
            os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
        write(file)
        file.flush()
        os.fsync(file.fileno())  # or a power cut could leave the new name on no data


@contextmanager
def _locked(folder: str) -> Iterator[None]:
    """Makes writers take turns, or the renames of two could interleave and leave a file of each."""
    lock, deadline = os.path.join(folder, ".mxinspect-lock"), time.monotonic() + _LOCK_SECONDS
    while time.monotonic() < deadline:
        try:
            open(lock, "xb").close()
            break
        except FileExistsError:
            time.sleep(0.01)
    with temporary.file(lock):
        yield


def _put_in_place(drafts: dict[str, str], leftovers: list[str], token: str, overwrite: bool) -> None:
    """No system renames two files at once. So earlier ones step aside first, and the last draft arrives last:
    at no instant does a new file pair with an old one, and a kill leaves the old ones whole.
    """
    several = overwrite and len(drafts) + len(leftovers) > 1
    earlier = [target for target in (*reversed(drafts), *leftovers) if several and os.path.lexists(target)]
    aside = {target: f"{target}.{token}.previous" for target in earlier}
    with ExitStack() as undo:
        for target in () if overwrite else drafts:
            _claim(target)
            undo.callback(_quietly, os.remove, target)
        for source, destination in [*aside.items(), *((draft, target) for target, draft in drafts.items())]:
            if several:
                undo.callback(_move_back, source, destination)
            os.replace(source, destination)
        undo.pop_all()
    for path in aside.values():
        _quietly(os.remove, path)


def _claim(target: str) -> None:
    """A rename would replace a file that another process has just made. Only one of the two can create it."""
    try:
        open(target, "xb").close()
    except FileExistsError:
        raise WouldReplace([target]) from None


def _move_back(source: str, destination: str) -> None:
    if not os.path.lexists(source):
        _quietly(os.replace, destination, source)


def _quietly(change: Callable[..., None], *paths: str) -> None:
    with suppress(OSError):
        change(*paths)
