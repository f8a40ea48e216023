"""Find out why an Apache MXNet checkpoint will not import, repair it, and prove the repair."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mxinspect import dependencies as _dependencies

# For type checkers. At run time, names are fetched by `__getattr__` and listed by `__dir__`.
if TYPE_CHECKING:
    from mxinspect.casting import Plan as Plan
    from mxinspect.checkpoint import Checkpoint as Checkpoint
    from mxinspect.checkpoint import diff as diff
    from mxinspect.checkpoint import load as load
    from mxinspect.checks import Diagnosis as Diagnosis
    from mxinspect.checks import Finding as Finding
    from mxinspect.compare import Comparison as Comparison
    from mxinspect.diffing import Diff as Diff
    from mxinspect.errors import Cancelled as Cancelled
    from mxinspect.errors import CannotRepair as CannotRepair
    from mxinspect.errors import CannotSave as CannotSave
    from mxinspect.errors import MissingDependency as MissingDependency
    from mxinspect.errors import MxinspectError as MxinspectError
    from mxinspect.errors import MxinspectWarning as MxinspectWarning
    from mxinspect.errors import RunFailed as RunFailed
    from mxinspect.errors import UnreadableFile as UnreadableFile
    from mxinspect.errors import WouldReplace as WouldReplace
    from mxinspect.errors import WrongCall as WrongCall
    from mxinspect.examples import example as example
    from mxinspect.export.result import ExportResult as ExportResult
    from mxinspect.fleet import survey as survey
    from mxinspect.formats.pictures import images as images
    from mxinspect.gluon import SymbolBlock as SymbolBlock
    from mxinspect.gluon import load_parameters as load_parameters
    from mxinspect.gluon import patch as patch
    from mxinspect.progress import Progress as Progress
    from mxinspect.running import ForwardResult as ForwardResult
    from mxinspect.scripts.explaining import explain as explain
    from mxinspect.search.proven_plan import ProvenPlan as ProvenPlan
    from mxinspect.widgets import Inspector as Inspector

__version__ = "0.1.0"

_dependencies.explain_missing_packages()

# Names are fetched on first use, so that importing the package loads no NumPy, widgets or framework.
_NAMES = {
    "casting": "Plan",
    "checkpoint": "Checkpoint diff load",
    "checks": "Diagnosis Finding",
    "compare": "Comparison",
    "diffing": "Diff",
    "errors": """Cancelled CannotRepair CannotSave MissingDependency MxinspectError MxinspectWarning RunFailed
        UnreadableFile WouldReplace WrongCall""",
    "examples": "example",
    "export.result": "ExportResult",
    "fleet": "survey",
    "formats.pictures": "images",
    "gluon": "SymbolBlock load_parameters patch",
    "progress": "Progress",
    "running": "ForwardResult",
    "scripts.explaining": "explain",
    "search.proven_plan": "ProvenPlan",
    "widgets": "Inspector",
}
_HOMES = dict(sorted((name, home) for home, names in _NAMES.items() for name in names.split()))


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    if name not in _HOMES:
        raise AttributeError(f"module 'mxinspect' has no attribute {name!r}")
    return getattr(import_module(f"mxinspect.{_HOMES[name]}"), name)


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext mxinspect`: old MXNet code runs unchanged, and its errors are explained."""
    import_module("mxinspect.scripts.extension").load(shell)


def unload_ipython_extension(shell: Any) -> None:
    import_module("mxinspect.scripts.extension").unload(shell)


def __dir__() -> list[str]:
    """`help` and `import *` fetch every name that is listed, so list only those that can be had."""
    from importlib.util import find_spec

    return [name for name, home in _HOMES.items() if home != "gluon" or find_spec("mxnet")]
