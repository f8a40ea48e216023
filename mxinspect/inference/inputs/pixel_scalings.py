"""The usual scalings of pictures, and made-up pictures to apply them to."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mxinspect.model.scaling import PixelScaling

UNIT = PixelScaling("0 to 1", 1 / 255)
RAW = PixelScaling("0 to 255", 1)
_SIGNED = PixelScaling("-1 to 1", 1 / 255, (0.5,), (0.5,))
_STANDARDISED, _CENTRED = "ImageNet's standardised range", "0 to 255 less ImageNet's mean"
_FOR_COLOUR = (
    PixelScaling(_STANDARDISED, 1 / 255, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    PixelScaling(_CENTRED, 1, (123.68, 116.78, 103.94)),
)
_FOR_GREY = (
    PixelScaling(_STANDARDISED, 1 / 255, (0.449,), (0.226,)),
    PixelScaling(_CENTRED, 1, (114.8,)),
    PixelScaling("MNIST's standardised range", 1 / 255, (0.1307,), (0.3081,)),
)


def usual_scalings(channels: int) -> tuple[PixelScaling, ...]:
    return (UNIT, RAW, _SIGNED, *(_FOR_COLOUR if channels == 3 else _FOR_GREY))


def is_large(scaling: PixelScaling) -> bool:
    """The usual scalings are of two magnitudes: up to about 3, and up to a hundred or more."""
    return scaling.scale >= 1


def scaled(pixels: NDArray[Any], scaling: PixelScaling) -> NDArray[Any]:
    """`pixels` have their channels last."""
    mean, std = (np.resize(np.array(x, "float32"), pixels.shape[-1]) for x in (scaling.mean, scaling.std))
    return (pixels * np.float32(scaling.scale) - mean) / std


def made_up_pixels(shape: tuple[int, int, int, int], random: np.random.Generator) -> NDArray[Any]:
    """Count × height × width × channels, from 0 to 255, with a photograph's spectrum and contrast.

    Amplitude falls with frequency and the channels move together, so a filter responds as it would to a
    photograph. Values are squashed, not clipped, since flat areas would give pooling and ranking ties.
    """
    count, height, width, _ = shape
    rows, columns = np.meshgrid(np.fft.fftfreq(height), np.fft.fftfreq(width), indexing="ij")
    gain = np.maximum(np.hypot(rows, columns), 1 / max(height, width)) ** -1.15
    gain = (gain / np.sqrt(np.mean(gain**2)))[:, : width // 2 + 1, None]  # so the variance stays 1
    noise = random.standard_normal((count, height, width, 1)) + random.standard_normal(shape) / 3
    smooth = np.fft.irfft2(np.fft.rfft2(noise, axes=(1, 2)) * gain, (height, width), axes=(1, 2))
    return (127.5 + 127.5 * np.tanh(0.6 * smooth - 0.12)).astype("float32")
