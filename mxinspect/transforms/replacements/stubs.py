"""The first line of the function that would replace an operator. No text of a checkpoint becomes code."""

import keyword
import re
from collections.abc import Iterable

from mxinspect.model import Graph, Node, NodeId
from mxinspect.transforms.replacements.foreign import Nodes, keywords, operator_name

_MOST_INPUTS = 12


def stub(graph: Graph, nodes: Nodes) -> str:
    """One line of Python, with parameters that suit all these nodes of one operator."""
    first_id, first = next(iter(nodes.items()))
    given = [keywords(node) for node in nodes.values()]
    keys = list(dict.fromkeys(key for each in given for key in each))
    named = [key for key in keys if _is_name(key)]
    required = [key for key in named if all(key in each for each in given)]
    taken = {"F", *keys}
    is_fixed = {len(node.inputs) for node in nodes.values()} == {len(first.inputs)}
    if is_fixed and len(first.inputs) <= _MOST_INPUTS:
        inputs = [_unused(name, taken) for name in _input_names(graph, first_id, first)]
    else:
        inputs = [f"*{_unused('inputs', taken)}"]
    optional = [f"{key}=None" for key in named if key not in required]
    rest = [f"**{_unused('attributes', taken)}"] if len(named) < len(keys) else []
    parameters, name = ", ".join(["F", *inputs, *required, *optional, *rest]), operator_name(first)
    if _is_name(name):
        return f"def {name}({parameters}): ..."
    return f"globals()[{literal(name)}] = lambda {parameters}: ..."


def literal(text: str) -> str:
    """As Python spells it, and with no backtick, which would end the code in a message."""
    return ascii(text).replace("`", r"\x60")


def _input_names(graph: Graph, node_id: NodeId, node: Node) -> Iterable[str]:
    for edge in node.inputs:
        source = graph.at((*node_id[:-1], edge.node))
        name = source.name.removeprefix(f"{node.name}_")
        yield name if source.is_variable and _is_name(name) else "x"


def _is_name(text: str) -> bool:
    return (
        bool(re.fullmatch(r"(?!__)[A-Za-z_][A-Za-z0-9_]*", text))
        and not keyword.iskeyword(text)
        and text != "F"
    )


def _unused(name: str, taken: set[str]) -> str:
    spellings = (name, *(f"{name}{number}" for number in range(2, len(taken) + 3)))
    free = next(spelling for spelling in spellings if spelling not in taken)
    taken.add(free)
    return free
