"""Image files as batches."""

from __future__ import annotations

import base64
import glob
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mxinspect.errors import UnreadableFile, WrongCall
from mxinspect.text import counted, shape_text

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL.Image import Image

SUFFIXES = (".bmp", ".gif", ".jpeg", ".jpg", ".png", ".ppm", ".tif", ".tiff", ".webp")
_THUMBNAIL_SIDE = 64


def are_pictures(path: str) -> bool:
    """Whether a path that was given for inputs means image files, and not an .npz file."""
    return os.path.isdir(path) or path.lower().endswith(SUFFIXES)


def images(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    scale: float,
    size: int | tuple[int, int] | None = None,
    mean: float | Sequence[float] = 0.0,
    std: float | Sequence[float] = 1.0,
    channels: str = "RGB",
    layout: str = "NCHW",
    batch_size: int = 1,
) -> Images:
    """Image files as `inputs`: a pixel p, from 0 to 255, becomes (p * scale - mean) / std.

    `paths` is a folder, a glob, a file or several of these. `size` is (height, width), and by default each
    file's own. `channels` is "RGB", "BGR" or "L" (grey), and `mean` and `std` are in that order.
    """
    import numpy as np

    if not isinstance(scale, Real):
        raise WrongCall(f"scale must be one number, such as 1 / 255, not {scale!r}.")
    if channels not in ("RGB", "BGR", "L") or layout not in ("NCHW", "NHWC"):
        raise WrongCall("channels must be RGB, BGR or L, and layout NCHW or NHWC.")
    sides = (size, size) if isinstance(size, int) else size
    if batch_size < 1 or (sides is not None and (len(sides) != 2 or min(sides) < 1)):
        raise WrongCall("batch_size must be at least 1, and size a number or (height, width) in pixels.")
    if {np.size(mean), np.size(std)} - {1, len(channels)} or not np.all(std):
        raise WrongCall(f"mean and std take one number, or one for each of {channels}; std cannot be 0.")
    named = [paths] if isinstance(paths, str | os.PathLike) else paths
    files = tuple(file for path in named for file in _files(os.path.expanduser(path)))
    if not files:
        raise WrongCall("paths names no image files.")
    return Images(files, scale, sides, mean, std, channels, layout, batch_size)


def _files(path: str) -> list[str]:
    if os.path.isfile(path):
        return [path]
    found = map(str, Path(path).rglob("*")) if os.path.isdir(path) else glob.glob(path, recursive=True)
    files = sorted(f for f in found if f.lower().endswith(SUFFIXES) and not Path(f).name.startswith("."))
    if not files:
        raise UnreadableFile(path, "no image files are there.", "file-missing")
    return files


@dataclass(frozen=True, repr=False)
class Images:
    """Reads its files a batch at a time, each time that it is iterated."""

    files: tuple[str, ...]
    scale: float
    size: tuple[int, int] | None
    mean: float | Sequence[float]
    std: float | Sequence[float]
    channels: str
    layout: str
    batch_size: int
    labels: tuple[int, ...] | None = None  # each file's class, where subfolders give them
    classes: tuple[str, ...] | None = None

    def __len__(self) -> int:
        return -(-len(self.files) // self.batch_size)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        import numpy as np

        for start in range(0, len(self.files), self.batch_size):
            files = self.files[start : start + self.batch_size]
            pixels = [self._read(file) for file in files]
            for file, image in zip(files, pixels, strict=True):
                if image.shape != pixels[0].shape:
                    raise WrongCall(f"{file}: its size is not that of {files[0]}; give size=(height, width).")
            batch = ((np.stack(pixels) * self.scale - self.mean) / self.std).astype("float32")
            yield np.ascontiguousarray(batch.transpose(0, 3, 1, 2)) if self.layout == "NCHW" else batch

    def _read(self, file: str) -> NDArray[Any]:
        import numpy as np

        pixels = np.atleast_3d(np.asarray(self._open(file), "float32"))
        return pixels[..., ::-1] if self.channels == "BGR" else pixels

    def _open(self, file: str) -> Image:
        import numpy as np
        from PIL import Image, ImageOps

        try:
            with Image.open(file) as opened:
                image = ImageOps.exif_transpose(opened)
                if image.mode.startswith("I"):  # 16 bits, which `convert` would clip at 255
                    image = Image.fromarray((np.asarray(image) >> 8).astype("uint8"))
                image = image.convert("L" if self.channels == "L" else "RGB")
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise UnreadableFile(file, f"it cannot be read as an image ({error}).") from None
        return image.resize(self.size[::-1], Image.Resampling.BILINEAR) if self.size else image

    def thumbnail(self, file: str) -> str:
        """A data URL of the picture in the proportions that the model gets."""
        image, png = self._open(file), io.BytesIO()
        image.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
        image.save(png, "PNG", icc_profile=None)
        return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"

    def __repr__(self) -> str:
        mean, std = (f"{x:g}" if isinstance(x, Real) else x for x in (self.mean, self.std))
        scaling = f"(pixel × {self.scale:.4g} − {mean}) / {std}"
        size = f", at {shape_text(self.size)}" if self.size else ""
        channels = "grey" if self.channels == "L" else self.channels
        return f"{counted(len(self.files), 'image file')}, {channels}, scaled as {scaling}{size}"
