"""The shapes that a file beside the checkpoint states. The user's own beat them, and they beat a guess."""

from __future__ import annotations

from collections.abc import Mapping

from mxinspect.inference.infer import infer
from mxinspect.model import InputSpec, Model
from mxinspect.model.metadata import StatedShape
from mxinspect.text import listed, printable, shape_text

Shape = tuple[int, ...]


def stated_shapes(model: Model) -> dict[str, StatedShape]:
    """Of the data inputs that the user gave no shape for. A shape that is given sets the batch for all."""
    data = [item.name for item in infer(model).inputs if item.role == "data"]
    wanted = [name for name in data if model.inputs.get(name, InputSpec()).shape is None]
    stated = {name: shape for name, shape in model.metadata.shapes.items() if name in wanted}
    if wanted == data:
        return stated
    return {name: shape._replace(sizes=(None, *shape.sizes[1:])) for name, shape in stated.items()}


def followed(model: Model, chosen: Mapping[str, Shape]) -> dict[str, StatedShape]:
    """Those stated shapes that the `chosen` ones agree with."""
    return {name: x for name, x in stated_shapes(model).items() if _agree(x, chosen.get(name, ()))}


def origin_notes(model: Model, chosen: Mapping[str, Shape]) -> list[str]:
    """Where the shapes that the user did not give came from, and why a stated one was passed over."""
    used = followed(model, chosen)
    by_origin: dict[str, list[str]] = {}
    for name, shape in chosen.items():
        if name not in used:
            origin = "Guessed from the checkpoint"
        else:
            free = ", with its free sizes guessed" if None in used[name].sizes else ""
            origin = f"From {used[name].file}{free}"
        by_origin.setdefault(origin, []).append(f"{name} {shape_text(shape)}")
    notes = [f"{origin}: {listed(shapes)}." for origin, shapes in by_origin.items()]
    if chosen.keys() - used.keys():
        inputs = {item.name for item in infer(model).inputs}
        for name, (sizes, file) in model.metadata.shapes.items():
            if name not in inputs:
                notes.append(f"{file} states a shape for {name}, but the graph has no such input.")
            elif name in chosen and name not in used:
                notes.append(f"{file} states {name} {shape_text(sizes)}, which does not fit the checkpoint.")
    return list(map(printable, notes))


def _agree(stated: StatedShape, shape: Shape) -> bool:
    sizes = stated.sizes
    return len(sizes) == len(shape) and all(a in (None, b) for a, b in zip(sizes, shape, strict=True))
