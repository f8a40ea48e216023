"""The anchors that detection operators place at each position of a feature map."""

import math
from collections.abc import Sequence


def prior_sides(sizes: Sequence[float], ratios: Sequence[float]) -> list[tuple[float, float]]:
    """Widths and heights on a square map: each size with the first ratio, then the first with the others."""
    kinds = [(size, ratios[0]) for size in sizes] + [(sizes[0], ratio) for ratio in ratios[1:]]
    return [(size * ratio**0.5, size / ratio**0.5) for size, ratio in kinds]


def proposal_sides(
    stride: int, scales: Sequence[float], ratios: Sequence[float]
) -> list[tuple[float, float]]:
    """Widths and heights in pixels. They are rounded before they are scaled."""
    sides = []
    for ratio in ratios:
        width = math.floor(math.sqrt(math.floor(stride * stride / ratio)) + 0.5)
        sides += [(width * scale, math.floor(width * ratio + 0.5) * scale) for scale in scales]
    return sides
