"""Saves a checkpoint under a prefix, with an eye on the other epochs that lie there."""

from __future__ import annotations

import os

from mxinspect.errors import CannotSave, UnreadableFile, WrongCall
from mxinspect.formats import pairing
from mxinspect.formats.file_systems import Disk
from mxinspect.formats.files import File
from mxinspect.formats.serializing import graph_json, write_arrays
from mxinspect.formats.symbol import parse_graph
from mxinspect.formats.writing import Writer, require_writable, write_files
from mxinspect.model import Graph, Model
from mxinspect.progress import Progress
from mxinspect.text import listed


class Saved(tuple[str, ...]):
    """The paths of a saved checkpoint, the graph's first."""

    cautions: tuple[str, ...] = ()  # how it bears on the other files under the prefix


def save_model(
    model: Model,
    prefix: str,
    epoch: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Saved:
    """Write PREFIX-symbol.json and PREFIX-NNNN.params, of which the model may have just one.

    With no `epoch` it is 0, and the caller is taken to know of no other epoch under the prefix.
    """
    prefix = os.path.expanduser(prefix)
    if os.path.basename(prefix) in ("", ".", "..") or "\0" in prefix:
        raise WrongCall(f"{prefix!r} is no prefix: it must end in a name, such as models/net.")
    if epoch is not None and (not isinstance(epoch, int) or epoch < 0):
        raise WrongCall(f"The epoch must be a whole number from 0 up, not {epoch!r}.")
    symbol, params = f"{prefix}-symbol.json", f"{prefix}-{epoch or 0:04d}.params"
    graph, arrays = model.graph, model.arrays
    if model.unreadable and (graph is None or arrays is None):
        raise CannotSave(f"{model.unreadable[0]}. Nothing was written.")

    writers: dict[str, Writer] = {}
    if arrays is not None:
        writers[params] = lambda file: write_arrays(arrays, file, progress)
    same_graph = graph is not None and holds_graph(symbol, graph)
    # Another epoch of the same graph needs no new symbol file.
    if graph is not None and (arrays is None or not same_graph):
        writers[symbol] = lambda file: file.write(graph_json(graph).encode())
    require_writable(writers, True, model.sources)

    series = _series(symbol, params, adding=arrays is not None)
    others = [name for name in series if params not in writers or name != os.path.basename(params)]
    cautions = []
    if others and symbol in writers and not same_graph and os.path.exists(symbol):
        cautions.append(f"The graph that {listed(others, 8)} came with gives way to another.")
    elif graph is None and os.path.exists(symbol):
        cautions.append(f"{symbol} was there already, and now pairs with these arrays.")
    if arrays is not None and series[-1] in others:
        hidden = f"{prefix} opens {series[-1]}, a later epoch than {os.path.basename(params)}"
        if epoch is None and symbol in writers:
            raise CannotSave(f"{hidden}, and would pair it with the new graph. Choose another prefix.")
        cautions.append(f"{hidden}: open that by its own name.")
    require_writable(writers, overwrite, model.sources, " ".join(cautions))

    def require_same_graph() -> None:
        if graph is not None and symbol not in writers and not holds_graph(symbol, graph):
            raise CannotSave(f"{symbol}: another process replaced it during this save. Nothing was written.")

    write_files(writers, overwrite, model.sources, last_check=require_same_graph)
    saved = Saved(path for path, part in ((symbol, graph), (params, arrays)) if part is not None)
    saved.cautions = tuple(cautions)
    return saved


def _series(symbol: str, params: str, adding: bool) -> list[str]:
    """The names of the params files that will pair with `symbol`. The one that opens by default is last."""
    disk = Disk()
    paths = disk.paths_in(os.path.realpath(os.path.dirname(symbol)), pairing.prefix_of(symbol, "graph"))
    key = disk.name_key(paths)
    names = {key(name): name for name in map(os.path.basename, [*paths, params] if adding else paths)}
    roles = {name: "params" for name in names.values() if pairing.role_by_name(name) == "params"}
    return list(pairing.grouped({**roles, os.path.basename(symbol): "graph"}, key)[0].params)


def holds_graph(path: str, graph: Graph) -> bool:
    """Whether the file has this very graph, in a form that stock MXNet reads."""
    try:
        with File(path).open() as stream:
            data = stream.read()
        # MXNet reads neither a byte-order mark, UTF-16 nor \u escapes.
        is_plain = data.lstrip().startswith(b"{") and b"\0" not in data and b"\\u" not in data
        return data == graph_json(graph).encode() or (is_plain and parse_graph(data, path) == graph)
    except UnreadableFile:
        return False
