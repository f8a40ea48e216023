"""How an input's values are scaled."""

from typing import NamedTuple


class PixelScaling(NamedTuple):
    """A pixel p, from 0 to 255, is fed as (p * scale - mean) / std.

    `mean` and `std` hold one number, or one each for red, green and blue.
    """

    name: str
    scale: float
    mean: tuple[float, ...] = (0.0,)
    std: tuple[float, ...] = (1.0,)


class FeatureScaling(NamedTuple):
    """The mean and the standard deviation of each feature along `axis`, for an input that is no picture."""

    mean: tuple[float, ...]
    std: tuple[float, ...]
    axis: int


Scaling = PixelScaling | FeatureScaling
