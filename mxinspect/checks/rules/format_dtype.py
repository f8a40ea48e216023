from collections.abc import Iterator

from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Fix, Rule
from mxinspect.checks.wording import named
from mxinspect.model import Model, Node, dtypes, edit
from mxinspect.text import listed

RULE = Rule(
    code="format-dtype",
    severity="error",
    title="Arrays have a dtype that MXNet 1.x cannot load",
    cause="The format has type flags for int16, uint16, uint32 and uint64, but only MXNet 2.0 reads them.",
    remedy="The unsafe fix widens them to int32 or int64, which keeps their values but not how sums wrap. "
    "There is no fix for uint64.",
    stock=("Unknown type enum",),
)

_WIDER = {"int16": "int32", "uint16": "int32", "uint32": "int64"}


def find(facts: Facts) -> Iterator[Finding]:
    if arrays := [array for array in facts.arrays if array.dtype in (*_WIDER, "uint64")]:
        names, kinds = [array.name for array in arrays], list(dict.fromkeys(array.dtype for array in arrays))
        fix = None if "uint64" in kinds else Fix(f"Widen {listed(kinds)} to int32 or int64.", False, _widened)
        headline = f"{named(names, 'is', 'are')} saved as {listed(kinds)}, which MXNet 1.x cannot load."
        yield RULE.finding(names, headline, fix=fix, nodes=facts.nodes_of(names))


def _widened(model: Model) -> Model:
    def declared(node: Node) -> Node:
        wider = _WIDER.get(node.declared_dtype or "")
        return node.with_attrs(__dtype__=str(dtypes.FLAGS[wider])) if wider else node

    wide = edit.with_arrays(model, lambda array: array.astype(_WIDER.get(array.dtype, array.dtype)))
    return edit.with_nodes(wide, declared)
