"""For a finding, the change to make in the user's own call."""

import os

from mxinspect import inference
from mxinspect.checks import Finding
from mxinspect.errors import MxinspectError
from mxinspect.gluon import causes
from mxinspect.gluon.framework import import_mxnet
from mxinspect.inference.inputs.guessing import guess_shapes
from mxinspect.scripts.failing_call import Call
from mxinspect.scripts.stock_messages import BY_CODE
from mxinspect.scripts.suspects import Suspect
from mxinspect.text import listed

mx = import_mxnet()

# For a block that is written in Python, where no fix applies.
_IN_LOAD_PARAMETERS = {
    "names-missing": "Build the block as it was when it was saved, or pass `allow_missing=True` and "
    "initialize the rest.",
    "names-prefix": "Build the block as it was when it was saved, with the same `prefix=`, and load it with "
    "`mxinspect.load_parameters(net, file)`. What `export` wrote opens with `gluon.SymbolBlock.imports`.",
    "names-structural": "Load it with `net.load_parameters(file)`, the counterpart of `save_parameters`.",
    "shape-operator": "Build the block with the sizes that were saved, load it, and then replace the layers "
    "that are to differ.",
}


def change_for(finding: Finding, suspect: Suspect, call: Call) -> str:
    model, code = suspect.model, finding.code
    is_module = isinstance(suspect.subject, mx.mod.BaseModule)
    if code in causes.ABOUT_INPUT_NAMES:
        return _naming_inputs(suspect, call)
    if code == "file-missing":
        epochs = f" The saved epochs are {listed(model.epochs, 8)}." if model.epochs else ""
        return f"Correct the path. The working folder is {os.getcwd()}.{epochs}"
    if code == "names-extra":
        return f"Pass `{'allow_extra' if is_module else 'ignore_extra'}=True` to `{call.entry}`."
    if code == "input-dtype":
        return _feeding_dtype(finding.names[0], suspect)
    if code == "input-shape":
        return _feeding_shape(suspect)
    if code == "op-no-cpu-kernel" and "int8" not in finding.headline:
        if isinstance(suspect.subject, mx.gluon.Block):
            return 'Call `net.cast("float32")` and feed float32, or run on a GPU.'
        return "Run on a GPU, or in float32. " + _writing_a_copy(suspect, "cast('float32')")
    if model.graph is None and code in _IN_LOAD_PARAMETERS:
        return _IN_LOAD_PARAMETERS[code]
    if finding.fix:
        how = "fix()" if finding.fix.safe else "fix(unsafe=True)"
        return f"{_writing_a_copy(suspect, how)} The fix: {finding.fix.description}"
    if code == "names-missing" and call.entry in ("imports", "imported", "load_parameters", "set_params"):
        return f"{BY_CODE[code].remedy} To initialize the rest yourself, pass `allow_missing=True`."
    return BY_CODE[code].remedy


def _naming_inputs(suspect: Suspect, call: Call) -> str:
    names = causes.input_names(suspect.model, suspect.input_names or [])
    roles = {fed.name: fed.role for fed in inference.infer(suspect.model).inputs}
    if isinstance(suspect.subject, mx.mod.BaseModule):
        labels = [name for name in names if roles.get(name) == "label"]
        data = [name for name in names if name not in labels]
        return f"Make the Module with `data_names={data}, label_names={labels or None}`."
    unused = [name for name in names if roles.get(name) in ("label", "state")]
    feed = f", and feed zeros for {', '.join(unused)}" if unused else ""
    if call.symbol_file:
        return f"Call `SymbolBlock.imports({call.symbol_file!r}, {names}, {call.params_file!r})`{feed}."
    return f"Make the block with `inputs=[mx.sym.var(name) for name in {names}]`{feed}."


def _feeding_dtype(name: str, suspect: Suspect) -> str:
    row = next(row for row in inference.infer(suspect.model).mismatches if row.name == name)
    if isinstance(suspect.subject, mx.gluon.Block):
        return f"Feed `x.astype({row.required!r})`, or first call `net.cast({row.saved!r})`."
    if isinstance(suspect.subject, mx.mod.BaseModule):
        return f"Bind with `mx.io.DataDesc({name!r}, shape, dtype={row.required!r})`."
    return f"Give {name} as {row.required}."


def _feeding_shape(suspect: Suspect) -> str:
    try:
        shapes = guess_shapes(suspect.model._replace(inputs={})).inputs
    except MxinspectError:
        return "Feed another shape."
    return f"Feed another shape, such as {listed(f'{x} for {name}' for name, x in shapes.items())}."


def _writing_a_copy(suspect: Suspect, method: str) -> str:
    symbol, params = suspect.model.symbol_path, suspect.model.params_path
    if symbol or (params and suspect.model.graph is None):
        source = ", ".join(repr(short_path(path)) for path in (symbol, params) if path)
    elif params:
        saving = "Save the graph with `symbol.save('graph.json')`. "
        return saving + _writing_a_copy(
            suspect._replace(model=suspect.model._replace(symbol_path="graph.json")), method
        )
    elif isinstance(suspect.subject, mx.gluon.Block):
        source = "net"
    else:
        return f"Save the model, run `mxinspect.load(prefix).{method}.save('fixed')`, and load that."
    files = "fixed-symbol.json and fixed-0000.params" if symbol and params else "what it writes"
    return f"Run `mxinspect.load({source}).{method}.save('fixed')` once, and load {files} instead."


def short_path(path: str) -> str:
    return path.removeprefix(os.getcwd() + os.sep)
