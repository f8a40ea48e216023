"""Writes the safetensors format a piece at a time. Its own library needs every array in memory at once."""

from __future__ import annotations

import json
import struct
from collections.abc import Mapping
from typing import BinaryIO

from mxinspect.errors import CannotSave
from mxinspect.formats.serializing import write_values
from mxinspect.model import Array, dtypes
from mxinspect.progress import Progress
from mxinspect.text import printable

METADATA_KEY = "__metadata__"  # no array can have this name

_DTYPES = {
    "float32": "F32",
    "float64": "F64",
    "float16": "F16",
    "bfloat16": "BF16",
    "int8": "I8",
    "int16": "I16",
    "int32": "I32",
    "int64": "I64",
    "uint8": "U8",
    "uint16": "U16",
    "uint32": "U32",
    "uint64": "U64",
    "bool": "BOOL",
}


def write_safetensors(
    arrays: Mapping[str, Array],
    file: BinaryIO,
    progress: Progress | None = None,
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Each array, dense, under its key in the mapping."""
    # The widest dtypes go first, so that every array is aligned for a reader that maps the file.
    names = sorted(arrays, key=lambda name: -dtypes.ITEM_SIZES[arrays[name].dtype])
    dense = {name: arrays[name].dense() for name in names}
    file.write(_header(dense, metadata))
    write_values(list(dense.values()), file, progress)


def _header(arrays: Mapping[str, Array], metadata: Mapping[str, str] | None) -> bytes:
    entries: dict[str, object] = {METADATA_KEY: dict(metadata)} if metadata else {}
    offset = 0
    for name, array in arrays.items():
        if name == METADATA_KEY or array.shape is None:
            cause = "it has no values" if array.shape is None else "the format reserves that name"
            raise CannotSave(f"{printable(name)} cannot be written as safetensors: {cause}.")
        span = [offset, offset := offset + array.nbytes]
        entries[name] = {"dtype": _DTYPES[array.dtype], "shape": array.shape, "data_offsets": span}
    text = json.dumps(entries, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    return struct.pack("<Q", len(text)) + text
