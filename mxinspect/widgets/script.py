"""The lines of the Code tab, each with the working folder that its relative paths start from."""

from __future__ import annotations

import itertools
import textwrap
from typing import NamedTuple

from mxinspect.widgets import paths


class Script(NamedTuple):
    lines: tuple[tuple[str, str], ...] = ()  # a folder and a line

    def then(self, *lines: str, folder: str | None = None) -> Script:
        return Script((*self.lines, *((folder or paths.working_folder(), line) for line in lines)))

    def text(self, working_folder: str) -> str:
        """Code that runs in `working_folder`, wherever the kernel was at each click."""
        blocks = []
        for folder, lines in itertools.groupby(self.lines, lambda line: line[0]):
            block = "\n".join(line for _, line in lines)
            if folder != working_folder:
                block = f"with contextlib.chdir({folder!r}):\n{textwrap.indent(block, '    ')}"
            blocks.append(block)
        has_moved = any(folder != working_folder for folder, _ in self.lines)
        return "\n".join(["import contextlib", "", *blocks] if has_moved else blocks)
