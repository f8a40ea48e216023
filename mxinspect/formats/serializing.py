"""Writes the two files in the layouts that MXNet 1.5.1 and 1.9.1 both read."""

from __future__ import annotations

import json
import struct
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import BinaryIO

from mxinspect.errors import CannotSave
from mxinspect.formats.first_bytes import PARAMS_MAGIC
from mxinspect.formats.params import RECORD_MAGIC, STORAGE_FLAGS
from mxinspect.formats.sources import pieces_of
from mxinspect.model import Array, Edge, Graph, Node, dtypes
from mxinspect.progress import Progress
from mxinspect.text import printable

# Without a version, MXNet would take the graph for one from 0.8 and upgrade it.
_VERSION = {"mxnet_version": ["int", 10901]}
# The only escapes that MXNet's JSON reader knows. It takes every other character as it is.
_ESCAPES = str.maketrans({'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"})
_CPU = struct.pack("<ii", 1, 0)


def graph_json(graph: Graph) -> str:
    """The symbol file's text, a line for each node."""
    attrs = json.dumps({**_VERSION, **graph.attrs})
    return "{\n  " + _members(graph, "  ") + f',\n  "attrs": {attrs}\n}}\n'


def _members(graph: Graph, indent: str) -> str:
    inner = indent + "  "
    nodes = ",\n".join(inner + _node(node, inner) for node in graph.nodes)
    variables = [index for index, node in enumerate(graph.nodes) if node.is_variable]
    return (
        f'"nodes": [\n{nodes}\n{indent}],\n'
        f'{indent}"arg_nodes": {variables},\n'
        f'{indent}"heads": {_edges(graph.heads)}'
    )


def _node(node: Node, indent: str) -> str:
    attrs = _attrs(tuple(node.attrs.items())) if node.attrs else ""
    members = (
        f'"op": {_string(node.op)}, "name": {_string(node.name)}{attrs}, "inputs": {_edges(node.inputs)}'
    )
    if node.subgraphs:
        inner = indent + "  "
        graphs = ", ".join(f"{{\n{inner}{_members(graph, inner)}\n{indent}}}" for graph in node.subgraphs)
        members += f', "subgraphs": [{graphs}]'
    return f"{{{members}}}"


@lru_cache(maxsize=256)
def _attrs(attrs: tuple[tuple[str, str], ...]) -> str:
    pairs = ", ".join(f"{_string(key)}: {_string(value)}" for key, value in sorted(attrs))
    return f', "attrs": {{{pairs}}}'


def _edges(edges: tuple[Edge, ...]) -> str:
    return f"[{', '.join([f'[{node}, {output}, 0]' for node, output in edges])}]" if edges else "[]"


def _string(text: str) -> str:
    return f'"{text if text.isidentifier() else text.translate(_ESCAPES)}"'


def write_arrays(arrays: Sequence[Array], file: BinaryIO, progress: Progress | None = None) -> None:
    """Streams the arrays as V2 records. Arrays that all lack a name make an unnamed list."""
    file.write(PARAMS_MAGIC + struct.pack("<QQ", 0, len(arrays)))
    write_values(arrays, file, progress, _header)
    keys = [array.key.encode() for array in arrays] if any(array.key for array in arrays) else []
    file.write(struct.pack("<Q", len(keys)))
    file.write(b"".join(struct.pack("<Q", len(key)) + key for key in keys))


def write_values(
    arrays: Sequence[Array],
    file: BinaryIO,
    progress: Progress | None,
    header: Callable[[Array], bytes] = lambda array: b"",
) -> None:
    """Streams what each array stores, after its `header`."""
    total, done = max(sum(array.nbytes for array in arrays), 1), 0
    for array in arrays:
        file.write(header(array))
        for part in (array, *array.sparse.indices) if array.sparse else (array,):
            end = done + part.size * dtypes.ITEM_SIZES[part.dtype]
            for piece in pieces_of(part):
                if progress:
                    progress.report("Writing the arrays", done / total)
                done += file.write(piece)
            # Too few bytes here would shift every later array without a sign.
            if done != end:
                raise CannotSave(f"The values of {printable(array.name)} do not fit its shape and dtype.")


def _header(array: Array) -> bytes:
    if not array.sparse or array.shape is None:
        return _dense_header(array.shape, array.dtype)
    storage, stored_shape, indices = array.sparse
    start = struct.pack("<Ii", RECORD_MAGIC["V2"], STORAGE_FLAGS[storage]) + _shape(stored_shape)
    described = b"".join(_flag(index.dtype) + _shape((index.size,)) for index in indices)
    return start + _shape(array.shape) + _CPU + _flag(array.dtype) + described


@lru_cache(maxsize=256)
def _dense_header(shape: tuple[int, ...] | None, dtype: str) -> bytes:
    start = struct.pack("<Ii", RECORD_MAGIC["V2"], 0)
    # In V2 no dimensions means no array, so a scalar is written as one value.
    return start + (_shape(()) if shape is None else _shape(shape or (1,)) + _CPU + _flag(dtype))


def _shape(shape: tuple[int, ...]) -> bytes:
    return struct.pack(f"<i{len(shape)}q", len(shape), *shape)


def _flag(dtype: str) -> bytes:
    return struct.pack("<i", dtypes.FLAGS[dtype])
