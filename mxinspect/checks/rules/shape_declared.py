from collections.abc import Iterator
from functools import partial

from mxinspect.checks import shared_fixes
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Fix, Rule
from mxinspect.checks.wording import SHAPE_INCONSISTENT, by_count, named
from mxinspect.inference.shapes import fits, solve
from mxinspect.model import Edge
from mxinspect.text import shape_text

RULE = Rule(
    code="shape-declared",
    severity="error",
    title="The graph declares stale shapes",
    cause="A variable's `__shape__` in the symbol file is not the shape of its array, though the array "
    "fits every operator.",
    remedy="The fix declares the shapes that the arrays have. It is safe where the operator's own "
    "attributes confirm them.",
    stock=(SHAPE_INCONSISTENT,),
    stock_note="`SymbolBlock.imports` overlooks it. `infer_shape` and Module do not.",
)


def find(facts: Facts) -> Iterator[Finding]:
    declared = facts.declared_shapes()
    # MXNet 1.x has no scalars, and holds one as a single value.
    saved = {name: x.shape or (1,) for name, x in facts.saved.items() if x.shape is not None}
    names = [
        x for x in declared if x in saved and x not in facts.explained and not fits(saved[x], declared[x])
    ]
    if not names:
        return
    needed = solve(facts.graph, {}, "nothing")
    confirmed = not any(fits(needed.shape(Edge(facts.parameters[x][0])), declared[x]) for x in names)
    change = partial(shared_fixes.with_declared_shapes, names=set(names))
    fix = Fix(f"Declare the saved {by_count(names, 'shape', 'shapes')}.", confirmed, change)
    headline = f"{named(names, 'is', 'are')} not saved in the shape that the graph declares."
    first = names[0]
    detail = f"{first} is saved as {shape_text(saved[first])} and declared as {shape_text(declared[first])}."
    yield RULE.finding(names, headline, detail, fix, nodes=facts.nodes_of(names))
