"""Reads the files that SageMaker, Model Server and GluonTS put beside a checkpoint. All are only data."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Callable, Iterable
from typing import Any

from mxinspect.errors import UnreadableFile
from mxinspect.formats import first_bytes, limits
from mxinspect.formats.files import File
from mxinspect.model.metadata import Metadata, StatedShape
from mxinspect.text import shape_text, size_text

# Model Server's comes first: it is written for inference, and SageMaker's has the batch of training.
_SHAPE_FILES = ("signature.json", "model-shapes.json")
_CLASS_FILE = "synset.txt"
NAMES = (*_SHAPE_FILES, _CLASS_FILE)
GLUONTS_NETWORK = "prediction_net-network.json"


def is_metadata(path: str) -> bool:
    return os.path.basename(path).lower() in (*NAMES, GLUONTS_NETWORK)


def read_metadata(paths: Iterable[str], file_at: Callable[[str], File]) -> Metadata:
    """`paths` have distinct `NAMES`. A file that is of no use is listed as that, and stops nothing."""
    shapes: dict[str, StatedShape] = {}
    class_names: tuple[str, ...] = ()
    unusable = []
    for path in sorted(paths, key=lambda path: NAMES.index(os.path.basename(path).lower())):
        try:
            if path.lower().endswith(_CLASS_FILE):
                class_names = _class_names(file_at(path))
            else:
                shapes = _shapes(file_at(path)) | shapes
        except UnreadableFile as error:
            unusable.append((path, error.cause))
    return Metadata(shapes, class_names, unusable=tuple(unusable))


def gluonts_network(path: str, file_at: Callable[[str], File]) -> str:
    """The name of the network's class, or nothing if the file does not tell."""
    try:
        described = _json(file_at(path))
    except UnreadableFile:
        return ""
    name = described.get("class") if isinstance(described, dict) else None
    return name if isinstance(name, str) else ""


def _text(file: File) -> str:
    if file.size > limits.METADATA_BYTES:
        raise limits.too_large(file.name, size_text(file.size), size_text(limits.METADATA_BYTES))
    with file.open() as stream:
        data = stream.read()
    if first_bytes.kind_of(data[: first_bytes.HEAD_BYTES]) == "lfs":
        raise first_bytes.wrong_kind(file.name, data, "text", "file-damaged")
    try:
        return data.decode(json.detect_encoding(data))  # as for a graph: UTF-8, 16 or 32
    except UnicodeDecodeError as error:
        raise UnreadableFile(file.name, f"byte {error.start:,} is not Unicode; save it as UTF-8") from None


def _json(file: File) -> Any:
    try:
        return json.loads(_text(file))
    except (ValueError, RecursionError) as error:
        raise UnreadableFile(file.name, f"invalid JSON: {error}") from None


def _class_names(file: File) -> tuple[str, ...]:
    lines = _text(file).replace("\r", "\n").split("\n")  # `splitlines` would also split within a name
    if names := tuple(filter(None, (" ".join(line.split()) for line in lines))):
        return names
    raise UnreadableFile(file.name, "it is empty")


def _shapes(file: File) -> dict[str, StatedShape]:
    content = _json(file)
    entries = content.get("inputs") if isinstance(content, dict) else content
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise UnreadableFile(file.name, "it has no list of inputs")
    shapes = {}
    for number, entry in enumerate(entries, 1):
        name, sizes = (entry.get(f"data_{key}", entry.get(key)) for key in ("name", "shape"))
        if not (isinstance(name, str) and isinstance(sizes, list) and sizes and all(map(_is_size, sizes))):
            raise UnreadableFile(file.name, f"input {number} needs a name, and a list of whole numbers")
        shape = tuple(int(size) if size and int(size) > 0 else None for size in sizes)
        if len(shape) > limits.DIMENSIONS or math.prod(filter(None, shape)) > limits.STATED_VALUES:
            raise limits.too_large(file.name, f"an input of {shape_text(shape[:8])}", limits.STATED_VALUES)
        shapes[name.strip()] = StatedShape(shape, os.path.basename(file.name))
    return shapes


def _is_size(size: object) -> bool:
    """Model Server writes 0 for a free size, and other tools -1 or null."""
    if isinstance(size, str):
        return size.isdecimal() and len(size) < 20
    return size is None or (isinstance(size, int | float) and size >= -1 and size % 1 == 0)
