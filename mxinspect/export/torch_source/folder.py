"""Puts the two files together."""

import io
import os
import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import BinaryIO

from mxinspect.export.draft import Draft
from mxinspect.export.provenance import Provenance
from mxinspect.export.torch_source.classes import Classes
from mxinspect.export.torch_source.lowering import Lowering
from mxinspect.formats.safetensors import write_safetensors
from mxinspect.formats.writing import Writer
from mxinspect.model import Model
from mxinspect.progress import Progress
from mxinspect.text import listed, printable

SOURCE, WEIGHTS = "model.py", "model.safetensors"

_HEAD = '''"""A network from an Apache MXNet checkpoint, as mxinspect exported it.

    model = load()
    {outputs} = model({inputs})
{table}
On NVIDIA GPUs from Ampere on, cuDNN multiplies float32 in TF32 by default, which can move outputs in their
third digit. For full float32, set `torch.backends.cudnn.allow_tf32 = False`.
{saving}"""'''

_AFTER_INPUTS = b"\nOn NVIDIA GPUs"

_SAVING_RECURRENT_LAYERS = """
On CUDA a recurrent layer's weights share one buffer, which `safetensors.torch.save_model` refuses. Save
`{name: x.clone() for name, x in model.state_dict().items()}` with `safetensors.torch.save_file` instead.
"""

_PLACE = f'WEIGHTS = Path(__file__).with_name("{WEIGHTS}")'

_LOAD = '''def load(weights: str | Path = WEIGHTS) -> Model:
    """The model with its saved weights, on the CPU and in evaluation mode."""
    model = Model()
    load_model(model, weights)
    return model.eval()'''

_BEFORE_HELPERS = "# What follows computes as MXNet does, where PyTorch has no operator that does the same."


def draft_folder(model: Model, target: str, progress: Progress | None) -> Draft:
    lowering = Lowering(model)
    body, inputs = lowering.top_level()
    classes = Classes(lowering.program, body, lowering.helpers.names)
    shapes, output_shapes = lowering.shapes.declared()
    code = "\n\n\n".join([_PLACE, *classes.sources, _LOAD])
    imports, helpers = lowering.helpers.needed_by(code)
    rows = {
        name: f"{item.dtype}, {' x '.join(map(str, shapes[item.name])) or 'a scalar'}"
        + ("; zeros if it is left out" if value in body.defaults else "")
        for name, item, value in zip(classes.input_names, inputs, body.inputs, strict=True)
    }
    head = _HEAD.format(
        outputs="output" if len(body.outputs) == 1 else "outputs",
        inputs=", ".join(rows) if len(rows) < 5 else "*inputs",
        saving=_SAVING_RECURRENT_LAYERS if re.search(r"\bnn\.(LSTM|GRU|RNN)\(", code) else "",
        table="".join(_table(rows)),
    )
    parts = [f"{head}\n\n{imports}\n\n{code}", *([_BEFORE_HELPERS, *helpers] if helpers else [])]
    source = ("\n\n\n".join(parts) + "\n").encode()
    files: dict[str, Writer] = {
        os.path.join(target, SOURCE): lambda file: file.write(source),
        os.path.join(target, WEIGHTS): partial(write_safetensors, classes.arrays, progress=progress),
    }
    notes = []
    if copied := [op for op, function in lowering.copied.items() if f"{function}(" in code]:
        notes.append(f"{SOURCE} carries a function for each of {listed(copied, 8)}.")
    outputs = {f"output{number}": shape for number, shape in enumerate(output_shapes) if shape is not None}
    draft = Draft(files, {x.name: shapes[x.name] for x in inputs}, tuple(map(printable, notes)), outputs)
    paths = classes.module_paths()
    tensors = {tensor: paths[value] for tensor, value in lowering.values.items() if value in paths}
    draft = draft._replace(tensors=tensors, annotated=partial(_annotated, os.path.join(target, SOURCE)))
    return draft.with_fixed(lowering.shapes.axes, *lowering.shapes.fixed_axes())


def _annotated(path: str, files: Mapping[str, Writer], provenance: Provenance) -> dict[str, Writer]:
    """The source is written last, so that the checkpoint is hashed while the weights are written."""

    def write(file: BinaryIO) -> None:
        files[path](source := io.BytesIO())
        text = "".join(
            f"\n{title}:\n" + "".join(map(_in_docstring, lines)) for _, title, lines in provenance.sections()
        )
        file.write(source.getvalue().replace(_AFTER_INPUTS, text.encode() + _AFTER_INPUTS, 1))

    return {name: files[name] for name in files if name != path} | {path: write}


def _in_docstring(line: str) -> str:
    """The dash keeps text from the checkpoint from being read as the line of an input."""
    escaped = line.replace("\\", "\\\\").replace('"', '\\"')
    return f"    - {escaped}\n"


def _table(rows: Mapping[str, str]) -> Iterator[str]:
    if rows:
        yield "\nIts inputs:\n"
    yield from (f"    {name}: {text}\n" for name, text in rows.items())
