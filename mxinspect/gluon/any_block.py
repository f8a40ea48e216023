"""What `patch` gives to every block: loading adopts dtypes, and a hybridized float16 graph runs."""

import functools
from typing import Any

import numpy as np

from mxinspect import casting, inference
from mxinspect.casting.rewrite import CAST
from mxinspect.gluon import agreement, cpu, loading
from mxinspect.gluon.calls import CacheKey, announce_emulation, cache_key, is_on_gpu, read_parameters
from mxinspect.gluon.framework import import_mxnet
from mxinspect.gluon.parameters import dtype_of, retype
from mxinspect.gluon.symbols import declaring, flattened, symbol_of
from mxinspect.model import Model, Node, Tensor, dtypes, edit

mx = import_mxnet()

_WIDE = {"float32", "float64", np.float32, np.float64}
_stock_load_parameters = mx.gluon.Block.load_parameters
_stock_build_cache, _stock_call_cached_op = (
    mx.gluon.HybridBlock._build_cache,
    mx.gluon.HybridBlock._call_cached_op,
)


@functools.wraps(_stock_load_parameters)
def load_parameters(self: Any, *args: Any, **options: Any) -> None:
    # The parameters adopt the dtypes by themselves. What is left is to tell their layers.
    before = {parameter: parameter.dtype for parameter in self.collect_params().values()}
    _stock_load_parameters(self, *args, **options)
    if changed := {p: dtype_of(p) for p, dtype in before.items() if p.dtype is not dtype}:
        self.apply(lambda layer: loading.follow_dtypes(layer, changed))


def call_cached_op(self: Any, *args: Any) -> Any:
    if self._cached_op is not None and getattr(self, "_float16_key", None) != _float16_key(self, args):
        self._cached_op = None
    return _stock_call_cached_op(self, *args)


def build_cache(self: Any, *args: Any) -> None:
    """Stock's cached operator, unless the graph has float16 in it and stock would fail to run it."""
    _stock_build_cache(self, *args)
    if _has_float16(cache_key(self, args)) and not getattr(self, "_backend", None):
        _rebuild_for_float16(self, args)
    self._float16_key = _float16_key(self, args)


def _float16_key(block: Any, args: Any) -> CacheKey | None:
    """None for a call with no float16 in it, whose cached operator is stock's and never goes stale."""
    held = {parameter.dtype for parameter in read_parameters(block)}
    if held and held <= _WIDE:  # asking an array for its dtype takes longer, and every call comes here
        return None
    key = cache_key(block, args)
    return key if _has_float16(key) else None


def _has_float16(key: CacheKey) -> bool:
    fed, held = key
    return any(dtype and dtypes.name_of(dtype) == "float16" for dtype in [*dict(fed), *held])


def _rebuild_for_float16(block: Any, args: Any) -> None:
    inputs, outputs = block._cached_graph
    arrays = dict(zip((symbol.name for symbol in inputs), flattened(args), strict=False))
    parameters = agreement.parameters_of(block)
    fed = {name: dtypes.name_of(x.dtype) for name, x in arrays.items()}
    model = agreement.with_fed(agreement.live_model(inputs, outputs, parameters), fed)
    mismatches = inference.infer(model).mismatches
    if any(row.kind == "input" or (row.kind == "array" and row.saved != "float16") for row in mismatches):
        return  # wrong data, or a part that was not cast: stock's error stands
    if mismatches:  # constants that the block's code makes in float32, as GluonCV's SSD does
        model = _settled(model, parameters, set(outputs.list_auxiliary_states()))
        outputs = symbol_of(model.require_graph("A block"))
        _build(block, outputs, args)
    if any(not is_on_gpu(x) for x in arrays.values()) and cpu.lacks_kernels(model):
        _build_emulating(block, model, args)


def _settled(model: Model, parameters: dict[str, Any], aux: set[str]) -> Model:
    """The graph changes and the parameters do not, but for BatchNorm's statistics, which it must write to."""
    settled = casting.settle(model).model
    graph, saved = settled.require_graph("A block"), model.saved()
    moved = {x.name: x.dtype for x in settled.arrays or () if x.dtype != saved[x.name].dtype}
    for name in aux & moved.keys():
        retype(parameters[name], moved.pop(name))
    casts = {
        Tensor((index,)): Node(CAST, f"{name}_as_{moved[name]}", {"dtype": moved[name]})
        for index in graph.variables()
        if (name := graph.nodes[index].name) in moved
    }
    graph = declaring(edit.insert(graph, casts).graph, {name: saved[name].dtype for name in moved})
    arrays = tuple(saved[x.name] if x.name in moved else x for x in settled.arrays or ())
    return settled._replace(graph=graph, arrays=arrays)


def _build_emulating(block: Any, model: Model, args: Any) -> None:
    announce_emulation(block)
    true_graph = block._cached_graph
    try:
        _build(block, symbol_of(cpu.emulating_graph(model)), args)
    finally:
        block._cached_graph = true_graph  # which `export` writes


def _build(block: Any, outputs: Any, args: Any) -> None:
    block._cached_graph = block._cached_graph[0], outputs
    _stock_build_cache(block, *args)
