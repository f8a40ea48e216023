"""Loops and branches, as Python's own. Each subgraph is a submodule.

A trace cannot follow a test of a tensor's value. So while one is made, every step of a loop and both arms of
a branch are computed, and `torch.where` keeps what counts.
"""

from collections.abc import Mapping, Sequence

from mxinspect import ops
from mxinspect.export.torch_source.program import Statement
from mxinspect.export.torch_source.rules import Made, OperatorCall, rule

_TRACING = "torch.compiler.is_compiling()"


def _call(call: OperatorCall, number: int, kind: str, varying: Mapping[int, str]) -> str:
    """Of a subgraph. `varying` has the code for the inputs that a loop changes."""
    member, positions = call.scope.subgraph(call, number, kind, list(varying))
    return f"{member}({', '.join(varying.get(position, call.inputs[position]) for position in positions)})"


def _values(call: OperatorCall, name: str, count: int) -> list[str]:
    return [call.value(name) for _ in range(count)]


def _statements(call: OperatorCall, lines: Sequence[str], *values: Sequence[str]) -> Statement:
    """The node's outputs come first among the values."""
    return Statement(call.node, tuple(value for group in values for value in group), "", "\n".join(lines))


@rule("_foreach")
def foreach(call: OperatorCall) -> Made:
    count, data = call.attrs.num_out_data, range(len(call.attrs.in_data_locs))
    outputs, rows, items = (
        _values(call, "steps", count),
        _values(call, "output", count),
        _values(call, "item", len(data)),
    )
    states = {position: call.value("state") for _, position in ops.subgraph_bindings(call.node).carried}
    sources = ", ".join(call.inputs[at] + (".unsqueeze(1)" if call.rank(at) == 1 else "") for at in data)
    body = _call(call, 0, "step", {**dict(enumerate(items)), **states})
    lines = [
        *(f"{state} = {call.inputs[position]}" for position, state in states.items()),
        *(f"{output} = []" for output in outputs),
        f"for {', '.join(items)} in {f'zip({sources}, strict=True)' if items[1:] else sources}:",
        f"    {', '.join([*rows, *states.values()])} = {body}",
        *(f"    {output}.append({row})" for output, row in zip(outputs, rows, strict=True)),
        *(f"{output} = torch.stack({output})" for output in outputs),
    ]
    return _statements(call, lines, outputs, list(states.values()), rows, items)


@rule("_while_loop")
def while_loop(call: OperatorCall) -> Made:
    """The first step is always computed, since the outputs need its shapes. Rows after the last are zeros."""
    count, most = call.attrs.num_out_data, call.attrs.max_iterations
    states = {position: call.value("state") for _, position in ops.subgraph_bindings(call.node).carried}
    outputs, rows, updates = (
        _values(call, "steps", count),
        _values(call, "output", count),
        _values(call, "update", len(states)),
    )
    step, running = call.value("step"), call.value("running")
    lines = [
        *(f"{state} = {call.inputs[position]}" for position, state in states.items()),
        *(f"{output} = []" for output in outputs),
        f"for {step} in range({most}):",
        f"    {running} = {_call(call, 0, 'condition', states)}.bool().all()",
        f"    if {step} and not {_TRACING} and not {running}:",
        "        break",
        f"    {', '.join([*rows, *updates])} = {_call(call, 1, 'step', states)}",
        *(
            f"    {output}.append(torch.where({running}, {row}, 0))"
            for output, row in zip(outputs, rows, strict=True)
        ),
        *(
            f"    {old} = torch.where({running}, {new}, {old})"
            for old, new in zip(states.values(), updates, strict=True)
        ),
        *(f"{y} = torch.stack({y} + [torch.zeros_like({y}[0])] * ({most} - len({y})))" for y in outputs),
    ]
    return _statements(call, lines, outputs, list(states.values()), rows, updates, [step, running])


@rule("_cond")
def cond(call: OperatorCall) -> Made:
    outputs, holds = _values(call, "chosen", call.output_count), call.value("holds")
    condition, then, otherwise = (
        _call(call, at, kind, {}) for at, kind in enumerate(("condition", "then", "otherwise"))
    )
    target, both = ", ".join(outputs), f"torch.where({holds}, {then}, {otherwise})"
    if outputs[1:]:
        both = f"map(torch.where, [{holds}] * {len(outputs)}, {then}, {otherwise})"
    lines = [
        f"{holds} = {condition}.bool().all()",
        f"if {_TRACING}:",
        f"    {target} = {both}",
        "else:",
        f"    {target} = {then} if {holds} else {otherwise}",
    ]
    return _statements(call, lines, outputs, [holds])
