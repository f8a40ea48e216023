"""The one place that imports MXNet, which predates the NumPy and the Python that it now runs on."""

import ctypes
import functools
import importlib.util
import platform
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mxinspect.errors import MissingDependency
from mxinspect.gluon import old_names
from mxinspect.text import printable

# Without --no-deps, pip would replace NumPy 2 with NumPy 1. All else that MXNet needs, mxinspect has brought.
_INSTALL = "pip install --no-deps mxnet==1.9.1"
_DEBIAN_PACKAGES = {"libgomp": "libgomp1", "libquadmath": "libquadmath0", "libgfortran": "libgfortran5"}
_CUDA_LIBRARY = re.compile(r"lib(cu|nv|nccl)")


@functools.cache
def import_mxnet() -> Any:
    """The `mxnet` module, or a MissingDependency that says what to install."""
    if sys.modules.get("mxnet") is None and importlib.util.find_spec("mxnet") is None:
        raise MissingDependency(f"MXNet is not installed. {how_to_install()}")
    try:
        if "mxnet" not in sys.modules:
            forget_failed_import()
        with importing_mxnet():
            import mxnet
    except Exception as error:
        raise MissingDependency(why_import_failed(error)) from error
    return mxnet


@contextmanager
def importing_mxnet() -> Iterator[None]:
    """Goes around the import, and lends MXNet what NumPy and Python have removed."""
    import numpy as np

    with warnings.catch_warnings(), old_names.old_numpy_names(np), old_names.distutils_stand_in():
        warnings.simplefilter("ignore")
        yield
    old_names.give_mxnet_its_own_numpy(np)


def forget_failed_import() -> None:
    """Submodules left by a failed import would make the next attempt fail for another reason."""
    for name in [name for name in sys.modules if name.startswith("mxnet.")]:
        del sys.modules[name]


def reason_of(error: BaseException) -> str:
    """What an error of MXNet says, in one line, without its native stack trace, time and source position."""
    lines = str(error).partition("Stack trace:")[0].splitlines()
    said = " ".join(line for line in lines if not re.match(r'Traceback|\s+(\[bt\]|File ")', line))
    return printable(" ".join(re.sub(r"MXNetError:|\[\d\d:\d\d:\d\d\] \S+:\d+:", "", said).split()))


def how_to_install() -> str:
    if sys.platform == "win32" or platform.machine() != "x86_64":
        return f"It has no working build for {platform.system()} on {platform.machine()}."
    return f"To install it, run `{_INSTALL}`."


def why_import_failed(error: BaseException) -> str:
    cause = " ".join(str(error).split())
    missing = re.search(r"(lib[\w+-]+)(\.so[.\d]*): cannot open shared object", cause)
    if not missing:
        return f"MXNet is installed, but importing it failed: {type(error).__name__}: {cause}"
    stem, library = missing[1], missing[1] + missing[2]
    # The loader stops at the first library that it lacks, and it looks for cuDNN before the driver.
    if _CUDA_LIBRARY.match(stem) and not _has_nvidia_driver():
        return (
            f"This is a CUDA build of MXNet, and there is no NVIDIA driver (it stopped at {library}). "
            f"Install the driver, or uninstall this build and run `{_INSTALL}`."
        )
    if _CUDA_LIBRARY.match(stem):
        return (
            f"This is a CUDA build of MXNet, and it cannot find {library}. Install the CUDA libraries of "
            f"its version and put them on LD_LIBRARY_PATH, or uninstall this build and run `{_INSTALL}`."
        )
    if stem in _DEBIAN_PACKAGES:
        return f"MXNet needs the system library {library}. On Debian: apt install {_DEBIAN_PACKAGES[stem]}."
    return f"MXNet needs the system library {library}, which was not found."


def _has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True
