"""What each format gives for a model: files that are ready to be written."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from mxinspect.export.provenance import Provenance
from mxinspect.formats.writing import Writer
from mxinspect.inference.inputs.dynamic_axes import DynamicAxes, NamedShape
from mxinspect.model import Tensor
from mxinspect.text import listed, printable


class Draft(NamedTuple):
    files: Mapping[str, Writer]  # by path, beside or under the target
    inputs: Mapping[str, NamedShape] = {}  # all that it is fed, in order; a dynamic axis is its name
    notes: Sequence[str] = ()
    outputs: Mapping[str, NamedShape] = {}  # likewise; one whose number of axes is unknown is left out
    guessed: str = ""  # says so, if the file takes only a size that was guessed
    replaces: Sequence[str] = ()  # files of an earlier export to this target, which go on overwrite
    tensors: Mapping[Tensor, str] = {}  # where the file has each: an ONNX tensor's name, or a module's path
    # Given the files' writers, proved or not: the same, but for also writing where the export came from.
    annotated: Callable[[Mapping[str, Writer], Provenance], Mapping[str, Writer]] | None = None

    def with_fixed(self, axes: DynamicAxes, fixed: Collection[str], cause: str) -> "Draft":
        """Says that the format had to fix these axes, though the graph takes other sizes."""

        def sizes(are_guessed: bool) -> str:
            chosen = [x for x in axes.example if x in fixed and (x in axes.guessed) == are_guessed]
            return listed((f"{name} {axes.example[name]}" for name in chosen), len(chosen))

        draft = self
        if given := sizes(are_guessed=False):
            draft = draft._replace(notes=[*self.notes, printable(f"The file takes only {given}: {cause}.")])
        if guessed := sizes(are_guessed=True):
            sentence = f"The file takes only the guessed {guessed}: {cause}. Give the shape that you need."
            draft = draft._replace(guessed=printable(sentence))
        return draft
