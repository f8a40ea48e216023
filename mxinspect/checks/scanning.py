"""Look through saved values, a piece at a time.

Importing NumPy takes longer than reading most checkpoints. So a value's top byte, which holds its sign and
most of its exponent, is looked at first, and an array is read as numbers only if such a byte is suspect.
"""

from __future__ import annotations

import math
import struct
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from mxinspect.formats.sources import pieces_of
from mxinspect.model import Array, NodeId, dtypes

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from mxinspect.checks.facts import Facts

# The bits of +inf. Read as an integer, every NaN of the same sign is above it and every finite value below.
_INFINITY = {"float16": 0x7C00, "bfloat16": 0x7F80, "float32": 0x7F80 << 16, "float64": 0x7FF0 << 48}
_NOT_FINITE_TOP_BYTES = {
    dtype: [top for top in range(256) if top & 0x7F >= bits >> 8 * (dtypes.ITEM_SIZES[dtype] - 1)]
    for dtype, bits in _INFINITY.items()
}


def top_bytes(array: Array) -> Iterator[bytes | bytearray]:
    """One for each value, a piece at a time."""
    size = dtypes.ITEM_SIZES[array.dtype]
    return (piece[size - 1 :: size] for piece in pieces_of(array))


def surely_finite(tops: bytes | bytearray, dtype: str) -> bool:
    return not any(map(tops.__contains__, _NOT_FINITE_TOP_BYTES[dtype]))


def not_finite(chunk: NDArray[Any], dtype: str) -> Counter[str]:
    """How many values are NaN, inf and -inf. Two integer maxima rule them out, with no copy made."""
    size, infinity = dtypes.ITEM_SIZES[dtype], _INFINITY[dtype]
    sign = 1 << (8 * size - 1)
    signed, unsigned = chunk.view(f"i{size}"), chunk.view(f"u{size}")
    if int(signed.max(initial=0)) < infinity and int(unsigned.max(initial=0)) < sign | infinity:
        return Counter()
    bits = unsigned.dtype.type
    counts = {
        "NaN": (unsigned & bits(sign - 1)) > bits(infinity),
        "inf": unsigned == bits(infinity),
        "-inf": unsigned == bits(sign | infinity),
    }
    return Counter({kind: int(found.sum()) for kind, found in counts.items() if found.any()})


def variances(facts: Facts) -> dict[NodeId, Array]:
    """The saved variance of each BatchNorm, found by its position and not by its name."""
    found = {}
    for node_id, signature in facts.inference.signatures.items() if facts.inference else ():
        for position, port in enumerate(signature.inputs):
            if port.name == "moving_var":
                source = facts.graph.at((*node_id[:-1], facts.graph.at(node_id).inputs[position].node))
                if source.is_variable and source.name in facts.saved and source.name not in facts.explained:
                    found[node_id] = facts.saved[source.name]
    return found


def any_negative(array: Array) -> bool:
    # ASCII is the bytes whose top bit, here the sign, is clear.
    return not all(tops.isascii() for tops in top_bytes(array)) and any_between(array, -math.inf, 0)


def any_above_float16(array: Array) -> bool:
    """Whether some finite value is too large for float16."""
    largest = dtypes.LARGEST["float16"]
    if array.dtype in dtypes.FLOATS:
        # bfloat16 is float32's upper half, and a float16 array has nothing to find.
        suspects = range(struct.pack(">d" if array.dtype == "float64" else ">f", largest)[0], 0x80)
        if not any(top in tops for tops in top_bytes(array) for top in suspects):
            return False
    return any_between(array, largest, math.inf)


def any_between(array: Array, low: float, high: float) -> bool:
    """Whether some value lies strictly between the two."""
    import numpy as np

    with np.errstate(invalid="ignore"):
        wide = (chunk.astype("float64") for chunk in array.chunks())
        return any(((low < values) & (values < high)).any() for values in wide)
