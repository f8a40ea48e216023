"""Loops and branches."""

from collections.abc import Sequence

import torch
from torch import Tensor

from mxinspect.backends.torch.registry import Context, Shape, Subgraph, operator, require


def _stacked(steps: Sequence[Sequence[Tensor]], length: int) -> list[Tensor]:
    """Each output over all steps. MXNet leaves the rows after a loop's end undefined; here they are zeros."""
    taken = [torch.stack(outputs) for outputs in zip(*steps, strict=True)]
    return [torch.cat([rows, rows.new_zeros(length - len(rows), *rows.shape[1:])]) for rows in taken]


@operator("_foreach")
def foreach(
    *inputs: Tensor,
    num_out_data: int,
    in_data_locs: Shape,
    in_state_locs: Shape,
    subgraphs: Sequence[Subgraph],
    context: Context,
) -> list[Tensor]:
    first_state = len(in_data_locs)
    data, states = inputs[:first_state], inputs[first_state : first_state + len(in_state_locs)]
    constants = inputs[first_state + len(states) :]
    steps = []
    for step in range(len(data[0])):
        outputs = subgraphs[0]([*(torch.atleast_1d(x[step]) for x in data), *states, *constants], context)
        steps.append(outputs[:num_out_data])
        states = tuple(outputs[num_out_data:])
    return [*_stacked(steps, len(data[0])), *states]


@operator("_while_loop")
def while_loop(
    *inputs: Tensor,
    num_out_data: int,
    max_iterations: int,
    func_var_locs: Shape,
    subgraphs: Sequence[Subgraph],
    context: Context,
) -> list[Tensor]:
    condition, body = subgraphs
    values, carried = list(inputs), [body.positions[place] for place in func_var_locs]
    steps: list[list[Tensor]] = []
    while len(steps) < max_iterations and condition(values, context)[0].item():
        outputs = body(values, context)
        steps.append(outputs[:num_out_data])
        for position, state in zip(carried, outputs[num_out_data:], strict=True):
            values[position] = state
    if not steps:  # the shapes must still come from somewhere
        steps = [[torch.zeros_like(output) for output in body(values, context)[:num_out_data]]]
    return [*_stacked(steps, max_iterations), *(values[position] for position in carried)]


@operator("_cond")
def cond(*inputs: Tensor, subgraphs: Sequence[Subgraph], context: Context) -> list[Tensor]:
    condition, then, otherwise = subgraphs
    holds = condition(inputs, context)[0]
    require(holds.numel() == 1, "its condition must be one value")
    return (then if holds.item() else otherwise)(inputs, context)
