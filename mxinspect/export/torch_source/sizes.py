"""What is known of shapes: in the example, and whatever the sizes of the inputs are."""

from collections.abc import Mapping

from mxinspect.inference.inputs.dynamic_axes import NamedShape, dynamic_axes, named_shape, size_names
from mxinspect.inference.inputs.guessing import guess_inputs
from mxinspect.inference.shapes import parameter_shapes, solve
from mxinspect.model import Model, Tensor
from mxinspect.ops.shapes.sizes import Applied, Formula, Size, Sizes, floor_divided, smaller, stretched


class Shapes:
    def __init__(self, model: Model) -> None:
        self._graph = model.require_graph("An export")
        self._saved, self.axes = parameter_shapes(model), dynamic_axes(model)
        examples, self._example = guess_inputs(model)
        ranks = {name: (None,) * len(shape) for name, shape in examples.items()}
        self._free = solve(self._graph, self._saved | ranks, lenient=True)
        self.is_tied_to_example = False

    def example(self, tensor: Tensor) -> tuple[int, ...] | None:
        return self._example.known.get(tensor)

    def general(self, tensor: Tensor) -> Sizes | None:
        """A size is a number here only if no input can change it."""
        return self._free.of(tensor)

    def code(self, tensor: Tensor, places: Mapping[Size, str]) -> list[str] | None:
        """Each size of a tensor, as code. `places` has the code for the free sizes that are at hand."""
        general, example = self.general(tensor), self.example(tensor)
        try:
            if general is not None:
                return [_spelled(size, places) for size in general]
        except LookupError:
            pass
        self.is_tied_to_example = True
        return None if example is None else [str(size) for size in example]

    def fixed_axes(self) -> tuple[list[str], str]:
        """Those that the graph leaves dynamic but the code does not, and why."""
        if self.is_tied_to_example:
            return list(self.axes.example), "a constant's shape had to be taken from the example"
        if any(self.general(tensor) is None for tensor in self._example.known):
            ones = [name for name, size in self.axes.example.items() if size == 1]
            return ones, "a tensor's number of axes depends on which sizes are 1"
        return [], ""

    def declared(self) -> tuple[dict[str, NamedShape], list[NamedShape | None]]:
        """The shapes of the inputs and of the outputs, with a name for each dynamic axis."""
        inputs, free = self.axes.symbolic(self.fixed_axes()[0])
        shapes = solve(self._graph, self._saved | inputs, lenient=True)
        outputs = [shapes.of(head.within(())) for head in self._graph.heads]
        names = size_names(shapes, free, outputs)
        return (
            {name: named_shape(tuple(map(shapes.size, shape)), names) for name, shape in inputs.items()},
            [None if shape is None else named_shape(shape, names) for shape in outputs],
        )


def _spelled(size: Size, places: Mapping[Size, str]) -> str:
    if not isinstance(size, Formula):
        return str(size)
    if size in places:
        return places[size]
    if isinstance(size.alone, Applied):
        form = {floor_divided: "({}) // ({})", smaller: "min({}, {})", stretched: "max({}, {})"}[
            size.alone.function
        ]
        first, *others = (_spelled(argument, places) for argument in size.alone.arguments)
        for other in others:
            first = form.format(first, other)
        return f"({first})"
    if size.alone:
        raise LookupError(size)
    terms = (
        ([] if count == 1 and factors else [str(count)]) + [_spelled(x.size, places) for x in factors]
        for factors, count in size.terms.items()
    )
    return f"({' + '.join(map(' * '.join, terms))})"
