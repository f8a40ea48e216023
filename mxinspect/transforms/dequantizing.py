"""A quantized or fused model as the float model that it was made from.

Nothing is rounded or clipped to a calibrated range any more. What was saved in 8 bits keeps its rounding.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NoReturn

from mxinspect import ops
from mxinspect.errors import CannotRepair
from mxinspect.inference import infer
from mxinspect.model import Array, Edge, Graph, Model, Node, edit
from mxinspect.model.graph import VARIABLE
from mxinspect.model.model import Applied
from mxinspect.model.values import saved_arrays
from mxinspect.text import counted, listed, printable
from mxinspect.transforms.passes import Rewritten, pruned
from mxinspect.transforms.pruning import variable_names
from mxinspect.transforms.unfusing import add_plain, is_fused, operand_count

# The integer that stands for the larger end of a range. MXNet's quantizer of weights multiplies by 127,
# though oneDNN's kernels divide by 127.5, so this is the nearer to the original.
_FULL_SCALE = {"int8": 127, "uint8": 255, "int32": 2**31 - 1}


def can_dequantize(graph: Graph) -> bool:
    """Whether anything in it is quantized or fused."""
    return any(_is_quantized(node) or is_fused(node) for _, node in graph.walk())


def dequantize(model: Model) -> Model:
    """In plain float operators. A model that has no others is given back as it is."""
    if not can_dequantize(model.require_graph("Dequantizing")):
        return model
    saved_arrays(model)  # a damaged params file must not end as a graph alone
    plain, description = _Dequantizer(model, needs_scales=True).run()
    applied = Applied("dequantize", f"Dequantize: {description}.")
    return plain.model._replace(applied=(*model.applied, applied))


def to_plain_floats(model: Model) -> Rewritten:
    """The pass. Given a graph with no arrays it only replaces the operators, and looks at no scale."""
    if not can_dequantize(model.require_graph("Dequantizing")):
        return Rewritten(model)
    plain, description = _Dequantizer(model, needs_scales=model.arrays is not None).run()
    return plain._replace(notes=(f"The graph was dequantized: {description}.",))


def _is_quantized(node: Node) -> bool:
    return ops.has(node, ops.QUANTIZED, ops.RESCALES)


def _keeps_scale(node: Node) -> bool:
    """Whether integers come out of it that stand for what they stood for going in."""
    return ops.has(node, ops.MOVES) and not ops.has(node, ops.CASTS) and not node.subgraphs


class _Dequantizer:
    def __init__(self, model: Model, needs_scales: bool) -> None:
        self._model, self._needs_scales = model, needs_scales
        self._graph, self._saved = model.require_graph("Dequantizing"), model.saved()
        self._inferred = infer(model)
        self._editor = edit.Editor(self._graph)
        self._restored: set[Edge] = set()  # the old tensors of integers that now hold real values
        self._values: dict[int, int] = {}  # of each replaced node, how many outputs come before its range
        self._scaled: dict[tuple[Edge, float], Edge] = {}  # a shared weight stays one array
        self._arrays: list[Array] = []

    def run(self) -> tuple[Rewritten, str]:
        """With a clause that says what was done. The ranges have no counterpart in the new graph."""
        graph, editor = self._graph, self._editor
        for index in sorted(graph.visiting_order()):
            node = editor.visit(index)
            if _is_quantized(node) or is_fused(node):
                self._replace(node)
            else:
                self._keep(node)
        heads = [head for head in graph.heads if not self._is_range(head)]
        if not heads:
            self._refuse("its only outputs are the ranges of quantized tensors")
        plain = pruned(self._model, editor.finish(map(editor.follow, heads)))
        if self._arrays:
            names = {array.name for array in self._arrays}
            plain = plain._replace(model=edit.replace_arrays(plain.model, names, self._arrays))
        return plain, self._description(len(graph.heads) - len(heads))

    def _is_range(self, edge: Edge) -> bool:
        return edge.node in self._values and edge.output >= self._values[edge.node]

    def _dtype(self, edge: Edge) -> str | None:
        return self._inferred.dtypes.get(edge.within(()))

    def _keep(self, node: Node) -> None:
        if any(map(can_dequantize, node.subgraphs)):
            self._refuse(f"{node.name} ({node.op}) has quantized or fused nodes in a subgraph")
        for position, edge in enumerate(node.inputs):
            is_raw = edge in self._restored and not ops.reads_only_shape(node, position)
            if self._is_range(edge) or (is_raw and (position > 0 or not _keeps_scale(node))):
                source = self._graph.nodes[edge.node].name
                self._refuse(f"{node.name} ({node.op}) reads the raw integers or the range of {source}")
            if is_raw:
                outputs = self._inferred.signatures[self._editor.node_id].outputs
                self._restored.update(Edge(self._editor.index, number) for number in range(len(outputs)))
        self._editor.put(self._editor.rewired(node))

    def _replace(self, node: Node) -> None:
        editor, count = self._editor, operand_count(node)
        # Intel's own builds have further attributes, and some of them hide a ReLU.
        if not ops.has(node, ops.RESCALES) and (refused := ops.bad_attributes(node)):
            self._refuse(f"{node.name} ({node.op}) has an attribute that MXNet 1.9.1 refuses: {refused[0]}")
        if len(node.inputs) < count or any(map(self._is_range, node.inputs[:count])):
            self._refuse(f"{node.name} ({node.op}) does not have the inputs that it needs")
        if ops.has(node, ops.FUSED) and not node.subgraphs and not ops.OPERATORS[node.op].plain:
            self._refuse(f"{node.name} ({node.op}) has lost the subgraph that says what it computes")
        given = map(editor.follow, node.inputs[:count])
        outputs = add_plain(editor, node, list(self._operands(node, count) if _is_quantized(node) else given))
        for number, edge in enumerate(outputs):
            editor.redirect(Edge(editor.index, number), edge)
        self._values[editor.index] = len(outputs)
        if _is_quantized(node) and self._dtype(Edge(editor.index)) in _FULL_SCALE:
            self._restored.add(Edge(editor.index))

    def _operands(self, node: Node, count: int) -> Iterator[Edge]:
        """In real values. After the operands come a minimum and a maximum for each that is quantized."""
        ports, ranges = self._inferred.signatures[self._editor.node_id].inputs, node.inputs[count:]
        for edge, port in zip(node.inputs[:count], ports, strict=False):
            dtype = port.type if port.type in _FULL_SCALE else self._dtype(edge)
            if port.is_index or (dtype not in _FULL_SCALE and edge not in self._restored):
                yield self._editor.follow(edge)
                continue
            pair, ranges = ranges[:2], ranges[2:]
            if edge in self._restored:
                yield self._editor.follow(edge)
            else:
                yield self._in_float(edge, self._scale(node, edge, pair, _FULL_SCALE[str(dtype)]))

    def _scale(self, node: Node, edge: Edge, pair: tuple[Edge, ...], full_scale: int) -> float:
        """What 1 stands for, in a tensor of integers that is saved or fed."""
        if not self._needs_scales:
            return 1.0
        if ops.has(node, ops.PASSES_ON):  # a quantizer passes such data on, under its own range if it has one
            ends = [node.number(f"{end}_calib_range") for end in ("min", "max")]
            return 1.0 if None in ends else max(map(abs, ends)) / full_scale
        lacks = f"the scale of {self._graph.nodes[edge.node].name}, which {node.name} reads, is missing"
        if len(pair) < 2 or ops.has(node, ops.RECURRENT):
            self._refuse(f"{lacks}: the graph gives it no range")
        bounds = [self._graph.nodes[end.node] for end in pair]
        if absent := [end.name for end in bounds if not end.is_variable or end.name not in self._saved]:
            where = "no params file was found" if self._model.arrays is None else "no array holds it"
            self._refuse(f"{lacks}: it comes from {listed(absent)}, and {where}")
        ends = [self._saved[end.name].values().astype("float64") for end in bounds]
        if any(end.size != 1 or not abs(end.item()) < float("inf") for end in ends):
            self._refuse(f"{lacks}: {listed(end.name for end in bounds)} must each hold one finite number")
        return max(abs(end.item()) for end in ends) / full_scale

    def _in_float(self, edge: Edge, scale: float) -> Edge:
        if (edge, scale) not in self._scaled:
            editor, source = self._editor, self._graph.nodes[edge.node]
            if source.is_variable and source.name in self._inferred.parameters:
                new = self._float_variable(source, scale)
            else:
                new = editor.add("Cast", f"{source.name}_float", editor.follow(edge), dtype="float32")
                if scale != 1:
                    new = editor.add("_mul_scalar", f"{source.name}_scaled", new, scalar=scale)
            self._scaled[edge, scale] = new
        return self._scaled[edge, scale]

    def _float_variable(self, variable: Node, scale: float) -> Edge:
        """Under the name that it had before it was quantized, if that is free."""
        name = variable.name.removesuffix("_quantize")
        if name in variable_names(self._graph) or any(array.name == name for array in self._arrays):
            name = self._editor.unused(f"{name}_float")
        if self._needs_scales:
            array = self._saved.get(variable.name)
            if array is None or array.shape is None:
                self._refuse(f"no array holds the values of {variable.name}")
            self._arrays.append(array.scaled(scale)._replace(name=name))
        return self._editor.append(Node(VARIABLE, name, variable.with_attrs(__dtype__=...).attrs))

    def _description(self, dropped_outputs: int) -> str:
        nodes = [self._graph.nodes[index] for index in self._graph.visiting_order()]
        fused = sum(is_fused(node) and not _is_quantized(node) for node in nodes)
        counts = {"quantized node": sum(map(_is_quantized, nodes)), "fused node": fused}
        counts["integer array"] = len(self._arrays)
        replaced = listed(counted(count, noun) for noun, count in counts.items() if count)
        also = f", and the outputs lose {counted(dropped_outputs, 'range')}" if dropped_outputs else ""
        return f"plain float forms replace {replaced}{also}" if replaced else "only unused nodes go"

    def _refuse(self, cause: str) -> NoReturn:
        raise CannotRepair(printable(f"{self._model.name} cannot be dequantized: {cause.rstrip('.')}."))
