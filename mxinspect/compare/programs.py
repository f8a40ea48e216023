"""What the judge compares. A checkpoint on an engine is a program, and so is an exported file."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from mxinspect import casting, inference
from mxinspect.backends.interface import Feeds
from mxinspect.compare.batches import Batch, without_values
from mxinspect.compare.measure import Outputs, finite_span, widened
from mxinspect.model import Edge, Graph, InputSpec, Model, dtypes
from mxinspect.running import Runtime, Session
from mxinspect.running.first_fault import require_finite_reference

Traced = dict[Edge, NDArray[Any]]

_keys = itertools.count()


class Program(Protocol):
    """It rounds its feeds to its own dtypes, since that is part of what narrow ones cost."""

    @property
    def graph(self) -> Graph: ...

    def run(self, feeds: Feeds) -> Outputs: ...

    def trace(self, feeds: Feeds, edges: Sequence[Edge]) -> Traced:
        """Those of these tensors of `graph` that it can show."""


class ModelProgram:
    """A model in a session's worker. It is loaded when it is first run, and stays until it is closed."""

    def __init__(self, session: Session, model: Model) -> None:
        self.session, self.model, self.graph = session, model, model.require_graph("A proof")
        self.emulated: tuple[str, ...] = ()
        self._key: int | None = None

    def feeds(self, batch: Batch) -> Feeds:
        """The batch's values as this model needs them, and made-up ones for the other inputs."""
        return self.session.call(_feeds, self._loaded(), batch)

    def require_finite(self, outputs: Outputs, feeds: Feeds) -> None:
        """Raises ReferenceNotFinite unless its `outputs` are, but for the infinities of a mask."""
        if not all(finite_span(widened(output))[2] for output in outputs):
            self.session.call(_require_finite, self._loaded(), feeds)

    def run(self, feeds: Feeds) -> Outputs:
        return self.session.call(_run, self._loaded(), feeds)

    def trace(self, feeds: Feeds, edges: Sequence[Edge]) -> Traced:
        return self.session.call(_trace, self._loaded(), feeds, edges)

    def close(self) -> None:
        if self._key is not None:
            self.session.call(_unload, self._key)
        self._key = None

    def _loaded(self) -> int:
        if self._key is None:
            key = next(_keys)
            self.emulated = self.session.call(_load, key, without_values(self.model))
            self._key = key
        return self._key


def computed_wide(model: Model) -> Model:
    """The reference for a model that has no original at hand: the same arrays, with nothing rounded."""
    model = casting.settle(model).model
    used = set(inference.infer(model).dtypes.values())
    if used.isdisjoint(dtypes.NARROW):
        return model
    return casting.plan_cast(model, "float64" if "float64" in used else "float32")._model


def rounded(values: NDArray[Any], dtype: str) -> NDArray[Any]:
    with np.errstate(all="ignore"):
        return values.astype(dtypes.to_numpy(dtype), copy=False)


def completed(runtime: Runtime, model: Model, feeds: Feeds) -> Feeds:
    """What the model takes of the feeds, with zeros for the labels and states that they lack."""
    inputs = inference.infer(model).inputs
    taken = {x.name: rounded(feeds[x.name], x.dtype) for x in inputs if x.name in feeds}
    if len(taken) == len(inputs):
        return taken
    unsized = {name: InputSpec(dtype=spec.dtype) for name, spec in model.inputs.items()}
    return runtime.feeds(model._replace(inputs=unsized), values=taken)


def _load(runtime: Runtime, key: int, model: Model) -> tuple[str, ...]:
    program = runtime.load(model)
    runtime.state[ModelProgram, key] = model, program
    return program.emulated


def _unload(runtime: Runtime, key: int) -> None:
    del runtime.state[ModelProgram, key]


def _feeds(runtime: Runtime, key: int, batch: Batch) -> Feeds:
    model, _ = runtime.state[ModelProgram, key]
    names = {entry.name for entry in inference.infer(model).inputs}
    return runtime.feeds(model, batch.seed, {name: x for name, x in batch.values.items() if name in names})


def _require_finite(runtime: Runtime, key: int, feeds: Feeds) -> None:
    model, program = runtime.state[ModelProgram, key]
    require_finite_reference(model, program, completed(runtime, model, feeds))


def _run(runtime: Runtime, key: int, feeds: Feeds) -> Outputs:
    model, program = runtime.state[ModelProgram, key]
    return list(program.run(completed(runtime, model, feeds)))


def _trace(runtime: Runtime, key: int, feeds: Feeds, edges: Sequence[Edge]) -> Traced:
    model, program = runtime.state[ModelProgram, key]
    traced = program.trace(completed(runtime, model, feeds), {edge.within(()) for edge in edges})
    return {Edge(tensor.node[0], tensor.output): values for tensor, values in traced}
