"""The buttons that write files, or send them to the browser.

Their lines in the Code tab ask to overwrite, because by then the files that they name exist.
"""

from __future__ import annotations

import os
from typing import Any

from mxinspect.errors import WrongCall
from mxinspect.text import listed
from mxinspect.widgets import paths, screen
from mxinspect.widgets.actions.click import FALSE, Click
from mxinspect.widgets.calls import Call, Named
from mxinspect.widgets.origin import Origin


class Writing(Click):
    def save(self, overwrite: bool = False) -> None:
        snapshot = self.snapshot
        call = Call(snapshot.ckpt, "save", paths.stem(self._path("prefix")), overwrite=overwrite)
        saved = call.make(self.progress)
        snapshot.saved = Origin.of_files(saved)
        self.origin.include(snapshot.saved)
        self.workbench.put(snapshot, call.overwriting())
        self._tell(
            "warning" if saved.cautions else "ok", " ".join([f"Saved {listed(saved)}.", *saved.cautions])
        )

    def report(self, overwrite: bool = False) -> None:
        """With the results that are on screen."""
        results = {name: found for name in ("forward", "comparison") if (found := self._earlier(name))}
        evidence = Named(f"[{', '.join(results)}]", list(results.values())) if results else None
        path = f"{paths.stem(self._path('prefix'))}.html"
        call = Call(self.snapshot.ckpt, "report", path, overwrite=overwrite, evidence=evidence)
        self._write(call, "It holds no weights.")

    def save_outputs(self, overwrite: bool = False) -> None:
        if not (forward := self._earlier("forward")):
            raise WrongCall("Run the forward test first.")
        path = f"{paths.unquoted(self._path('outputs_file')).removesuffix('.npz') or 'outputs'}.npz"
        call = Call(Named("forward", forward), "save", path, overwrite=overwrite)
        self._write(call, "The outputs in it are named output0, output1 and so on.")

    def _write(self, call: Call, about: str) -> None:
        path = call.make()
        self.origin.add_files([path])
        self.workbench.put(self.snapshot, call.overwriting())
        self._tell("ok", f"Wrote {path}. {about}")

    def export(self, overwrite: bool = False) -> None:
        snapshot, to = self.snapshot, self._setting("export_format")
        target = paths.unquoted(self._path("export_target"))
        with self.workbench.replacing(snapshot, "export"):
            options = self._export_options(to)
            call = Call(snapshot.ckpt, "export", target, to=to, **options, overwrite=overwrite)
            found = call.make(self.progress)
        self.origin.add_files(found.files)
        name = os.path.basename(os.path.abspath(target))
        shown = screen.sheet(found, name=name, files=found.files, code=str(call))
        self.workbench.put(snapshot, f"print({call.overwriting()})", export=self._result(shown, shown))

    def _export_options(self, to: str) -> dict[str, Any]:
        """Only those whose fields are shown for this format."""
        if to == "safetensors":
            return {}
        options = {"opset": self._number("opset", int)} if to == "onnx" else {}
        if not self._setting("prove_export"):
            return {**options, "inputs": self._inputs(), "prove": FALSE}  # inputs give the example shapes
        return {**options, **self._labelled_inputs(), "tolerance": self._number("export_tolerance")}

    def download(self, view: str) -> None:
        name = os.path.basename(paths.stem(self._setting("prefix"))) or "model"
        self._send(self.workbench.transfers.pack(self.snapshot.checkpoint, name, self.progress), view)

    def download_export(self, view: str) -> None:
        export = self._earlier("export")
        if not (export and export["files"]):
            raise WrongCall("The exported files have been changed or removed since. Export again.")
        self._send(self.workbench.transfers.copy(export["files"], export["name"], self.progress), view)

    def _send(self, packed: dict[str, Any], view: str) -> None:
        """Only the view that asked fetches the file."""
        self._tell("ok", f"{packed['name']} goes to your browser's downloads.", download=packed, view=view)
