"""From whatever path a person gives to a Model."""

from __future__ import annotations

import os
from typing import NamedTuple

from mxinspect.errors import UnreadableFile, WrongCall
from mxinspect.formats import first_bytes, metadata, pairing
from mxinspect.formats.file_systems import Archive, Disk, FileSystems, file_system_of
from mxinspect.formats.pairing import FileSet
from mxinspect.formats.params import read_arrays
from mxinspect.formats.symbol import read_graph
from mxinspect.model import Model
from mxinspect.model.metadata import GluonTSFolder
from mxinspect.text import listed, printable

_MOST_CANDIDATES = 12


class _Choice(NamedTuple):
    group: FileSet
    params: str | None = None  # the one of the group's params files that was named
    ambiguity: UnreadableFile | None = None  # why the other file of the pair could not be chosen


def open_model(
    path: str, params: str | None = None, epoch: int | None = None, file_systems: FileSystems | None = None
) -> Model:
    """Open either file, a prefix, a folder, an archive, or a path inside an archive.

    Raises when nothing can be read. If one file of the pair is sound, the other's error is in the Model.
    """
    if params is not None and epoch is not None:
        raise WrongCall("Give either params or epoch: each of them chooses the params file.")
    path, params = os.path.expanduser(path), params and os.path.expanduser(params)
    fs = file_systems.of(path) if file_systems else file_system_of(path)
    group, named, ambiguity = _choose(fs, path, needs_graph=params is not None)
    numbered = {number: name for name in group.params if (number := pairing.epoch_of(name)) is not None}
    if params is not None:
        params_fs, params = _find_params(fs, params)
        # SymbolBlock.imports takes the two in one order, and it is easy to give them in the other.
        is_swapped = named and first_bytes.kind_of(params_fs.head(params)) == "graph"
        if not group.graph and not is_swapped:
            raise UnreadableFile(path, "no symbol file is here to go with the params file", "file-missing")
        model = _read(fs, named if is_swapped else group.graph, params_fs, params)
    else:
        if epoch is not None and epoch not in numbered:
            there = (
                f"there are {listed(sorted(numbered), _MOST_CANDIDATES)}" if numbered else "there are none"
            )
            raise UnreadableFile(path, f"no params file of epoch {epoch}; {there}", "file-missing")
        chosen = numbered[epoch] if epoch is not None else named or next(reversed(group.params), None)
        model = _read(fs, group.graph, fs, chosen)
        model = model._replace(unreadable=model.unreadable + ((ambiguity,) if ambiguity else ()))
    opened = next((number for number, name in numbered.items() if name == model.params_path), None)
    likely = () if model.symbol_path and model.params_path else _likely_partners(fs, group)
    is_one_of_several = isinstance(fs, Archive) and _checkpoint_count(fs, path) > 1
    return _with_metadata(model, fs, os.path.dirname(group.name))._replace(
        epochs=tuple(sorted(numbered)),
        epoch=opened,
        likely_partners=likely,
        is_one_of_several=is_one_of_several,
    )


def _with_metadata(model: Model, fs: Disk, folder: str) -> Model:
    beside = fs.metadata_for(folder)
    paths = [path for name, path in beside.items() if name in metadata.NAMES]
    found = metadata.read_metadata(paths, fs.file)
    network = beside.get(metadata.GLUONTS_NETWORK)
    if network and not model.symbol_path and os.path.basename(model.name).startswith("prediction_net-"):
        name = metadata.gluonts_network(network, fs.file)
        found = found._replace(gluonts=GluonTSFolder(folder or os.curdir, name, isinstance(fs, Archive)))
    sources = [source for source in map(fs.source, paths) if source not in model.sources]
    return model._replace(metadata=found, sources=(*model.sources, *sources))


def _checkpoint_count(fs: Disk, folder: str) -> int:
    groups = (group for inner in fs.folders_under(folder) for group in pairing.as_one(fs.groups_in(inner)))
    return sum(not group.is_side_file for group in groups)


def _find_params(fs: Disk, path: str) -> tuple[Disk, str]:
    """Beside the graph, anywhere on disk, or as the only params file in an archive of its own."""
    if isinstance(fs, Archive) and fs.exists(path):
        return fs, path
    fs = file_system_of(path)
    if isinstance(fs, Archive) and fs.is_folder(path):
        groups = [group for folder in fs.folders_under(path) for group in fs.groups_in(folder)]
        if with_arrays := [group for group in groups if group.params]:
            return fs, _only(path, with_arrays).params[-1]
    return fs, path


def _likely_partners(fs: Disk, alone: FileSet) -> tuple[str, ...]:
    """The files beside one half of a checkpoint that may be its other half, the likeliest first."""
    folder, name = os.path.split(alone.name)
    own, role = ("graph", "params") if alone.graph else ("params", "graph")
    prefix, found = pairing.prefix_of(name, own), []
    beside_archive = [(Disk(), os.path.dirname(folder))] if isinstance(fs, Archive) else []
    for where, at in [(fs, folder), *beside_archive]:
        lone = [x.name for x in where.listing(at).lone if bool(x.graph) != bool(alone.graph)]
        found += [*where.misnamed_in(at, role), *lone]
    found.sort(key=lambda path: not os.path.basename(path).startswith(prefix))
    return tuple(dict.fromkeys(found))[:_MOST_CANDIDATES]


def _choose(fs: Disk, path: str, needs_graph: bool) -> _Choice:
    if path.endswith(pairing.BUCKETS) and fs.exists(path) and not fs.is_folder(path):
        path = path.removesuffix(pairing.BUCKETS)
    if fs.is_folder(path) and not fs.exists(f"{path}-symbol.json"):
        groups = pairing.as_one(fs.groups_in(path))
        if not any(group.graph for group in groups):
            groups = [g for folder in fs.folders_under(path) for g in pairing.as_one(fs.groups_in(folder))]
        if not groups:
            raise _nothing_at(fs, path, path, "no symbol or params file is in this folder")
        return _Choice(_only(path, groups, needs_graph))
    folder, name = os.path.split(path)
    listing = fs.listing(folder)
    roles, key = listing.roles, listing.key
    if fs.exists(path) and not fs.is_folder(path):
        path = listing.as_listed(os.path.join(folder, name))
        if group := listing.by_graph.get(path):
            return _Choice(group, None, _ambiguity(group, listing.lone))
        role = roles.get(path) or _role_of_named_file(fs, path)
        groups = (
            listing.groups if path in roles else pairing.joined(pairing.grouped({**roles, path: role}, key))
        )
        group = _only(path, [group for group in groups if path == group.graph or path in group.params])
        return _Choice(group, path if role == "params" else None, _ambiguity(group, groups))
    groups = listing.groups
    with_prefix = {
        file for file, role in roles.items() if name and key(pairing.prefix_of(file, role)) == key(name)
    }
    matching = [group for group in groups if with_prefix.intersection((group.graph, *group.params))]
    if matching:
        group = _only(path, matching)
        return _Choice(group, None, _ambiguity(group, groups))
    if fs.exists(f"{path}.params"):  # a prefix with its epoch
        return _choose(fs, f"{path}.params", needs_graph)
    raise _nothing_at(fs, path, folder, "no such file, folder or prefix")


def _nothing_at(fs: Disk, path: str, folder: str, cause: str) -> UnreadableFile:
    wanted = os.path.normpath(path) + os.sep
    for inner, error in fs.unopened.items():
        if (root := os.path.normpath(inner) + os.sep).startswith(wanted) or wanted.startswith(root):
            return error
    misnamed = [FileSet(name, ()) for role in ("graph", "params") for name in fs.misnamed_in(folder, role)]
    near = [*fs.groups_in(folder), *misnamed, *(FileSet(name, ()) for name in fs.archives_in(folder))]
    return UnreadableFile(
        path, f"{cause}; the folder has {_names(folder, near)}" if near else cause, "file-missing"
    )


def _role_of_named_file(fs: Disk, path: str) -> str:
    head = fs.file(path).head()
    kind = first_bytes.kind_of(head)
    if kind in ("params", "zip", "djl"):
        return "params"
    if kind in ("graph", "json") or path.lower().endswith(".json"):
        return "graph"
    raise first_bytes.wrong_kind(
        path, head, "a symbol file, a params file or an archive of them", "file-damaged"
    )


def _only(path: str, groups: list[FileSet], needs_graph: bool = False) -> FileSet:
    # Lone files beside a whole pair, such as a mean image, are not what was meant.
    likely = [group for group in groups if (group.graph if needs_graph else group.is_whole)] or groups
    if len(likely) > 1:
        folder = path if all(group.name.startswith(os.path.join(path, "")) for group in likely) else ""
        names = _names(folder or os.path.dirname(path), likely)
        raise UnreadableFile(path, f"{len(likely)} checkpoints fit; open one of {names}", "file-ambiguous")
    return likely[0]


def _ambiguity(group: FileSet, groups: list[FileSet]) -> UnreadableFile | None:
    partners = pairing.partners(group, groups)
    if not partners:
        return None
    wanted = "params file" if group.graph else "symbol file"
    cause = (
        f"no {wanted} has its prefix, and the pairing is unclear; the candidates are "
        f"{_names(os.path.dirname(group.name), partners)}. Open the symbol file and name its params file"
    )
    return UnreadableFile(group.name, cause, "file-ambiguous")


def _names(folder: str, groups: list[FileSet]) -> str:
    names = (printable(group.name.removeprefix(folder).lstrip(os.sep)) for group in groups)
    return listed(names, _MOST_CANDIDATES)


def _read(graph_fs: Disk, symbol: str | None, params_fs: Disk, params: str | None) -> Model:
    errors = []
    if symbol and params and _are_swapped(graph_fs.head(symbol), params_fs.head(params)):
        cause = f"the two files are swapped: this one holds the arrays, and {printable(params)} the graph"
        errors.append(UnreadableFile(symbol, cause, "file-swapped"))
        graph_fs, symbol, params_fs, params = params_fs, params, graph_fs, symbol
    graph = arrays = None
    try:
        graph = read_graph(graph_fs.file(symbol)) if symbol else None
    except UnreadableFile as error:
        errors.append(error.with_traceback(None))
    try:
        arrays = read_arrays(params_fs.file(params), graph) if params else None
    except UnreadableFile as error:
        errors.append(error.with_traceback(None))
    if graph is None and arrays is None:
        first, *others = errors[-2:]
        raise UnreadableFile(first.path, ". Also ".join([first.cause, *map(str, others)]), first.code)
    sources = tuple(at.source(path) for at, path in ((graph_fs, symbol), (params_fs, params)) if path)
    return Model(graph, arrays, {}, symbol, params, tuple(errors), sources=sources)


def _are_swapped(symbol_head: bytes, params_head: bytes) -> bool:
    return (
        first_bytes.kind_of(symbol_head) in ("params", "zip") and first_bytes.kind_of(params_head) == "graph"
    )
