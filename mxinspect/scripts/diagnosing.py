"""From an exception and its traceback to the findings that explain it."""

from __future__ import annotations

import os
import re
import sys
import traceback
import warnings
from typing import TYPE_CHECKING

from mxinspect.errors import MxinspectError, UnreadableFile
from mxinspect.gluon.framework import how_to_install, why_import_failed
from mxinspect.scripts.explanation import Explanation, Location
from mxinspect.scripts.failing_call import Call, failing_call

if TYPE_CHECKING:
    from mxinspect.checks import Finding
    from mxinspect.scripts.suspects import Suspect

_MOST_FINDINGS = 3


def diagnose(error: BaseException) -> Explanation | None:
    """None unless the error is from importing MXNet, or from loading, casting, binding or running a model."""
    if not sys.modules.get("mxnet"):
        return _of_import(error)
    call = failing_call(error)
    is_stock_kind = isinstance(
        error, AssertionError | ValueError | RuntimeError | sys.modules["mxnet"].MXNetError
    )
    if call is None or not (is_stock_kind or call.is_loading):
        return None
    if isinstance(error, MxinspectError) and not _is_from_a_block(error):
        return None  # our own API's errors say all that there is to say
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return _of_call(error, call)


def _of_import(error: BaseException) -> Explanation | None:
    if isinstance(error, ModuleNotFoundError) and error.name == "mxnet":
        return Explanation(f"mxinspect: MXNet is not installed. {how_to_install()}")
    modules = {frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__)}
    if "mxnet" in modules and isinstance(error, OSError):
        return Explanation(f"mxinspect: {why_import_failed(error)}")
    return None


def _is_from_a_block(error: BaseException) -> bool:
    return type(error).__module__ == "mxinspect.gluon.stock_errors"


def _of_call(error: BaseException, call: Call) -> Explanation | None:
    from mxinspect.scripts import pasted, stock_messages, suspects

    text = stock_messages.plain(str(error))
    codes = {*stock_messages.rules_saying(f"MXNetError: {text}")}
    codes |= {code for code in stock_messages.BY_CODE if f"[{code}]" in text}  # as our own blocks say it
    codes |= {error.code} if isinstance(error, UnreadableFile) else set()
    for suspect in suspects.suspects(call):
        if findings := _relevant(suspect, call, codes, text):
            return _explanation(findings, suspect, call)
    is_about_a_model = call.subject is not None or call.symbol_file or call.params_file
    from_text = pasted.explain_text(text)
    return from_text if is_about_a_model and from_text.causes else None


def _relevant(suspect: Suspect, call: Call, codes: set[str], text: str) -> list[Finding]:
    """Those for which stock MXNet says what it said. Else any error, if the call names the model."""
    from mxinspect.gluon.causes import ABOUT_INPUT_NAMES

    findings = [
        finding
        for finding in suspect.findings
        if finding.code in codes or (finding.code in ABOUT_INPUT_NAMES and _is_named(finding, text))
    ]
    if not findings and (call.subject is not None or call.is_loading):
        findings = [finding for finding in suspect.findings if finding.severity == "error"]
    return sorted(findings, key=lambda finding: not _is_named(finding, text))


def _is_named(finding: Finding, text: str) -> bool:
    return not {*re.findall(r"[\w.]+", text)}.isdisjoint(finding.names)


def _explanation(findings: list[Finding], suspect: Suspect, call: Call) -> Explanation:
    from mxinspect.scripts.changes import change_for, short_path
    from mxinspect.scripts.explanation import Cause

    model = suspect.model
    files = [short_path(path) for path in (model.symbol_path, model.params_path) if path]
    about = (
        " and ".join(files) or call.params_file or call.symbol_file or f"the {type(suspect.subject).__name__}"
    )
    causes = [Cause(x.code, x.message, change_for(x, suspect, call)) for x in findings[:_MOST_FINDINGS]]
    late = ["MXNet computes in the background, so it raised later than the call at fault."]
    closing = late if call.is_late else []
    return Explanation(f"mxinspect checked {about}:", causes, closing, _location(findings[0], suspect))


def _location(finding: Finding, suspect: Suspect) -> Location | None:
    from mxinspect.checkpoint import Checkpoint

    model = suspect.model
    node = model.graph.at(finding.nodes[0]).name if model.graph and finding.nodes else None
    symbol, params = (path and os.path.abspath(path) for path in (model.symbol_path, model.params_path))
    if symbol:
        inputs = {
            name: ":".join(filter(None, ["x".join(map(str, spec.shape or ())), spec.dtype]))
            for name, spec in model.inputs.items()
            if spec.shape or spec.dtype
        }
        return Location(symbol, params, inputs or None, node)
    if model.graph:
        return Location(Checkpoint(model), node=node)
    return Location(params) if params else None
