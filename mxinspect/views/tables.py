"""A checkpoint as tables of plain values, for DataFrames, CSV files, the report and the Inspector."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from mxinspect import inference
from mxinspect.inference.shapes import infer_shapes
from mxinspect.model import Model, NodeId
from mxinspect.text import shape_text
from mxinspect.views.overlays import node_key

if TYPE_CHECKING:
    import pandas as pd

    from mxinspect.checks import Finding

# A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Table(NamedTuple):
    """A cell is None, a number, text or, in the column "shape", a tuple of sizes."""

    columns: tuple[str, ...]
    rows: Sequence[tuple[Any, ...]]
    nodes: Sequence[NodeId | None] = ()  # the node that each row is about, to link it with the graph

    def frame(self) -> pd.DataFrame:
        import pandas as pd

        frame = pd.DataFrame(list(self.rows), columns=list(self.columns))
        if "shape" in self.columns:  # pandas would turn None into NaN where the others are all text
            at = self.columns.index("shape")
            frame["shape"] = pd.Series([row[at] for row in self.rows], dtype=object)
        return frame

    def flat(self) -> Table:
        """The same table with each shape written as text."""
        rows = [tuple(shape_text(v) if isinstance(v, tuple) else v for v in row) for row in self.rows]
        return self._replace(rows=rows)

    def csv(self) -> str:
        import csv
        import io

        text = io.StringIO()
        csv.writer(text).writerows([map(_without_formula, row) for row in [self.columns, *self.flat().rows]])
        return text.getvalue()


def _without_formula(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def mismatches(model: Model) -> Table:
    columns = ("name", "operator", "slot", "saved", "declared", "required", "reason")
    found = inference.infer(model).mismatches if model.graph else ()
    rows = [tuple(getattr(mismatch, column) for column in columns) for mismatch in found]
    return Table(columns, rows, [mismatch.node for mismatch in found])


def findings(found: Iterable[Finding]) -> Table:
    found = list(found)
    rows = [(f.code, f.severity, ", ".join(f.names), f.message, _fix_text(f), f.stock_message) for f in found]
    columns = ("code", "severity", "names", "message", "fix", "stock_message")
    return Table(columns, rows, [next(iter(finding.nodes), None) for finding in found])


def _fix_text(finding: Finding) -> str | None:
    if finding.fix is None:
        return None
    return f"{'safe' if finding.fix.safe else 'unsafe'}: {finding.fix.description}"


def parameters(model: Model) -> Table:
    """`values` counts a sparse array's implied zeros too, and `bytes` only what is stored."""
    arrays, saved = model.arrays or (), model.saved()
    rows = [
        (a.name, a.dtype, a.shape, a.dense_size, a.nbytes, a.kind, a.sparse.storage if a.sparse else "dense")
        for a in arrays
    ]
    variables = inference.infer(model).parameters if model.graph else {}
    columns = ("name", "dtype", "shape", "values", "bytes", "kind", "storage")
    # Of arrays that share a name, such as arg:x and aux:x, the node gets only one.
    return Table(columns, rows, [variables.get(a.name) if saved[a.name] is a else None for a in arrays])


def nodes(model: Model, variable_op: str = "null") -> Table:
    """`scope` names the control-flow or fused node whose subgraph holds a node.

    `shape` is a tuple where every size is known, text such as "N×64×?×?" where some are, and otherwise None.
    """
    columns = ("name", "op", "output", "dtype", "scope", "shape")
    graph = model.graph
    if graph is None:
        return Table(columns, [])
    tensors = sorted(inference.infer(model).dtypes.items())
    shapes = infer_shapes(model)
    rows = []
    for tensor, dtype in tensors:
        node_id, output = tensor
        sizes = shapes.tensors.get(tensor)
        shape = sizes if sizes is None or tensor in shapes.known else shape_text(sizes)
        node = graph.at(node_id)
        scope = graph.at(node_id[:-2]).name if len(node_id) > 1 else None
        rows.append((node.name, variable_op if node.is_variable else node.op, output, dtype, scope, shape))
    return Table(columns, rows, [tensor.node for tensor, _ in tensors])


def inputs(model: Model) -> Table:
    found = inference.infer(model).inputs if model.graph else ()
    rows = [(each.name, each.role, each.dtype, each.shape) for each in found]
    return Table(("name", "role", "dtype", "shape"), rows, [each.node for each in found])


def with_guessed_shapes(table: Table, shapes: Mapping[str, str]) -> Table:
    """Adds the shape that the graph shows, from `overlays.shapes`, wherever the files leave a size open."""
    rows = []
    for row, node in zip(table.flat().rows, table.nodes, strict=True):
        cells = dict(zip(table.columns, row, strict=True))
        shown = shapes.get(f"{node_key(node or ())}:{cells.get('output', 0)}")
        rows.append((*row, None if shown == cells["shape"] else shown))
    return table._replace(columns=(*table.columns, "guessed_shape"), rows=rows)
