"""Why a params file does not fit a block that is written in Python, and so has no graph to check."""

from typing import Any

from mxinspect.checks import Finding, check
from mxinspect.checks.rules import names_extra, names_missing, names_prefix, names_structural, shape_operator
from mxinspect.gluon.parameters import fits, known_shape
from mxinspect.model import Model
from mxinspect.text import listed, shape_text


def by_key(block: Any, model: Model) -> dict[str, Any]:
    """The block's parameters, under the keys that stock `load_parameters` goes by for this file."""
    if any("." in name for name in model.saved()):
        return block._collect_params_with_prefix()
    return {name.removeprefix(block.prefix): p for name, p in block.collect_params().items()}


def findings(wanted: dict[str, Any], model: Model) -> list[Finding]:
    """`wanted` has the parameters by key, and `model` the file's arrays."""
    found = [finding for finding in check(model, quick=True) if finding.severity == "error"]
    saved = model.saved()
    loaded = {parameter for name, parameter in wanted.items() if name in saved}
    missing = [name for name, parameter in wanted.items() if parameter not in loaded]
    extra = [name for name in saved if name not in wanted]
    misfits = [name for name in wanted if name in saved and not fits(wanted[name], saved[name].shape)]
    if missing and _endings(missing) == _endings(extra):
        headline = f"The file has the block's arrays under other names: {extra[0]}, not {missing[0]}."
        rule = names_structural.RULE if "." in extra[0] and "." not in missing[0] else names_prefix.RULE
        return [*found, rule.finding(missing, headline)]
    if missing:
        found.append(names_missing.RULE.finding(missing, f"The file has no values for {listed(missing)}."))
    if extra:
        found.append(names_extra.RULE.finding(extra, f"The block has no parameter for {listed(extra)}."))
    if misfits:
        sizes = {name: (saved[name].shape, known_shape(wanted[name])) for name in misfits}
        said = listed(f"{name} is {shape_text(x)}, not {shape_text(y)}" for name, (x, y) in sizes.items())
        found.append(
            shape_operator.RULE.finding(misfits, f"The file is of a block with other sizes: {said}.")
        )
    return found


def _endings(names: list[str]) -> list[str]:
    return sorted(name.replace(".", "_").rpartition("_")[2] for name in names)
