"""An Inspector without its browser, for tests of sequences that would be slow in one."""

import os
from pathlib import Path

from mxinspect.widgets import browser_requests
from mxinspect.widgets.workbench import Workbench


class Clicks:
    """`screen` has the traits as they would be drawn."""

    def __init__(self):
        self.screen = {}
        self.workbench = Workbench(lambda **traits: self.screen.update(traits))

    def ask(self, request, **options):
        return browser_requests.answer(self.workbench, request, options, [])

    def look(self, request, **options):
        return self.ask(request, version=self.screen["opened"]["version"], **options)

    def type(self, **changes):
        self.ask("edit", changes=changes)

    def setting(self, name):
        return self.screen["settings"]["values"][name]

    def act(self, action, **options):
        self.ask("act", action=action, options=options)
        return self.wait()

    def replace(self):
        self.ask("replace")
        return self.wait()

    def wait(self):
        """Returns the message on screen."""
        while (task := self.workbench.tasks.last_thread).is_alive():  # one task may start another
            task.join()
        notice = self.screen["notice"] or {}
        assert "trace" not in notice, notice["trace"]
        return notice

    def table(self, name):
        return self.look("table", name=name)

    def dtypes(self, table="nodes"):
        found = self.table(table)
        return {row[0]: row[found["columns"].index("dtype")] for row in found["rows"]}

    def pin(self, name, dtype="float32"):
        nodes = self.table("nodes")
        node = nodes["nodes"][[row[0] for row in nodes["rows"]].index(name)]
        self.act("pin", version=self.screen["opened"]["version"], label=name, nodes=[node], dtype=dtype)

    def cast(self, dtype="float16", prove=False):
        self.type(dtype=dtype, prove_cast=prove)
        return self.act("cast")

    def search(self, tolerance="0.01"):
        self.type(dtype="float16", tolerance=tolerance)
        return self.act("search")

    def save(self, prefix):
        self.type(prefix=prefix)
        return self.act("save")

    def open_row(self, path):
        paths = [row[0] for row in self.ask("survey_table")["rows"]]
        return self.act("open_row", survey=self.screen["survey"]["number"], row=paths.index(path))

    def upload(self, *paths):
        transfers = self.workbench.transfers
        number = transfers.begin_upload([{"name": os.path.basename(path), "size": 0} for path in paths])
        for index, path in enumerate(paths):
            transfers.upload_piece(number, index, Path(path).read_bytes())
        return self.act("open_upload", upload=number)
