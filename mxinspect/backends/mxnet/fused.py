"""Runs a model as stock `Module` and `Symbol.bind` do: fused for oneDNN, which can change the result."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from mxinspect.backends.interface import Feeds
from mxinspect.backends.mxnet.calls import calling, mx, to_ndarray
from mxinspect.gluon.symbols import symbol_of
from mxinspect.inference.shapes.infer import in_numpy_mode
from mxinspect.model import Model

if TYPE_CHECKING:
    from numpy.typing import NDArray

_SETTING = "MXNET_SUBGRAPH_BACKEND"  # a worker starts with it at NONE


def run_as_bound(model: Model, feeds: Feeds) -> list[NDArray[Any]]:
    graph, saved = model.require_graph("Running"), model.saved()

    def placed(names: list[str]) -> dict[str, Any]:
        """One array at a time, so that the weights are never in memory twice."""
        values = (feeds[name] if name in feeds else saved[name].values() for name in names)
        return {name: to_ndarray(x, x.dtype.name, mx.cpu()) for name, x in zip(names, values, strict=True)}

    unfused = os.environ.pop(_SETTING)
    try:
        with calling(in_numpy_mode(graph, [array.shape for array in saved.values()])):
            symbol = symbol_of(graph)
            arguments, states = placed(symbol.list_arguments()), placed(symbol.list_auxiliary_states())
            executor = symbol.bind(mx.cpu(), arguments, aux_states=states, grad_req="null")
            return [output.asnumpy() for output in executor.forward(is_train=False)]
    finally:
        os.environ[_SETTING] = unfused
