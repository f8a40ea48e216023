"""Written files as a program for the judge. They run in a worker, from the files alone."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from typing import Any

from numpy.typing import NDArray

from mxinspect import inference, temporary
from mxinspect.backends.exported_file import Port, WithFixedDraws
from mxinspect.backends.interface import Feeds
from mxinspect.compare.measure import Outputs
from mxinspect.compare.programs import Traced, rounded
from mxinspect.errors import CannotRepair, RunFailed
from mxinspect.export.draft import Draft
from mxinspect.export.preparing import with_shapes
from mxinspect.export.registry import Format
from mxinspect.export.staging import stage
from mxinspect.model import Edge, Model, edit
from mxinspect.progress import Progress
from mxinspect.running import Runtime, Session
from mxinspect.text import listed, printable
from mxinspect.transforms.draws import has_draws


class FileProgram:
    """`model` is the portable checkpoint that the files are said to compute. Raises RunFailed."""

    def __init__(self, session: Session, to: Format, target: str, model: Model, draft: Draft | None = None):
        self.session, self.to, self.target, self.model = session, to, target, model
        self.graph, self._draft = model.require_graph("An export"), draft
        ports: Mapping[str, Port] = session.call(_open, session.engine, target, has_draws(self.graph))
        dtypes = {entry.name: entry.dtype for entry in inference.infer(model).inputs}
        # By the checkpoint's name for each input: the file's name, and what the file says of it.
        self._inputs = {
            name: (own, ports.get(own, Port())._replace(dtype=ports.get(own, Port()).dtype or dtypes[name]))
            for name, own in _matched(list(dtypes), list(ports)).items()
        }

    @property
    def shapes(self) -> dict[str, tuple[int | str, ...]]:
        """Of the inputs, as the file states them, or else as an export of the checkpoint has them."""
        stated = {name: port.shape for name, (_, port) in self._inputs.items()}
        return {name: shape or self.draft.inputs.get(name, ()) for name, shape in stated.items()}

    @cached_property
    def dtypes(self) -> Collection[str]:
        return self.session.call(_dtypes, self.target)

    @property
    def draft(self) -> Draft:
        """For other people's files, that of our own export: its names are the ones that may survive."""
        if self._draft is None:
            self._draft = Draft({})
            with suppress(CannotRepair):
                self._draft = self._drafted(self.model, "model")
        return self._draft

    def run(self, feeds: Feeds) -> Outputs:
        return self.session.call(_run, self.target, self._fed(feeds))

    def trace(self, feeds: Feeds, edges: Sequence[Edge]) -> Traced:
        known = self.draft.tensors
        names = {known[edge.within(())]: edge for edge in edges if edge.within(()) in known}
        found = self.session.call(_trace, self.target, self._fed(feeds), set(names)) if names else {}
        return {names[name]: values for name, values in found.items()}

    def _fed(self, feeds: Feeds) -> Feeds:
        return {own: rounded(feeds[name], str(port.dtype)) for name, (own, port) in self._inputs.items()}

    def _drafted(self, model: Model, stem: str) -> Draft:
        if self.to.unsupported(model.require_graph("An export")):
            raise CannotRepair(f"{model.name} has no {self.to.label} form.")
        return self.to.draft(model, stem + self.to.ending, None, Progress())


class Reexported:
    """The same files, but a tensor that they do not show is taken from a new export that ends there."""

    def __init__(self, files: FileProgram) -> None:
        self._files, self.graph, self.run = files, files.graph, files.run

    def trace(self, feeds: Feeds, edges: Sequence[Edge]) -> Traced:
        files = self._files
        found = files.trace(feeds, edges)
        shown = {*found, *self.graph.heads}  # the outputs must be those of the files themselves
        hidden = [x for x in dict.fromkeys(edges) if x not in shown and self.graph.nodes[x.node].inputs]
        if not hidden:
            return found
        model = edit.with_pruned_graph(files.model, self.graph._replace(heads=tuple(hidden)))
        model = with_shapes(model, {name: x.shape for name, x in feeds.items()})
        folder = temporary.Folder()
        try:
            draft = files._drafted(model, os.path.join(folder.path, "part"))
            target = stage(draft, os.path.join(folder.path, "part" + files.to.ending), folder.path).target
            values = FileProgram(files.session, files.to, target, model, draft).run(feeds)
            files.session.call(_close, target)
        except CannotRepair:
            return found
        finally:
            folder.remove()
        return found | dict(zip(hidden, values, strict=True))


def _matched(ours: Sequence[str], theirs: Sequence[str]) -> dict[str, str]:
    """The file's name for each input, in the file's order: by name, or else by position."""
    if theirs and set(theirs) <= set(ours):
        return {name: name for name in theirs}
    if len(theirs) not in (0, len(ours)):
        takes = f"It takes {listed(theirs, 8)}, but the checkpoint takes {listed(ours, 8) or 'no inputs'}."
        raise RunFailed(printable(takes))
    return dict(zip(ours, theirs or ours, strict=True))


def _open(runtime: Runtime, engine: str, target: str, draws: bool) -> Mapping[str, Port]:
    opened = import_module(f"mxinspect.backends.{engine}.exported").open_export(target)
    runtime.state[FileProgram, target] = WithFixedDraws(opened) if draws else opened
    return dict(opened.inputs)


def _close(runtime: Runtime, target: str) -> None:
    del runtime.state[FileProgram, target]


def _dtypes(runtime: Runtime, target: str) -> Collection[str]:
    return set(runtime.state[FileProgram, target].dtypes)


def _run(runtime: Runtime, target: str, feeds: Feeds) -> Outputs:
    return list(runtime.state[FileProgram, target](feeds))


def _trace(runtime: Runtime, target: str, feeds: Feeds, names: Collection[str]) -> dict[str, NDArray[Any]]:
    return dict(runtime.state[FileProgram, target].trace(feeds, names))
