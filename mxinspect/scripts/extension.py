"""`%load_ext mxinspect`."""

from __future__ import annotations

from contextlib import ExitStack, suppress
from importlib import import_module
from typing import Any

from mxinspect.scripts.session import Session

_undo = ExitStack()


def load(shell: Any) -> None:
    _undo.close()
    session = Session()
    _undo.callback(session.close)

    def after_cell(result: Any) -> None:
        error = result and result.error_in_exec
        if error and (explanation := session.explanation_of(error)):
            from IPython.display import display

            display(explanation)
            if explanation.checkpoint and hasattr(shell, "kernel"):
                # The widgets are a layer above this one, and slow to import.
                with suppress(ImportError):  # without them, the explanation stands alone
                    widgets = import_module("mxinspect.widgets.open_button")
                    display(widgets.open_button(explanation.checkpoint))

    shell.events.register("post_run_cell", after_cell)
    _undo.callback(shell.events.unregister, "post_run_cell", after_cell)


def unload(shell: Any) -> None:
    _undo.close()
