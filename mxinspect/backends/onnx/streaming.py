"""Writes an ONNX file with its weights streamed from the checkpoint, so that they are never all in memory.

protobuf can serialise only a whole message, so the three fields that enclose a weight are framed here.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import onnx

from mxinspect.backends.onnx import protos
from mxinspect.errors import CannotSave
from mxinspect.formats.writing import Writer
from mxinspect.model import Array
from mxinspect.progress import Progress
from mxinspect.text import printable

LARGEST_FILE = 2_000_000_000  # protobuf reads under 2 GiB
_SMALLEST_EXTERNAL = 1024  # shape inference must be able to read the sizes and axes that are constants
_PAGE, _SMALLEST_ALIGNED = 1 << 16, 1 << 20  # a runtime maps a weight that starts on a page, also on Windows

Pieces = Sequence[bytes | Array]


def data_path(path: str) -> str:
    return f"{path}.data"


def files(model: Any, arrays: Mapping[str, Array], path: str, progress: Progress) -> dict[str, Writer]:
    """The model with `arrays` as its initializers: one file, or where that is too large, PATH.data too."""
    is_split = model.ByteSize() + _length(list(arrays.values())) > LARGEST_FILE
    graph: list[bytes | Array] = [model.graph.SerializeToString()]
    data: list[bytes | Array] = []
    offset = 0
    for name, array in arrays.items():
        tensor, values = (
            protos.tensor_without_values(name, array),
            _field(onnx.TensorProto, "raw_data", [array]),
        )
        if is_split and array.nbytes >= _SMALLEST_EXTERNAL:
            gap = bytes(-offset % (_PAGE if array.nbytes >= _SMALLEST_ALIGNED else 64))
            protos.refer(
                tensor,
                location=os.path.basename(data_path(path)),
                offset=offset + len(gap),
                length=array.nbytes,
            )
            data += [gap, array]
            offset, values = offset + len(gap) + array.nbytes, []
        graph += _field(onnx.GraphProto, "initializer", [tensor.SerializeToString(), *values])
    head = onnx.ModelProto()
    head.CopyFrom(model)
    head.ClearField("graph")
    main = [head.SerializeToString(), *_field(onnx.ModelProto, "graph", graph)]
    found = {path: main, data_path(path): data} if data else {path: main}
    return {name: _writer(pieces, progress) for name, pieces in found.items()}


def _length(pieces: Pieces) -> int:
    return sum(len(piece) if isinstance(piece, bytes) else piece.nbytes for piece in pieces)


def _field(message: Any, name: str, content: Pieces) -> Pieces:
    number = message.DESCRIPTOR.fields_by_name[name].number
    return [_varint(number << 3 | 2) + _varint(_length(content)), *content]


def _varint(number: int) -> bytes:
    groups = [number >> shift & 127 for shift in range(0, number.bit_length() or 1, 7)]
    return bytes([*(group | 128 for group in groups[:-1]), groups[-1]])


def _writer(pieces: Pieces, progress: Progress) -> Writer:
    def write(file: BinaryIO) -> None:
        total, done = _length(pieces), 0
        for piece in pieces:
            if isinstance(piece, bytes):
                done += file.write(piece)
                continue
            start = done
            for chunk in piece.chunks():
                progress.report("Writing the arrays", done / total)
                done += file.write(chunk.tobytes())
            if done - start != piece.nbytes:  # every later field would be misread
                raise CannotSave(f"The values of {printable(piece.name)} do not fit its shape and dtype.")

    return write
