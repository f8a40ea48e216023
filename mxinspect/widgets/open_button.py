"""The button under a cell that failed."""

import ipywidgets

from mxinspect.scripts.explanation import Location
from mxinspect.text import html_text
from mxinspect.widgets.inspector import Inspector
from mxinspect.widgets.workbench import described


def open_button(location: Location) -> ipywidgets.VBox:
    """A click puts the Inspector in its place, on that checkpoint and at that node."""
    button = ipywidgets.Button(description="Open in the Inspector", layout={"width": "max-content"})
    box = ipywidgets.VBox([button])

    def open_inspector(_: object) -> None:
        button.disabled = True
        try:
            box.children = [Inspector(location.source, location.params, location.inputs, node=location.node)]
        except Exception as error:  # a callback's error would go to the log, which nobody reads
            box.children = [ipywidgets.HTML(html_text(described(error)["text"]))]

    button.on_click(open_inspector)
    return box
