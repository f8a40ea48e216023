from collections.abc import Iterator
from functools import partial

from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Fix, Rule
from mxinspect.checks.wording import IS_MISSING, IS_MISSING_IN_DICT, NOT_PRESENTED, by_count, named
from mxinspect.model import Edge, Node, edit
from mxinspect.text import listed

RULE = Rule(
    code="input-state",
    severity="warning",
    title="An RNN's first state is an input",
    cause="The first state is a variable of the graph, and is not saved. `SymbolBlock.imports` takes it for "
    "a parameter.",
    remedy="Name the states as inputs, and feed zeros to start a sequence. The unsafe fix builds the zeros "
    "in, after which no state can be carried from one call to the next.",
    stock=(IS_MISSING,),
    other_wordings=(IS_MISSING_IN_DICT, NOT_PRESENTED),
)


def find(facts: Facts) -> Iterator[Finding]:
    states = [fed for fed in facts.inputs if fed.role == "state"]
    if not states:
        return
    names = [state.name for state in states]
    facts.explained.update(names)
    zeros = {}
    for state in states:
        index = state.node[0]
        shape = facts.shapes.shape(Edge(index)) or facts.graph.nodes[index].declared_shape
        # MXNet works out a size of 0, here the batch's, from the tensors that the zeros meet.
        if shape and shape.count(None) <= 1 and "is_np_shape" not in facts.graph.attrs:
            sizes = str(tuple(size or 0 for size in shape))
            zeros[state.node] = Node("_zeros", state.name, {"shape": sizes, "dtype": state.dtype})
    change = partial(edit.with_pruned_graph, graph=edit.replace(facts.graph, zeros).graph)
    fix = Fix(f"Build zeros in for {listed(names)}.", False, change) if len(zeros) == len(states) else None
    headline = f"{named(names, 'is', 'are')} the first state of an RNN, not a missing weight."
    detail = f"Name {by_count(names, 'it', 'them')} among the inputs, and feed zeros to start a sequence."
    yield RULE.finding(names, headline, detail, fix, nodes=[state.node for state in states])
