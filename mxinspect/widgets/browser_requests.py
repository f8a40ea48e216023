"""What the screen asks for when it needs it: tables, details, folders, screen, and pieces of files."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from mxinspect import inference
from mxinspect.checkpoint import load
from mxinspect.examples import EXAMPLES
from mxinspect.model import Tensor
from mxinspect.model.values import distinct_names
from mxinspect.views import tables
from mxinspect.widgets import actions, details, folders, screen
from mxinspect.widgets.history import Snapshot
from mxinspect.widgets.paths import Finder, working_folder
from mxinspect.widgets.script import Script
from mxinspect.widgets.workbench import Workbench

# These are answered at once, so that they keep their order. The others get a thread each.
IMMEDIATE = ("greet", "edit", "act", "replace", "dismiss", "cancel")


def answer(workbench: Workbench, request: str, options: dict[str, Any], buffers: list[memoryview]) -> Any:
    """A request with a `version` is about one snapshot. It has no answer once that has left the screen."""
    if "version" in options:
        snapshot = workbench.history.current
        if snapshot is None or snapshot.version != options.pop("version"):
            return None
        if request == "analyse":
            return workbench.analyse(snapshot)
        return _ABOUT_A_SNAPSHOT[request](snapshot, **options)
    survey = workbench.survey
    general: dict[str, Callable[..., Any]] = {
        "edit": workbench.edit,
        "act": lambda action, options: actions.start(workbench, action, options),
        "replace": lambda: actions.replace(workbench),
        "dismiss": workbench.dismiss,
        "check_disk": workbench.check_disk,
        "cancel": workbench.tasks.cancel,
        "examples": lambda: list(EXAMPLES.items()),
        "greet": lambda root: _greet(workbench, root),
        "folder": folders.listing,
        "survey_table": lambda: survey and survey.table(workbench.history.latest_of_each_source()),
        "survey_csv": lambda order: survey and survey.csv(order),
        "find_devices": lambda: _find_devices(workbench),
        "begin_upload": workbench.transfers.begin_upload,
        "upload_piece": workbench.transfers.upload_piece,
        "download_piece": workbench.transfers.download_piece,
        "drop_transfer": workbench.transfers.drop,
    }
    return general[request](**options, **({"piece": buffers[0]} if buffers else {}))


def _greet(workbench: Workbench, root: str | None) -> None:
    """A view has come, and knows the folder that JupyterLab's Copy Path starts from."""
    Finder.lab_root = root or Finder.lab_root
    workbench.in_background(workbench.check_disk)
    options, workbench.pending_open = workbench.pending_open, None
    if root and options:
        actions.start(workbench, "open", options)


def _find_devices(workbench: Workbench) -> None:
    def find() -> None:
        from mxinspect import running

        workbench.show(choices=[choice._asdict() for choice in running.choices()])

    workbench.in_background(find)


def _table(snapshot: Snapshot, name: str) -> tables.Table:
    model = snapshot.model
    if name == "findings":
        return tables.findings(snapshot.diagnosis.findings)
    if name == "nodes":  # the file's word for a variable, "null", reads as a fault on a screen
        shapes = snapshot.facts.get("shapes") or screen.shapes(model)
        return tables.with_guessed_shapes(tables.nodes(model, variable_op="variable"), shapes["edges"])
    if name in ("mismatches", "parameters"):
        return tables.mismatches(model) if name == "mismatches" else tables.parameters(model)
    result = snapshot.results.get("comparison" if name == "layers" else name)
    return (result and result.table) or tables.Table((), ())


def _rows(snapshot: Snapshot, name: str) -> dict[str, Any]:
    """`related` holds a second node for each row that has one: the operator that reads a mismatch."""
    model = snapshot.model
    mismatches = inference.infer(model).mismatches if name == "mismatches" and model.graph else ()
    return {**_table(snapshot, name).flat()._asdict(), "related": [each.reader for each in mismatches]}


def _csv(snapshot: Snapshot, name: str, order: list[int] | None = None) -> str:
    table = _table(snapshot, name)
    return (table if order is None else table._replace(rows=[table.rows[index] for index in order])).csv()


def _statistics(snapshot: Snapshot, index: int, target: str) -> dict[str, Any]:
    arrays = snapshot.model.arrays or ()
    name = arrays[index].name and distinct_names(arrays)[index]
    return details.statistics(arrays[index]._replace(name=name), target)


def _activation(snapshot: Snapshot, index: int, target: str) -> dict[str, Any] | None:
    result = snapshot.results.get("values")
    return details.statistics(result.value[index], target) if result else None


def _loading_code(snapshot: Snapshot) -> str:
    if snapshot.saved_as:
        return load(*snapshot.saved_as).loading_code()
    code = snapshot.checkpoint.loading_code()
    return (
        code
        if snapshot.model.applied
        else Script().then(code, folder=snapshot.source.folder).text(working_folder())
    )


_ABOUT_A_SNAPSHOT: dict[str, Callable[..., Any]] = {
    "table": _rows,
    "csv": _csv,
    "node": lambda snapshot, node: details.node(snapshot.model, tuple(node)),
    "why": lambda snapshot, node, output: details.why(snapshot.model, Tensor(tuple(node), output)),
    "statistics": _statistics,
    "activation": _activation,
    "review": lambda snapshot, code: details.review(snapshot.diagnosis, code),
    "loading_code": _loading_code,
}
