"""Which graph goes with which arrays, judged by the names of the files in one folder."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from mxinspect.formats import first_bytes

_GRAPH_NAME = re.compile(r"(.*?)([-_.]?symbol|[-_]deploy)?(\.json)?", re.I | re.S)
_PARAMS_NAME = re.compile(r"(.*?)(?:-(\d{1,9}))?(?:\.(?:params?|nd))?", re.I | re.S)
_SOCKEYE_NAME = re.compile(r"()params\.(?:best|(\d{1,9}))")
_SAGEMAKER_NAME = re.compile(r"(model_algo-\d+)()")  # the number is a host's, not an epoch
_BUCKET_PREFIX = re.compile(r"(.+)-(?:\d+|\([\d, ]+\))", re.S)
BUCKETS = ".buckets"  # the ending of the list of keys that BucketingModule saves
_STANDARD_NAME = re.compile(r".+-(symbol\.json|\d{4,}\.params)", re.S)

# What two names have in common if the disk takes them for the same.
NameKey = Callable[[str], str]


class Location(NamedTuple):
    """The arguments with which `open_model` opens one checkpoint."""

    path: str
    params: str | None = None


class FileSet(NamedTuple):
    """A graph and the params files saved under its prefix. Either may be lacking."""

    graph: str | None
    params: tuple[str, ...]  # the one to open by default comes last

    @property
    def name(self) -> str:
        return self.graph or self.params[-1]

    @property
    def is_whole(self) -> bool:
        return bool(self.graph and self.params)

    @property
    def is_side_file(self) -> bool:
        """Whether these are arrays that go with some model, such as a mean image, and not half of one."""
        name = os.path.basename(self.name).lower()
        is_named_as_weights = role_by_name(name) and not name.endswith(".nd") and "mean" not in name
        return not (
            self.graph or is_named_as_weights or _SAGEMAKER_NAME.fullmatch(name) or epoch_of(name) is not None
        )


def is_ignored(name: str) -> bool:
    """Hidden files, among them a save that is under way, and what macOS adds to a zip."""
    return name.startswith(".") or name in ("__MACOSX", "__pycache__", "node_modules")


def role_by_name(path: str) -> str | None:
    """Either "graph", "params" or None. A telling name outranks content, so a damaged file is found too."""
    name = os.path.basename(path).lower()
    if name.endswith("symbol.json"):
        return "graph"
    return "params" if name.endswith((".params", ".param", ".nd")) or _SOCKEYE_NAME.fullmatch(name) else None


def role_by_content(head: bytes) -> str | None:
    kind = first_bytes.kind_of(head)
    if kind == "graph":  # many tools' JSON has "nodes"
        return kind if re.search(rb'"op"|"arg_nodes"', head.replace(b"\0", b"")) else None
    return kind if kind == "params" else None


def prefix_of(path: str, role: str) -> str:
    match = _GRAPH_NAME.fullmatch(os.path.basename(path)) if role == "graph" else _params_name(path)
    return match[1] if match else ""


def epoch_of(path: str) -> int | None:
    match = _params_name(path)
    return int(match[2]) if match and match[2] else None


def _params_name(path: str) -> re.Match[str] | None:
    name = os.path.basename(path)
    return _SOCKEYE_NAME.fullmatch(name) or _SAGEMAKER_NAME.fullmatch(name) or _PARAMS_NAME.fullmatch(name)


def _age(path: str) -> tuple[bool, int, str]:
    epoch = epoch_of(path)
    return path.endswith("params.best"), -1 if epoch is None else epoch, path


def grouped(roles: Mapping[str, str], key: NameKey = str) -> list[FileSet]:
    """The files of one folder, joined where their prefixes agree."""
    graphs = {path: key(prefix_of(path, role)) for path, role in sorted(roles.items()) if role == "graph"}
    arrays = [path for path, role in roles.items() if role == "params" and not path.endswith(BUCKETS)]
    if bucketed := {key(os.path.basename(x).removesuffix(BUCKETS)) for x in roles if x.endswith(BUCKETS)}:
        # BucketingModule saves PREFIX-KEY-symbol.json for each bucket, and one series of arrays for all.
        saved = {key(prefix_of(path, "params")) for path in arrays}
        for path, prefix in graphs.items():
            if prefix not in saved and (match := _BUCKET_PREFIX.fullmatch(prefix)) and match[1] in bucketed:
                graphs[path] = match[1]
    prefixes = set(graphs.values())
    series: dict[str, list[str]] = {}
    for path in sorted(arrays, key=_age):
        stem = key(os.path.splitext(os.path.basename(path))[0])  # the 50 of resnet-50.params is no epoch
        series.setdefault(stem if stem in prefixes else key(prefix_of(path, "params")), []).append(path)
    with_graph = [FileSet(path, tuple(series.get(prefix, ()))) for path, prefix in graphs.items()]
    return with_graph + [
        FileSet(None, tuple(paths)) for name, paths in series.items() if name not in prefixes
    ]


def partners(group: FileSet, groups: list[FileSet]) -> list[FileSet]:
    """The lone files that might complete a lone one. Two standard names with different prefixes do not."""
    if group.is_whole:
        return []
    is_standard = _STANDARD_NAME.fullmatch(os.path.basename(group.name))
    return [
        other
        for other in groups
        if not other.is_whole and bool(other.graph) != bool(group.graph)
        if not (is_standard and _STANDARD_NAME.fullmatch(os.path.basename(other.name)))
    ]


def joined(groups: list[FileSet]) -> list[FileSet]:
    """If just one graph and one series of arrays are left over, they belong together."""
    lone = [group for group in groups if not group.is_whole]
    if len(lone) == 2 and partners(lone[0], lone):
        return [group for group in groups if group.is_whole] + [FileSet(lone[0].graph, lone[1].params)]
    return groups


def as_one(groups: list[FileSet]) -> list[FileSet]:
    """A folder that holds one graph and one series of arrays is one checkpoint, whatever their names."""
    if len(groups) == 2 and not groups[0].params and not groups[1].graph:
        return [FileSet(groups[0].graph, groups[1].params)]
    return groups
