"""The fused RNN, whose one vector of weights is taken apart for PyTorch's layers."""

from typing import Any

from mxinspect import ops
from mxinspect.export.torch_source import weights
from mxinspect.export.torch_source.program import Argument, Statement, Weight
from mxinspect.export.torch_source.rules import Made, OperatorCall, rule
from mxinspect.export.torch_source.spelling import literal, number


def _packed_shapes(a: Any, features: int) -> dict[str, tuple[int, ...]]:
    """By PyTorch's names, in MXNet's order: the matrices of every layer and direction, then the biases."""
    rows, width = len(ops.RNN_GATES[a.mode]) * a.state_size, a.projection_size or a.state_size
    directions = ["", "_reverse"][: 1 + a.bidirectional]
    matrices: dict[str, tuple[int, ...]] = {}
    biases: dict[str, tuple[int, ...]] = {}
    for layer in range(a.num_layers):
        for ending in (f"l{layer}{direction}" for direction in directions):
            matrices[f"weight_ih_{ending}"] = rows, width * len(directions) if layer else features
            matrices[f"weight_hh_{ending}"] = rows, width
            if a.projection_size:
                matrices[f"weight_hr_{ending}"] = width, a.state_size
            biases |= {f"bias_ih_{ending}": (rows,), f"bias_hh_{ending}": (rows,)}
    return matrices | biases


def _layer(call: OperatorCall, packed: Weight, features: int) -> str:
    a = call.attrs
    kind, _, nonlinearity = a.mode.partition("_")
    arguments = [
        Argument("input_size", str(features)),
        Argument("hidden_size", str(a.state_size)),
        Argument("num_layers", str(a.num_layers), "1"),
        *([Argument("nonlinearity", literal(nonlinearity), '"tanh"')] if nonlinearity else []),
        Argument("dropout", number(a.p if a.num_layers > 1 else 0), "0"),
        Argument("bidirectional", str(a.bidirectional), "False"),
        *([Argument("proj_size", str(a.projection_size), "0")] if a.projection_size else []),
    ]
    shapes = _packed_shapes(a, features)
    held = dict(zip(shapes, weights.unpacked(packed, list(shapes.values())), strict=True))
    return call.layer(kind, f"nn.{kind.upper()}", arguments, held)


@rule("RNN")
def rnn(call: OperatorCall) -> Made:
    a, packed, shape = call.attrs, call.weight(1), call.example()
    if not packed or not shape or (a.projection_size or 0) >= a.state_size:  # a layer must project to fewer
        return None
    count = 2 if a.mode == "lstm" else 1
    states = call.operands[2 : 2 + count]
    given = ", ".join(f"{state.plain}.contiguous()" for state in states)
    first = "" if all(state.is_zero for state in states) else f", ({given})" if count == 2 else f", {given}"
    y, last = call.value(), [call.value(name) for name in ("hidden", "cell")[:count] if a.state_outputs]
    target = f"{y}, ({', '.join(last)})" if len(last) == 2 else f"{y}, {last[0] if last else '_'}"
    layer = _layer(call, packed, shape[2])
    if not a.use_sequence_length:
        return Statement(call.node, (y, *last), target, f"{layer}({call.x}{first})")
    lengths = f"{call.inputs[-1]}.long().cpu()"
    lines = [
        f"{y} = nn.utils.rnn.pack_padded_sequence({call.x}, {lengths}, enforce_sorted=False)",
        f"{target} = {layer}({y}{first})",
        f"{y}, _ = nn.utils.rnn.pad_packed_sequence({y}, total_length={call.x}.shape[0])",
    ]
    return Statement(call.node, (y, *last), "", "\n".join(lines))
