"""Zips of .npy files: MXNet 2.0's params, and the inputs that a user gives."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from mxinspect.errors import UnreadableFile, WrongCall
from mxinspect.formats import first_bytes, limits
from mxinspect.formats.files import File, path_of
from mxinspect.formats.packed import open_zip, unpacking
from mxinspect.formats.sources import checked_sparse
from mxinspect.model import Array, Sparse, dtypes
from mxinspect.model.arrays import CHUNK
from mxinspect.text import printable

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

    from numpy.typing import NDArray

_TYPE_LETTERS = {"f": "float", "i": "int", "u": "uint"}


def read_inputs(path: str) -> dict[str, NDArray[Any]]:
    """The arrays of an .npz file by name. Nothing in it is unpickled."""
    from mxinspect.formats.pictures import are_pictures

    if are_pictures(path):
        raise WrongCall(
            f"{path}: a path gives only an .npz file here. For image files, use mxinspect.images(path), "
            "or give them to run, cast, export or verify."
        )
    file = File(path_of(path, "inputs"))
    if first_bytes.kind_of(file.head()) != "zip":
        raise first_bytes.wrong_kind(
            path, file.head(), "an .npz file; write one with numpy.savez", "file-damaged"
        )
    return {array.name: array.values() for array in read_zipped_arrays(file)}


def holds_only_arrays(file: File) -> bool:
    with open_zip(file) as archive:
        return {name[-4:] for name in archive.namelist()} == {".npy"}


def read_zipped_arrays(file: File) -> list[Array]:
    """Named by their keys. The values stay in the zip."""
    with open_zip(file) as archive:
        members = {member.filename: member for member in archive.infolist()}
        if len(members) > limits.ARRAYS:
            raise limits.too_large(file.name, f"{len(members):,} arrays", limits.ARRAYS)
        for name in members:
            if not name.endswith(".npy"):
                raise UnreadableFile(file.name, f"a zip, but not of arrays: it holds {printable(name)}")
        # A sparse array is a folder of its parts, as SciPy lays them out.
        folders = {name.removesuffix("/format.npy") for name in members if name.endswith("/format.npy")}
        arrays = []
        for name, member in members.items():
            folder, _, part = name.rpartition("/")
            if folder not in folders:
                arrays.append(_dense(file, archive, member))
            elif part == "format.npy":
                storage = "csr" if f"{folder}/indptr.npy" in members else "row_sparse"
                arrays.append(_sparse(file, archive, folder, storage))
        return arrays


def _sparse(file: File, archive: ZipFile, name: str, storage: str) -> Array:
    parts = ("data", "shape", *(("indptr", "indices") if storage == "csr" else ("indices",)))
    data, sizes, *indices = (_dense(file, archive, archive.getinfo(f"{name}/{part}.npy")) for part in parts)
    shape: tuple[int, ...] = ()
    if sizes.dtype == "int64" and 0 < sizes.size <= limits.DIMENSIONS:
        shape = struct.unpack(f"<{sizes.size}q", archive.read(f"{name}/shape.npy")[-sizes.nbytes :])
    sparse = checked_sparse(file.name, shape, Sparse(storage, data.shape or (), tuple(indices)))
    if sparse is None or min(shape) < 0:
        raise UnreadableFile(
            file.name, f"the parts of the sparse array {printable(name)} do not fit together"
        )
    _check_size(file, shape)
    return data._replace(name=name, shape=shape, sparse=sparse)


def _dense(file: File, archive: ZipFile, member: ZipInfo) -> Array:
    name = member.filename.removesuffix(".npy")
    with archive.open(member) as stream:
        start = stream.read(8)
        length = stream.read(2 if start[6:7] == b"\1" else 4)
        header = stream.read(min(int.from_bytes(length, "little"), limits.NAME_BYTES)).decode("latin-1")
    descr = re.search(r"'descr':\s*(\[\('bfloat16',\s*)?'([<>|=]?)([a-zA-Z])(\d?)", header)
    sizes = re.search(r"'shape':\s*\(([0-9L, ]*)\)", header)
    if not start.startswith(b"\x93NUMPY") or not sizes:
        raise UnreadableFile(file.name, f"{printable(name)} is damaged: it has no .npy header")
    dtype = descr and _dtype(descr)
    if not descr or not dtype:
        raise UnreadableFile(file.name, f"{printable(name)} holds no numbers of a dtype that MXNet has")
    shape = tuple(map(int, re.findall(r"\d+", sizes[1])))
    skip = len(start) + len(length) + len(header)
    by_column = re.search(r"'fortran_order':\s*True", header) is not None
    source = _ZippedValues(file, member, skip, dtype, shape, descr[2] == ">", by_column)
    array = Array(name, dtype, shape, source, record="npy")
    _check_size(file, shape)
    if skip + array.nbytes != member.file_size:
        raise UnreadableFile(file.name, f"{printable(name)} is damaged: its values do not fit its shape")
    return array


def _check_size(file: File, shape: tuple[int, ...]) -> None:
    if excess := limits.excess_of(shape):
        raise limits.too_large(file.name, *excess)


def _dtype(descr: re.Match[str]) -> str | None:
    is_record, _, letter, size = descr.groups()
    if is_record or letter + size in ("b2", "V2"):  # MXNet's two spellings, and NumPy's of ml_dtypes' type
        return "bfloat16"
    name = "bool" if letter + size == "b1" else f"{_TYPE_LETTERS.get(letter)}{8 * int(size or 0)}"
    return name if name in dtypes.ITEM_SIZES else None


class _ZippedValues(NamedTuple):
    file: File
    member: ZipInfo
    skip: int
    dtype: str
    shape: tuple[int, ...]
    big_endian: bool
    by_column: bool

    def chunks(self) -> Iterator[NDArray[Any]]:
        import numpy as np

        if self.by_column and all(self.shape):
            whole = np.concatenate(list(self._stored())).reshape(self.shape, order="F")
            return Array.of("", np.ascontiguousarray(whole)).chunks()
        return self._stored()

    def _stored(self) -> Iterator[NDArray[Any]]:
        import numpy as np

        dtype, size = dtypes.to_numpy(self.dtype), math.prod(self.shape)
        with self.file.open() as stream, unpacking(self.file.name):
            values = self._open_member(stream)
            values.read(self.skip)
            for start in range(0, size, CHUNK):
                count = min(CHUNK, size - start)
                data = values.read(count * dtype.itemsize)
                self.file.require_unchanged(stream)
                chunk = np.frombuffer(data, dtype, count)
                yield chunk.byteswap() if self.big_endian else chunk

    def _open_member(self, stream: BinaryIO) -> Any:
        """Opening the zip anew for each array would read its whole index each time."""
        from zipfile import ZipExtFile

        stream.seek(self.member.header_offset + 26)
        stream.seek(sum(struct.unpack("<HH", stream.read(4))), 1)  # past the name and the extra field
        return ZipExtFile(stream, "r", self.member)
