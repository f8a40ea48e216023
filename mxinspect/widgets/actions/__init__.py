"""What the buttons do. Each makes a public call, and keeps its code for the Code tab."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from mxinspect.errors import Cancelled, MxinspectError, WouldReplace
from mxinspect.text import listed
from mxinspect.widgets.actions.changing import Changing
from mxinspect.widgets.actions.opening import Opening
from mxinspect.widgets.actions.proving import Proving
from mxinspect.widgets.actions.writing import Writing
from mxinspect.widgets.workbench import Workbench, described


class Actions(Opening, Changing, Proving, Writing):
    def carry_out(self, action: str, options: dict[str, Any]) -> None:
        """Whatever ends the action goes on the screen, because a thread has nowhere else to report it."""
        try:
            self.workbench.dismiss()
            self.workbench.check_disk()
            getattr(self, action)(**options)
            self.workbench.check_disk()
        except Cancelled:
            self.workbench.tell("note", "Cancelled.")
        except WouldReplace as error:
            self.origin.add_files(error.paths)
            question = f"This would replace {listed(error.paths)}. {error.consequence}".strip()
            self._tell("warning", question, replace=action)
        except Exception as error:
            said = described(error)
            if isinstance(error, MxinspectError) and self.finder.misses:
                said["text"] = " ".join([f"{said['text'].rstrip('.')}.", *self.finder.misses])
            self._tell("error", **said)


# The progress label of each action. The quick ones have none.
LABELS: dict[Callable[..., None], str | None] = {
    Actions.open: "Opening",
    Actions.open_example: "Opening",
    Actions.open_epoch: "Opening",
    Actions.open_upload: "Opening",
    Actions.reopen: "Opening",
    Actions.build_graph: "Building the graph",
    Actions.open_row: "Opening",
    Actions.survey: "Surveying",
    Actions.back_to_survey: None,
    Actions.go_back: None,
    Actions.resume: None,
    Actions.use_values: None,
    Actions.undo: None,
    Actions.redo: None,
    Actions.set_input: None,
    Actions.pin: None,
    Actions.unpin: None,
    Actions.fix: "Fixing",
    Actions.add_operators: "Running the file of operators",
    Actions.cut: "Cutting",
    Actions.end_at: "Cutting",
    Actions.start_at: "Cutting",
    Actions.dequantize: "Dequantizing",
    Actions.preview: "Planning the cast",
    Actions.cast: "Casting",
    Actions.search: "Finding the safe cast",
    Actions.compare: "Comparing",
    Actions.forward: "Forward test",
    Actions.show_values: "Running as far as this node",
    Actions.save_outputs: "Saving the outputs",
    Actions.diff: "Finding the differences",
    Actions.save: "Saving",
    Actions.report: "Writing the report",
    Actions.export: "Exporting",
    Actions.verify: "Verifying",
    Actions.download: "Packing",
    Actions.download_export: "Packing",
}


def start(workbench: Workbench, action: str, options: dict[str, Any]) -> None:
    workbench.follow_working_folder()
    settings = workbench.settings.values
    workbench.tasks.start(
        LABELS[getattr(Actions, action)],
        lambda progress: Actions(workbench, progress, settings).carry_out(action, options),
        (action, options, settings),
    )


def replace(workbench: Workbench) -> None:
    """Answers the question on screen, but only if its names, settings and files are still the same."""
    workbench.check_disk()
    if action := workbench.notice and workbench.notice.shown.get("replace"):
        workbench.dismiss()
        start(workbench, action, {"overwrite": True})
    else:
        workbench.tell("note", "Nothing was replaced: the name or the files have changed since the question.")
