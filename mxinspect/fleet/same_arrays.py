"""Which checkpoints hold the same arrays, whatever their names and order. Only digests are kept."""

from __future__ import annotations

import hashlib
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from mxinspect.errors import UnreadableFile
from mxinspect.fleet.members import Member, Tree, in_turn
from mxinspect.model import Array
from mxinspect.progress import Progress


def fingerprint(arrays: Sequence[Array]) -> bytes | None:
    """Equal for the same arrays, and mostly not otherwise: the headers, and the start of the largest ones."""
    largest = max((array.size for array in arrays), default=0)
    try:
        return _digest(arrays, Progress(), lambda array: int(array.size == largest)) if largest else None
    except UnreadableFile:  # the check has said so
        return None


def groups(tree: Tree, fingerprints: Mapping[Member, bytes], progress: Progress | None) -> dict[Member, int]:
    """Numbered from 1. Only checkpoints that look alike are read in full."""
    digests = {}
    alike = [member for members in _shared(fingerprints) for member in members]
    # In the tree's order, so that each folder is listed once.
    order = {member: number for number, member in enumerate(fingerprints)}
    for member, part in in_turn(sorted(alike, key=order.__getitem__), progress, "Comparing arrays, "):
        try:
            digests[member] = _digest(tree.arrays_of(member), part, lambda _: None)
        except UnreadableFile:  # it has changed since its row was made, so it is like no other
            continue
    return {member: number for number, members in enumerate(_shared(digests), 1) for member in members}


def _shared(digests: Mapping[Member, bytes]) -> Iterable[list[Member]]:
    by_digest = defaultdict(list)
    for member, digest in digests.items():
        by_digest[digest].append(member)
    return [members for members in by_digest.values() if len(members) > 1]


def _digest(arrays: Sequence[Array], progress: Progress, pieces: Callable[[Array], int | None]) -> bytes:
    """`pieces` says how many of an array's pieces count, or None for all."""
    digests = []
    for array in arrays:
        digest = hashlib.sha256(f"{array.dtype} {array.shape}".encode())
        for part in (array, *(array.sparse.indices if array.sparse else ())):
            for chunk in itertools.islice(part.chunks(), pieces(array)):
                progress.report()
                digest.update(chunk.tobytes())
        digests.append(digest.digest())
    return hashlib.sha256(b"".join(sorted(digests))).digest()
