from collections.abc import Iterator
from functools import partial

from mxinspect import ops
from mxinspect.checks import operator_nodes
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Fix, Rule
from mxinspect.checks.name_matching import rnn_weights
from mxinspect.checks.wording import IS_MISSING
from mxinspect.model import edit
from mxinspect.text import counted, listed

RULE = Rule(
    code="names-rnn-gates",
    severity="error",
    title="RNN weights are saved in another grouping",
    cause="`mx.rnn.save_rnn_checkpoint` saves an array for each gate. A cell reads one for each matrix, and "
    "the fused RNN operator reads a single vector.",
    remedy="The safe fix joins the arrays as `load_rnn_checkpoint` does. Cutting a fused vector up for a "
    "graph of cells is unsafe, because the sizes are deduced.",
    stock=(IS_MISSING,),
)


def find(facts: Facts) -> Iterator[Finding]:
    missing = dict.fromkeys(facts.missing())
    extra = {name: facts.saved[name] for name in facts.extra()}
    if not missing or not extra:
        return
    fused = {
        facts.graph.nodes[node.inputs[1].node].name: node
        for node_id, node in operator_nodes.having(facts, ops.RECURRENT).items()
        if len(node_id) == 1 and len(node.inputs) > 1
    }
    joins = (
        rnn_weights.fused_from_parts(name, fused[name], extra)
        if name in fused
        else rnn_weights.matrix_from_gates(name, extra)
        for name in missing
    )
    wanted = {name: facts.wanted_shapes[name] for name in missing}
    cuts = (
        rnn_weights.matrices_from_fused(x, wanted)
        for name, x in extra.items()
        if name.endswith(rnn_weights.FUSED)
    )
    for verb, safe, regroupings in (("Join", True, joins), ("Cut", False, cuts)):
        if found := [regrouping for regrouping in regroupings if regrouping]:
            yield _finding(facts, verb, safe, found)


def _finding(facts: Facts, verb: str, safe: bool, found: list[rnn_weights.Regrouping]) -> Finding:
    used = [array.name for regrouping in found for array in regrouping.used]
    made = [array for regrouping in found for array in regrouping.made]
    names = [array.name for array in made]
    facts.explained.update(used, names)
    have, want = counted(len(used), "array"), listed(names, 2)
    headline = f"The RNN's weights are saved as {have} ({listed(used, 1)}), but the graph reads {want}."
    fix = Fix(f"{verb} the {have} into {want}.", safe, partial(edit.replace_arrays, gone=set(used), new=made))
    return RULE.finding([*names, *used], headline, fix=fix, nodes=facts.nodes_of(names))
