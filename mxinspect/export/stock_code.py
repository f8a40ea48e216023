"""The few lines of stock MXNet that load a checkpoint."""

import os

from mxinspect import formats, inference, ops
from mxinspect.checks.checking import check
from mxinspect.checks.finding import Finding
from mxinspect.checks.repairing import repair
from mxinspect.errors import UnreadableFile
from mxinspect.gluon.old_names import NUMPY_FUNCTIONS
from mxinspect.model import Model
from mxinspect.text import printable, shape_text

_IMPORTS = f"""\
import sys
import types

import numpy as np


def import_mxnet():
    # MXNet 1.9.1 asks for names that NumPy and Python have since removed, so lend them to it.
    old = dict.fromkeys("{NUMPY_FUNCTIONS}".split())
    old.update(bool=bool, PZERO=0.0, NZERO=-0.0, NAN=np.nan, NaN=np.nan)
    old.update(Inf=np.inf, PINF=np.inf, NINF=-np.inf)
    lent = {{name: value for name, value in old.items() if name not in vars(np)}}
    vars(np).update(lent)
    release = lambda text: [int(number) for number in text.split(".")[:2]]
    version = types.SimpleNamespace(LooseVersion=release, StrictVersion=release)
    sys.modules.setdefault("distutils.version", version)
    try:
        return __import__("mxnet")
    finally:
        for name in lent:
            delattr(np, name)
        if sys.modules["distutils.version"] is version:
            del sys.modules["distutils.version"]


mx = import_mxnet()
"""
_PREDICT = """

def predict(*arrays):
    # Takes an array for each of `inputs`, in that order.
    return net(*(mx.nd.array(x, dtype=dtype) for x, dtype in zip(arrays, inputs.values())))"""
_ADVICE = {"label": "a label: feed zeros", "state": "a state: feed zeros at first"}
_LOADS_ANYWAY = ("input-shape", "values-negative-variance", "values-not-finite")
_COPY = "model-fixed"


def loading_code(model: Model) -> str:
    """Where stock MXNet cannot load the files as they are, a comment gives the step that comes first."""
    model = model._replace(inputs={name: x._replace(dtype=None) for name, x in model.inputs.items()})
    obstacles = [finding for finding in check(model, quick=True) if _is_obstacle(finding)]
    if not obstacles and _is_on_disk(model):
        return "\n".join([_IMPORTS, *_lines(model)]) + "\n"
    unsafe = any(finding.fix and not finding.fix.safe for finding in obstacles)
    repaired = repair(model, unsafe=unsafe) if obstacles else None
    if repaired and (left := [finding for finding in repaired.remaining if _is_obstacle(finding)]):
        warning = _comment(
            f"Stock MXNet cannot load this until the following is put right. {left[0].message}"
        )
        return "\n".join([_IMPORTS, warning, *_lines(model)]) + "\n"
    why = obstacles[0].headline if obstacles else "Stock MXNet needs this checkpoint as two plain files."
    call = f"ckpt.fix({'unsafe=True' if unsafe else ''})" if obstacles else "ckpt"
    copy = (repaired.model if repaired else model)._replace(
        symbol_path=f"{_COPY}-symbol.json", params_path=f"{_COPY}-0000.params"
    )
    first = [_comment(why), f"# First write a copy with mxinspect: {call}.save({_COPY!r})"]
    if obstacles:
        first.append(f"# or in a terminal: mxinspect fix PATH{' --unsafe' if unsafe else ''} -o {_COPY}")
    return "\n".join([_IMPORTS, *first, *_lines(copy, as_saved=True)]) + "\n"


def _is_obstacle(finding: Finding) -> bool:
    if finding.code == "format-sparse":
        return bool(finding.stock_message)
    return finding.severity == "error" and finding.code not in _LOADS_ANYWAY


def _is_on_disk(model: Model) -> bool:
    """Whether the paths hold this very model, in files that stock MXNet reads: no archive, cast or fix."""
    paths = [path for path in (model.symbol_path, model.params_path) if path]
    if not paths or not all(map(os.path.isfile, paths)):
        return False
    try:
        if model.graph and not formats.holds_graph(model.symbol_path or "", model.graph):
            return False
        stored = formats.read_arrays(model.params_path) if model.params_path else ()
    except (OSError, UnreadableFile):
        return False
    return _headers(model) == _headers(model._replace(arrays=stored))


def _headers(model: Model) -> list[object]:
    return [(x.key, x.dtype, x.shape, x.record, x.sparse is None, type(x.source)) for x in model.arrays or ()]


def _comment(text: str) -> str:
    return f"# {printable(text)}"


def _lines(model: Model, as_saved: bool = False) -> list[str]:
    lines = []
    if not as_saved and any(array.record == "V3" for array in model.arrays or ()):
        lines.append("mx.set_np_shape(True)  # as when the arrays were saved")
    if model.graph is None:
        return [*lines, f"arrays = mx.nd.load({model.params_path!r})  # there is no graph to go with them"]
    inferred = inference.infer(model)
    kinds = {node.attrs.get("op_type", "?") for _, node in model.graph.walk() if ops.has(node, ops.CUSTOM)}
    lines += [
        _comment(f"First import the code that registers the Custom operator {x}.") for x in sorted(kinds)
    ]
    lines.append("inputs = {")
    for fed in inferred.inputs:
        notes = ", ".join(filter(None, [shape_text(fed.shape) if fed.shape else "", _ADVICE.get(fed.role)]))
        dtype = 'np.dtype([("bfloat16", "uint16")])' if fed.dtype == "bfloat16" else repr(fed.dtype)
        lines.append(f"    {fed.name!r}: {dtype},{f'  # {notes}' if notes else ''}")
    lines.append("}")
    if model.arrays is None and inferred.parameters:
        lines.append("# There is no params file, so the parameters have no values yet.")
    if not model.arrays:
        lines.append("variables = [mx.sym.var(name, dtype=dtype) for name, dtype in inputs.items()]")
        return [
            *lines,
            f"net = mx.gluon.SymbolBlock(mx.sym.load({model.symbol_path!r}), variables)",
            _PREDICT,
        ]
    spare = ", ignore_extra=True" if model.saved().keys() - inferred.parameters.keys() else ""
    arguments = f"{model.symbol_path!r}, list(inputs), {model.params_path!r}{spare}"
    return [*lines, f"net = mx.gluon.SymbolBlock.imports({arguments})", _PREDICT]
