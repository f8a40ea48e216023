"""Python runs this first under `mxinspect python`, as does each process that the script starts."""

import importlib.util
import os
import sys

_folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _folder]

# This file hides the environment's own sitecustomize, which must still run.
_this = sys.modules.pop("sitecustomize")
try:
    if importlib.util.find_spec("sitecustomize"):
        importlib.import_module("sitecustomize")
finally:
    sys.modules.setdefault("sitecustomize", _this)
    # A script may start another environment's Python, which is left alone.
    if importlib.util.find_spec("mxinspect"):
        from mxinspect.scripts import process

        process.start()
