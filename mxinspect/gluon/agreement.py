"""Keeps a SymbolBlock's graph and parameters in agreement, by way of our own inference and casting.

Parameters can change dtype without the block hearing of it: a parent loads them, or another block shares
them. So the parameters are the truth, and the graph is brought into line whenever it is about to be used.
"""

import warnings
from collections.abc import Mapping
from typing import Any

from mxinspect import casting, inference, ops
from mxinspect.gluon.parameters import SPELLINGS, array_of, dtype_of, retype
from mxinspect.gluon.stock_errors import CannotRun
from mxinspect.gluon.symbols import declaring, graph_of, symbol_of, variable
from mxinspect.model import Graph, InputSpec, Model, Tensor, dtypes
from mxinspect.text import printable

_NORMALISATION_INITS = {"gamma": "ones", "beta": "zeros", "moving_mean": "zeros", "moving_var": "ones"}


def parameters_of(block: Any) -> dict[str, Any]:
    """The parameters that the block's graph reads, with those that a partitioning backend added."""
    cached = [item for is_input, item in getattr(block, "_cached_op_args", ()) if not is_input]
    known = {parameter.name: parameter for parameter in [*cached, *block.collect_params().values()]}
    return {name: known[name] for name in block._cached_graph[1].list_inputs() if name in known}


def live_model(inputs: list[Any], outputs: Any, parameters: Mapping[str, Any]) -> Model:
    """A model whose arrays are views of the parameters, and whose graph declares what they are now."""
    used = set(outputs.list_inputs())
    arrays = tuple(array_of(parameter) for name, parameter in parameters.items() if name in used)
    declared = {**_typed(inputs), **{array.name: array.dtype for array in arrays}}
    fed = {symbol.name: InputSpec() for symbol in inputs if symbol.name in used}
    return Model(declaring(graph_of(outputs), declared), arrays, fed)


def prepare(block: Any, fresh: Mapping[str, Any]) -> None:
    """Give the parameters that a new block made for itself the dtype that suits their use."""
    inputs, outputs = block._cached_graph
    shared = {name: parameter for name, parameter in block.params.items() if name not in fresh}
    model = live_model(inputs, outputs, shared)
    graph, typed = _graph(model), _typed(inputs)
    # As in stock MXNet, an input that nothing speaks for is float32.
    fed = {name: InputSpec(dtype=typed.get(name, None if shared else "float32")) for name in model.inputs}
    found = inference.infer(model._replace(inputs=fed))
    if found.mismatches:
        stale = [n.name for n in graph.nodes if n.name not in shared and n.declared_dtype in dtypes.FLOATS]
        found = inference.infer(model._replace(graph=declaring(graph, dict.fromkeys(stale)), inputs=fed))
    for index, node in enumerate(graph.nodes):
        dtype = found.dtypes.get(Tensor((index,)))
        if node.is_variable and node.name in fresh and dtype in SPELLINGS:
            retype(fresh[node.name], dtype)


def set_initializers(block: Any, fresh: Mapping[str, Any]) -> None:
    """Stock MXNet draws a variance from the default initializer too, and a negative one gives NaN."""
    graph = graph_of(block._cached_graph[1])
    for node in graph.nodes:
        signature = None if node.is_variable else ops.signature_of(node)
        for port, edge in zip(signature.inputs if signature else (), node.inputs, strict=False):
            source = graph.nodes[edge.node]
            if port.name in _NORMALISATION_INITS and source.is_variable and source.name in fresh:
                parameter = fresh[source.name]
                parameter.init = _NORMALISATION_INITS[port.name]
                if parameter._deferred_init:
                    parameter._deferred_init = (parameter.init, *parameter._deferred_init[1:])


def agree(block: Any) -> Model:
    """Bring the graph into line with the parameters; where they contradict each other, settle that too."""
    model = _model(block)
    if inference.infer(model).mismatches:
        settlement = casting.settle(model)
        model = settlement.model
        saved = parameters_of(block)
        if any(array.dtype != dtype_of(saved[array.name]) for array in model.arrays or ()):
            warnings.warn(
                f"The parameters' dtypes could not work together. {settlement.description}", stacklevel=2
            )
    _adopt(block, model)
    return model


def with_fed(model: Model, fed: Mapping[str, str]) -> Model:
    """The model with these input dtypes as facts."""
    specs = {name: InputSpec(dtype=dtype) for name, dtype in fed.items() if name in model.inputs}
    # MXNet goes by the array that is fed, not by what its variable declares.
    return model._replace(graph=declaring(_graph(model), dict.fromkeys(specs)), inputs=specs)


def cast(block: Any, dtype: str) -> None:
    _adopt(block, casting.plan_cast(_model(block), dtype)._model)


def fed_with(model: Model, fed: Mapping[str, str]) -> Model:
    """As `with_fed`, or an error that says what to feed instead."""
    told = with_fed(model, fed)
    wrong = [
        f"{found.name} must be {found.required}, not {found.saved}."
        if found.kind == "input"
        else found.reason
        for found in inference.infer(told).mismatches
    ]
    if wrong:
        raise CannotRun(printable(f"{' '.join(wrong[:4])} Convert the data with astype, or cast the block."))
    return told


def _model(block: Any) -> Model:
    inputs, outputs = block._cached_graph
    return live_model(inputs, outputs, parameters_of(block))


def _adopt(block: Any, model: Model) -> None:
    parameters = parameters_of(block)
    outputs = symbol_of(_graph(model))
    for array in model.arrays or ():
        retype(parameters[array.name], array.dtype)
    block._cached_graph = [variable(symbol.name) for symbol in block._cached_graph[0]], outputs


def _graph(model: Model) -> Graph:
    return model.require_graph("A SymbolBlock")


def _typed(inputs: list[Any]) -> dict[str, str]:
    flags = {symbol.name: int(symbol.attr("__dtype__") or -1) for symbol in inputs}
    return {name: dtypes.BY_FLAG[flag] for name, flag in flags.items() if flag in dtypes.BY_FLAG}
