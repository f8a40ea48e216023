"""Loops and branches."""

from collections.abc import Callable, Sequence

from mxinspect.backends.onnx.builder import Builder
from mxinspect.backends.onnx.registry import Shape, Subgraph, operator
from mxinspect.backends.onnx.values import Value
from mxinspect.ops.shapes.sizes import product


@operator("_foreach")
def foreach(
    g: Builder,
    *inputs: Value,
    num_out_data: int,
    in_data_locs: Shape,
    in_state_locs: Shape,
    subgraphs: Sequence[Subgraph],
) -> list[Value]:
    first_state, count = len(in_data_locs), len(in_state_locs)
    # MXNet has no scalars: a step of a vector is a vector of one.
    data = [g.unsqueeze(x, [1]) if x.ndim == 1 else x for x in inputs[:first_state]]
    states, constants = inputs[first_state : first_state + count], inputs[first_state + count :]

    def step(*given: Value) -> list[Value]:  # ONNX has the states first, on the way in and on the way out
        outputs = subgraphs[0]([*given[count:], *given[:count], *constants])
        return outputs[num_out_data:] + outputs[:num_out_data]

    results = scan(g, step, states, data)
    return results[count:] + results[:count]


def scan(
    g: Builder,
    step: Callable[..., Sequence[Value]],
    states: Sequence[Value],
    data: Sequence[Value],
    backwards: bool = False,
) -> list[Value]:
    """As ONNX's Scan: `step` takes the states and a row of each of `data`, and gives states and then rows.

    It is a Loop, since OpenVINO opens no Scan whose body reads a tensor from outside, such as a weight.
    """
    length = data[0].shape[0]
    last = g.size(length - 1)

    def body(number: Value, going: Value, *before: Value) -> list[Value]:
        row = last - number if backwards else number
        return [going, *step(*before, *(g.add("Gather", x, row, shape=x.shape[1:]) for x in data))]

    written = g.body(body, ("int64", ()), ("bool", ()), *((x.dtype, x.shape) for x in states))
    dtypes = [x.dtype for x in written.outputs[1:]]
    results = g.add_many(
        "Loop", g.size(length), g.constant(True, "bool"), *states, dtypes=dtypes, body=written
    )
    rows = results[len(states) :]
    if backwards:
        rows = [g.add("Gather", x, last - g.arange(length)) for x in rows]
    return results[: len(states)] + rows


def _holds(g: Builder, condition: Subgraph, inputs: Sequence[Value]) -> Value:
    return g.reshape(condition(inputs)[0], ()).to("bool")


@operator("_while_loop")
def while_loop(
    g: Builder,
    *inputs: Value,
    num_out_data: int,
    max_iterations: int,
    func_var_locs: Shape,
    subgraphs: Sequence[Subgraph],
) -> list[Value]:
    condition, function = subgraphs
    carried = [function.positions[place] for place in func_var_locs]

    def with_states(states: Sequence[Value]) -> list[Value]:
        by_position = dict(zip(carried, states, strict=True))
        return [by_position.get(position, x) for position, x in enumerate(inputs)]

    def step(_count: Value, _going: Value, *states: Value) -> list[Value]:
        outputs = function(with_states(states))
        rows, after = outputs[:num_out_data], outputs[num_out_data:]
        return [_holds(g, condition, with_states(after)), *after, *rows]

    first, holds = [inputs[position] for position in carried], _holds(g, condition, inputs)
    body = g.body(step, ("int64", ()), ("bool", ()), *((x.dtype, x.shape) for x in first))
    dtypes = [x.dtype for x in body.outputs[1:]]
    results = g.add_many("Loop", g.size(max_iterations), holds, *first, dtypes=dtypes, body=body)
    stacked = zip(results[len(first) :], body.outputs[1 + len(first) :], strict=True)
    return [*(_filled(g, rows, row, max_iterations) for rows, row in stacked), *results[: len(first)]]


def _filled(g: Builder, rows: Value, row: Value, count: int) -> Value:
    """MXNet leaves the rows after a loop's end undefined; here they are zeros."""
    shape = (count, *row.shape)
    flat = g.add("Reshape", rows, [-1])  # a loop that never ran does not know the shape of a row
    padded = g.add("Pad", flat, [0, g.sizes([product(shape)]) - g.add("Shape", flat)])
    return g.reshape(padded, shape)


@operator("_cond")
def cond(g: Builder, *inputs: Value, subgraphs: Sequence[Subgraph]) -> list[Value]:
    holds = _holds(g, subgraphs[0], inputs)
    then, otherwise = g.body(lambda: subgraphs[1](inputs)), g.body(lambda: subgraphs[2](inputs))
    return g.add_many(
        "If", holds, dtypes=[x.dtype for x in then.outputs], then_branch=then, else_branch=otherwise
    )
