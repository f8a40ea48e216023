"""Control flow and fused nodes. Their rules tie the tensors outside to those inside, which have their own."""

from collections.abc import Iterable

from mxinspect.ops.bindings import subgraph_bindings
from mxinspect.ops.shapes import layers
from mxinspect.ops.shapes.call import STEPS, Call, Outputs, Pattern
from mxinspect.ops.shapes.quantized import RANGE, suggest_ranges
from mxinspect.ops.shapes.sizes import Size, product


def _tie(call: Call, first: int, second: int) -> None:
    if (shape := call.shapes[first]) is not None:
        call.want(second, shape)
    elif (shape := call.shapes[second]) is not None:
        call.want(first, shape)


def _tie_inputs(call: Call, first: int = 0) -> None:
    for position, number, variable in subgraph_bindings(call.node).inputs:
        if position >= first:
            _tie(call, position, call.inside[number].variables[variable])


def _results(call: Call, heads: Iterable[int], stacked: int = 0, steps: Size | None = None) -> Outputs:
    """The first `stacked` results of a loop get an axis for its steps."""
    outputs: list[Pattern | None] = []
    for output, head in enumerate(heads):
        shape = call.shapes[head]
        rank = call.output_ranks.get(output, 0) - (1 if output < stacked else 0)
        if shape is None and rank > 0:
            call.want(head, [None] * rank)
        outputs.append((steps, *shape) if shape is not None and output < stacked else shape)
    return outputs


def _loop(call: Call, body: int, steps: Size | None) -> Outputs:
    heads = call.inside[body].heads
    for output, position in subgraph_bindings(call.node).carried:
        _tie(call, position, heads[output])
    call.repeats = steps or 1
    return _results(call, heads, call.attrs.num_out_data, steps)


def foreach(call: Call) -> Outputs:
    sliced, steps = len(call.attrs.in_data_locs), None
    _tie_inputs(call, first=sliced)
    for position, number, variable in subgraph_bindings(call.node).inputs:
        inner, outer = call.inside[number].variables[variable], call.shapes[position]
        if position < sliced and outer:
            steps = outer[0] if steps is None else steps
            call.means(position, STEPS)
            call.want(inner, outer[1:] or (() if call.numpy_mode else (1,)))
        elif position < sliced and len(shape := call.shapes[inner] or ()) > 1:
            call.want(position, (steps, *shape))
    return _loop(call, 0, steps)


def _one_value(call: Call) -> None:
    (head,) = call.inside[0].heads
    call.suggest(head, (1,))
    if (shape := call.shapes[head]) is not None:
        call.require(product(shape), "equal", 1, f"needs one value as its condition, and gets {{{head}}}")


def while_loop(call: Call) -> Outputs:
    _tie_inputs(call)
    return _loop(call, 1, call.attrs.max_iterations)


def cond(call: Call) -> Outputs:
    _tie_inputs(call)
    _one_value(call)
    for then, otherwise in zip(call.inside[1].heads, call.inside[2].heads, strict=True):
        _tie(call, then, otherwise)
    return _results(call, call.inside[1].heads)


def container(call: Call) -> Outputs:
    """A node that computes its subgraph. If that was quantized, ranges follow the inputs and the output."""
    (inside,) = call.inside
    for position, inner in zip(range(call.count), inside.variables.values(), strict=False):
        _tie(call, position, inner)
    suggest_ranges(call, len(inside.variables))
    return [*_results(call, inside.heads), *_output_range(call)]


def _output_range(call: Call) -> Outputs:
    return RANGE if call.node.flag("quantized") and not call.node.flag("enable_float_output") else []


def fused_attention_scores(call: Call) -> Outputs:
    suggest_ranges(call, 1)
    return [*layers.self_attention_scores(call), *_output_range(call)]


def fused_attention_values(call: Call) -> Outputs:
    suggest_ranges(call, 2)
    return [*layers.self_attention_values(call), *_output_range(call)]
