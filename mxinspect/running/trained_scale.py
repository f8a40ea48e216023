"""Puts a model's inputs at the scale that it was trained on, and says how that is known."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mxinspect import inference
from mxinspect.errors import RunFailed, UnreadableFile, WrongCall
from mxinspect.formats.pictures import Images
from mxinspect.inference.inputs.guessing import guess_inputs
from mxinspect.inference.inputs.picture_settings import PictureLayout, picture_layout
from mxinspect.inference.inputs.pixel_scalings import RAW, UNIT, is_large
from mxinspect.inference.inputs.scale_evidence import Evidence, first_batch_norm, leading_arithmetic
from mxinspect.model import InputSpec, Model, dtypes
from mxinspect.model.scaling import FeatureScaling
from mxinspect.running.scale_probe import ScaleProbe
from mxinspect.running.sessions import Session
from mxinspect.text import counted, listed, printable, range_text

_MOST_PICTURES = 16
_LEAST_FLAT_SIDE = 20  # a shorter row is more likely features than a flattened picture
# Values are far from a scaling when they are of the other magnitude.
_SMALL_AT_MOST, _LARGE_AT_LEAST, _FAR_RATIO = 4, 32, 30


class Scaled(NamedTuple):
    model: Model
    notes: list[str]  # what was chosen, and on what evidence
    warnings: list[str]  # where the user's values or stated scaling are far from that evidence


def at_trained_scale(worker: Session, model: Model) -> Scaled:
    """The model with a scaling on each input that will be made up, and on pictures that state none.

    Only the few layers before the first BatchNorm are run. Whatever fails there is just no evidence.
    """
    chooser = _Chooser(worker, model)
    shapes = _input_shapes(model)
    specs = dict(model.inputs)
    for item in inference.infer(model).inputs:
        spec = model.inputs.get(item.name, InputSpec())
        if isinstance(spec.pictures, Images):
            specs[item.name] = chooser.for_pictures(item, spec, spec.pictures)
        elif item.role == "data" and item.dtype in dtypes.FLOATS and item.name in shapes:
            chosen = chooser.for_array(item, spec, shapes[item.name])
            if chosen is not spec:
                specs[item.name] = chosen
    is_changed = any(spec is not model.inputs.get(name) for name, spec in specs.items())
    notes, warnings = (list(map(printable, lines)) for lines in (chooser.notes, chooser.warnings))
    return Scaled(model._replace(inputs=specs) if is_changed else model, notes, warnings)


def _input_shapes(model: Model) -> dict[str, tuple[int, ...]]:
    given = {name: spec.shape for name, spec in model.inputs.items() if spec.shape is not None}
    if all(item.name in given for item in inference.infer(model).inputs if item.role == "data"):
        return given
    try:
        return guess_inputs(model)[0]
    except (RunFailed, WrongCall):  # the run itself reports it
        return given


class _Chooser:
    def __init__(self, worker: Session, model: Model) -> None:
        self.worker, self.model = worker, model
        self.notes: list[str] = []
        self.warnings: list[str] = []

    def for_pictures(self, item: inference.Input, spec: InputSpec, pictures: Images) -> InputSpec:
        if pictures.skipped:
            names = listed(map(os.path.basename, pictures.skipped))
            self.notes.append(
                f"Skipped {counted(len(pictures.skipped), 'file')} of no image format: {names}."
            )
        layout = picture_layout(spec.shape or (), pictures.layout)
        evidence, probe = self._evidence(item, layout)
        own = _sample(pictures) if probe else []
        if probe:
            evidence = probe.best_scaling(own, pictures.channels) or probe.best_scaling()
        if pictures.scale is not None:
            ends = pictures.scaled(np.array([[0.0], [255.0]]))
            if (
                evidence
                and _is_far(ends, evidence)
                and not (probe and probe.fits([*map(pictures.scaled, own)]))
            ):
                self.warnings.append(
                    f"The stated scaling gives {item.name} values from {_range(ends)}, but the model seems "
                    f"to take {evidence.scaling.name}: {evidence.reason}. Leave out scale, mean and std to "
                    "use that."
                )
            return spec
        if evidence:
            self.notes.append(f"Pictures for {item.name} are scaled to {_described(evidence)}.")
        else:
            self.notes.append(
                f"Pictures for {item.name} are scaled to {UNIT.name}, which is only a default: the "
                "checkpoint does not show its training scale. State the scale if you know it."
            )
        pictures = pictures.with_scaling(evidence.scaling if evidence else UNIT)
        return spec._replace(values=next(iter(pictures)), pictures=pictures)

    def for_array(self, item: inference.Input, spec: InputSpec, shape: tuple[int, ...]) -> InputSpec:
        layout = picture_layout(shape)
        if layout is None or (layout.order == "flat" and layout.height < _LEAST_FLAT_SIDE):
            return self._for_features(item, spec, shape)
        evidence, probe = self._evidence(item, layout)
        evidence = probe.best_scaling() if probe else evidence
        if spec.values is not None:
            values = spec.values.astype("float32", copy=False)
            own = list(layout.to_pictures(values)[:_MOST_PICTURES])
            if evidence and _is_far(values, evidence) and not (probe and probe.fits(own)):
                self.warnings.append(
                    f"{item.name} holds values from {_range(values)}, but the model seems to take "
                    f"{evidence.scaling.name}: {evidence.reason}. Check how the inputs were scaled."
                )
            return spec
        if evidence:
            self.notes.append(f"Made-up pictures for {item.name} are scaled to {_described(evidence)}.")
            return spec._replace(scaling=evidence.scaling)
        if layout.order != "flat":
            self.notes.append(
                f"Made-up values for {item.name} are noise from 0 to 1, which is only a default: the "
                "checkpoint does not show its training scale."
            )
            return spec
        return self._for_features(item, spec, shape)

    def _evidence(
        self, item: inference.Input, layout: PictureLayout | None
    ) -> tuple[Evidence | None, ScaleProbe | None]:
        """What is known without a run, or else the probe that may find out."""
        if item.dtype == "uint8":
            return Evidence(RAW, "it is uint8"), None
        try:
            if evidence := leading_arithmetic(self.model, item.node[0]):
                return evidence, None
            found = first_batch_norm(self.model, item.node[0])
        except UnreadableFile:  # the run itself reports it
            return None, None
        return None, ScaleProbe(self.worker, found, item.name, layout) if found and layout else None

    def _for_features(self, item: inference.Input, spec: InputSpec, shape: tuple[int, ...]) -> InputSpec:
        """A BatchNorm on the input itself holds each feature's mean and variance."""
        try:
            found = first_batch_norm(self.model, item.node[0])
        except UnreadableFile:
            return spec
        if not (found and found.reads_the_input and shape[found.axis :][:1] == found.mean.shape):
            return spec
        if spec.values is None:
            self.notes.append(
                f"Made-up values for {item.name} have the mean and variance saved in {found.name}."
            )
            std = np.sqrt(found.variance)
            return spec._replace(
                scaling=FeatureScaling((*found.mean.tolist(),), (*std.tolist(),), found.axis)
            )
        size = math.sqrt(np.mean(spec.values.astype("float64") ** 2))
        trained = math.sqrt(np.mean(found.mean**2 + found.variance))
        if size and not 1 / _FAR_RATIO < size / trained < _FAR_RATIO and math.isfinite(size):
            self.warnings.append(
                f"The values of {item.name} are about {size:.3g} in size, but the statistics of {found.name} "
                f"show about {trained:.3g} in training. Check how the inputs were scaled."
            )
        return spec


def _sample(pictures: Images) -> Sequence[NDArray[Any]]:
    """From all through the files, since a folder of classes begins with just one of them."""
    step = math.ceil(len(pictures.files) / _MOST_PICTURES)
    return [pictures.pixels(file) for file in pictures.files[::step]]


def _is_far(values: NDArray[Any], evidence: Evidence) -> bool:
    low, high = float(values.min()), float(values.max())
    if not low < high:  # blank inputs are of no scale
        return False
    peak = max(-low, high)
    return peak <= _SMALL_AT_MOST if is_large(evidence.scaling) else peak >= _LARGE_AT_LEAST


def _range(values: NDArray[Any]) -> str:
    return range_text(float(values.min()), float(values.max()))


def _described(evidence: Evidence) -> str:
    return f"{evidence.scaling.name}, since {evidence.reason}"
