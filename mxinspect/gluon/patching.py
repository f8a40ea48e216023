"""Giving MXNet's own classes the behaviour of ours, and taking it away again."""

import functools
import inspect
import sys
from contextlib import ExitStack
from typing import Any

from mxinspect.gluon import any_block, eager, numpy_scalars
from mxinspect.gluon.block import Stock, SymbolBlock, imported
from mxinspect.gluon.framework import import_mxnet
from mxinspect.gluon.parameters import AdoptingParameter
from mxinspect.gluon.replacing import replace

mx = import_mxnet()

_REPAIRS: dict[Any, dict[str, Any]] = {
    Stock: {
        **{name: method for name, method in vars(SymbolBlock).items() if inspect.isroutine(method)},
        "imports": staticmethod(functools.partial(imported, Stock)),
    },
    mx.gluon.Parameter: {"_load_init": AdoptingParameter._load_init},
    mx.gluon.Block: {"load_parameters": any_block.load_parameters},
    mx.gluon.HybridBlock: {
        "_build_cache": any_block.build_cache,
        "_call_cached_op": any_block.call_cached_op,
    },
    mx.sym.Symbol: {"_set_attr": numpy_scalars.set_attr},
    mx.nd.register: {"_imperative_invoke": eager.invoke},
    **{
        sys.modules[name]: {"c_str_array": numpy_scalars.c_str_array}
        for name in numpy_scalars.MODULES
        if name in sys.modules
    },
}
_in_force: set["Patch"] = set()
_undo = ExitStack()


class Patch:
    """What `patch` returns. `undo` it, or use it in a `with` statement."""

    def undo(self) -> None:
        """Stock behaviour comes back once every patch is undone. A second call does nothing."""
        _in_force.discard(self)
        if not _in_force:
            _undo.close()

    def __enter__(self) -> "Patch":
        return self

    def __exit__(self, *_: Any) -> None:
        self.undo()

    def __repr__(self) -> str:
        return f"<patch of Gluon, {'in force' if self in _in_force else 'undone'}>"


def patch() -> Patch:
    """Mend Gluon in place, until the result is undone. Subclasses and earlier imports are covered.

    `gluon.SymbolBlock` behaves as `mxinspect.SymbolBlock` does. Every block adopts the dtypes that it loads,
    and runs in float16 on a CPU. Shapes may hold NumPy's integers.
    """
    if not _in_force:
        for owner, repairs in _REPAIRS.items():
            replace(_undo, owner, repairs)
    applied = Patch()
    _in_force.add(applied)
    return applied
