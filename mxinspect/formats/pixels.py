"""One image file as pixels from 0 to 255, whatever its depth and its transparency."""

from __future__ import annotations

import os
from functools import cache
from typing import TYPE_CHECKING, Any

from mxinspect.errors import UnreadableFile, WrongCall

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL.Image import Image
    from PIL.ImageFile import ImageFile

# Pillow recognises these, but has no decoder for them, or hands them to another program.
_NOT_DECODED = {"BUFR", "EPS", "GRIB", "HDF5", "IPTC", "MPEG", "WMF"}
_OUR_ENDINGS = {".json", ".npz", ".params", ".py", ".txt"}  # told apart without importing Pillow
_TIFF_BITS_PER_SAMPLE = 258
_WHITE_12_BITS, _WHITE_16_BITS = 4095, 65535


@cache
def _formats() -> dict[str, str]:
    """Pillow's name for each format that it decodes, by file ending."""
    from PIL import Image

    known = Image.registered_extensions()
    return {end: name for end, name in known.items() if name in Image.OPEN and name not in _NOT_DECODED}


def is_picture_name(path: str) -> bool:
    ending = os.path.splitext(path)[1].lower()
    return ending not in _OUR_ENDINGS and ending in _formats()


def read_pixels(file: str, grey: bool, size: tuple[int, int] | None, white: float | None) -> NDArray[Any]:
    """Height × width × channels, in float32. `white` is the stored value that becomes 255."""
    import numpy as np
    from PIL import Image, ImageOps

    try:
        with Image.open(file, formats=sorted(set(_formats().values()))) as opened:
            was_narrowed = _loses_low_byte(opened)  # known only until the file is decoded
            image = ImageOps.exif_transpose(opened)
            if image.mode.startswith(("I", "F")):
                image, factor = _deep_grey(file, image, _declared_white(opened), white), 1.0
            else:
                factor = _narrowed_factor(file, image, white) if was_narrowed else 255 / (white or 255)
                image = _on_white(image).convert("L" if grey else "RGB")
    except WrongCall:
        raise
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UnreadableFile(file, f"it cannot be read as an image ({error}).") from None
    if size:
        image = image.resize(size[::-1], Image.Resampling.BILINEAR)
    pixels = np.atleast_3d(np.asarray(image, "float32")) * np.float32(factor)
    return np.broadcast_to(pixels, (*pixels.shape[:2], 1 if grey else 3))


def _on_white(image: Image) -> Image:
    from PIL import Image

    if not image.has_transparency_data:
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))


def _declared_white(opened: ImageFile) -> int | None:
    """None for floats and for 32 bits, where no range is usual."""
    if opened.mode.startswith("I;16"):
        bits = getattr(opened, "tag_v2", {}).get(_TIFF_BITS_PER_SAMPLE, (16,))[0]
        return 2 ** int(bits) - 1
    return _WHITE_16_BITS if opened.mode == "I" and opened.format in ("PNG", "PPM") else None


def _deep_grey(file: str, image: Image, declared: int | None, white: float | None) -> Image:
    """In floats from 0 to 255. Pillow's own conversion would clip the values, not scale them."""
    import numpy as np
    from PIL import Image

    values = np.asarray(image, "float64")
    if not np.isfinite(values).all():
        raise WrongCall(f"{file}: it holds NaN or inf. Replace those pixels.")
    low, high = values.min(), values.max()
    if white is None:
        # Scanners and cameras store 12 bits in 16, and nothing in the file tells that from a dark picture.
        is_ambiguous = declared == _WHITE_16_BITS and 0 < high <= _WHITE_12_BITS
        white = 1 if image.mode == "F" and 0 <= low <= high <= 1 else declared
        if white is None or is_ambiguous:
            raise WrongCall(
                f"{file}: its values run from {low:g} to {high:g}, and it does not say which is white. "
                "State that with white= or --white, such as 4095 for 12 bits or 65535 for 16."
            )
    if "transparency" in image.info:
        values = np.where(values == image.info["transparency"], white, values)
    return Image.fromarray((values * 255 / white).astype("float32"))


def _loses_low_byte(opened: ImageFile) -> bool:
    """Whether it has 16 bits for each of several channels, of which Pillow keeps the upper 8."""
    return any(ending in str(tile[3]) for tile in opened.tile for ending in (";16B", ";16L", ";16N"))


def _narrowed_factor(file: str, image: Image, white: float | None) -> float:
    import numpy as np

    if white != _WHITE_16_BITS and np.asarray(image.convert("RGB")).max() <= _WHITE_12_BITS >> 8:
        raise WrongCall(
            f"{file}: it uses at most 12 of its 16 bits, and colour is read from the upper 8 only. "
            "Convert it to 8 bits, or give white=65535 or --white 65535 if it really is that dark."
        )
    return _WHITE_16_BITS / (white or _WHITE_16_BITS)
