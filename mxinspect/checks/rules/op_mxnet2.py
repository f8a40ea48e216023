from collections.abc import Iterator

from mxinspect import ops
from mxinspect.checks import operator_nodes
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.checks.wording import NOT_REGISTERED, named
from mxinspect.model import Node
from mxinspect.text import listed

RULE = Rule(
    code="op-mxnet2",
    severity="error",
    title="An operator is MXNet 2.0's",
    cause="MXNet 2.0 renamed some NumPy operators, such as `_np_dot` to `_npi_dot`, and added many. They "
    "are not the classic operators of a similar name. mxinspect draws them, but does not run them.",
    remedy="Load the graph with MXNet 2.0. The unsafe fix gives a renamed operator its name in 1.9.1, if "
    "that takes the same attributes.",
    stock=(NOT_REGISTERED,),
)


def find(facts: Facts) -> Iterator[Finding]:
    if found := operator_nodes.by_name(facts, ops.is_of_mxnet2):
        names = [node.name for node in found.values()]
        new = list(dict.fromkeys(node.op for node in found.values()))
        headline = f"{named(new, 'is an operator', 'are operators')} of MXNet 2.0, which 1.9.1 cannot load."
        fix = operator_nodes.renaming(found, _earlier_name)
        yield RULE.finding(names, headline, f"This affects {listed(names)}.", fix, nodes=found, about=new[0])


def _earlier_name(node: Node) -> str | None:
    op = ops.name_before_mxnet2(node.op)
    return op if op and not ops.bad_attributes(node._replace(op=op)) else None
