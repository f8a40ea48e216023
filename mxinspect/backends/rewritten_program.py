"""Runs a model as some passes left it, and answers in terms of the original."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from mxinspect.backends.interface import Feeds, Measurement, NodeFailed, Program
from mxinspect.inference import infer
from mxinspect.model import Model, NodeId, Tensor, dtypes
from mxinspect.transforms.passes import Rewritten

if TYPE_CHECKING:
    from numpy.typing import NDArray


class RewrittenProgram:
    """Its feeds, outputs, tensors and failing nodes are those of `original`.

    `emulated` names the dtypes that the passes turned into float32. A quantized tensor comes back as the real
    values that it stands for.
    """

    def __init__(
        self,
        original: Model,
        rewritten: Rewritten,
        load: Callable[[Model], Program],
        emulated: tuple[str, ...] = (),
    ) -> None:
        self.graph, self._rewritten = original.require_graph("Running"), rewritten
        self.notes = rewritten.notes  # what the passes did
        self._heads = [head.within(()) for head in self.graph.heads]
        # The positions of the outputs that are not computed, and so come back empty.
        self.dropped_outputs = [n for n, head in enumerate(self._heads) if rewritten.tensor(head) is None]
        tensors = infer(original).dtypes.items() if emulated else ()
        self._narrow = {tensor: dtypes.to_numpy(dtype) for tensor, dtype in tensors if dtype in emulated}
        self._inputs, self._widens = infer(rewritten.model).inputs, emulated
        with self._blaming_the_original():
            self._program = load(rewritten.model)
        self.emulated = emulated or self._program.emulated

    def run(self, feeds: Feeds) -> list[NDArray[Any]]:
        with self._blaming_the_original():
            outputs = list(self._program.run(self._feeds(feeds)))
        for position in self.dropped_outputs:
            outputs.insert(position, _not_computed())
        return [self._as_original(*output) for output in zip(self._heads, outputs, strict=True)]

    def trace(self, feeds: Feeds, tensors: Collection[Tensor]) -> Iterator[tuple[Tensor, NDArray[Any]]]:
        places = {old: self._rewritten.tensor(old) for old in sorted(tensors)}
        readers = Counter(new for new in places.values() if new)  # a pass may make one tensor of two
        held: dict[Tensor, NDArray[Any]] = {}
        with self._blaming_the_original():
            traced, reached = self._program.trace(self._feeds(feeds), list(readers)), Tensor(())
            for old, new in places.items():
                while new and reached < new and (found := next(traced, None)):
                    reached, held[found[0]] = found
                    del found
                if new and new in held:
                    readers[new] -= 1
                    yield old, self._as_original(old, held[new] if readers[new] else held.pop(new))
                elif not new and old in self._heads:
                    yield old, _not_computed()

    def measure(self, feeds: Feeds) -> Measurement:
        with self._blaming_the_original():
            return self._program.measure(self._feeds(feeds))

    def failure(self, node: NodeId, cause: str) -> NodeFailed:
        """What to raise for a node of the original."""
        return NodeFailed(node, cause)

    def _feeds(self, feeds: Feeds) -> Feeds:
        if self._rewritten.edited is None:
            return feeds
        taken = {fed.name: feeds[fed.name] for fed in self._inputs}
        for fed in self._inputs:
            if fed.dtype == "float32" and taken[fed.name].dtype.name in self._widens:
                taken[fed.name] = taken[fed.name].astype("float32")
        return taken

    def _as_original(self, tensor: Tensor, values: NDArray[Any]) -> NDArray[Any]:
        if tensor not in self._narrow:
            return values
        with np.errstate(over="ignore"):
            return values.astype(self._narrow[tensor], copy=False)

    @contextmanager
    def _blaming_the_original(self) -> Iterator[None]:
        try:
            yield
        except NodeFailed as error:
            raise self.failure(self._rewritten.origin(error.node), error.cause) from error


def _not_computed() -> NDArray[Any]:
    return np.empty(0, "float32")
