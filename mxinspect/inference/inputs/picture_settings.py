"""The arguments of `images` for one model, from what was typed and from the shape of its input."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

from mxinspect.errors import WrongCall
from mxinspect.inference.infer import infer
from mxinspect.inference.inputs.guessing import guess_inputs
from mxinspect.model import Model
from mxinspect.text import listed, printable, shape_text

if TYPE_CHECKING:
    from numpy.typing import NDArray


class PictureLayout(NamedTuple):
    """How an input holds pictures. Its methods convert from and to count × height × width × channels."""

    order: str  # "NCHW", "NHWC", or "flat": NCHW with each picture in one row, as a dense layer takes it
    channels: int
    height: int
    width: int

    def from_pictures(self, pictures: NDArray[Any]) -> NDArray[Any]:
        batch = (pictures if self.order == "NHWC" else pictures.transpose(0, 3, 1, 2)).copy()
        return batch.reshape(len(batch), -1) if self.order == "flat" else batch

    def to_pictures(self, batch: NDArray[Any]) -> NDArray[Any]:
        if self.order == "NHWC":
            return batch
        return batch.reshape(-1, self.channels, self.height, self.width).transpose(0, 2, 3, 1)


def picture_layout(shape: tuple[int, ...], order: str | None = None) -> PictureLayout | None:
    """None unless grey or colour pictures fit this shape. `order` settles a shape that fits both ways."""
    if len(shape) == 2:
        squares = ((count, math.isqrt(shape[1] // count)) for count in (1, 3))
        return next(
            (PictureLayout("flat", n, side, side) for n, side in squares if n * side**2 == shape[1]), None
        )
    if len(shape) == 4 and shape[1] in (1, 3) and order != "NHWC":
        return PictureLayout("NCHW", *shape[1:])
    if len(shape) == 4 and shape[3] in (1, 3):
        return PictureLayout("NHWC", shape[3], shape[1], shape[2])
    return None


def picture_settings(
    model: Model, scale: str = "", mean: str = "", std: str = "", channels: str = "", white: str = ""
) -> tuple[str, dict[str, Any]]:
    """The first input that can take pictures, and how to make them fit it. Empty text is the default."""
    shapes = guess_inputs(model)[0]
    data = {each.name: shapes[each.name] for each in infer(model).inputs if each.role == "data"}
    for name in sorted(data, key=lambda name: -len(data[name])):
        if settings := _fitting(data[name]):
            break
    else:
        takes = listed(f"{name} {shape_text(shape)}" for name, shape in data.items()) or "no data"
        advice = "If one is a picture, give its shape, such as 1x3x224x224."
        raise WrongCall(printable(f"{model.name} takes {takes}, which pictures do not fit. {advice}"))
    typed = {"scale": scale, "mean": mean, "std": std, "white": white}
    numbers = {key: _numbers(key, text) for key, text in typed.items() if text.strip()}
    return name, numbers | settings | ({"channels": channels} if channels else {})


def _fitting(shape: tuple[int, ...]) -> dict[str, Any] | None:
    layout = picture_layout(shape)
    return layout and {
        "size": (layout.height, layout.width),
        "channels": "L" if layout.channels == 1 else "RGB",
        **({"layout": "NHWC"} if layout.order == "NHWC" else {}),
        **({"batch_size": shape[0]} if shape[0] > 1 else {}),
    }


def _numbers(name: str, text: str) -> float | tuple[float, ...]:
    try:
        parts = [part.partition("/") for part in text.strip(" ()[]").replace(",", " ").split()]
        numbers = tuple(float(Fraction(above) / Fraction(below or 1)) for above, _, below in parts)
    except (ValueError, ArithmeticError):
        several = ", or one for each channel" if name in ("mean", "std") else ""
        raise WrongCall(f"{name} must be a number such as 0.5 or 1/255{several}, not {text!r}.") from None
    return numbers[0] if len(numbers) == 1 else numbers
