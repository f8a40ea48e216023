"""One node, bound to its operator's function."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import torch

from mxinspect import ops
from mxinspect.backends import binding
from mxinspect.backends.attributes import alternatives
from mxinspect.backends.torch import operators  # noqa: F401  (fills the table)
from mxinspect.backends.torch.registry import OPERATORS, Context, Subgraph
from mxinspect.backends.torch.tensors import DTYPE_NAMES, DTYPES
from mxinspect.model import Graph, Node


class BoundNode:
    """Making one raises Unsupported; calling it raises whatever PyTorch does."""

    def __init__(self, node: Node, compile_subgraph: Callable[[Graph], Any]) -> None:
        self.node = node
        self.operator, self.signature, self.keywords = OPERATORS.bind(node)
        for name, value in self.keywords.items():
            if value and torch.dtype in alternatives(self.operator.parameters[name].annotation):
                self.keywords[name] = DTYPES[value]
        self.attrs = SimpleNamespace(**self.keywords)
        if "subgraphs" in self.operator.parameters:
            self.keywords["subgraphs"] = [
                Subgraph(compile_subgraph(graph), positions)
                for graph, positions in binding.subgraphs_of(node)
            ]
        self._takes_context = "context" in self.operator.parameters
        self._last_call: object = None
        self._dtypes: list[torch.dtype] = []

    @property
    def is_open(self) -> bool:
        """Whether it is a constant that leaves a size, usually the batch's, to its readers."""
        return ops.leaves_shape_open(self.node)

    def __call__(
        self, inputs: Sequence[torch.Tensor], context: Context, **changes: Any
    ) -> Sequence[torch.Tensor]:
        given = [x.dtype for x in inputs]
        # A GPU waits on this loop, so inputs like the last call's are not checked again.
        if (given, context.strict) != self._last_call:
            names = [DTYPE_NAMES[dtype] for dtype in given]
            self._dtypes = [
                DTYPES[x] for x in binding.input_dtypes(self.node, self.signature, names, context.strict)
            ]
            self._last_call = given, context.strict
        if given != self._dtypes:
            inputs = [x.to(dtype) for x, dtype in zip(inputs, self._dtypes, strict=True)]
        if self._takes_context:
            changes["context"] = context
        keywords = {**self.keywords, **changes} if changes else self.keywords
        result = self.operator.function(*inputs, **keywords)
        return (result,) if isinstance(result, torch.Tensor) else result
