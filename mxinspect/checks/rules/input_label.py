from collections.abc import Iterator
from functools import partial

from mxinspect import ops
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Fix, Rule
from mxinspect.checks.wording import IS_MISSING, IS_MISSING_IN_DICT, NOT_PRESENTED, by_count, named
from mxinspect.model import edit
from mxinspect.text import counted

RULE = Rule(
    code="input-label",
    severity="warning",
    title="A loss head needs a label",
    cause="The graph was saved for training, so it ends in a loss such as SoftmaxOutput, whose label is an "
    "input. `SymbolBlock.imports` takes every variable that is not named as an input for a parameter.",
    remedy="Name the label as an input and feed it zeros. The unsafe fix puts in each loss head's place "
    "what it computes at inference, and drops the outputs that still need a label. The result cannot be "
    "trained.",
    stock=(IS_MISSING,),
    other_wordings=(IS_MISSING_IN_DICT, NOT_PRESENTED),
)


def find(facts: Facts) -> Iterator[Finding]:
    labels = [fed for fed in facts.inputs if fed.role == "label"]
    if not labels or not any(ops.has(node, ops.LOSS, ops.CUSTOM) for _, node in facts.graph.walk()):
        return
    names = [label.name for label in labels]
    facts.explained.update(names)
    from mxinspect.transforms.loss_heads import without_labels, without_loss_heads

    fix, graph = None, without_labels(without_loss_heads(facts.graph, facts.shapes), names)
    if graph.heads:
        dropped = len(facts.graph.heads) - len(graph.heads)
        also = f", and drop {counted(dropped, 'output')} that only training uses" if dropped else ""
        change = partial(edit.with_pruned_graph, graph=graph)
        fix = Fix(f"End the graph in an inference head, which needs no label{also}.", False, change)
    headline = f"{named(names, 'is the label', 'are the labels')} of a loss head, not a missing weight."
    detail = f"Name {by_count(names, 'it', 'them')} among the inputs, and feed zeros."
    yield RULE.finding(names, headline, detail, fix, nodes=[label.node for label in labels])
