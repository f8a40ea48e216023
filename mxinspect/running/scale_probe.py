"""Runs the layers before the first BatchNorm on pictures, to see which scaling gives its saved statistics."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mxinspect.backends.interface import Program
from mxinspect.errors import RunFailed, WrongCall
from mxinspect.inference import infer
from mxinspect.inference.inputs.picture_settings import PictureLayout
from mxinspect.inference.inputs.pixel_scalings import (
    RAW,
    UNIT,
    is_large,
    made_up_pixels,
    scaled,
    usual_scalings,
)
from mxinspect.inference.inputs.scale_evidence import BatchNormProbe, Evidence
from mxinspect.model import dtypes
from mxinspect.running.runtime import Runtime
from mxinspect.running.sessions import Session
from mxinspect.running.worker import Crashed, TimedOut

_PATCHES, _PATCH_SIDE, _MARGIN = 16, 32, 2
_MADE_UP_PICTURES, _MADE_UP_SIDE = 8, 112
# Distances, as `BatchNormProbe.distance` measures them. On public checkpoints the true scaling is within
# 0.75, and the other magnitude beyond 2.3.
_FITS, _CLEAR_LEAD = 1.5, 1.0
_CLOSE = 0.25  # less than this does not outweigh a plain scaling

Pictures = Sequence[NDArray[Any]]  # each height × width × channels
Moments = tuple[NDArray[Any], NDArray[Any]]  # the mean and the variance of each channel


@dataclass(frozen=True)
class ScaleProbe:
    worker: Session
    batch_norm: BatchNormProbe
    input_name: str
    layout: PictureLayout

    def best_scaling(self, own: Pictures | None = None, channels: str = "RGB") -> Evidence | None:
        """Judged on the user's pixels, or else on made-up ones. None unless the magnitude is clear."""
        pixels = self._patches(self._made_up() if own is None else own)
        scalings, step = usual_scalings(self.layout.channels), -1 if channels == "BGR" else 1
        moments = self._moments([scaled(pixels[..., ::step], x)[..., ::step] for x in scalings])
        if moments is None:
            return None
        distances = {x: self.batch_norm.distance(*each) for x, each in zip(scalings, moments, strict=True)}
        best = min(scalings, key=lambda x: distances[x] - (_CLOSE if x in (UNIT, RAW) else 0))
        rival = min(distances[x] for x in scalings if is_large(x) != is_large(best))
        is_clear = distances[best] <= _FITS and rival >= distances[best] + _CLEAR_LEAD
        if not (is_clear and self.batch_norm.follows(moments[scalings.index(best)][1])):
            return None
        judged = "made-up pictures" if own is None else "your pictures"
        reason = f"that best fits the statistics saved in {self.batch_norm.name}, judged on {judged}"
        close = [x.name for x in scalings if x != best and distances[x] < distances[best] + _CLOSE]
        return Evidence(best, f"{reason} ({close[0]} fits about as well)" if close else reason)

    def fits(self, values: Pictures) -> bool:
        """Whether these values, as they are, come near the saved statistics."""
        moments = self._moments([self._patches(values)])
        return moments is not None and self.batch_norm.distance(*moments[0]) <= _FITS

    def _made_up(self) -> Pictures:
        height, width = self.layout.height, self.layout.width
        if self.batch_norm.takes_any_size:
            height, width = min(height, _MADE_UP_SIDE), min(width, _MADE_UP_SIDE)
        shape = (_MADE_UP_PICTURES, height, width, self.layout.channels)
        return list(made_up_pixels(shape, np.random.default_rng(0)))

    def _patch_size(self, sizes: Sequence[tuple[int, ...]]) -> tuple[int, int]:
        if not self.batch_norm.takes_any_size:
            return self.layout.height, self.layout.width
        return min(_PATCH_SIDE, *(x[0] for x in sizes)), min(_PATCH_SIDE, *(x[1] for x in sizes))

    def _patches(self, pictures: Pictures) -> NDArray[Any]:
        """Pieces from all over the pictures. Shrinking them instead would sharpen what the filters see."""
        height, width = self._patch_size([picture.shape for picture in pictures])
        random, patches = np.random.default_rng(0), []
        usable = [x for x in pictures if x.shape[0] >= height and x.shape[1] >= width]
        for number in range(_PATCHES):
            picture = usable[number % len(usable)]
            top, left = random.integers(0, [picture.shape[0] - height + 1, picture.shape[1] - width + 1])
            patches.append(picture[top : top + height, left : left + width])
        return np.stack(patches)

    def _moments(self, trials: Sequence[NDArray[Any]]) -> list[Moments] | None:
        batches = [self.layout.from_pictures(trial) for trial in trials]
        is_cropped = trials[0].shape[1:3] != (self.layout.height, self.layout.width)
        margin = _MARGIN if is_cropped else 0
        try:
            if self.batch_norm.reads_the_input:
                return [_channel_moments(batch, self.batch_norm, 0) for batch in batches]
            return self.worker.call(_measure, self.batch_norm, self.input_name, batches, margin)
        except (Crashed, TimedOut):  # the session is over, so the caller must know
            raise
        except (RunFailed, WrongCall):
            return None


def _measure(
    runtime: Runtime, batch_norm: BatchNormProbe, name: str, batches: Sequence[NDArray[Any]], margin: int
) -> list[Moments]:
    program: Program = runtime.load(batch_norm.start)
    dtype = dtypes.to_numpy(infer(batch_norm.start).inputs[0].dtype)
    outputs = (program.run({name: batch.astype(dtype)})[0] for batch in batches)
    return [_channel_moments(output, batch_norm, margin) for output in outputs]


def _channel_moments(values: NDArray[Any], batch_norm: BatchNormProbe, margin: int) -> Moments:
    if values.shape[batch_norm.axis :][:1] != batch_norm.mean.shape:
        raise RunFailed(f"{batch_norm.name} does not have a statistic for each channel.")
    values = np.moveaxis(values, batch_norm.axis, 0)
    if margin and values.ndim == 4 and min(values.shape[2:]) > 3 * margin:
        values = values[..., margin:-margin, margin:-margin]  # in a patch, zero padding weighs too much
    rows = values.reshape(len(values), -1).astype("float32", copy=False)
    with np.errstate(all="ignore"):
        return rows.mean(1).astype("float64"), rows.var(1).astype("float64")
