"""Reads the headers of a params file. Every length is checked against the bytes that remain."""

from __future__ import annotations

import math
import struct
from typing import BinaryIO

from mxinspect.formats import damage, first_bytes, limits, npz
from mxinspect.formats.files import File
from mxinspect.formats.sources import FileValues, checked_sparse
from mxinspect.model import Array, Graph, Sparse, dtypes
from mxinspect.text import shape_text

RECORD_MAGIC = {"V1": 0xF993FAC8, "V2": 0xF993FAC9, "V3": 0xF993FACA}  # V0 starts with its shape instead
STORAGE_FLAGS = {"row_sparse": 1, "csr": 2}  # each is also how many index arrays there are

_RECORDS = {magic: record for record, magic in RECORD_MAGIC.items()}
_STORAGES = {flag: storage for storage, flag in STORAGE_FLAGS.items()}
_U32, _I32, _U64 = struct.Struct("<I"), struct.Struct("<i"), struct.Struct("<Q")
_DENSE_V2 = struct.pack("<Ii", RECORD_MAGIC["V2"], 0)


def read_arrays(path: str | File, graph: Graph | None = None) -> tuple[Array, ...]:
    """The arrays in the file's order, their values left on disk. `graph` helps to name a lost array."""
    file = path if isinstance(path, File) else File(path)
    head = file.head()
    if first_bytes.kind_of(head) == "zip":
        return tuple(_keyed(array, array.name) for array in npz.read_zipped_arrays(file))
    if not head.startswith(first_bytes.PARAMS_MAGIC):
        raise first_bytes.wrong_kind(file.name, head, "an MXNet params file", "file-damaged")
    with file.open() as stream:
        reader = _Reader(file, stream)
        try:
            return reader.read()
        except damage.Fault as fault:
            raise damage.explain(file, stream, fault, reader.reached(), graph) from None


def _keyed(array: Array, key: str) -> Array:
    kind, name = (key[:3], key[4:]) if key.startswith(("arg:", "aux:")) else (None, key)
    return Array(name, array.dtype, array.shape, array.source, kind, array.sparse, array.record)


class _Reader:
    def __init__(self, file: File, stream: BinaryIO) -> None:
        self.file, self.stream = file, stream
        self.position = 0
        # How far the reading got, for the message if it stops.
        self.count: int | None = None
        self.starts: list[int] = []
        self.arrays: list[Array] = []
        self.header: tuple[str, tuple[int, ...]] | None = None
        self.header_cache: dict[bytes, tuple[str, tuple[int, ...]]] = {}  # what dense V2 headers have said

    def reached(self) -> damage.Reached:
        return damage.Reached(self.position, self.count, self.starts, self.arrays, self.header)

    def read(self) -> tuple[Array, ...]:
        self.take(16)
        count = self.number(_U64)
        if count > limits.ARRAYS:
            raise limits.too_large(self.file.name, f"it claims {count:,} arrays", limits.ARRAYS)
        self.count = count
        for _ in range(count):
            self.starts.append(self.position)
            self.arrays.append(self.cached_record())
            self.header = None
        named = self.number(_U64)
        if named not in (0, count):
            raise damage.Fault(f"{named:,} names are claimed for {count:,} arrays")
        keys = [self.key() for _ in range(named)]
        # MXNet ignores what follows the names. But when names are lacking too, the end was overwritten.
        if self.position < self.file.size and not (keys and keys[-1]):
            raise damage.Fault(f"{self.file.size - self.position:,} bytes are left over")
        return tuple(map(_keyed, self.arrays, keys) if keys else self.arrays)

    def key(self) -> str:
        size = self.number(_U64)
        if size > limits.NAME_BYTES:
            raise self.excess(f"a name of {size:,} bytes", limits.NAME_BYTES, needs=size)
        try:
            key = self.take(size).decode()
        except UnicodeDecodeError:
            raise damage.Fault("a name is not UTF-8") from None
        if "\0" in key:
            raise damage.Fault("a name has zero bytes in it")
        return key

    def cached_record(self) -> Array:
        """Arrays share a few dtypes and shapes, so most headers have been read and checked before."""
        head = self.stream.read(len(_DENSE_V2) + 1)
        if head[:-1] == _DENSE_V2:  # the last byte counts the dimensions
            head += self.stream.read(3 + 8 * head[-1] + 12)
        if header := self.header_cache.get(head):
            self.position += len(head)
            self.header = header
            return self.values(*header, "V2")
        self.stream.seek(self.position)
        array = self.record()
        if self.header and head.startswith(_DENSE_V2):
            self.header_cache[head] = self.header
        return array

    def record(self) -> Array:
        first = self.number(_U32)
        record = _RECORDS.get(first, "V0")
        if record == "V0" and first > limits.DIMENSIONS:
            raise damage.Fault("no array starts there")
        storage = self.storage(record)
        stored_shape = self.shape() if storage else None
        shape = self.sizes(first, "I") if record == "V0" else self.shape()
        if shape is None or (shape == () and record != "V3"):
            return Array("", "float32", None, FileValues(self.file, 0, 0, "float32"), record=record)
        self.take(8)  # the device that it was saved from
        dtype = self.dtype()
        self.header = dtype, shape
        if not storage:
            return self.values(dtype, shape, record)
        index_headers = [(self.dtype(), self.shape() or (0,)) for _ in range(STORAGE_FLAGS[storage])]
        # MXNet writes the count of stored rows before it waits for the array to be computed, so that count
        # can be stale. On loading it takes the length of the last index instead, and so do we.
        stored_shape = index_headers[-1][1][:1] + (stored_shape or ())[1:]
        stored = self.values(dtype, stored_shape, record)
        indices = tuple(self.values(*header, record) for header in index_headers)
        sparse = checked_sparse(self.file.name, shape, Sparse(storage, stored_shape, indices))
        if sparse is None:
            raise damage.Fault(f"the parts of a {storage} array do not fit together")
        return stored._replace(shape=shape, sparse=sparse)

    def storage(self, record: str) -> str | None:
        flag = self.number(_I32) if record in ("V2", "V3") else 0
        if flag not in (-1, 0) and flag not in _STORAGES:
            raise damage.Fault(f"{flag} is not a storage type")
        return _STORAGES.get(flag)

    def dtype(self) -> str:
        flag = self.number(_I32)
        if flag not in dtypes.BY_FLAG:
            raise damage.Fault(f"{flag} is not a dtype's flag")
        return dtypes.BY_FLAG[flag]

    def shape(self) -> tuple[int, ...] | None:
        dimensions = self.number(_I32)
        return None if dimensions == -1 else self.sizes(dimensions, "q")

    def sizes(self, dimensions: int, code: str) -> tuple[int, ...] | None:
        if not 0 <= dimensions <= limits.DIMENSIONS:
            raise self.excess(f"a shape of {dimensions:,} dimensions", limits.DIMENSIONS, 8 * dimensions)
        layout = f"<{dimensions}{code}"
        shape = struct.unpack(layout, self.take(struct.calcsize(layout)))
        if -1 in shape:
            return None
        if min(shape, default=0) < 0:
            raise damage.Fault(f"the shape {shape_text(shape)} is impossible")
        if excess := limits.excess_of(shape):
            raise damage.PastLimit(*excess)
        return shape

    def excess(self, what: str, limit: int, needs: int) -> damage.Fault:
        """A length past a limit is only too large if the file has room for it. Otherwise it is nonsense."""
        has_room = 0 <= needs <= self.file.size - self.position
        return damage.PastLimit(what, limit) if has_room else damage.Fault(f"{what} is claimed")

    def values(self, dtype: str, shape: tuple[int, ...], record: str) -> Array:
        size = math.prod(shape)
        source = FileValues(self.file, self.position, size, dtype)
        self.advance(size * dtypes.ITEM_SIZES[dtype])
        self.stream.seek(self.position)
        return Array("", dtype, shape, source, None, None, record)

    def number(self, layout: struct.Struct) -> int:
        return layout.unpack(self.take(layout.size))[0]

    def take(self, size: int) -> bytes:
        self.advance(size)
        data = self.stream.read(size)
        if len(data) != size:
            raise self.file.changed()
        return data

    def advance(self, size: int) -> None:
        if size > self.file.size - self.position:
            raise damage.CutShort(self.position + size - self.file.size)
        self.position += size
