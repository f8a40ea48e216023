"""Loading files into blocks. Our own readers do the reading, so a damaged file is an error, not a crash."""

import os
from collections.abc import Collection, Mapping
from typing import Any

from mxinspect import formats, ops
from mxinspect.errors import UnreadableFile, WrongCall
from mxinspect.gluon.framework import import_mxnet, reason_of
from mxinspect.gluon.parameters import SPELLINGS, assign, dtype_of, fits, known_shape
from mxinspect.gluon.stock_errors import CannotLoad, as_mxnet_error
from mxinspect.gluon.symbols import symbol_of
from mxinspect.model import Array, Graph
from mxinspect.text import counted, listed, printable, shape_text

mx = import_mxnet()
Path = str | os.PathLike[str]

_NAMES_SHOWN = 12


def load_parameters(
    block: Any, filename: Path, ctx: Any = None, allow_missing: bool = False, ignore_extra: bool = False
) -> None:
    """Load a params file into any Gluon block, whose parameters take the dtypes that were saved.

    Reads what `save_parameters`, `export`, `save_checkpoint` or `collect_params().save` wrote. If anything
    does not fit, one error lists every problem and the block is left as it was.
    """
    if not isinstance(block, mx.gluon.Block):
        raise WrongCall(f"load_parameters takes a Gluon block first, not {type(block).__name__}.")
    load_pairs(block, paired(block, filename, allow_missing, ignore_extra), ctx)


@as_mxnet_error()
def paired(
    block: Any, filename: Path, allow_missing: bool, ignore_extra: bool, unused: Collection[Any] = ()
) -> dict[Any, Array]:
    """The file's array for each of the block's parameters. Those that are `unused` need none."""
    path = formats.path_of(filename, "The params file")
    arrays = formats.read_arrays(path)
    saved = {array.name: array for array in arrays}
    namings = _namings(block, dotted=any("." in name for name in saved))
    wanted = max(namings, key=lambda naming: len(naming.keys() & saved.keys()))
    pairs = {parameter: saved[name] for name, parameter in wanted.items() if name in saved}
    absent = [
        name for name, parameter in wanted.items() if parameter not in pairs and parameter not in unused
    ]
    extra = [] if ignore_extra else [a.name or "(no name)" for a in arrays if a.name not in wanted]
    problems = {
        "missing from the file": [] if allow_missing else absent,
        "not in the block": extra,
        "of another shape": [
            f"{array.name} (saved {shape_text(array.shape)}, needed {shape_text(known_shape(parameter))})"
            for parameter, array in pairs.items()
            if not fits(parameter, array.shape)
        ],
        "of a dtype that Gluon cannot use": [
            f"{array.name} ({array.dtype})" for array in pairs.values() if array.dtype not in SPELLINGS
        ],
    }
    said = [
        f"{counted(len(names), 'array')} {problem}: {listed(names, _NAMES_SHOWN)}"
        for problem, names in problems.items()
        if names
    ]
    if said:
        raise CannotLoad(printable(f"{path} does not fit the block. {'; '.join(said)}."))
    return pairs


@as_mxnet_error()
def load_pairs(block: Any, pairs: Mapping[Any, Array], ctx: Any) -> None:
    # Read everything first: a file that fails half way must not leave half a model.
    read = {parameter: Array.of(array.name, array.values()) for parameter, array in pairs.items()}
    changing = {p: array.dtype for p, array in read.items() if array.dtype != dtype_of(p)}
    block.apply(lambda layer: follow_dtypes(layer, changing))
    for parameter, array in read.items():
        assign(parameter, array, ctx)


def read_graph(path: str) -> Graph:
    try:
        with open(path, "rb") as file:
            return formats.parse_graph(file.read(), path)
    except OSError as error:
        raise UnreadableFile(path, error.strerror or "cannot be read", "file-missing") from error


@as_mxnet_error()
def read_symbol(filename: Path) -> Any:
    path = formats.path_of(filename, "The symbol file")
    graph = read_graph(path)
    for _, node in graph.walk():
        if ops.has(node, ops.HOLDS_ADDRESS):
            raise UnreadableFile(
                path, f"{printable(node.name)} is a Python callback, which would crash MXNet"
            )
    try:
        return symbol_of(graph)
    except mx.MXNetError as error:
        raise UnreadableFile(path, f"MXNet {mx.__version__} cannot load it: {reason_of(error)}") from error


def _namings(block: Any, dotted: bool) -> list[dict[str, Any]]:
    """The block's parameters under each set of keys that MXNet writes, the likeliest first."""
    by_name, by_path = dict(block.collect_params().items()), block._collect_params_with_prefix()
    stripped = {name.removeprefix(block.prefix): parameter for name, parameter in by_name.items()}
    return [by_path, by_name, stripped] if dotted else [by_name, stripped, by_path]


def follow_dtypes(layer: Any, coming: Mapping[Any, str]) -> None:
    """Drop what a layer has cached, and tell it of a new dtype: a recurrent one makes its states in it."""
    if isinstance(layer, mx.gluon.HybridBlock):
        layer._clear_cached_op()
    own = list(layer._reg_params.values())
    if layer._children or isinstance(layer, mx.gluon.SymbolBlock) or not all(p in coming for p in own):
        return
    new = {coming[parameter] for parameter in own}
    if len(new) == 1 and new <= {"float16", "float32", "float64"}:
        layer.cast(new.pop())
        for parameter in own:
            parameter._var = None
