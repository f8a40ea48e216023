"""Sums, means and extremes."""

from mxinspect.export.torch_source.rules import Made, OperatorCall, rule
from mxinspect.export.torch_source.spelling import axes_of, conversion

_METHODS = {
    **dict.fromkeys(["sum", "_np_sum"], "sum"),
    **dict.fromkeys(["mean", "_npi_mean"], "mean"),
    **dict.fromkeys(["max", "_np_max"], "amax"),
    **dict.fromkeys(["min", "_np_min"], "amin"),
}


@rule(*_METHODS)
def reduction(call: OperatorCall) -> Made:
    a, rank = call.attrs, call.rank()
    if not call.is_float or call.output_dtype != call.dtypes[0] or rank < 1 or a.axis == ():
        return None
    axes = a.axis or tuple(range(rank))
    if a.axis and getattr(a, "exclude", False):
        axes = tuple(axis for axis in range(rank) if axis not in a.axis and axis - rank not in a.axis)
    if not axes:
        return None
    code = f"{call.x}.{_METHODS[call.op]}({axes_of(axes)}{', keepdim=True' * a.keepdims})"
    lacks_axis = not a.keepdims and call.output_rank > rank - len(axes)  # only NumPy mode has scalars
    return f"{code}.reshape(1)" if lacks_axis else code


@rule("argsort")
def argsort(call: OperatorCall) -> Made:
    descending = "" if call.attrs.is_ascend else ", descending=True"
    return f"{call.x}.argsort(dim={call.attrs.axis}{descending}, stable=True){conversion(call.output_dtype)}"


@rule("sort")
def sort(call: OperatorCall) -> Made:
    return f"{call.x}.sort({call.attrs.axis}{'' if call.attrs.is_ascend else ', descending=True'}).values"


@rule("argmax", "argmin")
def position_of_extreme(call: OperatorCall) -> Made:
    if call.attrs.axis is None or call.rank() < 2:
        return None
    return f"{call.x}.{call.op}({call.attrs.axis}{', keepdim=True' * call.attrs.keepdims}).to({call.x}.dtype)"
