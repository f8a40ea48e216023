"""Gluon's parameters to and from our arrays."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from numpy.typing import NDArray

from mxinspect.gluon.framework import import_mxnet, reason_of
from mxinspect.gluon.stock_errors import CannotRun
from mxinspect.gluon.symbols import flattened, in_numpy_mode
from mxinspect.model import Array, dtypes
from mxinspect.text import listed, printable

mx = import_mxnet()
Parameter: Any = mx.gluon.Parameter
_stock_load_init = Parameter._load_init

# The dtypes that this MXNet's Python side has a spelling for, by name.
SPELLINGS = {dtypes.name_of(dtype): dtype for dtype in mx.nd.ndarray._DTYPE_NP_TO_MX if dtype is not None}


class AdoptingParameter(Parameter):
    """Takes the dtype of what is loaded into it, so that `collect_params().load` needs no flags."""

    # `patch` puts this on the stock class itself, so it cannot use super().
    def _load_init(
        self, data: Any, ctx: Any, cast_dtype: bool = False, dtype_source: str = "current"
    ) -> None:
        if not cast_dtype and self.dtype and fits(self, data.shape):
            retype(self, dtypes.name_of(data.dtype))
        _stock_load_init(self, data, ctx, cast_dtype, dtype_source)


def known_shape(parameter: Any) -> tuple[int | None, ...] | None:
    return None if parameter.shape is None else tuple(n if n > 0 else None for n in parameter.shape)


def fits(parameter: Any, saved: tuple[int, ...] | None) -> bool:
    needed = known_shape(parameter)
    if needed is None or saved is None:
        return saved is not None
    return len(needed) == len(saved) and all(n in (None, size) for n, size in zip(needed, saved, strict=True))


def held(parameter: Any) -> Any:
    """The parameter's values on its first context, or None while it has none."""
    if parameter._data is not None:
        return parameter._data[0]
    return parameter._deferred_init[3] if parameter._deferred_init else None


def dtype_of(parameter: Any) -> str:
    values = held(parameter)
    return dtypes.name_of(parameter.dtype if values is None else values.dtype)


def retype(parameter: Any, dtype: str) -> None:
    """`Parameter.cast`, and the two things that it forgets."""
    if dtype_of(parameter) == dtypes.name_of(parameter.dtype) == dtype:
        return
    parameter.cast(SPELLINGS[dtype])
    parameter._var = None  # the cached variable declares the old dtype
    if parameter._data is None and held(parameter) is not None:
        parameter.set_data(held(parameter).astype(SPELLINGS[dtype]))


def numpy_of(values: Any) -> NDArray[Any]:
    return values.asnumpy().view(dtypes.to_numpy(dtypes.name_of(values.dtype)))


def array_of(parameter: Any) -> Array:
    """A view that reads the parameter's values only if they are asked for, and has none if it has none."""
    values = held(parameter)
    shape = None if values is None else tuple(values.shape)
    return Array(parameter.name, dtype_of(parameter), shape, _Live(values))


def ndarray_of(array: Array) -> Any:
    values = array.values().view(SPELLINGS[array.dtype])
    make = mx.np.array if in_numpy_mode() else mx.nd.array
    return make(values, dtype=values.dtype, ctx=mx.cpu())


def assign(parameter: Any, array: Array, ctx: Any) -> None:
    """Give a parameter an array's values and dtype, on `ctx` or else where the parameter already is."""
    placed = parameter._data is not None or parameter._deferred_init
    if ctx is not None and placed and parameter.list_ctx() != flattened(ctx):
        parameter.reset_ctx(flattened(ctx))
    retype(parameter, array.dtype)
    parameter.shape = array.shape
    parameter._load_init(ndarray_of(array), ctx)


def require_values(
    parameters: Mapping[str, Any], outputs: Any, shapes: Mapping[str, tuple[int, ...]]
) -> None:
    """Finish what `initialize` deferred, as a forward pass with inputs of these shapes would."""
    waiting = {name: p for name, p in parameters.items() if p._data is None and p._deferred_init}
    if waiting:
        try:
            arguments, _, auxiliary = outputs.infer_shape_partial(**shapes)
        except mx.MXNetError as error:
            if shapes:
                raise CannotRun(f"The input shapes do not fit the block: {reason_of(error)}") from error
            arguments = auxiliary = None  # some operators raise on a shape that is not known
        names = outputs.list_arguments() + outputs.list_auxiliary_states()
        for name, shape in zip(names, (arguments or []) + (auxiliary or []), strict=False):
            if name in waiting and shape and min(shape) > 0:
                waiting[name].shape = shape
                waiting[name]._finish_deferred_init()
    empty = [name for name, parameter in parameters.items() if parameter._data is None]
    if empty:
        advice = (
            "their shapes depend on the inputs', so run the block once first"
            if all(name in waiting for name in empty)
            else "load or initialize them first"
        )
        raise CannotRun(printable(f"The block has no values for {listed(empty)}: {advice}."))


class _Live(NamedTuple):
    values: Any

    def chunks(self) -> Iterator[NDArray[Any]]:
        return iter(()) if self.values is None else Array.of("", numpy_of(self.values)).chunks()
