"""The checkpoints that a failing call may be about, from its files or from its live objects."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from mxinspect import checks, formats, inference
from mxinspect.checks import Finding
from mxinspect.checks.unreadable import file_finding
from mxinspect.errors import MxinspectError, UnreadableFile
from mxinspect.gluon import agreement, causes, loading, model_of_block
from mxinspect.gluon.framework import import_mxnet
from mxinspect.gluon.parameters import numpy_of
from mxinspect.gluon.symbols import graph_of
from mxinspect.model import Array, InputSpec, Model, dtypes
from mxinspect.scripts import block_files
from mxinspect.scripts.failing_call import Call
from mxinspect.scripts.session import recent_files
from mxinspect.scripts.stock_messages import BY_CODE

mx = import_mxnet()

_MOST_IN_SCOPE = 6


class Suspect(NamedTuple):
    model: Model  # it has paths if it is what its files hold
    findings: list[Finding]
    input_names: list[str] | None = None  # as the call gives them
    subject: Any = None


def suspects(call: Call) -> Iterator[Suspect]:
    """The likeliest first."""
    if call.symbol_file or call.params_file:
        yield _of_files(call)
    elif call.subject is not None:
        with suppress(MxinspectError):  # a block that gives no graph
            yield _of_live(call.subject, call)
    elif call.is_late:
        # Under the patch a block's graph is checked as it is built, so a module or an executor comes first.
        models = {id(x): x for x in call.in_scope if not isinstance(x, mx.sym.Symbol)}.values()
        for subject in sorted(models, key=lambda x: isinstance(x, mx.gluon.Block))[:_MOST_IN_SCOPE]:
            with suppress(MxinspectError):
                yield _of_live(subject, Call())
        if recent_files["symbol"] and recent_files["params"]:
            yield _checked(formats.open_model(recent_files["symbol"][0], recent_files["params"][0]))


def _of_files(call: Call) -> Suspect:
    block = call.subject if call.parameters is None else _owner(call)
    try:
        model = _read(call.symbol_file, call.params_file)
    except UnreadableFile as error:
        return Suspect(Model(), [file_finding(BY_CODE[error.code], error)])
    if call.symbol_file or model.unreadable:
        return _checked(model, call.input_names, block)
    if isinstance(block, mx.gluon.SymbolBlock):
        inputs, outputs = block._cached_graph
        return _checked(_with_graph(model, outputs), [symbol.name for symbol in inputs], block)
    if call.parameters is not None:
        return Suspect(model, block_files.findings(dict(call.parameters.items()), model))
    if isinstance(block, mx.gluon.Block):
        return Suspect(model, block_files.findings(block_files.by_key(block, model), model), subject=block)
    if isinstance(block, mx.mod.BaseModule):
        return _checked(_with_graph(model, block.symbol), None, block)
    return _checked(model)


def _owner(call: Call) -> Any:
    """The block whose `collect_params()` the call was made on, if a variable holds it."""
    blocks = (x for x in call.in_scope if isinstance(x, mx.gluon.Block))
    return next((x for x in blocks if {*x.collect_params().values()} == {*call.parameters.values()}), None)


def _with_graph(model: Model, symbol: Any) -> Model:
    graph = graph_of(symbol)
    files = (x for x in recent_files["symbol"] if _outline(_read(x, None)) == _outline(Model(graph)))
    with suppress(MxinspectError):  # the file may be gone by now
        model = model._replace(symbol_path=next(files, None))
    return model._replace(graph=graph)


def _read(symbol: str | None, params: str | None) -> Model:
    """Only the files that the call names, where `load` would look for the other half of a pair."""
    if symbol and params:
        return formats.open_model(symbol, params)
    if params:
        return Model(None, formats.read_arrays(params), params_path=params)
    return Model(loading.read_graph(str(symbol)), symbol_path=symbol)


def _of_live(subject: Any, call: Call) -> Suspect:
    if isinstance(subject, mx.gluon.Block):
        return _of_block(subject, list(call.fed))
    fed = dict(call.fed) if isinstance(call.fed, dict) else {}
    arrays, symbol = call.arrays, subject
    if isinstance(subject, mx.mod.BaseModule):
        subject = getattr(subject, "_curr_module", None) or subject  # of a BucketingModule
        symbol = subject.symbol
        fed = fed or {described.name: described for described in getattr(subject, "_data_shapes", None) or ()}
        if not arrays and subject.params_initialized:
            arrays = subject._arg_params | subject._aux_params
    elif isinstance(subject, mx.executor.Executor):
        symbol, fed = subject._symbol, subject.arg_dict | subject.aux_dict | fed
    graph = graph_of(symbol)
    if not isinstance(subject, mx.mod.BaseModule):  # `bind` takes parameters and data in one dict
        parameters = inference.infer(Model(graph)).parameters
        arrays = {name: x for name, x in fed.items() if name in parameters} | arrays
        fed = {name: x for name, x in fed.items() if name not in parameters}
    aux, variables = set(symbol.list_auxiliary_states()), set(symbol.list_inputs())
    saved = tuple(
        Array.of(name, numpy_of(x), "aux" if name in aux else "arg")
        for name, x in arrays.items()
        if isinstance(x, mx.nd.NDArray)
    )
    live = Model(graph, saved or None, {name: _spec(x) for name, x in fed.items() if name in variables})
    pairs = [(x, y) for x in recent_files["symbol"] for y in recent_files["params"] if _is_pair(x, y)]
    names = call.input_names
    if names is None and isinstance(subject, mx.mod.Module):
        names = [*subject.data_names, *subject.label_names, *subject._state_names]
    return _from_files_if_same(_checked(live, names, subject), pairs)


def _of_block(block: Any, fed: list[Any]) -> Suspect:
    specs = [_spec(x) for x in fed if isinstance(x, mx.nd.NDArray)]
    if isinstance(block, mx.gluon.SymbolBlock):
        inputs, outputs = block._cached_graph
        model = agreement.live_model(inputs, outputs, agreement.parameters_of(block))
        model = model._replace(inputs=dict(zip((symbol.name for symbol in inputs), specs, strict=False)))
    else:
        names = ["data"] if len(specs) == 1 else [f"data{number}" for number in range(len(specs))]
        model = model_of_block(block, dict(zip(names, specs, strict=True)))
    findings = [x for x in checks.check(model, quick=True) if x.code not in causes.ABOUT_INPUT_NAMES]
    files = getattr(block, "_imported_from", None)
    return _from_files_if_same(Suspect(model, findings, subject=block), [files] if files else [])


def _from_files_if_same(live: Suspect, pairs: list[tuple[str, str]]) -> Suspect:
    """The files are the thing to mend, unless the program has changed the model since it read them."""
    for symbol, params in dict.fromkeys(pairs):
        with suppress(MxinspectError):
            model = formats.open_model(symbol, params)._replace(inputs=live.model.inputs)
            if _outline(model) == _outline(live.model._replace(arrays=live.model.arrays or model.arrays)):
                found = _checked(model, live.input_names, live.subject)
                is_block = isinstance(live.subject, mx.gluon.Block)
                return live._replace(model=model) if is_block else found
    return live


def _outline(model: Model) -> tuple[list[tuple[str, str]], Mapping[str, Any]]:
    nodes = model.graph.nodes if model.graph else ()
    operators = sorted((x.name, str(sorted(x.attrs.items()))) for x in nodes if not x.is_variable)
    return operators, {array.name: (array.dtype, array.shape) for array in model.arrays or ()}


def _is_pair(symbol: str, params: str) -> bool:
    return params.startswith(symbol.removesuffix("symbol.json")) or len(recent_files["symbol"]) == 1


def _checked(model: Model, names: list[str] | None = None, subject: Any = None) -> Suspect:
    if names is None or model.graph is None:
        findings = [x for x in checks.check(model, quick=True) if x.code not in causes.ABOUT_INPUT_NAMES]
    else:
        findings = causes.findings_given_inputs(model, names)
    return Suspect(model, findings, names, subject)


def _spec(value: Any) -> InputSpec:
    """Of an array, a DataDesc, or what `infer_shape` and `infer_type` take."""
    if isinstance(value, mx.nd.NDArray | mx.io.DataDesc):
        return InputSpec(tuple(map(int, value.shape)), dtypes.name_of(value.dtype))
    if isinstance(value, tuple | list):
        return InputSpec(tuple(map(int, value)))
    return InputSpec(dtype=dtypes.name_of(value))
