"""Image files as batches."""

from __future__ import annotations

import base64
import glob
import io
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mxinspect.errors import UnreadableFile, WrongCall
from mxinspect.formats.files import path_of
from mxinspect.formats.pixels import is_picture_name, read_pixels
from mxinspect.model.scaling import PixelScaling
from mxinspect.text import counted, shape_text

if TYPE_CHECKING:
    from numpy.typing import NDArray

_DEFAULT_SCALE = 1 / 255
_THUMBNAIL_SIDE = 64


def are_pictures(path: str) -> bool:
    """Whether a path that was given for inputs means image files, and not an .npz file."""
    return os.path.isdir(os.path.expanduser(path)) or is_picture_name(path)


def images(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    scale: float | None = None,
    size: int | tuple[int, int] | None = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    channels: str = "RGB",
    layout: str = "NCHW",
    batch_size: int = 1,
    white: float | None = None,
) -> Images:
    """Image files as `inputs`: a pixel p, from 0 to 255, becomes (p * scale - mean) / std.

    With none of those three, a run takes the scaling that the checkpoint was trained on. With any, the
    others default to 1/255, 0 and 1. `paths` is a folder, a glob, a file or several of these. `size` is
    (height, width), and by default each file's own. `channels` is "RGB", "BGR" or "L" (grey), and `mean` and
    `std` are in that order. `white` is the stored value that counts as 255, such as 4095 for 12 bits.
    """
    import numpy as np

    if scale is None and not (mean is None and std is None):
        scale = _DEFAULT_SCALE
    mean, std = 0.0 if mean is None else mean, 1.0 if std is None else std
    if scale is not None and not (isinstance(scale, Real) and math.isfinite(scale) and scale):
        raise WrongCall(f"scale must be one number other than 0, such as 1 / 255, not {scale!r}.")
    if white is not None and not (isinstance(white, Real) and 0 < white < math.inf):
        raise WrongCall(f"white must be one number above 0, such as 4095, not {white!r}.")
    if channels not in ("RGB", "BGR", "L") or layout not in ("NCHW", "NHWC"):
        raise WrongCall("channels must be RGB, BGR or L, and layout NCHW or NHWC.")
    sides: Any = None if size is None else tuple(size) if np.ndim(size) else (size, size)  # type: ignore[arg-type]
    counts = (batch_size, *((1, 1) if sides is None else sides))
    if len(counts) != 3 or not all(isinstance(count, int | np.integer) and count >= 1 for count in counts):
        raise WrongCall("batch_size must be at least 1, and size a number or (height, width) in pixels.")
    if {np.size(mean), np.size(std)} - {1, len(channels)} or not np.all(std):
        raise WrongCall(f"mean and std take one number, or one for each of {channels}; std cannot be 0.")
    named = [path_of(x, "paths") for x in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    listings = [_pictures_and_others(path) for path in named]
    files = tuple(file for pictures, _ in listings for file in pictures)
    if not files:
        raise WrongCall("paths names no image files.")
    skipped = tuple(file for _, others in listings for file in others)
    labels, classes = _classes(named[0], files) if len(named) == 1 else (None, None)
    return Images(
        files, scale, sides, mean, std, channels, layout, batch_size, white, labels, classes, skipped
    )


def _pictures_and_others(path: str) -> tuple[list[str], list[str]]:
    if os.path.isfile(path):
        return [path], []
    matches = _visible_files(path) if os.path.isdir(path) else glob.glob(path, recursive=True)
    found = sorted(file for file in matches if not os.path.isdir(file))
    pictures = [file for file in found if is_picture_name(file)]
    if not pictures:
        raise UnreadableFile(path, "no image files are there.", "file-missing")
    return pictures, [file for file in found if not is_picture_name(file)]


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir")  # copies and previews, not data


def _visible_files(folder: str, above: tuple[str, ...] = ()) -> Iterator[str]:
    """Links to folders are followed, unless they lead back up."""
    if (real := os.path.realpath(folder)) in above:
        return
    try:
        entries = [entry for entry in Path(folder).iterdir() if not _is_hidden(entry.name)]
    except OSError as error:
        raise UnreadableFile(folder, f"cannot be read: {error.strerror}") from None
    for entry in entries:
        yield from _visible_files(str(entry), (*above, real)) if entry.is_dir() else [str(entry)]


def _classes(folder: str, files: Sequence[str]) -> tuple[tuple[int, ...] | None, tuple[str, ...] | None]:
    """Each file's class and the classes' names, if every file is in one of several subfolders."""
    if not os.path.isdir(folder):
        return None, None
    names = sorted(x.name for x in Path(folder).iterdir() if x.is_dir() and not _is_hidden(x.name))
    homes = [Path(file).relative_to(folder).parts[0] for file in files]
    if len(names) < 2 or not set(homes) <= set(names):
        return None, None
    are_numbers = all(name.isdecimal() for name in names)
    numbers = {name: int(name) if are_numbers else place for place, name in enumerate(names)}
    return tuple(numbers[home] for home in homes), tuple(sorted(names, key=numbers.__getitem__))


@dataclass(frozen=True, repr=False)
class Images:
    """Reads its files a batch at a time, each time that it is iterated."""

    files: tuple[str, ...]
    scale: float | None  # None leaves the scaling to the checkpoint; without one, it is 1/255
    size: tuple[int, int] | None
    mean: float | Sequence[float]
    std: float | Sequence[float]
    channels: str
    layout: str
    batch_size: int
    white: float | None = None
    labels: tuple[int, ...] | None = None  # each file's class, where subfolders give them
    classes: tuple[str, ...] | None = None  # those subfolders, in the order of their numbers
    skipped: tuple[str, ...] = ()  # the files among them that are no pictures

    def __len__(self) -> int:
        return -(-len(self.files) // self.batch_size)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        import numpy as np

        for start in range(0, len(self.files), self.batch_size):
            files = self.files[start : start + self.batch_size]
            pixels = [self.pixels(file) for file in files]
            for file, image in zip(files, pixels, strict=True):
                if image.shape != pixels[0].shape:
                    raise WrongCall(f"{file}: its size is not that of {files[0]}; give size=(height, width).")
            batch = self.scaled(np.stack(pixels))
            yield np.ascontiguousarray(batch.transpose(0, 3, 1, 2)) if self.layout == "NCHW" else batch

    def pixels(self, file: str) -> NDArray[Any]:
        """Height × width × channels, from 0 to 255."""
        pixels = read_pixels(file, self.channels == "L", self.size, self.white)
        return pixels[..., ::-1] if self.channels == "BGR" else pixels

    def scaled(self, pixels: NDArray[Any]) -> NDArray[Any]:
        return ((pixels * (self.scale or _DEFAULT_SCALE) - self.mean) / self.std).astype("float32")

    def with_scaling(self, scaling: PixelScaling) -> Images:
        step = -1 if self.channels == "BGR" else 1
        mean, std = (x[0] if len(x) == 1 else x[::step] for x in (scaling.mean, scaling.std))
        return replace(self, scale=scaling.scale, mean=mean, std=std)

    def thumbnail(self, file: str) -> str:
        """A data URL of the picture in the proportions that the model gets."""
        from PIL import Image

        pixels = read_pixels(file, self.channels == "L", self.size, self.white).clip(0, 255).astype("uint8")
        image, png = Image.fromarray(pixels[..., 0] if self.channels == "L" else pixels), io.BytesIO()
        image.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
        image.save(png, "PNG")
        return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"

    def __repr__(self) -> str:
        mean, std = (f"{x:g}" if isinstance(x, Real) else x for x in (self.mean, self.std))
        scaling = f"(pixel × {self.scale:.4g} − {mean}) / {std}" if self.scale else "the checkpoint says"
        size = f", at {shape_text(self.size)}" if self.size else ""
        channels = "grey" if self.channels == "L" else self.channels
        return f"{counted(len(self.files), 'image file')}, {channels}, scaled as {scaling}{size}"
