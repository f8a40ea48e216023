"""Printing: wrapped text, errors, and a line of progress."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from mxinspect.errors import WouldReplace
from mxinspect.progress import Progress
from mxinspect.text import printable

DONE, FAILED, UNUSABLE = 0, 1, 2


def say(text: object, indent: int = 0) -> None:
    """Print one paragraph. It is wrapped only on a terminal, so that `grep` finds whole sentences."""
    line, margin = printable(text), " " * indent
    if not sys.stdout.isatty():
        return print(margin + line)
    import textwrap

    options = {"break_long_words": False, "break_on_hyphens": False}
    wrapper = textwrap.TextWrapper(_width(), margin, margin + "  ", **options)  # type: ignore[arg-type]
    print(wrapper.fill(line))


def worded(error: Exception) -> str:
    """In the command line's terms."""
    return error.message("add --overwrite") if isinstance(error, WouldReplace) else str(error)


def complain(error: object) -> None:
    sys.stdout.flush()
    print(f"mxinspect: {printable(error)}", file=sys.stderr)


def print_json(record: object) -> None:
    import json

    print(json.dumps(record, indent=2))


def fail(message: str, code: str, as_json: bool) -> None:
    """A program that asked for JSON gets it for a failure too."""
    if as_json:
        print_json({"ok": False, "code": code, "error": message})
    complain(message)


@contextmanager
def progress_line() -> Iterator[Progress]:
    """Progress on one line of the terminal, wiped at the end. Silent when stderr goes to a file."""
    if not sys.stderr.isatty():
        yield Progress()
        return

    shown = None

    def show(message: str, share: float | None = None) -> None:
        nonlocal shown
        text = printable(message if share is None else f"{share:4.0%} {message}")
        if text != shown:  # a large file reports thousands of times
            shown, width = text, _width() - 1
            print(text[:width].ljust(width), end="\r", file=sys.stderr, flush=True)

    try:
        yield Progress(show)
    finally:
        show("")


@cache
def help_width() -> int:
    return (_width() if os.isatty(1) else 80) - 2


def _width() -> int:
    import shutil

    return shutil.get_terminal_size().columns
