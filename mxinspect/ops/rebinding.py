"""Keeps a control-flow node bound to a subgraph whose variables an edit has put in another order."""

from collections.abc import Iterable, Sequence

from mxinspect.model import Node
from mxinspect.ops.catalogue import has
from mxinspect.ops.traits import BRANCHES, LOOPS_WHILE, SCANS


def rebind(node: Node, number: int, order: Sequence[int]) -> Node | None:
    """A `Rebind` for `model.edit`. None where a variable was dropped, or the node is not control flow."""
    if len(order) != len(node.subgraphs[number].variables()):
        return None

    def ranks(key: str) -> dict[str, str]:
        """Of an attribute that lists variables of the subgraph."""
        return {key: _text(map(order.index, node.numbers(key)))}

    def sources(key: str) -> dict[str, str]:
        """Of an attribute that lists an input of the node for each variable."""
        return {key: _text(node.numbers(key)[rank] for rank in order)}

    if has(node, SCANS):
        return node.with_attrs(**ranks("in_data_locs"), **ranks("in_state_locs"), **ranks("remain_locs"))
    if has(node, LOOPS_WHILE):
        changes = (
            sources("func_input_locs") | ranks("func_var_locs") if number else sources("cond_input_locs")
        )
        return node.with_attrs(**changes)
    if has(node, BRANCHES):
        return node.with_attrs(**sources(f"{('cond', 'then', 'else')[number]}_input_locs"))
    return None


def _text(numbers: Iterable[int]) -> str:
    return str(list(numbers))
