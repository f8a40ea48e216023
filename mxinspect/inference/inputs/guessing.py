"""Shapes for the inputs that the user did not describe.

Shape inference works back from the arrays to each input's axes, and leaves conditions on the sizes that stay
free. Only where no operator tells how many axes an input has are several numbers tried.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from mxinspect.errors import RunFailed, WrongCall
from mxinspect.inference.caching import cached_by_model
from mxinspect.inference.infer import infer
from mxinspect.inference.inputs.free_sizes import USUAL_SIZES, choose_sizes
from mxinspect.inference.inputs.stated_shapes import origin_notes, stated_shapes
from mxinspect.inference.result import Input
from mxinspect.inference.shapes import Conflict, InferredShapes, PartialShape, parameter_shapes, solve
from mxinspect.model import Graph, Model, Tensor
from mxinspect.ops.shapes.call import BATCH, FEATURES
from mxinspect.text import listed, printable, shape_text

Shape = tuple[int, ...]
Known = Mapping[str, PartialShape]

_LIKELY_RANKS = (2, 1, 3, 4, 5)
# Each trial infers the whole graph, so a large graph gets fewer of them.
_MOST_NODE_VISITS = 400_000
_MOST_STATED_RETRIES = 8


class Shapes(NamedTuple):
    inputs: dict[str, Shape]
    tensors: dict[Tensor, Shape]  # of the top-level graph; one that cannot be worked out is absent


class ShapesDoNotFit(RunFailed, WrongCall):
    """Either the inputs' shapes or the checkpoint may be at fault."""


def guess_shapes(model: Model) -> Shapes:
    inputs, shapes = guess_inputs(model)
    return Shapes(
        dict(inputs), {tensor: shape for tensor, shape in shapes.known.items() if len(tensor.node) == 1}
    )


@cached_by_model
def guess_inputs(model: Model) -> tuple[dict[str, Shape], InferredShapes]:
    """A shape for every input, as given, stated in a file or guessed, and all that follows from them."""
    graph = model.require_graph("Inferring shapes")
    inputs = infer(model).inputs
    names = [item.name for item in inputs]
    if strangers := [name for name in model.inputs if name not in names]:
        raise WrongCall(
            printable(f"The graph has no input called {listed(strangers)}; it has {listed(names)}.")
        )
    found = {name: spec.shape for name, spec in model.inputs.items() if spec.shape is not None}
    arrays = parameter_shapes(model)
    # The batch size of one input is likely another's too.
    batch = next((found[x.name][0] for x in inputs if x.role == "data" and found.get(x.name)), 1)
    data = [item for item in inputs if item.role == "data" and item.name not in found]
    stated = {name: shape.sizes for name, shape in stated_shapes(model).items()}
    guessed, shapes = _Search(graph, data, batch, stated).best(arrays, found)
    found |= guessed
    # Labels and states mostly follow from the data; the few that do not are guessed in their turn.
    others = [item for item in inputs if item.name not in found]
    if any(Tensor(item.node) not in shapes.known for item in others):
        guessed, shapes = _Search(graph, others, batch, {}).best(arrays, found)
    return {x.name: found.get(x.name, shapes.known.get(Tensor(x.node), ())) for x in inputs}, shapes


def stated_shape_notes(model: Model) -> list[str]:
    """For a proof: what became of the shapes that a file states."""
    if not stated_shapes(model):
        return []
    try:
        shapes = guess_inputs(model)[0]
    except ShapesDoNotFit:  # the run reports it
        return []
    return origin_notes(model, {name: shapes[name] for name in stated_shapes(model)})


class _Search:
    def __init__(self, graph: Graph, items: Sequence[Input], batch: int, stated: Known) -> None:
        self.stated = stated
        self.graph, self.items, self.sizes = graph, items, {**USUAL_SIZES, BATCH: batch}
        self.trials_left = max(12, min(200, _MOST_NODE_VISITS // (len(graph.nodes) or 1)))

    def best(self, arrays: Known, given: Mapping[str, Shape]) -> tuple[dict[str, Shape], InferredShapes]:
        """The first guess that fits. If none does, the error names the one that got furthest."""
        failures: list[tuple[Conflict, dict[str, Shape]]] = []
        for guess in self._guesses({**arrays, **given}) if self.items else [{}]:
            if all(guess != earlier for _, earlier in failures):
                shapes = solve(self.graph, {**arrays, **given, **guess}, lenient=True)
                if not shapes.conflicts:
                    return guess, shapes
                failures.append((shapes.conflicts[0], guess))
        conflict, guess = max(failures, key=lambda failure: failure[0].node)
        node = self.graph.at(conflict.node)
        fed = (
            listed(f"{name} {shape_text(shape)}" for name, shape in {**given, **guess}.items()) or "no inputs"
        )
        fault = f"{fed}, the shapes do not fit at {node.name} ({node.op}): it {conflict.reason}."
        if not guess:
            raise ShapesDoNotFit(printable(f"With {fault}"))
        advice = "Give the shape, or check the saved arrays' shapes. The closest guess failed"
        raise ShapesDoNotFit(printable(f"No shape was found for {listed(guess)}. {advice}: with {fault}"))

    def _guesses(self, known: Known) -> Iterator[dict[str, Shape]]:
        declared = {item.name: item.shape for item in self.items if item.shape}
        # A training batch of images would only make the test slow.
        lighter = {name: (None, *shape[1:]) if len(shape) >= 4 else shape for name, shape in declared.items()}
        # One stated shape that does not fit is no reason to drop the others.
        but_one = [{x: y for x, y in self.stated.items() if x != name} for name in self.stated]
        hints = [self.stated, *but_one[:_MOST_STATED_RETRIES]]
        starts: list[Known] = [*({**lighter, **hint} for hint in hints), lighter, declared, {}]
        budget = self.trials_left
        for start in (start for number, start in enumerate(starts) if start not in starts[:number]):
            for assume in ("likely", "defaults"):
                self.trials_left = budget
                yield from map(self._filled_in, self._with_ranks({**known, **start}, assume))

    def _with_ranks(self, known: Known, assume: Literal["likely", "defaults"]) -> Iterator[InferredShapes]:
        """Inferences in which every input has its axes, the likeliest first."""
        self.trials_left -= 1
        shapes = solve(self.graph, known, assume, lenient=True)
        lacking = [item.name for item in self.items if shapes.of(Tensor(item.node)) is None]
        if not lacking or shapes.conflicts or self.trials_left <= 0:
            yield shapes
            return
        # One input's axes may tell another's, so they go one by one if there is time for that.
        chosen = lacking[:1] if len(lacking) < self.trials_left else lacking
        for rank in _LIKELY_RANKS:
            if self.trials_left > 0:
                yield from self._with_ranks({**known, **dict.fromkeys(chosen, (None,) * rank)}, assume)

    def _filled_in(self, shapes: InferredShapes) -> dict[str, Shape]:
        tensors = {item.name: Tensor(item.node) for item in self.items}
        value_of = choose_sizes(shapes, shapes.letters(tensors.values(), usual_first=True), self.sizes)
        unranked = (self.sizes[BATCH], self.sizes[FEATURES])
        return {
            name: unranked if (shape := shapes.of(tensor)) is None else tuple(map(value_of, shape))
            for name, tensor in tensors.items()
        }
