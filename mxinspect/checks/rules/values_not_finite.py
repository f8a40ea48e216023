from collections import Counter, deque
from collections.abc import Iterator

from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.checks.scanning import not_finite, surely_finite, top_bytes
from mxinspect.checks.wording import named
from mxinspect.model import Array, dtypes
from mxinspect.text import counted, listed

RULE = Rule(
    code="values-not-finite",
    severity="error",
    title="Arrays hold NaN or inf",
    cause="Training diverged, or a cast to float16 met a value above 65504. It is only a warning in an "
    "array that the graph does not read, and for -inf in a constant that is not a layer's weight, as in a "
    "mask.",
    remedy="Go back to an earlier epoch, or to the file from before the cast. The values cannot be "
    "recovered.",
    stock_note="MXNet loads the file without a warning, and the outputs are NaN or wrong.",
    reads_values=True,
)


def find(facts: Facts) -> Iterator[Finding]:
    bad_arrays = _scan(facts)
    if not bad_arrays:
        return
    weights = _weights(facts)

    def is_harmless(array: Array, counts: Counter[str]) -> bool:
        if facts.model.graph is None:
            return False
        unread = array.name not in facts.parameters and array.name not in facts.explained
        return unread or (counts.keys() == {"-inf"} and array.name not in weights)

    for severity, harmless in (("error", False), ("warning", True)):
        found = [(array, counts) for array, counts in bad_arrays if is_harmless(array, counts) == harmless]
        if not found:
            continue
        names = [array.name or "(no name)" for array, _ in found]
        total = sum((counts for _, counts in found), Counter[str]())
        headline = f"{named(names, 'holds', 'hold')} {listed(total)}."
        detail = (
            f"Not finite: {total.total():,} of {counted(sum(array.size for array, _ in found), 'value')}. "
        )
        if harmless:
            detail += "That is harmless in a mask, or in an array that the graph does not read."
        elif "NaN" not in total and all(array.dtype == "float16" for array, _ in found):
            detail += "A cast to float16 turns what is above 65504 into inf, and no cast brings it back."
        else:
            detail += "No fix can bring the values back."
        yield RULE.finding(names, headline, detail, nodes=facts.nodes_of(names), severity=severity)


def _scan(facts: Facts) -> list[tuple[Array, Counter[str]]]:
    for array in facts.arrays:
        for index in array.sparse.indices if array.sparse else ():
            deque(index.chunks(), maxlen=0)  # the reader raises on indices that are out of range
    floats = [array for array in facts.arrays if array.dtype in dtypes.FLOATS]
    total, done, bad_arrays = sum(array.size for array in floats) or 1, 0, []
    for array in floats:
        is_finite = True
        for tops in top_bytes(array):
            facts.progress.report("Looking for NaN and inf", done / total)
            is_finite = is_finite and surely_finite(tops, array.dtype)
            done += len(tops)
        if not is_finite and (counts := _counted(array, facts)):
            bad_arrays.append((array, counts))
    return bad_arrays


def _counted(array: Array, facts: Facts) -> Counter[str]:
    counts = Counter[str]()
    for chunk in array.chunks():
        facts.progress.report()
        counts += not_finite(chunk, array.dtype)
    return counts


def _weights(facts: Facts) -> set[str]:
    """The variables that an operator reads as a weight or a statistic, perhaps through other nodes."""
    signatures = facts.inference.signatures if facts.inference else {}
    read = [
        edge.node
        for node_id, signature in signatures.items()
        if len(node_id) == 1
        for edge, port in zip(facts.graph.nodes[node_id[0]].inputs, signature.inputs, strict=False)
        if port.role in ("parameter", "aux")
    ]
    return {facts.graph.nodes[index].name for index in facts.sources_of(read)}
