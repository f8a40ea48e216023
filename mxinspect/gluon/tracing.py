"""A snapshot of a live Gluon block as a model."""

import inspect
import os
from collections.abc import Collection, Mapping
from typing import Any

from mxinspect.errors import MxinspectError, WrongCall
from mxinspect.gluon import agreement, loading
from mxinspect.gluon.block import SymbolBlock
from mxinspect.gluon.framework import import_mxnet, reason_of
from mxinspect.gluon.parameters import held, numpy_of, require_values
from mxinspect.gluon.symbols import declaring, flattened, variable
from mxinspect.model import Array, InputSpec, Model
from mxinspect.text import listed, printable

mx = import_mxnet()


def model_of_block(block: Any, inputs: Mapping[str, InputSpec], params: str | None = None) -> Model:
    """`inputs` are in the order of the block's arguments. The block's values are copied.

    With `params`, the arrays are that file's instead, and the block need not be initialized.
    """
    if not isinstance(block, mx.gluon.Block):
        raise WrongCall(f"load takes a path or a Gluon block, not {type(block).__name__}.")
    own = _input_names(block)
    if list(inputs) == _export_names(len(own)) and not inputs.keys() <= set(own):  # they came without names
        inputs = dict(zip(own, inputs.values(), strict=True))
    variables, outputs = traced(block, inputs)
    used = set(outputs.list_inputs())
    parameters = {name: p for name, p in block.collect_params().items() if name in used}
    specs = {name: spec for name, spec in inputs.items() if name in used}
    if params is None:
        require_values(parameters, outputs, {name: spec.shape for name, spec in specs.items() if spec.shape})
        values = {parameter: Array.of("", numpy_of(held(parameter))) for parameter in parameters.values()}
    else:
        unused = set(block.collect_params().values()) - set(parameters.values())
        values = loading.paired(block, params, allow_missing=False, ignore_extra=False, unused=unused)
    aux = set(outputs.list_auxiliary_states())
    arrays = tuple(
        values[parameter]._replace(name=name, kind="aux" if name in aux else "arg")
        for name, parameter in parameters.items()
    )
    model = agreement.live_model(variables, outputs, parameters)
    return model._replace(
        graph=declaring(model.require_graph("Loading a block"), {x.name: x.dtype for x in arrays}),
        arrays=arrays,
        inputs={**model.inputs, **specs},
        sources=() if params is None else (os.path.realpath(os.path.expanduser(params)),),
    )


def traced(block: Any, inputs: Collection[str]) -> tuple[list[Any], Any]:
    """The block's input variables and its outputs. `inputs` are some of its own names, or all new ones."""
    if getattr(type(block), "export", None) is SymbolBlock.export:  # ours, or patched
        agreement.agree(block)
    cached, own = getattr(block, "_cached_graph", ()), _input_names(block)
    names = own if set(inputs) <= set(own) else list(inputs)
    # A subclass of SymbolBlock may do more in its forward than its graph shows.
    whole = not isinstance(block, mx.gluon.SymbolBlock) or type(block) in (mx.gluon.SymbolBlock, SymbolBlock)
    return cached if cached and whole and names == own else _called(block, names)


def _input_names(block: Any) -> list[str]:
    cached = getattr(block, "_cached_graph", ())
    return [symbol.name for symbol in cached[0]] if cached else _export_names(_argument_count(block))


def _called(block: Any, names: list[str]) -> tuple[list[Any], Any]:
    variables = [variable(name) for name in names]
    try:
        outputs = flattened(block(*variables))
    except MxinspectError:
        raise
    except Exception as error:  # the block's own code runs here, and can raise anything
        fed = printable(listed(names))
        raise WrongCall(
            f"{type(block).__name__} gives no graph when called on {fed}: {reason_of(error)}. "
            "It must be hybridizable, and `inputs` must name each of its arguments, in order."
        ) from error
    if not outputs or not all(isinstance(output, mx.sym.Symbol) for output in outputs):
        gives = listed(dict.fromkeys(type(output).__name__ for output in outputs)) or "nothing"
        raise WrongCall(f"{type(block).__name__} must return one or more tensors, but returns {gives}.")
    return variables, mx.sym.Group(outputs)


def _argument_count(block: Any) -> int:
    hybrid = isinstance(block, mx.gluon.HybridBlock)
    arguments = list(inspect.signature(block.hybrid_forward if hybrid else block.forward).parameters.values())
    return sum(
        a.kind is a.POSITIONAL_OR_KEYWORD and a.default is a.empty and a.name not in block._reg_params
        for a in arguments[1 if hybrid else 0 :]  # hybrid_forward starts with F
    )


def _export_names(count: int) -> list[str]:
    return [f"data{number}" for number in range(count)] if count > 1 else ["data"]
