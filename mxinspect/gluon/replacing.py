"""Replacing attributes of other people's modules and classes, in a way that can be undone."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any


def replace(undo: ExitStack, owner: Any, values: Mapping[str, Any]) -> None:
    """Closing `undo` puts back what was there, or nothing."""
    for name, value in values.items():
        if name in vars(owner):
            undo.callback(setattr, owner, name, vars(owner)[name])
        else:
            undo.callback(_remove, owner, name)
        setattr(owner, name, value)


def _remove(owner: Any, name: str) -> None:
    if name in vars(owner):
        delattr(owner, name)
