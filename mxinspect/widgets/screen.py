"""Checkpoints and results as the plain values that static/ draws."""

from __future__ import annotations

import json
import math
import os
from collections import defaultdict, deque
from typing import TYPE_CHECKING, Any

from mxinspect import inference
from mxinspect.model import InputSpec, Model, NodeId
from mxinspect.text import counted, listed, printable, shape_text, size_text
from mxinspect.views import findings, overlays, sizes
from mxinspect.views.scene import scene
from mxinspect.views.tables import Table
from mxinspect.widgets import paths

if TYPE_CHECKING:
    from mxinspect.casting import Plan
    from mxinspect.checks import Diagnosis
    from mxinspect.compare import Comparison
    from mxinspect.running import ForwardResult
    from mxinspect.search.proven_plan import ProvenPlan
    from mxinspect.widgets.history import Snapshot

Json = dict[str, Any]

_MOST_OFFERS = 3
# The errors come early, because a narrow screen must scroll to the last columns.
_LAYER_COLUMNS = (
    "name",
    "op",
    "dtype",
    "error",
    "added_error",
    "headroom",
    "cosine",
    "min",
    "max",
    "nan",
    "inf",
)


def plain(value: Any) -> Any:
    """`value` as strict JSON can hold it, which has no NaN, no inf and no half of a surrogate pair."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return value


def first_facts(snapshot: Snapshot) -> dict[str, Any]:
    """What can be shown without reading a value or importing NumPy."""
    # As text, or ipywidgets would walk through every card, here and again in the browser.
    drawn = json.dumps(scene(snapshot.model), separators=(",", ":"))
    return {"scene": drawn, "checked": checked(snapshot.diagnosis), "pins": pins(snapshot)}


def opened(snapshot: Snapshot) -> Json:
    model = snapshot.model
    inferred = inference.infer(model) if model.graph else None
    arrays = model.arrays
    return {
        "version": snapshot.version,
        "opening": snapshot.source.number,
        "path": snapshot.source.located(snapshot.source.path),
        "params": snapshot.source.located(snapshot.source.params),
        "files": [path and os.path.basename(path) for path in (model.symbol_path, model.params_path)],
        "epochs": model.epochs,
        "epoch": model.epoch,
        "operators": model.graph and sum(not node.is_variable for node in model.graph.nodes),
        "arrays": None if arrays is None else len(arrays),
        "size": size_text(sum(array.nbytes for array in arrays)) if arrays else None,
        "mismatches": len(inferred.mismatches) if inferred else 0,
        "agreement": _agreement(model),
        "inputs": [_input(snapshot, each) for each in inferred.inputs] if inferred else [],
        "likely": [_pair_with(snapshot, path) for path in model.likely_partners[:_MOST_OFFERS]],
        "changed": bool(model.applied),
        "cast": snapshot.is_cast,
    }


def _agreement(model: Model) -> str:
    """What an empty table of mismatches means."""
    if model.graph is None:
        return "There is no graph, so no dtype was checked."
    parameters = inference.infer(model).parameters
    if unsaved := parameters.keys() - model.saved().keys():
        which = "its parameters" if len(unsaved) == len(parameters) else counted(len(unsaved), "parameter")
        return (
            f"The graph has no conflict in itself. No array was read for {which}: those dtypes are unchecked."
        )
    return "No mismatches: the saved, declared and required dtypes agree."


def _pair_with(snapshot: Snapshot, other: str) -> Json:
    model = snapshot.model
    pair = (model.symbol_path, other) if model.graph else (other, model.params_path)
    symbol, params = map(snapshot.source.located, pair)
    return {"label": f"Open with {os.path.basename(other)}", "path": symbol, "params": params}


def _input(snapshot: Snapshot, found: inference.Input) -> Json:
    given = snapshot.model.inputs.get(found.name, InputSpec())
    return {
        **found._asdict(),
        "shape": found.shape and shape_text(found.shape),
        "givenShape": snapshot.refused_shapes.get(found.name, given.shape and shape_text(given.shape)),
        "givenDtype": given.dtype,
    }


def suggested_names(snapshot: Snapshot) -> tuple[str, str]:
    """For Save and for Export. In the working folder, because the files may lie in an archive."""
    stem, suffix = snapshot.source.stem, "cast" if snapshot.is_cast else snapshot.suffix
    if suffix:
        return f"{stem}-{suffix}", f"{stem}-{suffix}"
    return f"{stem}-{'fixed' if snapshot.model.applied else 'copy'}", stem


def disk(snapshot: Snapshot) -> Json:
    changed = map(paths.short, snapshot.source.origin.changed_files)
    return {"savedAs": snapshot.saved_as, "changedFiles": printable(listed(changed))}


def unsaved(snapshot: Snapshot, working_folder: str) -> Json:
    """With its code, which the browser must have before the kernel goes."""
    return {
        "name": printable(paths.short(snapshot.source.located(snapshot.model.name) or "")),
        "version": snapshot.version,
        "code": snapshot.code.text(working_folder),
    }


def checked(diagnosis: Diagnosis) -> Json:
    return {
        "verdict": printable(diagnosis.verdict),
        "tone": diagnosis.tone,
        "scanned": diagnosis.values_are_read,
        "findings": [findings.as_card(finding) for finding in diagnosis.findings],
        "problems": overlays.problems(diagnosis.model, diagnosis.findings),
    }


def pins(snapshot: Snapshot) -> list[Json]:
    """Each with its nodes' places in the graph on screen."""
    if not snapshot.pins:
        return []
    from mxinspect.casting.lineage import node_keys

    places = {key: node_id for node_id, key in node_keys(snapshot.model.graph).items()}
    return [
        {
            "label": printable(pin.label),
            "dtype": pin.dtype,
            "nodes": [places[key] for key in pin.nodes if key in places],
        }
        for pin in snapshot.pins
    ]


def shapes(model: Model) -> Json:
    tensors, inputs, lacking = sizes.shown_shapes(model)
    return {
        "edges": overlays.shapes(tensors),
        "inputs": [(name, shape_text(shape)) for name, shape in inputs.items()],
        "lacking": lacking,
        "sizes": sizes.size_facts(model),
    }


def is_quantized(model: Model) -> bool:
    from mxinspect.transforms import can_dequantize

    return bool(model.graph and can_dequantize(model.graph))


def sheet(result: object, **changes: Any) -> Json:
    from mxinspect.views.results import sheet_of

    return sheet_of(result)._asdict() | changes


def forward(result: ForwardResult, inputs_path: str) -> Json:
    shown = sheet(result, node=result.node, wasFed=bool(result.inputs))
    pictures = [(printable(name), image, said) for name, image, said in shown["pictures"] if image]
    notes = [f"The inputs came from {inputs_path}."] if inputs_path else []
    notes += shown["notes"]
    if len(pictures) < len(result.pictures):
        notes.append(f"The first {len(pictures)} pictures are shown.")
    return shown | {"pictures": pictures, "notes": notes}


def cast(planned: Plan) -> Json:
    shown = sheet(planned, preview=None)
    return shown | {"headline": f"Done. {shown['headline']}"}


def preview(planned: Plan, snapshot: Snapshot) -> Json:
    from mxinspect.casting.lineage import counterparts

    places = counterparts(planned.source.graph, snapshot.model.graph)
    dtypes = {places[node]: dtype for node, dtype in planned.node_dtypes.items() if node in places}
    return sheet(
        planned,
        headline=f"Preview: {planned.summary}",
        notes=["It starts from the arrays as they were before any cast."] if snapshot.is_cast else [],
        preview=overlays.preview(dtypes, f"Cast to {planned.dtype}"),
    )


def plan_table(planned: Plan, shown: Model) -> Table:
    """Rows that share a name and a kind are in the order of their nodes."""
    from mxinspect.casting.lineage import counterparts

    graph, places = planned.source.graph, counterparts(planned.source.graph, shown.graph)
    alike = defaultdict[tuple[str, str], deque[NodeId | None]](deque)
    for node_id, node in graph.walk() if graph else ():
        alike[node.name, "" if node.is_variable else node.op].append(places.get(node_id))
    waiting = (alike[row.name, row.kind if row.is_operator else ""] for row in planned.steps)
    columns = ("name", "kind", "before", "after", "reason", "flushed")
    return Table(columns, planned.steps, [nodes.popleft() if nodes else None for nodes in waiting])


def comparison(measured: Comparison, proof: ProvenPlan | None = None) -> Json:
    """`proof` is the search that the comparison confirms."""
    head = sheet(measured, rows=())
    if proof:
        searched = sheet(proof)
        head |= {key: searched[key] for key in ("headline", "kept", "target")}
        head["lines"] = list(dict.fromkeys([*proof.cautions, *proof.remarks, *head["lines"]]))
    rows = measured.by_node
    return head | {
        "tolerance": measured.tolerance,
        "node": measured.broken and measured.broken.node,
        "layers": [
            {"name": printable(x.name), "node": x.node, "dtype": x.dtype, "error": x.error}
            for x in measured.layers
        ],
        "heat": {
            kind: overlays.heat({node: getattr(layer, kind) for node, layer in rows.items()}, kind)
            for kind in ("error", "headroom")
        },
    }


def layer_table(measured: Comparison) -> Table:
    rows = [tuple(getattr(layer, column) for column in _LAYER_COLUMNS) for layer in measured.layers]
    return Table(_LAYER_COLUMNS, rows, [layer.node for layer in measured.layers])
