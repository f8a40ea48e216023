"""How much a file may hold. Each limit is far above any real checkpoint; docs/files.md lists them."""

import math

from mxinspect.errors import UnreadableFile
from mxinspect.text import shape_text

JSON_BYTES = 128 << 20
JSON_VALUES = 8_000_000  # a byte of JSON can cost thirty of memory, so size alone is no bound
SUBGRAPH_DEPTH = 16
NODES = 250_000
OUTPUTS = 100_000  # of one node
ALL_OUTPUTS = 500_000  # a few bytes of JSON can claim thousands, and each is a tensor to keep track of

ARRAYS = 250_000
DIMENSIONS = 32
VALUES = 1 << 36  # in one array, counting the zeros that a sparse one leaves out
NAME_BYTES = 1 << 16

METADATA_BYTES = 4 << 20  # the names of ImageNet's 21,841 classes take a fifth of that
STATED_VALUES = 1 << 28  # in an input whose shape a file states, which is then made up and fed

ARCHIVE_MEMBERS = 10_000
ARCHIVE_INDEX_BYTES = 32 << 20
EXPANSION = 100
EXPANSION_FLOOR = 256 << 20  # small files of zeros do compress a thousandfold


def too_large(path: str, what: str, limit: int | str) -> UnreadableFile:
    bound = f"{limit:,}" if isinstance(limit, int) else limit
    return UnreadableFile(path, f"too large: {what}, and the limit is {bound}", "file-too-large")


def excess_of(shape: tuple[int, ...]) -> tuple[str, int] | None:
    """What is too large about an array's shape, and the limit."""
    if len(shape) > DIMENSIONS:
        return f"a shape of {len(shape):,} dimensions", DIMENSIONS
    # Zeros are left out of the product, since NumPy refuses a huge shape even when it is empty.
    if math.prod(filter(None, shape)) > VALUES:
        return f"an array of {shape_text(shape)} values", VALUES
    return None


def check_expansion(path: str, packed: int, unpacked: int) -> None:
    if unpacked > max(EXPANSION_FLOOR, EXPANSION * packed):
        raise too_large(path, f"it unpacks to {unpacked // packed:,} times its size", f"{EXPANSION} times")
