"""How the tensors around a node with subgraphs are bound to those inside."""

from collections.abc import Iterable
from typing import NamedTuple

from mxinspect.model import Node
from mxinspect.ops.catalogue import has
from mxinspect.ops.traits import BRANCHES, LOOPS_WHILE, SCANS


class Bindings(NamedTuple):
    """Which tensors outside a node are which tensors of its subgraphs."""

    inputs: tuple[tuple[int, int, int], ...] = ()  # (input position, subgraph, the variable's node there)
    outputs: tuple[tuple[int, int, int], ...] = ()  # (output, subgraph, position among its heads)
    carried: tuple[tuple[int, int], ...] = ()  # (output, input position) of each state that a loop feeds back


def subgraph_bindings(node: Node) -> Bindings:
    """Empty for a quantized node, whose subgraph only records the float32 layers that it replaced."""
    if not node.subgraphs or node.flag("quantized"):
        return Bindings()
    first_state = node.integer("num_out_data")
    if has(node, SCANS):
        data, states = _positions(node, "in_data_locs"), _positions(node, "in_state_locs")
        # These attributes say where each input is in the subgraph; the other operators' say the reverse.
        order = [*data, *states, *_positions(node, "remain_locs")]
        feeds = [sorted(range(len(order)), key=order.__getitem__)]
        return _bind(node, feeds, [0], enumerate(range(len(data), len(data) + len(states)), first_state))
    if has(node, LOOPS_WHILE):
        feeds = [_positions(node, "cond_input_locs"), _positions(node, "func_input_locs")]
        states = [feeds[1][place] for place in _positions(node, "func_var_locs") if place < len(feeds[1])]
        return _bind(node, feeds, [1], enumerate(states, first_state))
    if has(node, BRANCHES):
        return _bind(
            node, [_positions(node, f"{part}_input_locs") for part in ("cond", "then", "else")], [1, 2]
        )
    return _bind(node, [list(range(len(node.inputs)))], [0])


def _positions(node: Node, key: str) -> list[int]:
    return [number for number in node.numbers(key) if isinstance(number, int) and number >= 0]


def _bind(
    node: Node, feeds: list[list[int]], result_graphs: list[int], carried: Iterable[tuple[int, int]] = ()
) -> Bindings:
    """`feeds` has each subgraph's input for each variable. The heads of `result_graphs` are the outputs."""
    inputs = [
        (position, number, variable)
        for number, (subgraph, positions) in enumerate(zip(node.subgraphs, feeds, strict=False))
        for variable, position in zip(subgraph.variables(), positions, strict=False)
        if position < len(node.inputs)
    ]
    outputs = [
        (head, number, head)
        for number, subgraph in enumerate(node.subgraphs)
        if number in result_graphs
        for head in range(len(subgraph.heads))
    ]
    given = {output for output, _, _ in outputs}
    loops = [
        (output, position) for output, position in carried if output in given and position < len(node.inputs)
    ]
    return Bindings(tuple(inputs), tuple(outputs), tuple(loops))
