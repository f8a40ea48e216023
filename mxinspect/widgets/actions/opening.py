"""The buttons that choose what is on screen: a checkpoint, or the survey of a folder."""

from __future__ import annotations

import os
from contextlib import nullcontext
from typing import Any

from mxinspect import formats, inference
from mxinspect.checkpoint import Checkpoint
from mxinspect.errors import UnreadableFile, WrongCall
from mxinspect.formats.pictures import are_pictures
from mxinspect.text import listed, printable
from mxinspect.widgets import folders, paths
from mxinspect.widgets.actions.click import PACKAGE, Click
from mxinspect.widgets.calls import Call, Named
from mxinspect.widgets.history import Snapshot, Source
from mxinspect.widgets.origin import Origin
from mxinspect.widgets.script import Script
from mxinspect.widgets.surveys import Survey


class Opening(Click):
    def open(
        self,
        path: str,
        params: str | None = None,
        inputs: Any = None,
        node: str | None = None,
        block: str | None = None,
    ) -> None:
        """As typed. A tree of checkpoints is surveyed."""
        path = self.finder.find(path)
        params = self.finder.find(params, beside=path) if params else None
        if not (params or block) and self._is_tree(path):
            return self._start_survey(path, inputs)
        self._load(path, params, inputs=inputs, block=block)
        self._select(node)
        if params and self.finder.misses:  # the graph has opened alone
            self._tell("error", " ".join(["The params file was not found.", *self.finder.misses]))
        elif params and (namesake := paths.namesake(params, path)):
            offer = {"label": f"Open with {namesake}", "path": path, "params": namesake}
            said = f"This is the {params} in the working folder. Another lies beside the graph."
            self._tell("warning", said, candidates=[offer])

    def _start_survey(self, path: str, inputs: Any) -> None:
        from mxinspect.widgets import actions

        if inputs is not None:
            raise WrongCall(f"{path} holds several checkpoints, and inputs are for one. Name one of them.")
        if not (self.workbench.history.current or self.workbench.survey):
            self.workbench.clear(path=path, isSurveying=True)
        # A task of its own, so that a cell that opens a large tree ends at once, and Cancel can be heard.
        actions.start(self.workbench, "survey", {"path": path})

    def _is_tree(self, path: str) -> bool:
        with self.workbench.opening(path):
            # An archive would be unpacked twice. Opening it tells whether it holds several.
            return os.path.isdir(os.path.expanduser(path)) and formats.is_tree(path, self.progress)

    def _load(self, path: Any, params: str | None = None, stem: str = "", **options: Any) -> None:
        """`path` is text, or a Named that holds it. `options` are the other arguments of `load`."""
        text, inputs = path.value if isinstance(path, Named) else path, options.get("inputs")
        call = Call(PACKAGE, "load", path, params=params, **options)
        # A block that fails leaves its arrays on screen, with the field that can be corrected.
        keeps_screen = options.get("block") and self.workbench.on_screen
        try:
            with nullcontext() if keeps_screen else self.workbench.opening(text, params):
                checkpoint = call.make()
                if not params and checkpoint.check(quick=True).model.is_one_of_several:
                    return self._start_survey(text, inputs)
                if os.path.isdir(text):  # a Save into it would make the folder's name ambiguous
                    call = _loading(checkpoint, options | {"epoch": None})
                code = Script().then("import mxinspect", "", f"ckpt = opened = {call}")
                source = Source(checkpoint, text, params, options, stem)
                self._push(Snapshot(checkpoint, "opening this checkpoint", code, source))
        except UnreadableFile as error:
            if error.code != "file-ambiguous":
                raise
            if not params and formats.may_hold_several(text):
                return self._start_survey(text, inputs)
            return self._tell("error", str(error), candidates=folders.candidates(text))
        for doubt in self.snapshot.model.unreadable:
            if doubt.code == "file-ambiguous":
                self._tell("note", "Which pair did you mean?", candidates=folders.candidates(doubt.path))

    def adopt(self, checkpoint: Checkpoint, inputs: Any, node: str | None) -> None:
        """Start from a Checkpoint that the notebook made."""
        given = Named("opened", checkpoint)
        start: object = given
        if inputs is not None:
            start = call = Call(given, "with_inputs", inputs)
            checkpoint = call.make()
        first = "# First name the Checkpoint that the Inspector was given: opened = ..."
        code = Script().then("import mxinspect", "", first, f"ckpt = {start}")
        snapshot = Snapshot(checkpoint, "", code, Source(checkpoint))
        snapshot.pins = snapshot.model.pins
        self._push(snapshot)
        self._select(node)

    def _select(self, name: str | None) -> None:
        """The first node of this name."""
        if name is None or not (snapshot := self.workbench.on_screen):
            return
        nodes = snapshot.model.graph.walk() if snapshot.model.graph else ()
        if found := next((node_id for node_id, node in nodes if node.name == name), None):
            self.workbench.show(selected={"version": snapshot.version, "node": found})
        else:
            self._tell("note", printable(f"No node is named {name}, so nothing is selected."))

    def open_example(self, name: str) -> None:
        self._load(Call(PACKAGE, "example", name).named())

    def open_epoch(self, epoch: int) -> None:
        source = self.snapshot.source
        path = source.located(self.snapshot.model.name)
        self._load(path, None, source.stem, **source.options | {"epoch": epoch})

    def reopen(self, **changes: Any) -> None:
        """The files on screen as they are now, with the same arguments but for `changes`."""
        source = self.snapshot.source
        path, params = map(source.located, (source.path, source.params))
        self._load(path, params, source.stem, **source.options | changes)

    def build_graph(self) -> None:
        if not (block := self._setting("block")):
            raise WrongCall("Name a zoo net, or your own block as FILE.py:NAME or MODULE:NAME.")
        self.reopen(block=block)

    def open_upload(self, upload: int) -> None:
        before = self.workbench.history.current
        uploaded = self.workbench.transfers.finish_upload(upload)
        values = [path for path in uploaded if path.lower().endswith(".npz")]
        pictures = [path for path in uploaded if are_pictures(path)]
        # Whichever of a pair is the graph goes first. More files than two are left to the rules of pairing.
        files = sorted(
            set(uploaded) - {*values, *pictures}, key=lambda path: (not path.lower().endswith(".json"), path)
        )
        if len(files) == 2 and [path.lower().endswith(".json") for path in files] == [True, False]:
            self._load(files[0], files[1])
        elif files:
            self.open(files[0] if len(files) == 1 else os.path.dirname(files[0]))
        if len(pictures) > 1:
            pictures = [os.path.dirname(pictures[0])]
        if values or pictures:
            self.use_values([*pictures, *values])
        elif before and (offers := folders.completions(self.snapshot, before)):
            self._tell("note", "This is half of a checkpoint. Is the rest what was open?", candidates=offers)

    def use_values(self, files: list[str]) -> None:
        """Put each file under "Run on" or under "Labels", by what it holds."""
        current = self.workbench.history.current
        labels = [path for path in files if not are_pictures(path) and _holds_labels(path, current)]
        inputs = [path for path in files if path not in labels]
        chosen = {name: found[0] for name, found in (("inputs", inputs), ("labels", labels)) if found}
        self.workbench.edit(chosen)
        said = [f"Runs now take their {name} from {path}." for name, path in chosen.items()]
        if unused := [*inputs[1:], *labels[1:]]:
            said.append(f"Not used: {listed(unused)}.")
        self.workbench.tell("warning" if unused else "ok", " ".join(said), Origin(chosen))

    def survey(self, path: str, forward: bool = False) -> None:
        from mxinspect import fleet

        last = self.workbench.survey
        # If asking again fails or is cancelled, the table that is on screen is still true of its time.
        with nullcontext() if last and last.path == path else self.workbench.opening(path):
            rows = fleet.survey_rows(path, forward=forward, progress=self.progress)
        self.workbench.survey = Survey(path, rows, forward)
        self.workbench.show_survey()

    def open_row(self, survey: int, row: int) -> None:
        """A row that has been changed opens with its changes, as long as its files are the same."""
        shown = self.workbench.survey
        if shown is None or shown.number != survey:
            raise WrongCall("The folder has been surveyed again since that click.")
        if changed := shown.changes(self.workbench.history.latest_of_each_source()).get(row):
            changed.source.origin.check_files()
            if not changed.source.origin.changed_files:
                return self.resume(changed.version)
        self._load(*shown.files(row), stem=shown.stem(row))

    def resume(self, version: int) -> None:
        if snapshot := self.workbench.history.find(version):
            self.workbench.history.resume(snapshot.source)
        self.workbench.show_current()

    def back_to_survey(self) -> None:
        self.workbench.show_survey()

    def go_back(self) -> None:
        self.workbench.show_current()

    def undo(self) -> None:
        self.workbench.history.undo()
        self.workbench.show_current()

    def redo(self) -> None:
        self.workbench.history.redo()
        self.workbench.show_current()


def _holds_labels(path: str, snapshot: Snapshot | None) -> bool:
    """Whether an .npz file has nothing for the model's data inputs, and only labels by name or by shape."""
    inputs = inference.infer(snapshot.model).inputs if snapshot and snapshot.model.graph else ()
    data = {each.name for each in inputs if each.role == "data"}
    return all(
        name not in data and ("label" in name.lower() or (array.ndim == 1 and not (array % 1).any()))
        for name, array in formats.read_inputs(path).items()
    )


def _loading(checkpoint: Checkpoint, options: dict[str, Any]) -> Call:
    """The call that opens these very files."""
    model = checkpoint.check(quick=True).model
    return Call(PACKAGE, "load", model.name, params=model.symbol_path and model.params_path, **options)
