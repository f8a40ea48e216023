"""The buttons that run a checkpoint or set it beside another, and change nothing."""

from __future__ import annotations

import os

from mxinspect.errors import RunFailed, WrongCall
from mxinspect.model import Array
from mxinspect.views.tables import Table
from mxinspect.widgets import screen
from mxinspect.widgets.actions.click import PACKAGE, Click
from mxinspect.widgets.calls import Call, Named


class Proving(Click):
    def forward(self) -> None:
        snapshot = self.snapshot
        self.workbench.put(snapshot, values=None)  # they were of the last run
        with self.workbench.replacing(snapshot, "forward"):
            call = Call(snapshot.ckpt, "forward", inputs=self._inputs(), **self._device())
            found = call.make(self.progress)
        result = self._result(screen.forward(found, self._setting("inputs")), found)
        self.workbench.put(snapshot, f"forward = {call}", "print(forward)", forward=result)

    def show_values(self, version: int, node: list[int]) -> None:
        """Of one node, on the inputs and the engine of the forward test."""
        snapshot, name = self.snapshot, self._node_name(version, node)
        if not (forward := self._earlier("forward")):
            raise WrongCall("Run the forward test first.")
        with self.workbench.replacing(snapshot, "values"):
            fed = Call(snapshot.ckpt, "with_inputs", Named("forward.inputs", forward.inputs))
            ended = Call(fed.named(), "cut", outputs=[name])
            call = Call(ended.named(), "forward", engine=forward.engine, device=forward.device)
            found = call.make(self.progress)
            if not found.outputs:
                raise RunFailed(found.failure)
        arrays = tuple(map(Array.of, found.names, found.outputs))
        result = self._result({"node": node, "outputs": len(arrays)}, arrays)
        self.workbench.put(snapshot, f"print({call})", values=result)

    def verify(self) -> None:
        snapshot = self.snapshot
        with self.workbench.replacing(snapshot, "verification"):
            if not (path := self._file("verify_path")):
                raise WrongCall("Name the ONNX file, or the folder with model.py, to verify.")
            if os.path.isdir(path):
                self.origin.add_files(entry.path for entry in os.scandir(path) if entry.is_file())
            options = {**self._labelled_inputs(), "tolerance": self._number("export_tolerance")}
            call = Call(snapshot.ckpt, "verify", path, **options)
            found = call.make(self.progress)
        self.origin.add_files(found.sources)
        result = self._result(screen.sheet(found, code=str(call)))
        self.workbench.put(snapshot, f"print({call})", verification=result)

    def diff(self) -> None:
        snapshot = self.snapshot
        with self.workbench.replacing(snapshot, "diff"):
            call = Call(PACKAGE, "diff", self._other_checkpoint(), snapshot.ckpt)
            found = call.make(self.progress)
        table = Table(found.columns, [x[:-1] for x in found.changes], [x.node for x in found.changes])
        result = self._result(screen.sheet(found, rows=()), table=table)
        self.workbench.put(snapshot, f"print({call})", diff=result)

    def _other_checkpoint(self) -> Named:
        """With only a params file or an epoch typed, it has the graph that was opened, if there is one."""
        source, model = self.snapshot.source, self.snapshot.model
        typed_path, typed_params = self._file("diff_path"), self._setting("diff_params")
        if not (typed_path or typed_params):
            return Named("opened", source.checkpoint)
        path = typed_path or source.located(model.name)
        if typed_params.isdecimal() and not os.path.isfile(typed_params):
            call = Call(PACKAGE, "load", path, epoch=int(typed_params))
        elif typed_path or model.symbol_path:
            call = Call(PACKAGE, "load", path, params=self._file("diff_params", beside=path) or None)
        else:
            call = Call(PACKAGE, "load", self._file("diff_params", beside=path))
        other = call.named()
        self.origin.add_files(other.value.check(quick=True).model.sources)
        return other
