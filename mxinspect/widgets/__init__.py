"""The Inspector. Python holds the checkpoint and makes the calls; static/ draws the screen."""

from mxinspect.widgets.inspector import Inspector

__all__ = ["Inspector"]
