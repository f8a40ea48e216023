"""Names the missing package when mxinspect was installed without its dependencies, as for a pipeline.

They are imported late, in a hundred places. One finder, which Python asks only after all the others have
failed, covers every such import, and leaves those of any other package alone.
"""

import sys

from mxinspect.errors import MissingDependency

# By the name that is imported, the name that pip knows. The engines explain their own absence.
PACKAGES = {
    "PIL": "pillow",
    "anywidget": "anywidget",
    "graphviz": "graphviz",
    "ipywidgets": "ipywidgets",
    "jupyterlab": "jupyterlab",
    "ml_dtypes": "ml-dtypes",
    "nbformat": "nbformat",
    "numpy": "numpy",
    "onnx": "onnx",
    "pandas": "pandas",
    "traitlets": "traitlets",
}


def explain_missing_packages() -> None:
    sys.meta_path.append(_Finder())


def require(name: str) -> None:
    """For a package that is run as a program, and so is never imported here."""
    from importlib.util import find_spec

    if find_spec(name) is None:
        raise _missing(name)


class _Finder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in PACKAGES and _importer() == "mxinspect":
            raise _missing(name)


def _missing(name: str) -> MissingDependency:
    return MissingDependency(
        f"This needs {PACKAGES[name]}, which is not installed. Run pip install {PACKAGES[name]}, "
        'or pip install "." in the mxinspect folder for all that it uses.',
        name=name,
    )


def _importer() -> str:
    """The top-level package whose `import` statement is being run."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__") == "importlib._bootstrap":
        frame = frame.f_back
    return (frame.f_globals.get("__package__") or "").partition(".")[0]
