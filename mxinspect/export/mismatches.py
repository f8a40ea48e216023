"""Why an export differs from the reference: the layer, the cause, and whether the export is to blame."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cached_property
from typing import NamedTuple

from mxinspect import inference
from mxinspect.backends.interface import Feeds
from mxinspect.backends.wording import node_text
from mxinspect.compare.batches import Batch
from mxinspect.compare.judge import Figures, Judge, plain_error
from mxinspect.compare.layer_errors import layer_errors, layers_of
from mxinspect.compare.layers.comparison import RUINED
from mxinspect.compare.layers.matching import only_converts
from mxinspect.compare.measure import Outputs, error_between, finite_span, widened
from mxinspect.compare.programs import ModelProgram, Program
from mxinspect.compare.sensitivity import logits_of
from mxinspect.compare.ties import past_ties, rankings, reranked
from mxinspect.compare.tolerances import default_tolerance
from mxinspect.errors import RunFailed
from mxinspect.export.file_program import FileProgram, Reexported
from mxinspect.export.reference import Reference
from mxinspect.model import Edge, dtypes
from mxinspect.progress import Progress
from mxinspect.running.first_fault import first_at_fault
from mxinspect.text import error_text, listed, rounded_up, shape_text

_NUDGE = 1e-6  # a few roundings of float32
_SLACK = (
    10  # times the tolerance, for what is not judged itself: an inner layer, or another engine's rounding
)


class Ran(NamedTuple):
    """One batch, through both sides."""

    feeds: Feeds
    got: Outputs
    expected: Outputs
    figures: Figures

    @property
    def error(self) -> float:
        return plain_error([self.figures])


class Fault(NamedTuple):
    name: str  # of the node
    sentence: str
    is_ranking: bool = False


class Mismatches:
    def __init__(
        self, files: FileProgram, reference: Reference, limit: float, is_foreign: bool, progress: Progress
    ) -> None:
        self.files, self.reference, self.limit = files, reference, limit
        self.is_foreign, self.progress = is_foreign, progress
        self._own_dtypes = set(inference.infer(files.model).dtypes.values())

    @cached_property
    def narrower_dtype(self) -> str | None:
        """Of somebody's file that was narrowed or quantized after it left the checkpoint."""
        found = set(self.files.dtypes if self.is_foreign else ()) - self._own_dtypes
        return min(found & {*dtypes.NARROW, "int8", "uint8", "int4", "uint4"}, default=None)

    @cached_property
    def _cast(self) -> ModelProgram | None:
        """The narrow checkpoint itself, on the reference's engine."""
        is_narrow = not self._own_dtypes.isdisjoint(dtypes.NARROW)
        return ModelProgram(self.reference.program.session, self.files.model) if is_narrow else None

    @cached_property
    def _as_stored(self) -> ModelProgram:
        """The same on the export's engine, which rounds each layer and has none of MXNet's lossy kernels."""
        return ModelProgram(self.files.session, self.files.model)

    def excuse(self, ran: Ran, is_extreme: bool) -> str | None:
        """Why a further trial that misses the tolerance says nothing against the export, if it does not."""
        if ran.error <= self.limit or any(
            a.shape != b.shape for a, b in zip(ran.got, ran.expected, strict=True)
        ):
            return None
        if (error := self._cast_error(ran)) is not None:
            return f"the narrow checkpoint itself {_missed(error)}"
        if not is_extreme:
            return None
        if not all(finite_span(widened(output))[2] for output in ran.expected):
            return "the original overflows"
        nudged = {
            name: x * x.dtype.type(1 + _NUDGE) if x.dtype.kind == "f" and (x % 1).any() else x
            for name, x in ran.feeds.items()
        }
        moved = error_between(self.reference.program.run(nudged), ran.expected)
        return "the original is itself unstable" if moved > min(ran.error, 1) / 10 else None

    def _cast_error(self, ran: Ran) -> float | None:
        """That of the narrow checkpoint, where it is large enough to account for the export's."""
        with suppress(RunFailed):
            if (
                self._cast
                and (error := error_between(self._cast.run(ran.feeds), ran.expected)) > min(ran.error, 1) / 2
            ):
                return error
        return None

    def hidden_ruin(self, ran: Ran, judge: Judge) -> Fault | None:
        """On a CPU a runtime may compute narrow layers in float32, and pass a file that a GPU ruins."""
        if self._cast is None or ran.error > self.limit:
            return None
        limit = max(min(_SLACK * default_tolerance(self.files.model), RUINED), self.limit)
        try:
            got = self._as_stored.run(ran.feeds)
            figures = judge.figures(got, ran.expected, Batch(0, {}))
            figures = past_ties(figures, got, self._as_stored, self.reference.layers, ran.feeds, limit)
        except RunFailed:
            return None
        narrow = Ran(ran.feeds, got, ran.expected, figures)
        if narrow.error <= limit:
            return None
        name, cause, _ = self.explain(narrow, narrow.error, self._as_stored)
        hidden = f"{self.files.session.label} computes the narrow layers wider, and so agrees"
        return Fault(name, f"{hidden}, but as they are stored the model {_missed(narrow.error)}. {cause}")

    def explain(self, ran: Ran, error: float, cast: ModelProgram | None = None) -> Fault:
        """The first layer that differs, and sentences with the cause and the next step."""
        self.progress.report("Looking for the first layer that differs")
        if cast is None and ran.error > self.limit and self._cast_error(ran) is not None:
            cast = self._cast
        program: Program = self.files if self.is_foreign else Reexported(self.files)
        program, fault = cast or program, None
        with suppress(RunFailed):  # the outputs still tell
            fault = self._first_fault(program, self.reference.layers, ran.feeds)
            if fault and fault.is_ranking:  # a tie there is no fault, but may come before one
                with closing(reranked(Reexported(self.files), self.reference.layers, ran.feeds)) as attempts:
                    later = [self._first_fault(program, x.program, x.feeds) for x in attempts]
                fault = next((x for x in later if x and not x.is_ranking), fault)
        fault = fault or self._output_fault(ran)
        accept = f"a tolerance of {rounded_up(error):g} accepts it" if error < RUINED else ""
        if cast:
            cause = "The checkpoint's narrow dtype causes this, not the translation."
            steps = ["cast the original again with a proof, on these inputs, and export that", accept]
        elif self.narrower_dtype:
            cause, steps = f"The file has {self.narrower_dtype} weights.", [accept, "keep that layer wider"]
        elif self.is_foreign:
            cause, steps = "", ["undo what changed there", "export the checkpoint again", accept]
        else:
            cause, steps = "", [accept, "`--no-proof` (prove=False) writes it as it is"]
        advice = "; or ".join(filter(None, steps))
        return Fault(
            fault.name, " ".join(filter(None, [fault.sentence, cause, f"{advice[0].upper()}{advice[1:]}."]))
        )

    def _first_fault(self, program: Program, reference: ModelProgram, feeds: Feeds) -> Fault | None:
        """Narrow layers all differ a little, so among them one that is ruined comes first."""
        limits = [RUINED, self.limit] if self._cast or self.narrower_dtype else [self.limit]
        errors: dict[Edge, float] = {}
        for portion in layer_errors(program, reference, feeds, layers_of(program.graph)):
            errors |= portion
            if any(error > limits[0] for error in portion.values()):
                break
        return next(filter(None, (self._fault(errors, dict.fromkeys(errors, x)) for x in limits)), None)

    def _fault(self, errors: dict[Edge, float], limits: dict[Edge, float]) -> Fault | None:
        graph = self.files.graph
        first = first_at_fault(graph, {edge for edge, error in errors.items() if error > limits[edge]})
        if first is None:
            return None
        how = (
            f"by {error_text(errors[first])}"
            if math.isfinite(errors[first])
            else "in shape, or by NaN or inf"
        )
        sentence = f"The first layer that differs is {node_text(graph, (first.node,))}, {how}."
        sources = ((x, graph.nodes[x.node]) for x in graph.nodes[first.node].inputs)
        hidden = [x for x, node in sources if x not in errors and node.inputs and not only_converts(node)]
        if hidden:
            names = listed(node_text(graph, (edge.node,)) for edge in hidden)
            sentence += f" The file does not show {names}, just before it."
        if is_ranking := first.node in rankings(graph):
            sentence += " It ranks or rounds its input, so a tie there could be the cause."
        return Fault(graph.nodes[first.node].name, sentence, is_ranking)

    def _output_fault(self, ran: Ran) -> Fault:
        graph, gaps = self.files.graph, ran.figures.gaps
        number = max(range(len(gaps)), key=lambda each: gaps[each].error)
        node, got, wanted = graph.heads[number].node, ran.got[number], ran.expected[number]
        how = f"differs by {error_text(gaps[number].error)}"
        if got.shape != wanted.shape:
            how = f"is {shape_text(got.shape)}, where the original's is {shape_text(wanted.shape)}"
        elif not math.isfinite(gaps[number].error):
            how = "holds NaN or inf, or values where the original's is all zeros"
        sentence = f"The output {node_text(graph, (node,))} {how}; the file shows no earlier layer that does."
        return Fault(graph.nodes[node].name, sentence)

    def inner_fault(self, feeds: Feeds, saturated: Sequence[int] | None) -> tuple[int, Fault | None]:
        """Compares these outputs' logits, or else every layer. Returns how many, and the first at fault."""
        self.progress.report("Comparing the inner layers")
        graph, reference = self.files.graph, self.reference.layers
        logits = logits_of(graph)
        unstable = set(rankings(graph))  # an order may differ where no output shows it
        for index, node in enumerate(graph.nodes):
            if any(edge.node in unstable for edge in node.inputs):
                unstable.add(index)
        inner = [edge for edge in layers_of(graph) if edge.node not in unstable and edge not in graph.heads]
        wanted = [logits[number] for number in saturated or () if number in logits]
        errors: dict[Edge, float] = {}
        with suppress(RunFailed):
            for edges in ([edge for edge in inner if edge in wanted], inner):
                for portion in layer_errors(self.files, reference, feeds, edges):
                    errors |= portion
                if wanted and errors.keys() >= set(wanted):
                    break
        limits = {x: self.limit * (1 if x in logits.values() else _SLACK) for x in errors}
        return len(errors), self._fault(errors, limits)


def _missed(error: float) -> str:
    return f"is off by {error_text(error)}" if math.isfinite(error) else "gives NaN or inf"
