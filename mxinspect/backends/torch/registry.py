"""The table of operators, and the decorator that fills it.

An operator is a function. Its positional parameters are the node's input tensors. Its keyword parameters
are the node's attributes, with the types and defaults that `ops` gives them. A `Literal` lists the values
that are supported, and None is supported only where the annotation has it. Two keyword names are filled in
instead: `context` and `subgraphs`.

Sizes stay as `x.shape` gives them. `len`, `int` or `range` would freeze the batch in a traced module.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from mxinspect.backends.operator_table import Function, OperatorTable

Shape = tuple[int, ...]


class Context(NamedTuple):
    device: torch.device
    training: bool = False
    strict: bool = True  # refuse dtypes that MXNet refuses


class Subgraph(NamedTuple):
    run: Callable[[Sequence[torch.Tensor], Context], list[torch.Tensor]]
    positions: Sequence[int]  # for each of its variables, which of the node's inputs it is

    def __call__(self, inputs: Sequence[torch.Tensor], context: Context) -> list[torch.Tensor]:
        return self.run([inputs[position] for position in self.positions], context)


OPERATORS = OperatorTable()
operator = OPERATORS.register


def rounded_once(function: Function) -> Function:
    """For a function of several steps: narrow floats are computed in float32, and only the result rounded."""

    @functools.wraps(function)
    def widened(*inputs: torch.Tensor, **attrs: Any) -> Any:
        dtype = inputs[0].dtype
        if dtype not in (torch.float16, torch.bfloat16):
            return function(*inputs, **attrs)
        result = function(*(x.float() if x.dtype == dtype else x for x in inputs), **attrs)
        return result.to(dtype) if isinstance(result, torch.Tensor) else [x.to(dtype) for x in result]

    return widened


def require(holds: object, cause: str) -> None:
    """Refuse, as MXNet does, what PyTorch would let through."""
    if isinstance(holds, torch.Tensor) and (holds.is_meta or torch.compiler.is_compiling()):
        torch._assert_async(holds, cause)  # there are no values to look at yet
    elif not holds:
        raise ValueError(cause)


def axis_of(axis: int, rank: int) -> int:
    require(-rank <= axis < rank, f"axis {axis} is out of range for {rank} dimensions")
    return axis % rank
