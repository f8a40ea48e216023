"""The checkpoint being checked, with cached results that several rules need."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from mxinspect import inference
from mxinspect.checks.dtype_fix import fix_dtypes
from mxinspect.checks.finding import Fix
from mxinspect.inference import Inference, Input, Mismatch
from mxinspect.inference.shapes import InferredShapes, PartialShape, solve
from mxinspect.model import Edge, Graph, Model, NodeId
from mxinspect.progress import Progress


class Facts:
    """With no graph, `graph` is an empty one, so that rules about graphs find nothing."""

    def __init__(self, model: Model, *, quick: bool = False, progress: Progress | None = None) -> None:
        self.model, self.quick, self.progress = model, quick, progress or Progress()
        self.graph = model.graph or Graph((), ())
        self.arrays = model.arrays or ()
        self.saved = model.saved()
        self.inference: Inference | None = inference.infer(model) if model.graph else None
        self.parameters = self.inference.parameters if self.inference else {}
        self.inputs: tuple[Input, ...] = self.inference.inputs if self.inference else ()
        # Names that a rule has already reported. Later rules skip them, so that one cause gives one finding.
        self.explained: set[str] = set()

    def missing(self) -> list[str]:
        """The parameters that the params file, if there is one, has no values for."""
        if self.model.arrays is None:
            return []
        lacking = (
            name for name in self.parameters if name not in self.saved or self.saved[name].shape is None
        )
        return [name for name in lacking if name not in self.explained]

    def extra(self) -> list[str]:
        """The arrays that the graph, if there is one, does not read."""
        if self.model.graph is None:
            return []
        return [name for name in self.saved if name not in self.parameters and name not in self.explained]

    def possible_parameters(self) -> list[Input]:
        """The inputs that may really be parameters, saved under another name.

        The signs are an unused array whose name has the same ending, or that the graph reads no array at all.
        """
        endings = {name.rpartition("_")[2] for name in self.extra()}
        data = [fed for fed in self.inputs if fed.role == "data"]
        unfed = (fed for fed in data if fed.name not in self.model.inputs and fed.name not in self.explained)
        others = [fed for fed in unfed if endings and len(data) > 1 and fed.name != "data"]
        return [fed for fed in others if fed.name.rpartition("_")[2] in endings or not self.parameters]

    def mismatches(self, kind: str) -> list[Mismatch]:
        rows = self.inference.mismatches if self.inference else ()
        return [row for row in rows if row.kind == kind and row.name not in self.explained]

    def nodes_of(self, names: Iterable[str]) -> list[NodeId]:
        return [self.parameters[name] for name in names if name in self.parameters]

    @cached_property
    def dtype_fix(self) -> Fix | None:
        return fix_dtypes(self.model, self.quick)

    def declared_shapes(self) -> dict[str, PartialShape]:
        return {name: self.graph.at(node).declared_shape for name, node in self.parameters.items()}

    def parameter_shapes(self) -> dict[str, PartialShape]:
        """As saved, or else as declared."""
        usable = self.saved.keys() - self.explained
        return {
            name: self.saved[name].shape if name in usable else self.graph.at(node).declared_shape
            for name, node in self.parameters.items()
        }

    @cached_property
    def wanted_shapes(self) -> dict[str, PartialShape]:
        """What the graph alone says of each parameter's shape."""
        shapes = solve(self.graph, self.declared_shapes(), "nothing")
        return {name: shapes.shape(Edge(node[0])) for name, node in self.parameters.items()}

    @cached_property
    def shapes(self) -> InferredShapes:
        """All that follows from the parameters, whatever is fed."""
        return solve(self.graph, self.parameter_shapes())

    def sources_of(self, nodes: Iterable[int]) -> set[int]:
        """These top-level nodes, and all that they depend on."""
        found = set(nodes)
        for index in range(max(found, default=-1), -1, -1):
            if index in found:
                found.update(edge.node for edge in self.graph.nodes[index].inputs)
        return found
