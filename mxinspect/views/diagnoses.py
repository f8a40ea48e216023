"""What `mxinspect check` prints beside the findings, as text and as JSON."""

from typing import Any

from mxinspect import inference
from mxinspect.checks import Diagnosis
from mxinspect.model import Model
from mxinspect.text import counted, listed, shape_text, text_table
from mxinspect.views import findings, tables


def files_and_inputs(model: Model) -> list[str]:
    others = [epoch for epoch in reversed(model.epochs) if epoch != model.epoch]
    epochs = f" (--epoch also opens {listed(others, 8)})" if others else ""
    lines = [
        f"graph   {model.symbol_path or 'none'}",
        f"arrays  {model.params_path or 'none'}{epochs}",
    ]
    for found in inference.infer(model).inputs if model.graph else ():
        shape = f" {shape_text(found.shape)}" if found.shape else ""
        lines.append(
            f"{'input' if found.role == 'data' else found.role:7} {found.name}: {found.dtype}{shape}"
        )
    return lines


def mismatch_table(model: Model) -> str:
    """Without the reasons, which the findings give. Empty if there is no mismatch."""
    table = tables.mismatches(model)
    if not table.rows:
        return ""
    caption = f"The dtype findings above, tensor by tensor ({counted(len(table.rows), 'row')}):"
    return f"{caption}\n{text_table(table.columns[:-1], (row[:-1] for row in table.rows))}"


def as_dict(diagnosis: Diagnosis) -> dict[str, Any]:
    def records(table: tables.Table) -> list[dict[str, Any]]:
        return [dict(zip(table.columns, row, strict=True)) for row in table.rows]

    model = diagnosis.model
    return {
        "symbol": model.symbol_path,
        "params": model.params_path,
        "epochs": model.epochs,
        "verdict": diagnosis.verdict,
        "inputs": records(tables.inputs(model)),
        "findings": [findings.as_dict(finding) for finding in diagnosis.findings],
        "mismatches": records(tables.mismatches(model)),
    }
