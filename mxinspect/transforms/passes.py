"""Runs a list of passes, and keeps track of which node came from which."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from mxinspect.model import Model, NodeId, Tensor, edit
from mxinspect.transforms.pruning import with_graph


class Rewritten(NamedTuple):
    """A model after some passes. They may drop outputs, but never add or reorder them."""

    model: Model
    edited: edit.Edited | None = None  # None: no pass changed anything
    notes: tuple[str, ...] = ()  # what was done, in sentences

    def tensor(self, old: Tensor) -> Tensor | None:
        """What stands for a tensor of the original, or None if it is gone."""
        return self.edited.tensor(old) if self.edited else old

    def origin(self, new: NodeId) -> NodeId:
        """The original's node that this one is, or was added for."""
        if self.edited is None:
            return new
        return self.edited.origins.get(new) or self.edited.origins[new[:1]]

    def then(self, apply: Pass) -> Rewritten:
        later = apply(self.model)
        if later.edited is None:
            return self
        edited = self.edited.then(later.edited) if self.edited else later.edited
        return Rewritten(later.model, edited, self.notes + later.notes)


# With nothing to do, a pass returns `Rewritten(model)`.
Pass = Callable[[Model], Rewritten]


def run_passes(model: Model, passes: Iterable[Pass]) -> Rewritten:
    rewritten = Rewritten(model)
    for apply in passes:
        rewritten = rewritten.then(apply)
    return rewritten


def pruned(model: Model, edited: edit.Edited, *notes: str) -> Rewritten:
    """The model with the edited graph, less the nodes, arrays and inputs that its outputs no longer need."""
    edited = edited.then(edit.cut(edited.graph))
    return Rewritten(with_graph(model, edited.graph)._replace(graph=edited.graph), edited, notes)
