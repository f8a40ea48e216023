"""`mxinspect python` and `mxinspect explain`."""

import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from mxinspect import scripts
from mxinspect.cli.terminal import DONE, FAILED, UNUSABLE, complain


def python(words: Sequence[str]) -> NoReturn:
    """Becomes a real Python, so that arguments, signals and the exit status are its own."""
    path = os.pathsep.join(filter(None, [scripts.STARTUP_FOLDER, os.environ.get("PYTHONPATH")]))
    os.execve(sys.executable, [sys.executable, *words], {**os.environ, "PYTHONPATH": path})


def explain(words: Sequence[str]) -> int:
    from mxinspect.scripts.explaining import explain

    is_piped = not words and not sys.stdin.isatty()
    text = sys.stdin.buffer.read().decode(errors="replace") if is_piped else " ".join(words)
    if not text.strip():
        complain("explain needs the text of an error, in quotes or on standard input.")
        return UNUSABLE
    explanation = explain(text)
    encoding = sys.stdout.encoding
    print(str(explanation).encode(encoding, "backslashreplace").decode(encoding))
    return DONE if explanation.causes else FAILED
