"""Joins the modules in static/ into one script, because anywidget and a lone HTML file cannot fetch more."""

import os
import re
from pathlib import Path

STATIC = Path(__file__).with_name("static")

# A pattern that starts with a plain line end is found several times as fast as one that starts with ^.
_RELATIVE_IMPORT = re.compile(r'\nimport [^;]* from "(\.[^"]*)";')
_EXPORT = re.compile(r"\nexport (?!default)")
_SHARED_STYLES = ("graph.css", "drawing.css", "table.css")
_DARK_NOTEBOOK = 'body[data-jp-theme-light="false"], body.vscode-dark, .marimo > .dark'


def module(path: Path) -> str:
    """A module and all that it imports, as one. They share a scope, so their top-level names must differ."""
    texts: dict[str, str] = {}

    def add(file: str) -> None:
        if file not in texts:
            with open(file, encoding="utf-8") as source:
                pieces = _RELATIVE_IMPORT.split(f"\n{source.read()}")
            for name in pieces[1::2]:
                add(os.path.normpath(os.path.join(file, "..", name)))
            texts[file] = _EXPORT.sub("\n", "".join(pieces[::2]))

    add(os.fspath(path))
    return "".join(texts.values())


def script() -> str:
    """JavaScript that defines `mountGraph` and nothing else."""
    modules = module(STATIC / "graph.js")
    return f'const mountGraph = (() => {{\n"use strict";\n{modules}\nreturn mountGraph;\n}})();\n'


def styles(*more: str, dark: str = _DARK_NOTEBOOK) -> str:
    """The shared style sheets, and `more` from static/. `dark` is the selector or query of the dark theme."""
    theme, darkened, *rest = (
        (STATIC / name).read_text("utf-8") for name in ("theme.css", "dark.css", *_SHARED_STYLES, *more)
    )
    return "\n".join([theme, f"{dark} {{\n{darkened}}}", *rest])
