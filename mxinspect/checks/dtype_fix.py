"""The one fix that removes every dtype mismatch inside a checkpoint."""

from mxinspect import inference
from mxinspect.checks.finding import Fix
from mxinspect.errors import CannotRepair, UnreadableFile
from mxinspect.model import Model
from mxinspect.model.dtypes import FLOATS


def fix_dtypes(model: Model, quick: bool) -> Fix | None:
    """Safe only if no value is lost. A quick check reads no values, so it is sure of that only for floats."""
    if quick:
        rows = inference.infer(model).mismatches
        floats = all(row.saved in FLOATS and row.required in FLOATS for row in rows if row.kind == "array")
        floats = floats and not any(row.cuts_values for row in rows)
        unsure = "" if floats else " Only a full check can tell whether any value is lost."
        return Fix(f"Make the dtypes of the arrays and the graph agree.{unsure}", floats, _settled)
    from mxinspect.casting import settle

    try:
        settlement = settle(model)
    except (CannotRepair, UnreadableFile):
        return None
    return Fix(settlement.description, settlement.lossless, _settled)


def _settled(model: Model) -> Model:
    from mxinspect.casting import settle

    return settle(model).model
