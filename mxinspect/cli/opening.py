"""The checkpoint that a command's flags describe."""

import os
from argparse import Namespace
from typing import Any

import mxinspect
from mxinspect import formats
from mxinspect.checkpoint import Checkpoint, load
from mxinspect.cli.input_flags import described_inputs
from mxinspect.cli.terminal import complain, progress_line
from mxinspect.errors import UnreadableFile, WrongCall

_SCALING = ("scale", "mean", "std", "white", "channels")


def opened(path: str, options: Namespace, params: str | None = None) -> Checkpoint:
    described = described_inputs(options)
    inputs = options.inputs or described  # a block may be built for its input's size
    checkpoint = load(path, options.params or params, inputs, epoch=options.epoch, block=options.block)
    return checkpoint.with_inputs(described if options.inputs else None).with_operators(options.operators)


def one_or_tree(options: Namespace) -> Checkpoint | None:
    """None for a tree. A folder that opens as one checkpoint is a tree only if the target ends in a slash."""
    path = options.path
    if options.params or options.block or not formats.may_hold_several(path):
        return opened(path, options)
    may_be_folder = options.command == "export" and options.to == "torch"  # even for one checkpoint
    if options.output.endswith(("/", os.sep)) and (not may_be_folder or _is_tree(path)):
        return None
    try:
        checkpoint = opened(path, options)
    except UnreadableFile:
        if _is_tree(path):
            return None
        raise
    if os.path.isdir(path) and _is_tree(path):
        name = checkpoint.check(quick=True).model.name
        complain(f"{path} opens as {name}. To take every checkpoint under it, end -o with a slash.")
    return checkpoint


def _is_tree(path: str) -> bool:
    with progress_line() as progress:
        return formats.is_tree(path, progress)


def without_samples(options: Namespace, takes_npz: bool) -> tuple[Namespace, str | None]:
    """Apart from the options to open with: pictures, and with `takes_npz` an .npz file of samples too."""
    has_pictures = bool(options.inputs) and _are_pictures(options.inputs)
    if not has_pictures and (stray := next(iter(_scaling(options)), None)):
        raise WrongCall(f"--{stray} is for pictures, and --inputs names none.")
    if has_pictures or takes_npz:
        return Namespace(**vars(options) | {"inputs": None}), options.inputs
    return options, None


def samples_for(checkpoint: Checkpoint, path: str | None, options: Namespace) -> Any:
    """What `without_samples` set apart, as the `inputs` of a call."""
    if not path or not _are_pictures(path):
        return path
    from mxinspect.inference.inputs.picture_settings import picture_settings

    name, settings = picture_settings(checkpoint.check(quick=True).model, **_scaling(options))
    return {name: mxinspect.images(path, **settings)}


def opened_to_run(options: Namespace, takes_npz: bool = False) -> tuple[Checkpoint, Any]:
    """The checkpoint, and the `inputs` to run it on. Other inputs are facts that it is opened with."""
    opening, samples = without_samples(options, takes_npz)
    checkpoint = opened(options.path, opening)
    return checkpoint, samples_for(checkpoint, samples, options)


def _scaling(options: Namespace) -> dict[str, str]:
    return {name: getattr(options, name) for name in _SCALING if getattr(options, name)}


def _are_pictures(path: str) -> bool:
    from mxinspect.formats.pictures import are_pictures  # slow to import, and most commands have no inputs

    return are_pictures(path)
