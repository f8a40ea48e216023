"""Constants, ranges and random values."""

import math

from mxinspect.ops.shapes.call import Call, Outputs
from mxinspect.ops.shapes.elementwise import broadcast, require_broadcast


def constant(call: Call) -> Outputs:
    """MXNet works out a size of 0 (-1 in NumPy-shape mode) from the nodes that read the constant."""
    shape = call.attrs.shape
    return [[None if size == -1 else size for size in shape] if shape or call.numpy_mode else None]


def arange(call: Call) -> Outputs:
    attrs = call.attrs
    if attrs.stop is None and attrs.infer_range:
        return [(None,)]
    start, stop = (0, attrs.start) if attrs.stop is None else (attrs.start, attrs.stop)
    return [(max(math.ceil((stop - start) / attrs.step), 0) * attrs.repeat,)]


def arange_like(call: Call) -> Outputs:
    if call.attrs.axis is None:
        return [call.sizes(extra=0)]
    data = call.shapes[0]
    return [(None if data is None else data[call.axis(call.attrs.axis, len(data))],)]


def spaced(call: Call) -> Outputs:
    return [(call.attrs.num,)]


def window(call: Call) -> Outputs:
    return [(max(call.attrs.M, 0),)]


def eye(call: Call) -> Outputs:
    return [(call.attrs.N, call.attrs.M if call.attrs.M > 0 else call.attrs.N)]


def numpy_eye(call: Call) -> Outputs:
    return [(call.attrs.N, call.attrs.N if call.attrs.M is None else call.attrs.M)]


def grid_indices(call: Call) -> Outputs:
    return [(len(call.attrs.dimensions), *call.attrs.dimensions)]


def shape_array(call: Call) -> Outputs:
    return [(None if call.shapes[0] is None else len(call.shapes[0]),)]


def samples_of_each(call: Call) -> Outputs:
    """A block of samples for each element of the distribution's parameters."""
    block = call.attrs.shape or ()
    parameters = call.sizes(extra=-len(block))
    call.want(1, parameters)
    return [(*parameters, *block)]


def samples_of_classes(call: Call) -> Outputs:
    shape = (*call.sizes()[:-1], *(call.attrs.shape or ())) or (1,)
    return [shape, shape] if call.attrs.get_prob else [shape]


def numpy_samples(call: Call) -> Outputs:
    size = call.attrs.size
    if size is None:
        return broadcast(call) if call.count else [()]
    for position, shape in enumerate(call.shapes):
        if shape is not None:
            require_broadcast(call, shape, size, f"cannot broadcast {{{position}}} to the size {size}")
    return [size]


def numpy_samples_of_each(call: Call) -> Outputs:
    (parameters,) = broadcast(call) if call.count else [()]
    return [(*(call.attrs.size or ()), *(parameters or ()))]


def density(call: Call) -> Outputs:
    """The distribution's parameters have the first axes of the samples."""
    samples = call.sizes(extra=0)
    for position in range(1, call.count):
        if (parameters := call.shapes[position]) is not None:
            call.want(position, samples[: len(parameters)])
    if call.count > 2 and call.shapes[1] is not None:
        call.want(2, call.sizes(1))
    return [samples]


def density_of_vectors(call: Call) -> Outputs:
    samples = call.sizes(extra=1)
    if (alpha := call.shapes[1]) is not None:
        call.want(1, (*samples[: len(alpha) - 1], samples[-1]))
    return [samples[:-1]]
