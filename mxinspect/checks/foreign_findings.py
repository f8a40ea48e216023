"""What the rules about Custom and unknown operators share: the fix if there is a guess, and the stub."""

from collections import defaultdict
from functools import partial

from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Fix
from mxinspect.checks.operator_nodes import Nodes
from mxinspect.model import Graph, Model
from mxinspect.text import listed

_MOST_STUBS = 8


def guessed_fix(facts: Facts, found: Nodes) -> Fix | None:
    """For the first of the operators that is well known, or only a loss head. A repair then looks again."""
    from mxinspect.ops.well_known import WELL_KNOWN
    from mxinspect.transforms.replacements.guesses import before_losses, with_well_known

    labels = [fed.node[0] for fed in facts.inputs if fed.role == "label"]
    for name, nodes in _by_operator(found).items():
        names = listed(node.name for node in nodes.values())
        if graph := with_well_known(facts.graph, nodes):
            description = f"Replace {name} at {names} with {WELL_KNOWN[name].description}."
        elif graph := before_losses(facts.graph, nodes, labels):
            description = f"End the graph just before {names}, which looks like a loss: it is an output, and "
            description += "reads a label. What it computes, such as a softmax, is lost."
        else:
            continue
        return Fix(description, False, partial(_with_graph, graph))
    return None


def how_to_replace(facts: Facts, found: Nodes) -> str:
    from mxinspect.transforms.replacements.foreign import keywords
    from mxinspect.transforms.replacements.stubs import literal, stub

    stubs = []
    for nodes in _by_operator(found).values():
        first = next(iter(nodes.values()))
        values = listed((f"{key}={literal(text)}" for key, text in keywords(first).items()), 12)
        stubs.append(f"`{stub(facts.graph, nodes)}`" + (f" ({first.name} has {values})" if values else ""))
    supplied = facts.model.supplied
    where = f"Nothing in {supplied.source} replaces it. Add" if supplied else "Give --operators a file with"
    return f"{where} what it computes, in the names of mx.sym: {listed(stubs, _MOST_STUBS)}."


def _by_operator(found: Nodes) -> dict[str, Nodes]:
    from mxinspect.transforms.replacements.foreign import operator_name

    groups: dict[str, Nodes] = defaultdict(dict)
    for node_id, node in found.items():
        groups[operator_name(node)][node_id] = node
    return groups


def _with_graph(graph: Graph, model: Model) -> Model:
    from mxinspect.transforms.pruning import with_graph

    return with_graph(model, graph)
