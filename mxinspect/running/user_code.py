"""Running a file or module that the user has named, in a worker of its own.

Whether the code raises, exits, crashes or hangs, the caller gets one line with the user's file and line.
"""

from __future__ import annotations

import faulthandler
import importlib
import importlib.machinery
import importlib.util
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import IO, Any, TypeVar

from mxinspect import temporary
from mxinspect.errors import MissingDependency, WrongCall
from mxinspect.gluon.framework import reason_of
from mxinspect.progress import Progress
from mxinspect.running.worker import Crashed, Worker
from mxinspect.text import printable

Result = TypeVar("Result")

TIMEOUT_VARIABLE = "MXINSPECT_CODE_TIMEOUT"
DEFAULT_TIMEOUT = 60.0
_LONGEST_CAUSE = 400


class UserCodeFailed(WrongCall):
    """The user's own code is missing, raised, crashed, hung, or gave something unusable."""

    code = "user-code"


def call(
    source: str, function: Callable[..., Result], *args: Any, progress: Progress | None = None
) -> Result:
    """`function(UserCode(source), *args)` in a new worker. `source` is FILE.py or a module's name.

    The worker is not used again, since the code may have changed anything in it.
    """
    if _is_file(source) and not os.path.isfile(os.path.expanduser(source)):
        raise UserCodeFailed(printable(f"{source}: there is no such file."))
    seconds, folder = _timeout(), temporary.Folder()
    record = os.path.join(folder.path, "record")
    worker = Worker("mxnet")  # an engine starts only when a job asks for it
    try:
        job = source, record, seconds, function, args
        return worker.call(_watched, job, None, progress or Progress())
    except Crashed as crash:
        raise _post_mortem(source, record, seconds, crash) from None
    finally:
        worker.stop()
        folder.remove()


class UserCode:
    """The worker's side. Made directly, in a worker that `call` did not start, it has no time limit."""

    def __init__(self, source: str, record: IO[str] | None = None, seconds: float = DEFAULT_TIMEOUT) -> None:
        self.source, self._record, self._seconds = source, record, seconds
        self._path = os.path.abspath(os.path.expanduser(source)) if _is_file(source) else None
        self._folder = os.path.dirname(self._path) if self._path else os.getcwd()
        self._own: list[str] = []  # the files and package folders that count as the user's

    def imported(self) -> ModuleType:
        """Run the file or module. It may import its neighbours, but no library that it uses may."""
        sys.dont_write_bytecode = True
        sys.meta_path.append(self)
        with self.running():
            if not self._path:
                top = self.source.partition(".")[0]
                if spec := importlib.util.find_spec(top):
                    self._claim(spec)
                return importlib.import_module(self.source)
            stem = os.path.basename(self._path).removesuffix(".py")
            is_free = stem.isidentifier() and stem not in sys.modules and stem not in sys.stdlib_module_names
            name = stem if is_free and not importlib.machinery.PathFinder.find_spec(stem) else "_user_code"
            spec = importlib.util.spec_from_file_location(name, self._path)
            assert spec and spec.loader
            self._claim(spec)
            module = sys.modules[name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            return module

    @contextmanager
    def running(self, about: object = None, or_else: object = None) -> Iterator[None]:
        """Put this round each call into the code. `about` is the function or class that is called.

        An error that arises outside the code is placed there, or at `or_else` if `about` is a library's.
        """
        if self._record:
            faulthandler.dump_traceback_later(self._seconds, exit=True, file=self._record)
        try:
            yield
        except (UserCodeFailed, MissingDependency):
            raise
        except BaseException as error:  # sys.exit too
            raise self._raised(error, [*_definition(about), *_definition(or_else)]) from None
        finally:
            faulthandler.cancel_dump_traceback_later()

    def failure(self, cause: str, about: object = None) -> UserCodeFailed:
        """An error at the line that defines `about`, for code that ran and gave something unusable."""
        return UserCodeFailed(printable(f"{_place(self.source, self._own, _definition(about))}: {cause}"))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        """The last import hook: the code's folder, for the named module and for the user's own imports."""
        if path is not None:
            return None
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe(1)))
        importer = next((file for file in files if "importlib" not in file), "")
        if importer != __file__ and not _is_under(importer, self._own):
            return None
        if spec := importlib.machinery.PathFinder.find_spec(name, [self._folder]):
            self._claim(spec)
        return spec

    def _claim(self, spec: importlib.machinery.ModuleSpec) -> None:
        for path in spec.submodule_search_locations or [spec.origin or ""]:
            self._own.append(path)
            if self._record:
                print(f"own {path}", file=self._record, flush=True)

    def _raised(self, error: BaseException, definitions: list[tuple[str, int | None]]) -> UserCodeFailed:
        frames: list[tuple[str, int | None]] = []
        cause: BaseException | None = error
        while cause:  # the innermost frame of the first error comes first
            walked = [(x.f_code.co_filename, line) for x, line in traceback.walk_tb(cause.__traceback__)]
            frames, cause = [*reversed(walked), *frames], cause.__cause__
        said = reason_of(error)  # type: ignore[arg-type]
        if isinstance(error, SyntaxError):
            frames, said = [(error.filename or "", error.lineno), *frames], error.msg
        if len(said) > _LONGEST_CAUSE:
            said = said[:_LONGEST_CAUSE] + "…"
        if not isinstance(error, WrongCall):
            said = ": ".join(filter(None, [type(error).__name__, said]))
        place = _place(self.source, self._own, [*frames, *definitions])
        return UserCodeFailed(printable(f"{place}: {said}"))


def _watched(
    _: object,
    source: str,
    record: str,
    seconds: float,
    function: Callable[..., Result],
    args: tuple[Any, ...],
) -> Result:
    # faulthandler needs no GIL, so it can name the line even when native code hangs or crashes.
    with open(record, "a", encoding="utf-8", errors="backslashreplace") as file:
        faulthandler.enable(file, all_threads=False)
        try:
            return function(UserCode(source, file, seconds), *args)
        finally:
            faulthandler.disable()


def _post_mortem(source: str, record: str, seconds: float, crash: Crashed) -> UserCodeFailed:
    with open(record, "a+", encoding="utf-8", errors="replace") as file:
        file.seek(0)
        text = file.read()
    stack = re.findall(r'^  File "(.*)", line (\d+)', text, re.MULTILINE)
    # faulthandler writes what is not ASCII as escapes.
    frames = [(re.sub(r"\\(x\w{2}|u\w{4}|U\w{8})", _unescaped, path), int(line)) for path, line in stack]
    place = _place(source, re.findall(r"^own (.*)", text, re.MULTILINE), frames)
    if re.search(r"^Timeout \(", text, re.MULTILINE):
        cause = f"it was stopped after {seconds:g} s. To allow more seconds, set {TIMEOUT_VARIABLE}."
        return UserCodeFailed(printable(f"{place}: {cause}"))
    return UserCodeFailed(printable(f"{place}: {crash}"))


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1][1:], 16)) if re.fullmatch(r"[0-9a-f]+", escape[1][1:]) else escape[0]


def _place(source: str, own: list[str], frames: Iterable[tuple[str, int | None]]) -> str:
    """`nets.py:12`, for the first of the frames that is in the user's code."""
    for path, line in frames:
        if _is_under(path, own):
            is_source = path == os.path.abspath(os.path.expanduser(source))
            return f"{source if is_source else path}:{line}"
    return source


def _definition(about: object) -> list[tuple[str, int | None]]:
    code = getattr(about.__init__ if isinstance(about, type) else about, "__code__", None)  # type: ignore[misc]
    return [(code.co_filename, code.co_firstlineno)] if code else []


def _is_under(path: str, own: list[str]) -> bool:
    return any(path == root or path.startswith(root + os.sep) for root in own)


def _is_file(source: str) -> bool:
    return source.endswith(".py")


def _timeout() -> float:
    text = os.environ.get(TIMEOUT_VARIABLE) or str(DEFAULT_TIMEOUT)
    if not re.fullmatch(r"\d{1,6}(\.\d*)?", text) or not float(text):
        raise WrongCall(printable(f"{TIMEOUT_VARIABLE} must be a number of seconds above 0, not {text}."))
    return float(text)
