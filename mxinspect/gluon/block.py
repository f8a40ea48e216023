"""The patched SymbolBlock."""

import os
import warnings
from typing import Any

from mxinspect import formats, inference
from mxinspect.errors import RunFailed, WrongCall
from mxinspect.gluon import agreement, causes, cpu, eager, exporting, loading
from mxinspect.gluon.calls import announce_emulation, cache_key, is_on_gpu
from mxinspect.gluon.framework import import_mxnet
from mxinspect.gluon.parameters import SPELLINGS, AdoptingParameter, assign, dtype_of, retype
from mxinspect.gluon.stock_errors import CannotLoad
from mxinspect.gluon.symbols import flattened, symbol_of, variable
from mxinspect.model import Model, dtypes
from mxinspect.text import printable

mx = import_mxnet()
Stock: Any = mx.gluon.SymbolBlock
Path = str | os.PathLike[str]

# `patch` puts the methods below on the stock class itself, so they reach the originals here, not by super().
_stock_init, _stock_forward = Stock.__init__, Stock.forward
_stock_cast = Stock.cast
_stock_build_cache, _stock_call_cached_op = Stock._build_cache, Stock._call_cached_op


class SymbolBlock(Stock):
    """A `gluon.SymbolBlock` that loads, casts, runs and exports in any float dtype.

    Parameters take the dtypes that were saved, and `cast` rewrites the graph with them. On a CPU, where MXNet
    lacks float16 kernels, float16 is emulated; `export` always writes the true graph.
    """

    _cached_graph: tuple[list[Any], Any]  # the input variables and the outputs

    def __init__(self, outputs: Any, inputs: Any, params: Any = None) -> None:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Cannot decide type")
                # Sharing comes afterwards: the stock code refuses any dtype but the one that it guessed.
                _stock_init(self, outputs, inputs)
        except AssertionError as error:
            advice = " `mxinspect fix` makes it dense." if "row_sparse" in str(error) else ""
            raise CannotLoad(printable(f"{error}{advice}")) from None
        offered = dict(params.items()) if params else {}
        shared = {name: offered[name] for name in self.params if name in offered}
        fresh = {name: parameter for name, parameter in self.params.items() if name not in shared}
        self.params._shared = params
        self.params._params.update(shared)
        self._reg_params: dict[str, Any] = {
            key: self.params[old.name] for key, old in self._reg_params.items()
        }
        for parameter in fresh.values():
            parameter.__class__ = AdoptingParameter
        agreement.prepare(self, fresh)
        # Under `patch`, a seeded float32 program must draw the same first values as it does in stock MXNet.
        if isinstance(self, SymbolBlock) or "float16" in map(dtype_of, fresh.values()):
            agreement.set_initializers(self, fresh)

    @staticmethod
    def imports(
        symbol_file: Path,
        input_names: str | list[str],
        param_file: Path | None = None,
        ctx: Any = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> "SymbolBlock":
        """Open what `export` or `save_checkpoint` wrote. The parameters have the dtypes that were saved."""
        return imported(SymbolBlock, symbol_file, input_names, param_file, ctx, allow_missing, ignore_extra)

    def load_parameters(
        self,
        filename: Path,
        ctx: Any = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """As `mxinspect.load_parameters`; with `cast_dtype`, the values are converted as in stock MXNet."""
        if dtype_source not in ("current", "saved"):
            raise CannotLoad(f"dtype_source is 'current' or 'saved', not {dtype_source!r}.")
        try:
            pairs = loading.paired(self, filename, allow_missing, ignore_extra)
        except CannotLoad as error:
            cause = causes.of_misfit(self, filename, allow_missing, ignore_extra)
            raise CannotLoad(f"{error} {cause}".strip()) from None
        if cast_dtype and dtype_source == "current":
            pairs = {parameter: array.astype(dtype_of(parameter)) for parameter, array in pairs.items()}
        loading.load_pairs(self, pairs, ctx)

    def cast(self, dtype: Any) -> None:
        """Cast the parameters and the graph together, as `Checkpoint.cast` does."""
        name = dtypes.name_of(dtype)
        if name == "bfloat16":
            raise WrongCall(
                "Gluon cannot initialize or train in bfloat16. Use mxinspect.load(block).cast('bfloat16')."
            )
        if name not in dtypes.FLOATS and not isinstance(self, SymbolBlock):
            return _stock_cast(self, dtype)
        self._clear_cached_op()
        agreement.cast(self, name)
        if name == "float16":
            agreement.set_initializers(self, {key: p for key, p in self.params.items() if p.init is None})
        # A subclass may have parameters and children beside the graph.
        in_graph = agreement.parameters_of(self)
        for parameter in self.params.values():
            if parameter.name not in in_graph and dtype_of(parameter) in dtypes.FLOATS:
                retype(parameter, name)
        for child in self._children.values():
            child.cast(dtype)

    def forward(self, x: Any, *args: Any) -> Any:
        if isinstance(x, mx.sym.Symbol):
            agreement.agree(self)
        return _stock_forward(self, x, *args)

    def export(self, path: Path, epoch: int = 0, remove_amp_cast: bool = True) -> None:
        """Write every array, and a graph that agrees with them. No forward pass is needed first."""
        exporting.export(self, formats.path_of(path, "path"), epoch, remove_amp_cast)

    def reset_ctx(self, ctx: Any) -> None:
        """Move every parameter to other contexts. The stock method raises after a forward pass."""
        for parameter in {**self.collect_params(), **agreement.parameters_of(self)}.values():
            parameter.reset_ctx(ctx)

    def _call_cached_op(self, *args: Any) -> Any:
        if getattr(self, "_built_for", None) != cache_key(self, args):
            args = _as_a_cascade_needs(self, args)
            if getattr(self, "_built_for", None) != cache_key(self, args):
                self._clear_cached_op()
        return _stock_call_cached_op(self, *args)

    def _build_cache(self, *args: Any) -> None:
        model = agreement.agree(self)
        inputs, _ = true_graph = self._cached_graph
        arrays = {
            symbol.name: x for symbol, x in zip(inputs, flattened(args), strict=False) if hasattr(x, "dtype")
        }
        model = agreement.fed_with(model, {name: dtypes.name_of(x.dtype) for name, x in arrays.items()})
        if any(not is_on_gpu(x) for x in arrays.values()) and cpu.needs_emulation(model):
            announce_emulation(self)
            self._cached_graph = inputs, symbol_of(cpu.emulating_graph(model))
            try:
                _stock_build_cache(self, *args)
            finally:
                self._cached_graph = true_graph
        else:
            _stock_build_cache(self, *args)
        self._built_for = cache_key(self, args)


def _as_a_cascade_needs(block: Any, args: tuple[Any, ...]) -> tuple[Any, ...]:
    """Inside a float16 cascade, the block before this one may end in a layer that its cast left wide."""
    if not all(isinstance(x, mx.nd.NDArray) for x in args) or not eager.is_own_float32(list(args)):
        return args
    needed = {fed.name: fed.dtype for fed in inference.infer(agreement.agree(block)).inputs}
    fed = dict(enumerate(needed.get(symbol.name) for symbol in block._cached_graph[0]))
    return tuple(
        x.astype("float16") if (dtypes.name_of(x.dtype), fed.get(place)) == ("float32", "float16") else x
        for place, x in enumerate(args)
    )


def imported(
    kind: Any,
    symbol_file: Path,
    input_names: str | list[str],
    param_file: Path | None = None,
    ctx: Any = None,
    allow_missing: bool = False,
    ignore_extra: bool = False,
) -> Any:
    """`imports`, for our class or for the patched stock one."""
    names = [input_names] if isinstance(input_names, str) else input_names
    block = kind(loading.read_symbol(symbol_file), [variable(name) for name in names])
    if param_file is not None:
        block.load_parameters(param_file, ctx, allow_missing, ignore_extra)
        block._imported_from = os.path.abspath(symbol_file), os.path.abspath(param_file)
    return block


def block_of_model(model: Model, ctx: Any) -> SymbolBlock:
    """A block with the model's arrays on `ctx`, which takes `infer(model).inputs` in that order."""
    outputs = symbol_of(model.require_graph("A SymbolBlock"))
    block = SymbolBlock(outputs, [variable(fed.name, fed.dtype) for fed in inference.infer(model).inputs])
    saved = model.saved()
    for name, parameter in block.params.items():
        if name not in saved:
            raise RunFailed(f"No array was saved for {printable(name)}.")
        if saved[name].dtype not in SPELLINGS:
            raise RunFailed(f"{printable(name)} is {saved[name].dtype}, which Gluon cannot hold.")
        parameter.grad_req = "null"  # gradients would double the memory of a forward test
        assign(parameter, saved[name], ctx)
    return block
