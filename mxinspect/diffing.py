"""What differs between two checkpoints. Values are compared a piece at a time."""

from __future__ import annotations

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from mxinspect import inference, ops
from mxinspect.checks.facts import Facts
from mxinspect.display import Displayed
from mxinspect.errors import WrongCall
from mxinspect.inference.shapes import PartialShape, fits
from mxinspect.inference.shapes.result import without_formulas
from mxinspect.model import Array, Edge, Graph, Model, Node, NodeId, Tensor
from mxinspect.progress import Progress
from mxinspect.text import counted, listed, printable, shape_text

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

_MOST_INPUTS = 12
_OUTPUTS = "(outputs)"
_WORD = re.compile(r"[^\s,()\[\]]+")

_CHANGES = {"cast": "a cast", "cut": "a cut", "dequantize": "dequantizing"}  # any other code is a fix's


class Change(NamedTuple):
    kind: str  # "array" or "node"
    name: str
    change: str  # "added", "removed", "retyped", "reshaped" or "changed"
    before: str = ""
    after: str = ""
    detail: str = ""
    node: NodeId | None = None  # in the second checkpoint, if it is there


@dataclass(frozen=True, repr=False, eq=False)
class Diff(Displayed):
    """The changes from one checkpoint to another. It is false when there are none."""

    changes: tuple[Change, ...]
    summary: str
    sides: tuple[str, str]  # what each checkpoint is
    uncompared: tuple[str, ...]  # a sentence for each half that only one of them has
    columns = Change._fields[:-1]

    def table(self) -> pd.DataFrame:
        """A row per change: kind, name, change, before, after and detail."""
        import pandas as pd

        return pd.DataFrame([change[:-1] for change in self.changes], columns=list(self.columns))

    def __len__(self) -> int:
        return len(self.changes)

    def __repr__(self) -> str:
        return f"<Diff: {self.summary}>"


def diff_models(a: Model, b: Model, progress: Progress | None = None) -> Diff:
    """Raises if a file of either is unreadable, since its contents would seem to be added or removed."""
    for error in (*a.unreadable, *b.unreadable):
        if error.code not in ("file-swapped", "file-ambiguous"):
            raise error
    arrays: list[Change] = []
    nodes: list[Change] = []
    compared, uncompared = [], []
    if a.arrays is not None and b.arrays is not None:
        compared.append("arrays")
        variables = inference.infer(b).parameters if b.graph else {}
        found = _array_changes(a.arrays, b.arrays, progress or Progress())
        arrays = [row._replace(node=variables.get(row.name)) for row in found]
    elif a.arrays or b.arrays:
        uncompared.append(f"The arrays were not compared: {(b if a.arrays else a).name} has no params file.")
    if a.graph and b.graph:
        compared.append("graphs")
        nodes = list(_GraphDiff(Facts(a), Facts(b), {(row.name, row.change) for row in arrays}).changes())
    elif a.graph or b.graph:
        uncompared.append(f"The graphs were not compared: {(b if a.graph else a).name} has no symbol file.")
    if not compared:
        raise WrongCall(printable(f"Nothing can be compared: {a.name} and {b.name} are different halves."))
    same = f"No differences in the {compared[0]}." if uncompared else "No differences."
    summary = _summary(arrays, nodes) or same
    return Diff((*arrays, *nodes), summary, (_side(a), _side(b)), tuple(uncompared))


def _side(model: Model) -> str:
    files = " with ".join(filter(None, [model.symbol_path, model.params_path]))
    changes = listed(dict.fromkeys(_CHANGES.get(x.code, "a fix") for x in model.applied))
    return f"{files} after {changes}" if files and changes else files


def _summary(arrays: list[Change], nodes: list[Change]) -> str:
    """An array or a node counts once for each kind of change, however many rows tell of it."""
    # A node that was removed has no place to be known by, and may share its name.
    things = [
        (*row[:3], number if row.change == "removed" else row.node)
        for number, row in enumerate(arrays + nodes)
    ]
    totals = Counter(
        (kind, change) for kind, name, change, _ in dict.fromkeys(things) if not name.endswith(_OUTPUTS)
    )
    phrases = [f"{counted(count, kind)} {change}" for (kind, change), count in totals.items()]
    if any(row.name.endswith(_OUTPUTS) for row in nodes):
        phrases.append("other outputs")
    return f"{', '.join(phrases)}.".capitalize() if phrases else ""


def _paired(a: Sequence[Any], b: Sequence[Any], keys: Iterable[Callable[[Any], Hashable]]) -> dict[int, int]:
    """Positions in `b` by position in `a`. Each key in turn pairs, in order, the items that are left."""
    pairs: dict[int, int] = {}
    for key in keys:
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for position in sorted(set(range(len(b))) - set(pairs.values())):
            waiting[key(b[position])].append(position)
        for position, item in enumerate(a):
            if position not in pairs and (partners := waiting[key(item)]):
                pairs[position] = partners.popleft()
    return pairs


def _described(array: Array) -> str:
    return f"{array.dtype} {shape_text(array.shape)}"


def _array_changes(a: Sequence[Array], b: Sequence[Array], progress: Progress) -> Iterator[Change]:
    pairs = _paired(a, b, [lambda array: array.key, lambda array: array.name])
    shared = {name for side in (a, b) for name, count in Counter(x.name for x in side).items() if count > 1}

    def name_of(array: Array, position: int) -> str:
        return (array.key if array.name in shared else array.name) or f"[{position}]"

    total, done = sum(array.size for array in a) or 1, 0
    for position, old in enumerate(a):
        name = name_of(old, position)
        progress.report("Comparing the arrays", done / total)
        done += old.size
        if position not in pairs:
            yield Change("array", name, "removed", before=_described(old))
            continue
        new = b[pairs[position]]
        if old.dtype != new.dtype:
            yield Change("array", name, "retyped", old.dtype, new.dtype)
        if old.shape != new.shape:
            yield Change("array", name, "reshaped", shape_text(old.shape), shape_text(new.shape))
        elif detail := _value_change(old, new, progress):
            yield Change("array", name, "changed", detail=detail)
        if old.kind != new.kind:
            yield Change("array", name, "changed", old.key, new.key, "key")
        was, now = (array.sparse.storage if array.sparse else "dense" for array in (old, new))
        if was != now:
            yield Change("array", name, "changed", was, now, "storage")
    for position in sorted(set(range(len(b))) - set(pairs.values())):
        yield Change("array", name_of(b[position], position), "added", after=_described(b[position]))


def _value_change(old: Array, new: Array, progress: Progress) -> str:
    """How the values differ, beyond the rounding that a change of dtype explains."""
    import numpy as np

    if old.source is new.source:
        return ""
    if not _same_pattern(old, new):
        old, new = old.dense(), new.dense()
    count, largest, became = 0, 0.0, Counter[str]()
    with np.errstate(all="ignore"):
        for x, y in _aligned(old.chunks(), new.chunks()):
            progress.report()
            is_retyped, before, after = x.dtype != y.dtype, x, y
            if is_retyped:
                x, y = x.astype("float64"), y.astype("float64")
            differs = (x != y) & ((x == x) | (y == y))  # NaN is equal to itself here
            if is_retyped:
                differs &= ~_is_rounding(x, after) & ~_is_rounding(y, before)
            count += int(differs.sum())
            x, y = x[differs].astype("float64"), y[differs].astype("float64")
            finite = np.isfinite(x) & np.isfinite(y)
            largest = max(largest, float(np.abs(x - y)[finite].max(initial=0)))
            kinds = {
                "became NaN": np.isnan(y),
                "became inf": np.isinf(y),
                "became finite": np.isfinite(y) & ~finite,
                "flushed to zero": finite & (y == 0) & (x.astype(after.dtype) == 0),
                "had been flushed to zero": finite & (x == 0) & (y.astype(before.dtype) == 0),
            }
            became.update({kind: int(found.sum()) for kind, found in kinds.items()})
    if not count:
        return ""
    phrases = [f"{count:,} of {counted(old.dense_size, 'value')}"]
    if largest:
        phrases.append(f"by up to {largest:.3g}")
    return ", ".join([*phrases, *(f"{n:,} {kind}" for kind, n in became.items() if n)])


def _is_rounding(exact: NDArray[Any], stored: NDArray[Any]) -> NDArray[Any]:
    """Where `stored` is `exact` rounded to a float dtype. Overflow and a flush to zero are not rounding."""
    import numpy as np

    if "float" not in stored.dtype.name:
        return np.zeros(exact.shape, bool)
    rounded = exact.astype(stored.dtype).astype("float64")
    return np.asarray((rounded == stored.astype("float64")) & np.isfinite(rounded) & (rounded != 0))


def _same_pattern(old: Array, new: Array) -> bool:
    """Whether two sparse arrays store the same positions, so that neither need be made dense."""
    if not old.sparse or not new.sparse or old.sparse[:2] != new.sparse[:2]:
        return False
    indices = zip(old.sparse.indices, new.sparse.indices, strict=True)
    return all((x == y).all() for a, b in indices for x, y in _aligned(a.chunks(), b.chunks()))


def _aligned(
    a: Iterator[NDArray[Any]], b: Iterator[NDArray[Any]]
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """Pieces of equal length, from two sources that cut the same number of values differently."""
    y = None
    for x in a:
        while x.size:
            y = next(b) if y is None or not y.size else y
            size = min(x.size, y.size)
            yield x[:size], y[:size]
            x, y = x[size:], y[size:]


def _normalized(value: str) -> tuple[object, ...]:
    """One value for all the spellings that MXNet takes: `(3L, 3L)` and `[3,3]`, `True` and `1`."""

    def word(text: str) -> object:
        try:
            return repr(float({"true": "1", "false": "0"}.get(text.lower(), text.removesuffix("L"))))
        except ValueError:
            return text

    return tuple(map(word, _WORD.findall(value)))


class _GraphDiff:
    def __init__(self, a: Facts, b: Facts, reported: set[tuple[str, str]]) -> None:
        self.a, self.b = a, b
        self.reported = reported  # for the arrays, so not repeated for their variables

    def changes(self, here: NodeId = (), there: NodeId = (), scope: str = "") -> Iterator[Change]:
        a, b = (_graph_at(facts.graph, at) for facts, at in ((self.a, here), (self.b, there)))
        pairs = _paired_nodes(a, b)

        def sources(graph: Graph, edges: Sequence[Edge]) -> str:
            names = (graph.nodes[x.node].name + (f"[{x.output}]" if x.output else "") for x in edges)
            return listed(names, _MOST_INPUTS)

        def rewired(name: str, old: Sequence[Edge], new: Sequence[Edge]) -> Iterator[Change]:
            """Only the inputs that differ are named."""
            gone, come = _differing_positions([(pairs.get(x.node), x.output) for x in old], new)
            if gone or come:
                before, after = sources(a, [old[at] for at in gone]), sources(b, [new[at] for at in come])
                yield Change("node", name, "changed", before, after, "inputs")

        for index, old in enumerate(a.nodes):
            name = scope + old.name
            if index not in pairs:
                yield Change("node", name, "removed", before=_with_shape(self.a, (*here, index)))
                continue
            new, ids = b.nodes[pairs[index]], ((*here, index), (*there, pairs[index]))
            rows = [*self._node_changes(name, old, new, *ids), *rewired(name, old.inputs, new.inputs)]
            if len(old.subgraphs) != len(new.subgraphs):
                rows.append(
                    Change(
                        "node", name, "changed", str(len(old.subgraphs)), str(len(new.subgraphs)), "subgraphs"
                    )
                )
            yield from (row._replace(node=ids[1]) for row in rows)
            for number in range(min(len(old.subgraphs), len(new.subgraphs))):
                yield from self.changes((*ids[0], number), (*ids[1], number), f"{name}/")
        for index in sorted(set(range(len(b.nodes))) - set(pairs.values())):
            new = b.nodes[index]
            yield Change(
                "node",
                scope + new.name,
                "added",
                after=_with_shape(self.b, (*there, index)),
                node=(*there, index),
            )
        yield from rewired(scope + _OUTPUTS, a.heads, b.heads)

    def _node_changes(self, name: str, old: Node, new: Node, here: NodeId, there: NodeId) -> Iterator[Change]:
        if _op(old) != _op(new):
            yield Change("node", name, "changed", _op(old), _op(new), "operator")
        stated = set()
        was, now = _dtype(self.a, here), _dtype(self.b, there)
        if was and now and was != now:
            stated |= {"__dtype__", "dtype"}
            if not (old.is_variable and (name, "retyped") in self.reported):
                yield Change("node", name, "retyped", was, now)
        before, after = _shape(self.a, here), _shape(self.b, there)
        if not fits(before, after):
            stated.add("__shape__")
            if not (old.is_variable and (name, "reshaped") in self.reported):
                yield Change("node", name, "reshaped", shape_text(before), shape_text(after))
        for key in sorted((old.attrs.keys() | new.attrs.keys()) - stated):
            values = old.attrs.get(key, ""), new.attrs.get(key, "")
            if values[0] != values[1] and _normalized(values[0]) != _normalized(values[1]):
                if key == "__dtype__":  # the file has a number for it
                    values = old.declared_dtype or values[0], new.declared_dtype or values[1]
                yield Change("node", name, "changed", *values, f"attribute {key}")


def _differing_positions(old: Sequence[object], new: Sequence[object]) -> tuple[Sequence[int], Sequence[int]]:
    """Where the two differ: one by one if their lengths agree, and else all between their like ends."""
    if len(old) == len(new):
        moved = [at for at in range(len(old)) if old[at] != new[at]]
        return moved, moved
    most = min(len(old), len(new))
    start = next((at for at in range(most) if old[at] != new[at]), most)
    end = next((at for at in range(most - start) if old[-1 - at] != new[-1 - at]), most - start)
    return range(start, len(old) - end), range(start, len(new) - end)


def _paired_nodes(a: Graph, b: Graph) -> dict[int, int]:
    """By name. Among nodes of one name, those that are most alike go together first."""

    def traits(graph: Graph) -> list[tuple[Hashable, ...]]:
        def source(edge: Edge) -> Hashable:
            node = graph.nodes[edge.node]
            return node.name, node.op

        return [
            (node.name, _op(node), tuple(sorted(node.attrs.items())), tuple(map(source, node.inputs)))
            for node in graph.nodes
        ]

    def first(count: int) -> Callable[[tuple[Hashable, ...]], Hashable]:
        return lambda each: each[:count]

    return _paired(traits(a), traits(b), map(first, (4, 3, 2, 1)))


def _graph_at(graph: Graph, scope: NodeId) -> Graph:
    return graph.at(scope[:-1]).subgraphs[scope[-1]] if scope else graph


def _op(node: Node) -> str:
    return "variable" if node.is_variable else ops.canonical_name(node.op)


def _dtype(facts: Facts, node: NodeId) -> str | None:
    return facts.inference.dtypes.get(Tensor(node)) if facts.inference else None


def _shape(facts: Facts, node: NodeId) -> PartialShape:
    found = facts.shapes.of(Tensor(node))
    return facts.graph.at(node).declared_shape if found is None else without_formulas(found)


def _with_shape(facts: Facts, node: NodeId) -> str:
    """The operator, and the shape of what it gives where anything is known of that."""
    shape, op = _shape(facts, node), _op(facts.graph.at(node))
    return f"{op} {shape_text(shape)}" if shape and any(shape) else op
