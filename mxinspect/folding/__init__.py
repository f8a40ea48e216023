"""Folds a graph into blocks within blocks, so that each level is short enough to read.

Names come first, because they are how the author thinks of the model. Structure does the rest.
"""

from mxinspect.folding import structure
from mxinspect.folding.blocks import CASTS, Block, Flow, Part, cards_of, is_layer, words_of
from mxinspect.folding.scopes import by_scope

__all__ = [
    "CASTS",
    "MOST_PARTS",
    "Block",
    "Flow",
    "Part",
    "by_scope",
    "cards_of",
    "inside",
    "is_layer",
    "shortened",
    "words_of",
]

MOST_PARTS = 20
MOST_IN_A_ROW = 40  # a longer list is still easy to read if its blocks are equal


def shortened(flow: Flow, parts: list[Part], most: int) -> list[Part]:
    """At most `most` parts that hold the same cards."""
    for step in (
        structure.units,
        structure.equal_neighbours,
        structure.periods,
        structure.periods,
        structure.periods,
    ):
        if len(parts) > most:
            parts = step(flow, parts)
    if len(parts) == 1 and isinstance(parts[0], Block):
        return _contents(flow, parts[0], most, most)
    return structure.narrow_cuts(flow, parts, most) if len(parts) > most else parts


def inside(flow: Flow, block: Block) -> list[Part]:
    """What a block shows when it is opened."""
    if block.repeats:
        return _contents(flow, block, MOST_PARTS, MOST_IN_A_ROW)
    if len(block.parts) > MOST_PARTS:
        row = structure.units(flow, block.parts)
        if len(row) <= MOST_IN_A_ROW and len({flow.form(part) for part in row}) <= 3:
            return row
    return shortened(flow, block.parts, MOST_PARTS)


def _contents(flow: Flow, block: Block, most: int, most_copies: int) -> list[Part]:
    if not block.repeats:
        return shortened(flow, block.parts, most)
    return block.parts if len(block.parts) <= most_copies else structure.grouped_copies(block.parts, most)
