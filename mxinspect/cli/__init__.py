"""The `mxinspect` command."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from mxinspect.cli.terminal import FAILED, UNUSABLE, fail, worded
from mxinspect.errors import (
    CannotRepair,
    MissingDependency,
    MxinspectError,
    NeedsGraph,
    ReferenceNotFinite,
    RunFailed,
)


def main(argv: Sequence[str] | None = None) -> int:
    # These two take their words as they are: another program's flags, or text that starts with dashes.
    command, *words = (sys.argv[1:] if argv is None else argv) or [""]
    if command in ("python", "explain") and words not in (["-h"], ["--help"]):
        from mxinspect.cli import user_code

        return user_code.python(words) if command == "python" else user_code.explain(words)
    # A graph is many small objects and little garbage, so collecting often, or at exit, only costs time.
    gc.set_threshold(2_000_000)
    atexit.register(gc.freeze)
    from mxinspect.cli.arguments import parse

    options = parse(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name in any script must print on any console
        sys.stdout.reconfigure(errors="backslashreplace")
    from mxinspect.cli import commands

    try:
        status: int = getattr(commands, options.command)(options)
        sys.stdout.flush()
    except MxinspectError as error:
        fail(worded(error), error.code, options.json)
        is_unmeasured = isinstance(error, MissingDependency | NeedsGraph | ReferenceNotFinite)
        if is_unmeasured and (options.tolerance is not None or options.strict):
            return FAILED
        return FAILED if isinstance(error, CannotRepair | RunFailed) else UNUSABLE
    except MemoryError as error:
        fail(f"Out of memory. {error}", "out-of-memory", options.json)
        return UNUSABLE
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as after `| head`; Python would complain again when it flushes on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status
