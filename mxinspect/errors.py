"""The errors that mxinspect raises on purpose. Each message is one line that a person can act on."""

import os
from collections.abc import Sequence


class MxinspectError(Exception):
    """The base of every error that mxinspect raises on purpose. `code` names its kind, for programs."""

    code = "error"


class UnreadableFile(MxinspectError):
    """A file is missing, damaged or of the wrong kind. `code` is the finding that explains it."""

    def __init__(self, path: str | os.PathLike[str], cause: str, code: str = "file-damaged") -> None:
        super().__init__(os.fspath(path), cause, code)  # all in args, so that it survives pickling
        self.path, self.cause, self.code = os.fspath(path), cause, code

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


class WrongCall(MxinspectError, ValueError):
    """An argument cannot work: an unknown dtype, input or device, say."""

    code = "wrong-call"


class NeedsGraph(WrongCall):
    """The job needs a graph, and the checkpoint is only arrays."""

    code = "needs-graph"


class ReferenceNotFinite(WrongCall):
    """The reference gives NaN or overflows on these inputs, so nothing can be measured against it."""

    code = "reference-not-finite"


class CannotRepair(MxinspectError):
    """A fix, cast or search cannot give a sound checkpoint."""

    code = "cannot-repair"


class CannotSave(MxinspectError):
    """Nothing was written, and earlier files are whole."""

    code = "cannot-save"


class WouldReplace(CannotSave):
    """Files are in the way, and asking to overwrite them would work. `paths` has them all."""

    code = "would-replace"

    def __init__(self, paths: Sequence[str], consequence: str = "") -> None:
        super().__init__(tuple(paths), consequence)
        self.paths, self.consequence = tuple(paths), consequence

    def __str__(self) -> str:
        return self.message("ask to overwrite")

    def message(self, how_to_overwrite: str) -> str:
        exist = "the file exists" if len(self.paths) == 1 else "the files exist"
        line = f"{' and '.join(self.paths)}: {exist}; choose another name, or {how_to_overwrite}."
        return f"{line} {self.consequence}".strip()


class MissingDependency(MxinspectError, ImportError):
    """An optional framework is needed. The message says what to install."""

    code = "missing-dependency"


class RunFailed(MxinspectError):
    """An engine could not run the graph, crashed or ran out of time."""

    code = "run-failed"


class Cancelled(MxinspectError):
    """The caller cancelled the work."""

    code = "cancelled"


class MxinspectWarning(UserWarning):
    """The work was done as asked, with a consequence that is easy to miss."""
