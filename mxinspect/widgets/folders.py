"""What the picker offers: the contents of a folder, and the checkpoints that an unclear path may mean."""

import itertools
import os
from typing import Any

from mxinspect import formats
from mxinspect.formats import pairing, pictures
from mxinspect.formats.file_systems import Disk, is_packed
from mxinspect.text import size_text
from mxinspect.widgets.history import Snapshot
from mxinspect.widgets.paths import Finder, short

_MOST_ENTRIES = 500
_MOST_CANDIDATES = 50


def listing(path: str) -> dict[str, Any]:
    """The folder `path`, or the nearest one above it. Files that may be checkpoints come before the rest."""
    folder = os.path.abspath(os.path.expanduser(Finder().find(path)))
    while not os.path.isdir(folder) and os.path.dirname(folder) != folder:
        folder = os.path.dirname(folder)
    with os.scandir(folder) as found:
        kinds = [(_kind(entry), entry) for entry in found if not pairing.is_ignored(entry.name)]
    kinds.sort(key=lambda each: (each[0] == "other", each[0] == "folder", each[1].name.lower()))
    entries = [
        {
            "name": entry.name,
            "path": short(entry.path),
            "kind": kind,
            "size": size_text(entry.stat().st_size) if entry.is_file() else "",
        }
        for kind, entry in kinds[:_MOST_ENTRIES]
    ]
    parent = os.path.dirname(folder)
    more = len(kinds) - len(entries)
    return {
        "folder": folder,
        "parent": parent if parent != folder else None,
        "entries": entries,
        "more": more,
        "path": short(folder),
        "pictures": short(folder) if _has_pictures(kinds) else None,
    }


def _has_pictures(kinds: list[tuple[str, os.DirEntry[str]]]) -> bool:
    """In the folder itself, or in its first subfolder, as when there is one for each class."""
    first = next((entry.path for kind, entry in kinds if kind == "folder"), None)
    if first and os.access(first, os.R_OK):
        with os.scandir(first) as inside:
            kinds = [*kinds, *((_kind(entry), entry) for entry in itertools.islice(inside, _MOST_ENTRIES))]
    return any(kind == "picture" for kind, _ in kinds)


def _kind(entry: os.DirEntry[str]) -> str:
    name = entry.name.lower()
    if entry.is_dir():
        return "folder"
    if is_packed(entry.path):
        return "archive"
    if name.endswith(".npz"):
        return "inputs"
    if pictures.are_pictures(entry.path):
        return "picture"
    return pairing.role_by_name(name) or ("graph" if name.endswith(".json") else "other")


def candidates(path: str) -> list[dict[str, Any]]:
    path = os.path.expanduser(path)
    is_container = os.path.isdir(path) or is_packed(path)
    found = formats.find_checkpoints(path) if is_container else _pairs_with(path)
    base = os.path.join(path if is_container else os.path.dirname(path), "")
    return [
        {**each._asdict(), "label": " + ".join(file.removeprefix(base) for file in each if file)}
        for each in found[:_MOST_CANDIDATES]
    ]


def completions(half: Snapshot, other: Snapshot) -> list[dict[str, Any]]:
    """The pair that `half` would make with the file of `other` that it lacks."""
    symbol = half.model.symbol_path or other.source.located(other.model.symbol_path)
    params = half.model.params_path or other.source.located(other.model.params_path)
    if (half.model.symbol_path and half.model.params_path) or not (symbol and params):
        return []
    return [{"path": symbol, "params": params, "label": " + ".join(map(os.path.basename, (symbol, params)))}]


def _pairs_with(path: str) -> list[formats.Location]:
    """The pairs in its folder that a file, or a prefix, may belong to."""
    folder, name = os.path.split(path)
    if not os.path.isdir(folder or os.curdir):  # inside an archive
        return []
    groups = Disk().groups_in(folder)
    pairs = []
    for group in groups:
        if any(os.path.basename(file).startswith(name) for file in (group.graph or "", *group.params)):
            for partner in pairing.partners(group, groups) or [group]:
                graph, params = group.graph or partner.graph, group.params or partner.params
                pairs.append(formats.Location(graph, *params[-1:]) if graph else formats.Location(params[-1]))
    return pairs
